//! `VkDescriptorPool`.
//!
//! A set has an allocation of its own, so a pool never fragments and runs out only at `maxSets`.

use super::layout::DescriptorSetLayout;
use super::set::DescriptorSet;
use crate::abi::*;
use crate::device::Device;

pub(crate) struct DescriptorPool {
    sets: Vec<Option<Shared<DescriptorSet>>>,
    /// The indices of the gaps in `sets`.
    free: Vec<usize>,
    max_sets: usize,
}

object!(DescriptorPool, vk::DescriptorPool);

impl DescriptorPool {
    fn allocate(&mut self, layout: Shared<DescriptorSetLayout>, variable_count: u32) -> Result<vk::DescriptorSet> {
        let index = self.free.last().copied().unwrap_or(self.sets.len());
        if index >= self.max_sets {
            return Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY.into());
        }
        if self.free.is_empty() {
            self.sets.try_reserve(1)?;
            // Freeing a set cannot fail, so its gap gets its room now.
            self.free.try_reserve(self.sets.len() + 1)?;
        }
        let set = Shared::new(DescriptorSet::new(layout, variable_count, index));
        let handle = set.handle();
        match self.free.pop() {
            Some(index) => self.sets[index] = Some(set),
            None => self.sets.push(Some(set)),
        }
        Ok(handle)
    }

    /// # Safety
    /// Each handle is null or a live set of this pool, and is not used again.
    unsafe fn free(&mut self, handles: &[vk::DescriptorSet]) {
        for &handle in handles {
            // SAFETY: the set is alive until the next line.
            let Some(index) = unsafe { DescriptorSet::optional(handle) }.map(|set| set.index) else { continue };
            self.sets[index] = None;
            self.free.push(index);
        }
    }
}

pub(crate) fn vk_create_descriptor_pool(
    _: &Device,
    info: &vk::DescriptorPoolCreateInfo,
    out: &mut vk::DescriptorPool,
) -> Result<()> {
    *out = DescriptorPool { sets: Vec::new(), free: Vec::new(), max_sets: info.max_sets as usize }.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_descriptor_pool(_: &Device, _: Destroyed<DescriptorPool>) {}

pub(crate) fn vk_reset_descriptor_pool(
    _: &Device,
    pool: &mut DescriptorPool,
    _: vk::DescriptorPoolResetFlags,
) -> Result<()> {
    pool.sets.clear();
    pool.free.clear();
    Ok(())
}

pub(crate) unsafe fn vk_allocate_descriptor_sets(
    _: &Device,
    info: &vk::DescriptorSetAllocateInfo,
    out: *mut vk::DescriptorSet,
) -> Result<()> {
    // SAFETY: valid usage makes the arrays and handles valid, and the pool is externally synchronised.
    unsafe {
        let pool = DescriptorPool::get_mut(info.descriptor_pool);
        let counts = find::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>(info.p_next);
        let counts = counts.map_or(&[][..], |counts| slice(counts.p_descriptor_counts, counts.descriptor_set_count));
        let out = slice_mut(out, info.descriptor_set_count);
        let layouts = slice(info.p_set_layouts, info.descriptor_set_count).iter().enumerate();
        let sets = layouts.map(|(index, &layout)| (index, layout, counts.get(index).copied().unwrap_or(0)));
        out.fill(vk::DescriptorSet::null());
        let bytes =
            sets.clone().map(|(_, layout, count)| DescriptorSet::bytes(DescriptorSetLayout::get(layout), count));
        crate::host::ensure_room(bytes.sum())?;
        for (index, layout, variable_count) in sets {
            match pool.allocate(DescriptorSetLayout::share(layout), variable_count) {
                Ok(set) => out[index] = set,
                Err(error) => {
                    // The spec wants all or nothing: after a failure, every handle is null.
                    pool.free(&out[..index]);
                    out.fill(vk::DescriptorSet::null());
                    return Err(error);
                }
            }
        }
    }
    Ok(())
}

pub(crate) unsafe fn vk_free_descriptor_sets(
    _: &Device,
    pool: &mut DescriptorPool,
    sets: &[vk::DescriptorSet],
) -> Result<()> {
    // SAFETY: valid usage makes each handle null or a live set of this pool, and forbids using a freed set.
    unsafe { pool.free(sets) };
    Ok(())
}
