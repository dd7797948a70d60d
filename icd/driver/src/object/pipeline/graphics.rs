//! Graphics pipelines and pipeline libraries.

use std::sync::Arc;
use std::time::Instant;

use swrast_stages::Components;
use swrast_state::blend::BlendKey;
use swrast_state::shader::Stage;

use super::cache::PipelineCache;
use super::creation::{Compilation, Feedback};
use super::module;
use super::program::{FragmentProgram, PreRasterProgram};
use super::stage::pipeline_shader;
use super::state::{Field, Fields, Frequency, GraphicsState, UsedAttachments};
use super::static_state::Reader;
use crate::abi::*;
use crate::device::DeviceState;
use crate::device::deferred;
use crate::object::render_pass::{AttachmentFormats, RenderPass};

type Parts = vk::GraphicsPipelineLibraryFlagsEXT;

/// The stages before the rasteriser, in the order of their places in [`GraphicsPipeline::pre_raster`].
const PRE_RASTER_STAGES: usize = Stage::Fragment as usize;

#[derive(Default)]
pub(crate) struct GraphicsPipeline {
    pub state: GraphicsState,
    /// The fields of `state` that binding the pipeline sets.
    pub fixed: Fields,
    /// By stage.
    pub pre_raster: [Option<Arc<PreRasterProgram>>; PRE_RASTER_STAGES],
    pub fragment: Option<Arc<FragmentProgram>>,
}

/// Something to compile.
#[derive(Clone, Copy, PartialEq)]
enum Job {
    /// All stages, from the last to the first: each is compiled for what the next one reads.
    Shaders,
    Blend(BlendKey),
}

impl GraphicsPipeline {
    /// # Safety
    /// `info` is valid, and `libraries` are those that it names.
    pub(super) unsafe fn new(
        device: &DeviceState,
        cache: Option<&PipelineCache>,
        info: &vk::GraphicsPipelineCreateInfo,
        flags: vk::PipelineCreateFlags2KHR,
        libraries: &[&Self],
    ) -> Result<Box<Self>> {
        let start = Instant::now();
        let mut pipeline = Box::<Self>::default();
        libraries.iter().for_each(|library| pipeline.link(library));

        // SAFETY: `info` is valid for the parts that it describes. The pointers of other parts may be anything, and are
        // not followed.
        let (parts, stages, formats) = unsafe {
            // Without a list of parts, a library or a pipeline of libraries describes none itself, and any other all.
            let whole = libraries.is_empty() && !flags.contains(vk::PipelineCreateFlags2KHR::LIBRARY);
            let parts = find::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info.p_next)
                .map_or(if whole { !Parts::empty() } else { Parts::empty() }, |info| info.flags);
            let has_shaders = parts.intersects(Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER);
            let stages = if has_shaders { slice(info.p_stages, info.stage_count) } else { &[] };
            let formats = pipeline.read_state(info, parts, stages);
            pipeline.read_shaders(info, &Compilation::for_pipeline(device, cache, flags), parts, stages, &formats)?;
            (parts, stages, formats)
        };
        let stages = stages.iter().map(|stage| module::stage(stage.stage)).collect::<Result<Vec<_>>>()?;

        if flags.contains(vk::PipelineCreateFlags2KHR::LINK_TIME_OPTIMIZATION_EXT) {
            pipeline.detach_last_stage();
        }
        // A library that lacks the fragment shader's part can later be linked with any fragment shader.
        let is_open = flags.contains(vk::PipelineCreateFlags2KHR::LIBRARY) && !parts.contains(Parts::FRAGMENT_SHADER);
        let without_fragment = if is_open { Components::ALL } else { Components::NONE };

        // Translate the stages and make the blenders, in parallel.
        let jobs = pipeline.jobs(&formats);
        let new_compilation = || Compilation::for_pipeline(device, cache, flags);
        let feedback = swrast_pool::map(jobs.len(), |index| match jobs[index] {
            Job::Shaders => pipeline.compile_shaders(&stages, without_fragment, new_compilation),
            Job::Blend(key) => {
                let (start, compilation) = (Instant::now(), new_compilation());
                if let Some(routine) = device.blenders.get(&device.compiler, key)?.routine() {
                    compilation.keep(routine.code());
                }
                Ok(vec![(None, compilation.feedback(start))])
            }
        });

