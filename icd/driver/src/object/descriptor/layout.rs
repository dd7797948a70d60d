//! `VkDescriptorSetLayout`: gives each binding its place in a set.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;
use swrast_state::descriptor::{DESCRIPTOR_SIZE, ImageDescriptor, SetHeader};
use swrast_state::layout::{Binding, BindingStorage, SetLayout};

use super::slot::{Slot, null_image};
use crate::abi::*;
use crate::device::Device;
use crate::object::sampler::Sampler;
use crate::physical_device::limits::{MAX_INLINE_UNIFORM_BLOCK_SIZE, MAX_SET_DESCRIPTORS};

/// The dynamic buffers follow the header.
const FIRST_DYNAMIC_SLOT: usize = size_of::<SetHeader>() / size_of::<Slot>();

/// A binding that has at least one descriptor.
pub(crate) struct LayoutBinding {
    pub place: Binding,
    descriptor_type: vk::DescriptorType,
    pub immutable_samplers: Vec<Shared<Sampler>>,
    /// Whether its descriptors hold [tokens](swrast_state::lifeline), as they do under the bounds check.
    pub has_tokens: bool,
}

impl LayoutBinding {
    /// The offset of element 0 from the start of the set.
    pub fn byte_offset(&self) -> usize {
        let table = if self.place.storage == BindingStorage::DynamicBuffers { FIRST_DYNAMIC_SLOT } else { 0 };
        table * size_of::<Slot>() + self.place.offset as usize
    }

    /// The bytes of one array element.
    pub fn element_size(&self) -> usize {
        if self.place.storage == BindingStorage::InlineUniformBlock { 1 } else { size_of::<Slot>() }
    }

    /// The array length in a set that was allocated with this variable count.
    pub fn count(&self, variable_count: u32) -> u32 {
        if self.place.variable_count { variable_count.min(self.place.count) } else { self.place.count }
    }

    fn slots(&self, variable_count: u32) -> Range<usize> {
        let first = self.byte_offset() / size_of::<Slot>();
        // Shaders clamp an index to a valid element, so there is always one.
        first..first + (self.count(variable_count).max(1) as usize * self.element_size()).div_ceil(size_of::<Slot>())
    }

    fn may_hold_images(&self) -> bool {
        use vk::DescriptorType as Type;
        self.place.storage == BindingStorage::Descriptors
            && !matches!(
                self.descriptor_type,
                Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER | Type::ACCELERATION_STRUCTURE_KHR
            )
    }
}

pub(crate) struct DescriptorSetLayout {
    /// In order of number.
    pub bindings: Vec<LayoutBinding>,
    dynamic_buffers: usize,
    /// Under the bounds check, a hash that equal layouts share. Otherwise zero.
    pub signature: u64,
}

object!(DescriptorSetLayout, vk::DescriptorSetLayout);

