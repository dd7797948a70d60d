//! Samplers and sampler YCbCr conversions.

use std::sync::OnceLock;

use swrast_checks::Lifeline;
use swrast_state::depth_stencil::CompareOp;
use swrast_state::descriptor::raw::Kind;
use swrast_state::lifeline::Fate;
use swrast_state::sampler::{
    self, AddressMode, ChromaLocation, Filter, Reduction, SamplerRecord, SamplerState, YcbcrModel,
};

use crate::abi::*;
use crate::device::Device;
use crate::device::catalogue::Listing;

/// A `VkSampler`.
pub(crate) struct Sampler {
    /// What descriptors point to.
    pub record: SamplerRecord,
    /// It lasts while a set layout has the sampler as an immutable one.
    pub lifeline: Lifeline,
    /// Set at its creation, if the device has descriptor buffers.
    pub listing: OnceLock<Listing>,
}
object!(Sampler, vk::Sampler);

/// A `VkSamplerYcbcrConversion`.
pub(crate) struct YcbcrConversion(sampler::YcbcrConversion);
object!(YcbcrConversion, vk::SamplerYcbcrConversion);

fn filter(linear: bool) -> Filter {
    if linear { Filter::Linear } else { Filter::Nearest }
}

fn address_mode(mode: vk::SamplerAddressMode) -> AddressMode {
    match mode {
        vk::SamplerAddressMode::MIRRORED_REPEAT => AddressMode::MirroredRepeat,
        vk::SamplerAddressMode::CLAMP_TO_EDGE => AddressMode::ClampToEdge,
        vk::SamplerAddressMode::CLAMP_TO_BORDER => AddressMode::ClampToBorder,
        vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE => AddressMode::MirrorClampToEdge,
        _ => AddressMode::Repeat,
    }
}

fn border_color(color: vk::BorderColor, custom: Option<&vk::SamplerCustomBorderColorCreateInfoEXT>) -> [u32; 4] {
    const ONE: u32 = 1.0f32.to_bits();
    match (color, custom) {
        (vk::BorderColor::FLOAT_OPAQUE_BLACK, _) => [0, 0, 0, ONE],
        (vk::BorderColor::INT_OPAQUE_BLACK, _) => [0, 0, 0, 1],
        (vk::BorderColor::FLOAT_OPAQUE_WHITE, _) => [ONE; 4],
        (vk::BorderColor::INT_OPAQUE_WHITE, _) => [1; 4],
        // SAFETY: every member of the union is four 32-bit words.
        (vk::BorderColor::FLOAT_CUSTOM_EXT | vk::BorderColor::INT_CUSTOM_EXT, Some(custom)) => unsafe {
            custom.custom_border_color.uint32
        },
        _ => [0; 4],
    }
}

/// # Safety
/// `info` is valid.
pub(crate) unsafe fn state(info: &vk::SamplerCreateInfo) -> SamplerState {
    // SAFETY: the chain of a valid info is well formed, and a conversion in it is alive. Only values are kept.
    let (custom_border, reduction, conversion) = unsafe {
        (
            find(info.p_next),
            find::<vk::SamplerReductionModeCreateInfo>(info.p_next),
            find::<vk::SamplerYcbcrConversionInfo>(info.p_next).and_then(|it| YcbcrConversion::optional(it.conversion)),
        )
    };
    SamplerState {
        mag_filter: filter(info.mag_filter == vk::Filter::LINEAR),
        min_filter: filter(info.min_filter == vk::Filter::LINEAR),
        mipmap_mode: filter(info.mipmap_mode == vk::SamplerMipmapMode::LINEAR),
        address_modes: [info.address_mode_u, info.address_mode_v, info.address_mode_w].map(address_mode),
        mip_lod_bias: info.mip_lod_bias,
        max_anisotropy: if info.anisotropy_enable == vk::FALSE { 1.0 } else { info.max_anisotropy },
        compare: (info.compare_enable != vk::FALSE).then(|| CompareOp::ALL[info.compare_op.as_raw() as usize]),
        min_lod: info.min_lod,
        max_lod: info.max_lod,
        border_color: border_color(info.border_color, custom_border),
        unnormalized_coordinates: info.unnormalized_coordinates != vk::FALSE,
        reduction: match reduction.map(|reduction| reduction.reduction_mode) {
            Some(vk::SamplerReductionMode::MIN) => Reduction::Min,
            Some(vk::SamplerReductionMode::MAX) => Reduction::Max,
            _ => Reduction::WeightedAverage,
        },
        seamless_cube_map: !info.flags.contains(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT),
        ycbcr: conversion.map(|conversion| conversion.0),
    }
}

pub(crate) unsafe fn vk_create_sampler(
    device: &Device,
    info: &vk::SamplerCreateInfo,
    out: &mut vk::Sampler,
) -> Result<()> {
    // SAFETY: valid usage makes the info valid.
    let record = SamplerRecord::new(&unsafe { state(info) });
    let sampler =
        Shared::new(Sampler { record, lifeline: Lifeline::new(Fate::SamplerDestroyed)?, listing: OnceLock::new() });
    if device.extensions.ext_descriptor_buffer {
        let listing = device.state.catalogue()?.list(Kind::Sampler, &sampler.record, &sampler.lifeline)?;
        sampler.listing.get_or_init(|| listing);
    }
    *out = sampler.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_sampler(_: &Device, _: Destroyed<Sampler>) {}

pub(crate) fn vk_create_sampler_ycbcr_conversion(
    _: &Device,
    info: &vk::SamplerYcbcrConversionCreateInfo,
    out: &mut vk::SamplerYcbcrConversion,
) -> Result<()> {
    let location = |location| match location {
        vk::ChromaLocation::MIDPOINT => ChromaLocation::Midpoint,
        _ => ChromaLocation::CositedEven,
    };
    let conversion = sampler::YcbcrConversion {
        model: match info.ycbcr_model {
            vk::SamplerYcbcrModelConversion::YCBCR_IDENTITY => YcbcrModel::YcbcrIdentity,
            vk::SamplerYcbcrModelConversion::YCBCR_709 => YcbcrModel::Ycbcr709,
            vk::SamplerYcbcrModelConversion::YCBCR_601 => YcbcrModel::Ycbcr601,
            vk::SamplerYcbcrModelConversion::YCBCR_2020 => YcbcrModel::Ycbcr2020,
            _ => YcbcrModel::RgbIdentity,
        },
        narrow_range: info.ycbcr_range == vk::SamplerYcbcrRange::ITU_NARROW,
        components: format::swizzles(info.components),
        chroma_offset: [info.x_chroma_offset, info.y_chroma_offset].map(location),
        chroma_filter: filter(info.chroma_filter == vk::Filter::LINEAR),
    };
    *out = YcbcrConversion(conversion).into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_sampler_ycbcr_conversion(_: &Device, _: Destroyed<YcbcrConversion>) {}
