//! How a fragment's colour is combined with one attachment.

use serde::Serialize;
use swrast_format::Format;

/// `maxColorAttachments`.
pub const MAX_COLOR_ATTACHMENTS: usize = 8;

/// Defines an enumeration whose variants come in the order of their Vulkan values.
macro_rules! vulkan_enum {
    ($(#[$meta:meta])* $name:ident from $first:literal { $default:ident, $($variant:ident),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
        #[expect(missing_docs, reason = "the variants are the specification's")]
        pub enum $name {
            #[default]
            $default,
            $($variant),*
        }

        impl $name {
            /// The variant with this Vulkan value.
            pub fn from_raw(raw: i32) -> Option<Self> {
                [Self::$default, $(Self::$variant),*].get(usize::try_from(raw.checked_sub($first)?).ok()?).copied()
            }
        }
    };
}

vulkan_enum! {
    /// `VkBlendFactor`.
    BlendFactor from 0 {
        Zero, One, SrcColor, OneMinusSrcColor, DstColor, OneMinusDstColor, SrcAlpha, OneMinusSrcAlpha, DstAlpha,
        OneMinusDstAlpha, ConstantColor, OneMinusConstantColor, ConstantAlpha, OneMinusConstantAlpha, SrcAlphaSaturate,
        Src1Color, OneMinusSrc1Color, Src1Alpha, OneMinusSrc1Alpha,
    }
}

vulkan_enum! {
    /// The core values of `VkBlendOp`.
    BlendOp from 0 { Add, Subtract, ReverseSubtract, Min, Max }
}

vulkan_enum! {
    /// The advanced values of `VkBlendOp`.
    AdvancedOp from 1_000_148_000 {
        Zero, Src, Dst, SrcOver, DstOver, SrcIn, DstIn, SrcOut, DstOut, SrcAtop, DstAtop, Xor, Multiply, Screen,
        Overlay, Darken, Lighten, ColorDodge, ColorBurn, HardLight, SoftLight, Difference, Exclusion, Invert, InvertRgb,
        LinearDodge, LinearBurn, VividLight, LinearLight, PinLight, HardMix, HslHue, HslSaturation, HslColor,
        HslLuminosity, Plus, PlusClamped, PlusClampedAlpha, PlusDarker, Minus, MinusClamped, Contrast, InvertOvg, Red,
        Green, Blue,
    }
}

vulkan_enum! {
    /// `VkBlendOverlapEXT`.
    Overlap from 0 { Uncorrelated, Disjoint, Conjoint }
}

vulkan_enum! {
    /// `VkLogicOp`. Bits 0 to 3 of its value are the results for source and destination 11, 10, 01 and 00.
    LogicOp from 0 {
        Clear, And, AndReverse, Copy, AndInverted, NoOp, Xor, Or, Nor, Equivalent, Invert, OrReverse, CopyInverted,
        OrInverted, Nand, Set,
    }
}

/// The factors and operation for the colour channels, or for alpha.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Equation {
    /// The source factor.
    pub src: BlendFactor,
    /// The destination factor.
    pub dst: BlendFactor,
    /// The operation.
    pub op: BlendOp,
}

impl Equation {
    /// The components of the two sources that go into the channels in `written`.
    fn used_components(self, written: u8) -> [u8; 2] {
        use BlendFactor::*;
        if matches!(self.op, BlendOp::Min | BlendOp::Max) {
            return [written, 0];
        }
        let alpha = if written == 0 { 0 } else { 8 };
        let of_factor = |factor| match factor {
            SrcColor | OneMinusSrcColor => [written, 0],
            SrcAlpha | OneMinusSrcAlpha | SrcAlphaSaturate => [alpha, 0],
            Src1Color | OneMinusSrc1Color => [0, written],
            Src1Alpha | OneMinusSrc1Alpha => [0, alpha],
            _ => [0, 0],
        };
        let (src, dst) = (of_factor(self.src), of_factor(self.dst));
        [if self.src == Zero { 0 } else { written } | src[0] | dst[0], src[1] | dst[1]]
    }
}

/// An advanced blend operation with its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct AdvancedBlend {
    /// The operation.
    pub op: AdvancedOp,
    /// `srcPremultiplied`.
    pub src_premultiplied: bool,
    /// `dstPremultiplied`.
    pub dst_premultiplied: bool,
    /// `blendOverlap`.
    pub overlap: Overlap,
    /// `clampResults`.
    pub clamp_results: bool,
}

/// What combines source and destination.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub enum Blend {
    /// The source replaces the destination.
    #[default]
    Replace,
    /// Blending with factors.
    Factors {
        /// The equation of red, green and blue.
        color: Equation,
        /// The equation of alpha.
        alpha: Equation,
    },
    /// Advanced blending.
    Advanced(AdvancedBlend),
    /// A logic operation, which takes the place of blending on every attachment when it is enabled.
    Logic(LogicOp),
}

/// All that is compiled into the blend routine of one attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct BlendKey {
    /// The attachment's format.
    pub format: Format,
    /// What combines source and destination.
    pub blend: Blend,
    /// `colorWriteMask`: bits 0 to 3 are red, green, blue and alpha.
    pub write_mask: u8,
    /// `alphaToOneEnable`.
    pub alpha_to_one: bool,
}

impl BlendKey {
    /// The simplest key with the same effect: it drops what the format ignores.
    pub fn simplified(mut self) -> Self {
        const COPY: Equation = Equation { src: BlendFactor::One, dst: BlendFactor::Zero, op: BlendOp::Add };
        let integer = self.format.is_integer();
        let ignored = match self.blend {
            Blend::Replace => true,
            Blend::Factors { color, alpha } => integer || (color == COPY && alpha == COPY),
            Blend::Advanced(_) => integer,
            Blend::Logic(op) => {
                use swrast_format::Numeric::{Sfloat, Srgb, Ufloat};
                op == LogicOp::Copy || matches!(self.format.numeric(), Sfloat | Ufloat | Srgb)
            }
        };
        if ignored {
            self.blend = Blend::Replace;
        }
        self.write_mask &= self.format_channels();
        self.alpha_to_one &= !integer;
        self
    }

    /// Whether a covered sample's new value is independent of its old one.
    pub fn overwrites(self) -> bool {
        self.blend == Blend::Replace && self.write_mask == self.format_channels()
    }

    /// The components of the fragment's two colours on which the result may depend, as in `write_mask`.
    pub fn used_components(self) -> [u8; 2] {
        const ALPHA: u8 = 8;
        let written = self.write_mask;
        let used = match self.blend {
            Blend::Logic(LogicOp::Clear | LogicOp::Set | LogicOp::NoOp | LogicOp::Invert) => [0, 0],
            Blend::Replace | Blend::Logic(_) => [written, 0],
            Blend::Advanced(_) => [0xf, 0],
            Blend::Factors { color, alpha } => {
                let (color, alpha) = (color.used_components(written & !ALPHA), alpha.used_components(written & ALPHA));
                [color[0] | alpha[0], color[1] | alpha[1]]
            }
        };
        used.map(|components| if self.alpha_to_one { components & !ALPHA } else { components })
    }

    fn format_channels(self) -> u8 {
        self.format.channels().iter().rev().fold(0, |mask, channel| mask << 1 | u8::from(channel.is_some()))
    }
}
