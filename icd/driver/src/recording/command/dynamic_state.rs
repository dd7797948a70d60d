//! The commands that set dynamic state. Setting the value that a field already has costs the next draw nothing.

use smallvec::SmallVec;
use swrast_state::raster::{DepthBias, LineStipple, MAX_VIEWPORTS};
use swrast_state::vertex::MAX_VERTEX_INPUTS;

use crate::abi::*;
use crate::object::pipeline::convert;
use crate::object::pipeline::state::{Field, Fields, put};
use crate::recording::recorder::Recorder;

/// Sets a whole field.
macro_rules! set {
    ($cb:ident, $field:ident = $value:expr) => {{
        let value = $value;
        let graphics = &mut $cb.recording.graphics;
        if graphics.state.$field != value {
            graphics.state.$field = value;
            graphics.mark(Field::$field.bit());
        }
    }};
}

/// Sets consecutive elements of an array.
macro_rules! set_elements {
    ($cb:ident, $field:ident[$first:expr] = $values:expr) => {{
        let mut array = $cb.recording.graphics.state.$field;
        array.iter_mut().skip($first as usize).zip($values).for_each(|(element, value)| *element = value);
        set!($cb, $field = array);
    }};
}

/// Sets the front or the back element of a stencil field, or both.
macro_rules! set_faces {
    ($cb:ident, $field:ident[$faces:expr] = $value:expr) => {{
        let first = u32::from(!$faces.contains(vk::StencilFaceFlags::FRONT));
        set_elements!($cb, $field[first] = std::iter::repeat_n($value, $faces.as_raw().count_ones() as usize));
    }};
}

pub(crate) fn vk_cmd_set_viewport(cb: &mut Recorder, first: u32, viewports: &[vk::Viewport]) {
    let graphics = &mut cb.recording.graphics;
    for (index, viewport) in (first as usize..MAX_VIEWPORTS).zip(viewports) {
        if put(&mut graphics.state.viewports, index, convert::viewport(viewport)) {
            graphics.mark(Field::viewports.bit());
        }
    }
}

pub(crate) fn vk_cmd_set_scissor(cb: &mut Recorder, first: u32, scissors: &[vk::Rect2D]) {
    let graphics = &mut cb.recording.graphics;
    for (index, scissor) in (first as usize..MAX_VIEWPORTS).zip(scissors) {
        if put(&mut graphics.state.scissors, index, convert::rect(scissor)) {
            graphics.mark(Field::scissors.bit());
        }
    }
}

pub(crate) fn vk_cmd_set_viewport_with_count(cb: &mut Recorder, viewports: &[vk::Viewport]) {
    set!(cb, viewport_count = viewports.len() as u32);
    vk_cmd_set_viewport(cb, 0, viewports);
}

pub(crate) fn vk_cmd_set_scissor_with_count(cb: &mut Recorder, scissors: &[vk::Rect2D]) {
    vk_cmd_set_scissor(cb, 0, scissors);
}

pub(crate) fn vk_cmd_set_line_width(cb: &mut Recorder, width: f32) {
    set!(cb, line_width = width);
}

pub(crate) fn vk_cmd_set_blend_constants(cb: &mut Recorder, constants: &[f32; 4]) {
    set!(cb, blend_constants = *constants);
}

pub(crate) fn vk_cmd_set_depth_bounds(cb: &mut Recorder, min: f32, max: f32) {
    set!(cb, depth_bounds = [min, max]);
}

pub(crate) fn vk_cmd_set_cull_mode(cb: &mut Recorder, mode: vk::CullModeFlags) {
    set!(cb, cull_mode = convert::cull_mode(mode));
}

pub(crate) fn vk_cmd_set_front_face(cb: &mut Recorder, face: vk::FrontFace) {
    set!(cb, front_face = convert::front_face(face));
}

pub(crate) fn vk_cmd_set_primitive_topology(cb: &mut Recorder, topology: vk::PrimitiveTopology) {
    set!(cb, topology = convert::topology(topology));
}

pub(crate) fn vk_cmd_set_depth_compare_op(cb: &mut Recorder, op: vk::CompareOp) {
    set!(cb, depth_compare = convert::compare_op(op));
}

pub(crate) fn vk_cmd_set_line_stipple(cb: &mut Recorder, factor: u32, pattern: u16) {
    set!(cb, line_stipple = LineStipple { factor: factor.max(1), pattern });
}

pub(crate) fn vk_cmd_set_patch_control_points_ext(cb: &mut Recorder, count: u32) {
    set!(cb, patch_control_points = count);
}

pub(crate) fn vk_cmd_set_logic_op_ext(cb: &mut Recorder, op: vk::LogicOp) {
    set!(cb, logic_op = convert::logic_op(op));
}

pub(crate) fn vk_cmd_set_polygon_mode_ext(cb: &mut Recorder, mode: vk::PolygonMode) {
    set!(cb, polygon_mode = convert::polygon_mode(mode));
}

