//! The programmable stages.

use serde::{Deserialize, Serialize};

/// A programmable stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// The vertex shader.
    Vertex,
    /// The tessellation control shader.
    TessellationControl,
    /// The tessellation evaluation shader.
    TessellationEvaluation,
    /// The geometry shader.
    Geometry,
    /// The fragment shader.
    Fragment,
    /// The compute shader.
    Compute,
}

impl Stage {
    /// Whether its outputs are vertices.
    pub fn precedes_rasterization(self) -> bool {
        self < Self::Fragment
    }

    /// The stage's name in messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vertex => "vertex",
            Self::TessellationControl => "tessellation control",
            Self::TessellationEvaluation => "tessellation evaluation",
            Self::Geometry => "geometry",
            Self::Fragment => "fragment",
            Self::Compute => "compute",
        }
    }
}
