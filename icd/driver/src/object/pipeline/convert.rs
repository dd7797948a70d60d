//! Converts Vulkan's enumerations and small structures to the driver's, for pipelines and dynamic state alike.
//!
//! A value that is not defined becomes the default.

use swrast_state::blend::{AdvancedBlend, AdvancedOp, Blend, BlendFactor, BlendOp, Equation, LogicOp, Overlap};
use swrast_state::depth_stencil::{CompareOp, StencilOp};
use swrast_state::raster::{
    BiasRepresentation, Combiner, ConservativeMode, CullMode, DepthBias, FrontFace, LineMode, MAX_SAMPLES, PolygonMode,
    Rect, ShadingRate, ShadingRateState, Viewport,
};
use swrast_state::vertex::{DomainOrigin, InputRate, MAX_VERTEX_INPUTS, ProvokingVertex, Topology, VertexAttribute};

use super::state::StencilOps;
use crate::abi::*;

/// Picks from values that are listed in Vulkan's order.
fn nth<T: Copy + Default>(values: &[T], raw: i32) -> T {
    values.get(raw as usize).copied().unwrap_or_default()
}

pub(crate) fn topology(topology: vk::PrimitiveTopology) -> Topology {
    use Topology::*;
    let values = [
        PointList,
        LineList,
        LineStrip,
        TriangleList,
        TriangleStrip,
        TriangleFan,
        LineListWithAdjacency,
        LineStripWithAdjacency,
        TriangleListWithAdjacency,
        TriangleStripWithAdjacency,
        PatchList,
    ];
    nth(&values, topology.as_raw())
}

pub(crate) fn domain_origin(origin: vk::TessellationDomainOrigin) -> DomainOrigin {
    nth(&[DomainOrigin::UpperLeft, DomainOrigin::LowerLeft], origin.as_raw())
}

pub(crate) fn provoking_vertex(mode: vk::ProvokingVertexModeEXT) -> ProvokingVertex {
    nth(&[ProvokingVertex::First, ProvokingVertex::Last], mode.as_raw())
}

pub(crate) fn cull_mode(mode: vk::CullModeFlags) -> CullMode {
    nth(&[CullMode::None, CullMode::Front, CullMode::Back, CullMode::FrontAndBack], mode.as_raw() as i32)
}

pub(crate) fn front_face(face: vk::FrontFace) -> FrontFace {
    nth(&[FrontFace::CounterClockwise, FrontFace::Clockwise], face.as_raw())
}

pub(crate) fn polygon_mode(mode: vk::PolygonMode) -> PolygonMode {
    nth(&[PolygonMode::Fill, PolygonMode::Line, PolygonMode::Point], mode.as_raw())
}

pub(crate) fn line_mode(mode: vk::LineRasterizationModeKHR) -> LineMode {
    use LineMode::*;
    nth(&[LineMode::default(), Rectangular, Bresenham, RectangularSmooth], mode.as_raw())
}

pub(crate) fn conservative_mode(mode: vk::ConservativeRasterizationModeEXT) -> ConservativeMode {
    use ConservativeMode::*;
    nth(&[Disabled, Overestimate, Underestimate], mode.as_raw())
}

pub(crate) fn shading_rate(
    size: vk::Extent2D,
    combiners: [vk::FragmentShadingRateCombinerOpKHR; 2],
) -> ShadingRateState {
    use Combiner::*;
    let combiners = combiners.map(|combiner| nth(&[Keep, Replace, Min, Max, Mul], combiner.as_raw()));
    ShadingRateState { rate: ShadingRate::within([size.width, size.height]), combiners }
}

/// A depth bias of zero, in the unit that `info` asks for.
pub(crate) fn bias_unit(info: Option<&vk::DepthBiasRepresentationInfoEXT>) -> DepthBias {
    use BiasRepresentation::*;
    let values = [LeastRepresentableValueFormat, LeastRepresentableValueForceUnorm, Float];
    let representation = nth(&values, info.map_or(0, |info| info.depth_bias_representation.as_raw()));
    DepthBias {
        representation,
        exact: info.is_some_and(|info| info.depth_bias_exact != vk::FALSE),
        ..DepthBias::default()
    }
}

