//! Sets of the words that pass from one stage to the next.

use serde::{Deserialize, Serialize};
use swrast_spirv::{InterfaceWord, Slot};
use swrast_state::vertex::MAX_LOCATIONS;

const _: () = assert!(4 * MAX_LOCATIONS <= u128::BITS);

/// Some components of some locations. Every set counts as holding all built-ins, since the fixed stages read those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Components(u128);

impl Components {
    /// What is read where there is no next shader.
    pub const NONE: Self = Self(0);
    /// What may be read where the next shader is not known.
    pub const ALL: Self = Self(u128::MAX);

    fn of(word: &InterfaceWord) -> Self {
        match word.slot {
            Slot::Location { location, component } => Self(1 << (4 * location + component)),
            Slot::BuiltIn { .. } => Self::NONE,
        }
    }

    pub(crate) fn insert(&mut self, word: &InterfaceWord) {
        *self = self.union(Self::of(word));
    }

    pub(crate) fn contains(self, word: &InterfaceWord) -> bool {
        self.union(Self::of(word)) == self
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
