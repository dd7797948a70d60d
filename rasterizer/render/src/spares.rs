//! Working memory that threads borrow for the length of a parallel loop.

use std::ops::{Deref, DerefMut};

use swrast_platform::Mutex;

/// A free list. It grows to one item for each thread that works at once.
pub(crate) struct Spares<T>(Mutex<Vec<Box<T>>>);

/// An item that returns to its list when it is dropped, unless a panic may have left it half changed.
pub(crate) struct Borrowed<'a, T> {
    item: Option<Box<T>>,
    home: &'a Spares<T>,
}

impl<T> Default for Spares<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Default> Spares<T> {
    pub(crate) fn borrow(&self) -> Borrowed<'_, T> {
        let spare = self.0.lock().pop();
        Borrowed { item: Some(spare.unwrap_or_default()), home: self }
    }
}

impl<T> Spares<T> {
    /// Frees the items that do not fit in `limit` bytes, starting with those that have been idle longest.
    pub(crate) fn trim(&self, limit: usize, footprint: impl Fn(&T) -> usize) {
        let mut items = self.0.lock();
        let dropped = items.len() - fitting(items.iter().rev().map(|item| footprint(item)), limit);
        items.drain(..dropped);
    }
}

/// How many of the first `sizes` add up to no more than `limit`.
pub(crate) fn fitting(sizes: impl Iterator<Item = usize>, limit: usize) -> usize {
    sizes.scan(limit, |left, size| left.checked_sub(size).map(|rest| *left = rest)).count()
}

impl<T> Drop for Borrowed<'_, T> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.home.0.lock().extend(self.item.take());
        }
    }
}

impl<T> Deref for Borrowed<'_, T> {
    type Target = T;
    fn deref(&self) -> &T {
        self.item.as_ref().expect("only dropping takes the item")
    }
}

impl<T> DerefMut for Borrowed<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.item.as_mut().expect("only dropping takes the item")
    }
}
