//! Makes the [descriptors](swrast_state::descriptor::raw) that the application keeps in descriptor buffers and heaps.

use swrast_state::descriptor::StructureDescriptor;
use swrast_state::descriptor::raw::{Key, Kind, RawBuffer, RawImage};
use swrast_state::image::MAX_TEXEL_BUFFER_ELEMENTS;

use super::slot::Slot;
use crate::abi::*;
use crate::device::catalogue::Catalogue;

/// The address zero makes a null descriptor.
pub(super) fn buffer(address: u64, size: u64) -> Slot {
    bytemuck::cast(RawBuffer::new(address, if address == 0 { 0 } else { size.min(u32::MAX.into()) as u32 }))
}

/// The address zero makes a null descriptor, whatever the format.
pub(super) fn texel_buffer(catalogue: &Catalogue, address: u64, size: u64, format: vk::Format) -> Result<Slot> {
    if address == 0 {
        return Ok(bytemuck::cast(RawBuffer::of_texels(0, 0, Kind::TexelFormat.null())));
    }
    let format = format::require(format)?;
    let texels = (size / u64::from(format.block_size())).min(MAX_TEXEL_BUFFER_ELEMENTS.into()) as u32;
    Ok(bytemuck::cast(RawBuffer::of_texels(address, texels, catalogue.texel_format(format)?)))
}

pub(super) fn image(view: Option<Key>, sampler: Option<Key>) -> Slot {
    let (view, sampler) = (view.unwrap_or(Kind::View.null()), sampler.unwrap_or(Kind::Sampler.null()));
    bytemuck::cast(RawImage { view, sampler, padding: 0 })
}

pub(super) fn structure(address: u64) -> Slot {
    bytemuck::cast(StructureDescriptor { address, padding: 0 })
}

pub(super) fn unknown_type(descriptor_type: vk::DescriptorType) -> Error {
    Error::new(vk::Result::ERROR_UNKNOWN, format_args!("a descriptor of the type {descriptor_type:?} has no bytes"))
}

/// Gives the application as much of a descriptor as it has room for.
pub(super) fn write(descriptor: Slot, out: &mut [u8]) {
    let length = out.len().min(size_of::<Slot>());
    out[..length].copy_from_slice(&bytemuck::bytes_of(&descriptor)[..length]);
}

/// What the commands answer that belong to the capture and replay of descriptors.
pub(super) fn no_capture() -> Result<()> {
    Err(Error::new(vk::Result::ERROR_UNKNOWN, "the capture and replay of descriptors is not offered"))
}