pub(crate) fn vk_cmd_set_rasterization_samples_ext(cb: &mut Recorder, samples: vk::SampleCountFlags) {
    set!(cb, samples = samples.as_raw());
}

pub(crate) fn vk_cmd_set_tessellation_domain_origin_ext(cb: &mut Recorder, origin: vk::TessellationDomainOrigin) {
    set!(cb, domain_origin = convert::domain_origin(origin));
}

pub(crate) fn vk_cmd_set_rasterization_stream_ext(cb: &mut Recorder, stream: u32) {
    set!(cb, rasterization_stream = stream);
}

pub(crate) fn vk_cmd_set_provoking_vertex_mode_ext(cb: &mut Recorder, mode: vk::ProvokingVertexModeEXT) {
    set!(cb, provoking_vertex = convert::provoking_vertex(mode));
}

pub(crate) fn vk_cmd_set_line_rasterization_mode_ext(cb: &mut Recorder, mode: vk::LineRasterizationModeKHR) {
    set!(cb, line_mode = convert::line_mode(mode));
}

pub(crate) fn vk_cmd_set_depth_clip_enable_ext(cb: &mut Recorder, enable: bool) {
    set!(cb, depth_clip = Some(enable));
}

pub(crate) fn vk_cmd_set_depth_test_enable(cb: &mut Recorder, enable: bool) {
    set!(cb, depth_test = enable);
}

pub(crate) fn vk_cmd_set_depth_write_enable(cb: &mut Recorder, enable: bool) {
    set!(cb, depth_write = enable);
}

pub(crate) fn vk_cmd_set_depth_bounds_test_enable(cb: &mut Recorder, enable: bool) {
    set!(cb, depth_bounds_test = enable);
}

pub(crate) fn vk_cmd_set_stencil_test_enable(cb: &mut Recorder, enable: bool) {
    set!(cb, stencil_test = enable);
}

pub(crate) fn vk_cmd_set_rasterizer_discard_enable(cb: &mut Recorder, enable: bool) {
    set!(cb, discard = enable);
}

pub(crate) fn vk_cmd_set_depth_bias_enable(cb: &mut Recorder, enable: bool) {
    set!(cb, depth_bias_enable = enable);
}

pub(crate) fn vk_cmd_set_primitive_restart_enable(cb: &mut Recorder, enable: bool) {
    set!(cb, primitive_restart = enable);
}

pub(crate) fn vk_cmd_set_depth_clamp_enable_ext(cb: &mut Recorder, enable: bool) {
    set!(cb, depth_clamp = enable);
}

pub(crate) fn vk_cmd_set_alpha_to_coverage_enable_ext(cb: &mut Recorder, enable: bool) {
    set!(cb, alpha_to_coverage = enable);
}

pub(crate) fn vk_cmd_set_alpha_to_one_enable_ext(cb: &mut Recorder, enable: bool) {
    set!(cb, alpha_to_one = enable);
}

pub(crate) fn vk_cmd_set_logic_op_enable_ext(cb: &mut Recorder, enable: bool) {
    set!(cb, logic_op_enable = enable);
}

pub(crate) fn vk_cmd_set_sample_locations_enable_ext(cb: &mut Recorder, enable: bool) {
    set!(cb, sample_locations_enable = enable);
}

pub(crate) fn vk_cmd_set_line_stipple_enable_ext(cb: &mut Recorder, enable: bool) {
    set!(cb, line_stipple_enable = enable);
}

pub(crate) fn vk_cmd_set_depth_clip_negative_one_to_one_ext(cb: &mut Recorder, enable: bool) {
    set!(cb, negative_one_to_one = enable);
}

pub(crate) fn vk_cmd_set_stencil_compare_mask(cb: &mut Recorder, faces: vk::StencilFaceFlags, mask: u32) {
    set_faces!(cb, stencil_compare_mask[faces] = mask as u8);
}

pub(crate) fn vk_cmd_set_stencil_write_mask(cb: &mut Recorder, faces: vk::StencilFaceFlags, mask: u32) {
    set_faces!(cb, stencil_write_mask[faces] = mask as u8);
}

pub(crate) fn vk_cmd_set_stencil_reference(cb: &mut Recorder, faces: vk::StencilFaceFlags, reference: u32) {
    set_faces!(cb, stencil_reference[faces] = reference as u8);
}

pub(crate) fn vk_cmd_set_stencil_op(
    cb: &mut Recorder,
    faces: vk::StencilFaceFlags,
    fail: vk::StencilOp,
    pass: vk::StencilOp,
    depth_fail: vk::StencilOp,
    compare: vk::CompareOp,
) {
    set_faces!(cb, stencil_ops[faces] = convert::stencil_ops([fail, pass, depth_fail], compare));
}

pub(crate) fn vk_cmd_set_depth_bias(cb: &mut Recorder, constant: f32, clamp: f32, slope: f32) {
    set!(cb, depth_bias = DepthBias { constant, clamp, slope, ..DepthBias::default() });
}

