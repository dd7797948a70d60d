//! Descriptor set layouts, pools, sets and their updates.
//!
//! A set is an array of [`Slot`]s: the header, the dynamic buffers, then the other bindings in order of number.

pub(crate) mod layout;
pub(crate) mod pool;
pub(crate) mod set;
mod slot;
pub(crate) mod template;
mod update;

pub(crate) use layout::DescriptorSetLayout;
pub(crate) use set::DescriptorSet;
pub(crate) use slot::Slot;
pub(crate) use template::DescriptorUpdateTemplate;
pub(crate) use update::SetMemory;