        // Creation feedback has one entry for the pipeline, and one for each stage in the order of the create info.
        let feedback = feedback.into_iter().collect::<Result<Vec<_>>>()?.concat();
        let total = Feedback {
            duration: start.elapsed(),
            hits: feedback.iter().map(|(_, part)| part.hits).sum(),
            misses: feedback.iter().map(|(_, part)| part.misses).sum(),
        };
        let of_stage = |&stage| feedback.iter().find(|(found, _)| *found == Some(stage)).map(|&(_, part)| part);
        // SAFETY: in a valid info, the feedback that the chain points to is writable.
        unsafe { total.write(info.p_next, stages.iter().map(|stage| of_stage(stage).unwrap_or_default())) };
        Ok(pipeline)
    }

    /// The stages in their order, each with its routine unless that waits for dynamic state.
    pub(super) fn executables(&self) -> impl Iterator<Item = (Stage, Option<&dyn deferred::Job>)> {
        let attributes = if self.fixed.intersects(Field::attributes.bit()) { &*self.state.attributes } else { &[] };
        let pre_raster = self.pre_raster.iter().flatten().map(move |it| (&it.shader, it.existing_routine(attributes)));
        let stages = pre_raster.chain(self.fragment.iter().map(|program| (&program.shader, program.first_routine())));
        stages.map(|(shader, routine)| (shader.stage, routine))
    }

    fn link(&mut self, library: &Self) {
        self.state.overwrite(&library.state, library.fixed);
        self.fixed |= library.fixed;
        for (own, linked) in self.pre_raster.iter_mut().zip(&library.pre_raster) {
            *own = linked.clone().or(own.take());
        }
        self.fragment = library.fragment.clone().or(self.fragment.take());
    }

    /// Returns the formats that the pipeline's own fragment output part was made for.
    ///
    /// # Safety
    /// `info` is valid and describes `parts`.
    unsafe fn read_state(
        &mut self,
        info: &vk::GraphicsPipelineCreateInfo,
        parts: Parts,
        stages: &[vk::PipelineShaderStageCreateInfo],
    ) -> AttachmentFormats {
        // With a mesh shader the spec ignores the vertex input interface.
        let has_mesh = self.pre_raster[Stage::Mesh as usize].is_some()
            || stages.iter().any(|info| info.stage == vk::ShaderStageFlags::MESH_EXT);
        // SAFETY: `info` is valid, so its dynamic states are readable.
        let mut reader = unsafe { Reader::new(info, &mut self.state, &mut self.fixed) };
        if parts.contains(Parts::VERTEX_INPUT_INTERFACE) && !has_mesh {
            // SAFETY: the info describes this part.
            unsafe { reader.vertex_input() };
        }
        if parts.contains(Parts::PRE_RASTERIZATION_SHADERS) {
            let tessellated = stages.iter().any(|info| info.stage == vk::ShaderStageFlags::TESSELLATION_CONTROL);
            // SAFETY: the info describes this part, and these are its stages.
            unsafe { reader.pre_rasterization(tessellated) };
        }
        // With static rasteriser discard, the spec ignores all state of the last two parts.
        let has_output = parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE);
        if reader.discards() || !(has_output || parts.contains(Parts::FRAGMENT_SHADER)) {
            return AttachmentFormats::default();
        }
        // SAFETY: these parts need the render pass. Without one, only the output part has formats.
        let formats = unsafe {
            match RenderPass::optional(info.render_pass) {
                Some(render_pass) => Some(render_pass.formats(info.subpass as usize)),
                None => has_output.then(|| {
                    let info = find::<vk::PipelineRenderingCreateInfo>(info.p_next).copied().unwrap_or_default();
                    let colors = slice(info.p_color_attachment_formats, info.color_attachment_count);
                    AttachmentFormats::new(colors, info.depth_attachment_format, info.stencil_attachment_format)
                }),
            }
        };
        if parts.contains(Parts::FRAGMENT_SHADER) {
            // SAFETY: the info describes this part and does not discard. A library that cannot know its attachments
            // must have a null or valid depth and stencil state.
            unsafe { reader.fragment_shader(formats.is_none_or(|formats| formats.depth || formats.stencil)) };
        }
        let Some(formats) = formats.filter(|_| has_output) else { return AttachmentFormats::default() };
        let colors = formats.colors.iter().rev().fold(0, |mask, format| mask << 1 | u8::from(format.is_some()));
        // SAFETY: the info describes this part and does not discard, and the attachments are those of its formats.
        unsafe { reader.fragment_output(UsedAttachments { colors, depth: formats.depth, stencil: formats.stencil }) };
        formats
    }

    /// # Safety
    /// `info` is valid, and `stages` are its stages.
    unsafe fn read_shaders(
        &mut self,
        info: &vk::GraphicsPipelineCreateInfo,
        compilation: &Compilation,
        parts: Parts,
        stages: &[vk::PipelineShaderStageCreateInfo],
        formats: &AttachmentFormats,
    ) -> Result<()> {
        let discards = self.fixed.intersects(Field::discard.bit()) && self.state.discard;
        let is_used = |stage: &&vk::PipelineShaderStageCreateInfo| match stage.stage {
            vk::ShaderStageFlags::FRAGMENT => parts.contains(Parts::FRAGMENT_SHADER) && !discards,
            _ => parts.contains(Parts::PRE_RASTERIZATION_SHADERS),
        };
        // SAFETY: the stages of a valid info are valid, and its layout is null or alive.
        let shaders =
            stages.iter().filter(is_used).map(|stage| unsafe { pipeline_shader(stage, info.layout, compilation) });
        let shaders = shaders.collect::<Result<Vec<_>>>()?;
        for shader in shaders {
            match shader.stage {
                Stage::Fragment => self.fragment = Some(Arc::new(FragmentProgram::new(shader, &formats.colors))),
                stage if !stage.precedes_rasterization() => {
                    let cause = format!("a graphics pipeline has a {} stage", stage.name());
                    return Err(Error::new(vk::Result::ERROR_UNKNOWN, cause));
                }
                stage => self.pre_raster[stage as usize] = Some(Arc::new(PreRasterProgram::new(shader))),
            }
        }
        Ok(())
    }

    /// Everything that the pipeline is known to need, with what usually takes longest first.
    fn jobs(&self, formats: &AttachmentFormats) -> Vec<Job> {
        let mut jobs = vec![Job::Shaders];
        let blend_fields = [Field::blend_enable, Field::blend_equations, Field::write_masks];
        if blend_fields.iter().all(|field| self.fixed.intersects(field.bit())) {
            let keys = formats.colors.iter().enumerate().filter_map(|(i, &format)| self.state.blend_key(i, format?));
            for job in keys.map(Job::Blend) {
                if !jobs.contains(&job) {
                    jobs.push(job);
                }
            }
        }
        jobs
    }

    /// Gives the pipeline a program of its own for the stage before the rasteriser, in place of a library's, which had
    /// to keep all of its outputs.
    fn detach_last_stage(&mut self) {
        // Of a shader that was given by its identifier, there may be only the routine.
        let last = self.pre_raster.iter_mut().flatten().next_back();
        if let Some(program) = last.filter(|program| !program.shader.code.words.is_empty()) {
            *program = Arc::new(PreRasterProgram::new(program.shader.clone()));
        }
    }

    /// Compiles the stages, and gives the feedback on each. `own` are those that do not come from a library, so that
    /// nothing has looked at their code yet. `without_fragment` is what the last one must keep if no shader follows.
    fn compile_shaders<'a>(
        &self,
        own: &[Stage],
        without_fragment: Components,
        new_compilation: impl Fn() -> Compilation<'a>,
    ) -> Result<Vec<(Option<Stage>, Feedback)>> {
        let is_fixed = |field: Field| self.fixed.intersects(field.bit());
        let (mut feedback, mut wanted) = (Vec::new(), without_fragment);
        if let Some(program) = &self.fragment {
            let (start, compilation) = (Instant::now(), new_compilation());
            let likely_per_sample = !is_fixed(Field::samples) && self.state.min_sample_shading > f32::MIN_POSITIVE;
            let frequency = if likely_per_sample { Frequency::Sample } else { self.state.frequency() };
            if likely_per_sample || !is_fixed(Field::shading_rate) {
                compilation.keep_source(&program.shader)?;
            }
            wanted = program.routine(frequency, &compilation)?.info.consumed;
            feedback.push((Some(Stage::Fragment), compilation.feedback(start)));
        }
        for program in self.pre_raster.iter().flatten().rev() {
            let (start, compilation, stage) = (Instant::now(), new_compilation(), program.shader.stage);
            program.link(wanted);
            if stage != Stage::Vertex || is_fixed(Field::attributes) {
                wanted = program.routine(&self.state.attributes, &compilation)?.info.consumed;
            } else if own.contains(&stage) {
                compilation.keep_source(&program.shader)?;
                // Tools are shown the routine for no attributes, since no other is known yet.
                if compilation.is_inspected() {
                    program.routine(&[], &compilation).map(drop)
                } else {
                    program.check(&compilation)
                }?;
            }
            feedback.push((Some(stage), compilation.feedback(start)));
        }
        Ok(feedback)
    }
}
