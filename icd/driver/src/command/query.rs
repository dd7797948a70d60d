//! The query commands.
//!
//! Occlusion queries and timestamps do not interrupt a pass: they become available at its next flush. The other kinds
//! flush it, and are the difference between two readings of shared counters.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use swrast_state::statistics::Statistics;

use super::CommandBuffer;
use super::execute::Executor;
use crate::abi::*;
use crate::buffer::Buffer;
use crate::query::{Destination, QueryKind, QueryPool, Values};

/// The most queries that wait for a flush. One more brings it about, which bounds their memory.
const MAX_PENDING: usize = 1 << 16;

/// The queries of one execution.
#[derive(Default)]
pub(super) struct Queries {
    counters: Option<Box<Statistics>>,
    /// The active queries that use the counters: pool, index and first reading.
    counting: Vec<(&'static QueryPool, u32, Values)>,
    /// The queries that have ended, and wait for the draws before them.
    pending: Vec<(&'static QueryPool, Range<u32>)>,
}

impl Queries {
    /// Where work has to be counted, if anywhere.
    pub fn counters(&self) -> Option<&Statistics> {
        self.counters.as_deref().filter(|_| !self.counting.is_empty())
    }

    /// To be called when all earlier commands are complete.
    pub fn finish_pending(&mut self) {
        for (pool, queries) in self.pending.drain(..) {
            if matches!(pool.kind, QueryKind::Timestamp) {
                pool.values(queries.start)[0].store(crate::clock::now(), Relaxed);
            }
            pool.finish(queries);
        }
    }
}

impl Executor<'_> {
    fn begin_query(&mut self, pool: &'static QueryPool, query: u32, stream: usize) {
        if matches!(pool.kind, QueryKind::Occlusion) {
            self.occlusion = pool.values(query).first();
            return;
        }
        // Draws that are waiting count only if another query is active.
        if self.queries.counters().is_some() {
            self.flush();
        }
        let reading = pool.kind.read(self.queries.counters.get_or_insert_default(), stream);
        self.queries.counting.push((pool, query, reading));
    }

    /// With multiview a query takes one index for each view. The first gets the whole result, and the others zero.
    fn end_query(&mut self, pool: &'static QueryPool, queries: Range<u32>, stream: usize) {
        let is_this =
            |&(found, query, _): &(&QueryPool, u32, Values)| std::ptr::eq(found, pool) && query == queries.start;
        if matches!(pool.kind, QueryKind::Occlusion) {
            self.occlusion = None;
        } else if let Some(index) = self.queries.counting.iter().position(is_this) {
            self.flush();
            let (_, query, first) = self.queries.counting.swap_remove(index);
            let last = pool.kind.read(self.queries.counters.get_or_insert_default(), stream);
            for (value, (first, last)) in pool.values(query).iter().zip(first.into_iter().zip(last)) {
                value.store(last - first, Relaxed);
            }
        }
        self.queries.pending.push((pool, queries));
        if self.pass.is_none() || self.queries.pending.len() > MAX_PENDING {
            self.flush();
        }
    }
}

pub(crate) fn vk_cmd_begin_query(
    cb: &mut CommandBuffer,
    pool: &'static QueryPool,
    query: u32,
    flags: vk::QueryControlFlags,
) {
    vk_cmd_begin_query_indexed_ext(cb, pool, query, flags, 0);
}

pub(crate) fn vk_cmd_begin_query_indexed_ext(
    cb: &mut CommandBuffer,
    pool: &'static QueryPool,
    query: u32,
    _: vk::QueryControlFlags,
    stream: u32,
) {
    cb.record(move |executor| {
        executor.begin_query(pool, query, stream as usize);
        Ok(())
    });
}

pub(crate) fn vk_cmd_end_query(cb: &mut CommandBuffer, pool: &'static QueryPool, query: u32) {
    vk_cmd_end_query_indexed_ext(cb, pool, query, 0);
}

pub(crate) fn vk_cmd_end_query_indexed_ext(cb: &mut CommandBuffer, pool: &'static QueryPool, query: u32, stream: u32) {
    let views = cb.recording.view_mask.unwrap_or(0).count_ones().max(1);
    cb.record(move |executor| {
        executor.end_query(pool, query..query + views, stream as usize);
        Ok(())
    });
}

pub(crate) fn vk_cmd_write_timestamp(
    cb: &mut CommandBuffer,
    _: vk::PipelineStageFlags,
    pool: &'static QueryPool,
    query: u32,
) {
    vk_cmd_end_query(cb, pool, query);
}

pub(crate) fn vk_cmd_write_timestamp2(
    cb: &mut CommandBuffer,
    _: vk::PipelineStageFlags2,
    pool: &'static QueryPool,
    query: u32,
) {
    vk_cmd_end_query(cb, pool, query);
}

pub(crate) fn vk_cmd_reset_query_pool(cb: &mut CommandBuffer, pool: &'static QueryPool, first: u32, count: u32) {
    cb.run(move || pool.reset(first..first + count));
}

/// Earlier queries are always finished by the time this runs, so there is nothing to wait for.
#[expect(clippy::too_many_arguments, reason = "the parameters are the command's")]
pub(crate) unsafe fn vk_cmd_copy_query_pool_results(
    cb: &mut CommandBuffer,
    pool: &'static QueryPool,
    first: u32,
    count: u32,
    buffer: &Buffer,
    offset: vk::DeviceSize,
    stride: vk::DeviceSize,
    flags: vk::QueryResultFlags,
) {
    let destination = Destination { address: buffer.address(offset), stride: stride as usize, flags };
    cb.run(move || {
        // SAFETY: valid usage makes the buffer large enough.
        unsafe { pool.write_results(first..first + count, destination) };
    });
}
