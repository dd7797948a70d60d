//! The compiled writer of one colour attachment.

use std::sync::Arc;

use swrast_jit::{Compiler, Error, Routine};
use swrast_state::blend::{Blend, BlendKey};

/// Writes fragment colours to attachments of one format, with one blend state.
#[derive(Clone)]
pub struct Blender {
    /// Absent if the write mask leaves nothing to write.
    pub(crate) routine: Option<Arc<Routine<()>>>,
    /// Whether a covered sample's new value is independent of its old one.
    pub(crate) overwrites: bool,
    /// Whether the written channels depend on the destination.
    pub(crate) combines: bool,
    /// Whether colours are integers.
    pub(crate) integer: bool,
}

impl Blender {
    /// Finds or compiles the routine for a key.
    pub fn new(compiler: &Compiler, key: BlendKey) -> Result<Self, Error> {
        let key = key.simplified();
        let compile = || compiler.routine("blend", &key, || Ok::<_, Error>((swrast_stages::blend::build(&key), ())));
        Ok(Self {
            routine: (key.write_mask != 0).then(compile).transpose()?,
            overwrites: key.overwrites(),
            combines: key.blend != Blend::Replace,
            integer: key.format.is_integer(),
        })
    }

    /// The routine, for a pipeline cache to keep.
    pub fn routine(&self) -> Option<&Routine<()>> {
        self.routine.as_deref()
    }
}
