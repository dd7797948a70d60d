//! The properties of how commands are recorded, and how they reach descriptors and pipelines.

use super::CommandsProperties;

pub(super) fn properties() -> CommandsProperties {
    CommandsProperties { max_command_buffer_nesting_level: 64 }
}
