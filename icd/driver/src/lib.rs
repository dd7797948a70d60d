//! The Vulkan installable client driver.
pub(crate) mod abi;
pub(crate) mod bounds;
pub(crate) mod buffer;
pub(crate) mod clock;
pub(crate) mod command;
pub(crate) mod debug;
pub(crate) mod descriptor;
pub(crate) mod device;
pub(crate) mod format;
pub(crate) mod image;
pub(crate) mod image_view;
pub(crate) mod instance;
pub(crate) mod log;
pub(crate) mod memory;
pub(crate) mod physical_device;
pub(crate) mod pipeline;
pub(crate) mod private_data;
pub(crate) mod query;
pub(crate) mod queue;
pub(crate) mod render_pass;
pub(crate) mod sampler;
pub(crate) mod surface;
pub(crate) mod swapchain;
pub(crate) mod sync;
pub(crate) mod trace;

pub use abi::vk;
pub use physical_device::capabilities::{EXTENSIONS, Extension, Extensions, FEATURES, Feature, Scope};
