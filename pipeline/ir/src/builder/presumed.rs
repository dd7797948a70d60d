//! Remembers which singles were last seen to be constants on their way through variables.

use rustc_hash::FxHashMap;

use super::Builder;
use crate::{Slot, Type, Value};

#[derive(Default)]
pub(super) struct Presumed {
    /// By slot and index, the constant of the latest store that was written.
    stored: FxHashMap<(Slot, Value), u64>,
    loaded: FxHashMap<Value, u64>,
}

impl Builder {
    /// The bits of an `F32` constant, or of one that came through variables: the store to them that was written last
    /// had it. That is only a guess, since a branch may skip that store and a loop may bring another. It depends on
    /// the order of the source alone, and not on any pass.
    pub fn presumed_const(&self, value: Value) -> Option<u64> {
        self.as_const(value).or_else(|| self.presumed.borrow().loaded.get(&value).copied())
    }

    pub(super) fn note_store(&self, slot: Slot, index: Value, value: Value) {
        if self.ty(value) == Type::F32 {
            match self.presumed_const(value) {
                Some(bits) => self.presumed.borrow_mut().stored.insert((slot, index), bits),
                None => self.presumed.borrow_mut().stored.remove(&(slot, index)),
            };
        }
    }

    pub(super) fn note_load(&self, slot: Slot, index: Value, value: Value) {
        let mut presumed = self.presumed.borrow_mut();
        if let Some(&bits) = presumed.stored.get(&(slot, index)) {
            presumed.loaded.insert(value, bits);
        }
    }
}
