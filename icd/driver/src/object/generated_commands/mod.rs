//! The objects of `VK_EXT_device_generated_commands`.

pub(crate) mod execution_set;
pub(crate) mod layout;
