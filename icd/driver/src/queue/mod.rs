//! Queues: each runs its submissions in order, on its worker thread or on a thread that waits for them.

pub(crate) mod label;
pub(crate) mod present;
pub(crate) mod sparse;
mod submission;
pub(crate) mod submit;
mod watchdog;

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use submission::{Size, Submission, Work};
use swrast_platform::{Mutex, sanitizer, thread};
use watchdog::Watchdog;

use crate::abi::*;
use crate::device::{Cause, Device, DeviceQueue, QueueState};
use crate::diagnostics::trace::Labels;
use crate::host::{Point, monitor};
use crate::object::sparse::Binding;

/// While submissions keep coming, the worker looks for them this often and is not woken. An application that waits
/// right after it submits then does the work itself, without a system call.
const NAP: Duration = Duration::from_micros(200);

/// How many naps without a new submission send the worker to sleep.
const NAPS_BEFORE_SLEEP: u32 = 5;

/// The number of pending submissions up to which they count as small allocations, and whose room is kept.
const USUAL_BACKLOG: usize = 64;

/// The stack that an application's thread needs to run submissions.
const STACK_TO_HELP: usize = 4 << 20;

/// A `VkQueue`.
pub(crate) struct Queue {
    pub device: Shared<Device>,
    /// Its family, and its index there.
    place: [u32; 2],
    for_commands: QueueState,
    labels: Labels,
    /// Its lock carries the host's writes from before a submission to the thread that runs it, and each submission's
    /// writes to the next.
    state: Mutex<State>,
    wake_worker: Condvar,
    /// Submissions that are pending or running. The end of one releases its writes, and a wait for zero acquires them.
    unfinished: AtomicUsize,
    /// Relaxed: it publishes nothing. The lock and the monitor bring it to the threads that sleep.
    stopping: AtomicBool,
    watchdog: Watchdog,
}
object!(Queue, vk::Queue);

#[derive(Default)]
struct State {
    pending: VecDeque<Submission>,
    /// Whether some thread is running a submission.
    running: bool,
    /// How many more naps the worker takes. At zero it has to be woken.
    naps_left: u32,
    worker: Option<JoinHandle<()>>,
    watchdog: Option<JoinHandle<()>>,
}

impl State {
    fn make_room(&mut self, size: Size) -> Result<()> {
        let length = self.pending.len() + size.submissions;
        if length > USUAL_BACKLOG || size.items > USUAL_BACKLOG {
            let new_slots = if length > self.pending.capacity() { length.max(2 * self.pending.capacity()) } else { 0 };
            crate::host::ensure_room(new_slots * size_of::<Submission>() + size.bytes())?;
        }
        Ok(self.pending.try_reserve(size.submissions)?)
    }

    /// Whether the next submission can start at once.
    fn can_start(&self) -> bool {
        !self.running && self.pending.front().is_some_and(|next| next.waits.iter().all(Point::is_reached))
    }
}

impl Queue {
    /// A queue that has no threads yet.
    pub fn new(device: &Shared<Device>, family: u32, index: u32) -> Shared<Self> {
        Shared::new(Self {
            device: device.clone(),
            place: [family, index],
            for_commands: QueueState { id: device.board.add_queue(), labels: Labels::default() },
            labels: Labels::default(),
            state: Mutex::default(),
            wake_worker: Condvar::new(),
            unfinished: AtomicUsize::new(0),
            stopping: AtomicBool::new(false),
            watchdog: Watchdog::default(),
        })
    }

    /// Starts the threads that the first submission would start otherwise.
    pub fn start(&self) -> Result<()> {
        self.start_threads(&mut self.state.lock())
    }

