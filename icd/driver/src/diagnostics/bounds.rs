//! Prints the reports of shaders that check their bounds, and knows which device addresses lie in buffers.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString};
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock};

use swrast_ir::{Helper, LANES};
use swrast_platform::{Mutex, PerProcess};
use swrast_settings::BoundsReports;
use swrast_settings::log::{BOUNDS_CHECK, Event};
use swrast_state::bounds::{Blank, BoundsHooks};

type Row = [u32; LANES];

/// The messages that have been reported.
static REPORTED: PerProcess<Mutex<BTreeSet<CString>>> = PerProcess::new();
/// The end of each buffer whose address was taken, by its start and the address of its object.
static BUFFERS: PerProcess<RwLock<BTreeMap<(u64, usize), u64>>> = PerProcess::new();

pub(crate) fn enabled() -> bool {
    swrast_settings::get().check_bounds != BoundsReports::Off
}

/// Tells the log that a device was made, and whether its shaders are checked.
pub(crate) fn log_device() {
    super::log::add(Event::Device, if enabled() { BOUNDS_CHECK } else { "" });
}

/// The hooks for commands that have no named pipeline bound. Each command buffer starts with them.
pub(crate) fn hooks() -> BoundsHooks {
    static LOGGED: AtomicBool = AtomicBool::new(false);
    if enabled() && !LOGGED.swap(true, Ordering::Relaxed) {
        super::log::add(Event::Commands, "");
    }
    let address = |helper: Helper| if enabled() { helper as usize as u64 } else { 0 };
    BoundsHooks { report: address(report), find_buffer: address(find_buffer), pipeline_name: 0 }
}

/// Makes a range of device addresses valid, until its `owner` is forgotten.
pub(crate) fn add_buffer(owner: usize, start: u64, size: u64) {
    if enabled() {
        BUFFERS.get().write().unwrap_or_else(PoisonError::into_inner).insert((start, owner), start + size);
    }
}

pub(crate) fn forget_buffer(owner: usize, start: u64) {
    if enabled() {
        BUFFERS.get().write().unwrap_or_else(PoisonError::into_inner).remove(&(start, owner));
    }
}

/// See [`BoundsHooks::find_buffer`].
unsafe extern "C" fn find_buffer(block: *mut Row, mask: u32, size: u64, _: u64, _: u64, _: u64) {
    // SAFETY: the routine passes two rows.
    let [low, high] = unsafe { &mut *block.cast::<[Row; 2]>() };
    let buffers = BUFFERS.get().read().unwrap_or_else(PoisonError::into_inner);
    for lane in (0..LANES).filter(|lane| mask >> lane & 1 != 0) {
        let start = u64::from(high[lane]) << 32 | u64::from(low[lane]);
        // Buffers may overlap, so the nearest start is not the only candidate.
        let found = buffers.range(..=(start, usize::MAX)).rev().any(|(_, &end)| start.saturating_add(size) <= end);
        low[lane] = found.into();
    }
}

/// See [`BoundsHooks::report`].
unsafe extern "C" fn report(block: *mut Row, mask: u32, message: u64, pipeline_name: u64, _: u64, _: u64) {
    // SAFETY: the message is in the routine's tables, and the name in the arena of the running command buffer.
    let text = |address: u64| (address != 0).then(|| unsafe { CStr::from_ptr(address as *const _) });
    let message = text(message).unwrap_or_default();
    // The lock is held to the end, so that lines in the file do not mix.
    let mut reported = REPORTED.get().lock();
    if reported.contains(message) {
        return;
    }
    reported.insert(message.to_owned());
    let lane = mask.trailing_zeros() as usize % LANES;
    // SAFETY: the routine passes a row for each number in the message.
    let numbers = (0..).map(|row| unsafe { (*block.add(row))[lane] });
    let line = fill_blanks(&message.to_string_lossy(), text(pipeline_name), numbers);
    // The log comes first: writing to a closed stderr may end the process.
    super::log::add(Event::Failure, format_args!("{BOUNDS_CHECK} {line}"));
    swrast_settings::report(&line);
    if let BoundsReports::AlsoTo(path) = &swrast_settings::get().check_bounds {
        let file = std::fs::File::options().create(true).append(true).open(path);
        let append = || file?.write_all((line + "\n").as_bytes());
        if let Err(error) = swrast_platform::grow_file(append) {
            swrast_settings::report(format_args!("cannot write the report to {}: {error}", path.display()));
        }
    }
}

fn fill_blanks(message: &str, pipeline_name: Option<&CStr>, mut numbers: impl Iterator<Item = u32>) -> String {
    let mut line = String::new();
    let mut next = || numbers.next().unwrap_or(0);
    for character in message.chars() {
        // Writing to a string cannot fail.
        let _ = match (Blank::from_char(character), pipeline_name) {
            (None, _) => line.write_char(character),
            (Some(Blank::Number), _) => write!(line, "{}", next() as i32),
            (Some(Blank::Address), _) => write!(line, "{:#x}", u64::from(next()) | u64::from(next()) << 32),
            (Some(Blank::Pipeline), Some(name)) => write!(line, "pipeline {:?}", name.to_string_lossy()),
            (Some(Blank::Pipeline), None) => line.write_str("an unnamed pipeline"),
            (Some(Blank::End), _) => break,
        };
    }
    line
}
