//! IR for image instructions.
//!
//! Sampling calls the routines of `swrast_image`, picked from a table by the view's class, so no shader is
//! specialised on descriptors. Queries, and storage access with a declared format, are inline.

mod access;
mod call;
mod operands;
mod query;
mod residency;
mod sample;

pub use access::{read, storage_format, texel_bytes, texel_pointer, write};
pub use operands::{Dim, Gather, GatherSource, Image, Lod, Sample, SampledType, TexelPosition};
pub use query::{query_levels, query_samples, query_size};
pub use residency::{gather_residency, read_residency, sample_residency};
pub use sample::{gather, query_lod, sample};
