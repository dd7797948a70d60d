//! Ray-tracing pipelines, for a device that was opened with [`Options::ray_pipelines`].

use anyhow::Result;
use ash::{khr, vk};

use crate::pipeline::StageParts;
use crate::{Buffer, DescriptorSet, Gpu, Options, Pipeline, Recorder, Shader, Stage};

/// `shaderGroupHandleSize`, which is the same on all devices.
const HANDLE_SIZE: usize = 32;
/// The bytes from one record to the next. It is the largest `shaderGroupBaseAlignment` that a device may have.
const RECORD_STRIDE: usize = 64;

impl Options {
    /// Enables ray-tracing pipelines, and all that [`Options::ray_queries`] does.
    pub fn ray_pipelines(self) -> Self {
        self.ray_queries()
            .extension(khr::ray_tracing_pipeline::NAME)
            .features::<vk::PhysicalDeviceRayTracingPipelineFeaturesKHR>()
    }
}

/// A ray-tracing pipeline, with a shader binding table that has one record for each of its groups.
pub struct RayPipeline {
    /// What to bind.
    pub pipeline: Pipeline,
    _library: Option<Pipeline>,
    /// The regions for ray generation, miss, hit and callable shaders.
    pub regions: [vk::StridedDeviceAddressRegionKHR; 4],
    table: Buffer,
    /// The offset of each group's record in `table`.
    records: Vec<usize>,
}

/// The position among [`RayPipeline::regions`] of the group that a shader leads.
fn region_of(stage: Stage) -> usize {
    match stage {
        Stage::RayGeneration => 0,
        Stage::Miss => 1,
        Stage::Callable => 3,
        _ => 2,
    }
}

/// The group of `shaders`, which are the pipeline's stages from `first` on.
fn group_info(shaders: &[&Shader], first: u32) -> vk::RayTracingShaderGroupCreateInfoKHR<'static> {
    let index = |wanted: &dyn Fn(Stage) -> bool| {
        (first..).zip(shaders).find(|(_, it)| wanted(it.stage)).map_or(vk::SHADER_UNUSED_KHR, |(index, _)| index)
    };
    let info = vk::RayTracingShaderGroupCreateInfoKHR::default()
        .general_shader(index(&|stage| region_of(stage) != 2))
        .closest_hit_shader(index(&|stage| stage == Stage::ClosestHit))
        .any_hit_shader(index(&|stage| stage == Stage::AnyHit))
        .intersection_shader(index(&|stage| stage == Stage::Intersection));
    info.ty(match (info.general_shader, info.intersection_shader) {
        (vk::SHADER_UNUSED_KHR, vk::SHADER_UNUSED_KHR) => vk::RayTracingShaderGroupTypeKHR::TRIANGLES_HIT_GROUP,
        (vk::SHADER_UNUSED_KHR, _) => vk::RayTracingShaderGroupTypeKHR::PROCEDURAL_HIT_GROUP,
        _ => vk::RayTracingShaderGroupTypeKHR::GENERAL,
    })
}

impl Gpu {
    /// The functions of `VK_KHR_ray_tracing_pipeline`.
    pub fn ray_functions(&self) -> khr::ray_tracing_pipeline::Device {
        khr::ray_tracing_pipeline::Device::new(self.instance(), self.device())
    }

    /// A pipeline that uses sets like `sets`. Each group is one general shader, or the shaders of a hit group. The
    /// records of each kind are in the order of their groups.
    pub fn ray_pipeline(&self, groups: &[&[&Shader]], recursion: u32, sets: &[&DescriptorSet]) -> Result<RayPipeline> {
        self.linked_ray_pipeline(groups, recursion, sets, 0)
    }

