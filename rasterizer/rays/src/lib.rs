//! Acceleration structures: eight-wide trees of boxes, built in the application's memory and searched for rays.
//!
//! The application may have written anything to that memory. So every reader first learns a structure's true size from
//! the registry, and then checks each index that it follows.

mod bounds;
mod build;
mod copy;
mod geometry;
mod helpers;
mod layout;
mod registry;
mod trace;

pub use build::{build, update, working_memory};
pub use copy::{IDENTITY_BYTES, Property, copy, deserialize, serialize};
pub use geometry::{BuildRange, Component, Geometry, IndexType, Primitives, Triangles, VertexFormat};
pub use helpers::helper_table;
pub use layout::{Kind, LAYOUT_VERSION};
pub use registry::{Place, Registration};
pub use trace::{describe, proceed, proceed_in};

/// A structure does not fit where it is to be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an acceleration structure needs {needed} bytes, but was created with {available}")]
pub struct TooSmall {
    /// The size that it must have.
    pub needed: u64,
    /// The size that it has.
    pub available: u64,
}
