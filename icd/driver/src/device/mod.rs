//! Logical devices: what is enabled, and how the host and the queues wait.

mod blender;
mod board;
pub(crate) mod calibration;
pub(crate) mod catalogue;
pub(crate) mod clock;
pub(crate) mod deferred;
mod loss;
mod state;
pub(crate) mod timeout;
mod trimming;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use swrast_platform::Mutex;
use swrast_pool::Lease;

use board::Board;
pub(crate) use board::QueueId;
pub(crate) use loss::Cause;
use loss::Loss;
pub(crate) use state::{DeviceState, QueueState};

use crate::abi::*;
use crate::host::{Point, monitor};
use crate::physical_device::capabilities::Extensions;

/// How often a wait looks at a payload that another process may signal.
const EXTERNAL_POLL: Duration = Duration::from_millis(1);

/// A timeout from which on the application means "for ever".
const UNLIMITED: Duration = Duration::from_secs(24 * 60 * 60);

/// How long a reproducible run waits for the queues' work. A shader might be spinning until the host writes memory.
const SETTLING: Duration = Duration::from_secs(10);

/// What a device asks of a queue. A queue runs commands, which use the device, so it lives in a higher layer.
pub(crate) trait DeviceQueue: Send + Sync {
    /// The handle that the application knows it by, if it has this index in this family.
    fn handle_for(&self, family: u32, index: u32) -> Option<vk::Queue>;

    /// Starts pending work at once: somebody is about to wait.
    fn hurry(&self);

    /// Runs submissions on the calling thread, for as long as they can start at once and `needed` accepts the signals
    /// of one that is pending.
    fn help(&self, needed: &dyn Fn(&[Point]) -> bool);

    /// Waits until nothing is pending or running.
    fn wait_idle(&self) -> Result<()>;

    /// Joins the queue's threads. Submissions that have not begun are dropped.
    fn stop(&self);
}

type Queues = Arc<[Box<dyn DeviceQueue>]>;

/// A `VkDevice`.
pub(crate) struct Device {
    pub api_version: u32,
    /// The enabled extensions, the instance's among them.
    pub extensions: Extensions,

    pub state: DeviceState,
    pub board: Board,
    /// The queues refer to their device, so destroying the device takes them out.
    queues: Mutex<Queues>,
    loss: Loss,
    /// Set when the application destroys the device. Relaxed: it publishes nothing, and the monitor is notified.
    closing: AtomicBool,
    _pool: Lease,
}
object!(Device, vk::Device);

impl Device {
    /// A device that has no queues yet.
    pub fn new(api_version: u32, extensions: Extensions) -> Self {
        Self {
            api_version,
            extensions,
            state: DeviceState::default(),
            board: Board::default(),
            queues: Mutex::default(),
            loss: Loss::default(),
            closing: AtomicBool::new(false),
            _pool: Lease::take(),
        }
    }

    pub fn set_queues(&self, queues: Queues) {
        *self.queues.lock() = queues;
    }

    pub fn queues(&self) -> Queues {
        self.queues.lock().clone()
    }

    /// Stops the queues and lets go of them, after which nothing in the driver keeps the device alive.
    pub fn close(&self) {
        // A queue that is stalled has to give up, or it could not be joined.
        self.closing.store(true, Ordering::Relaxed);
        let queues = std::mem::take(&mut *self.queues.lock());
        queues.iter().for_each(|queue| queue.stop());
    }

    /// Fails if the device is lost.
    pub fn check(&self) -> Result<()> {
        self.loss.check()
    }

    /// See [`Loss::attempt`].
    pub fn attempt(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.loss.attempt(work)
    }

    /// See [`Loss::lose`].
    pub fn lose(&self, cause: Cause) {
        self.loss.lose(&self.state, cause);
    }

    /// Waits until `done` holds or `timeout` has passed, and returns whether it holds. Whoever makes it hold calls
    /// [`monitor::notify`].
    pub fn wait_until(&self, timeout: Duration, mut done: impl FnMut() -> bool) -> Result<bool> {
        if !done() {
            self.queues().iter().for_each(|queue| queue.hurry());
        }
        let held = monitor::wait(timeout, &mut || done() || self.check().is_err());
        self.check().map(|()| held)
    }

    /// Waits for all or any of `points`, for `timeout` nanoseconds. Gives `SUCCESS` or `TIMEOUT`.
    pub fn wait_for(&self, points: &[Point], all: bool, timeout: u64) -> Result<vk::Result> {
        let done = || if all { points.iter().all(Point::is_reached) } else { points.iter().any(Point::is_reached) };
        let (start, timeout) = (Instant::now(), Duration::from_nanos(timeout));
        // Doing the work here saves two wake-ups, but there would be no way to stop at a timeout.
        if timeout >= UNLIMITED && (all || points.len() == 1) {
            let needed =
                |signals: &[Point]| points.iter().any(|it| !it.is_reached() && signals.iter().any(|by| by.reaches(it)));
            self.queues().iter().for_each(|queue| queue.help(&needed));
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

    /// Holds up a queue, on the thread that runs it and in its turn, until `point` is reached or its work is cancelled.
    pub fn stall_until(&self, queue: QueueId, point: &Point) -> Result<()> {
        if point.is_reached() {
            return Ok(());
        }
        // Presenting and exporting wait for the queues only while they are at work, so they are told that it is not.
        self.board.set_obstacle(queue, Some(point.clone()));
        self.board.end_turn();
        // The signal may have to come from a submission that another queue's worker has not looked for yet.
        self.queues().iter().for_each(|queue| queue.hurry());

        let step = if point.is_external() { EXTERNAL_POLL } else { Duration::MAX };
        let is_closing = || self.closing.load(Ordering::Relaxed);
        let is_cancelled = || self.state.cancellation.is_requested();
        while !monitor::wait(step, &mut || point.is_reached() || is_closing() || is_cancelled()) {}
        self.board.set_obstacle(queue, None);
        self.board.take_turn(queue);
        if is_closing() {
            let cause = "destroyed while a queue waits for a semaphore or an event";
            return Err(Error::new(vk::Result::ERROR_DEVICE_LOST, cause));
        }
        if is_cancelled() { Err(vk::Result::ERROR_DEVICE_LOST.into()) } else { Ok(()) }
    }

    /// In a reproducible run, waits until the queues have done all that they can. Each command that gives them work or
    /// lets them go on ends with this, so what the host then polls or reads does not depend on how fast they are.
    #[inline]
    pub fn settle(&self) {
        if swrast_settings::get().reproducible {
            // A later command reports a lost device, as it does in any run.
            let _ = self.wait_until(SETTLING, || self.board.is_settled());
        }
    }

    /// Whether the queues need a signal from outside to go on. None is at work, so they cannot give it themselves.
    pub fn is_stalled(&self) -> bool {
        self.board.is_stalled()
    }
}
