//! The life of the pool's threads: started by the first loop that needs them, joined with the last lease.

use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::thread::JoinHandle;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The most threads that take part in one loop, the caller included.
pub fn threads() -> usize {
    swrast_settings::get().threads.get()
}

/// Keeps the pool's threads alive between loops. When the last lease is dropped, they are joined.
pub struct Lease(&'static Process);

impl Lease {
    /// Takes a lease. It starts no thread.
    pub fn take() -> Self {
        let mut process = Process::current();
        // A forked child has its parent's state but none of its threads, and the lock may be held for ever.
        if process.id != std::process::id() {
            process = Process::replace(std::ptr::from_ref(process).cast_mut());
        }
        process.state.lock().leases += 1;
        Self(process)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.0.id != std::process::id() {
            return;
        }
        let mut state = self.0.state.lock();
        state.leases -= 1;
        if state.leases == 0 {
            let State { pool, threads, .. } = std::mem::take(&mut *state);
            drop((state, pool));
            for thread in threads {
                // A worker cannot have panicked: loops catch their items' panics.
                let _ = thread.join();
            }
        }
    }
}

/// The pool, started if need be. `None` if the system gives no threads: the caller then works alone.
pub(crate) fn pool() -> Option<Arc<ThreadPool>> {
    let mut state = Process::current().state.lock();
    let State { pool, threads: handles, .. } = &mut *state;
    let start = || {
        let builder = ThreadPoolBuilder::new().num_threads(threads() - 1).spawn_handler(|worker| {
            handles.push(crate::spawn(&format!("swrast-{}", worker.index() + 1), || worker.run())?);
            Ok(())
        });
        builder.build().ok().map(Arc::new)
    };
    pool.get_or_insert_with(start).clone()
}

#[derive(Default)]
struct State {
    leases: usize,
    /// `None` until a start has been tried.
    pool: Option<Option<Arc<ThreadPool>>>,
    threads: Vec<JoinHandle<()>>,
}

/// The pool of one process.
struct Process {
    id: u32,
    state: Mutex<State>,
}

/// Null, or a leaked box.
static PROCESS: AtomicPtr<Process> = AtomicPtr::new(std::ptr::null_mut());

impl Process {
    fn current() -> &'static Self {
        // SAFETY: what `PROCESS` points to is never freed.
        unsafe { PROCESS.load(Ordering::Acquire).as_ref() }.unwrap_or_else(|| Self::replace(std::ptr::null_mut()))
    }

    /// Puts a fresh state in place of `stale`, unless another thread just did.
    fn replace(stale: *mut Self) -> &'static Self {
        let fresh = Box::leak(Box::new(Self { id: std::process::id(), state: Mutex::default() }));
        let _ = PROCESS.compare_exchange(stale, fresh, Ordering::AcqRel, Ordering::Acquire);
        Self::current()
    }
}
