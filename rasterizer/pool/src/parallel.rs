//! Parallel loops.

use std::any::Any;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, PoisonError};
use std::time::{Duration, Instant};

use swrast_platform::Mutex;

use crate::workers::{pool, threads};
use crate::{InOrder, Observer};

/// How long a caller that has run out of items spins for its helpers' last ones, before it sleeps.
const SPIN: Duration = Duration::from_micros(100);

/// Calls `body` for each index below `count`.
pub fn for_each(count: usize, body: impl Fn(usize) + Sync) {
    for_each_with(count, || (), |(), index| body(index));
}

/// Calls `body` for each index below `count`, with state that `init` makes once on each thread that takes part.
pub fn for_each_with<S>(count: usize, init: impl Fn() -> S + Sync, body: impl Fn(&mut S, usize) + Sync) {
    if swrast_settings::get().debug.loops && !InOrder::is_active() {
        return run_timed(count, init(), &body);
    }
    run(count, &|indices| {
        let mut state = None;
        while let Some(index) = indices.next() {
            body(state.get_or_insert_with(&init), index);
        }
    });
}

/// Runs a loop on this thread, with any loops inside it, and prints the time of each item.
#[cold]
fn run_timed<S>(count: usize, mut state: S, body: &dyn Fn(&mut S, usize)) {
    let _order = InOrder::begin();
    let timed = |index| {
        let start = Instant::now();
        body(&mut state, index);
        format!(" {}", start.elapsed().as_nanos())
    };
    swrast_settings::report(format_args!("loop{}", (0..count).map(timed).collect::<String>()));
}

/// Splits `0..length` into ranges of `grain` (the last may be shorter), and calls `body` for each.
pub fn for_each_range(length: usize, grain: usize, body: impl Fn(Range<usize>) + Sync) {
    let grain = grain.max(1);
    for_each(length.div_ceil(grain), |index| body(index * grain..length.min((index + 1).saturating_mul(grain))));
}

/// Calls `body` for each item.
pub fn for_each_item<I: IntoIterator<IntoIter: ExactSizeIterator + Send>>(items: I, body: impl Fn(I::Item) + Sync) {
    let items = items.into_iter();
    let count = items.len();
    let items = Mutex::new(items);
    for_each(count, |_| {
        let item = items.lock().next();
        item.into_iter().for_each(&body);
    });
}

/// The results of `body` for each index below `count`, in order.
pub fn map<T: Send>(count: usize, body: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let mut results: Vec<Option<T>> = (0..count).map(|_| None).collect();
    for_each_item(results.iter_mut().enumerate(), |(index, result)| *result = Some(body(index)));
    results.into_iter().flatten().collect()
}

/// Runs two jobs, at once if a thread is free.
pub fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    let (mut a, mut b) = (None, None);
    let jobs: [Box<dyn FnOnce() + Send>; 2] = [Box::new(|| a = Some(first())), Box::new(|| b = Some(second()))];
    for_each_item(jobs, |job| job());
    a.zip(b).expect("both jobs have run")
}

/// Hands out a loop's indices. It has cache lines of its own, because every thread writes to it.
#[repr(align(128))]
struct Indices {
    next: AtomicUsize,
    count: usize,
}

impl Indices {
    #[inline]
    fn next(&self) -> Option<usize> {
        // Relaxed: it only makes indices differ. No item may rely on the writes of another.
        Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < self.count)
    }
}

type Participant<'a> = &'a (dyn Fn(&Indices) + Sync);

/// Set in [`Loop::gate`] once no further helper may enter.
const CLOSED: usize = 1 << (usize::BITS - 1);

/// One loop, as its helpers see it. A helper that wakes after the loop has ended finds the gate closed and leaves, so
/// the caller never waits for a thread to wake.
struct Loop {
    indices: Indices,
    /// Borrowed from the caller's stack: only for helpers that are counted in `gate`.
    participant: *const (dyn Fn(&Indices) + Sync),
    /// The number of helpers inside, and [`CLOSED`].
    ///
    /// A helper releases its writes as it leaves, and the caller acquires them in `close`. Every change is a
    /// read-modify-write, so the last value carries the releases of all helpers. The other way, the caller's writes
    /// reach a helper with the job that wakes it.
    gate: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    emptied: Condvar,
    observer: Option<Observer>,
}

// SAFETY: `participant` points to a `Sync` closure, and the other fields are thread-safe.
unsafe impl Send for Loop {}
// SAFETY: as for `Send`.
unsafe impl Sync for Loop {}

