//! Finds a thread's stack.

use std::mem::MaybeUninit;

/// The lowest and highest address of the calling thread's stack. Both are zero if they cannot be found.
pub fn bounds() -> (usize, usize) {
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
