//! Which lanes of a batch run the shader.
//!
//! A lane that the program did not ask for may follow a null address or loop for ever, so it either stays out or
//! repeats the work of one that it did ask for.

use swrast_ir::{Builder, Type, Value};
use swrast_spirv::Reflection;
use swrast_state::fragment::FIRST_PIXEL;

use crate::quads::{QuadPair, per_pixel};

/// The lanes that run a shader.
#[derive(Clone, Copy)]
pub(super) enum Participants {
    /// Every lane, which needs no mask. A filler has the inputs of the quad that it copies, and so does what that does.
    All,
    /// The quads with a live sample. Atomics and subgroup operations would give a filler results of its own.
    Quads,
    /// The pixels with a live sample. Nothing in the shader needs helper invocations.
    Pixels,
}

impl Participants {
    pub(super) fn of(Reflection { uses, modes, .. }: &Reflection) -> Self {
        let needs_helpers = uses.derivatives || uses.subgroups || modes.full_quads;
        if !needs_helpers && (uses.loops || uses.side_effects || uses.device_addresses) {
            Self::Pixels
        } else if uses.side_effects || uses.subgroups {
            Self::Quads
        } else {
            Self::All
        }
    }

    /// Whether each lane takes part, unless all do.
    pub(super) fn lanes(self, b: &Builder, pair: &QuadPair) -> Option<Value> {
        let samples = match self {
            Self::All => return None,
            Self::Quads => pair.coverage(b),
            Self::Pixels => b.and(pair.coverage(b), per_pixel(b, Type::I32, |pixel| FIRST_PIXEL << pixel)),
        };
        Some(b.not(b.ieq(samples, 0)))
    }
}
