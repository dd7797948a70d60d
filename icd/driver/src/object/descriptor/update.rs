//! Writes and copies descriptors.

use std::cell::UnsafeCell;

use swrast_state::descriptor::{BufferDescriptor, ImageDescriptor, StructureDescriptor};
use swrast_state::lifeline::Token;

use super::layout::{DescriptorSetLayout, LayoutBinding};
use super::slot::{Slot, null_image};
use crate::abi::*;
use crate::object::acceleration_structure::AccelerationStructure;
use crate::object::buffer::{Buffer, BufferView};
use crate::object::image_view::ImageView;
use crate::object::sampler::Sampler;

/// The descriptors of an allocated or a pushed set.
#[derive(Clone, Copy)]
pub(crate) struct SetMemory<'a> {
    layout: &'a DescriptorSetLayout,
    slots: &'a [UnsafeCell<Slot>],
    variable_count: u32,
}

/// One array element of a binding: a descriptor, or a byte of an inline uniform block.
struct Element<'a> {
    binding: &'a LayoutBinding,
    address: *mut u8,
}

impl Element<'_> {
    /// Stores a descriptor. An immutable sampler stays as it is.
    ///
    /// # Safety
    /// The element is a descriptor that nothing else is using.
    unsafe fn store(&self, descriptor: Slot) {
        // SAFETY: descriptors are whole slots, and the caller has this one to itself.
        let slot = unsafe { &mut *self.address.cast::<Slot>() };
        if self.binding.immutable_samplers.is_empty() {
            *slot = descriptor;
        } else {
            bytemuck::cast_mut::<_, ImageDescriptor>(slot).view = bytemuck::cast::<_, ImageDescriptor>(descriptor).view;
        }
    }
}

impl<'a> SetMemory<'a> {
    pub(super) fn shared(layout: &'a DescriptorSetLayout, slots: &'a [UnsafeCell<Slot>], variable_count: u32) -> Self {
        assert_eq!(slots.len(), layout.slot_count(variable_count));
        Self { layout, slots, variable_count }
    }

    /// A set with no variable-sized binding.
    pub fn exclusive(layout: &'a DescriptorSetLayout, slots: &'a mut [Slot]) -> Self {
        // SAFETY: `UnsafeCell` is transparent, and the slots are borrowed exclusively.
        Self::shared(layout, unsafe { &*(std::ptr::from_mut(slots) as *const [UnsafeCell<Slot>]) }, 0)
    }

    /// The elements from one on. As the rule for consecutive updates says, they go on into the following bindings.
    fn elements(self, binding: u32, first: u32) -> impl Iterator<Item = Element<'a>> {
        let start = self.layout.bindings.partition_point(|found| found.place.number < binding);
        let mut bindings = &self.layout.bindings[start..];
        let mut index = first;
        let base = UnsafeCell::raw_get(self.slots.as_ptr()).cast::<u8>();
        std::iter::from_fn(move || {
            loop {
                let (binding, rest) = bindings.split_first()?;
                let count = binding.count(self.variable_count);
                if index < count {
                    let address = base.wrapping_add(binding.byte_offset() + index as usize * binding.element_size());
                    index += 1;
                    return Some(Element { binding, address });
                }
                (bindings, index) = (rest, index - count);
            }
        })
    }

    /// Writes the descriptors that `entry` finds in `data`.
    ///
    /// # Safety
    /// The entry matches the layout, `data` holds what it describes, and nothing else uses those descriptors.
    pub unsafe fn write_entry(self, entry: &vk::DescriptorUpdateTemplateEntry, data: *const u8) {
        let elements = self.elements(entry.dst_binding, entry.dst_array_element).take(entry.descriptor_count as usize);
        for (index, element) in elements.enumerate() {
            // SAFETY: `data` has an item at each of the entry's strides, `elements` stays inside the set, and nothing
            // else uses these descriptors.
            unsafe {
                if entry.descriptor_type == vk::DescriptorType::INLINE_UNIFORM_BLOCK {
                    *element.address = *data.add(entry.offset + index);
                } else {
                    let source = data.add(entry.offset + index * entry.stride);
                    element.store(descriptor(entry.descriptor_type, source, element.binding));
                }
            }
        }
    }

    /// # Safety
    /// `write` is valid for this set, and nothing else uses the descriptors that it names.
    pub unsafe fn write(self, write: &vk::WriteDescriptorSet) {
        let (data, stride) = match Source::of(write.descriptor_type) {
            Source::Image => (write.p_image_info.cast(), size_of::<vk::DescriptorImageInfo>()),
            Source::Buffer => (write.p_buffer_info.cast(), size_of::<vk::DescriptorBufferInfo>()),
            Source::TexelBuffer => (write.p_texel_buffer_view.cast(), size_of::<vk::BufferView>()),
            Source::Structure => {
                // SAFETY: the chain of a valid write is well formed.
                let list = unsafe { find::<vk::WriteDescriptorSetAccelerationStructureKHR>(write.p_next) };
                let handles = list.expect("a write of acceleration structures has none").p_acceleration_structures;
                (handles.cast(), size_of::<vk::AccelerationStructureKHR>())
            }
            Source::Bytes => {
                // SAFETY: the chain of a valid write is well formed.
                let block = unsafe { find::<vk::WriteDescriptorSetInlineUniformBlock>(write.p_next) };
                (block.expect("an inline uniform block write has no data").p_data.cast(), 1)
            }
        };
        let entry = vk::DescriptorUpdateTemplateEntry {
            dst_binding: write.dst_binding,
            dst_array_element: write.dst_array_element,
            descriptor_count: write.descriptor_count,
            descriptor_type: write.descriptor_type,
            offset: 0,
            stride,
        };
        // SAFETY: the array that the type selects has `descriptor_count` items.
        unsafe { self.write_entry(&entry, data) }
    }

    /// Copies descriptors from `source` into this set.
    ///
    /// # Safety
    /// Nothing else uses the descriptors that `copy` writes, or writes those that it reads.
    pub unsafe fn copy_from(self, source: SetMemory, copy: &vk::CopyDescriptorSet) {
        let sources = source.elements(copy.src_binding, copy.src_array_element);
        let targets = self.elements(copy.dst_binding, copy.dst_array_element);
        for (source, target) in sources.zip(targets).take(copy.descriptor_count as usize) {
            // The counts and indices of an inline uniform block are in bytes.
            let is_byte = source.binding.element_size().min(target.binding.element_size()) == 1;
            // SAFETY: `elements` stays inside each set, no more is touched than the smaller element has, and the
            // caller excludes races.
            unsafe {
                if is_byte {
                    *target.address = *source.address;
                } else {
                    target.store(source.address.cast::<Slot>().read());
                }
            }
        }
    }
}

