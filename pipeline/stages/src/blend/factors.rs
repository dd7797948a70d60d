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
    if format.numeric() != Numeric::Unorm {
        let combine =
            |channel| operands.combine(equation(channel), channel, sources[0][channel], operands.dst[channel]);
        return codec::encode(b, format, [0, 1, 2, 3].map(combine));
    }
    let mut words = vec![b.u32(0); old.len()];
    for (index, channel) in format.channels().iter().enumerate() {
        if let Some(channel) = *channel {
            let word = channel.offset as usize / 32;
            words[word] = b.or(words[word], operands.combine_unorm(equation(index), index, channel, old[word]));
        }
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
        let mut result = self.combine(equation, index, b.fmul(self.sources[0][index], largest as f32), dst);
        match equation.op {
            BlendOp::Add if !is_bounded(equation, index) => result = b.fmin(result, largest as f32),
            BlendOp::Subtract | BlendOp::ReverseSubtract => result = b.fmax(result, 0.0),
            _ => {}
        }
        let bits = b.number_bits(b.fadd(result, ROUNDER));
        // A shift of eight or more pushes the exponent out, but for its lowest bit, which is zero.
        b.shl(if shift >= 8 { bits } else { b.and(bits, largest) }, shift)
    }

    fn combine(&self, equation: Equation, channel: usize, src: Value, dst: Value) -> Value {
        let b = self.b;
        let factor = |factor| self.factor(factor, channel);
        let weigh = |value, which| match which {
            BlendFactor::Zero => b.f32(0.0),
            BlendFactor::One => value,
            _ => b.fmul(value, factor(which)),
        };
        match (equation.op, equation.src, equation.dst) {
            (BlendOp::Min, ..) => b.fmin(src, dst),
            (BlendOp::Max, ..) => b.fmax(src, dst),
            (BlendOp::Add, src_factor, BlendFactor::Zero) => weigh(src, src_factor),
            (BlendOp::Add, BlendFactor::Zero, dst_factor) => weigh(dst, dst_factor),
            (BlendOp::Add, src_factor, BlendFactor::One) => b.fadd(weigh(src, src_factor), dst),
            (BlendOp::Add, src_factor, dst_factor) => b.fma(dst, factor(dst_factor), weigh(src, src_factor)),
            (BlendOp::Subtract, src_factor, dst_factor) => b.fsub(weigh(src, src_factor), weigh(dst, dst_factor)),
            (BlendOp::ReverseSubtract, src_factor, dst_factor) => {
                b.fsub(weigh(dst, dst_factor), weigh(src, src_factor))
            }
        }
    }

    /// The specification clamps factors to the range of a fixed-point attachment. The operands are in it already, so
    /// only `1 - x` can leave it, and only in SNORM.
    ///
    /// The two factors that complement the destination stay unclamped, because the conformance suite's reference
    /// renderer leaves them so. Clamping colour fails the first of these cases, and clamping alpha the second:
    ///
    /// ```text
    /// dEQP-VK.pipeline.monolithic.blend.format.r8g8b8a8_snorm.states.
    ///     color_sas_ca_sub_alpha_sas_sas_sub-color_1mda_o_max_alpha_1msa_sas_sub-
    ///     color_1mdc_o_sub_alpha_sas_sc_max-color_1mdc_1mcc_add_alpha_sa_z_min
    /// dEQP-VK.pipeline.monolithic.blend.dual_source.format.r16g16b16a16_snorm.output_variable.states.
    ///     color_z_sc_add_alpha_s1c_sa_min-color_dc_1mca_add_alpha_z_1mca_max-
    ///     color_s1c_sa_max_alpha_1mcc_sc_sub-color_s1a_1mda_add_alpha_s1a_1mda_add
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
            OneMinusSrcColor => complement(src[channel]),
            DstColor => dst[channel],
            OneMinusDstColor => unclamped(dst[channel]),
            SrcAlpha => src[ALPHA],
            OneMinusSrcAlpha => complement(src[ALPHA]),
            DstAlpha => dst[ALPHA],
            OneMinusDstAlpha => unclamped(dst[ALPHA]),
            ConstantColor => constants[channel],
            OneMinusConstantColor => complement(constants[channel]),
            ConstantAlpha => constants[ALPHA],
            OneMinusConstantAlpha => complement(constants[ALPHA]),
            SrcAlphaSaturate if channel == ALPHA => b.f32(1.0),
            SrcAlphaSaturate => b.fmin(src[ALPHA], unclamped(dst[ALPHA])),
            Src1Color => src1[channel],
            OneMinusSrc1Color => complement(src1[channel]),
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