fn run(count: usize, participant: Participant<'_>) {
    let indices = Indices { next: AtomicUsize::new(0), count };
    let helpers = if count > 1 && !InOrder::is_active() { count.min(threads()) - 1 } else { 0 };
    let Some(pool) = (helpers > 0).then(pool).flatten() else { return participant(&indices) };
    let shared = Arc::new(Loop {
        indices,
        // SAFETY: only the lifetime changes, and `close` outwaits every use.
        participant: unsafe { std::mem::transmute::<Participant<'_>, Participant<'static>>(participant) },
        gate: AtomicUsize::new(0),
        panic: Mutex::new(None),
        emptied: Condvar::new(),
        observer: Observer::current(),
    });
    shared.recruit(helpers, |share, shared| pool.spawn(move || shared.help(share)));
    shared.take_part(participant);
    if let Some(payload) = shared.close() {
        panic::resume_unwind(payload);
    }
}

impl Loop {
    /// Wakes up to four threads, which share the waking of the rest of `helpers`.
    fn recruit(self: &Arc<Self>, helpers: usize, spawn: impl Fn(usize, Arc<Self>)) {
        let direct = helpers.min(4);
        for index in 0..direct {
            spawn((helpers - direct + index) / direct, Arc::clone(self));
        }
    }

    fn help(self: Arc<Self>, further_helpers: usize) {
        let enter = |gate| (gate & CLOSED == 0).then_some(gate + 1);
        if self.gate.fetch_update(Ordering::Acquire, Ordering::Relaxed, enter).is_err() {
            return;
        }
        // Relaxed: a stale count only wakes a thread too many.
        let left = self.indices.count.saturating_sub(self.indices.next.load(Ordering::Relaxed));
        let observed = self.observer.filter(|_| left > 0).map(|observer| (observer, Instant::now()));
        // On a worker, `rayon::spawn` uses that worker's pool.
        self.recruit(further_helpers.min(left.saturating_sub(1)), |share, shared| {
            rayon::spawn(move || shared.help(share))
        });
        // SAFETY: the caller does not return while this helper is counted in the gate.
        self.take_part(unsafe { &*self.participant });
        if let Some((Observer { name, share_done }, start)) = observed {
            share_done(name, start.elapsed());
        }
        if self.gate.fetch_sub(1, Ordering::Release) == CLOSED + 1 {
            // With the lock, the caller is either still to look at the gate or already asleep.
            let _lock = self.panic.lock();
            self.emptied.notify_one();
        }
    }

    fn take_part(&self, participant: Participant<'_>) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| participant(&self.indices))) {
            self.panic.lock().get_or_insert(payload);
        }
    }

    /// Waits for the helpers that are inside, and gives the first panic.
    fn close(&self) -> Option<Box<dyn Any + Send>> {
        let busy = || self.gate.load(Ordering::Acquire) != CLOSED;
        if self.gate.fetch_or(CLOSED, Ordering::Acquire) != 0 {
            let start = Instant::now();
            while busy() && start.elapsed() < SPIN {
                std::hint::spin_loop();
            }
        }
        self.emptied.wait_while(self.panic.lock(), |_| busy()).unwrap_or_else(PoisonError::into_inner).take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_index_runs_once_in_nested_loops() {
        let runs: Vec<AtomicUsize> = (0..40 * 50).map(|_| AtomicUsize::new(0)).collect();
        for_each(40, |row| for_each(50, |column| _ = runs[row * 50 + column].fetch_add(1, Ordering::Relaxed)));
        assert!(runs.iter().all(|count| count.load(Ordering::Relaxed) == 1));
    }

    #[test]
    fn a_loop_of_one_item_stays_on_its_thread() {
        let caller = std::thread::current().id();
        assert_eq!(map(1, |_| std::thread::current().id()), [caller]);
    }

    #[test]
    fn ranges_cover_the_length_exactly() {
        let ranges = Mutex::new(Vec::new());
        for_each_range(10, 4, |range| ranges.lock().push((range.start, range.end)));
        ranges.lock().sort_unstable();
        assert_eq!(*ranges.lock(), [(0, 4), (4, 8), (8, 10)]);
    }

    #[test]
    fn results_keep_their_order() {
        assert_eq!(map(5, |index| index * index), [0, 1, 4, 9, 16]);
        assert_eq!(join(|| "first", || 2), ("first", 2));
    }

    #[test]
    fn a_panic_reaches_the_caller_and_the_pool_goes_on() {
        let payload = panic::catch_unwind(|| for_each(100, |index| assert!(index != 73, "planted"))).unwrap_err();
        assert_eq!(payload.downcast_ref::<&str>(), Some(&"planted"));
        assert_eq!(map(100, |index| index).iter().sum::<usize>(), 4950);
    }
}
