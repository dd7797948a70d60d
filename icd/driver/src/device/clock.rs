//! The device's clock, which is the host's monotonic one. In a reproducible run it counts the device's work instead.

use std::sync::atomic::{AtomicU64, Ordering};

use swrast_ir::{Helper, LANES};
use swrast_platform::clock::now;
use swrast_state::timing::Timing;

/// The ticks, each of which passes for a nanosecond, that a command counts as. An invocation or a vertex is one.
pub(crate) const COMMAND_TICKS: u64 = 1000;
/// Those of a shader's reading, so that a shader which waits for the clock gets to its end.
const READING_TICKS: u64 = 32;
/// Where a counting clock starts. Programs take a timestamp of zero for one that was not written.
const FIRST_TICK: u64 = 1_000_000_000;

/// A device's clock. Its address is what shaders get.
#[repr(transparent)]
pub(crate) struct Clock(Timing);

impl Default for Clock {
    fn default() -> Self {
        let address = |helper: Helper| helper as usize as u64;
        let (read_clock, pause) = (address(shader_clock), address(swrast_compute::pause));
        Self(Timing { read_clock, pause, ticks: AtomicU64::new(FIRST_TICK) })
    }
}

impl Clock {
    /// The value for `Resources::timing`.
    pub fn address(&self) -> u64 {
        std::ptr::from_ref(self) as u64
    }

    /// Counts work, and gives the count before it. Only a reproducible run reads the count, and there no two threads
    /// work on it at once.
    pub fn count(&self, ticks: u64) -> u64 {
        self.0.ticks.fetch_add(ticks, Ordering::Relaxed)
    }

    /// The time in nanoseconds, for a reading that counts as `ticks` of work.
    pub fn read(&self, ticks: u64) -> u64 {
        if swrast_settings::get().reproducible { self.count(ticks) } else { now() }
    }
}

swrast_platform::helper!(
    /// See [`Timing::read_clock`].
    ///
    /// # Safety
    /// `block` has two rows, and `clock` is the address of a live [`Clock`].
    unsafe fn shader_clock(block: *mut [u32; LANES], _: u32, clock: u64, _: u64, _: u64, _: u64) {
        // SAFETY: a device outlives the work that it runs.
        let time = unsafe { &*(clock as *const Clock) }.read(READING_TICKS);
        // SAFETY: the block has two rows, which are the low and the high words of each lane.
        unsafe { block.cast::<[[u32; LANES]; 2]>().write([[time as u32; _], [(time >> 32) as u32; _]]) };
    }
);
