//! Formats that a [`Codec`] decodes, filtered in floating point.

use swrast_format::{Channel, Format, Numeric};
use swrast_simd::{Addresses, F32x8, I32x8, Simd, outline};

use super::{Call, Color, Kernel, Products, Taps, Weights, addresses, load_narrow, point_addresses, weighted_sum};
use crate::Codec;

/// One format of 1, 2, 4 or 8 bytes, by its raw value. The compiler folds its codec.
pub(in crate::sample) struct Packed<const FORMAT: i32>;

impl<const FORMAT: i32> Packed<FORMAT> {
    const CODEC: Codec = Codec::new(Format::from_raw(FORMAT).unwrap());
    const SIZE: i32 = Self::CODEC.info.block_size as i32;

    #[inline(always)]
    fn decode<S: Simd>(words: [I32x8<S>; 2], channel: usize) -> F32x8<S> {
        match &Self::CODEC.info.channels[channel] {
            Some(channel) => Self::CODEC.decode_channel(channel, words[channel.offset as usize / 32]).bitcast(),
            None => F32x8::ZERO,
        }
    }
}

impl<const FORMAT: i32> Kernel for Packed<FORMAT> {
    const CHANNELS: usize = if Self::CODEC.info.channels[1].is_some() { 4 } else { 1 };
    const FINITE: bool = matches!(Self::CODEC.info.channels[0], Some(Channel { numeric: Numeric::Unorm, .. }));
    const EXACT_AT_CENTRES: bool = true;
    const PRODUCTS: Products =
        Products::tiny_if(matches!(Self::CODEC.info.channels[0], Some(Channel { bits: 32, .. })));
    const IS_COMMON: bool = FORMAT == Format::R32_SFLOAT.raw();

    #[inline(always)]
    fn texel_size(_: Call) -> i32 {
        Self::SIZE
    }

    #[inline(always)]
    unsafe fn point<S: Simd>(call: Call, offsets: &I32x8<S>) -> Color<S> {
        let addresses = point_addresses::<S, Self>(call, offsets);
        // SAFETY: each offset is that of a texel of this format, and no more is read.
        let words =
            unsafe { if Self::SIZE == 8 { addresses.load_two() } else { [load_narrow(&addresses, Self::SIZE); 2] } };
        each!(channel in 4 => Self::decode(words, channel))
    }

    #[inline(always)]
    unsafe fn filter<S: Simd>(call: Call, taps: &Taps<S>, weights: &Weights<S>) -> Color<S> {
        // SAFETY: the taps are texels of this format, in an image.
        let words = unsafe {
            if Self::SIZE == 8 {
                taps.load_two_words(call)
            } else {
                let words = taps.load_narrow(call, Self::SIZE);
                each!(corner in 4 => [words[corner]; 2])
            }
        };
        let weights = weights.corners();
        each!(channel in 4 => match Self::CODEC.info.channels[channel] {
            Some(_) => weighted_sum(each!(corner in 4 => Self::decode(words[corner], channel)), weights, Self::PRODUCTS),
            None => F32x8::ZERO,
        })
    }
}

/// Whatever format the plane has.
pub(super) struct AnyFormat;

/// Loads exactly the `size` bytes of each lane's texel.
///
/// # Safety
/// So many bytes are readable at each address.
#[inline(always)]
unsafe fn load_words<S: Simd>(addresses: &Addresses, size: usize) -> [I32x8<S>; 4] {
    let mut words = [I32x8::ZERO; 4];
    for (index, word) in words.iter_mut().enumerate().take(size.div_ceil(4)) {
        let (addresses, rest) = (addresses.advance(index * 4), size - index * 4);
        // SAFETY: these loads take at most the `rest` bytes that the texel still has.
        unsafe {
            *word = load_narrow(&addresses, if rest == 3 { 2 } else { rest as i32 });
            if rest == 3 {
                *word |= addresses.advance(2).load::<S, u8>() << 16;
            }
        }
    }
    words
}

impl Kernel for AnyFormat {
    const PRODUCTS: Products = Products::Tiny;

    #[inline(always)]
    unsafe fn point<S: Simd>(call: Call, offsets: &I32x8<S>) -> Color<S> {
        outline::<S, _>(
            #[inline(always)]
            || {
                let plane = call.plane();
                // SAFETY: each offset is that of a texel, and this is their size.
                let words = unsafe { load_words::<S>(&addresses(call, offsets), plane.texel_size as usize) };
                let channels = Codec { format: plane.format, info: plane.info }.decode(words);
                each!(index in 4 => channels[index].bitcast())
            },
        )
    }

    #[inline(always)]
    unsafe fn filter<S: Simd>(call: Call, taps: &Taps<S>, weights: &Weights<S>) -> Color<S> {
        outline::<S, _>(
            #[inline(always)]
            || {
                let (plane, size, weights) = (call.plane(), Self::texel_size(call), weights.corners());
                let codec = Codec { format: plane.format, info: plane.info };
                let (mut color, mut words, mut loaded) = ([F32x8::ZERO; 4], [I32x8::ZERO; 4], None);
                for (value, channel) in color.iter_mut().zip(&plane.info.channels) {
                    let Some(channel) = channel else { continue };
                    if loaded.replace(channel.offset / 32) != Some(channel.offset / 32) {
                        // SAFETY: the taps are texels of an image, and a channel lies within its texel.
                        words = unsafe { taps.load_word(call, size, channel.offset / 32) };
                    }
                    let values = codec.decode_channels(channel, &words);
                    let products = Products::tiny_if(channel.bits == 32);
                    *value = weighted_sum(each!(corner in 4 => values[corner].bitcast()), weights, products);
                }
                color
            },
        )
    }
}