    #[cold]
    fn start_threads(&self, state: &mut State) -> Result<()> {
        let spawn = |name, body: fn(&Self)| {
            let [family, index] = self.place;
            let name =
                if self.place == [0, 0] { format!("swrast-{name}") } else { format!("swrast-{name}{family}.{index}") };
            let own = self.device.queues().iter().find_map(|queue| queue.handle_for(family, index));
            // SAFETY: the device holds a reference to each of its queues until it stops them.
            let own = unsafe { Self::share(own.ok_or(vk::Result::ERROR_DEVICE_LOST)?) };
            thread::spawn(&name, move || body(&own)).map_err(|error| {
                Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, format_args!("cannot start a thread: {error}"))
            })
        };
        if swrast_settings::get().timeout.is_some() && state.watchdog.is_none() {
            state.watchdog = Some(spawn("watchdog", |own| own.watchdog.watch(&own.device, || own.is_stopping()))?);
        }
        state.worker = Some(spawn("queue", Self::work)?);
        Ok(())
    }

    fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
        let mut state = self.state.lock();
        state.pending.clear();
        // No other queue may wait for the turn of one that will not take it.
        self.device.board.set_busy(self.for_commands.id, state.running);
        let threads = [state.worker.take(), state.watchdog.take()];
        drop(state);
        self.wake_worker.notify_one();
        monitor::notify();
        for thread in threads.into_iter().flatten() {
            // The threads catch the panics of the work that they run.
            let _ = thread.join();
        }
    }

    fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }

    /// Adds the submissions of one command, the last of which also signals `finally`.
    ///
    /// Making a submission changes its semaphores, which a command that fails must not. So `submissions` is lazy, and
    /// is run only when there is room for all of it.
    fn push(&self, size: Size, submissions: impl Iterator<Item = Submission>, finally: Option<Point>) -> Result<()> {
        self.device.check()?;
        let mut state = self.state.lock();
        state.make_room(size)?;
        if state.worker.is_none() {
            self.start_threads(&mut state)?;
        }
        if !state.running && state.pending.is_empty() {
            self.device.board.set_busy(self.for_commands.id, true);
        }
        for mut submission in submissions {
            // ThreadSanitizer does not see the lock, and learns from this wait what came before the submission.
            if sanitizer::is_present() {
                submission.waits.push(Point::reached());
            }
            state.pending.push_back(submission);
            // Relaxed: the lock publishes the submission.
            self.unfinished.fetch_add(1, Ordering::Relaxed);
        }
        // Submissions end in order, so the last one stands for all of them.
        if let Some(last) = state.pending.back_mut() {
            last.signals.extend(finally);
        }
        // A worker that is only napping finds the work by itself, which saves the system call.
        let asleep = std::mem::replace(&mut state.naps_left, NAPS_BEFORE_SLEEP) == 0;
        drop(state);
        if asleep {
            self.wake_worker.notify_one();
        }
        self.device.settle();
        Ok(())
    }

    /// Cuts the worker's nap short if there is work for it: somebody is about to wait.
    fn hurry(&self) {
        let state = self.state.lock();
        if !state.running && !state.pending.is_empty() {
            drop(state);
            self.wake_worker.notify_one();
        }
    }

    /// See [`DeviceQueue::help`].
    fn help(&self, needed: &dyn Fn(&[Point]) -> bool) {
        // ThreadSanitizer finds no race between a transfer and the very thread that runs it.
        if sanitizer::is_present() {
            return self.hurry();
        }
        let mut state = self.state.lock();
        // The submissions up to the next that is needed. Looking for it again after each would take quadratic time.
        let mut ahead = 0;
        while state.can_start() && thread::stack_has_room(STACK_TO_HELP) {
            if ahead == 0 {
                let Some(position) = state.pending.iter().position(|it| needed(&it.signals)) else { break };
                ahead = position + 1;
            }
            state = self.run_next(state);
            ahead -= 1;
        }
        drop(state);
        self.hurry();
    }

    /// The worker thread.
    fn work(&self) {
        let mut state = self.state.lock();
        while !self.is_stopping() {
            if !state.running && !state.pending.is_empty() {
                state = self.run_next(state);
                if state.pending.is_empty() {
                    drop(state);
                    self.linger();
                    state = self.state.lock();
                }
            } else if state.naps_left > 0 {
                state = self.wake_worker.wait_timeout(state, NAP).unwrap_or_else(PoisonError::into_inner).0;
                state.naps_left -= 1;
            } else {
                state = self.wake_worker.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }

    /// Stays awake for a moment, since the thread that waited for the last submission may answer with the next.
    fn linger(&self) {
        let start = Instant::now();
        // Relaxed: this is only a hint, and the work is taken under the lock.
        while self.unfinished.load(Ordering::Relaxed) == 0 && start.elapsed() < monitor::SPIN {
            std::thread::yield_now();
        }
    }

    fn run_next<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let Some(Submission { waits, work, signals }) = state.pending.pop_front() else { return state };
        // The flag keeps submissions in order while the lock is open for new ones.
        state.running = true;
        drop(state);

        // Failed work signals nothing: losing the device ends the waits instead.
        self.device.board.take_turn(self.for_commands.id);
        let outcome = self.run(&waits, work).map(|()| signals.iter().for_each(Point::signal));
        self.device.board.end_turn();
        if let Err(error) = outcome {
            self.device.lose(Cause::Failure(error));
        }

        let mut state = self.state.lock();
        state.running = false;
        if state.pending.is_empty() {
            state.pending.shrink_to(USUAL_BACKLOG);
            self.device.board.set_busy(self.for_commands.id, false);
        }
        sanitizer::release(&self.unfinished);
        self.unfinished.fetch_sub(1, Ordering::Release);
        monitor::notify();
        state
    }

    fn run(&self, waits: &[Point], work: Work) -> Result<()> {
        self.device.check()?;
        waits.iter().try_for_each(|point| self.device.stall_until(self.for_commands.id, point))?;
        // A wait unsignals its binary semaphore.
        waits.iter().for_each(Point::consume);
        self.device.attempt(|| match work {
            Work::Present(job) => catching(|| {
                job();
                Ok(())
            }),
            Work::Bind(bindings) => catching(|| bindings.into_iter().try_for_each(Binding::apply)),
            Work::Execute(batch) => {
                if self.device.state.sparse_binding {
                    crate::host::backing::join_used_pages();
                }
                self.watchdog.time(|| catching(|| batch.execute(&self.device, &self.for_commands)))
            }
        })
    }
}

