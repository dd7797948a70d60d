//! The writer of one colour attachment.

mod access;
mod bytes;
mod factor;
mod halves;
mod srgb;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use swrast_jit::{Compiler, Error, Routine, Scratch};
use swrast_state::blend::{Blend, BlendKey};
use swrast_state::fragment::{BlendArguments, Quad};

use bytes::ByteWriter;
use halves::HalfWriter;

/// What does the writing. A key always gets the same kind.
#[derive(Clone)]
pub(crate) enum Writer {
    Bytes(ByteWriter),
    Halves(HalfWriter),
    Routine(Arc<Routine<()>>),
}

impl Writer {
    /// The writer for a simplified key, if that needs no routine.
    fn ready_made(key: &BlendKey) -> Option<Self> {
        ByteWriter::new(key).map(Self::Bytes).or_else(|| HalfWriter::new(key).map(Self::Halves))
    }

    /// Takes pairs of quads from their outputs to the attachment.
    ///
    /// # Safety
    /// The arguments must describe the sources of these quads, and resident planes that no other thread uses.
    #[inline(always)]
    pub(crate) unsafe fn write(&self, arguments: &BlendArguments, quads: &[Quad], scratch: &mut Scratch) {
        // SAFETY: all three have this contract, and those are the parameters that blend routines are built for.
        unsafe {
            match self {
                Self::Bytes(bytes) => bytes.write(arguments, quads),
                Self::Halves(halves) => halves.write(arguments, quads),
                Self::Routine(routine) => routine.call(scratch, Quad::parameters(quads, arguments)),
            }
        }
    }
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
        let writer = match Writer::ready_made(&key) {
            _ if key.write_mask == 0 => None,
            Some(writer) => Some(writer),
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