pub(crate) unsafe fn vk_cmd_set_depth_bias2_ext(cb: &mut Recorder, info: &vk::DepthBiasInfoEXT) {
    // SAFETY: valid usage makes each link of the chain the structure that its tag names.
    let unit = convert::bias_unit(unsafe { find(info.p_next) });
    let (constant, clamp, slope) =
        (info.depth_bias_constant_factor, info.depth_bias_clamp, info.depth_bias_slope_factor);
    set!(cb, depth_bias = DepthBias { constant, clamp, slope, ..unit });
}

pub(crate) unsafe fn vk_cmd_set_sample_locations_ext(cb: &mut Recorder, info: &vk::SampleLocationsInfoEXT) {
    // SAFETY: valid usage makes the locations an array of their count.
    let locations = unsafe { convert::sample_locations(info) };
    set!(cb, sample_locations = locations);
}

pub(crate) fn vk_cmd_set_sample_mask_ext(cb: &mut Recorder, _: vk::SampleCountFlags, mask: Option<&vk::SampleMask>) {
    set!(cb, sample_mask = mask.map_or(!0, |&mask| mask));
}

pub(crate) fn vk_cmd_set_color_write_enable_ext(cb: &mut Recorder, enables: &[vk::Bool32]) {
    set_elements!(cb, color_write_enable[0] = enables.iter().map(|&enable| enable != vk::FALSE));
}

pub(crate) fn vk_cmd_set_color_blend_enable_ext(cb: &mut Recorder, first: u32, enables: &[vk::Bool32]) {
    set_elements!(cb, blend_enable[first] = enables.iter().map(|&enable| enable != vk::FALSE));
}

pub(crate) fn vk_cmd_set_color_blend_equation_ext(cb: &mut Recorder, first: u32, blends: &[vk::ColorBlendEquationEXT]) {
    set_elements!(cb, blend_equations[first] = blends.iter().map(convert::blend_factors));
}

pub(crate) fn vk_cmd_set_color_blend_advanced_ext(cb: &mut Recorder, first: u32, blends: &[vk::ColorBlendAdvancedEXT]) {
    for (index, blend) in (first..).zip(blends) {
        set_elements!(cb, blend_equations[index] = convert::advanced_blend(blend));
    }
}

pub(crate) fn vk_cmd_set_color_write_mask_ext(cb: &mut Recorder, first: u32, masks: &[vk::ColorComponentFlags]) {
    set_elements!(cb, write_masks[first] = masks.iter().map(|mask| mask.as_raw() as u8));
}

pub(crate) fn vk_cmd_set_vertex_input_ext(
    cb: &mut Recorder,
    bindings: &[vk::VertexInputBindingDescription2EXT],
    attributes: &[vk::VertexInputAttributeDescription2EXT],
) {
    let graphics = &mut cb.recording.graphics;
    for binding in bindings.iter().filter(|binding| binding.binding < MAX_VERTEX_INPUTS as u32) {
        let index = binding.binding as usize;
        if put(&mut graphics.state.divisors, index, binding.divisor)
            | put(&mut graphics.state.strides, index, binding.stride)
        {
            graphics.mark(Fields::VERTEX_BINDINGS);
        }
    }
    let attributes = attributes.iter().filter_map(|attribute| {
        let vk::VertexInputAttributeDescription2EXT { location, binding, format, offset, .. } = *attribute;
        let rate = bindings.iter().find(|found| found.binding == binding).map(|found| found.input_rate);
        convert::attribute(&vk::VertexInputAttributeDescription { location, binding, format, offset }, rate)
    });
    let mut attributes: SmallVec<[_; MAX_VERTEX_INPUTS]> = attributes.collect();
    attributes.sort_unstable_by_key(|attribute| attribute.location);
    if graphics.state.attributes != *attributes {
        attributes[..].clone_into(&mut graphics.state.attributes);
        graphics.mark(Fields::ATTRIBUTES);
    }
}

/// Attachments are never compressed, so a feedback loop needs no preparation.
pub(crate) fn vk_cmd_set_attachment_feedback_loop_enable_ext(_: &mut Recorder, _: vk::ImageAspectFlags) {}

pub(crate) fn vk_cmd_set_conservative_rasterization_mode_ext(
    cb: &mut Recorder,
    mode: vk::ConservativeRasterizationModeEXT,
) {
    set!(cb, conservative = convert::conservative_mode(mode));
}

pub(crate) fn vk_cmd_set_extra_primitive_overestimation_size_ext(cb: &mut Recorder, size: f32) {
    set!(cb, extra_overestimation = size);
}

pub(crate) fn vk_cmd_set_fragment_shading_rate_khr(
    cb: &mut Recorder,
    size: &vk::Extent2D,
    combiners: &[vk::FragmentShadingRateCombinerOpKHR; 2],
) {
    set!(cb, shading_rate = convert::shading_rate(*size, *combiners));
}
