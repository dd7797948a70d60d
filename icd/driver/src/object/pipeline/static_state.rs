//! Reads the static state of a graphics pipeline's create info.
//!
//! The specification lets many pointers dangle when their state is dynamic or has no effect, so each is followed only
//! when its value is needed.

use swrast_state::blend::Blend;
use swrast_state::raster::{DepthBias, LineStipple};
use swrast_state::vertex::MAX_VERTEX_INPUTS;

use super::convert;
use super::state::{Field, Fields, GraphicsState, UsedAttachments, put};
use crate::abi::*;

/// The fields that a dynamic state leaves to the command buffer.
fn dynamic_fields(state: vk::DynamicState) -> Fields {
    use vk::DynamicState as State;
    let field = match state {
        State::VERTEX_INPUT_EXT => return Fields::ATTRIBUTES | Fields::VERTEX_BINDINGS,
        State::VIEWPORT_WITH_COUNT => return Field::viewports.bit() | Field::viewport_count.bit(),
        State::VERTEX_INPUT_BINDING_STRIDE => Field::strides,
        State::PRIMITIVE_TOPOLOGY => Field::topology,
        State::PRIMITIVE_RESTART_ENABLE => Field::primitive_restart,
        State::PATCH_CONTROL_POINTS_EXT => Field::patch_control_points,
        State::TESSELLATION_DOMAIN_ORIGIN_EXT => Field::domain_origin,
        State::PROVOKING_VERTEX_MODE_EXT => Field::provoking_vertex,
        State::RASTERIZATION_STREAM_EXT => Field::rasterization_stream,
        State::VIEWPORT => Field::viewports,
        State::SCISSOR | State::SCISSOR_WITH_COUNT => Field::scissors,
        State::RASTERIZER_DISCARD_ENABLE => Field::discard,
        State::CULL_MODE => Field::cull_mode,
        State::FRONT_FACE => Field::front_face,
        State::POLYGON_MODE_EXT => Field::polygon_mode,
        State::CONSERVATIVE_RASTERIZATION_MODE_EXT => Field::conservative,
        State::EXTRA_PRIMITIVE_OVERESTIMATION_SIZE_EXT => Field::extra_overestimation,
        State::FRAGMENT_SHADING_RATE_KHR => Field::shading_rate,
        State::DEPTH_CLAMP_ENABLE_EXT => Field::depth_clamp,
        State::DEPTH_CLIP_ENABLE_EXT => Field::depth_clip,
        State::DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT => Field::negative_one_to_one,
        State::DEPTH_BIAS_ENABLE => Field::depth_bias_enable,
        State::DEPTH_BIAS => Field::depth_bias,
        State::LINE_WIDTH => Field::line_width,
        State::LINE_RASTERIZATION_MODE_EXT => Field::line_mode,
        State::LINE_STIPPLE_ENABLE_EXT => Field::line_stipple_enable,
        State::LINE_STIPPLE_KHR => Field::line_stipple,
        State::RASTERIZATION_SAMPLES_EXT => Field::samples,
        State::SAMPLE_MASK_EXT => Field::sample_mask,
        State::ALPHA_TO_COVERAGE_ENABLE_EXT => Field::alpha_to_coverage,
        State::SAMPLE_LOCATIONS_ENABLE_EXT => Field::sample_locations_enable,
        State::SAMPLE_LOCATIONS_EXT => Field::sample_locations,
        State::DEPTH_TEST_ENABLE => Field::depth_test,
        State::DEPTH_WRITE_ENABLE => Field::depth_write,
        State::DEPTH_COMPARE_OP => Field::depth_compare,
        State::DEPTH_BOUNDS_TEST_ENABLE => Field::depth_bounds_test,
        State::DEPTH_BOUNDS => Field::depth_bounds,
        State::STENCIL_TEST_ENABLE => Field::stencil_test,
        State::STENCIL_OP => Field::stencil_ops,
        State::STENCIL_COMPARE_MASK => Field::stencil_compare_mask,
        State::STENCIL_WRITE_MASK => Field::stencil_write_mask,
        State::STENCIL_REFERENCE => Field::stencil_reference,
        State::LOGIC_OP_ENABLE_EXT => Field::logic_op_enable,
        State::LOGIC_OP_EXT => Field::logic_op,
        State::COLOR_BLEND_ENABLE_EXT => Field::blend_enable,
        State::COLOR_BLEND_EQUATION_EXT | State::COLOR_BLEND_ADVANCED_EXT => Field::blend_equations,
        State::COLOR_WRITE_MASK_EXT => Field::write_masks,
        State::COLOR_WRITE_ENABLE_EXT => Field::color_write_enable,
        State::ALPHA_TO_ONE_ENABLE_EXT => Field::alpha_to_one,
        State::BLEND_CONSTANTS => Field::blend_constants,
        _ => return Fields::NONE,
    };
    field.bit()
}

