//! The routines of the vertex, tessellation, geometry, task and mesh stages.
//!
//! Each takes the address of the `Resources` and that of its record in [`swrast_state::pre_raster`] or
//! [`swrast_state::mesh`].

mod control;
mod evaluation;
mod fetch;
mod geometry;
mod info;
mod input;
mod mesh;
mod output;
mod vertex;

pub use info::{BufferCapture, CaptureSpan, GeometryModes, MeshInfo, StageInfo, TessellationModes};
use serde::Serialize;
use swrast_ir::{Builder, Function, LANES, Value};
pub use swrast_spirv::{Domain, Spacing, VertexOrder};
use swrast_spirv::{EntryPoint, Environment, Error, Result, StageIo};
use swrast_state::shader::{Shader, Stage};
use swrast_state::vertex::VertexAttribute;

use crate::Components;

/// What a pre-rasterisation routine depends on besides its shader.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct StageKey {
    /// The vertex attributes. Empty for the other stages.
    pub attributes: Vec<VertexAttribute>,
    /// The outputs that the next stage may read. The others are dropped, unless transform feedback captures them or
    /// the stage reads them itself. The optimiser then finds the code that computed them dead.
    pub wanted: Components,
}

impl Default for StageKey {
    fn default() -> Self {
        Self { attributes: Vec::new(), wanted: Components::ALL }
    }
}

/// Builds the routine of a shader that precedes rasterisation.
pub fn build(shader: &Shader, key: &StageKey) -> Result<(Function, StageInfo)> {
    let entry_point = EntryPoint::load(shader)?;
    let mut b = Builder::new();
    let mut info = match shader.stage {
        Stage::Vertex => vertex::build(&b, &entry_point, key)?,
        Stage::TessellationControl => control::build(&mut b, &entry_point, key)?,
        Stage::TessellationEvaluation => evaluation::build(&b, &entry_point, key)?,
        Stage::Geometry => geometry::build(&b, &entry_point, key)?,
        Stage::Task | Stage::Mesh => mesh::build(&mut b, &entry_point, key)?,
        _ => return Err(Error::malformed("the stage does not precede rasterisation")),
    };
    info.side_effects = entry_point.reflection().uses.side_effects;
    info.writes_memory = entry_point.reflection().writes_memory;
    Ok((crate::compute::joined(b.finish(), entry_point.reflection()), info))
}

/// The address of the stage's record.
fn run_record(b: &Builder) -> Value {
    b.param(1)
}

/// Emits the shader for the lanes in which `wanted` holds, or for all of them if there is no condition.
fn invoke(b: &Builder, entry_point: &EntryPoint, wanted: Option<Value>, io: &mut dyn StageIo) -> Result<()> {
    let environment = Environment::new(b.param(0));
    b.begin_if(wanted.unwrap_or(b.bool(true)));
    entry_point.translate(b, &environment, io)?;
    b.end_if();
    Ok(())
}

/// The lanes of a batch that are below `count`, if the shader could tell that the padding lanes ran too.
fn real_lanes(b: &Builder, entry_point: &EntryPoint, item: Value, count: Value) -> Option<Value> {
    observes_padding(entry_point).then(|| b.ult(item, count))
}

fn observes_padding(entry_point: &EntryPoint) -> bool {
    let uses = entry_point.reflection().uses;
    uses.side_effects || uses.subgroups
}

/// Emits `body` for the first item of each batch, of which there is at least one.
fn batches(b: &Builder, count: Value, body: impl FnOnce(&Builder, Value) -> Result<()>) -> Result<()> {
    crate::counted_loop::at_least_once(b, count, LANES as u32, body)
}
