//! Reads how a shader's bindings map to descriptor heaps and push data.

use std::ffi::c_void;

use swrast_state::layout::PipelineLayout;
use swrast_state::layout::mapping::{EmbeddedSampler, HeapDescriptors, HeapOffset, Index, Mapping, Place, Source};

use crate::abi::*;
use crate::device::DeviceState;
use crate::object::sampler;

/// The layout of a shader that uses heaps, from the chain of its create info.
///
/// # Safety
/// `next` is a valid chain.
pub(super) unsafe fn heap_layout(device: &DeviceState, next: *const c_void) -> Result<PipelineLayout> {
    // SAFETY: in a valid chain, the mappings are as many as their count says.
    let infos = unsafe {
        let info = find::<vk::ShaderDescriptorSetAndBindingMappingInfoEXT>(next);
        info.map_or(&[][..], |info| slice(info.p_mappings, info.mapping_count))
    };
    crate::host::ensure_room(infos.len() * size_of::<Mapping>())?;
    let mapping = |info: &vk::DescriptorSetAndBindingMappingEXT| {
        Ok(Mapping {
            set: info.descriptor_set,
            first_binding: info.first_binding,
            binding_count: info.binding_count,
            resource_mask: info.resource_mask.0,
            // SAFETY: the mapping is part of a valid chain.
            source: unsafe { source(info) }?,
        })
    };
    layout_of(device, infos.iter().map(mapping).collect::<Result<_>>()?)
}

/// The layout with these mappings, whose embedded samplers get their keys on this device.
pub(super) fn layout_of(device: &DeviceState, mut mappings: Vec<Mapping>) -> Result<PipelineLayout> {
    let catalogue = device.catalogue()?;
    for sampler in mappings.iter_mut().filter_map(Mapping::embedded_sampler) {
        sampler.key = catalogue.sampler(&sampler.state)?;
    }
    Ok(PipelineLayout { sets: Vec::new(), mappings: Some(mappings) })
}

fn offset(start: u32, array_stride: u32, index: Index, index_stride: u32) -> HeapOffset {
    HeapOffset { start, array_stride, index, index_stride }
}

/// # Safety
/// `info` is valid.
unsafe fn source(info: &vk::DescriptorSetAndBindingMappingEXT) -> Result<Source> {
    use vk::DescriptorMappingSourceEXT as Kind;
    let (data, indirect) = (&info.source_data, |push_offset, offset| Place::Indirect { push_offset, offset });
    // SAFETY: the source says which member of the union is set, and an embedded sampler's info is null or valid.
    unsafe {
        let descriptors = |main, sampler, combined: vk::Bool32, embedded: *const vk::SamplerCreateInfo| {
            let embed = |info| EmbeddedSampler { key: Default::default(), state: sampler::state(info) };
            let (has_combined_index, embedded_sampler) = (combined != vk::FALSE, embedded.as_ref().map(embed));
            Source::Descriptors(HeapDescriptors { main, sampler, has_combined_index, embedded_sampler })
        };
        Ok(match info.source {
            Kind::HEAP_WITH_CONSTANT_OFFSET => {
                let it = data.constant_offset;
                let main = offset(it.heap_offset, it.heap_array_stride, Index::None, 0);
                let sampler = offset(it.sampler_heap_offset, it.sampler_heap_array_stride, Index::None, 0);
                descriptors(main, sampler, vk::FALSE, it.p_embedded_sampler)
            }
            Kind::HEAP_WITH_PUSH_INDEX => {
                let (it, index) = (data.push_index, |offset| Index::Shared(Place::PushData(offset)));
                let main = offset(it.heap_offset, it.heap_array_stride, index(it.push_offset), it.heap_index_stride);
                let (start, stride) = (it.sampler_heap_offset, it.sampler_heap_array_stride);
                let sampler = offset(start, stride, index(it.sampler_push_offset), it.sampler_heap_index_stride);
                descriptors(main, sampler, it.use_combined_image_sampler_index, it.p_embedded_sampler)
            }
            Kind::HEAP_WITH_SHADER_RECORD_INDEX => {
                let (it, index) = (data.shader_record_index, |offset| Index::Shared(Place::ShaderRecord(offset)));
                let (own, samplers) = (index(it.shader_record_offset), index(it.sampler_shader_record_offset));
                let main = offset(it.heap_offset, it.heap_array_stride, own, it.heap_index_stride);
                let (start, stride) = (it.sampler_heap_offset, it.sampler_heap_array_stride);
                let sampler = offset(start, stride, samplers, it.sampler_heap_index_stride);
                descriptors(main, sampler, it.use_combined_image_sampler_index, it.p_embedded_sampler)
            }
            Kind::HEAP_WITH_INDIRECT_INDEX => {
                let it = data.indirect_index;
                let own = Index::Shared(indirect(it.push_offset, it.address_offset));
                let samplers = Index::Shared(indirect(it.sampler_push_offset, it.sampler_address_offset));
                let main = offset(it.heap_offset, it.heap_array_stride, own, it.heap_index_stride);
                let (start, stride) = (it.sampler_heap_offset, it.sampler_heap_array_stride);
                let sampler = offset(start, stride, samplers, it.sampler_heap_index_stride);
                descriptors(main, sampler, it.use_combined_image_sampler_index, it.p_embedded_sampler)
            }
            Kind::HEAP_WITH_INDIRECT_INDEX_ARRAY => {
                let it = data.indirect_index_array;
                let own = Index::PerElement(indirect(it.push_offset, it.address_offset));
                let samplers = Index::PerElement(indirect(it.sampler_push_offset, it.sampler_address_offset));
                let main = offset(it.heap_offset, 0, own, it.heap_index_stride);
                let sampler = offset(it.sampler_heap_offset, 0, samplers, it.sampler_heap_index_stride);
                descriptors(main, sampler, it.use_combined_image_sampler_index, it.p_embedded_sampler)
            }
            Kind::RESOURCE_HEAP_DATA => {
                Source::HeapData { offset: data.heap_data.heap_offset, push_offset: data.heap_data.push_offset }
            }
            Kind::PUSH_DATA => Source::Data(Place::PushData(data.push_data_offset)),
            Kind::SHADER_RECORD_DATA => Source::Data(Place::ShaderRecord(data.shader_record_data_offset)),
            Kind::PUSH_ADDRESS => Source::Address(Place::PushData(data.push_address_offset)),
            Kind::SHADER_RECORD_ADDRESS => Source::Address(Place::ShaderRecord(data.shader_record_address_offset)),
            Kind::INDIRECT_ADDRESS => {
                Source::Address(indirect(data.indirect_address.push_offset, data.indirect_address.address_offset))
            }
            Kind(other) => {
                return Err(Error::new(vk::Result::ERROR_UNKNOWN, format_args!("a mapping has the source {other}")));
            }
        })
    }
}
