//! A shader as the application gave it: code, entry point, specialisation and layout.

use std::sync::Arc;

use serde::Serialize;
pub use swrast_settings::SubgroupSize;

use crate::checks::Checks;
use crate::layout::PipelineLayout;
pub use crate::stage::Stage;

/// The values of specialisation constants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Specialization {
    /// Pairs of `SpecId` and the value's bits, zero-extended.
    pub constants: Vec<(u32, u64)>,
}

impl Specialization {
    /// The bits given for the constant with this `SpecId`, if any.
    pub fn get(&self, id: u32) -> Option<u64> {
        self.constants.iter().find(|&&(found, _)| found == id).map(|&(_, bits)| bits)
    }
}

/// SPIR-V words with their digest. It serialises as the digest alone, so keys stay small.
#[derive(Clone, Debug, Serialize)]
pub struct Code {
    /// The module.
    #[serde(skip)]
    pub words: Arc<[u32]>,
    /// A collision-resistant hash of `words`.
    pub digest: [u8; 32],
}

/// All that translating one entry point depends on. Its serialised form is the shader's part of a routine key.
///
/// Robustness is absent because every access is checked whatever the application asks for.
#[derive(Clone, Debug, Serialize)]
pub struct Shader {
    /// The module.
    pub code: Code,
    /// The stage, which selects among entry points of one name.
    pub stage: Stage,
    /// The entry point's name.
    pub entry_point: String,
    /// The specialisation constants.
    pub specialization: Specialization,
    /// Where the bindings live.
    pub layout: PipelineLayout,
    /// Whether `ViewIndex` reads the device index, which is always 0, instead of the view.
    pub view_index_from_device_index: bool,
    /// `SubgroupSize`.
    pub subgroup_size: SubgroupSize,
    /// What the shader reports about itself.
    pub checks: Checks,
    /// Whether it is for a reproducible run.
    pub reproducible: bool,
    /// Whether the buffers that it writes may be partially resident.
    pub sparse_buffers: bool,
}
