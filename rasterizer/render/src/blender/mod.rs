//! The writer of one colour attachment.

mod access;
mod bytes;
mod factor;
mod srgb;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use swrast_jit::{Compiler, Error, Routine};
use swrast_state::blend::{Blend, BlendKey};

use bytes::ByteWriter;

/// What does the writing. A key always gets the same kind.
#[derive(Clone)]
pub(crate) enum Writer {
    Bytes(ByteWriter),
    Routine(Arc<Routine<()>>),
}

/// Writes fragment colours to attachments of one format, with one blend state.
#[derive(Clone)]
pub struct Blender {
    /// Absent if the write mask leaves nothing to write.
    pub(crate) writer: Option<Writer>,
    /// Whether a covered sample's new value is independent of its old one.
    pub(crate) overwrites: bool,
    /// Whether the written channels depend on the destination.
    pub(crate) combines: bool,
}

impl Blender {
    /// Finds or compiles the writer for a key.
    pub fn new(compiler: &Compiler, key: BlendKey) -> Result<Self, Error> {
        let key = key.simplified();
        let build = || Ok::<_, Error>((swrast_stages::blend::build(&key), ()));
        let writer = match ByteWriter::new(&key) {
            _ if key.write_mask == 0 => None,
            Some(bytes) => Some(Writer::Bytes(bytes)),
            None => Some(Writer::Routine(compiler.routine("blend", &key, build)?)),
        };
        let (overwrites, combines) = (key.overwrites(), key.blend != Blend::Replace);
        Ok(Self { writer, overwrites, combines })
    }

    /// The routine that it has compiled, if any, for a pipeline cache to keep.
    pub fn routine(&self) -> Option<&Routine<()>> {
        match &self.writer {
            Some(Writer::Routine(routine)) => Some(routine),
            _ => None,
        }
    }
}
