//! Compute pipelines with a chosen subgroup size, and cooperative matrices.

use anyhow::Result;
use ash::{khr, vk};

use crate::pipeline::StageParts;
use crate::{DescriptorSet, Gpu, Options, Pipeline, Shader};

impl Options {
    /// Enables cooperative matrices.
    pub fn cooperative_matrices(self) -> Self {
        self.extension(khr::cooperative_matrix::NAME).features::<vk::PhysicalDeviceCooperativeMatrixFeaturesKHR>()
    }
}

impl Gpu {
    /// As [`Gpu::compute`], with subgroups of `size` invocations.
    pub fn compute_in_subgroups(&self, shader: &Shader, sets: &[&DescriptorSet], size: u32) -> Result<Pipeline> {
        let (layout, parts) = (self.pipeline_layout(sets)?, StageParts::new(self, shader)?);
        let specialization = parts.specialization();
        let mut required =
            vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(size);
        let stage = parts.info(&specialization).push_next(&mut required);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.handle());
        // SAFETY: the create info and all that it names are alive.
        let created = unsafe { self.device().create_compute_pipelines(Default::default(), &[info], None) };
        Pipeline::new(&layout, vk::PipelineBindPoint::COMPUTE, created)
    }

    /// The products of cooperative matrices that the device offers.
    pub fn matrix_products(&self) -> Result<Vec<vk::CooperativeMatrixPropertiesKHR<'static>>> {
        let functions = khr::cooperative_matrix::Instance::new(self.entry(), self.instance());
        // SAFETY: the physical device belongs to the instance.
        let products = unsafe { functions.get_physical_device_cooperative_matrix_properties(self.physical_device()) }?;
        let detached = |it: &vk::CooperativeMatrixPropertiesKHR| vk::CooperativeMatrixPropertiesKHR {
            m_size: it.m_size,
            n_size: it.n_size,
            k_size: it.k_size,
            a_type: it.a_type,
            b_type: it.b_type,
            c_type: it.c_type,
            result_type: it.result_type,
            saturating_accumulation: it.saturating_accumulation,
            scope: it.scope,
            ..Default::default()
        };
        Ok(products.iter().map(detached).collect())
    }
}
