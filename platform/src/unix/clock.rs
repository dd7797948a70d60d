//! The clocks that Vulkan's time domains name.

/// The monotonic clock, in nanoseconds. All processes read the same one.
pub fn now() -> u64 {
    read(libc::CLOCK_MONOTONIC)
}

/// Like [`now`], but at the hardware's own rate, which time servers do not correct.
pub fn now_unadjusted() -> u64 {
    read(libc::CLOCK_MONOTONIC_RAW)
}

fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to the local.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
