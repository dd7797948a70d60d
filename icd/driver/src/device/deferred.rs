//! Code generation that goes on after a pipeline has been created.
//!
//! Translating SPIR-V finds the application's errors, so creation waits for it. The rest takes several times as long
//! and is left to background threads. A program that creates its pipelines one by one thus compiles on every core. Whoever
//! needs a routine first compiles it, or helps with others until it is done.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::JoinHandle;

use swrast_jit::{Code, Key, Listing, Routine};
use swrast_platform::{Mutex, sanitizer};

use crate::abi::*;

/// The unfinished routines at which creation starts to work on them itself, which bounds their memory.
const MAX_BACKLOG: usize = 256;

type Outcome<I> = Result<Arc<Routine<I>>>;
type Task<I> = Box<dyn FnOnce() -> Outcome<I> + Send>;

/// What tools can ask about a routine, besides its code.
pub(crate) struct Summary {
    pub subgroup_size: u32,
    /// Its text, if a pipeline has asked for that.
    pub listing: OnceLock<Box<Listing>>,
}

impl Summary {
    pub fn new(subgroup_size: u32) -> Self {
        Self { subgroup_size, listing: OnceLock::new() }
    }
}

/// A routine that may not be compiled yet. If it is dropped before a thread has started on it, it never is.
pub(crate) struct Deferred<I> {
    /// The facts about the routine, which translation has found already.
    pub info: I,
    /// Set by the first pipeline that gets it.
    pub summary: OnceLock<Summary>,
    /// Taken by the thread that compiles it.
    task: Mutex<Option<Task<I>>>,
    outcome: OnceLock<Outcome<I>>,
}

impl<I: Send + Sync + 'static> Deferred<I> {
    pub fn ready(routine: Arc<Routine<I>>) -> Arc<Self>
    where
        I: Clone,
    {
        let (info, summary) = (routine.info().clone(), OnceLock::new());
        Arc::new(Self { info, summary, task: Mutex::new(None), outcome: OnceLock::from(Ok(routine)) })
    }

    #[inline]
    pub fn wait(&self, backlog: &Backlog) -> Result<&Routine<I>> {
        // Compile it here if nobody has started to. If somebody has, compile others until it is done.
        while !self.is_done() && (self.try_run() || backlog.jobs.run_one()) {}
        self.outcome.wait().as_deref().map_err(Error::clone)
    }

    /// [`Deferred::wait`] for a caller that keeps the routine.
    pub fn share(&self, backlog: &Backlog) -> Result<Arc<Routine<I>>> {
        self.wait(backlog).and_then(|_| self.outcome.wait().clone())
    }
}

/// A [`Deferred`] of any kind.
pub(crate) trait Job: Any + Send + Sync {
    /// Compiles the routine, unless a thread has already started to. Returns whether it did.
    fn try_run(&self) -> bool;

    fn is_done(&self) -> bool;

    /// Waits for the code.
    fn code(&self, backlog: &Backlog) -> Option<&Arc<Code>>;

    fn summary(&self) -> Option<&Summary>;
}

impl<I: Send + Sync + 'static> Job for Deferred<I> {
    fn try_run(&self) -> bool {
        let Some(task) = self.task.lock().take() else { return false };
        self.outcome.get_or_init(|| {
            panic::catch_unwind(AssertUnwindSafe(task)).unwrap_or_else(|payload| Err(Error::from_panic(payload)))
        });
        true
    }

    fn is_done(&self) -> bool {
        self.outcome.get().is_some()
    }

    fn code(&self, backlog: &Backlog) -> Option<&Arc<Code>> {
        self.wait(backlog).ok().map(Routine::code)
    }

    fn summary(&self) -> Option<&Summary> {
        self.summary.get()
    }
}

/// Unfinished routines, oldest first.
#[derive(Default)]
struct Jobs(Mutex<Vec<(Key, Weak<dyn Job>)>>);

impl Jobs {
    /// Compiles the oldest routine that nobody has started on. Returns whether there was one.
    fn run_one(&self) -> bool {
        let jobs: Vec<_> = self.0.lock().iter().map(|(_, job)| job.clone()).collect();
        jobs.iter().filter_map(Weak::upgrade).any(|job| job.try_run())
    }
}

/// The unfinished routines of a device, and the threads that work on them. A thread ends when it finds no more work.
#[derive(Default)]
pub(crate) struct Backlog {
    jobs: Arc<Jobs>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Backlog {
    /// The routine with this key, if it is waiting or being compiled.
    pub(crate) fn find<I: Send + Sync + 'static>(&self, key: &Key) -> Option<Arc<Deferred<I>>> {
        let job = self.jobs.0.lock().iter().filter(|(found, _)| found == key).find_map(|(_, job)| job.upgrade())?;
        Arc::<dyn Any + Send + Sync>::downcast(job).ok()
    }

    pub(crate) fn defer<I: Send + Sync + 'static>(&self, key: Key, info: I, task: Task<I>) -> Arc<Deferred<I>> {
        let task = Mutex::new(Some(task));
        let deferred = Arc::new(Deferred { info, summary: OnceLock::new(), task, outcome: OnceLock::new() });
        let length = {
            let mut jobs = self.jobs.0.lock();
            jobs.retain(|(_, job)| job.upgrade().is_some_and(|job| !job.is_done()));
            jobs.push((key, Arc::<Deferred<I>>::downgrade(&deferred)));
            jobs.len()
        };
        self.add_thread();
        if length > MAX_BACKLOG {
            self.jobs.run_one();
        }
        deferred
    }

    /// Nothing depends on there being a thread, since waiting for a routine compiles it.
    fn add_thread(&self) {
        let mut threads = self.threads.lock();
        threads.extract_if(.., |thread| thread.is_finished()).for_each(join);
        // ThreadSanitizer would report a thread that has ended as leaked, if the program ends with its device alive.
        if threads.len() + 1 < swrast_pool::threads() && !sanitizer::is_present() {
            let jobs = Arc::clone(&self.jobs);
            threads.extend(swrast_platform::spawn("swrast-compile", move || while jobs.run_one() {}));
        }
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        self.jobs.0.lock().clear();
        self.threads.lock().drain(..).for_each(join);
    }
}

fn join(thread: JoinHandle<()>) {
    // Jobs catch their panics, so there is no error to pass on.
    let _ = thread.join();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_while_compiling_becomes_the_error_of_whoever_waits() {
        let backlog = Backlog::default();
        let routine = backlog.defer(Key::default(), (), Box::new(|| panic!("planted")));
        let error = routine.wait(&backlog).err().expect("there is no routine");
        assert_eq!((error.code, error.cause.as_deref()), (vk::Result::ERROR_UNKNOWN, Some("internal error: planted")));
    }
}
