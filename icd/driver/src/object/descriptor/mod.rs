//! Descriptor set layouts, pools, sets and their updates, and the descriptors of descriptor buffers and heaps.
//!
//! A set is an array of [`Slot`]s: the header, the dynamic buffers, then the other bindings in order of number.

pub(crate) mod buffer;
pub(crate) mod heap;
pub(crate) mod layout;
pub(crate) mod pool;
mod raw;
pub(crate) mod set;
mod slot;
pub(crate) mod template;
mod update;

pub(crate) use layout::DescriptorSetLayout;
pub(crate) use set::DescriptorSet;
pub(crate) use slot::{Slot, null_image};
pub(crate) use template::DescriptorUpdateTemplate;
pub(crate) use update::SetMemory;
