//! `VkShaderEXT`. Stages are compiled separately. Linking lets each drop the outputs that the next does not read.
//!
//! A shader's binary is its SPIR-V and its mappings to heaps, behind the driver's identity and a digest. Its machine
//! code depends on state that comes later, and the disk cache keeps that.

use std::ffi::c_void;
use std::sync::Arc;

use swrast_stages::Components;
use swrast_state::layout::mapping::Mapping;
use swrast_state::shader::{Code, Shader, Stage};

use super::creation::Compilation;
use super::layout::PipelineLayout;
use super::program::{ComputeRoutine, FragmentProgram, PreRasterProgram, compute_routine};
use super::state::Frequency;
use super::{mapping, module};
use crate::abi::*;
use crate::device::{Device, DeviceState};

pub(crate) enum ShaderObject {
    PreRaster(PreRasterProgram),
    Fragment(FragmentProgram),
    Compute(Shader, Arc<ComputeRoutine>),
}

object!(ShaderObject, vk::ShaderEXT);

impl ShaderObject {
    /// Makes a shader of whose outputs `wanted` may be read. Also gives the inputs that it reads itself.
    ///
    /// # Safety
    /// `info` is valid.
    unsafe fn new(
        device: &DeviceState,
        info: &vk::ShaderCreateInfoEXT,
        wanted: Components,
    ) -> Result<(Self, Components)> {
        // SAFETY: a valid info has code of its size, a C string for a name, a null or valid specialisation, and live
        // set layouts.
        let shader = unsafe {
            let bytes = slice(info.p_code.cast(), info.code_size);
            let (code, kept_mappings) = match info.code_type {
                vk::ShaderCodeTypeEXT::BINARY => read_binary(bytes)?,
                _ => (module::code(bytes)?, None),
            };
            let layout = match kept_mappings {
                Some(mappings) => mapping::layout_of(device, mappings)?,
                None if info.flags.contains(vk::ShaderCreateFlagsEXT::DESCRIPTOR_HEAP) => {
                    mapping::heap_layout(device, info.p_next)?
                }
                None => PipelineLayout::new(slice(info.p_set_layouts, info.set_layout_count))?.places(),
            };
            Shader {
                code,
                stage: module::stage(info.stage)?,
                entry_point: string(info.p_name).into_owned(),
                specialization: module::specialization(info.p_specialization_info)?,
                layout,
                view_index_from_device_index: false,
                subgroup_size: module::subgroup_size(info.p_next)?,
                checks: swrast_checks::enabled(),
                reproducible: swrast_settings::get().reproducible,
                sparse_buffers: device.sparse_buffers,
            }
        };
        let compilation = Compilation::new(device);
        let mut consumed = Components::NONE;
        let object = match shader.stage {
            Stage::Compute => {
                let routine = compute_routine(&shader, &compilation)?;
                Self::Compute(shader, routine)
            }
            Stage::Fragment => {
                let program = FragmentProgram::new(shader, &[]);
                consumed = program.routine(Frequency::Pixel, &compilation)?.info.consumed;
                Self::Fragment(program)
            }
            stage => {
                let program = PreRasterProgram::new(shader);
                program.link(wanted);
                if stage != Stage::Vertex {
                    consumed = program.routine(&[], &compilation)?.info.consumed;
                } else if info.code_type != vk::ShaderCodeTypeEXT::BINARY {
                    // A vertex shader can only be checked now, and one that comes from a binary has been.
                    program.check(&compilation)?;
                }
                Self::PreRaster(program)
            }
        };
        Ok((object, consumed))
    }

    /// Makes the shaders at some `indices` of `infos`, of which each feeds the one before it.
    ///
    /// # Safety
    /// `infos` are valid.
    unsafe fn chain(
        device: &DeviceState,
        infos: &[vk::ShaderCreateInfoEXT],
        indices: &[usize],
    ) -> Vec<(usize, Result<Self>)> {
        // Any shader may be bound after the last stage of a chain.
        let mut wanted = Components::ALL;
        let make = |&index: &usize| {
            // SAFETY: every one of `infos` is valid.
            let made = unsafe { Self::new(device, &infos[index], wanted) };
            wanted = made.as_ref().map_or(Components::ALL, |&(_, consumed)| consumed);
            (index, made.map(|(object, _)| object))
        };
        indices.iter().map(make).collect()
    }

