//! Sampling through a YCbCr conversion. Chroma is reconstructed implicitly: its planes are filtered like any image.

use swrast_simd::{F32x8, Mask8, Simd, outline};
use swrast_state::sampler::{ChromaLocation, Filter, YcbcrConversion, YcbcrModel};

use super::general::{AnyFilter, SliceFilter};
use super::level::{Level, Position};
use super::slice::Slice;
use super::{Call, Color};

/// # Safety
/// The call is on an image of texels, not of compressed blocks.
#[inline(always)]
pub(super) unsafe fn sample<S: Simd>(
    call: Call,
    conversion: &YcbcrConversion,
    position: &Position<S>,
    linear: Mask8<S>,
) -> Color<S> {
    outline::<S, _>(
        #[inline(always)]
        || {
            let view = call.view();
            let mut planes = [[F32x8::ZERO; 4]; 3];
            for (index, plane) in view.planes.iter().enumerate().filter(|(_, plane)| plane.texel_size != 0) {
                let (mut coordinate, mut linear) = (position.coordinate, linear);
                if index > 0 && view.chroma_divisor != [1, 1] {
                    linear = Mask8::from_bool(conversion.chroma_filter == Filter::Linear);
                    for (axis, coordinate) in coordinate.iter_mut().enumerate() {
                        if view.chroma_divisor[axis] == 2
                            && conversion.chroma_offset[axis] == ChromaLocation::CositedEven
                        {
                            // A cosited sample lies on an even luma texel, a quarter of a chroma texel before the centre.
                            *coordinate = *coordinate + 0.25 / plane.extent(axis) as f32;
                        }
                    }
                }
                // SAFETY: the plane is one that the view has, and the slice is made for it.
                planes[index] = unsafe {
                    let call = call.with_plane(plane);
                    AnyFilter::filter(&call, &Slice::new(call, Level::FIRST, position.layer), &coordinate, &linear)
                };
            }
            let encoded = each!(index in 4 => {
                planes[usize::from(view.sources[index].plane)][usize::from(view.sources[index].channel)]
            });
            let encoded = call.swizzle_sources(encoded);
            let complete = call.swizzle_sources(each!(index in 4 => encoded[view.components[index] as usize]));
            let bits = call.plane().info.channels[0].map_or(8, |channel| channel.bits);
            convert(conversion, bits, each!(index in 4 => complete[conversion.components[index] as usize]))
        },
    )
}

/// Range expansion and model conversion, for channels that had `bits` bits.
#[inline(always)]
fn convert<S: Simd>(conversion: &YcbcrConversion, bits: u32, color: Color<S>) -> Color<S> {
    // The shares of red and blue in luma.
    let shares = match conversion.model {
        YcbcrModel::RgbIdentity => return color,
        YcbcrModel::YcbcrIdentity => None,
        YcbcrModel::Ycbcr709 => Some((0.2126, 0.0722)),
        YcbcrModel::Ycbcr601 => Some((0.299, 0.114)),
        YcbcrModel::Ycbcr2020 => Some((0.2627, 0.0593)),
    };
    let [cr, luma, cb, alpha] = color;
    let (largest, step) = (((1u64 << bits) - 1) as f32, (1u64 << bits) as f32 / 256.0);
    let [luma, cb, cr] = if conversion.narrow_range {
        let chroma = [cb, cr];
        let [cb, cr] = each!(index in 2 => (chroma[index] * largest - 128.0 * step) / (224.0 * step));
        [(luma * largest - 16.0 * step) / (219.0 * step), cb, cr]
    } else {
        [luma, cb - 128.0 * step / largest, cr - 128.0 * step / largest]
    };
    let Some((red, blue)): Option<(f64, f64)> = shares else { return [cr, luma, cb, alpha] };
    let (to_red, to_blue, green) = (2.0 - 2.0 * red, 2.0 - 2.0 * blue, 1.0 - red - blue);
    let green = luma - cb * (blue * to_blue / green) as f32 - cr * (red * to_red / green) as f32;
    [luma + cr * to_red as f32, green, luma + cb * to_blue as f32, alpha]
}
