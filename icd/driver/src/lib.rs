//! The Vulkan installable client driver.
//!
//! The modules are layers, listed here from the bottom up. Each uses only those before it.

// The C boundary: handles, arguments, chains and errors.
mod abi;

// What all devices of the process share: its memory, and the counters that threads wait on.
mod host;

// The log and the trace.
mod diagnostics;

// What the driver offers.
mod physical_device;

// A device's state: its compiler, its waits and its loss.
mod device;

// The objects that commands refer to.
mod object;

// Recorded commands, and what runs them.
mod execution;

// Command buffers, and the commands that record into them.
mod recording;

// Submission and presentation.
mod queue;

// What the loader calls.
mod entry;

pub use abi::vk;
pub use physical_device::capabilities::{
    EXTENSIONS, Extension, Extensions, FEATURES, Feature, SYSTEM_EXTENSIONS, Scope,
};