    pub fn shader(&self) -> &Shader {
        match self {
            Self::PreRaster(program) => &program.shader,
            Self::Fragment(program) => &program.shader,
            Self::Compute(shader, _) => shader,
        }
    }

    /// All of its binary that comes before the SPIR-V.
    fn binary_header(&self) -> Result<Vec<u8>> {
        let Shader { code, layout, .. } = self.shader();
        let mut mappings = layout.mappings.clone();
        // The same shader must give the same binary, on any device.
        mappings.iter_mut().flatten().filter_map(Mapping::embedded_sampler).for_each(|it| it.key = Default::default());
        let mappings = postcard::to_stdvec(&mappings).map_err(|error| Error::new(vk::Result::ERROR_UNKNOWN, error))?;
        let length = (mappings.len() as u64).to_le_bytes();
        Ok([&swrast_jit::build_id()[..], &binary_digest(code, &mappings), &length, &mappings].concat())
    }
}

fn binary_digest(code: &Code, mappings: &[u8]) -> [u8; 32] {
    blake3::keyed_hash(&code.digest, mappings).into()
}

fn read_binary(bytes: &[u8]) -> Result<(Code, Option<Vec<Mapping>>)> {
    let incompatible = vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT;
    let split = || {
        let (digest, rest) = bytes.strip_prefix(&swrast_jit::build_id())?.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (mappings, words) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        words.len().is_multiple_of(size_of::<u32>()).then_some((digest, mappings, words))
    };
    let (digest, mappings, words) = split().ok_or(incompatible)?;
    let code = module::code(words)?;
    let mappings = (binary_digest(&code, mappings) == *digest).then(|| postcard::from_bytes(mappings).ok()).flatten();
    Ok((code, mappings.ok_or(incompatible)?))
}

pub(crate) unsafe fn vk_create_shaders_ext(
    device: &Device,
    infos: &[vk::ShaderCreateInfoEXT],
    out: &mut [vk::ShaderEXT],
) -> Result<()> {
    let device = &device.state;
    out.fill(vk::ShaderEXT::null());
    // Linked shaders are only ever bound together, with no other stage between them (VUID-vkCmdDraw-None-08878 and
    // 08879). They form one chain from the last stage to the first, and every other shader is a chain by itself.
    let is_linked = |index: usize| infos[index].flags.contains(vk::ShaderCreateFlagsEXT::LINK_STAGE);
    let mut order = Vec::from_iter(0..infos.len());
    order.sort_by_key(|&index| std::cmp::Reverse(module::stage(infos[index].stage).ok()));
    let feeds = |&next: &usize, &index: &usize| {
        is_linked(next) && is_linked(index) && infos[index].next_stage == infos[next].stage
    };
    let chains: Vec<_> = order.chunk_by(feeds).collect();
    // SAFETY: the application gives valid create infos.
    let shaders = swrast_pool::map(chains.len(), |index| unsafe { ShaderObject::chain(device, infos, chains[index]) });
    let mut shaders: Vec<_> = shaders.into_iter().flatten().collect();
    shaders.sort_by_key(|&(index, _)| index);
    for (out, (_, shader)) in out.iter_mut().zip(shaders) {
        *out = shader?.into_handle();
    }
    Ok(())
}

pub(crate) fn vk_destroy_shader_ext(_: &Device, _: Destroyed<ShaderObject>) {}

pub(crate) unsafe fn vk_get_shader_binary_data_ext(
    _: &Device,
    shader: &ShaderObject,
    size: &mut usize,
    data: *mut c_void,
) -> Result<vk::Result> {
    let parts: [&[u8]; 2] = [&shader.binary_header()?, bytemuck::cast_slice(&shader.shader().code.words)];
    let length = parts.iter().map(|part| part.len()).sum();
    if !data.is_null() {
        if *size < length {
            *size = 0;
            return Ok(vk::Result::INCOMPLETE);
        }
        // SAFETY: the application gave at least this many bytes.
        let mut rest: &mut [u8] = unsafe { slice_mut(data.cast(), length) };
        for part in parts {
            let place;
            (place, rest) = rest.split_at_mut(part.len());
            place.copy_from_slice(part);
        }
    }
    *size = length;
    Ok(vk::Result::SUCCESS)
}
