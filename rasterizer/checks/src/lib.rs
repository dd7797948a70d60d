//! What checked shaders call while they run, and the reports of what they find. It knows no Vulkan object.

mod buffers;
pub mod findings;
mod lifelines;
mod races;

use std::sync::atomic::{AtomicBool, Ordering};

use swrast_ir::{Helper, LANES};
use swrast_settings::finding::Check;
use swrast_settings::log::Event;
use swrast_state::checks::{CheckHooks, Checks};

pub use buffers::{add_buffer, forget_buffer};
pub use lifelines::{Lifeline, TooManyObjects};
pub use races::RaceDetector;

/// One row of a helper's block: a word for each lane.
type Row = [u32; LANES];

/// In the order of [`CheckHelper`](swrast_state::checks::CheckHelper).
static HELPERS: &[Helper] = &[
    findings::report,
    buffers::find_buffer,
    findings::stop_checking,
    races::begin_subgroup,
    races::access,
    races::pass_barrier,
];

/// The checks that the settings ask for.
#[inline]
pub fn enabled() -> Checks {
    let is_on = |check| swrast_settings::get().is_checking(check);
    Checks { bounds: is_on(Check::Bounds), races: is_on(Check::Races), undefined: is_on(Check::Undefined) }
}

/// Logs that a device has been created, and with which checks.
pub fn log_device() {
    let checks = Check::ALL.into_iter().filter(|&check| swrast_settings::get().is_checking(check));
    findings::log(Event::Device, checks.map(Check::name).collect::<Vec<_>>().join(" "));
}

/// The hooks for commands that have no named pipeline bound. Each command buffer starts with them.
pub fn hooks(races: &RaceDetector) -> CheckHooks {
    // Relaxed: it only saves doing this again, and publishes nothing.
    static LOGGED: AtomicBool = AtomicBool::new(false);
    if !enabled().any() {
        return CheckHooks::default();
    }
    if !LOGGED.swap(true, Ordering::Relaxed) {
        findings::log(Event::Commands, "");
    }
    let lifelines = if enabled().bounds { lifelines::table_address() } else { 0 };
    CheckHooks { helpers: HELPERS.as_ptr() as u64, lifelines, races: races.address(), ..CheckHooks::default() }
}

/// The lanes that have a bit in `mask`, lowest first.
fn lanes(mask: u32) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| mask >> lane & 1 != 0)
}
