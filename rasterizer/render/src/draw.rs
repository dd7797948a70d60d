//! A draw as the command buffer hands it over.

use std::sync::atomic::AtomicU64;

use swrast_geometry::GeometryState;
use swrast_jit::Routine;
use swrast_stages::fragment::FragmentInfo;
use swrast_state::depth_stencil::DepthStencilState;
use swrast_state::descriptor::Resources;
use swrast_state::raster::{RasterState, Rect, Viewport};
use swrast_state::vertex::Draw;

use crate::Blender;

/// The compiled routine of a fragment shader.
pub type FragmentRoutine = Routine<FragmentInfo>;

/// A colour attachment that a draw writes.
#[derive(Clone, Copy)]
pub struct ColorTarget<'a> {
    /// The index of the attachment in the pass. The target is skipped if there is none.
    pub attachment: u8,
    /// The fragment output location that feeds it.
    pub location: u8,
    /// What writes it.
    pub blender: &'a Blender,
}

/// The state from the rasteriser on, which consecutive draws can share.
#[derive(Clone, Copy)]
pub struct RenderState<'a> {
    /// The rasterisation and multisample state.
    pub raster: &'a RasterState,
    /// The viewports.
    pub viewports: &'a [Viewport],
    /// The scissor of each viewport.
    pub scissors: &'a [Rect],
    /// The depth and stencil state.
    pub depth_stencil: &'a DepthStencilState,
    /// The fragment shader.
    pub fragment: Option<&'a FragmentRoutine>,
    /// The attachments whose colour write is enabled.
    pub colors: &'a [ColorTarget<'a>],
    /// The blend constants.
    pub blend_constants: [f32; 4],
    /// Whether input attachments must see what earlier primitives of the pass wrote, with no barrier between.
    pub ordered_access: bool,
}

/// One draw.
#[derive(Clone, Copy)]
pub struct DrawCall<'a> {
    /// The state before the rasteriser.
    pub geometry: &'a GeometryState<'a>,
    /// The state from the rasteriser on.
    pub render: &'a RenderState<'a>,
    /// The descriptors and push constants.
    pub resources: &'a Resources,
    /// The counts and offsets.
    pub draw: Draw,
    /// Where passing samples are counted, while an occlusion query is active. It is complete after a flush.
    pub occlusion: Option<&'a AtomicU64>,
}

/// The most that a [`SmallDraw`] costs, in primitives.
const SMALL_COST: u32 = 512;

/// A draw that one thread runs whole. A pass takes it without looking at it, which is most of what a frame of many
/// draws would do serially.
#[derive(Clone, Copy)]
pub struct SmallDraw<'a> {
    pub(crate) call: &'a DrawCall<'a>,
    pub(crate) cost: u32,
}

impl<'a> SmallDraw<'a> {
    /// `None` if the draw has to be split.
    #[inline]
    pub fn new(call: &'a DrawCall<'a>) -> Option<Self> {
        let cost = call.geometry.most_cost(&call.draw).saturating_mul(call.primitive_weight());
        (cost <= SMALL_COST).then_some(Self { call, cost })
    }

    /// The draw.
    pub fn call(self) -> &'a DrawCall<'a> {
        self.call
    }
}

impl DrawCall<'_> {
    /// Whether any of its shaders writes to a buffer or an image.
    pub fn writes_memory(&self) -> bool {
        let mut early = self.geometry.shaders.all();
        early.any(|it| it.info().writes_memory) || self.render.fragment.is_some_and(|it| it.info().writes_memory)
    }

    /// What a primitive costs the rasteriser. Each dash of a stippled line takes an entry.
    #[inline]
    pub(crate) fn primitive_weight(&self) -> u32 {
        const STIPPLE_WEIGHT: u32 = 32;
        if self.render.raster.line_stipple.is_some() { STIPPLE_WEIGHT } else { 1 }
    }
}
