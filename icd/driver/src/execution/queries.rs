//! The queries that are active or unfinished while commands run.
//!
//! Occlusion queries and timestamps do not interrupt a pass: they become available at its next flush. The other kinds
//! flush it, and are the difference between two readings of shared counters.
//!
//! All values are stored relaxed: [`QueryPool::finish`] publishes them.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use swrast_state::statistics::Statistics;

use crate::device::clock::{COMMAND_TICKS, Clock};
use crate::object::query::{QueryKind, QueryPool, Values};

/// The most queries that wait for a flush. One more brings it about, which bounds their memory.
const MAX_PENDING: usize = 1 << 16;

/// An active query that uses the shared counters.
struct Counting<'a> {
    pool: &'a QueryPool,
    query: u32,
    first_reading: Values,
}

/// The queries of one execution.
#[derive(Default)]
pub(super) struct Queries<'a> {
    /// Made for the first query that needs them, and never replaced, since waiting draws point to them.
    counters: Option<Box<Statistics>>,
    counting: Vec<Counting<'a>>,
    /// The queries that have ended, and wait for the draws before them.
    pending: Vec<(&'a QueryPool, Range<u32>)>,
}

impl<'a> Queries<'a> {
    /// Where work has to be counted, if anywhere.
    pub fn counters(&self) -> Option<&Statistics> {
        self.counters.as_deref().filter(|_| !self.counting.is_empty())
    }

    /// Takes a query's first reading. All earlier commands that count must be complete.
    pub fn start_counting(&mut self, pool: &'a QueryPool, query: u32, stream: usize) {
        let first_reading = pool.kind.read(self.counters.get_or_insert_default(), stream);
        self.counting.push(Counting { pool, query, first_reading });
    }

    /// Takes a query's last reading, and stores the difference. All earlier commands must be complete.
    pub fn stop_counting(&mut self, pool: &QueryPool, query: u32, stream: usize) {
        let is_this = |found: &Counting| std::ptr::eq(found.pool, pool) && found.query == query;
        let Some(index) = self.counting.iter().position(is_this) else { return };
        let first_reading = self.counting.swap_remove(index).first_reading;
        let last_reading = pool.kind.read(self.counters.get_or_insert_default(), stream);
        for (value, (first, last)) in pool.values(query).iter().zip(first_reading.into_iter().zip(last_reading)) {
            value.store(last.wrapping_sub(first), Relaxed);
        }
    }

    /// Lets queries wait for the next flush. Returns whether so many wait that there should be one.
    pub fn add_pending(&mut self, pool: &'a QueryPool, queries: Range<u32>) -> bool {
        self.pending.push((pool, queries));
        self.pending.len() > MAX_PENDING
    }

    /// Makes the waiting queries available. All earlier commands must be complete.
    pub fn finish_pending(&mut self, clock: &Clock) {
        for (pool, queries) in self.pending.drain(..) {
            // The spec lets a timestamp be written at any stage after the one that it names.
            if matches!(pool.kind, QueryKind::Timestamp) {
                pool.values(queries.start)[0].store(clock.read(COMMAND_TICKS), Relaxed);
            }
            pool.finish(queries);
        }
    }
}
