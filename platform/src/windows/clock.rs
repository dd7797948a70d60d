//! The performance counter, which is the system's one precise and monotonic clock.

use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};

const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;

/// The monotonic clock, in nanoseconds. All processes read the same one.
pub fn now() -> u64 {
    nanoseconds(performance_counter(), frequency())
}

/// The same as [`now`]: time servers do not correct the counter.
pub fn now_unadjusted() -> u64 {
    now()
}

/// The counter in its own ticks, as applications read it.
pub fn performance_counter() -> u64 {
    let mut ticks = 0;
    // SAFETY: the call writes only to the local.
    unsafe { QueryPerformanceCounter(&mut ticks) };
    ticks as u64
}

/// The length of one tick, rounded up to whole nanoseconds.
pub fn tick_nanoseconds() -> u64 {
    NANOSECONDS_PER_SECOND.div_ceil(frequency())
}

/// Ticks in a second. It is fixed when the system starts.
fn frequency() -> u64 {
    let mut frequency = 0;
    // SAFETY: the call writes only to the local.
    unsafe { QueryPerformanceFrequency(&mut frequency) };
    frequency as u64
}

fn nanoseconds(ticks: u64, frequency: u64) -> u64 {
    // Whole seconds go apart, because the plain product would overflow after half an hour.
    ticks / frequency * NANOSECONDS_PER_SECOND + ticks % frequency * NANOSECONDS_PER_SECOND / frequency
}

#[test]
fn ticks_of_a_year_become_nanoseconds() {
    let year = 365 * 24 * 3600;
    assert_eq!(nanoseconds(year * 10_000_000 + 3, 10_000_000), year * 1_000_000_000 + 300);
    assert_eq!(nanoseconds(year * 3_000_000_000 + 2_999_999_999, 3_000_000_000), year * 1_000_000_000 + 999_999_999);
}
