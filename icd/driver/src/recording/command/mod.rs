//! The `vkCmd*` entry points, by topic.

pub(crate) mod acceleration_structure;
pub(crate) mod bind;
pub(crate) mod by_address;
pub(crate) mod conditional;
pub(crate) mod descriptor_memory;
pub(crate) mod descriptors;
pub(crate) mod dispatch;
pub(crate) mod draw;
pub(crate) mod dynamic_state;
pub(crate) mod feedback;
pub(crate) mod foreign_state;
pub(crate) mod generated;
pub(crate) mod indirect_copy;
pub(crate) mod label;
pub(crate) mod query;
pub(crate) mod rendering;
pub(crate) mod synchronization;
pub(crate) mod trace_rays;
pub(crate) mod transfer;