fn catching(work: impl FnOnce() -> Result<()>) -> Result<()> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(Error::from_panic(payload)))
}

impl DeviceQueue for Shared<Queue> {
    fn handle_for(&self, family: u32, index: u32) -> Option<vk::Queue> {
        (self.place == [family, index]).then(|| self.handle())
    }

    fn hurry(&self) {
        Queue::hurry(self);
    }

    fn help(&self, needed: &dyn Fn(&[Point]) -> bool) {
        Queue::help(self, needed);
    }

    fn wait_idle(&self) -> Result<()> {
        vk_queue_wait_idle(self)
    }

    fn stop(&self) {
        Queue::stop(self);
    }
}

pub(crate) fn vk_queue_wait_idle(queue: &Queue) -> Result<()> {
    queue.help(&|_| true);
    queue.device.wait_until(Duration::MAX, || queue.unfinished.load(Ordering::Acquire) == 0)?;
    sanitizer::acquire(&queue.unfinished);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_on_a_pool_thread_loses_the_device() {
        let device = Shared::new(Device::new(vk::API_VERSION_1_0, Default::default()));
        let queue = Queue::new(&device, 0, 0);
        device.set_queues([Box::new(queue.clone()) as _].into());
        // SAFETY: there are no semaphores.
        let present = |job: fn()| unsafe { queue.present(&[], Box::new(job), Vec::new()) };
        present(|| swrast_pool::for_each(8, |_| panic!("planted"))).unwrap();
        assert_eq!(vk_queue_wait_idle(&queue).unwrap_err().code, vk::Result::ERROR_DEVICE_LOST);
        assert_eq!(present(|| {}).unwrap_err().code, vk::Result::ERROR_DEVICE_LOST);
        device.close();
    }
}
