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
    /// The task shader.
    Task,
    /// The mesh shader.
    Mesh,
    /// The fragment shader.
    Fragment,
    /// The compute shader.
    Compute,
    /// The ray generation shader.
    RayGeneration,
    /// The intersection shader.
    Intersection,
    /// The any-hit shader.
    AnyHit,
    /// The closest-hit shader.
    ClosestHit,
    /// The miss shader.
    Miss,
    /// The callable shader.
    Callable,
}

impl Stage {
    /// Whether it is a graphics stage before the fragment shader.
    pub fn precedes_rasterization(self) -> bool {
        self < Self::Fragment
    }

    /// Whether its invocations come in workgroups.
    pub fn has_workgroups(self) -> bool {
        matches!(self, Self::Task | Self::Mesh | Self::Compute)
    }

    /// Whether it is a stage of ray-tracing pipelines.
    pub fn is_of_ray_pipeline(self) -> bool {
        self >= Self::RayGeneration
    }

    /// The stage's name in messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vertex => "vertex",
            Self::TessellationControl => "tessellation control",
            Self::TessellationEvaluation => "tessellation evaluation",
            Self::Geometry => "geometry",
            Self::Task => "task",
            Self::Mesh => "mesh",
            Self::Fragment => "fragment",
            Self::Compute => "compute",
            Self::RayGeneration => "ray generation",
            Self::Intersection => "intersection",
            Self::AnyHit => "any-hit",
            Self::ClosestHit => "closest-hit",
            Self::Miss => "miss",
            Self::Callable => "callable",
        }
    }
}
