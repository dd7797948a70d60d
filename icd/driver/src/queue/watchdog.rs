//! `SWRAST_TIMEOUT`: loses the device when a submission runs for too long.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use super::Queue;
use crate::abi::*;
use crate::device::Device;
use crate::sync::monitor;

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
}

fn expire(device: &Device, timeout: Duration) {
    let culprit = device.state.interrupted_pipeline().map_or(String::new(), |name| format!(" in pipeline {name}"));
    device.lose(format_args!("a submission ran for more than SWRAST_TIMEOUT ({timeout:?}){culprit}"));
}

impl Queue {
    /// The watchdog thread.
    pub(super) fn watch(&self) {
        let Some(timeout) = swrast_settings::get().timeout else { return };
        let edges = || self.watchdog.edges.load(Ordering::SeqCst);
        loop {
            let mut run = 0;
            monitor::wait(Duration::MAX, &mut || {
                run = edges();
                run % 2 == 1 || self.is_stopping()
            });
            if run % 2 == 0 || self.device.check().is_err() {
                return;
            }
            if !monitor::wait(timeout, &mut || edges() != run || self.device.check().is_err()) {
                self.watchdog.expired.store(true, Ordering::SeqCst);
                self.device.state.interrupt();
                // The application may free what the work uses as soon as it hears of the loss, so the work ends first.
                monitor::wait(Duration::MAX, &mut || edges() != run);
                return expire(&self.device, timeout);
            }
        }
    }
}
