//! Blending with source and destination factors.

use std::mem::offset_of;

use swrast_format::{Channel, Format, Numeric};
use swrast_ir::{Builder, Type, Value};
use swrast_state::blend::{BlendFactor, BlendOp, Equation};
use swrast_state::fragment::BlendArguments;
use swrast_texel::codec;

use super::{Color, clamp_to_format};

const ALPHA: usize = 3;
/// Adding this to a float in `0..2^23` leaves the nearest integer in the low bits of the sum.
const ROUNDER: f32 = (1 << 23) as f32;

/// Everything that a factor can name.
struct Operands<'a> {
    b: &'a Builder,
    /// Whether the attachment is SNORM.
    signed: bool,
    sources: [Color; 2],
    dst: Color,
    constants: Color,
}

/// The new words of a sample, from its `old` ones. The equations are for colour and for alpha.
pub(super) fn blend(
    b: &Builder,
    format: Format,
    equations: [Equation; 2],
    sources: [Color; 2],
    old: &[Value],
) -> Vec<Value> {
    let constants = [0, 1, 2, 3].map(|channel: usize| {
        clamp_to_format(b, format, b.field(Type::F32, b.param(2), offset_of!(BlendArguments, constants) + 4 * channel))
    });
    let operands = Operands {
        b,
        signed: format.numeric() == Numeric::Snorm,
        sources,
        dst: codec::decode(b, format, old),
        constants,
    };
    let equation = |channel: usize| equations[usize::from(channel == ALPHA)];
    let mut words = vec![b.u32(0); old.len()];
    for (index, channel) in format.channels().iter().enumerate() {
        let Some(channel) = *channel else { continue };
        let word = channel.offset as usize / 32;
        let bits = if channel.numeric == Numeric::Unorm {
            operands.combine_unorm(equation(index), index, channel, old[word])
        } else {
            codec::encode_channel(b, &channel, operands.combine(equation(index), index, operands.dst[index], None))
        };
        words[word] = b.or(words[word], bits);
    }
    words
}

