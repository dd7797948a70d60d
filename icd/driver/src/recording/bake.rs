//! Turns the graphics state into the blocks that draws point to, remaking only those whose fields changed.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use swrast_geometry::{GeometryState, Shaders};
use swrast_render::{Blender, ColorTarget, DrawCall, FragmentRoutine, RenderState};
use swrast_state::blend::{BlendKey, MAX_COLOR_ATTACHMENTS};
use swrast_state::checks::UsedOutputs;
use swrast_state::descriptor::Resources;
use swrast_state::raster::MAX_VIEWPORTS;
use swrast_state::shader::Stage;
use swrast_state::vertex::{Assembly, Draw, Topology, VertexBuffer};

use super::attachment::ColorAttachment;
use crate::abi::*;
use crate::device::{Device, timeout};
use crate::execution::Arena;
use crate::object::pipeline::creation::Compilation;
use crate::object::pipeline::graphics::GraphicsPipeline;
use crate::object::pipeline::program::{FragmentProgram, PreRasterProgram};
use crate::object::pipeline::state::{Field, Fields, GraphicsState};

/// The blenders that a command buffer has used, so that it takes the device's lock once for each.
pub(super) type KnownBlenders<'a> = FxHashMap<BlendKey, &'a Blender>;

/// All of a draw but its parameters.
#[derive(Clone, Copy)]
pub(super) struct DrawState<'a> {
    pub geometry: &'a GeometryState<'a>,
    pub render: &'a RenderState<'a>,
    pub resources: &'a Resources,
}

impl<'a> DrawState<'a> {
    #[inline]
    pub fn call(self, draw: Draw) -> DrawCall<'a> {
        DrawCall { geometry: self.geometry, render: self.render, resources: self.resources, draw, occlusion: None }
    }
}

/// The fields that going from one pipeline to another may change, by their addresses.
#[derive(Default)]
struct Switches(FxHashMap<[usize; 2], Fields>);

/// It only saves work, and may be large, so a copy starts empty.
impl Clone for Switches {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// The graphics state of a command buffer.
#[derive(Clone, Default)]
pub(super) struct Graphics<'a> {
    pub state: GraphicsState,
    /// What has changed since the last draw. The things below count as the fields that they are baked with.
    changed: Fields,
    /// The last pipeline that was bound, and the fields that other commands have changed since.
    pipeline: Option<&'a GraphicsPipeline>,
    overridden: Fields,
    switches: Switches,
    pre_raster: [Option<&'a PreRasterProgram>; Stage::Fragment as usize],
    fragment: Option<&'a FragmentProgram>,
    /// By binding: address and size.
    pub vertex_buffers: Vec<(usize, u64)>,
    colors: [Option<ColorAttachment>; MAX_COLOR_ATTACHMENTS],
    geometry: Option<&'a GeometryState<'a>>,
    render: Option<&'a RenderState<'a>>,
}

fn same<T>(a: Option<&T>, b: Option<&T>) -> bool {
    a.map(std::ptr::from_ref) == b.map(std::ptr::from_ref)
}

impl<'a> Graphics<'a> {
    /// Notes that a command has changed these fields of the state.
    #[inline]
    pub fn mark(&mut self, fields: Fields) {
        self.changed |= fields;
        self.overridden |= fields;
    }

    pub fn bind_pipeline(&mut self, pipeline: &'a GraphicsPipeline) {
        // Binding sets the static fields and leaves the dynamic ones. Of those, only the fields can differ that the
        // previous pipeline did not set to the same value, or that a command has set since.
        let mut candidates = pipeline.fixed;
        if let Some(previous) = self.pipeline.replace(pipeline) {
            let addresses = [previous, pipeline].map(|pipeline| std::ptr::from_ref(pipeline).addr());
            let compare = || !previous.fixed | previous.state.differences(&pipeline.state);
            candidates = candidates & (*self.switches.0.entry(addresses).or_insert_with(compare) | self.overridden);
        }
        self.overridden = Fields::NONE;
        self.changed |= self.state.overwrite(&pipeline.state, candidates);

        // A pipeline also unbinds the stages that it lacks.
        for (stage, program) in pipeline.pre_raster.iter().enumerate() {
            self.bind_pre_raster(stage, program.as_deref());
        }
        self.bind_fragment(pipeline.fragment.as_deref());
    }

    pub fn bind_pre_raster(&mut self, stage: usize, program: Option<&'a PreRasterProgram>) {
        if !same(std::mem::replace(&mut self.pre_raster[stage], program), program) {
            self.changed |= Fields::ATTRIBUTES;
        }
    }

