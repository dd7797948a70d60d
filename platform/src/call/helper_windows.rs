//! Helpers on Windows, where generated code does not have the system's convention.

/// A function that generated code calls: one that [`helper!`](crate::helper) defines.
pub type Helper<Block> = unsafe extern "sysv64" fn(*mut Block, u32, u64, u64, u64, u64);

/// Gives an `unsafe fn` the calling convention of generated code. A panic that would leave it ends the process.
#[macro_export]
macro_rules! helper {
    ($(#[$meta:meta])* $vis:vis unsafe fn $name:ident $(<$($type:ident: $bound:path),*>)? ($($inputs:tt)*) $body:block) => {
        $(#[$meta])*
        $vis unsafe extern "sysv64" fn $name $(<$($type: $bound),*>)? ($($inputs)*) {
            $crate::give_up_red_zone();
            $body
        }
    };
}

/// Makes the compiler keep nothing below the stack pointer in the calling function.
///
/// System V lets a function use 128 bytes there. Windows writes over them when it delivers an exception, and a tool
/// that tracks mapped memory by page faults then lets the function go on.
#[doc(hidden)]
#[inline(always)]
pub fn give_up_red_zone() {
    // SAFETY: there is no instruction. Without the option `nostack`, the compiler has to assume that there is a push.
    unsafe { std::arch::asm!("", options(nomem, preserves_flags)) };
}
