//! `SWRAST_TIMEOUT`: loses the device when one of a queue's submissions runs for too long.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::device::{Cause, Device};
use crate::host::monitor;

#[derive(Default)]
pub(super) struct Watchdog {
    /// Counts starts and ends of work, so it is odd while work runs. Relaxed: the monitor brings it to the watchdog, and
    /// the device decides whether the work has ended in time.
    edges: AtomicU64,
}

impl Watchdog {
    /// Runs `work`, which must not unwind, under the timeout if there is one.
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        if swrast_settings::get().timeout.is_none() {
            return work();
        }
        let edge = || {
            self.edges.fetch_add(1, Ordering::Relaxed);
            monitor::notify();
        };
        edge();
        let result = work();
        edge();
        result
    }

    /// The watchdog thread, which ends once `is_stopping` holds and no work runs.
    pub fn watch(&self, device: &Device, is_stopping: impl Fn() -> bool) {
        let Some(timeout) = swrast_settings::get().timeout else { return };
        let edges = || self.edges.load(Ordering::Relaxed);
        loop {
            // Sleep until work starts, and then give it the timeout to end.
            let mut run = 0;
            monitor::wait(Duration::MAX, &mut || {
                run = edges();
                run % 2 == 1 || is_stopping()
            });
            if run % 2 == 0 {
                return;
            }
            if !monitor::wait(timeout, &mut || edges() != run) {
                return device.lose(Cause::Timeout(timeout));
            }
        }
    }
}
