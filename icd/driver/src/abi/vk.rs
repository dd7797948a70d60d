//! Vulkan's types: ash's, and those that are newer than ash, generated with the same naming.
//!
//! Promoted types go by both names. Newer values of ash's enums and flags are constants of the traits in
//! [`newer_values`], so they are written like any other value.

pub use ash::vk::*;

include!(concat!(env!("OUT_DIR"), "/types.rs"));
