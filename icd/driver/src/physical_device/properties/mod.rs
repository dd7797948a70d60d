//! The device's identity, and the properties beyond `VkPhysicalDeviceLimits`.

pub(crate) mod base;
pub(crate) mod commands;
mod memory;
pub(crate) mod rasterization;
pub(crate) mod shaders;

use crate::abi::*;

include!(concat!(env!("OUT_DIR"), "/properties.rs"));

/// The driver has no ID from Khronos, and borrows nobody's.
pub(crate) const VENDOR_ID: u32 = 0;
pub(crate) const DEVICE_ID: u32 = 0;
