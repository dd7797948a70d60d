//! Products at the lower end of the floats' range, where CPUs disagree about flushing.
//!
//! Sampling runs in the shader's float mode. The rule is that a result is flushed only if it is below 2⁻¹²⁶ after
//! rounding, and some CPUs need further instructions to keep to that. Only 32-bit texels, border colours and
//! derivatives can be so small, so everything else is spared them.

use swrast_simd::{F32x8, Simd};

use super::Call;
use super::kernel::Kernel;

/// How small the results of some multiplications can be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Products {
    /// None that is inexact lies near 2⁻¹²⁶, or none that does can be seen.
    Ordinary,
    /// One may round up to 2⁻¹²⁶, and must not be flushed then.
    Tiny,
}

impl Products {
    #[inline(always)]
    pub const fn tiny_if(condition: bool) -> Self {
        if condition { Self::Tiny } else { Self::Ordinary }
    }

    /// Those that weigh colours which a kernel has filtered. The border colour may be among them.
    #[inline(always)]
    pub fn of_colors<K: Kernel>(call: Call) -> Self {
        Self::tiny_if(K::PRODUCTS == Self::Tiny || call.has_border())
    }

    /// Those of derivatives. Their last bit shows only in a query of the level of detail, and in the texel that a
    /// nearest filter picks on an anisotropic line. The general routine serves both.
    #[inline(always)]
    pub fn of_derivatives(call: Call) -> Self {
        Self::tiny_if(!call.is_plain())
    }

    #[inline(always)]
    pub fn mul<S: Simd>(self, a: F32x8<S>, b: F32x8<S>) -> F32x8<S> {
        if S::FLUSHES_BEFORE_ROUNDING && self == Self::Tiny { a.mul_tiny(b) } else { a * b }
    }

    #[inline(always)]
    pub fn mul_add<S: Simd>(self, a: F32x8<S>, b: F32x8<S>, c: F32x8<S>) -> F32x8<S> {
        if S::FLUSHES_BEFORE_ROUNDING && self == Self::Tiny { a.mul_add_tiny(b, c) } else { a.mul_add(b, c) }
    }
}
