//! `VkDescriptorUpdateTemplate`.

use std::ffi::c_void;

use super::set::DescriptorSet;
use super::update::SetMemory;
use crate::abi::*;
use crate::device::Device;

pub(crate) struct DescriptorUpdateTemplate {
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Meaningful only for push descriptors.
    pub bind_point: vk::PipelineBindPoint,
}

object!(DescriptorUpdateTemplate, vk::DescriptorUpdateTemplate);

impl DescriptorUpdateTemplate {
    /// # Safety
    /// The template matches the set, `data` holds what it describes, and nothing else uses those descriptors.
    pub unsafe fn apply(&self, set: SetMemory, data: *const c_void) {
        for entry in &self.entries {
            // SAFETY: each entry of a template that matches the set lies within its layout, and finds its part in
            // `data`.
            unsafe { set.write_entry(entry, data.cast()) };
        }
    }
}

pub(crate) unsafe fn vk_create_descriptor_update_template(
    _: &Device,
    info: &vk::DescriptorUpdateTemplateCreateInfo,
    out: &mut vk::DescriptorUpdateTemplate,
) -> Result<()> {
    // SAFETY: valid usage makes the entries an array of their count.
    let entries = unsafe { slice(info.p_descriptor_update_entries, info.descriptor_update_entry_count) };
    crate::host::ensure_room(size_of_val(entries))?;
    *out = DescriptorUpdateTemplate { entries: entries.to_vec(), bind_point: info.pipeline_bind_point }.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_descriptor_update_template(_: &Device, _: Destroyed<DescriptorUpdateTemplate>) {}

pub(crate) unsafe fn vk_update_descriptor_set_with_template(
    _: &Device,
    set: &DescriptorSet,
    template: &DescriptorUpdateTemplate,
    data: *const c_void,
) {
    // SAFETY: valid usage makes the template match the set, `data` hold what it describes, and those descriptors
    // unused.
    unsafe { template.apply(set.memory(), data) }
}
