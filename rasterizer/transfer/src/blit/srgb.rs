//! Makes a mip level of four-byte sRGB texels straight from their bytes. The sums are those of the general kernel.

use swrast_image::decode_unorm;
use swrast_image::srgb::{Staged, decode_bytes};
use swrast_simd::{F32x8, I32x8, LANES, Simd, dispatch, each};

use super::{Band, Plan};

/// The bytes of eight target texels, and of the sixteen in each source row that make them.
const OUT: usize = 4 * LANES;
const IN: usize = 2 * OUT;
/// The vectors that are mixed before the first of them is encoded.
const RUN: usize = 8;

/// Whether the kernel can do this blit.
pub(super) fn fits(plan: &Plan) -> bool {
    let format = plan.source.format;
    let halves = plan.x.is_halving() && plan.y.is_halving() && plan.z.is_unfiltered();
    halves && format == plan.target.format && format.is_srgb() && format.block_size() == 4
}

pub(super) fn run(band: Band) {
    for (input, output) in band {
        let [(upper, upper_rest), (lower, lower_rest)] = input.rows[0].map(<[u8]>::as_chunks);
        let (whole, rest) = output.as_chunks_mut();
        halve(upper, lower, whole);
        if !rest.is_empty() {
            let mut last = [[0; OUT]];
            halve(&[padded(upper_rest)], &[padded(lower_rest)], &mut last);
            rest.copy_from_slice(&last[0][..rest.len()]);
        }
    }
}

fn padded(bytes: &[u8]) -> [u8; IN] {
    let mut padded = [0; IN];
    padded[..bytes.len()].copy_from_slice(bytes);
    padded
}

dispatch! {
    fn halve<S>(upper: &[[u8; IN]], lower: &[[u8; IN]], output: &mut [[u8; OUT]]) {
        let mut means = [([Staged::BLACK; 3], I32x8::<S>::ZERO); RUN];
        for ((output, upper), lower) in output.chunks_mut(RUN).zip(upper.chunks(RUN)).zip(lower.chunks(RUN)) {
            for ((mean, upper), lower) in means.iter_mut().zip(upper).zip(lower) {
                *mean = (each!(byte in 3 => Staged::new(mean_color::<S>(upper, lower, byte))), mean_alpha(upper, lower));
            }
            for (output, (colors, alpha)) in output.iter_mut().zip(&means) {
                let [first, second, third] = each!(byte in 3 => colors[byte].encode::<S>());
                *output = bytemuck::cast(I32x8::pack_bytes([first, second, third, *alpha]).to_array());
            }
        }
    }
}

/// The mean of the left and of the right texels' upper and lower values.
///
/// The general kernel mixes rows first, and halves each term before it adds. Halving is exact here, so it can wait.
#[inline(always)]
fn mean<S: Simd>([left, right]: [[F32x8<S>; 2]; 2]) -> F32x8<S> {
    ((left[0] + left[1]) + (right[0] + right[1])) * 0.25
}

#[inline(always)]
fn mean_color<S: Simd>(upper: &[u8; IN], lower: &[u8; IN], byte: usize) -> F32x8<S> {
    mean(each!(column in 2 => each!(row in 2 => {
        let bytes = [upper, lower][row];
        decode_bytes(each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => bytes[8 * lane + 4 * column + byte]))
    })))
}

/// The codes of the mean alpha, which is linear.
#[inline(always)]
fn mean_alpha<S: Simd>(upper: &[u8; IN], lower: &[u8; IN]) -> I32x8<S> {
    let columns = each!(row in 2 => {
        let vectors: [[i32; LANES]; 2] = bytemuck::cast(*[upper, lower][row]);
        let [first, second] = each!(half in 2 => I32x8::<S>::from_array(vectors[half]));
        let (low, high) = (first.low_halves(second), first.high_halves(second));
        [low.even_lanes(high), low.odd_lanes(high)]
    });
    let alpha = mean(each!(column in 2 => each!(row in 2 => decode_unorm(columns[row][column], 24, 8))));
    (alpha * f32::from(u8::MAX)).round_int()
}