/// Fills in the state of a pipeline, one part at a time.
pub(super) struct Reader<'a> {
    info: &'a vk::GraphicsPipelineCreateInfo<'a>,
    state: &'a mut GraphicsState,
    /// The fields that have been filled.
    fixed: &'a mut Fields,
    dynamic: Fields,
}

/// Sets the fields that are not dynamic. The values of the others are not evaluated.
macro_rules! read {
    ($reader:ident, $($field:ident = $value:expr),* $(,)?) => {
        $(if $reader.take(Field::$field) {
            $reader.state.$field = $value;
        })*
    };
}

fn enabled(value: vk::Bool32) -> bool {
    value != vk::FALSE
}

impl<'a> Reader<'a> {
    /// # Safety
    /// `info` is valid.
    pub unsafe fn new(
        info: &'a vk::GraphicsPipelineCreateInfo,
        state: &'a mut GraphicsState,
        fixed: &'a mut Fields,
    ) -> Self {
        // SAFETY: in a valid info the dynamic state is null or has an array of its count.
        let states = unsafe {
            info.p_dynamic_state.as_ref().map_or(&[][..], |info| slice(info.p_dynamic_states, info.dynamic_state_count))
        };
        let dynamic = states.iter().fold(Fields::NONE, |fields, &state| fields | dynamic_fields(state));
        Self { info, state, fixed, dynamic }
    }

    /// Marks a field as filled, unless it is dynamic.
    fn take(&mut self, field: Field) -> bool {
        *self.fixed |= field.bit() & !self.dynamic;
        !self.dynamic.intersects(field.bit())
    }

    /// Whether the pipeline is known to discard all primitives.
    pub fn discards(&self) -> bool {
        self.fixed.intersects(Field::discard.bit()) && self.state.discard
    }

    /// # Safety
    /// The info describes the vertex input interface.
    pub unsafe fn vertex_input(&mut self) {
        // SAFETY: this part's pointers are null or valid, and the vertex input's is not followed if it is dynamic.
        unsafe {
            if let Some(assembly) = self.info.p_input_assembly_state.as_ref() {
                read!(
                    self,
                    topology = convert::topology(assembly.topology),
                    primitive_restart = enabled(assembly.primitive_restart_enable),
                );
            }
            if !self.take(Field::attributes) {
                return;
            }
            let input = self.info.p_vertex_input_state.as_ref().copied().unwrap_or_default();
            let bindings = slice(input.p_vertex_binding_descriptions, input.vertex_binding_description_count);
            let attributes = slice(input.p_vertex_attribute_descriptions, input.vertex_attribute_description_count);
            let divisors = find::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>(input.p_next)
                .map_or(&[][..], |info| slice(info.p_vertex_binding_divisors, info.vertex_binding_divisor_count));

            let rate = |number| bindings.iter().find(|binding| binding.binding == number).map(|found| found.input_rate);
            self.state.attributes = attributes.iter().filter_map(|a| convert::attribute(a, rate(a.binding))).collect();
            self.state.attributes.sort_unstable_by_key(|attribute| attribute.location);
            let (mut all_divisors, mut strides) = (Vec::new(), Vec::new());
            for binding in bindings.iter().filter(|binding| binding.binding < MAX_VERTEX_INPUTS as u32) {
                let divisor = divisors.iter().find(|divisor| divisor.binding == binding.binding);
                put(&mut all_divisors, binding.binding as usize, divisor.map_or(1, |found| found.divisor));
                put(&mut strides, binding.binding as usize, binding.stride);
            }
            read!(self, divisors = all_divisors, strides = strides);
        }
    }

    /// # Safety
    /// The info describes the pre-rasterisation shaders. `tessellated` holds only if it has their stages.
    pub unsafe fn pre_rasterization(&mut self, tessellated: bool) {
        // SAFETY: the tessellation state is followed only with its shaders, and the viewport state only if primitives
        // may be rasterised. The other pointers of this part are null or valid.
        unsafe {
            if tessellated {
                let tessellation = self.info.p_tessellation_state.as_ref().copied().unwrap_or_default();
                let origin = find::<vk::PipelineTessellationDomainOriginStateCreateInfo>(tessellation.p_next);
                read!(
                    self,
                    patch_control_points = tessellation.patch_control_points,
                    domain_origin = origin.map(|info| convert::domain_origin(info.domain_origin)).unwrap_or_default(),
                );
            }
            self.rasterization(&self.info.p_rasterization_state.as_ref().copied().unwrap_or_default());
            self.shading_rate();
            if self.discards() {
                return;
            }
            let info = self.info.p_viewport_state.as_ref().copied().unwrap_or_default();
            let clip = find::<vk::PipelineViewportDepthClipControlCreateInfoEXT>(info.p_next);
            read!(
                self,
                viewport_count = info.viewport_count,
                viewports = slice(info.p_viewports, info.viewport_count).iter().map(convert::viewport).collect(),
                scissors = slice(info.p_scissors, info.scissor_count).iter().map(convert::rect).collect(),
                negative_one_to_one = clip.is_some_and(|clip| enabled(clip.negative_one_to_one)),
            );
        }
    }

