//! Deals out runs so that each thread has a stretch of its own, and then helps with the others' stretches.

use std::sync::atomic::{AtomicUsize, Ordering};

/// It has cache lines of its own, because its thread keeps writing to it.
#[repr(align(128))]
struct Stretch {
    /// Relaxed: it only makes runs differ, and publishes nothing.
    next: AtomicUsize,
    end: usize,
}

pub(crate) struct Shares(Vec<Stretch>);

impl Shares {
    /// With one stretch, the runs are dealt in increasing order.
    pub(crate) fn new(runs: usize, stretches: usize) -> Self {
        let start = |index: usize| runs * index / stretches;
        Self((0..stretches).map(|index| Stretch { next: start(index).into(), end: start(index + 1) }).collect())
    }

    /// The runs that this thread gets before any other does.
    pub(crate) fn take(&self, thread: usize) -> impl Iterator<Item = usize> {
        let (before, from_own) = self.0.split_at(thread % self.0.len());
        from_own.iter().chain(before).flat_map(|Stretch { next, end }| {
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(move |run| run < end)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_starts_on_its_own_stretch_and_then_takes_what_is_left() {
        let shares = Shares::new(8, 3);
        assert_eq!(shares.take(0).next(), Some(0));
        assert_eq!(shares.take(1).collect::<Vec<_>>(), [2, 3, 4, 5, 6, 7, 1]);
        assert_eq!(shares.take(2).next(), None);
    }

    #[test]
    fn one_stretch_is_dealt_in_order_to_any_thread() {
        let shares = Shares::new(3, 1);
        assert_eq!([2, 0, 1, 0].map(|thread| shares.take(thread).next()), [Some(0), Some(1), Some(2), None]);
    }
}
