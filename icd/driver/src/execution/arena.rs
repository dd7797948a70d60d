//! The memory of recorded commands.

use std::cell::OnceCell;

use bumpalo::Bump;

use crate::abi::*;

/// A bump allocator.
///
/// Without memory it unwinds out of the command, and keeps the error for the end of the command buffer.
#[derive(Default)]
pub(crate) struct Arena {
    memory: Bump,
    exhausted: OnceCell<Error>,
}

impl Arena {
    /// Values are `Copy` because they are never dropped.
    #[inline]
    pub fn value<T: Copy>(&self, value: T) -> &T {
        self.with_room::<T>(1).alloc(value)
    }

    #[inline]
    pub fn slice<T: Copy>(&self, items: impl ExactSizeIterator<Item = T>) -> &mut [T] {
        self.with_room::<T>(items.len()).alloc_slice_fill_iter(items)
    }

    pub fn copy<T: Copy>(&self, items: &[T]) -> &mut [T] {
        self.with_room::<T>(items.len()).alloc_slice_copy(items)
    }

    pub fn text(&self, text: &str) -> &str {
        self.with_room::<u8>(text.len()).alloc_str(text)
    }

    #[inline]
    fn with_room<T>(&self, count: usize) -> &Bump {
        let bytes = count * size_of::<T>() + align_of::<T>();
        if bytes > self.memory.chunk_capacity() {
            // Each block is about as large as all before it.
            self.ensure_room(bytes + self.memory.allocated_bytes());
        }
        &self.memory
    }

    /// Unwinds unless the host has room for `bytes`.
    #[cold]
    pub fn ensure_room(&self, bytes: usize) {
        if let Err(error) = self.check().and_then(|()| crate::host::ensure_room(bytes)) {
            Error::from(self.exhausted.get_or_init(|| error).code).unwind();
        }
    }

    /// Fails if a command has been left out for lack of memory.
    pub fn check(&self) -> Result<()> {
        self.exhausted.get().cloned().map_or(Ok(()), Err)
    }

    /// The bytes that its values take, about.
    pub fn used_bytes(&self) -> usize {
        self.memory.allocated_bytes().saturating_sub(self.memory.chunk_capacity())
    }

    /// Keeps the largest block for reuse.
    pub fn reset(&mut self) {
        self.memory.reset();
        self.exhausted.take();
    }
}