    /// The shading rate belongs to both parts that have shaders.
    ///
    /// # Safety
    /// The chain of the create info is valid.
    unsafe fn shading_rate(&mut self) {
        // SAFETY: the chain is valid, and is only read during this call.
        let info = unsafe { find::<vk::PipelineFragmentShadingRateStateCreateInfoKHR>(self.info.p_next) };
        read!(
            self,
            shading_rate = info.map(|it| convert::shading_rate(it.fragment_size, it.combiner_ops)).unwrap_or_default()
        );
    }

    /// # Safety
    /// The chain of `info` is valid.
    unsafe fn rasterization(&mut self, info: &vk::PipelineRasterizationStateCreateInfo) {
        // SAFETY: the chain is valid, and is only read during this call.
        let (conservative, line, provoking, stream, clip, representation) = unsafe {
            (
                find::<vk::PipelineRasterizationConservativeStateCreateInfoEXT>(info.p_next)
                    .copied()
                    .unwrap_or_default(),
                find::<vk::PipelineRasterizationLineStateCreateInfoKHR>(info.p_next).copied().unwrap_or_default(),
                find::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>(info.p_next),
                find::<vk::PipelineRasterizationStateStreamCreateInfoEXT>(info.p_next),
                find::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>(info.p_next),
                find(info.p_next),
            )
        };
        read!(
            self,
            discard = enabled(info.rasterizer_discard_enable),
            cull_mode = convert::cull_mode(info.cull_mode),
            front_face = convert::front_face(info.front_face),
            polygon_mode = convert::polygon_mode(info.polygon_mode),
            conservative = convert::conservative_mode(conservative.conservative_rasterization_mode),
            extra_overestimation = conservative.extra_primitive_overestimation_size,
            depth_clamp = enabled(info.depth_clamp_enable),
            depth_clip = clip.map(|clip| enabled(clip.depth_clip_enable)),
            depth_bias_enable = enabled(info.depth_bias_enable),
            depth_bias = DepthBias {
                constant: info.depth_bias_constant_factor,
                clamp: info.depth_bias_clamp,
                slope: info.depth_bias_slope_factor,
                ..convert::bias_unit(representation)
            },
            line_width = info.line_width,
            line_mode = convert::line_mode(line.line_rasterization_mode),
            line_stipple_enable = enabled(line.stippled_line_enable),
            line_stipple = LineStipple { factor: line.line_stipple_factor.max(1), pattern: line.line_stipple_pattern },
            provoking_vertex =
                provoking.map(|info| convert::provoking_vertex(info.provoking_vertex_mode)).unwrap_or_default(),
            rasterization_stream = stream.map_or(0, |stream| stream.rasterization_stream),
        );
    }

    /// `depth_stencil` says whether there may be such an attachment.
    ///
    /// # Safety
    /// The info describes the fragment shader, and primitives may be rasterised. `depth_stencil` is right.
    pub unsafe fn fragment_shader(&mut self, depth_stencil: bool) {
        // SAFETY: this part's pointers are null or valid, the depth and stencil state's only with an attachment.
        let (multisample, info) = unsafe {
            self.shading_rate();
            let info = if depth_stencil { self.info.p_depth_stencil_state.as_ref() } else { None };
            (self.info.p_multisample_state.as_ref(), info)
        };
        let shading = multisample.filter(|multisample| enabled(multisample.sample_shading_enable));
        let ordered = vk::PipelineDepthStencilStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_DEPTH_ACCESS_EXT
            | vk::PipelineDepthStencilStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_STENCIL_ACCESS_EXT;
        read!(
            self,
            min_sample_shading =
                shading.map_or(0.0, |multisample| multisample.min_sample_shading.max(f32::MIN_POSITIVE)),
            ordered_depth_stencil_access = info.is_some_and(|info| info.flags.intersects(ordered)),
        );
        let Some(info) = info else { return };
        let faces = [info.front, info.back];
        read!(
            self,
            depth_test = enabled(info.depth_test_enable),
            depth_write = enabled(info.depth_write_enable),
            depth_compare = convert::compare_op(info.depth_compare_op),
            depth_bounds_test = enabled(info.depth_bounds_test_enable),
            depth_bounds = [info.min_depth_bounds, info.max_depth_bounds],
            stencil_test = enabled(info.stencil_test_enable),
            stencil_ops = faces.map(|f| convert::stencil_ops([f.fail_op, f.pass_op, f.depth_fail_op], f.compare_op)),
            stencil_compare_mask = faces.map(|face| face.compare_mask as u8),
            stencil_write_mask = faces.map(|face| face.write_mask as u8),
            stencil_reference = faces.map(|face| face.reference as u8),
        );
    }

