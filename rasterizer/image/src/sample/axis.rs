//! One axis of a mip level: from a coordinate to texel indices and weights, through the address mode.

use swrast_simd::{F32x8, I32x8, Mask8, Simd};
use swrast_state::image_call::Operands;
use swrast_state::sampler::{AddressMode, SUB_TEXEL_PRECISION_BITS};

use super::Call;

/// The weight of a texel that is all there is under the filter along one axis.
pub(super) const FULL_WEIGHT: i32 = 1 << SUB_TEXEL_PRECISION_BITS;

/// Keeps fixed-point coordinates from overflowing towards the wrong side.
pub(super) const FAR_AWAY: f32 = (1 << 30) as f32;

/// Brings a normalised coordinate into the first period of a repeating mode.
///
/// With `symmetric`, nothing that follows tells left from right, so the mirrored half is folded back too. That keeps
/// its texels adjacent.
#[inline(always)]
pub(super) fn reduce<S: Simd>(coordinate: F32x8<S>, mode: AddressMode, symmetric: bool) -> F32x8<S> {
    if mode == AddressMode::Repeat {
        coordinate - coordinate.floor()
    } else if mode != AddressMode::MirroredRepeat {
        coordinate
    } else if symmetric {
        (coordinate - (coordinate * 0.5).round() * 2.0).abs()
    } else {
        coordinate - (coordinate * 0.5).floor() * 2.0
    }
}

/// A texel index after wrapping.
#[derive(Clone, Copy)]
pub(super) struct Wrapped<S: Simd> {
    /// Always within the image.
    pub index: I32x8<S>,
    /// False where the border colour takes the texel's place.
    pub inside: Mask8<S>,
}

/// Reduces a coordinate for filtering.
#[inline(always)]
pub(super) fn reduce_for_filter<S: Simd>(call: Call, coordinate: F32x8<S>, axis: usize) -> F32x8<S> {
    reduce(coordinate, call.address_mode(axis), call.sampler().linear && !call.has(Operands::OFFSET))
}

/// One axis of a level, for one call.
#[derive(Clone, Copy)]
pub(super) struct Axis<'a, S: Simd> {
    pub call: Call<'a>,
    pub axis: usize,
    pub size: I32x8<S>,
}

impl<S: Simd> Axis<'_, S> {
    /// Texels in a coordinate of one.
    #[inline(always)]
    fn scale(self) -> I32x8<S> {
        if self.call.is_unnormalized() { I32x8::splat(1) } else { self.size }
    }

    /// Adds the instruction's texel offset.
    #[inline(always)]
    fn displace(self, index: I32x8<S>) -> I32x8<S> {
        match self.axis {
            _ if !self.call.has(Operands::OFFSET) => index,
            2 => index + self.call.int(Operands::OFFSET_Z, 0),
            axis => index + self.call.int(Operands::OFFSET, axis % 2),
        }
    }

    /// The index of the texel that holds a coordinate.
    #[inline(always)]
    pub fn nearest(self, coordinate: F32x8<S>) -> I32x8<S> {
        let texels = coordinate * self.scale().to_float();
        self.displace(texels.clamp(F32x8::splat(-FAR_AWAY), F32x8::splat(FAR_AWAY)).floor().trunc_int())
    }

    /// A shorter way to [`Self::nearest`], for a coordinate that is not negative. A huge one gives an index that is
    /// far outside the level.
    #[inline(always)]
    pub fn nearest_if_positive(self, coordinate: F32x8<S>) -> I32x8<S> {
        self.displace((coordinate * self.scale().to_float()).trunc_int())
    }

    /// The index of the first of the two texels around a coordinate, and the weight of the second.
    #[inline(always)]
    pub fn linear(self, coordinate: F32x8<S>) -> (I32x8<S>, I32x8<S>) {
        // The spec's floor(u - 0.5) and frac(u - 0.5) are the high and the low bits of one fixed-point number. A
        // coordinate that is far too low needs no limit: it converts to the least integer, which is on the right side.
        let scale = (self.scale() << SUB_TEXEL_PRECISION_BITS).to_float();
        let fixed = coordinate.mul_add(scale, F32x8::splat((-FULL_WEIGHT / 2) as f32));
        let fixed = fixed.min(F32x8::splat(FAR_AWAY)).round_int();
        (self.displace(fixed >> SUB_TEXEL_PRECISION_BITS), fixed & (FULL_WEIGHT - 1))
    }

    /// [`Self::linear`] in some lanes, and in the others [`Self::nearest`] with no weight for a second texel.
    #[inline(always)]
    pub fn mixed(self, coordinate: F32x8<S>, linear: Mask8<S>) -> (I32x8<S>, I32x8<S>) {
        let (index, weight) = self.linear(coordinate);
        (linear.select_int(index, self.nearest(coordinate)), weight & linear.to_int())
    }

    /// Applies the address mode to the index of a reduced coordinate ("Wrapping Operation").
    #[inline(always)]
    pub fn wrap(self, index: I32x8<S>) -> Wrapped<S> {
        let (size, mode) = (self.size, self.call.address_mode(self.axis));
        let inside = if mode == AddressMode::ClampToBorder { index.lt_unsigned(size) } else { Mask8::ALL };
        let index = match mode {
            AddressMode::Repeat | AddressMode::MirroredRepeat => {
                if index.lt_unsigned(size).all() {
                    return Wrapped { index, inside };
                }
                // The half keeps the quotient away from whole numbers, so that rounding cannot change its floor.
                let period = if mode == AddressMode::Repeat { size } else { size + size };
                let index = index - period * ((index.to_float() + 0.5) / period.to_float()).floor().trunc_int();
                // Only a mirrored period has a second half, which runs backwards.
                index.min(size + size - 1 - index)
            }
            AddressMode::ClampToEdge | AddressMode::ClampToBorder => index.max(I32x8::ZERO),
            // Inverting the bits takes -1 to 0, -2 to 1, and so on.
            AddressMode::MirrorClampToEdge => index ^ (index >> 31),
        };
        // This clamps at the far edge, and keeps any index in the level whatever has overflowed before.
        Wrapped { index: index.min_unsigned(size - 1), inside }
    }

    /// A cheaper [`Self::wrap`] for the first two axes. Unless the mode clamps, the index must lie at most one texel
    /// outside the level.
    #[inline(always)]
    pub fn wrap_near(self, index: I32x8<S>) -> I32x8<S> {
        let (last, period) = (self.size - 1, self.size & self.call.repeats(self.axis));
        // One texel out, mirroring and clamping agree. A repeating axis first moves by its period.
        let (is_before, is_after) = (index >> 31, index.gt(last).to_int());
        (index + (period & is_before) - (period & is_after)).clamp(I32x8::ZERO, last)
    }
}
