//! What is shared with other processes, through the handles that Vulkan's external objects export and import.

pub use crate::system::shared_file::{RawHandle, shared_file};
pub use crate::system::sync_file::{SyncFile, SyncSignal};
