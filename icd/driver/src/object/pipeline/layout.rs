//! `VkPipelineLayout`.

use swrast_state::descriptor::MAX_SETS;

use crate::abi::*;
use crate::device::Device;
use crate::object::descriptor::DescriptorSetLayout;

/// Push constant ranges play no part: every stage sees one block.
pub(crate) struct PipelineLayout {
    /// Layouts with independent sets may leave some out.
    pub sets: Vec<Option<Shared<DescriptorSetLayout>>>,
}

object!(PipelineLayout, vk::PipelineLayout);

impl PipelineLayout {
    /// # Safety
    /// Each handle is null or alive.
    pub unsafe fn new(sets: &[vk::DescriptorSetLayout]) -> Result<Self> {
        if sets.len() > MAX_SETS {
            let cause = format!("a layout has {} descriptor sets, and the limit is {MAX_SETS}", sets.len());
            return Err(Error::new(vk::Result::ERROR_UNKNOWN, cause));
        }
        // SAFETY: each handle is null or alive, and the layout takes references of its own.
        Ok(Self { sets: sets.iter().map(|&set| unsafe { DescriptorSetLayout::share_optional(set) }).collect() })
    }

    /// What the shader compiler needs to know.
    pub fn places(&self) -> swrast_state::layout::PipelineLayout {
        let sets = self.sets.iter().map(|set| set.as_ref().map(|set| set.places()).unwrap_or_default());
        swrast_state::layout::PipelineLayout::of_sets(sets.collect())
    }
}

pub(crate) unsafe fn vk_create_pipeline_layout(
    _: &Device,
    info: &vk::PipelineLayoutCreateInfo,
    out: &mut vk::PipelineLayout,
) -> Result<()> {
    // SAFETY: valid usage makes the set layouts an array of their count, each null or alive.
    *out = unsafe { PipelineLayout::new(slice(info.p_set_layouts, info.set_layout_count)) }?.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_pipeline_layout(_: &Device, _: Destroyed<PipelineLayout>) {}
