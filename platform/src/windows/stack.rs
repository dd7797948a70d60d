//! Finds a thread's stack.

use windows_sys::Win32::System::Threading::{GetCurrentThreadStackLimits, IsThreadAFiber};

/// The lowest and highest address that the calling thread's stack can grow to. Both are zero in a fiber, whose stack
/// may be gone by the next time that the thread asks.
pub fn bounds() -> (usize, usize) {
    let (mut low, mut high) = (0, 0);
    // SAFETY: the calls write only to the locals.
    unsafe {
        if IsThreadAFiber() == 0 {
            GetCurrentThreadStackLimits(&mut low, &mut high);
        }
    }
    (low, high)
}
