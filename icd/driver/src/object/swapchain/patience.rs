//! How long acquiring and presenting wait for the queue.
//!
//! Neither command's result depends on these waits. They keep a frame in order with what the application does next,
//! and they end where the queue might be waiting for the very thread that waits for it.

use std::time::Duration;

use swrast_wsi::Sequencing;

use crate::abi::*;
use crate::device::Device;
use crate::host::Point;

/// The longest that an acquisition holds back a program that is a whole swapchain ahead of the queue.
const THROTTLE: Duration = Duration::from_secs(1);
/// The longest wait for a frame that need not be in order. Its shader might be spinning until the host writes memory.
const SLOW_FRAME: Duration = Duration::from_secs(5);
/// The time that another thread or process has to signal a stalled queue, for a frame that has to be in order.
const LATE_SIGNAL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// With a queue that is at work.
    working: Duration,
    /// With a queue that needs a signal from outside.
    stalled: Duration,
}

impl Patience {
    pub fn to_acquire(timeout: Duration) -> Self {
        Self { working: timeout.min(THROTTLE), stalled: Duration::ZERO }
    }

    /// `signals_late` says that the application has been seen to signal only after presenting has returned.
    pub fn to_present(sequencing: Sequencing, signals_late: bool) -> Self {
        let (working, stalled) = match sequencing {
            Sequencing::Free => (Duration::ZERO, Duration::ZERO),
            Sequencing::Visible => (SLOW_FRAME, Duration::ZERO),
            Sequencing::Required => (Duration::MAX, if signals_late { Duration::ZERO } else { LATE_SIGNAL }),
        };
        Self { working, stalled }
    }

    /// Waits for a point that the queue signals, and returns whether it was reached.
    pub fn wait(self, device: &Device, point: &Point) -> Result<bool> {
        while device.wait_until(self.working, || point.is_reached() || device.is_stalled())?
            && !point.is_reached()
            && device.wait_until(self.stalled, || point.is_reached() || !device.is_stalled())?
        {}
        Ok(point.is_reached())
    }
}
