//! Conversion of single texels and of rows of texels.

use swrast_format::{Channel, Format, Numeric};
use swrast_simd::{I32x8, LANES, Simd, dispatch};

use crate::{Codec, decode_unorm, srgb};

/// The channels of one texel, as a [`Codec`] has them.
pub type Texel = [u32; 4];

/// The channels of eight texels, channel by channel.
pub type Texels = [[u32; LANES]; 4];

/// The channels of the texel at the start of `bytes`.
pub fn unpack(format: Format, bytes: &[u8]) -> Texel {
    let mut texels = [Texels::default()];
    Codec::new(format).decode_row(&bytes[..format.block_size() as usize], &mut texels);
    texels[0].map(|channel| channel[0])
}

/// The little-endian words of a texel.
pub fn pack(format: Format, texel: Texel) -> [u32; 4] {
    let mut words = [0; 4];
    let bytes = &mut bytemuck::bytes_of_mut(&mut words)[..format.block_size() as usize];
    Codec::new(format).encode_row(&[texel.map(|channel| [channel; LANES])], bytes);
    words
}

impl Codec {
    /// Decodes as many texels as `bytes` holds.
    pub fn decode_row(&self, bytes: &[u8], texels: &mut [Texels]) {
        decode_row(self, bytes, texels);
    }

    /// Encodes as many texels as `bytes` has room for.
    pub fn encode_row(&self, texels: &[Texels], bytes: &mut [u8]) {
        encode_row(self, texels, bytes);
    }
}

/// Room for eight of the largest texels.
pub(crate) type Group = [u8; LANES * size_of::<Texel>()];

/// Spreads the texels of a group over lanes.
#[inline(always)]
pub(crate) fn spread<S: Simd>(group: &Group, size: usize) -> [I32x8<S>; 4] {
    let mut words = [I32x8::ZERO; 4];
    match size {
        1 => words[0] = I32x8::from_array(each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => group[lane].into())),
        4 => words[0] = I32x8::from_array(bytemuck::pod_read_unaligned(&group[..4 * LANES])),
        2 => words[0] = I32x8::from_array(bytemuck::pod_read_unaligned::<[u16; LANES]>(&group[..16]).map(i32::from)),
        8 => {
            let [first, second] =
                each!(half in 2 => I32x8::from_array(bytemuck::pod_read_unaligned(&group[half * 32..][..32])));
            let (low, high) = (first.low_halves(second), first.high_halves(second));
            words[..2].copy_from_slice(&[low.even_lanes(high), low.odd_lanes(high)]);
        }
        _ => {
            let texel = |lane: usize| group[lane * size..][..size_of::<Texel>()].as_ptr();
            // SAFETY: both addresses start slices of 16 bytes.
            words = I32x8::transpose4(each!(lane in 4 => unsafe { I32x8::load_halves(texel(lane), texel(lane + 4)) }));
        }
    }
    words
}

/// The inverse of [`spread`].
#[inline(always)]
pub(crate) fn collect<S: Simd>(words: [I32x8<S>; 4], size: usize, group: &mut Group) {
    if size == 4 {
        return group[..4 * LANES].copy_from_slice(bytemuck::bytes_of(&words[0].to_array()));
    }
    if size == 8 {
        let (low, high) = (words[0].interleave_low(words[1]), words[0].interleave_high(words[1]));
        let texels = [low.low_halves(high).to_array(), low.high_halves(high).to_array()];
        return group[..8 * LANES].copy_from_slice(bytemuck::bytes_of(&texels));
    }
    let pairs = I32x8::transpose4(words);
    // Each texel overwrites what the one before it wrote past its end.
    for lane in 0..LANES {
        let halves: [[u8; 16]; 2] = bytemuck::cast(pairs[lane % 4].to_array());
        group[lane * size..][..16].copy_from_slice(&halves[lane / 4]);
    }
}

/// Calls a row function with a constant codec for the usual formats of render targets, so that the compiler folds
/// their description away. That makes them several times faster.
macro_rules! specialised {
    ($row:ident::<$form:ident>($codec:ident, $from:ident, $to:ident)) => {
        specialised!($row::<$form>($codec, $from, $to) for
            R8G8B8A8_UNORM R8G8B8A8_SRGB B8G8R8A8_UNORM B8G8R8A8_SRGB A2B10G10R10_UNORM_PACK32 B10G11R11_UFLOAT_PACK32
            R16G16_SFLOAT R16G16B16A16_UNORM R16G16B16A16_SFLOAT R32_SFLOAT R32G32B32A32_SFLOAT)
    };
    ($row:ident::<$form:ident>($codec:ident, $from:ident, $to:ident) for $($format:ident)*) => {
        match $codec.format {
            // Each is a function of its own, so that no stack frame has room for them all.
            $(Format::$format if !$form::IS_FALLBACK => swrast_simd::outline::<$form, _>(
                #[inline(always)]
                || $row::<$form>(const { Codec::new(Format::$format) }, $from, $to),
            ),)*
            _ => $row::<$form>(*$codec, $from, $to),
        }
    };
}

pub(crate) use specialised;

dispatch! {
    fn decode_row<S>(codec: &Codec, bytes: &[u8], texels: &mut [Texels]) {
        specialised!(decode_groups::<S>(codec, bytes, texels));
    }
}

dispatch! {
    fn encode_row<S>(codec: &Codec, texels: &[Texels], bytes: &mut [u8]) {
        specialised!(encode_groups::<S>(codec, texels, bytes));
    }
}

#[inline(always)]
fn decode_groups<S: Simd>(codec: Codec, bytes: &[u8], texels: &mut [Texels]) {
    let size = codec.info.block_size as usize;
    let mut last: Group = [0; _];
    for (start, texels) in (0..bytes.len()).step_by(LANES * size).zip(texels) {
        let rest = &bytes[start..];
        let group = rest.first_chunk().unwrap_or_else(|| {
            last[..rest.len()].copy_from_slice(rest);
            &last
        });
        let words = spread::<S>(group, size);
        let channels = match codec.info.channels {
            [Some(red @ Channel { numeric: Numeric::Srgb, .. }), Some(green), Some(blue), Some(alpha)] => {
                // The codes lie in memory, from where they are quicker to look up.
                let [red, green, blue] = each!(index in 3 => {
                    let byte = [red, green, blue][index].offset as usize / 8 % 4;
                    srgb::decode_bytes(each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => group[4 * lane + byte])).bitcast()
                });
                [red, green, blue, decode_unorm(words[0], alpha.offset, alpha.bits).bitcast()]
            }
            _ => codec.decode(words),
        };
        *texels = bytemuck::cast(each!(index in 4 => channels[index].to_array()));
    }
}

#[inline(always)]
fn encode_groups<S: Simd>(codec: Codec, texels: &[Texels], bytes: &mut [u8]) {
    let size = codec.info.block_size as usize;
    let mut last: Group = [0; _];
    for (start, texels) in (0..bytes.len()).step_by(LANES * size).zip(texels) {
        let words = codec.encode::<S>(each!(index in 4 => I32x8::from_array(bytemuck::cast(texels[index]))));
        let rest = &mut bytes[start..];
        if let Some(group) = rest.first_chunk_mut() {
            collect(words, size, group);
        } else {
            collect(words, size, &mut last);
            let length = rest.len().min(LANES * size);
            rest[..length].copy_from_slice(&last[..length]);
        }
    }
}
