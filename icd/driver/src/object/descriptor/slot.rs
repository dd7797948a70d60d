//! The room for one descriptor.

use bytemuck::{Pod, Zeroable};
use swrast_state::descriptor::{DESCRIPTOR_SIZE, ImageDescriptor};
use swrast_state::image::EMPTY_VIEW;
use swrast_state::lifeline::Token;
use swrast_state::sampler::DEFAULT_SAMPLER;

/// The room for one descriptor of any type.
#[repr(C, align(16))]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub(crate) struct Slot([u8; DESCRIPTOR_SIZE as usize]);

/// The address of a record, as descriptors hold it.
fn address_of<T>(record: &T) -> u64 {
    std::ptr::from_ref(record) as u64
}

/// An image descriptor that reads as zero.
pub(crate) fn null_image(has_tokens: bool) -> ImageDescriptor {
    if has_tokens {
        return ImageDescriptor { view: Token::NULL.0.into(), sampler: Token::NULL_SAMPLER.0.into() };
    }
    ImageDescriptor { view: address_of(&EMPTY_VIEW), sampler: address_of(&DEFAULT_SAMPLER) }
}
