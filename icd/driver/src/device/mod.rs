//! Logical devices: what is enabled, waiting on the host, and losing the device.

mod blender;
pub(crate) mod calibration;
pub(crate) mod clock;
pub(crate) mod deferred;
mod state;
pub(crate) mod timeout;
mod trimming;

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use swrast_platform::{Mutex, sanitizer};
use swrast_pool::Lease;

pub(crate) use state::DeviceState;

use crate::abi::*;
use crate::host::{Point, monitor};
use crate::physical_device::capabilities::Extensions;

/// How often a wait looks at a payload that another process may signal.
const EXTERNAL_POLL: Duration = Duration::from_millis(1);

/// A timeout from which on the application means "for ever".
const UNLIMITED: Duration = Duration::from_secs(24 * 60 * 60);

/// How long a reproducible run waits for the queue's work. A shader might be spinning until the host writes memory.
const SETTLING: Duration = Duration::from_secs(10);

/// What a device asks of its queue. The queue runs commands, which use the device, so it lives in a higher layer.
pub(crate) trait DeviceQueue: Send + Sync {
    /// The handle that the application knows it by.
    fn handle(&self) -> vk::Queue;

    /// Starts pending work at once: somebody is about to wait.
    fn hurry(&self);

    /// Runs submissions on the calling thread, for as long as they can start at once and `needed` accepts the signals
    /// of one that is pending.
    fn help(&self, needed: &dyn Fn(&[Point]) -> bool);

    /// Waits until nothing is pending or running.
    fn wait_idle(&self) -> Result<()>;

    /// Whether nothing is pending or running.
    fn is_idle(&self) -> bool;

    /// Joins the queue's threads. Submissions that have not begun are dropped.
    fn stop(&self);
}

/// A `VkDevice`.
pub(crate) struct Device {
    pub api_version: u32,
    /// The enabled extensions, the instance's among them.
    pub extensions: Extensions,

    pub state: DeviceState,
    /// The queue refers to its device, so destroying the device takes it out.
    queue: Mutex<Option<Arc<dyn DeviceQueue>>>,
    /// Released and acquired: an application that hears of the loss may free what the last work has touched.
    lost: AtomicBool,
    /// Set when the application destroys the device. Relaxed: it publishes nothing, and the monitor is notified.
    closing: AtomicBool,
    /// The semaphore or event that the queue is waiting for.
    obstacle: Mutex<Option<Point>>,
    _pool: Lease,
}
object!(Device, vk::Device);

impl Device {
    /// A device that has no queue yet.
    pub fn new(api_version: u32, extensions: Extensions) -> Self {
        Self {
            api_version,
            extensions,
            state: DeviceState::default(),
            queue: Mutex::new(None),
            lost: AtomicBool::new(false),
            closing: AtomicBool::new(false),
            obstacle: Mutex::new(None),
            _pool: Lease::take(),
        }
    }

    pub fn set_queue(&self, queue: Arc<dyn DeviceQueue>) {
        *self.queue.lock() = Some(queue);
    }

    /// Stops the queue and lets go of it, after which nothing in the driver keeps the device alive.
    pub fn close(&self) {
        // A queue that is stalled has to give up, or it could not be joined.
        self.closing.store(true, Ordering::Relaxed);
        // The lock is open again before the join, since losing the device takes it.
        let queue = self.queue.lock().take();
        if let Some(queue) = queue {
            queue.stop();
        }
    }

    /// Fails if the device is lost.
    pub fn check(&self) -> Result<()> {
        if self.lost.load(Ordering::Acquire) {
            sanitizer::stop_showing();
            return Err(vk::Result::ERROR_DEVICE_LOST.into());
        }
        Ok(())
    }

    /// Loses the device, which ends every wait. The first cause is reported.
    pub fn lose(&self, cause: impl Display) {
        let _one_at_a_time = self.queue.lock();
        if self.check().is_ok() {
            swrast_settings::report(format_args!("device lost: {cause}"));
            self.lost.store(true, Ordering::Release);
            monitor::notify();
        }
    }

    pub fn queue(&self) -> Option<Arc<dyn DeviceQueue>> {
        self.queue.lock().clone()
    }

    /// Waits until `done` holds or `timeout` has passed, and returns whether it holds. Whoever makes it hold calls
    /// [`monitor::notify`].
    pub fn wait_until(&self, timeout: Duration, mut done: impl FnMut() -> bool) -> Result<bool> {
        if !done()
            && let Some(queue) = self.queue()
        {
            queue.hurry();
        }
        let held = monitor::wait(timeout, &mut || done() || self.check().is_err());
        self.check().map(|()| held)
    }

    /// Waits for all or any of `points`, for `timeout` nanoseconds. Gives `SUCCESS` or `TIMEOUT`.
    pub fn wait_for(&self, points: &[Point], all: bool, timeout: u64) -> Result<vk::Result> {
        let done = || if all { points.iter().all(Point::is_reached) } else { points.iter().any(Point::is_reached) };
        let (start, timeout) = (Instant::now(), Duration::from_nanos(timeout));
        // Doing the work here saves two wake-ups, but there would be no way to stop at a timeout.
        if timeout >= UNLIMITED
            && (all || points.len() == 1)
            && let Some(queue) = self.queue()
        {
            queue.help(&|signals| points.iter().any(|it| !it.is_reached() && signals.iter().any(|by| by.reaches(it))));
        }
        // Another process's signal does not wake the monitor, so those points are polled.
        let step = if points.iter().any(Point::is_external) { EXTERNAL_POLL } else { timeout };
        while !self.wait_until(step.min(timeout.saturating_sub(start.elapsed())), done)? {
            if start.elapsed() >= timeout {
                return Ok(vk::Result::TIMEOUT);
            }
        }
        Ok(vk::Result::SUCCESS)
    }

    /// Holds up the queue, on the thread that runs it, until `point` is reached or its work is cancelled.
    pub fn stall_until(&self, point: &Point) -> Result<()> {
        if point.is_reached() {
            return self.check();
        }
        // Presenting and exporting wait for the queue only while it is at work, so they are told that it is not.
        let set_obstacle = |obstacle| {
            *self.obstacle.lock() = obstacle;
            monitor::notify();
        };
        set_obstacle(Some(point.clone()));
        let step = if point.is_external() { EXTERNAL_POLL } else { Duration::MAX };
        let is_closing = || self.closing.load(Ordering::Relaxed);
        let is_in_vain = || is_closing() || self.state.cancellation.is_requested() || self.check().is_err();
        while !monitor::wait(step, &mut || point.is_reached() || is_in_vain()) {}
        set_obstacle(None);
        if is_closing() {
            let cause = "destroyed while its queue waits for a semaphore or an event";
            return Err(Error::new(vk::Result::ERROR_DEVICE_LOST, cause));
        }
        self.check()
    }

    /// In a reproducible run, waits until the queue has done all that it can. Each command that gives it work or lets
    /// it go on ends with this, so what the host then polls or reads does not depend on how fast the queue is.
    #[inline]
    pub fn settle(&self) {
        if swrast_settings::get().reproducible
            && let Some(queue) = self.queue()
        {
            // A later command reports a lost device, as it does in any run.
            let _ = self.wait_until(SETTLING, || queue.is_idle() || self.is_stalled());
        }
    }

    /// Whether the queue needs a signal from outside to go on. All earlier work is done, so it cannot give it itself.
    pub fn is_stalled(&self) -> bool {
        self.obstacle.lock().as_ref().is_some_and(|point| !point.is_reached())
    }
}
