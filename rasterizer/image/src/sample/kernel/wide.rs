//! Formats with four float channels. A texel fills half a vector, so texels are weighted whole and transposed once.

use swrast_simd::{Addresses, F32x8, I32x8, Simd};

use super::{Call, Color, Kernel, Products, Taps, Weights, addresses, point_addresses};

/// Four channels in `SIZE` bytes.
pub(in crate::sample) struct Wide<const SIZE: i32>;
pub(in crate::sample) type Half4 = Wide<8>;
/// Single texels keep their bits, so it serves integers too.
pub(in crate::sample) type Float4 = Wide<16>;

impl<const SIZE: i32> Wide<SIZE> {
    /// The texels of lanes `lane` and `lane + 4`.
    ///
    /// # Safety
    /// A texel is readable at both addresses.
    #[inline(always)]
    unsafe fn load<S: Simd>(addresses: &Addresses, lane: usize) -> F32x8<S> {
        // SAFETY: each branch reads `SIZE` bytes at the two addresses, which is a texel.
        unsafe { if SIZE == 8 { addresses.load_half_quads(lane) } else { addresses.load_word_quads(lane).bitcast() } }
    }
}

impl<const SIZE: i32> Kernel for Wide<SIZE> {
    const EXACT_AT_CENTRES: bool = true;
    const PRODUCTS: Products = Products::tiny_if(SIZE == 16);
    const IS_COMMON: bool = SIZE == 8;

    #[inline(always)]
    fn texel_size(_: Call) -> i32 {
        SIZE
    }

    #[inline(always)]
    unsafe fn point<S: Simd>(call: Call, offsets: &I32x8<S>) -> Color<S> {
        let addresses = point_addresses::<S, Self>(call, offsets);
        // SAFETY: each offset is that of a texel of `SIZE` bytes.
        F32x8::transpose4(each!(lane in 4 => unsafe { Self::load(&addresses, lane) }))
    }

    #[inline(always)]
    unsafe fn filter<S: Simd>(call: Call, taps: &Taps<S>, weights: &Weights<S>) -> Color<S> {
        let (rows, weights) = (taps.rows(call), weights.corners());
        // The sums are those of `weighted_sum`, in its order.
        let [top, bottom] = each!(row in 2 => {
            let left = match &rows {
                Some(rows) => rows.get(row),
                None => addresses(call, &taps.offsets(call, SIZE)[row * 2]),
            };
            let right = match &rows {
                Some(_) => left.advance(SIZE as usize),
                None => addresses(call, &taps.offsets(call, SIZE)[row * 2 + 1]),
            };
            each!(lane in 4 => {
                // SAFETY: the taps are texels of `SIZE` bytes. Where they come as rows, the right one follows the left.
                let [left, right] = unsafe {
                    match rows {
                        Some(_) if SIZE == 8 => left.load_two_half_quads(lane),
                        _ => [Self::load(&left, lane), Self::load(&right, lane)],
                    }
                };
                let [to_left, to_right] = each!(column in 2 => weights[row * 2 + column].quad_broadcast(lane));
                Self::PRODUCTS.mul_add(right, to_right, Self::PRODUCTS.mul(left, to_left))
            })
        });
        F32x8::transpose4(each!(lane in 4 => top[lane] + bottom[lane]))
    }
}
