//! Decides which loads from read-only bindings the optimiser may share and move.
//!
//! `NonWritable` and `Uniform` only say that the shader does not write through that variable. The same memory may be
//! at a writable binding or behind a device address, and GLSL authors do not say so with `Aliased`.
//!
//! Without a race, a load sees a write of the same draw or dispatch only if its invocation has made a write before,
//! or has synchronised with one that has. All invocations of a workgroup pass a barrier at the same place, so a write
//! that a barrier orders stands before the load in the code too. Thus loads are free up to the first write, or the
//! first read of what other workgroups publish. If that stands in a loop, so far as the loop's start.

use rspirv::spirv::Op;
use swrast_ir::{Builder, Memory, Value};

use super::Pointer;
use crate::policy::{Home, Storage, Writers};
use crate::translate::Translator;

/// What has been written so far, as far as overlapping bindings go.
pub struct Overlap {
    /// The loops of the stage, around the invocation.
    outer_loops: usize,
    /// Whether the code from here on may see new contents in a read-only binding.
    may_have_changed: bool,
    /// The loads in loops, in order, with the kind of memory that each has unless its loop turns out to write.
    undecided: Vec<(Value, Memory)>,
}

impl Overlap {
    pub fn new(b: &Builder) -> Self {
        Self { outer_loops: b.open_loops(), may_have_changed: false, undecided: Vec::new() }
    }
}

/// Whether a load may do what the storage policy allows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Freedom {
    Granted,
    /// That depends on the rest of the loop that it stands in.
    Undecided,
    Denied,
}

impl Freedom {
    pub(super) fn applied_to(self, pointer: swrast_ir::Pointer) -> swrast_ir::Pointer {
        if self == Self::Granted { pointer } else { swrast_ir::Pointer { memory: Memory::Shared, ..pointer } }
    }
}

impl Translator<'_> {
    pub(super) fn load_freedom(&self, pointer: &Pointer) -> Freedom {
        let is_exposed = self.is_read_only(pointer.storage)
            && pointer.storage.may_overlap()
            && self.analysis.reflection.uses.side_effects
            && !self.analysis.usage.is_restricted(pointer.variable);
        match is_exposed {
            true if self.overlap.may_have_changed => Freedom::Denied,
            true if self.b.open_loops() > self.overlap.outer_loops => Freedom::Undecided,
            _ => Freedom::Granted,
        }
    }

    /// Notes the loads that have been written for a pointer.
    pub(super) fn note_loads(&mut self, pointer: &Pointer, freedom: Freedom, loads: &[Value]) {
        if let (Freedom::Undecided, Home::Memory(memory)) = (freedom, self.policy(pointer.storage).home) {
            self.overlap.undecided.extend(loads.iter().map(|&load| (load, memory)));
        }
        // This may be the flag that another workgroup sets when it has written something else.
        if self.analysis.reflection.uses.communication && !self.is_read_only(pointer.storage) {
            self.note_write(pointer.storage);
        }
    }

    pub(in crate::translate) fn note_write(&mut self, storage: Storage) {
        if storage.may_overlap() {
            self.end_freedom();
        }
    }

    /// Notes the instructions other than loads and writes by which an invocation can follow another.
    pub(in crate::translate) fn note_synchronization(&mut self, op: Op) {
        let communicates = self.analysis.reflection.uses.communication;
        if op == Op::BeginInvocationInterlockEXT || (communicates && matches!(op, Op::ImageRead | Op::MemoryBarrier)) {
            self.end_freedom();
        }
    }

    /// Frees the loads whose loops have ended without a write.
    pub(in crate::translate) fn settle_loads(&mut self) {
        for (load, memory) in self.overlap.undecided.drain(..) {
            self.b.reconsider_load(load, memory);
        }
    }

    fn end_freedom(&mut self) {
        let Overlap { outer_loops, may_have_changed, undecided } = &mut self.overlap;
        if !std::mem::replace(may_have_changed, true) {
            undecided.retain(|&(load, _)| !self.b.may_recur(load, *outer_loops));
        }
    }

    fn is_read_only(&self, storage: Storage) -> bool {
        self.policy(storage).writers == Writers::Nobody
    }
}