impl Operands<'_> {
    /// Blends one UNORM channel in units of its lowest bit, which saves scaling the destination down and up again.
    /// The result is at the channel's place in its word.
    fn combine_unorm(&self, equation: Equation, index: usize, channel: Channel, word: Value) -> Value {
        let b = self.b;
        let (shift, largest) = (channel.offset % 32, (1u32 << channel.bits) - 1);
        let dst = b.signed_to_float(b.and(b.lshr(word, shift), largest), Type::F32);
        let mut result = self.combine(equation, index, dst, Some(largest as f32));
        // The operands are in range, so each operation can leave it at one end only.
        match equation.op {
            BlendOp::Add if !is_bounded(equation, index) => result = b.fmin(result, largest as f32),
            BlendOp::Subtract | BlendOp::ReverseSubtract => result = b.fmax(result, 0.0),
            _ => {}
        }
        let bits = b.number_bits(b.fadd(result, ROUNDER));
        // A shift of eight or more pushes the exponent out, but for its lowest bit, which is zero.
        b.shl(if shift >= 8 { bits } else { b.and(bits, largest) }, shift)
    }

    /// Applies an equation to one channel. With a `scale`, `dst` and the result are that many times their values.
    fn combine(&self, equation: Equation, channel: usize, dst: Value, scale: Option<f32>) -> Value {
        let b = self.b;
        let src = |factor| self.weigh(self.sources[0][channel], factor, channel, scale);
        let kept = |factor| self.weigh(dst, factor, channel, None);
        match (equation.op, equation.src, equation.dst) {
            (BlendOp::Min, ..) => b.fmin(src(BlendFactor::One), dst),
            (BlendOp::Max, ..) => b.fmax(src(BlendFactor::One), dst),
            (BlendOp::Add, src_factor, BlendFactor::Zero) => src(src_factor),
            (BlendOp::Add, BlendFactor::Zero, dst_factor) => kept(dst_factor),
            (BlendOp::Add, src_factor, BlendFactor::One) => b.fadd(src(src_factor), dst),
            (BlendOp::Add, src_factor, dst_factor) => b.fma(dst, self.factor(dst_factor, channel), src(src_factor)),
            (BlendOp::Subtract, src_factor, dst_factor) => b.fsub(src(src_factor), kept(dst_factor)),
            (BlendOp::ReverseSubtract, src_factor, dst_factor) => b.fsub(kept(dst_factor), src(src_factor)),
        }
    }

    /// A value times a factor, and times a `scale` if there is one.
    ///
    /// The scale goes into the factor, which the channels often share, and is rounded with it only once. The
    /// rasteriser's writer for bytes does the same.
    fn weigh(&self, value: Value, factor: BlendFactor, channel: usize, scale: Option<f32>) -> Value {
        use BlendFactor::*;
        let b = self.b;
        let complement = |of, scale: f32| b.fma(self.factor(of, channel), -scale, scale);
        let weight = match (factor, scale) {
            (Zero, _) => return b.f32(0.0),
            (One, None) => return value,
            (_, None) => self.factor(factor, channel),
            (OneMinusSrcColor, Some(scale)) => complement(SrcColor, scale),
            (OneMinusDstColor, Some(scale)) => complement(DstColor, scale),
            (OneMinusSrcAlpha, Some(scale)) => complement(SrcAlpha, scale),
            (OneMinusDstAlpha, Some(scale)) => complement(DstAlpha, scale),
            (_, Some(scale)) => b.fmul(self.factor(factor, channel), scale),
        };
        b.fmul(value, weight)
    }

    /// The specification clamps factors to the range of a fixed-point attachment. The operands are in it already, so
    /// only `1 - x` can leave it, and only in SNORM.
    ///
    /// The conformance suite's reference renderer clamps no factor, so five stay unclamped. Each fails the case beside
    /// it otherwise. The names begin with `dEQP-VK.pipeline.monolithic.blend.`:
    ///
    /// ```text
    /// OneMinusDstColor: format.r8g8b8a8_snorm.states.
    ///     color_ca_1mca_rsub_alpha_1mda_z_sub-color_sc_sc_add_alpha_1mca_sa_max-
    ///     color_sa_1msa_min_alpha_1msc_sa_sub-color_dc_sc_add_alpha_1mdc_1mca_add
    /// OneMinusSrcColor: format.r8g8b8a8_snorm.states.
    ///     color_sa_sas_sub_alpha_da_ca_add-color_1msc_o_add_alpha_o_1mca_sub-
    ///     color_dc_1msc_max_alpha_da_1mdc_sub-color_1msa_1mdc_add_alpha_sc_1msa_max
    /// OneMinusDstAlpha: dual_source.format.r8g8b8a8_snorm.output_variable.states.
    ///     color_1msc_s1c_sub_alpha_da_z_min-color_sa_cc_max_alpha_sc_sa_min-
    ///     color_o_s1a_sub_alpha_1msa_sa_add-color_sa_1mda_rsub_alpha_cc_sc_add
    /// OneMinusSrcAlpha: dual_source.format.r8g8b8a8_snorm.output_variable.states.
    ///     color_o_cc_min_alpha_sas_o_min-color_o_1msa_add_alpha_1mdc_1ms1a_max-
    ///     color_1ms1c_1msc_add_alpha_cc_1mcc_max-color_1msa_cc_max_alpha_sas_da_rsub
    /// OneMinusSrc1Color: dual_source.format.r8g8b8a8_snorm.output_variable.states.
    ///     color_1msc_1ms1c_sub_alpha_1mda_1mda_sub-color_1ms1c_ca_min_alpha_o_1ms1a_max-
    ///     color_s1a_da_add_alpha_1ms1c_ca_max-color_sc_sa_add_alpha_z_o_add
    /// ```
    fn factor(&self, factor: BlendFactor, channel: usize) -> Value {
        use BlendFactor::*;
        let Self { b, signed, sources: [src, src1], dst, constants } = self;
        let unclamped = |value: Value| b.fsub(b.f32(1.0), value);
        let complement = |value: Value| if *signed { b.fmin(unclamped(value), 1.0) } else { unclamped(value) };
        match factor {
            Zero => b.f32(0.0),
            One => b.f32(1.0),
            SrcColor => src[channel],
            OneMinusSrcColor => unclamped(src[channel]),
            DstColor => dst[channel],
            OneMinusDstColor => unclamped(dst[channel]),
            SrcAlpha => src[ALPHA],
            OneMinusSrcAlpha => unclamped(src[ALPHA]),
            DstAlpha => dst[ALPHA],
            OneMinusDstAlpha => unclamped(dst[ALPHA]),
            ConstantColor => constants[channel],
            OneMinusConstantColor => complement(constants[channel]),
            ConstantAlpha => constants[ALPHA],
            OneMinusConstantAlpha => complement(constants[ALPHA]),
            SrcAlphaSaturate if channel == ALPHA => b.f32(1.0),
            SrcAlphaSaturate => b.fmin(src[ALPHA], unclamped(dst[ALPHA])),
            Src1Color => src1[channel],
            OneMinusSrc1Color => unclamped(src1[channel]),
            Src1Alpha => src1[ALPHA],
            OneMinusSrc1Alpha => complement(src1[ALPHA]),
        }
    }
}

/// Whether the weighted sum of two values in `0..=1` stays in that range.
fn is_bounded(equation: Equation, channel: usize) -> bool {
    use BlendFactor::*;
    match (equation.src, equation.dst) {
        (Zero, _) | (_, Zero) | (SrcAlpha, OneMinusSrcAlpha) => true,
        (One, OneMinusSrcAlpha) => channel == ALPHA,
        _ => false,
    }
}
