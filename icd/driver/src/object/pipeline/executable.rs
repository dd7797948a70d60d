//! What a pipeline's routines are like, for `VK_KHR_pipeline_executable_properties`.

use swrast_jit::Code;
use swrast_state::shader::Stage;

use super::{Pipeline, module};
use crate::abi::*;
use crate::device::Device;
use crate::device::deferred::Job;

/// One shader of a pipeline.
struct Executable<'a> {
    stage: Stage,
    routine: Option<&'a dyn Job>,
}

impl Pipeline {
    fn executables(&self) -> Vec<Executable<'_>> {
        match self {
            Self::Graphics(pipeline) => {
                pipeline.executables().map(|(stage, routine)| Executable { stage, routine }).collect()
            }
            Self::Compute(routine) => vec![Executable { stage: Stage::Compute, routine: Some(&**routine) }],
            Self::Rays(pipeline) => {
                pipeline.shaders.iter().map(|it| Executable { stage: it.stage, routine: Some(&*it.routine) }).collect()
            }
        }
    }
}

/// # Safety
/// The pipeline is alive for `'a`.
unsafe fn routine<'a>(info: &vk::PipelineExecutableInfoKHR) -> Result<Option<&'a dyn Job>> {
    // SAFETY: the pipeline is alive for `'a`.
    let (executables, index) = (unsafe { Pipeline::get(info.pipeline) }.executables(), info.executable_index);
    let missing = || Error::new(vk::Result::ERROR_UNKNOWN, format_args!("the pipeline has no executable {index}"));
    Ok(executables.get(index as usize).ok_or_else(missing)?.routine)
}

pub(crate) unsafe fn vk_get_pipeline_executable_properties_khr(
    _: &Device,
    info: &vk::PipelineInfoKHR,
    out: Enumeration<vk::PipelineExecutablePropertiesKHR>,
) -> vk::Result {
    // SAFETY: valid usage makes the pipeline alive during the command.
    let executables = unsafe { Pipeline::get(info.pipeline) }.executables();
    out.fill_with(executables.iter().enumerate(), |out, (index, Executable { stage, routine })| {
        // Only a ray-tracing pipeline has a stage more than once.
        let number = if stage.is_of_ray_pipeline() { format!(" {index}") } else { String::new() };
        out.stages = module::stage_flag(*stage);
        out.name = fixed_string(&format!("{} shader{number}", stage.name()));
        out.description = fixed_string("The shader, in the loop that reads its inputs and writes its outputs");
        let size = routine.and_then(Job::summary).map(|summary| summary.subgroup_size);
        out.subgroup_size = size.unwrap_or(swrast_settings::get().subgroup_size.get());
    })
}

/// A name, a description and a value for each. They come from the code alone, so a cache makes no difference.
fn statistics(code: &Code) -> [(&'static str, &'static str, usize); 4] {
    [
        ("Code size", "The bytes of machine code", code.machine_code_bytes()),
        ("Table size", "The bytes of constant arrays that are kept with the code", code.table_bytes()),
        ("Stack size", "The bytes of the stack frame, which holds the spilled registers", code.stack_bytes()),
        (
            "Scratch size",
            "The bytes for each thread of arrays and of values kept across barriers",
            code.scratch_bytes(),
        ),
    ]
}

pub(crate) unsafe fn vk_get_pipeline_executable_statistics_khr(
    device: &Device,
    info: &vk::PipelineExecutableInfoKHR,
    out: Enumeration<vk::PipelineExecutableStatisticKHR>,
) -> Result<vk::Result> {
    // SAFETY: valid usage makes the pipeline alive during the command.
    let code = unsafe { routine(info) }?.and_then(|routine| routine.code(&device.state.backlog));
    Ok(out.fill_with(code.into_iter().flat_map(|code| statistics(code)), |out, (name, description, value)| {
        (out.name, out.description) = (fixed_string(name), fixed_string(description));
        out.format = vk::PipelineExecutableStatisticFormatKHR::UINT64;
        out.value = vk::PipelineExecutableStatisticValueKHR { u64: value as u64 };
    }))
}

/// Writes as much of a text as fits, with its terminator, or else its size. Returns whether nothing was cut off.
///
/// # Safety
/// The data of `out` is null, or as long as it says.
unsafe fn write_text(text: &str, out: &mut vk::PipelineExecutableInternalRepresentationKHR) -> bool {
    if out.p_data.is_null() {
        out.data_size = text.len() + 1;
        return true;
    }
    let Some(room) = out.data_size.checked_sub(1) else { return false };
    let length = text.floor_char_boundary(room);
    out.data_size = length + 1;
    // SAFETY: the data has at least this many bytes.
    let data = unsafe { slice_mut(out.p_data.cast::<u8>(), out.data_size) };
    data[..length].copy_from_slice(&text.as_bytes()[..length]);
    data[length] = 0;
    length == text.len()
}

pub(crate) unsafe fn vk_get_pipeline_executable_internal_representations_khr(
    _: &Device,
    info: &vk::PipelineExecutableInfoKHR,
    out: Enumeration<vk::PipelineExecutableInternalRepresentationKHR>,
) -> Result<vk::Result> {
    // SAFETY: valid usage makes the pipeline alive during the command.
    let listing = unsafe { routine(info) }?.and_then(|routine| routine.summary()?.listing.get());
    let texts = listing.into_iter().flat_map(|listing| {
        [
            ("IR", "The shader as it was translated from SPIR-V", &listing.translated),
            ("Optimised IR", "The shader after the optimiser, as one invocation", &listing.optimized),
            ("Machine code", "The code that runs the invocations, eight at a time", &listing.machine_code),
        ]
    });
    let mut is_whole = true;
    let outcome = out.fill_with(texts, |out, (name, description, text)| {
        (out.name, out.description, out.is_text) = (fixed_string(name), fixed_string(description), vk::TRUE);
        // SAFETY: valid usage makes the data null, or as long as its size.
        is_whole &= unsafe { write_text(text, out) };
    });
    Ok(if is_whole { outcome } else { vk::Result::INCOMPLETE })
}
