//! What recording knows about the attachments of a pass.

use swrast_format::Format;

/// A colour attachment of the pass that is being recorded.
#[derive(Clone, Copy)]
pub(super) struct ColorAttachment {
    pub format: Format,
    /// The fragment output that feeds it.
    pub location: Option<u8>,
}