    /// # Safety
    /// The info describes the fragment output interface, and primitives may be rasterised. `attachments` is right.
    pub unsafe fn fragment_output(&mut self, attachments: UsedAttachments) {
        read!(self, used_attachments = attachments, ordered_color_access = false);
        // SAFETY: this part's pointers are null or valid, the blend state's only with a colour attachment.
        unsafe {
            let default = vk::PipelineMultisampleStateCreateInfo::default();
            let info = self.info.p_multisample_state.as_ref().unwrap_or(&default);
            let locations = find::<vk::PipelineSampleLocationsStateCreateInfoEXT>(info.p_next);
            read!(
                self,
                samples = info.rasterization_samples.as_raw().max(1),
                sample_mask = info.p_sample_mask.as_ref().map_or(!0, |&mask| mask),
                alpha_to_coverage = enabled(info.alpha_to_coverage_enable),
                alpha_to_one = enabled(info.alpha_to_one_enable),
                sample_locations_enable = locations.is_some_and(|info| enabled(info.sample_locations_enable)),
            );
            if let Some(locations) = locations
                && (self.state.sample_locations_enable || self.dynamic.intersects(Field::sample_locations_enable.bit()))
            {
                read!(self, sample_locations = convert::sample_locations(&locations.sample_locations_info));
            }
            if attachments.colors != 0 {
                self.color_blend(&self.info.p_color_blend_state.as_ref().copied().unwrap_or_default());
            }
        }
    }

    /// # Safety
    /// `info` is valid.
    unsafe fn color_blend(&mut self, info: &vk::PipelineColorBlendStateCreateInfo) {
        // SAFETY: the chain is valid, and each array is followed only for state that is static.
        unsafe {
            let advanced = find::<vk::PipelineColorBlendAdvancedStateCreateInfoEXT>(info.p_next);
            let write_enables = find::<vk::PipelineColorWriteCreateInfoEXT>(info.p_next);
            let attachment = |index: usize| slice(info.p_attachments, info.attachment_count).get(index);
            let write_enable = |index: usize| {
                write_enables.and_then(|info| slice(info.p_color_write_enables, info.attachment_count).get(index))
            };
            let ordered = vk::PipelineColorBlendStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_ACCESS_EXT;
            use std::array::from_fn;
            read!(
                self,
                ordered_color_access = info.flags.contains(ordered),
                logic_op_enable = enabled(info.logic_op_enable),
                logic_op = convert::logic_op(info.logic_op),
                blend_constants = info.blend_constants,
                blend_enable = from_fn(|index| attachment(index).is_some_and(|state| enabled(state.blend_enable))),
                blend_equations = from_fn(|index| attachment(index).map_or(Blend::Replace, |s| equation(s, advanced))),
                write_masks = from_fn(|index| attachment(index).map_or(0, |s| s.color_write_mask.as_raw() as u8)),
                color_write_enable = from_fn(|index| write_enable(index).is_none_or(|&enable| enabled(enable))),
            );
        }
    }
}

fn equation(
    state: &vk::PipelineColorBlendAttachmentState,
    advanced: Option<&vk::PipelineColorBlendAdvancedStateCreateInfoEXT>,
) -> Blend {
    let advanced = vk::ColorBlendAdvancedEXT {
        advanced_blend_op: state.color_blend_op,
        src_premultiplied: advanced.map_or(vk::TRUE, |advanced| advanced.src_premultiplied),
        dst_premultiplied: advanced.map_or(vk::TRUE, |advanced| advanced.dst_premultiplied),
        blend_overlap: advanced.map(|advanced| advanced.blend_overlap).unwrap_or_default(),
        clamp_results: vk::FALSE,
    };
    convert::advanced_blend(&advanced).unwrap_or_else(|| {
        convert::blend_factors(&vk::ColorBlendEquationEXT {
            src_color_blend_factor: state.src_color_blend_factor,
            dst_color_blend_factor: state.dst_color_blend_factor,
            color_blend_op: state.color_blend_op,
            src_alpha_blend_factor: state.src_alpha_blend_factor,
            dst_alpha_blend_factor: state.dst_alpha_blend_factor,
            alpha_blend_op: state.alpha_blend_op,
        })
    })
}
