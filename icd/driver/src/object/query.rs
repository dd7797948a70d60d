//! `VkQueryPool`: results, their availability, and how they are written out.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, fence};
use std::time::Duration;

use smallvec::SmallVec;
use swrast_platform::sanitizer;
use swrast_state::statistics::{Statistic, Statistics, StreamCounter};

use crate::abi::*;
use crate::device::Device;
use crate::host::monitor;
use crate::object::acceleration_structure::copy::property;

/// The values of one query.
pub(crate) type Values = SmallVec<[u64; Statistic::ALL.len()]>;

/// What the queries of a pool measure.
pub(crate) enum QueryKind {
    Occlusion,
    Timestamp,
    /// A property of an acceleration structure.
    Structure,
    Statistics(Vec<Statistic>),
    Stream(&'static [StreamCounter]),
}

impl QueryKind {
    fn value_count(&self) -> usize {
        match self {
            Self::Occlusion | Self::Timestamp | Self::Structure => 1,
            Self::Statistics(statistics) => statistics.len(),
            Self::Stream(counters) => counters.len(),
        }
    }

    /// The present values of the counters that the query is a difference of.
    pub fn read(&self, counters: &Statistics, stream: usize) -> Values {
        match self {
            Self::Occlusion | Self::Timestamp | Self::Structure => Values::new(),
            Self::Statistics(statistics) => statistics.iter().map(|&statistic| counters.get(statistic)).collect(),
            Self::Stream(kinds) => kinds.iter().map(|&kind| counters.stream(stream, kind)).collect(),
        }
    }
}

pub(crate) struct QueryPool {
    pub kind: QueryKind,
    /// Relaxed: threads of the pool add to them before their loop ends, and `available` publishes the sums.
    values: Vec<AtomicU64>,
    /// Set with release and read with acquire. A reset publishes nothing.
    available: Vec<AtomicBool>,
}

object!(QueryPool, vk::QueryPool);

/// Where and how results are written.
#[derive(Clone, Copy)]
pub(crate) struct Destination {
    pub address: *mut u8,
    pub stride: usize,
    pub flags: vk::QueryResultFlags,
}

impl QueryPool {
    pub fn values(&self, query: u32) -> &[AtomicU64] {
        let count = self.kind.value_count();
        &self.values[query as usize * count..][..count]
    }

    pub fn reset(&self, queries: Range<u32>) {
        for query in queries {
            self.available[query as usize].store(false, Relaxed);
            self.values(query).iter().for_each(|value| value.store(0, Relaxed));
        }
    }

    /// Makes queries available with the values that they have.
    pub fn finish(&self, queries: Range<u32>) {
        for available in queries.map(|query| &self.available[query as usize]) {
            sanitizer::release(available);
            available.store(true, Release);
        }
        monitor::notify();
    }

    /// Returns whether all of the queries were available.
    ///
    /// # Safety
    /// The destination is writable for that many results.
    pub unsafe fn write_results(&self, queries: Range<u32>, destination: Destination) -> bool {
        let Destination { address, stride, flags } = destination;
        let mut all_available = true;
        for (position, query) in queries.enumerate() {
            let result = address.wrapping_add(position * stride);
            // SAFETY: a result has room for its values, and for its availability if that is asked for.
            let write = |index: usize, value: u64| unsafe {
                if flags.contains(vk::QueryResultFlags::TYPE_64) {
                    result.cast::<u64>().add(index).write_unaligned(value);
                } else {
                    result.cast::<u32>().add(index).write_unaligned(value as u32);
                }
            };
            let available = self.available[query as usize].load(Acquire);
            if available {
                sanitizer::acquire(&self.available[query as usize]);
            }
            all_available &= available;
            let values = self.values(query);
            // Otherwise the spec leaves the values in the destination as they are.
            if available || flags.contains(vk::QueryResultFlags::PARTIAL) {
                values.iter().enumerate().for_each(|(index, value)| write(index, value.load(Relaxed)));
            }
            if flags.contains(vk::QueryResultFlags::WITH_AVAILABILITY) {
                // A host that polls this word in mapped memory must not find it before the values.
                fence(Release);
                write(values.len(), available.into());
            }
        }
        all_available
    }
}

fn zeroed<T: Default>(length: usize) -> Result<Vec<T>> {
    crate::host::ensure_room(length * size_of::<T>())?;
    Ok(std::iter::repeat_with(T::default).take(length).collect())
}

pub(crate) fn vk_create_query_pool(_: &Device, info: &vk::QueryPoolCreateInfo, out: &mut vk::QueryPool) -> Result<()> {
    let kind = match info.query_type {
        vk::QueryType::OCCLUSION => QueryKind::Occlusion,
        vk::QueryType::TIMESTAMP => QueryKind::Timestamp,
        vk::QueryType::PIPELINE_STATISTICS => {
            let is_asked = |&statistic: &Statistic| info.pipeline_statistics.as_raw() >> statistic as u32 & 1 != 0;
            QueryKind::Statistics(Statistic::ALL.into_iter().filter(is_asked).collect())
        }
        vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => {
            QueryKind::Stream(&[StreamCounter::Written, StreamCounter::Needed])
        }
        vk::QueryType::PRIMITIVES_GENERATED_EXT => QueryKind::Stream(&[StreamCounter::Generated]),
        vk::QueryType::MESH_PRIMITIVES_GENERATED_EXT => QueryKind::Stream(&[StreamCounter::Meshed]),
        other => property(other).map(|_| QueryKind::Structure)?,
    };
    let count = info.query_count as usize;
    let (values, available) = (zeroed(count * kind.value_count())?, zeroed(count)?);
    *out = QueryPool { kind, values, available }.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_query_pool(_: &Device, _: Destroyed<QueryPool>) {}

pub(crate) fn vk_reset_query_pool(_: &Device, pool: &QueryPool, first: u32, count: u32) {
    pool.reset(first..first + count);
}

pub(crate) unsafe fn vk_get_query_pool_results(
    device: &Device,
    pool: &QueryPool,
    first: u32,
    count: u32,
    data: &mut [u8],
    stride: vk::DeviceSize,
    flags: vk::QueryResultFlags,
) -> Result<vk::Result> {
    device.check()?;
    if flags.contains(vk::QueryResultFlags::WAIT) {
        let queries = &pool.available[first as usize..][..count as usize];
        device.wait_until(Duration::MAX, || queries.iter().all(|available| available.load(Acquire)))?;
    }
    let destination = Destination { address: data.as_mut_ptr(), stride: stride as usize, flags };
    // SAFETY: valid usage makes the data large enough.
    let all_available = unsafe { pool.write_results(first..first + count, destination) };
    Ok(if all_available { vk::Result::SUCCESS } else { vk::Result::NOT_READY })
}
