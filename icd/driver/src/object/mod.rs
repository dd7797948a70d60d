//! The objects that commands refer to, each with the entry points that create, query and destroy it.

pub(crate) mod acceleration_structure;
pub(crate) mod binding;
pub(crate) mod buffer;
pub(crate) mod deferred_operation;
pub(crate) mod descriptor;
pub(crate) mod generated_commands;
pub(crate) mod image;
pub(crate) mod image_view;
pub(crate) mod instance;
pub(crate) mod memory;
mod messenger;
pub(crate) mod name;
pub(crate) mod pattern;
pub(crate) mod pipeline;
pub(crate) mod private_data;
pub(crate) mod query;
pub(crate) mod render_pass;
pub(crate) mod sampler;
pub(crate) mod sparse;
pub(crate) mod surface;
pub(crate) mod swapchain;
pub(crate) mod sync;
