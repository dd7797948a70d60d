//! The inputs that the rasteriser interpolates, and leaves in rows for the routine.
//!
//! Those are the locations at the point that is shaded. The rasteriser sets a primitive up once for many batches, in a
//! loop that is short enough for the CPU to overlap its divisions, and none of that has to be compiled.

use std::mem::offset_of;

use serde::{Deserialize, Serialize};
use swrast_ir::{Builder, Memory, Type, Value};
use swrast_spirv::{InterfaceWord, Interpolation, Sampling, Slot, WordKind};
use swrast_state::fragment::{FragmentArguments, Interpolated, ROW_BYTES, Weighting};
use swrast_state::vertex::MAX_LOCATIONS;

use crate::quads::QuadPair;

/// The locations that a routine reads from rows, in the order of those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputRows {
    locations: [Interpolated; MAX_LOCATIONS as usize],
    count: u8,
}

/// An input word that a routine loads from a row, and the result of that load.
pub(super) type RowLoad = (InterfaceWord, Value);

impl InputRows {
    /// What the rasteriser has to interpolate.
    #[inline]
    pub fn locations(&self) -> &[Interpolated] {
        &self.locations[..self.count.into()]
    }

    /// Whether any component has to be.
    #[inline]
    pub fn are_wanted(&self) -> bool {
        self.locations().iter().any(|location| location.components != 0)
    }

    /// Has the rasteriser fill the row of a word that has been loaded.
    pub(super) fn want(&mut self, word: &InterfaceWord) {
        let Slot::Location { location, component } = word.slot else { return };
        for found in self.locations[..self.count.into()].iter_mut().filter(|it| u32::from(it.location) == location) {
            found.components |= 1 << component;
        }
    }

    /// An input of a batch, if it can come from a row. The row holds anything until it is [wanted](Self::want).
    pub(super) fn load(
        &mut self,
        b: &Builder,
        pair: &QuadPair,
        word: &InterfaceWord,
        loads: &mut Vec<RowLoad>,
    ) -> Option<Value> {
        let Slot::Location { location, component } = word.slot else { return None };
        let weighting = match word.interpolation {
            _ if word.per_vertex || location >= MAX_LOCATIONS => return None,
            Interpolation::Flat => Weighting::Flat,
            _ if word.sampling == Sampling::Centroid => return None,
            Interpolation::Perspective => Weighting::Perspective,
            Interpolation::NoPerspective => Weighting::Linear,
        };
        let position = self.locations().iter().position(|found| u32::from(found.location) == location);
        let position = position.unwrap_or_else(|| {
            self.locations[usize::from(self.count)] =
                Interpolated { location: location as u8, components: 0, weighting };
            self.count += 1;
            usize::from(self.count) - 1
        });
        if self.locations[position].weighting != weighting {
            return None;
        }

        let rows = b.field(Type::I64, b.param(2), offset_of!(FragmentArguments, inputs));
        let batch = pair.element(b, rows, Interpolated::BATCH_BYTES as u32);
        // Lanes that have left or been discarded still give their neighbours derivatives.
        let offset = (position * Interpolated::PITCH) as u32 + component * ROW_BYTES;
        let value = b.load_row(Type::F32, batch, offset, Memory::Constant);
        loads.push((*word, value));
        // A product with one makes the value a result of arithmetic to the rules for NaNs and denormals. The optimiser
        // drops it where more arithmetic follows.
        let value = if weighting == Weighting::Flat { value } else { b.fmul(value, 1.0) };
        Some(if word.kind == WordKind::Float { value } else { b.bitcast(value, Type::I32) })
    }
}
