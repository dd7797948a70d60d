//! Keeps writes away from the unbound parts of sparse buffers, which always read as zero.
//!
//! A device that has not enabled partially resident buffers gets no code from here.

use std::mem::offset_of;

use swrast_ir::{Type, Value};
use swrast_state::descriptor::Resources;
use swrast_texel::sparse::Space;

use crate::policy::Storage;
use crate::translate::Translator;

impl Translator<'_> {
    /// Where sparse buffers lie, if `storage` may be in one that has holes.
    pub(in crate::translate) fn sparse_space(&self, storage: Storage) -> Option<Space> {
        (self.shader.sparse_buffers && storage.may_overlap()).then(|| {
            Space::load(
                self.b,
                self.b.field(Type::I64, self.environment.resources, offset_of!(Resources, sparse_space)),
            )
        })
    }

    /// The pointer through which a store or an atomic goes.
    pub(in crate::translate) fn for_writing(
        &self,
        storage: Storage,
        pointer: swrast_ir::Pointer,
    ) -> swrast_ir::Pointer {
        let base = self.sparse_space(storage).map_or(pointer.base, |space| space.writable(self.b, pointer.base));
        swrast_ir::Pointer { base, ..pointer }
    }

    /// What an atomic gives that has found `old` behind [`Self::for_writing`]: in a hole that is scrap.
    pub(super) fn unless_unbound(&self, storage: Storage, pointer: swrast_ir::Pointer, old: Value) -> Value {
        let (b, Some(space)) = (self.b, self.sparse_space(storage)) else { return old };
        b.select(space.is_unbound(b, b.address(pointer.base, pointer.offset)), b.constant(b.ty(old), 0), old)
    }
}
