//! Everything that the geometry front end needs besides a draw's parameters and its descriptors.

use std::ptr;

use swrast_jit::Routine;
use swrast_stages::pre_raster::{MeshInfo, StageInfo};
use swrast_state::statistics::Statistics;
use swrast_state::vertex::{Assembly, PrimitiveKind, Topology, VertexBuffer, VertexLayout};

use crate::TransformFeedback;

/// The compiled routine of a shader that precedes rasterisation.
pub type StageRoutine = Routine<StageInfo>;

/// The pre-rasterisation shaders of a draw.
#[derive(Clone, Copy)]
pub struct Shaders<'a> {
    /// The task shader.
    pub task: Option<&'a StageRoutine>,
    /// The vertex shader, or the mesh shader that takes its place.
    pub vertex: &'a StageRoutine,
    /// The tessellation control and evaluation shaders.
    pub tessellation: Option<[&'a StageRoutine; 2]>,
    /// The geometry shader.
    pub geometry: Option<&'a StageRoutine>,
}

impl<'a> Shaders<'a> {
    /// Those that are present.
    pub fn all(&self) -> impl Iterator<Item = &'a StageRoutine> + use<'a> {
        self.task.into_iter().chain([self.vertex]).chain(self.tessellation.into_iter().flatten()).chain(self.geometry)
    }

    /// Whether any of them writes to a buffer or an image.
    pub fn have_side_effects(&self) -> bool {
        self.all().any(|routine| routine.info().side_effects)
    }

    /// The facts about the mesh shader, if there is one.
    #[inline]
    pub fn mesh(&self) -> Option<&'a MeshInfo> {
        self.vertex.info().mesh.as_ref()
    }

    /// The same for the task shader.
    #[inline]
    pub(crate) fn task_info(&self) -> Option<&'a MeshInfo> {
        self.task?.info().mesh.as_ref()
    }

    /// Whether a stage follows the vertex shader, and so may multiply its primitives.
    #[inline]
    pub(crate) fn amplify(&self) -> bool {
        self.tessellation.is_some() || self.geometry.is_some()
    }
}

/// Routines are compared by their addresses.
impl PartialEq for Shaders<'_> {
    fn eq(&self, other: &Self) -> bool {
        let addresses = |&Self { task, vertex, tessellation, geometry }: &Self| {
            let pair = tessellation.map(|pair| pair.map(ptr::from_ref));
            (task.map(ptr::from_ref), ptr::from_ref(vertex), pair, geometry.map(ptr::from_ref))
        };
        addresses(self) == addresses(other)
    }
}

/// The state that consecutive draws can share.
#[derive(Clone, Copy)]
pub struct GeometryState<'a> {
    /// The shaders.
    pub shaders: Shaders<'a>,
    /// The vertex buffers by binding. Those past the end are null.
    pub vertex_buffers: &'a [VertexBuffer],
    /// The fixed-function state. With a mesh shader it describes a list of points, which stand for the workgroups.
    pub assembly: Assembly,
    /// Where primitives are captured, while transform feedback is active.
    pub feedback: Option<&'a TransformFeedback>,
    /// Where work is counted, while a query is active. The clipping and fragment statistics are the rasteriser's.
    pub statistics: Option<&'a Statistics>,
}

impl<'a> GeometryState<'a> {
    /// The facts about the last pre-rasterisation stage.
    pub fn last_stage(&self) -> &'a StageInfo {
        let Shaders { vertex, tessellation, geometry, .. } = self.shaders;
        geometry.or(tessellation.map(|[_, evaluation]| evaluation)).unwrap_or(vertex).info()
    }

    /// The layout of the vertex records that reach the rasteriser.
    pub fn layout(&self) -> &'a VertexLayout {
        &self.last_stage().layout
    }

    /// The kind of primitive that reaches the rasteriser.
    pub fn output_kind(&self) -> PrimitiveKind {
        if let Some(mesh) = self.shaders.mesh() {
            return mesh.output;
        }
        if let Some(geometry) = &self.shaders.geometry {
            return geometry.info().geometry.output;
        }
        if let Some([control, evaluation]) = &self.shaders.tessellation {
            return control.info().tessellation.merge(evaluation.info().tessellation).output_kind();
        }
        match self.assembly.topology {
            Topology::PointList | Topology::PatchList => PrimitiveKind::Point,
            Topology::LineList
            | Topology::LineStrip
            | Topology::LineListWithAdjacency
            | Topology::LineStripWithAdjacency => PrimitiveKind::Line,
            _ => PrimitiveKind::Triangle,
        }
    }
}
