//! The counters behind pipeline statistics, transform feedback and primitives-generated queries.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::vertex::MAX_STREAMS;

/// A pipeline statistic. Its value is the number of its `VkQueryPipelineStatisticFlagBits` bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the specification's")]
pub enum Statistic {
    InputAssemblyVertices,
    InputAssemblyPrimitives,
    VertexShaderInvocations,
    GeometryShaderInvocations,
    GeometryShaderPrimitives,
    ClippingInvocations,
    ClippingPrimitives,
    FragmentShaderInvocations,
    TessellationControlShaderPatches,
    TessellationEvaluationShaderInvocations,
    ComputeShaderInvocations,
    TaskShaderInvocations,
    MeshShaderInvocations,
}

impl Statistic {
    /// Every statistic, in the order of its bit.
    pub const ALL: [Self; 13] = [
        Self::InputAssemblyVertices,
        Self::InputAssemblyPrimitives,
        Self::VertexShaderInvocations,
        Self::GeometryShaderInvocations,
        Self::GeometryShaderPrimitives,
        Self::ClippingInvocations,
        Self::ClippingPrimitives,
        Self::FragmentShaderInvocations,
        Self::TessellationControlShaderPatches,
        Self::TessellationEvaluationShaderInvocations,
        Self::ComputeShaderInvocations,
        Self::TaskShaderInvocations,
        Self::MeshShaderInvocations,
    ];
}

/// A count of the primitives of one vertex stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamCounter {
    /// Primitives that reached the transform feedback stage, whether or not it was active.
    Generated,
    /// Primitives that active transform feedback had to write.
    Needed,
    /// Those of them that fitted in the buffers.
    Written,
    /// Primitives that mesh shaders have made, which belong to the first stream.
    Meshed,
}

/// Counters that only grow. A query's result is the difference between two readings.
///
/// Relaxed: they are read between parallel loops, and the end of a loop publishes its additions.
#[derive(Debug, Default)]
pub struct Statistics {
    pipeline: [AtomicU64; Statistic::ALL.len()],
    streams: [[AtomicU64; 4]; MAX_STREAMS],
}

impl Statistics {
    /// Adds to a pipeline statistic.
    pub fn add(&self, statistic: Statistic, count: u64) {
        self.pipeline[statistic as usize].fetch_add(count, Relaxed);
    }

    /// Reads a pipeline statistic.
    pub fn get(&self, statistic: Statistic) -> u64 {
        self.pipeline[statistic as usize].load(Relaxed)
    }

    /// Adds to a counter of a vertex stream.
    pub fn add_to_stream(&self, stream: usize, counter: StreamCounter, count: u64) {
        self.streams[stream][counter as usize].fetch_add(count, Relaxed);
    }

    /// Reads a counter of a vertex stream.
    pub fn stream(&self, stream: usize, counter: StreamCounter) -> u64 {
        self.streams[stream][counter as usize].load(Relaxed)
    }
}
