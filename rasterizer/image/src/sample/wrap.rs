//! Address modes.

use swrast_simd::{F32x8, I32x8, Mask8};
use swrast_state::sampler::AddressMode;

/// Brings a normalised coordinate into the first period of a repeating mode.
///
/// With `symmetric`, nothing that follows tells left from right, so the mirrored half is folded back too. That keeps
/// its texels adjacent.
#[inline(always)]
pub(super) fn reduce<const A: bool>(coordinate: F32x8<A>, mode: AddressMode, symmetric: bool) -> F32x8<A> {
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
pub(super) struct Wrapped<const A: bool> {
    /// Always within the image.
    pub index: I32x8<A>,
    /// False where the border colour takes the texel's place.
    pub inside: Mask8<A>,
}

/// Wraps the index of a reduced coordinate. Unless it is `far`, it lies at most one period outside the first.
#[inline(always)]
pub(super) fn wrap<const A: bool>(index: I32x8<A>, size: I32x8<A>, mode: AddressMode, far: bool) -> Wrapped<A> {
    let inside = if mode == AddressMode::ClampToBorder { index.lt_unsigned(size) } else { Mask8::ALL };
    let index = match mode {
        AddressMode::Repeat => modulo(index, size, far),
        AddressMode::MirroredRepeat => {
            let index = modulo(index, size + size, far);
            index.min(size + size - 1 - index)
        }
        AddressMode::ClampToEdge | AddressMode::ClampToBorder => index.max(I32x8::ZERO),
        AddressMode::MirrorClampToEdge => index ^ (index >> 31),
    };
    Wrapped { index: index.min_unsigned(size - 1), inside }
}

#[inline(always)]
fn modulo<const A: bool>(index: I32x8<A>, period: I32x8<A>, far: bool) -> I32x8<A> {
    if far {
        index - period * ((index.to_float() + 0.5) / period.to_float()).floor().trunc_int()
    } else {
        // As unsigned numbers, the one of these three that lies in the period is the least.
        index.min_unsigned(index + period).min_unsigned(index - period)
    }
}
