//! The properties of memory, and of how resources are bound to it.

use super::MemoryProperties;
use crate::abi::*;

pub(super) fn properties() -> MemoryProperties {
    MemoryProperties {
        // Imported memory is used where it lies and never mapped, so this need not follow the size of a page.
        min_imported_host_pointer_alignment: 4096,
        supported_queues: vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER,
    }
}