impl DescriptorSetLayout {
    /// # Safety
    /// `info` is valid.
    unsafe fn new(info: &vk::DescriptorSetLayoutCreateInfo) -> Result<Self> {
        crate::host::ensure_room(info.binding_count as usize * size_of::<LayoutBinding>())?;
        // SAFETY: `info` is valid, and the references into it end with this function.
        let mut declared: Vec<_> = unsafe { declared_bindings(info) }.collect();
        if descriptor_total(declared.iter().map(|(binding, _)| *binding)) > MAX_SET_DESCRIPTORS.into() {
            let cause = format!("a descriptor set can hold at most {MAX_SET_DESCRIPTORS} descriptors");
            return Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, cause));
        }
        // The application may list bindings in any order, and one without descriptors only reserves its number.
        declared.retain(|(binding, _)| binding.descriptor_count > 0);
        declared.sort_unstable_by_key(|(binding, _)| binding.binding);

        // Dynamic buffers have a table of their own, which is copied at binding to add the offsets. The rest follow it.
        let dynamic =
            declared.iter().filter(|(binding, _)| storage(binding.descriptor_type) == BindingStorage::DynamicBuffers);
        let dynamic_buffers: usize = dynamic.map(|(binding, _)| binding.descriptor_count as usize).sum();
        let mut dynamic_end = 0;
        // Pushed descriptors and embedded samplers are the driver's to keep, even beside descriptor buffers.
        use vk::DescriptorSetLayoutCreateFlags as Flags;
        let is_raw = info.flags.contains(Flags::DESCRIPTOR_BUFFER_EXT)
            && !info.flags.intersects(Flags::PUSH_DESCRIPTOR_KHR | Flags::EMBEDDED_IMMUTABLE_SAMPLERS_EXT);
        let mut set_end = if is_raw { 0 } else { (FIRST_DYNAMIC_SLOT + dynamic_buffers) as u32 * DESCRIPTOR_SIZE };
        let mut bindings = Vec::with_capacity(declared.len());
        for (binding, flags) in declared {
            let (descriptor_type, count) = (binding.descriptor_type, binding.descriptor_count);
            let storage = storage(descriptor_type);
            let end = if storage == BindingStorage::DynamicBuffers { &mut dynamic_end } else { &mut set_end };
            // In a descriptor buffer nothing is allocated, and the buffer's end is what bounds a variable count.
            let variable_count = flags.contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT) && !is_raw;
            // Such a descriptor has to be valid only if an invocation really uses it.
            let may_be_stale = variable_count
                || is_raw
                || flags.contains(vk::DescriptorBindingFlags::PARTIALLY_BOUND)
                || descriptor_type == vk::DescriptorType::MUTABLE_EXT;
            let place =
                Binding { number: binding.binding, storage, offset: *end, count, variable_count, may_be_stale, is_raw };
            *end += slot_count(binding) * DESCRIPTOR_SIZE;
            let immutable_samplers = match descriptor_type {
                // SAFETY: for these types the pointer is null or points to `count` live samplers.
                vk::DescriptorType::SAMPLER | vk::DescriptorType::COMBINED_IMAGE_SAMPLER => unsafe {
                    let samplers = slice(binding.p_immutable_samplers, count);
                    crate::host::ensure_room(size_of_val(samplers))?;
                    samplers.iter().map(|&handle| Sampler::share(handle)).collect()
                },
                _ => Vec::new(),
            };
            bindings.push(LayoutBinding {
                place,
                descriptor_type,
                immutable_samplers,
                has_tokens: swrast_checks::enabled().bounds,
            });
        }
        let checked = bindings.iter().filter(|binding| binding.has_tokens);
        let signature = checked.fold(0, |hash, it| FxBuildHasher.hash_one((hash, it.place, it.descriptor_type)));
        Ok(Self { bindings, dynamic_buffers, signature })
    }

    /// What the shader compiler needs to know. Each shader keeps a copy; without room for it, this unwinds.
    pub fn places(&self) -> SetLayout {
        crate::host::ensure_room(self.bindings.len() * size_of::<Binding>()).unwrap_or_else(|error| error.unwind());
        SetLayout { bindings: self.bindings.iter().map(|binding| binding.place).collect() }
    }

    /// The slots that hold the dynamic buffers, in the order of their dynamic offsets.
    pub fn dynamic_slots(&self) -> Range<usize> {
        FIRST_DYNAMIC_SLOT..FIRST_DYNAMIC_SLOT + self.dynamic_buffers
    }

    /// The size of a set.
    pub fn slot_count(&self, variable_count: u32) -> usize {
        let last = self.bindings.iter().rfind(|binding| binding.place.storage != BindingStorage::DynamicBuffers);
        last.map_or(self.dynamic_slots().end, |binding| binding.slots(variable_count).end)
    }

    /// The bytes that a set takes in a descriptor buffer, with the greatest variable count.
    pub fn raw_size(&self) -> u64 {
        let last = self.bindings.last().filter(|binding| binding.place.is_raw);
        last.map_or(0, |binding| (binding.slots(0).end * size_of::<Slot>()) as u64)
    }

    /// Makes zeroed slots into a set of null descriptors. Zeros that are tokens stay, and mean "never written".
    pub fn initialize(&self, slots: &mut [Slot], variable_count: u32) {
        slots[0] = bytemuck::cast(SetHeader { variable_count, ..SetHeader::default() });
        for binding in self.bindings.iter().filter(|binding| binding.may_hold_images() && !binding.has_tokens) {
            slots[binding.slots(variable_count)].fill(bytemuck::cast(null_image(false)));
        }
        self.write_immutable_samplers(slots, variable_count);
    }

    /// Puts the immutable samplers into a set, and leaves its images as they are.
    pub fn write_immutable_samplers(&self, slots: &mut [Slot], variable_count: u32) {
        for binding in self.bindings.iter().filter(|binding| !binding.immutable_samplers.is_empty()) {
            for (slot, sampler) in slots[binding.slots(variable_count)].iter_mut().zip(&binding.immutable_samplers) {
                bytemuck::cast_mut::<_, ImageDescriptor>(slot).sampler = sampler.lifeline.reference(&sampler.record);
            }
        }
    }
}

