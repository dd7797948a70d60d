//! The life of the pool's threads: started by the first loop that needs them, joined with the last lease.

use std::sync::Arc;
use std::thread::JoinHandle;

use rayon::{ThreadPool, ThreadPoolBuilder};
use swrast_platform::{Mutex, PerProcess};

static STATE: PerProcess<Mutex<State>> = PerProcess::new();

/// The most threads that take part in one loop, the caller included.
pub fn threads() -> usize {
    swrast_settings::get().threads.get()
}

/// Keeps the pool's threads alive between loops. When the last lease is dropped, they are joined.
pub struct Lease(&'static Mutex<State>);

impl Lease {
    /// Takes a lease. It starts no thread.
    pub fn take() -> Self {
        STATE.get().lock().leases += 1;
        Self(STATE.get())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // A lease from before a `fork` is on threads that this process does not have.
        if !std::ptr::eq(self.0, STATE.get()) {
            return;
        }
        let mut state = self.0.lock();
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
    let mut state = STATE.get().lock();
    let State { pool, threads: handles, .. } = &mut *state;
    let start = || {
        // The queues of rayon share a collector, which is made on first use under a lock.
        swrast_platform::without_fork(crossbeam_epoch::default_collector);
        let builder = ThreadPoolBuilder::new().num_threads(threads() - 1).spawn_handler(|worker| {
            handles.push(swrast_platform::spawn(&format!("swrast-{}", worker.index() + 1), || worker.run())?);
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