    pub fn bind_fragment(&mut self, program: Option<&'a FragmentProgram>) {
        if !same(std::mem::replace(&mut self.fragment, program), program) {
            self.changed |= Field::min_sample_shading.bit();
        }
    }

    pub fn colors_mut(&mut self) -> &mut [Option<ColorAttachment>; MAX_COLOR_ATTACHMENTS] {
        self.changed |= Fields::ATTACHMENTS;
        &mut self.colors
    }

    /// Whether the previous draw's blocks will not do for the next.
    #[inline]
    pub fn needs_baking(&self) -> bool {
        self.changed != Fields::NONE || self.render.is_none()
    }

    /// The latest blocks. `None` until there are any.
    #[inline]
    pub fn draw_state(&self, resources: &'a Resources) -> Option<DrawState<'a>> {
        Some(DrawState { geometry: self.geometry?, render: self.render?, resources })
    }

    /// The outputs that a draw with this state uses.
    #[cold]
    pub fn used_outputs(&self) -> UsedOutputs {
        let last = self.pre_raster.iter().flatten().last().map_or(Stage::Vertex, |program| program.shader.stage);
        super::used_outputs::used_outputs(&self.state, last, &self.colors)
    }

    /// The previous draw's block, if none of `fields` has changed since.
    fn kept<T>(&self, block: Option<&'a T>, fields: Fields) -> Option<&'a T> {
        block.filter(|_| !self.changed.intersects(fields))
    }
}

/// Makes the blocks for the state as it is.
pub(super) struct Baker<'a, 'b> {
    pub graphics: &'b mut Graphics<'a>,
    pub device: &'a Device,
    pub arena: &'a Arena,
    pub blenders: &'b mut KnownBlenders<'a>,
}

impl<'a> Baker<'a, '_> {
    /// After a failure the changes stay marked, so the next draw tries again.
    pub fn bake(mut self, pipeline_name: Option<&str>) -> Result<()> {
        let compilation = Compilation::new(&self.device.state);
        let geometry = self.bake_geometry(&compilation)?;
        let render = self.bake_render(&compilation)?;
        if timeout::enabled() {
            self.note_routines(&geometry.shaders, render.fragment, pipeline_name);
        }
        let graphics = self.graphics;
        (graphics.geometry, graphics.render, graphics.changed) = (Some(geometry), Some(render), Fields::NONE);
        Ok(())
    }

    fn note_routines(&self, shaders: &Shaders, fragment: Option<&FragmentRoutine>, name: Option<&str>) {
        let routines = [
            (Stage::Task, shaders.task.map(|routine| routine.code())),
            (if shaders.mesh().is_some() { Stage::Mesh } else { Stage::Vertex }, Some(shaders.vertex.code())),
            (Stage::TessellationControl, shaders.tessellation.map(|[control, _]| control.code())),
            (Stage::TessellationEvaluation, shaders.tessellation.map(|[_, evaluation]| evaluation.code())),
            (Stage::Geometry, shaders.geometry.map(|routine| routine.code())),
            (Stage::Fragment, fragment.map(|routine| routine.code())),
        ];
        for (stage, code) in routines.into_iter().filter_map(|(stage, code)| Some((stage, code?))) {
            self.device.state.routine_names.note(code, stage, name);
        }
    }

    fn bake_geometry(&self, compilation: &Compilation) -> Result<&'a GeometryState<'a>> {
        let graphics = &*self.graphics;
        let (state, kept) = (&graphics.state, |fields| graphics.kept(graphics.geometry, fields));
        let assembly = Fields::ASSEMBLY | Field::line_stipple_enable.bit();
        if let Some(geometry) = kept(Fields::ATTRIBUTES | Fields::VERTEX_BINDINGS | assembly) {
            return Ok(geometry);
        }

        // The routines, of which the vertex shader's has the attributes compiled in. This may wait for the compiler.
        let routine = |stage: Stage| {
            graphics.pre_raster[stage as usize]
                .map(|program| program.routine(&state.attributes, compilation)?.wait(&compilation.device.backlog))
                .transpose()
        };
        let shaders = match kept(Fields::ATTRIBUTES) {
            Some(kept) => kept.shaders,
            None if let Some(mesh) = routine(Stage::Mesh)? => {
                Shaders { task: routine(Stage::Task)?, vertex: mesh, tessellation: None, geometry: None }
            }
            None => Shaders {
                task: None,
                vertex: routine(Stage::Vertex)?
                    .ok_or_else(|| Error::new(vk::Result::ERROR_UNKNOWN, "a draw has no vertex or mesh shader"))?,
                tessellation: routine(Stage::TessellationControl)?
                    .zip(routine(Stage::TessellationEvaluation)?)
                    .map(Into::into),
                geometry: routine(Stage::Geometry)?,
            },
        };
        // Pipelines that differ only in later stages share their routines.
        if let Some(geometry) = kept(Fields::VERTEX_BINDINGS | assembly).filter(|kept| kept.shaders == shaders) {
            return Ok(geometry);
        }

        // The vertex buffers. A binding without one has size zero, so every fetch from it is out of bounds.
        let vertex_buffer = |(binding, &divisor): (usize, &u32)| {
            let (address, size) = graphics.vertex_buffers.get(binding).copied().unwrap_or_default();
            VertexBuffer { address, size, stride: state.strides.get(binding).copied().unwrap_or(0), divisor }
        };
        let vertex_buffers = match kept(Fields::VERTEX_BINDINGS) {
            Some(kept) => kept.vertex_buffers,
            None => self.arena.slice(state.divisors.iter().enumerate().map(vertex_buffer)),
        };
        let mut assembly = state.assembly();
        if shaders.mesh().is_some() {
            let provoking_vertex = assembly.provoking_vertex;
            assembly = Assembly { topology: Topology::PointList, provoking_vertex, ..Assembly::default() };
        }
        // Feedback and statistics are known only when the draw runs.
        Ok(self.arena.value(GeometryState { shaders, vertex_buffers, assembly, feedback: None, statistics: None }))
    }

    fn bake_render(&mut self, compilation: &Compilation) -> Result<&'a RenderState<'a>> {
        let graphics = &*self.graphics;
        let geometry_fields = Fields::ATTRIBUTES | Fields::VERTEX_BINDINGS | Fields::ASSEMBLY;
        if let Some(render) = graphics.kept(graphics.render, !geometry_fields) {
            return Ok(render);
        }

        // The block is new, but each part whose fields are unchanged is shared with the previous one.
        let colors = match graphics.kept(graphics.render, Fields::BLEND | Fields::ATTACHMENTS) {
            Some(kept) => kept.colors,
            None => self.bake_colors()?,
        };
        let (graphics, arena) = (&*self.graphics, self.arena);
        let (state, kept) = (&graphics.state, |fields| graphics.kept(graphics.render, fields));
        let viewports = (state.viewport_count as usize).clamp(1, MAX_VIEWPORTS);
        let unrestricted_depth = self.device.extensions.ext_depth_range_unrestricted;
        Ok(arena.value(RenderState {
            raster: match kept(Fields::RASTER) {
                Some(kept) => kept.raster,
                None => arena.value(state.raster(unrestricted_depth)),
            },
            viewports: match kept(Fields::VIEWPORTS & !Field::scissors.bit()) {
                Some(kept) => kept.viewports,
                None => arena.slice(padded(&state.viewports, viewports)),
            },
            scissors: match kept(Fields::VIEWPORTS & !Field::viewports.bit()) {
                Some(kept) => kept.scissors,
                None => arena.slice(padded(&state.scissors, viewports)),
            },
            depth_stencil: match kept(Fields::DEPTH_STENCIL | Fields::ATTACHMENTS) {
                Some(kept) => kept.depth_stencil,
                None => arena.value(state.depth_stencil()),
            },
            fragment: match kept(Field::min_sample_shading.bit() | Field::samples.bit() | Field::shading_rate.bit()) {
                Some(kept) => kept.fragment,
                None => graphics
                    .fragment
                    .map(|found| found.routine(state.frequency(), compilation)?.wait(&compilation.device.backlog))
                    .transpose()?,
            },
            colors,
            blend_constants: state.blend_constants,
            ordered_access: state.ordered_color_access || state.ordered_depth_stencil_access,
        }))
    }

    fn bake_colors(&mut self) -> Result<&'a [ColorTarget<'a>]> {
        let (graphics, device) = (&*self.graphics, &self.device.state);
        let mut targets = SmallVec::<[_; MAX_COLOR_ATTACHMENTS]>::new();
        for (index, attachment) in graphics.colors.iter().enumerate() {
            // An attachment gets no target if no output feeds it, or if nothing of it would be written.
            let Some(ColorAttachment { format, location: Some(location) }) = *attachment else { continue };
            let Some(key) = graphics.state.blend_key(index, format) else { continue };
            let blender = match self.blenders.get(&key) {
                Some(&blender) => blender,
                None => *self.blenders.entry(key).or_insert(device.blenders.get(&device.compiler, key)?),
            };
            targets.push(ColorTarget { attachment: index as u8, location, blender });
        }
        Ok(self.arena.copy(&targets))
    }
}

fn padded<T: Copy + Default>(items: &[T], length: usize) -> impl ExactSizeIterator<Item = T> {
    (0..length).map(|index| items.get(index).copied().unwrap_or_default())
}
