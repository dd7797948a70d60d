//! Tells whether an application's thread has the stack to run submissions.

use std::cell::Cell;
use std::mem::MaybeUninit;

/// What a submission may use: compiling at draw time takes the most.
const NEEDED: usize = 4 << 20;

thread_local! {
    /// The lowest and highest address of this thread's stack, once known.
    static BOUNDS: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// False on a small stack, and on one that the application made itself, as coroutines do.
pub(super) fn has_room() -> bool {
    let (low, high) = BOUNDS.get().unwrap_or_else(bounds);
    BOUNDS.set(Some((low, high)));
    let here = std::ptr::from_ref(&low).addr();
    (low + NEEDED..high).contains(&here)
}

fn bounds() -> (usize, usize) {
    let (mut attributes, mut low, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the pointers are to locals, and the attributes are used only once they are initialised.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    (low.addr(), low.addr() + size)
}
