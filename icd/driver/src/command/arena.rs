//! The memory of recorded commands.

use bumpalo::Bump;

/// A bump allocator whose references claim to be `'static`, as the [module's rule](super#lifetimes) explains.
#[derive(Default)]
pub(super) struct Arena(Bump);

impl Arena {
    /// Values are `Copy` because they are never dropped.
    #[inline]
    pub fn value<T: Copy>(&self, value: T) -> &'static T {
        // SAFETY: the owner of the arena drops all that refers to it before it resets or drops the arena.
        unsafe { &*std::ptr::from_ref(self.0.alloc(value)) }
    }

    #[inline]
    pub fn slice<T: Copy>(&self, items: impl ExactSizeIterator<Item = T>) -> &'static mut [T] {
        // SAFETY: as in `value`.
        unsafe { &mut *std::ptr::from_mut(self.0.alloc_slice_fill_iter(items)) }
    }

    pub fn copy<T: Copy>(&self, items: &[T]) -> &'static mut [T] {
        // SAFETY: as in `value`.
        unsafe { &mut *std::ptr::from_mut(self.0.alloc_slice_copy(items)) }
    }

    pub fn text(&self, text: &str) -> &'static str {
        // SAFETY: as in `value`.
        unsafe { &*std::ptr::from_ref(self.0.alloc_str(text)) }
    }

    /// Keeps the largest block for reuse.
    ///
    /// # Safety
    /// No reference from the arena is used again.
    pub unsafe fn reset(&mut self) {
        self.0.reset();
    }
}
