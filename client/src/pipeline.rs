//! Compute and graphics pipelines.

use anyhow::{Context, Result};
use ash::vk;

use crate::{DescriptorSet, Gpu, Object, Pass, Shader, Stage, glsl};

/// Every pipeline layout has this range, so push constants survive a change of pipeline.
const PUSH_CONSTANTS: vk::PushConstantRange =
    vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size: 128 };

const FULL_SCREEN_VERTEX: &str = "
    layout(location = 0) out vec2 uv;
    void main() {
        uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
        gl_Position = vec4(uv * 2.0 - 1.0, 0.0, 1.0);
    }";

/// A pipeline with its layout.
#[derive(Clone)]
pub struct Pipeline {
    pub(crate) object: Object<vk::Pipeline>,
    layout: vk::PipelineLayout,
    pub(crate) bind_point: vk::PipelineBindPoint,
}

impl Pipeline {
    /// The raw handle.
    pub fn handle(&self) -> vk::Pipeline {
        self.object.handle()
    }

    /// The pipeline's layout.
    pub fn layout(&self) -> vk::PipelineLayout {
        self.layout
    }

    pub(crate) fn new(
        layout: &Object<vk::PipelineLayout>,
        bind_point: vk::PipelineBindPoint,
        created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    ) -> Result<Self> {
        let handle = created.map_err(|(_, error)| error).context("cannot create the pipeline")?[0];
        // SAFETY: the pipeline is new.
        let object = unsafe { layout.gpu().own_with(handle, vec![layout.keep()]) };
        Ok(Self { object, layout: layout.handle(), bind_point })
    }
}

/// What a shader stage's create info points to.
pub(crate) struct StageParts {
    stage: Stage,
    module: Object<vk::ShaderModule>,
    entries: Vec<vk::SpecializationMapEntry>,
    values: Vec<u32>,
}

impl StageParts {
    pub(crate) fn new(gpu: &Gpu, shader: &Shader) -> Result<Self> {
        let entry = |(index, &(constant_id, _)): (u32, &(u32, u32))| vk::SpecializationMapEntry {
            constant_id,
            offset: 4 * index,
            size: 4,
        };
        Ok(Self {
            stage: shader.stage,
            module: gpu.module(shader)?,
            entries: (0..).zip(&shader.constants).map(entry).collect(),
            values: shader.constants.iter().map(|&(_, value)| value).collect(),
        })
    }

    pub(crate) fn specialization(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default().map_entries(&self.entries).data(bytemuck::cast_slice(&self.values))
    }

    pub(crate) fn info<'a>(
        &self,
        specialization: &'a vk::SpecializationInfo<'a>,
    ) -> vk::PipelineShaderStageCreateInfo<'a> {
        let info = vk::PipelineShaderStageCreateInfo::default()
            .stage(self.stage.flag())
            .module(self.module.handle())
            .name(c"main");
        if self.entries.is_empty() { info } else { info.specialization_info(specialization) }
    }
}

impl Gpu {
    /// The layout of pipelines that use sets like `sets`.
    pub fn pipeline_layout(&self, sets: &[&DescriptorSet]) -> Result<Object<vk::PipelineLayout>> {
        let layouts: Vec<_> = sets.iter().map(|set| set.layout()).collect();
        let info =
            vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts).push_constant_ranges(&[PUSH_CONSTANTS]);
        let parents = sets.iter().map(|set| set.layout.keep()).collect();
        // SAFETY: the layout is new.
        Ok(unsafe { self.own_with(self.device().create_pipeline_layout(&info, None)?, parents) })
    }

    /// A pipeline cache that starts with `data`, which may be empty.
    pub fn pipeline_cache(&self, data: &[u8]) -> Result<Object<vk::PipelineCache>> {
        let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
        // SAFETY: the cache is new.
        Ok(unsafe { self.own(self.device().create_pipeline_cache(&info, None)?) })
    }

    /// A compute pipeline that uses sets like `sets`.
    pub fn compute(&self, shader: &Shader, sets: &[&DescriptorSet]) -> Result<Pipeline> {
        self.compute_cached(shader, sets, None)
    }

    /// As [`Gpu::compute`], through a pipeline cache.
    pub fn compute_cached(
        &self,
        shader: &Shader,
        sets: &[&DescriptorSet],
        cache: Option<&Object<vk::PipelineCache>>,
    ) -> Result<Pipeline> {
        let layout = self.pipeline_layout(sets)?;
        let parts = StageParts::new(self, shader)?;
        let specialization = parts.specialization();
        let info = vk::ComputePipelineCreateInfo::default().stage(parts.info(&specialization)).layout(layout.handle());
        let cache = cache.map(Object::handle).unwrap_or_default();
        // SAFETY: the create info and all that it names are alive.
        let created = unsafe { self.device().create_compute_pipelines(cache, &[info], None) };
        Pipeline::new(&layout, vk::PipelineBindPoint::COMPUTE, created)
    }
}