/// What the application gives to describe a descriptor.
enum Source {
    Image,
    Buffer,
    TexelBuffer,
    Structure,
    Bytes,
}

impl Source {
    fn of(descriptor_type: vk::DescriptorType) -> Self {
        use vk::DescriptorType as Type;
        match descriptor_type {
            Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => Self::Buffer,
            Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC => Self::Buffer,
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => Self::TexelBuffer,
            Type::ACCELERATION_STRUCTURE_KHR => Self::Structure,
            Type::INLINE_UNIFORM_BLOCK => Self::Bytes,
            _ => Self::Image,
        }
    }
}

/// # Safety
/// `source` points to the structure that goes with the type. The handles that the type uses are null or alive.
unsafe fn descriptor(descriptor_type: vk::DescriptorType, source: *const u8, binding: &LayoutBinding) -> Slot {
    use vk::DescriptorType as Type;
    let mut image = null_image(binding.has_tokens);
    // SAFETY: `source` points to the structure that the type selects, which is read without alignment. Handles that the
    // type ignores may be anything, and are not looked at.
    unsafe {
        match Source::of(descriptor_type) {
            Source::Buffer => {
                let info = source.cast::<vk::DescriptorBufferInfo>().read_unaligned();
                let Some(buffer) = Buffer::optional(info.buffer) else {
                    return bytemuck::cast(BufferDescriptor { token: Token::NULL, ..BufferDescriptor::default() });
                };
                let (address, size) = (buffer.address(info.offset), buffer.range(info.offset, info.range));
                let size = size.min(u32::MAX.into()) as u32;
                return bytemuck::cast(BufferDescriptor {
                    address: address as u64,
                    size,
                    token: buffer.lifeline.token(),
                });
            }
            Source::TexelBuffer => {
                if let Some(view) = BufferView::optional(source.cast::<vk::BufferView>().read_unaligned()) {
                    image.view = view.lifeline.reference(&view.record);
                }
            }
            Source::Structure => {
                let place =
                    AccelerationStructure::place(source.cast::<vk::AccelerationStructureKHR>().read_unaligned());
                return bytemuck::cast(StructureDescriptor { address: place.address as u64, padding: 0 });
            }
            Source::Image | Source::Bytes => {
                let info = source.cast::<vk::DescriptorImageInfo>().read_unaligned();
                if descriptor_type != Type::SAMPLER
                    && let Some(view) = ImageView::optional(info.image_view)
                {
                    image.view = view.lifeline.reference(&view.record);
                }
                if matches!(descriptor_type, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER)
                    && binding.immutable_samplers.is_empty()
                    && let Some(sampler) = Sampler::optional(info.sampler)
                {
                    image.sampler = sampler.lifeline.reference(&sampler.record);
                }
            }
        }
    }
    bytemuck::cast(image)
}
