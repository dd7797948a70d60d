//! Sleeping on a word of memory. It keeps no state in the process, so it stays usable after `fork`.
//!
//! Neither call orders memory: a caller reads its condition again, with its own ordering, after each wait.

pub use crate::system::futex::{wait, wake_all};

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::time::Duration;

    use super::*;

    #[test]
    fn an_endless_wait_ends_with_a_change_before_it_or_a_wake_during_it() {
        let word = AtomicU32::new(1);
        wait(&word, 0, Duration::MAX);
        let waits = std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(20));
                word.store(2, Ordering::Relaxed);
                wake_all(&word);
            });
            (0..).take_while(|_| word.load(Ordering::Relaxed) == 1).map(|_| wait(&word, 1, Duration::MAX)).count()
        });
        assert!(waits < 10, "the thread spun {waits} times");
    }
}