impl Object<vk::PipelineCache> {
    /// The cache's contents.
    pub fn data(&self) -> Result<Vec<u8>> {
        // SAFETY: the cache is alive.
        Ok(unsafe { self.gpu().device().get_pipeline_cache_data(self.handle()) }?)
    }
}

/// Blends all four channels as `source * source_factor + destination * destination_factor`.
pub fn blend(
    source_factor: vk::BlendFactor,
    destination_factor: vk::BlendFactor,
) -> vk::PipelineColorBlendAttachmentState {
    vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(true)
        .src_color_blend_factor(source_factor)
        .dst_color_blend_factor(destination_factor)
        .src_alpha_blend_factor(source_factor)
        .dst_alpha_blend_factor(destination_factor)
        .color_write_mask(vk::ColorComponentFlags::RGBA)
}

/// Describes a graphics pipeline. It starts as filled triangles with no culling, tests or blending.
///
/// Viewports and scissors are dynamic; beginning a pass sets the first to the render area.
#[derive(Clone)]
pub struct Graphics<'a> {
    pass: &'a Pass,
    subpass: u32,
    shaders: Vec<Shader>,
    sets: Vec<&'a DescriptorSet>,
    /// The vertex buffer bindings.
    pub bindings: Vec<vk::VertexInputBindingDescription>,
    /// The vertex attributes.
    pub attributes: Vec<vk::VertexInputAttributeDescription>,
    /// Topology and primitive restart.
    pub input_assembly: vk::PipelineInputAssemblyStateCreateInfo<'a>,
    /// The patch size.
    pub tessellation: vk::PipelineTessellationStateCreateInfo<'a>,
    /// The numbers of viewports and scissors.
    pub viewport: vk::PipelineViewportStateCreateInfo<'a>,
    /// The rasterisation state.
    pub rasterization: vk::PipelineRasterizationStateCreateInfo<'a>,
    /// The multisample state. The sample count comes from the subpass.
    pub multisample: vk::PipelineMultisampleStateCreateInfo<'a>,
    /// The depth and stencil state.
    pub depth_stencil: vk::PipelineDepthStencilStateCreateInfo<'a>,
    /// The logic operation and blend constants.
    pub color_blend: vk::PipelineColorBlendStateCreateInfo<'a>,
    /// The blend state of the first colour attachments. The last one also serves all further attachments.
    pub blends: Vec<vk::PipelineColorBlendAttachmentState>,
    /// The pipeline's shading rate and its combiners.
    pub shading_rate: Option<vk::PipelineFragmentShadingRateStateCreateInfoKHR<'a>>,
    /// The creation flags.
    pub flags: vk::PipelineCreateFlags,
    /// The dynamic state.
    pub dynamic: Vec<vk::DynamicState>,
    /// The pipeline cache to go through.
    pub cache: Option<&'a Object<vk::PipelineCache>>,
}