pub(crate) fn compare_op(op: vk::CompareOp) -> CompareOp {
    nth(&CompareOp::ALL, op.as_raw())
}

pub(crate) fn stencil_ops([fail, pass, depth_fail]: [vk::StencilOp; 3], compare: vk::CompareOp) -> StencilOps {
    let op = |op: vk::StencilOp| nth(&StencilOp::ALL, op.as_raw());
    StencilOps { fail: op(fail), pass: op(pass), depth_fail: op(depth_fail), compare: compare_op(compare) }
}

pub(crate) fn logic_op(op: vk::LogicOp) -> LogicOp {
    LogicOp::from_raw(op.as_raw()).unwrap_or_default()
}

pub(crate) fn blend_factors(blend: &vk::ColorBlendEquationEXT) -> Blend {
    let equation = |src: vk::BlendFactor, dst: vk::BlendFactor, op: vk::BlendOp| Equation {
        src: BlendFactor::from_raw(src.as_raw()).unwrap_or_default(),
        dst: BlendFactor::from_raw(dst.as_raw()).unwrap_or_default(),
        op: BlendOp::from_raw(op.as_raw()).unwrap_or_default(),
    };
    Blend::Factors {
        color: equation(blend.src_color_blend_factor, blend.dst_color_blend_factor, blend.color_blend_op),
        alpha: equation(blend.src_alpha_blend_factor, blend.dst_alpha_blend_factor, blend.alpha_blend_op),
    }
}

/// `None` if the operation is not an advanced one.
pub(crate) fn advanced_blend(blend: &vk::ColorBlendAdvancedEXT) -> Option<Blend> {
    Some(Blend::Advanced(AdvancedBlend {
        op: AdvancedOp::from_raw(blend.advanced_blend_op.as_raw())?,
        src_premultiplied: blend.src_premultiplied != vk::FALSE,
        dst_premultiplied: blend.dst_premultiplied != vk::FALSE,
        overlap: Overlap::from_raw(blend.blend_overlap.as_raw()).unwrap_or_default(),
        clamp_results: blend.clamp_results != vk::FALSE,
    }))
}

pub(crate) fn viewport(viewport: &vk::Viewport) -> Viewport {
    let vk::Viewport { x, y, width, height, min_depth, max_depth } = *viewport;
    Viewport { x, y, width, height, min_depth, max_depth }
}

pub(crate) fn rect(rect: &vk::Rect2D) -> Rect {
    Rect { x: rect.offset.x, y: rect.offset.y, width: rect.extent.width, height: rect.extent.height }
}

/// # Safety
/// `info` is valid.
pub(crate) unsafe fn sample_locations(info: &vk::SampleLocationsInfoEXT) -> [[f32; 2]; MAX_SAMPLES] {
    // SAFETY: in a valid info the locations are an array of their count.
    let locations = unsafe { slice(info.p_sample_locations, info.sample_locations_count) };
    std::array::from_fn(|sample| locations.get(sample).map_or([0.5; 2], |location| [location.x, location.y]))
}

/// `None` if the attribute is beyond the limits or has no format, so that it reads as if it were not there.
pub(crate) fn attribute(
    attribute: &vk::VertexInputAttributeDescription,
    rate: Option<vk::VertexInputRate>,
) -> Option<VertexAttribute> {
    let vk::VertexInputAttributeDescription { location, binding, format, offset } = *attribute;
    let rate = nth(&[InputRate::Vertex, InputRate::Instance], rate?.as_raw());
    let attribute = VertexAttribute { location, binding, format: format::from_vk(format)?, offset, rate };
    (location.max(binding) < MAX_VERTEX_INPUTS as u32).then_some(attribute)
}
