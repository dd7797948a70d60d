//! The workloads that measure waiting rather than throughput.

pub(crate) mod filter;
pub(crate) mod pipelines;
pub(crate) mod shader;
pub(crate) mod submit;
pub(crate) mod triangle;
