//! `VkDescriptorSet`.

use std::cell::UnsafeCell;

use super::layout::DescriptorSetLayout;
use super::slot::Slot;
use super::update::SetMemory;
use crate::abi::*;
use crate::device::Device;

pub(crate) struct DescriptorSet {
    layout: Shared<DescriptorSetLayout>,
    slots: Box<[UnsafeCell<Slot>]>,
    variable_count: u32,
    /// Its place in its pool.
    pub(super) index: usize,
}

object!(DescriptorSet, vk::DescriptorSet);

// SAFETY: the application orders all accesses to one descriptor, and slots are plain bytes.
unsafe impl Sync for DescriptorSet {}

impl DescriptorSet {
    pub(super) fn new(layout: Shared<DescriptorSetLayout>, variable_count: u32, index: usize) -> Self {
        let mut slots = vec![Slot::default(); layout.slot_count(variable_count)];
        layout.initialize(&mut slots, variable_count);
        Self { layout, slots: slots.into_iter().map(UnsafeCell::new).collect(), variable_count, index }
    }

    /// The host memory that a set takes.
    pub(super) fn bytes(layout: &DescriptorSetLayout, variable_count: u32) -> usize {
        size_of::<Self>() + size_of::<Header>() + layout.slot_count(variable_count) * size_of::<Slot>()
    }

    /// The address that shaders read the set at.
    pub fn address(&self) -> u64 {
        self.slots.as_ptr() as u64
    }

    /// The dynamic buffers, before their dynamic offsets.
    pub fn dynamic_buffers(&self) -> &[UnsafeCell<Slot>] {
        &self.slots[self.layout.dynamic_slots()]
    }

    pub fn memory(&self) -> SetMemory<'_> {
        SetMemory::shared(&self.layout, &self.slots, self.variable_count)
    }
}

pub(crate) unsafe fn vk_update_descriptor_sets(
    _: &Device,
    writes: &[vk::WriteDescriptorSet],
    copies: &[vk::CopyDescriptorSet],
) {
    // The spec puts all writes before all copies.
    // SAFETY: valid usage makes the sets alive, each write valid for its set, and the written descriptors unused.
    unsafe {
        for write in writes {
            DescriptorSet::get(write.dst_set).memory().write(write);
        }
        for copy in copies {
            DescriptorSet::get(copy.dst_set).memory().copy_from(DescriptorSet::get(copy.src_set).memory(), copy);
        }
    }
}
