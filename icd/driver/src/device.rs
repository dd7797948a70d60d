//! Logical devices: what is enabled, waiting on the host, and losing the device.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use swrast_platform::Mutex;
use swrast_pool::Lease;

use crate::abi::*;
use crate::command::DeviceState;
use crate::physical_device::PhysicalDevice;
use crate::physical_device::capabilities::{Extensions, Scope, check_features};
use crate::queue::Queue;
use crate::sync::{Point, monitor};

/// How often a wait looks at a payload that another process may signal.
const EXTERNAL_POLL: Duration = Duration::from_millis(1);

/// A timeout from which on the application means "for ever".
const UNLIMITED: Duration = Duration::from_secs(24 * 60 * 60);

/// A `VkDevice`.
pub(crate) struct Device {
    pub api_version: u32,
    /// The enabled extensions, the instance's among them.
    pub extensions: Extensions,

    pub state: DeviceState,
    /// The queue refers to its device, so destroying the device takes it out.
    queue: Mutex<Option<Shared<Queue>>>,
    lost: AtomicBool,
    /// Set when the application destroys the device.
    closing: AtomicBool,
    /// The semaphore or event that the queue is waiting for.
    obstacle: Mutex<Option<Point>>,
    _pool: Lease,
}
object!(Device, vk::Device);

impl Device {
    /// Fails if the device is lost.
    pub fn check(&self) -> Result<()> {
        if self.lost.load(Ordering::Acquire) { Err(vk::Result::ERROR_DEVICE_LOST.into()) } else { Ok(()) }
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

    fn queue(&self) -> Option<Shared<Queue>> {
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
        let set_obstacle = |obstacle| {
            *self.obstacle.lock() = obstacle;
            monitor::notify();
        };
        set_obstacle(Some(point.clone()));
        let step = if point.is_external() { EXTERNAL_POLL } else { Duration::MAX };
        let is_closing = || self.closing.load(Ordering::Acquire);
        let is_in_vain = || is_closing() || self.state.cancellation.is_requested() || self.check().is_err();
        while !monitor::wait(step, &mut || point.is_reached() || is_in_vain()) {}
        set_obstacle(None);
        if is_closing() {
            let cause = "destroyed while its queue waits for a semaphore or an event";
            return Err(Error::new(vk::Result::ERROR_DEVICE_LOST, cause));
        }
        self.check()
    }

    /// Whether the queue needs a signal from outside to go on. All earlier work is done, so it cannot give it itself.
    pub fn is_stalled(&self) -> bool {
        self.obstacle.lock().as_ref().is_some_and(|point| !point.is_reached())
    }
}

pub(crate) unsafe fn vk_create_device(
    physical_device: &PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    out: &mut vk::Device,
) -> Result<()> {
    let mut extensions = physical_device.extensions;
    // SAFETY: valid usage covers the names, the chain and the queues.
    let queues = unsafe {
        extensions.enable(Scope::Device, slice(info.pp_enabled_extension_names, info.enabled_extension_count))?;
        check_features(info)?;
        slice(info.p_queue_create_infos, info.queue_create_info_count)
    };
    if queues.iter().any(|queues| queues.queue_family_index != 0 || queues.queue_count > 1 || !queues.flags.is_empty())
    {
        return Err(Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, "the device has one plain queue, in family 0"));
    }
    let device = Shared::new(Device {
        api_version: physical_device.api_version,
        extensions,
        state: DeviceState::default(),
        queue: Mutex::new(None),
        lost: AtomicBool::new(false),
        closing: AtomicBool::new(false),
        obstacle: Mutex::new(None),
        _pool: Lease::take(),
    });
    if !queues.is_empty() {
        *device.queue.lock() = Some(Queue::start(device.clone())?);
    }
    crate::log::device_created();
    *out = device.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_device(device: Destroyed<Device>) {
    let Some(device) = device.0 else { return };
    device.closing.store(true, Ordering::Release);
    let queue = device.queue.lock().take();
    if let Some(queue) = queue {
        queue.stop();
    }
}

pub(crate) fn vk_get_device_queue(device: &Device, _family: u32, _index: u32, out: &mut vk::Queue) {
    *out = device.queue().map_or(vk::Queue::null(), |queue| queue.handle());
}

pub(crate) fn vk_get_device_queue2(device: &Device, info: &vk::DeviceQueueInfo2, out: &mut vk::Queue) {
    *out = device.queue().filter(|_| info.flags.is_empty()).map_or(vk::Queue::null(), |queue| queue.handle());
}

pub(crate) fn vk_device_wait_idle(device: &Device) -> Result<()> {
    device.queue().map_or_else(|| device.check(), |queue| crate::queue::vk_queue_wait_idle(&queue))
}
