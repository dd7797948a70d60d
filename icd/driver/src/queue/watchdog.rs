//! `SWRAST_TIMEOUT`: loses the device when a submission runs for too long.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use crate::abi::*;
use crate::device::Device;
use crate::host::monitor;

/// The watchdog sets `expired` and then reads `edges`, and the queue raises `edges` and then reads `expired`. Both are
/// sequentially consistent, so they agree on whether the work ended first.
#[derive(Default)]
pub(super) struct Watchdog {
    /// Counts starts and ends of work, so it is odd while work runs.
    edges: AtomicU64,
    expired: AtomicBool,
}

impl Watchdog {
    /// Runs `work` under the timeout, if there is one.
    pub fn time(&self, device: &Device, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(timeout) = swrast_settings::get().timeout else { return work() };
        let edge = || {
            self.edges.fetch_add(1, Ordering::SeqCst);
            monitor::notify();
        };
        edge();
        let result = work();
        edge();
        if self.expired.load(Ordering::SeqCst) {
            expire(device, timeout);
        }
        result.and(device.check())
    }

    /// The watchdog thread, which ends once `is_stopping` holds and no work runs.
    pub fn watch(&self, device: &Device, is_stopping: impl Fn() -> bool) {
        let Some(timeout) = swrast_settings::get().timeout else { return };
        let edges = || self.edges.load(Ordering::SeqCst);
        loop {
            // Sleep until work starts, and then give it the timeout to end.
            let mut run = 0;
            monitor::wait(Duration::MAX, &mut || {
                run = edges();
                run % 2 == 1 || is_stopping()
            });
            if run % 2 == 0 || device.check().is_err() {
                return;
            }
            if !monitor::wait(timeout, &mut || edges() != run || device.check().is_err()) {
                self.expired.store(true, Ordering::SeqCst);
                device.state.interrupt();
                // The application may free what the work uses as soon as it hears of the loss, so the work ends first.
                monitor::wait(Duration::MAX, &mut || edges() != run);
                return expire(device, timeout);
            }
        }
    }
}

fn expire(device: &Device, timeout: Duration) {
    let culprit = device.state.interrupted_pipeline().map_or(String::new(), |name| format!(" in pipeline {name}"));
    device.lose(format_args!("a submission ran for more than SWRAST_TIMEOUT ({timeout:?}){culprit}"));
}
