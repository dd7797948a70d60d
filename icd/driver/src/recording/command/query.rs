//! The query commands.

use crate::abi::*;
use crate::object::buffer::Buffer;
use crate::object::query::{Destination, QueryPool};
use crate::recording::recorder::Recorder;

pub(crate) fn vk_cmd_begin_query<'a>(
    cb: &mut Recorder<'a>,
    pool: &'a QueryPool,
    query: u32,
    flags: vk::QueryControlFlags,
) {
    vk_cmd_begin_query_indexed_ext(cb, pool, query, flags, 0);
}

pub(crate) fn vk_cmd_begin_query_indexed_ext<'a>(
    cb: &mut Recorder<'a>,
    pool: &'a QueryPool,
    query: u32,
    _: vk::QueryControlFlags,
    stream: u32,
) {
    cb.record(move |executor| {
        executor.begin_query(pool, query, stream as usize);
        Ok(())
    });
}

pub(crate) fn vk_cmd_end_query<'a>(cb: &mut Recorder<'a>, pool: &'a QueryPool, query: u32) {
    vk_cmd_end_query_indexed_ext(cb, pool, query, 0);
}

pub(crate) fn vk_cmd_end_query_indexed_ext<'a>(cb: &mut Recorder<'a>, pool: &'a QueryPool, query: u32, stream: u32) {
    let views = cb.recording.view_mask.unwrap_or(0).count_ones().max(1);
    cb.record(move |executor| {
        executor.end_query(pool, query..query + views, stream as usize);
        Ok(())
    });
}

pub(crate) fn vk_cmd_write_timestamp<'a>(
    cb: &mut Recorder<'a>,
    _: vk::PipelineStageFlags,
    pool: &'a QueryPool,
    query: u32,
) {
    vk_cmd_end_query(cb, pool, query);
}

pub(crate) fn vk_cmd_write_timestamp2<'a>(
    cb: &mut Recorder<'a>,
    _: vk::PipelineStageFlags2,
    pool: &'a QueryPool,
    query: u32,
) {
    vk_cmd_end_query(cb, pool, query);
}

pub(crate) fn vk_cmd_reset_query_pool<'a>(cb: &mut Recorder<'a>, pool: &'a QueryPool, first: u32, count: u32) {
    cb.run(move || pool.reset(first..first + count));
}

/// Earlier queries are always finished by the time this runs, so there is nothing to wait for.
#[expect(clippy::too_many_arguments, reason = "the parameters are the command's")]
pub(crate) unsafe fn vk_cmd_copy_query_pool_results<'a>(
    cb: &mut Recorder<'a>,
    pool: &'a QueryPool,
    first: u32,
    count: u32,
    buffer: &Buffer,
    offset: vk::DeviceSize,
    stride: vk::DeviceSize,
    flags: vk::QueryResultFlags,
) {
    let destination = Destination { address: buffer.writable(offset), stride: stride as usize, flags };
    cb.run(move || {
        // SAFETY: valid usage makes the buffer large enough.
        unsafe { pool.write_results(first..first + count, destination) };
    });
}
