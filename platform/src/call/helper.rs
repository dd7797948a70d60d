//! Helpers, where generated code has the system's C convention.

/// A function that generated code calls: one that [`helper!`](crate::helper) defines.
pub type Helper<Block> = unsafe extern "C" fn(*mut Block, u32, u64, u64, u64, u64);

/// Gives an `unsafe fn` the calling convention of generated code. A panic that would leave it ends the process.
#[macro_export]
macro_rules! helper {
    ($(#[$meta:meta])* $vis:vis unsafe fn $name:ident $(<$($type:ident: $bound:path),*>)? ($($inputs:tt)*) $body:block) => {
        $(#[$meta])*
        $vis unsafe extern "C" fn $name $(<$($type: $bound),*>)? ($($inputs)*) $body
    };
}
