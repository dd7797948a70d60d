//! Finds accesses that the Vulkan memory model does not order, and barriers that only part of a workgroup reaches.
//!
//! A checked command runs on one thread, one workgroup after another, and its shaders call here for each access and
//! barrier. So nothing needs a lock, and the same commands always give the same reports. Whether two accesses race is
//! decided by what orders them, never by how close in time they were.
//!
//! `access` takes each access through the `shadow`, which has the earlier ones to the same memory. `order` and
//! `sequences` know what happens before what, `verdict` judges the pairs that are in doubt, and `report` words them.

mod access;
mod clock;
mod deferred;
mod order;
mod ranges;
mod record;
mod report;
mod roster;
mod rounds;
mod sequences;
mod shadow;
mod tables;
#[cfg(test)]
mod tests;
mod verdict;
mod window;

use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use swrast_platform::Mutex;
use swrast_state::cancellation::Cancellation;
use swrast_state::compute::Dispatch;
use swrast_state::descriptor::Resources;
use swrast_state::races::Watched;

use crate::Row;
use access::Call;
use shadow::{Shadow, Spares};
use window::Window;

/// The detector of a device's queue. It does nothing unless the settings ask for it.
pub struct RaceDetector(Option<Box<Detector>>);

/// What routines have the address of.
#[derive(Default)]
#[repr(C)]
struct Detector {
    /// See [`Watched`]. It is zero between checked commands.
    watched: AtomicU32,
    /// The window that the running command has taken out of `idle`, which its shaders reach without a lock.
    running: AtomicPtr<Window>,
    /// The window between commands, unless no command has been checked since the last barrier.
    idle: Mutex<Option<Box<Window>>>,
    /// The memory that the last window has left for the next.
    spares: Mutex<Spares>,
}

impl Default for RaceDetector {
    fn default() -> Self {
        Self(crate::enabled().races.then(Box::default))
    }
}

impl RaceDetector {
    /// Whether races are looked for.
    #[inline]
    pub fn is_enabled(&self) -> bool {
        self.0.is_some()
    }

    /// The value for [`CheckHooks::races`](swrast_state::checks::CheckHooks::races).
    pub fn address(&self) -> u64 {
        self.0.as_deref().map_or(0, |detector| std::ptr::from_ref(detector) as u64)
    }

    /// Says that all commands so far are ordered before all that follow. It must be called before a routine that has
    /// run under [`RaceDetector::check`] is freed.
    #[inline]
    pub fn barrier(&self) {
        if let Some(detector) = &self.0
            && let Some(window) = detector.idle.lock().take()
        {
            *detector.spares.lock() = window.device_memory.shadow.into_spares();
        }
    }

    /// Checks a command: a dispatch of this grid, or with `None` a draw. Every command whose shaders write to memory
    /// has to come this way.
    ///
    /// # Safety
    /// `run` makes the whole command on the calling thread, a dispatch in the order of its workgroups' identifiers.
    /// Meanwhile no other routine with this detector's address runs.
    pub unsafe fn check(&self, dispatch: Option<Dispatch>, cancellation: &Cancellation, run: impl FnOnce()) {
        let Some(detector) = &self.0 else { return run() };
        let mut window = detector.idle.lock().take().unwrap_or_else(|| {
            let mut window = Box::<Window>::default();
            window.device_memory.shadow = Shadow::reusing(std::mem::take(&mut detector.spares.lock()));
            window
        });
        window.begin_command(dispatch.unwrap_or_default(), cancellation);
        let lease = Lease::new(detector, &mut window);
        run();
        drop(lease);
        window.end_command();
        *detector.idle.lock() = Some(window);
    }
}

/// Lends a window to routines, until it is dropped.
struct Lease<'a>(&'a Detector);

impl<'a> Lease<'a> {
    fn new(detector: &'a Detector, window: &'a mut Window) -> Self {
        detector.watched.store(if window.is_stopped { 0 } else { Watched::MAX }, Ordering::Relaxed);
        detector.running.store(window, Ordering::Relaxed);
        Self(detector)
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.0.watched.store(0, Ordering::Relaxed);
        self.0.running.store(std::ptr::null_mut(), Ordering::Relaxed);
    }
}

/// The window for a helper to work on, unless checking has stopped.
///
/// # Safety
/// `detector` is the address of a detector, which a routine has passed to the helper that is running.
#[inline(always)]
unsafe fn window<'a>(detector: u64) -> Option<&'a mut Window> {
    // SAFETY: the device outlives its commands. A window is lent to one thread, whose helpers do not nest.
    let window = unsafe { (*(detector as *const Detector)).running.load(Ordering::Relaxed).as_mut() };
    window.filter(|window| !window.is_stopped)
}

swrast_platform::helper!(
    /// See [`CheckHelper::BeginSubgroup`](swrast_state::checks::CheckHelper::BeginSubgroup).
    pub(crate) unsafe fn begin_subgroup(
        block: *mut Row,
        mask: u32,
        detector: u64,
        table: u64,
        resources: u64,
        subgroup: u64,
    ) {
        // SAFETY: the routine passes its detector, its description, its resources, and a block of more than two rows.
        unsafe {
            let Some(window) = window(detector).filter(|_| mask != 0) else { return };
            let (resources, names) = (&*(resources as *const Resources), block.cast::<[Row; 2]>().read());
            if let Some(watched) = window.begin_subgroup(table, resources, subgroup as usize, mask, names) {
                (*(detector as *const Detector)).watched.store(watched, Ordering::Relaxed);
            }
        }
    }
);

swrast_platform::helper!(
    /// See [`CheckHelper::PassBarrier`](swrast_state::checks::CheckHelper::PassBarrier).
    pub(crate) unsafe fn pass_barrier(_: *mut Row, mask: u32, detector: u64, table: u64, subgroup: u64, wide: u64) {
        // SAFETY: the routine passes its detector and the description of the barrier.
        unsafe {
            if let Some(window) = window(detector).filter(|_| mask != 0) {
                window.pass_barrier(table, subgroup as usize, mask, wide);
            }
        }
    }
);

swrast_platform::helper!(
    /// See [`CheckHelper::Access`](swrast_state::checks::CheckHelper::Access).
    pub(crate) unsafe fn access(block: *mut Row, mask: u32, detector: u64, table: u64, base: u64, packed: u64) {
        // SAFETY: the routine passes its detector, the description of the access, and a block of more than four rows.
        let (window, site, rows) = unsafe {
            let Some(window) = window(detector) else { return };
            let Some(site) = window.accesses.recent(table).or_else(|| window.number_access(table)) else { return };
            (window, site, &*block.cast())
        };
        let call = Call { site, subgroup: packed as u32 as usize, mask, base, size: (packed >> 32) as u32, rows };
        if call.size != 0 {
            window.note(&call);
        }
    }
);