    /// The same, where the last `borrowed` shaders come from a library, which needs `VK_KHR_pipeline_library`. The
    /// groups are all the pipeline's own.
    pub fn linked_ray_pipeline(
        &self,
        groups: &[&[&Shader]],
        recursion: u32,
        sets: &[&DescriptorSet],
        borrowed: usize,
    ) -> Result<RayPipeline> {
        let parts = groups.concat().iter().map(|shader| StageParts::new(self, shader)).collect::<Result<Vec<_>>>()?;
        let specializations: Vec<_> = parts.iter().map(StageParts::specialization).collect();
        let stages: Vec<_> = parts.iter().zip(&specializations).map(|(parts, it)| parts.info(it)).collect();
        let firsts = groups.iter().scan(0, |next, group| Some(std::mem::replace(next, *next + group.len() as u32)));
        let group_infos: Vec<_> = groups.iter().zip(firsts).map(|(group, first)| group_info(group, first)).collect();
        let (layout, functions) = (self.pipeline_layout(sets)?, self.ray_functions());
        let create = |info: vk::RayTracingPipelineCreateInfoKHR| {
            let infos = [info.max_pipeline_ray_recursion_depth(recursion).layout(layout.handle())];
            // SAFETY: the create info and all that it names are alive.
            let created =
                unsafe { functions.create_ray_tracing_pipelines(Default::default(), Default::default(), &infos, None) };
            Pipeline::new(&layout, vk::PipelineBindPoint::RAY_TRACING_KHR, created)
        };
        let (own, lent) = stages.split_at(stages.len() - borrowed);
        let info = vk::RayTracingPipelineCreateInfoKHR::default().stages(own).groups(&group_infos);
        let (pipeline, library) = if lent.is_empty() {
            (create(info)?, None)
        } else {
            let interface = vk::RayTracingPipelineInterfaceCreateInfoKHR::default()
                .max_pipeline_ray_payload_size(64)
                .max_pipeline_ray_hit_attribute_size(32);
            let part = vk::RayTracingPipelineCreateInfoKHR::default().flags(vk::PipelineCreateFlags::LIBRARY_KHR);
            let library = create(part.stages(lent).library_interface(&interface))?;
            let handles = [library.handle()];
            let libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(&handles);
            (create(info.library_info(&libraries).library_interface(&interface))?, Some(library))
        };
        let (count, bytes) = (groups.len() as u32, groups.len() * HANDLE_SIZE);
        // SAFETY: the pipeline has so many groups.
        let handles = unsafe { functions.get_ray_tracing_shader_group_handles(pipeline.handle(), 0, count, bytes) }?;

        let table =
            self.buffer_with((groups.len() + 1) * RECORD_STRIDE, vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR)?;
        let mut next = (table.address().next_multiple_of(RECORD_STRIDE as u64) - table.address()) as usize;
        let mut records = vec![0; groups.len()];
        let regions = std::array::from_fn(|region| {
            let start = next;
            for index in
                (0..groups.len()).filter(|&it| groups[it].first().map_or(2, |it| region_of(it.stage)) == region)
            {
                table.write(next, &handles[index * HANDLE_SIZE..][..HANDLE_SIZE]);
                (records[index], next) = (next, next + RECORD_STRIDE);
            }
            let device_address = if next == start { 0 } else { table.address() + start as u64 };
            vk::StridedDeviceAddressRegionKHR {
                device_address,
                stride: RECORD_STRIDE as u64,
                size: (next - start) as u64,
            }
        });
        Ok(RayPipeline { pipeline, _library: library, regions, table, records })
    }
}

impl RayPipeline {
    /// Writes into the record of a group. The handle is its first 32 bytes, and as many follow for data.
    pub fn write_record<T: bytemuck::NoUninit>(&self, group: usize, offset: usize, data: &[T]) {
        self.table.write(self.records[group] + offset, data);
    }
}

impl Recorder {
    /// Launches the pipeline, which has been bound.
    pub fn trace_rays(&mut self, rays: &RayPipeline, [width, height, depth]: [u32; 3]) -> &mut Self {
        let (functions, [generation, miss, hit, callable]) = (rays.table.object.gpu().ray_functions(), &rays.regions);
        // SAFETY: the command buffer is being recorded, and keeps the table.
        self.keep_any(rays.table.object.keep()).raw(|_, commands| unsafe {
            functions.cmd_trace_rays(commands, generation, miss, hit, callable, width, height, depth);
        })
    }
}
