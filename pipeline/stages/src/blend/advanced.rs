//! The advanced blend operations.

use swrast_format::{Format, Numeric};
use swrast_ir::{Builder, Value};
use swrast_state::blend::{AdvancedBlend, AdvancedOp, Overlap};

use super::Color;

type Rgb = [Value; 3];

/// A colour in both of its forms.
struct Operand {
    base: Rgb,
    premultiplied: Rgb,
    alpha: Value,
}

impl Operand {
    fn new(b: &Builder, [red, green, blue, alpha]: Color, premultiplied: bool) -> Self {
        let rgb = [red, green, blue];
        if premultiplied {
            Self { base: divide_by_alpha(b, rgb, alpha), premultiplied: rgb, alpha }
        } else {
            Self { base: rgb, premultiplied: rgb.map(|value| b.fmul(value, alpha)), alpha }
        }
    }
}

fn divide_by_alpha(b: &Builder, rgb: Rgb, alpha: Value) -> Rgb {
    rgb.map(|value| b.select(b.feq(alpha, 0.0), 0.0, b.fdiv(value, alpha)))
}

fn complement(b: &Builder, value: Value) -> Value {
    b.fsub(b.f32(1.0), value)
}

/// The blended colour.
pub(super) fn blend(b: &Builder, format: Format, blend: AdvancedBlend, src: Color, dst: Color) -> Color {
    let (src, dst) = (Operand::new(b, src, blend.src_premultiplied), Operand::new(b, dst, blend.dst_premultiplied));
    let (rgb, alpha) = additional(b, blend.op, &src, &dst).unwrap_or_else(|| weighted(b, format, blend, &src, &dst));
    let [red, green, blue] = if blend.dst_premultiplied { rgb } else { divide_by_alpha(b, rgb, alpha) };
    [red, green, blue, alpha].map(|value| if blend.clamp_results { b.fclamp(value, 0.0, 1.0) } else { value })
}

/// Sums the parts of the pixel that both colours, the source alone and the destination alone cover.
fn weighted(b: &Builder, format: Format, blend: AdvancedBlend, src: &Operand, dst: &Operand) -> (Rgb, Value) {
    use AdvancedOp::*;
    let (s, d) = (src.alpha, dst.alpha);
    let areas = match blend.overlap {
        Overlap::Uncorrelated => [b.fmul(s, d), b.fmul(s, complement(b, d)), b.fmul(d, complement(b, s))],
        Overlap::Conjoint => [b.fmin(s, d), b.fmax(b.fsub(s, d), 0.0), b.fmax(b.fsub(d, s), 0.0)],
        Overlap::Disjoint => {
            [b.fmax(b.fsub(b.fadd(s, d), 1.0), 0.0), b.fmin(s, complement(b, d)), b.fmin(d, complement(b, s))]
        }
    };
    let counted = match blend.op {
        Zero => [false, false, false],
        Src | DstAtop => [true, true, false],
        Dst | SrcAtop | Invert | InvertRgb => [true, false, true],
        SrcIn | DstIn => [true, false, false],
        SrcOut => [false, true, false],
        DstOut => [false, false, true],
        Xor => [false, true, true],
        _ => [true, true, true],
    };
    let both = match blend.op {
        HslHue => with_luminosity(b, with_saturation(b, src.base, dst.base), dst.base),
        HslSaturation => with_luminosity(b, with_saturation(b, dst.base, src.base), dst.base),
        HslColor => with_luminosity(b, src.base, dst.base),
        HslLuminosity => with_luminosity(b, dst.base, src.base),
        HardMix => [0, 1, 2].map(|channel| {
            // The destination has been rounded, so a sum within half a step of one counts as one.
            let fixed = format.channels()[channel].filter(|channel| channel.numeric == Numeric::Unorm);
            let threshold = fixed.map_or(1.0, |channel| 1.0 - 0.5 / ((1u32 << channel.bits) - 1) as f32);
            b.select(b.flt(b.fadd(src.base[channel], dst.base[channel]), threshold), 0.0, 1.0)
        }),
        op => [0, 1, 2].map(|channel| separable(b, op, src.base[channel], dst.base[channel])),
    };
    let sum = |values: [Value; 3]| {
        (0..3).filter(|&part| counted[part]).fold(b.f32(0.0), |sum, part| b.fma(values[part], areas[part], sum))
    };
    ([0, 1, 2].map(|channel| sum([both[channel], src.base[channel], dst.base[channel]])), sum([b.f32(1.0); 3]))
}

