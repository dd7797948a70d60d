//! How the system's tools know a thread, and where it may run.

use std::num::NonZeroUsize;

use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetCurrentThreadId, GetProcessAffinityMask, GetThreadDescription,
};

/// The calling thread's number, as debuggers and profilers show it.
pub fn id() -> u32 {
    // SAFETY: the call takes no pointer.
    unsafe { GetCurrentThreadId() }
}

/// The calling thread's name, even if the application gave it.
pub fn name() -> Option<String> {
    let mut text = std::ptr::null_mut();
    // SAFETY: on success the call leaves a string that is ours to free.
    let name = unsafe { (GetThreadDescription(GetCurrentThread(), &mut text) >= 0).then(|| super::text::take(text)) };
    // A thread has no name until it is given one.
    name.filter(|name| !name.is_empty())
}

/// How many CPUs the process's affinity mask allows, if it leaves any out.
///
/// A mask covers one group of at most 64 CPUs, so a full one says nothing about a machine that has more.
pub fn cpus_in_mask() -> Option<NonZeroUsize> {
    let (mut allowed, mut all) = (0, 0);
    // SAFETY: the call writes only to the locals.
    unsafe { GetProcessAffinityMask(GetCurrentProcess(), &mut allowed, &mut all) };
    NonZeroUsize::new(allowed.count_ones() as usize).filter(|_| allowed != all)
}
