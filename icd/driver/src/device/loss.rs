//! Losing a device.
//!
//! An application that hears of the loss may free all that its work uses. So the work of every queue ends first.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use swrast_platform::{Mutex, sanitizer};

use super::state::DeviceState;
use crate::abi::*;
use crate::host::monitor;

/// Why a device is lost.
pub(crate) enum Cause {
    Failure(Error),
    Timeout(Duration),
}

#[derive(Default)]
struct Work {
    /// How many queues are using the application's objects.
    running: usize,
    /// The first cause, and how many queues were running then. No work begins once there is one.
    doom: Option<(Cause, usize)>,
}

#[derive(Default)]
pub(super) struct Loss {
    /// Its lock carries what each queue has written to the thread that announces the loss.
    work: Mutex<Work>,
    /// Released and acquired, which passes that on to the application.
    announced: AtomicBool,
}

impl Loss {
    /// Fails if the device is lost.
    pub fn check(&self) -> Result<()> {
        if self.announced.load(Ordering::Acquire) {
            sanitizer::stop_showing();
            return Err(vk::Result::ERROR_DEVICE_LOST.into());
        }
        Ok(())
    }

    /// Runs a queue's `work`, which must not unwind. It fails if the device is about to be lost, since that may have cut
    /// it short.
    pub fn attempt(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let is_sound =
            |work: &Work| if work.doom.is_none() { Ok(()) } else { Err(vk::Result::ERROR_DEVICE_LOST.into()) };
        let mut state = self.work.lock();
        is_sound(&state)?;
        state.running += 1;
        drop(state);

        let result = work();
        let mut state = self.work.lock();
        state.running -= 1;
        result.and(is_sound(&state))
    }

    /// Stops all work, waits for its end, and then loses the device, which ends every wait. The first cause is reported.
    pub fn lose(&self, device: &DeviceState, cause: Cause) {
        let mut state = self.work.lock();
        let running = state.running;
        state.doom.get_or_insert((cause, running));
        drop(state);
        device.interrupt();

        // The last work to end fails, so its queue comes here and wakes the others by announcing the loss.
        monitor::wait(Duration::MAX, &mut || self.work.lock().running == 0);
        let state = self.work.lock();
        if let Some((cause, running)) = &state.doom
            && self.check().is_ok()
        {
            swrast_settings::report(format_args!("device lost: {}", cause.describe(device, *running)));
            self.announced.store(true, Ordering::Release);
            monitor::notify();
        }
    }
}

impl Cause {
    fn describe(&self, device: &DeviceState, running: usize) -> String {
        match self {
            Self::Failure(error) => error.cause.as_ref().map_or_else(|| error.code.to_string(), ToString::to_string),
            Self::Timeout(timeout) => {
                let culprit = match device.interrupted_pipeline() {
                    Some(name) if running > 1 => {
                        format!("; of {running} queues, the first to stop was in pipeline {name}")
                    }
                    Some(name) => format!(" in pipeline {name}"),
                    None => String::new(),
                };
                format!("a submission ran for more than SWRAST_TIMEOUT ({timeout:?}){culprit}")
            }
        }
    }
}