fn storage(descriptor_type: vk::DescriptorType) -> BindingStorage {
    use vk::DescriptorType as Type;
    match descriptor_type {
        Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC => BindingStorage::DynamicBuffers,
        Type::INLINE_UNIFORM_BLOCK => BindingStorage::InlineUniformBlock,
        _ => BindingStorage::Descriptors,
    }
}

fn slot_count(binding: &vk::DescriptorSetLayoutBinding) -> u32 {
    match binding.descriptor_type {
        vk::DescriptorType::INLINE_UNIFORM_BLOCK => binding.descriptor_count.div_ceil(DESCRIPTOR_SIZE),
        _ => binding.descriptor_count,
    }
}

fn descriptor_total<'a>(bindings: impl Iterator<Item = &'a vk::DescriptorSetLayoutBinding<'a>>) -> u64 {
    bindings.map(|binding| u64::from(slot_count(binding))).sum()
}

/// Each binding with its flags.
///
/// # Safety
/// `info` is valid.
unsafe fn declared_bindings<'a>(
    info: &'a vk::DescriptorSetLayoutCreateInfo,
) -> impl Iterator<Item = (&'a vk::DescriptorSetLayoutBinding<'a>, vk::DescriptorBindingFlags)> + Clone {
    // SAFETY: in a valid info the chain is well formed, and both arrays are as long as their counts.
    let (bindings, flags) = unsafe {
        let flags = find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>(info.p_next);
        let flags = flags.map_or(&[][..], |flags| slice(flags.p_binding_flags, flags.binding_count));
        (slice(info.p_bindings, info.binding_count), flags)
    };
    bindings.iter().enumerate().map(|(index, binding)| (binding, flags.get(index).copied().unwrap_or_default()))
}

pub(crate) unsafe fn vk_create_descriptor_set_layout(
    _: &Device,
    info: &vk::DescriptorSetLayoutCreateInfo,
    out: &mut vk::DescriptorSetLayout,
) -> Result<()> {
    // SAFETY: valid usage makes the info's chain and arrays readable, and its immutable samplers alive.
    *out = unsafe { DescriptorSetLayout::new(info) }?.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_descriptor_set_layout(_: &Device, _: Destroyed<DescriptorSetLayout>) {}

pub(crate) unsafe fn vk_get_descriptor_set_layout_support(
    _: &Device,
    info: &vk::DescriptorSetLayoutCreateInfo,
    support: &mut vk::DescriptorSetLayoutSupport,
) {
    // SAFETY: valid usage makes the info's chain and arrays readable, and the output's chain writable.
    let (bindings, variable_support) = unsafe {
        (declared_bindings(info), find_mut::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>(support.p_next))
    };
    let total = descriptor_total(bindings.clone().map(|(binding, _)| binding));
    support.supported = (total <= MAX_SET_DESCRIPTORS.into()).into();
    if let Some(variable_support) = variable_support {
        let variable =
            bindings.clone().find(|(_, flags)| flags.contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT));
        variable_support.max_variable_descriptor_count = variable.map_or(0, |(binding, _)| {
            let room = u64::from(MAX_SET_DESCRIPTORS).saturating_sub(total - u64::from(slot_count(binding))) as u32;
            match binding.descriptor_type {
                vk::DescriptorType::INLINE_UNIFORM_BLOCK => MAX_INLINE_UNIFORM_BLOCK_SIZE.min(room * DESCRIPTOR_SIZE),
                _ => room,
            }
        });
    }
}