/// The blend function of an operation that treats each channel alone.
fn separable(b: &Builder, op: AdvancedOp, s: Value, d: Value) -> Value {
    use AdvancedOp::*;
    let (zero, one) = (b.f32(0.0), b.f32(1.0));
    let (sum, product, twice_s) = (b.fadd(s, d), b.fmul(s, d), b.fadd(s, s));
    let (not_s, not_d) = (complement(b, s), complement(b, d));
    let light = |by| b.select(b.fle(by, 0.5), b.fmul(product, 2.0), complement(b, b.fmul(b.fmul(not_s, not_d), 2.0)));
    let dodge = |room| b.select(b.flt(s, one), b.fmin(b.fdiv(d, room), one), one);
    let burn = |room| b.select(b.fgt(s, zero), complement(b, b.fmin(b.fdiv(not_d, room), one)), zero);
    match op {
        Dst | DstOver | DstIn | DstAtop => d,
        Multiply => product,
        Screen => b.fsub(sum, product),
        Overlay => light(d),
        HardLight => light(s),
        Darken => b.fmin(s, d),
        Lighten => b.fmax(s, d),
        ColorDodge => b.select(b.fle(d, zero), zero, dodge(not_s)),
        ColorBurn => b.select(b.fge(d, one), one, burn(s)),
        SoftLight => {
            let dark = b.fmul(d, b.fma(b.fma(d, 16.0, -12.0), d, 3.0));
            let lift = b.select(b.fle(d, 0.25), dark, b.fsub(b.sqrt(d), d));
            b.fma(b.fsub(twice_s, one), b.select(b.fle(s, 0.5), b.fmul(d, not_d), lift), d)
        }
        Difference => b.fabs(b.fsub(d, s)),
        Exclusion => b.fma(product, -2.0, sum),
        Invert => not_d,
        InvertRgb => b.fmul(s, not_d),
        LinearDodge => b.fmin(sum, one),
        LinearBurn => b.fmax(b.fsub(sum, one), zero),
        VividLight => b.select(b.flt(s, 0.5), burn(twice_s), dodge(b.fadd(not_s, not_s))),
        LinearLight => b.fclamp(b.fsub(b.fadd(twice_s, d), one), zero, one),
        PinLight => {
            let floor = b.fsub(twice_s, one);
            b.select(b.fgt(floor, d), b.fmax(floor, zero), b.fmin(twice_s, d))
        }
        _ => s,
    }
}

fn extremes(b: &Builder, [red, green, blue]: Rgb) -> (Value, Value) {
    (b.fmin(b.fmin(red, green), blue), b.fmax(b.fmax(red, green), blue))
}

fn luminosity(b: &Builder, [red, green, blue]: Rgb) -> Value {
    b.fma(red, 0.30, b.fma(green, 0.59, b.fmul(blue, 0.11)))
}

/// `color` with the saturation of `model`.
fn with_saturation(b: &Builder, color: Rgb, model: Rgb) -> Rgb {
    let ((low, high), (model_low, model_high)) = (extremes(b, color), extremes(b, model));
    let scale = b.select(b.fgt(high, low), b.fdiv(b.fsub(model_high, model_low), b.fsub(high, low)), 0.0);
    color.map(|value| b.fmul(b.fsub(value, low), scale))
}

/// `color` with the luminosity of `model`, pulled towards grey until it is in range.
fn with_luminosity(b: &Builder, color: Rgb, model: Rgb) -> Rgb {
    let shift = b.fsub(luminosity(b, model), luminosity(b, color));
    let color = color.map(|value| b.fadd(value, shift));
    let (grey, (low, high)) = (luminosity(b, color), extremes(b, color));
    let pull = |color: Rgb, needed: Value, room: Value, excess: Value| {
        let scale = b.select(b.fgt(excess, 0.0), b.fdiv(room, excess), 0.0);
        color.map(|value| b.select(needed, b.fma(b.fsub(value, grey), scale, grey), value))
    };
    let color = pull(color, b.flt(low, 0.0), grey, b.fsub(grey, low));
    pull(color, b.fgt(high, 1.0), complement(b, grey), b.fsub(high, grey))
}

/// The operations that work on premultiplied colours directly.
fn additional(b: &Builder, op: AdvancedOp, src: &Operand, dst: &Operand) -> Option<(Rgb, Value)> {
    use AdvancedOp::*;
    let (s_alpha, d_alpha) = (src.alpha, dst.alpha);
    let each = |combine: &dyn Fn(Value, Value) -> Value| {
        [0, 1, 2].map(|channel| combine(src.premultiplied[channel], dst.premultiplied[channel]))
    };
    let all = |combine: &dyn Fn(Value, Value) -> Value| (each(combine), combine(s_alpha, d_alpha));
    let total = b.fadd(s_alpha, d_alpha);
    let covered = b.fmin(total, 1.0);
    Some(match op {
        Plus => all(&|s, d| b.fadd(s, d)),
        PlusClamped => all(&|s, d| b.fmin(b.fadd(s, d), 1.0)),
        PlusClampedAlpha => all(&|s, d| b.fmin(b.fadd(s, d), covered)),
        PlusDarker => (each(&|s, d| b.fmax(b.fsub(covered, b.fsub(total, b.fadd(s, d))), 0.0)), covered),
        Minus => all(&|s, d| b.fsub(d, s)),
        MinusClamped => all(&|s, d| b.fmax(b.fsub(d, s), 0.0)),
        Contrast => {
            let (s_middle, d_middle) = (b.fmul(s_alpha, 0.5), b.fmul(d_alpha, 0.5));
            (each(&|s, d| b.fma(b.fmul(b.fsub(d, d_middle), b.fsub(s, s_middle)), 2.0, d_middle)), d_alpha)
        }
        InvertOvg => {
            let rgb = each(&|_, d| b.fma(s_alpha, complement(b, d), b.fmul(complement(b, s_alpha), d)));
            (rgb, b.fsub(total, b.fmul(s_alpha, d_alpha)))
        }
        Red | Green | Blue => {
            let mut rgb = dst.premultiplied;
            let channel = op as usize - Red as usize;
            rgb[channel] = src.premultiplied[channel];
            (rgb, d_alpha)
        }
        _ => return None,
    })
}