impl<'a> Graphics<'a> {
    /// A pipeline of these shaders for the first subpass of `pass`.
    pub fn new(pass: &'a Pass, shaders: &[&Shader]) -> Self {
        Self {
            pass,
            subpass: 0,
            shaders: shaders.iter().map(|&shader| shader.clone()).collect(),
            sets: Vec::new(),
            bindings: Vec::new(),
            attributes: Vec::new(),
            input_assembly: vk::PipelineInputAssemblyStateCreateInfo::default()
                .topology(vk::PrimitiveTopology::TRIANGLE_LIST),
            tessellation: Default::default(),
            viewport: vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1),
            rasterization: vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0),
            multisample: Default::default(),
            depth_stencil: Default::default(),
            color_blend: Default::default(),
            blends: vec![
                vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA),
            ],
            shading_rate: None,
            flags: vk::PipelineCreateFlags::empty(),
            dynamic: vec![vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR],
            cache: None,
        }
    }

    /// A pipeline whose vertices `0..3` cover the viewport at depth 0, with `uv` from 0 to 1 at location 0.
    pub fn full_screen(pass: &'a Pass, fragment: &Shader) -> Result<Self> {
        Ok(Self::new(pass, &[&glsl(Stage::Vertex, FULL_SCREEN_VERTEX)?, fragment]))
    }

    /// For another subpass.
    pub fn subpass(self, subpass: u32) -> Self {
        Self { subpass, ..self }
    }

    /// Uses descriptor sets like these.
    pub fn sets(self, sets: &[&'a DescriptorSet]) -> Self {
        Self { sets: sets.to_vec(), ..self }
    }

    /// Adds a per-vertex binding with attributes, as formats and offsets, at the next free locations.
    pub fn vertices(self, stride: u32, attributes: &[(vk::Format, u32)]) -> Self {
        self.binding(vk::VertexInputRate::VERTEX, stride, attributes)
    }

    /// Adds a per-instance binding with attributes, as formats and offsets, at the next free locations.
    pub fn instances(self, stride: u32, attributes: &[(vk::Format, u32)]) -> Self {
        self.binding(vk::VertexInputRate::INSTANCE, stride, attributes)
    }

    fn binding(mut self, input_rate: vk::VertexInputRate, stride: u32, attributes: &[(vk::Format, u32)]) -> Self {
        let binding = self.bindings.len() as u32;
        self.bindings.push(vk::VertexInputBindingDescription { binding, stride, input_rate });
        for &(format, offset) in attributes {
            let location = self.attributes.len() as u32;
            self.attributes.push(vk::VertexInputAttributeDescription { location, binding, format, offset });
        }
        self
    }

    /// Draws this topology.
    pub fn topology(self, topology: vk::PrimitiveTopology) -> Self {
        self.with(|state| state.input_assembly.topology = topology)
    }

    /// Draws patches of this many control points.
    pub fn patches(self, control_points: u32) -> Self {
        self.topology(vk::PrimitiveTopology::PATCH_LIST)
            .with(|state| state.tessellation.patch_control_points = control_points)
    }

    /// Culls these faces. Counter-clockwise is front.
    pub fn cull(self, faces: vk::CullModeFlags) -> Self {
        self.with(|state| state.rasterization.cull_mode = faces)
    }

    /// Tests and writes depth.
    pub fn depth(self, compare: vk::CompareOp) -> Self {
        let depth_stencil =
            self.depth_stencil.depth_test_enable(true).depth_write_enable(true).depth_compare_op(compare);
        Self { depth_stencil, ..self }
    }

    /// Tests stencil alike for both faces.
    pub fn stencil(self, state: vk::StencilOpState) -> Self {
        Self { depth_stencil: self.depth_stencil.stencil_test_enable(true).front(state).back(state), ..self }
    }

    /// Blends every colour attachment so; see [`blend`].
    pub fn blend(self, state: vk::PipelineColorBlendAttachmentState) -> Self {
        Self { blends: vec![state], ..self }
    }

    /// Changes any of the public fields.
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// Creates the pipeline.
    pub fn build(&self) -> Result<Pipeline> {
        let Pass { gpu, info: pass, .. } = self.pass;
        let subpass = &pass.subpasses()[self.subpass as usize];
        let layout = gpu.pipeline_layout(&self.sets)?;
        let parts = self.shaders.iter().map(|shader| StageParts::new(gpu, shader)).collect::<Result<Vec<_>>>()?;
        let specializations: Vec<_> = parts.iter().map(StageParts::specialization).collect();
        let stages: Vec<_> = parts.iter().zip(&specializations).map(|(parts, values)| parts.info(values)).collect();

        let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&self.bindings)
            .vertex_attribute_descriptions(&self.attributes);
        let samples =
            subpass.colors.first().or(subpass.depth.as_ref()).map_or(1, |&index| pass.attachment(index).view.samples);
        let multisample = self.multisample.rasterization_samples(vk::SampleCountFlags::from_raw(samples));
        let mut blends = self.blends.clone();
        blends.resize(subpass.colors.len(), self.blends.last().copied().unwrap_or_default());
        let color_blend = self.color_blend.attachments(&blends);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&self.dynamic);

        let color_formats: Vec<_> = subpass.colors.iter().map(|&index| pass.attachment(index).view.format).collect();
        let format_of = |aspect| pass.depth_aspect(aspect).map(|attachment| attachment.view.format).unwrap_or_default();
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .view_mask(pass.view_mask)
            .color_attachment_formats(&color_formats)
            .depth_attachment_format(format_of(vk::ImageAspectFlags::DEPTH))
            .stencil_attachment_format(format_of(vk::ImageAspectFlags::STENCIL));

        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .flags(self.flags)
            .stages(&stages)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&self.input_assembly)
            .viewport_state(&self.viewport)
            .rasterization_state(&self.rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&self.depth_stencil)
            .color_blend_state(&color_blend)
            .dynamic_state(&dynamic)
            .layout(layout.handle())
            .render_pass(self.pass.handle())
            .subpass(self.subpass);
        if self.tessellation.patch_control_points > 0 {
            info = info.tessellation_state(&self.tessellation);
        }
        let mut shading_rate = self.shading_rate;
        if let Some(shading_rate) = &mut shading_rate {
            info = info.push_next(shading_rate);
        }
        if self.pass.objects.is_none() {
            info = info.push_next(&mut rendering);
        }
        let cache = self.cache.map(Object::handle).unwrap_or_default();
        // SAFETY: the create info and all that it names are alive.
        let created = unsafe { gpu.device().create_graphics_pipelines(cache, &[info], None) };
        Pipeline::new(&layout, vk::PipelineBindPoint::GRAPHICS, created)
    }
}
