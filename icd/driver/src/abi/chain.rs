//! Walks `pNext` chains.

use std::ffi::c_void;

use super::vk::{self, TaggedStructure};

/// The structures of the chain that starts at `next`.
///
/// # Safety
/// `next` is null or starts a valid chain, which outlives the iterator.
pub(crate) unsafe fn chain_mut(next: *mut c_void) -> impl Iterator<Item = (vk::StructureType, *mut c_void)> {
    let mut current = next.cast::<vk::BaseOutStructure>();
    std::iter::from_fn(move || {
        // SAFETY: every link of a valid chain is null or starts with a type and the next link.
        let &vk::BaseOutStructure { s_type, p_next, .. } = unsafe { current.as_ref() }?;
        Some((s_type, std::mem::replace(&mut current, p_next).cast()))
    })
}

/// The first `T` in the chain that starts at `next`.
///
/// # Safety
/// `next` is null or starts a chain that is valid for `'a`.
pub(crate) unsafe fn find<'a, T: TaggedStructure>(next: *const c_void) -> Option<&'a T> {
    // SAFETY: the chain is valid and is only read; the tag gives the structure's type.
    unsafe { chain_mut(next.cast_mut()).find(|link| link.0 == T::STRUCTURE_TYPE).map(|link| &*link.1.cast()) }
}

/// The first `T` in the output chain that starts at `next`.
///
/// # Safety
/// `next` is null or starts a chain that is valid and writable for `'a`.
pub(crate) unsafe fn find_mut<'a, T: TaggedStructure>(next: *mut c_void) -> Option<&'a mut T> {
    // SAFETY: the chain is valid and writable; the tag gives the structure's type.
    unsafe { chain_mut(next).find(|link| link.0 == T::STRUCTURE_TYPE).map(|link| &mut *link.1.cast()) }
}
