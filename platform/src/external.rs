//! What is shared with other processes, through the handles that Vulkan's external objects export and import.

pub use crate::system::shared_file::{RawHandle, shared_file};
pub(crate) use crate::system::shared_file::{export, import};
pub use crate::system::sync_file::{SyncFile, SyncSignal};

/// Whether objects can be exported and imported as file descriptors.
pub const IS_SUPPORTED: bool = true;
