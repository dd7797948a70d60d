//! The blend factors that are linear in one channel of the source or the destination.

use swrast_simd::{F32x8, Simd};
use swrast_state::blend::{BlendFactor, BlendOp, Equation};

/// What a factor depends on. A colour is the channel that is being blended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operand {
    SourceAlpha,
    SourceColor,
    DestinationAlpha,
    DestinationColor,
}

/// A factor of the form `slope * operand + constant`.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    pub(super) operand: Operand,
    slope: f32,
    constant: f32,
}

impl Factor {
    /// A factor that is multiplied by `scale`, if it has this form.
    fn new(factor: BlendFactor, scale: f32) -> Option<Self> {
        use BlendFactor::*;
        let operand = match factor {
            Zero | One | SrcAlpha | OneMinusSrcAlpha => Operand::SourceAlpha,
            SrcColor | OneMinusSrcColor => Operand::SourceColor,
            DstAlpha | OneMinusDstAlpha => Operand::DestinationAlpha,
            DstColor | OneMinusDstColor => Operand::DestinationColor,
            _ => return None,
        };
        let (slope, constant) = match factor {
            Zero => (0.0, 0.0),
            One => (0.0, scale),
            SrcAlpha | SrcColor | DstAlpha | DstColor => (scale, 0.0),
            _ => (-scale, scale),
        };
        Some(Self { operand, slope, constant })
    }

    /// The factor for this value of its operand.
    #[inline(always)]
    pub(super) fn at<S: Simd>(self, operand: F32x8<S>) -> F32x8<S> {
        operand.mul_add(F32x8::splat(self.slope), F32x8::splat(self.constant))
    }
}

/// The equation `source * self.source + destination * self.destination`.
#[derive(Clone, Copy)]
pub(super) struct Sum {
    pub(super) source: Factor,
    pub(super) destination: Factor,
}

impl Sum {
    /// The sum for a destination that is `scale` times too large, and gives a result that is so too. A `UNORM` channel
    /// is blended in units of its codes this way, which saves scaling the destination down and up again.
    pub(super) fn new(Equation { src, dst, op }: Equation, scale: f32) -> Option<Self> {
        let sum = Self { source: Factor::new(src, scale)?, destination: Factor::new(dst, 1.0)? };
        (op == BlendOp::Add).then_some(sum)
    }

    /// Whether its factors depend on nothing but the source's alpha.
    pub(super) fn follows_source_alpha(&self) -> bool {
        [self.source.operand, self.destination.operand] == [Operand::SourceAlpha; 2]
    }
}
