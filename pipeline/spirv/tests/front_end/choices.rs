//! What instructions give where SPIR-V or Vulkan leave it open: NaNs, denormals and arguments out of range.

use std::fmt::Display;

use crate::harness::*;

const NAN: f32 = f32::from_bits(0x7fc0_0000);
const PAYLOAD: f32 = f32::from_bits(0xffc1_2345);
const SIGNALLING: f32 = f32::from_bits(0x7f81_2345);
const INFINITY: f32 = f32::INFINITY;
const DENORMAL: f32 = 1.12e-38;

/// An operand or a result, by its bits.
trait Word: Copy {
    fn bits(self) -> u32;
}

impl Word for f32 {
    fn bits(self) -> u32 {
        self.to_bits()
    }
}

impl Word for i32 {
    fn bits(self) -> u32 {
        self as u32
    }
}

/// Runs each of some pieces of code on each case. It sees the operands as the floats `x`, `y`, `z` and the integers
/// `a`, `b`, `c`, and gives its result to `give`.
#[track_caller]
fn check_code<A: Word, R: Word, const N: usize>(functions: &str, pieces: &[impl Display], cases: &[([A; N], R)]) {
    let declarations = format!(
        "uint place; {functions}
        void give(uint value) {{ data[place++] = value; }}
        void give(int value) {{ give(uint(value)); }}
        void give(float value) {{ give(floatBitsToUint(value)); }}"
    );
    // A record holds the operands, and then a result for each piece.
    let (size, code) = (3 + pieces.len(), pieces.iter().map(|piece| format!("{{ {piece} }}")).collect::<String>());
    let main = format!(
        "for (i *= {size}; i < data.length(); i += 8 * {size}) {{
            int a = int(data[i]), b = int(data[i + 1]), c = int(data[i + 2]);
            float x = intBitsToFloat(a), y = intBitsToFloat(b), z = intBitsToFloat(c);
            place = i + 3;
            {code}
        }}"
    );
    let word = |operands: &[A; N], n: usize| operands.get(n).map_or(0, |operand| operand.bits());
    let records: Vec<u32> = cases.iter().flat_map(|(operands, _)| (0..size).map(|n| word(operands, n))).collect();
    for (record, (_, expected)) in run(&compute(&declarations, &main), &records).chunks(size).zip(cases) {
        for (piece, found) in pieces.iter().zip(&record[3..]) {
            assert!(
                *found == expected.bits(),
                "{piece} of {:x?} is {found:x}, not {:x}",
                &record[..N],
                expected.bits()
            );
        }
    }
}

/// [`check_code`] for expressions, with a semicolon between two.
#[track_caller]
fn check<A: Word, R: Word, const N: usize>(expressions: &str, cases: &[([A; N], R)]) {
    check_code("", &expressions.split(';').map(|expression| format!("give({expression});")).collect::<Vec<_>>(), cases);
}

#[test]
fn a_power_of_a_negative_number_is_nan() {
    let cases = [([-0.03, 1.0], NAN), ([-2.0, 2.0], NAN), ([-2.0, 0.0], NAN), ([-0.0, 2.0], 0.0), ([0.0, 0.0], 1.0)];
    check("pow(x, y)", &cases);
    check("pow(x, 2.2)", &[([-2.0], NAN), ([-DENORMAL], 0.0), ([-INFINITY], NAN)]);
    check("pow(x, 32.0)", &[([-2.0], NAN), ([2.0], 4294967296.0)]);
}

#[test]
fn a_small_constant_power_is_a_product_also_through_a_variable_or_a_parameter() {
    check(
        "pow(x, 1.0) / x; pow(x, 0.0); pow(x, 2.0) / 4.0; pow(x, 5.0) / -32.0; pow(x, 8.0) / 256.0",
        &[([-2.0], 1.0)],
    );
    check("pow(x, -3.0)", &[([-2.0], -0.125)]);
    let raise = "float raise(float base, float power) { return pow(base, power); }";
    check_code(raise, &["float power = 3.0; give(raise(x, power));"], &[([-2.0], -8.0)]);
    let either = "float power = y; if (z > 0.0) power = 2.0; give(pow(x, power));";
    check_code("", &[either], &[([-3.0, 0.5, 1.0], 9.0), ([4.0, 0.5, 0.0], 2.0)]);
}

#[test]
fn a_function_gives_the_canonical_nan_outside_its_domain_and_of_any_nan() {
    check(
        "log(x); log2(x); sqrt(x); inversesqrt(x); asin(x); acos(x); acosh(x); atanh(x)",
        &[-2.0, -1e10, PAYLOAD, SIGNALLING].map(|x| ([x], NAN)),
    );
    check(
        "sin(x); cos(x); tan(x); atan(x); sinh(x); cosh(x); tanh(x); asinh(x); exp(x); exp2(x); fract(x); floor(x)",
        &[([PAYLOAD], NAN), ([SIGNALLING], NAN)],
    );
    check("normalize(vec2(x, y)).x", &[([0.0, 0.0], NAN)]);
    check("atan(x, y)", &[([0.0, 0.0], 0.0), ([PAYLOAD, 1.0], NAN), ([1.0, PAYLOAD], NAN)]);
    check("tanh(x)", &[([200.0], 1.0), ([-INFINITY], -1.0)]);
    check("sinh(x)", &[([200.0], INFINITY), ([-INFINITY], -INFINITY)]);
}

#[test]
fn minima_maxima_and_clamps_prefer_a_number_and_then_the_upper_bound() {
    check("min(x, y); max(x, y)", &[([NAN, 1.0], 1.0), ([1.0, NAN], 1.0), ([PAYLOAD, SIGNALLING], NAN)]);
    let cases = [([NAN, 1.0, 2.0], 1.0), ([0.0, NAN, 2.0], 0.0), ([3.0, 1.0, NAN], 3.0), ([0.0, 2.0, 1.0], 1.0)];
    check("clamp(x, y, z)", &cases);
    let cases = [([1.0, 0.0, 0.25], 0.84375), ([1.0, 1.0, 1.0], 0.0), ([1.0, 1.0, 2.0], 1.0), ([0.0, 1.0, NAN], 0.0)];
    check("smoothstep(x, y, z)", &cases);
}

#[test]
fn nan_packs_as_zero() {
    check(
        "packUnorm4x8(vec4(x)); packSnorm4x8(vec4(x)); packUnorm2x16(vec2(x)); packSnorm2x16(vec2(x))",
        &[([NAN], 0), ([PAYLOAD], 0)],
    );
    check("packHalf2x16(vec2(x * y, x))", &[([PAYLOAD, 1.0], 0xfe09_7e00u32 as i32)]);
}

#[test]
fn frexp_gives_what_is_not_finite_back_and_takes_a_denormal_double_apart() {
    check_code("", &["give(frexp(x, a));"], &[([-INFINITY], -INFINITY), ([PAYLOAD], NAN), ([-DENORMAL], -0.0)]);
    check_code("", &["frexp(x, a); give(a);"], &[([INFINITY], 0), ([NAN], 0), ([DENORMAL], 0)]);
    let double = "double m = frexp(packDouble2x32(uvec2(a, 0)), b);";
    check_code("", &[format!("{double} give(b);")], &[([1], -1073), ([6], -1071)]);
    check_code("", &[format!("{double} give(float(m));")], &[([1], 0.5), ([6], 0.75)]);
}

#[test]
fn a_conversion_to_an_integer_saturates_and_gives_zero_for_nan() {
    let ranges = [
        ("int(x)", i32::MIN, i32::MAX),
        ("int(double(x))", i32::MIN, i32::MAX),
        ("uint(x)", 0, -1),
        ("int(int16_t(x))", -0x8000, 0x7fff),
        ("uint(uint16_t(x))", 0, 0xffff),
        ("int(int8_t(x))", -0x80, 0x7f),
        ("uint(uint8_t(x))", 0, 0xff),
    ];
    for (conversion, low, high) in ranges {
        check(conversion, &[([NAN], 0), ([INFINITY], high), ([5e9], high), ([-5e9], low), ([-0.9], 0), ([99.9], 99)]);
    }
    check("int(x)", &[([2147483648.0], i32::MAX), ([2147483520.0], 2147483520)]);
}

#[test]
fn a_division_by_zero_sets_every_bit() {
    check(
        "a / b; a % b; uint(a) / uint(b); uint(a) % uint(b); int(int64_t(a) / int64_t(b) >> 32)",
        &[([7, 0], -1), ([0, 0], -1), ([-7, 0], -1)],
    );
    check("a / b", &[([i32::MIN, -1], i32::MIN)]);
    let specialised = "layout(constant_id = 0) const uint ZERO = 0; const uint QUOTIENT = 7u / ZERO;";
    check_code(specialised, &["give(QUOTIENT);"], &[([0], -1)]);
}

#[test]
fn a_shift_counts_modulo_the_width_and_a_bit_field_ends_at_the_top() {
    check("a << b", &[([1, 33], 2)]);
    check("uint(uint16_t(a) << b)", &[([1, 17], 2)]);
    check("int(int8_t(a) >> b)", &[([-8, 9], -4)]);
    check(
        "bitfieldExtract(a, b, c)",
        &[([0x7123_4567, 28, 8], 7), ([i32::MIN, 28, 8], -8), ([-5, 0, 40], -5), ([0x50, 36, 4], 5)],
    );
    check("bitfieldExtract(uint(a), b, c)", &[([i32::MIN, 28, 8], 8)]);
}

#[test]
fn arithmetic_and_comparisons_flush_denormal_singles() {
    check("floor(x); ceil(x); sqrt(x); degrees(x); asin(x); atan(x)", &[([DENORMAL], 0.0), ([-DENORMAL], -0.0)]);
    check("log2(x)", &[([DENORMAL], -INFINITY), ([-DENORMAL], -INFINITY)]);
    check("inversesqrt(x)", &[([DENORMAL], INFINITY), ([-DENORMAL], -INFINITY)]);
    check("x * y", &[([DENORMAL, 1e10], 0.0), ([-1e-20, 1e-20], -0.0)]);
    check("x * 1.0", &[([DENORMAL], 0.0)]);
    check("min(x, y)", &[([DENORMAL, 1.0], 0.0)]);
    check("int(x == y)", &[([DENORMAL, 0.0], 1)]);
    check("float(double(x) * double(y))", &[([DENORMAL, 1e10], 0.0), ([1e-20, 1e-20], 0.0)]);
    check_code("", &["float small = 1e-20; give(small * small);"], &[([0], 0.0)]);
}

#[test]
fn moves_keep_denormals_and_nans_and_other_widths_keep_denormals() {
    let awkward = [DENORMAL, PAYLOAD, SIGNALLING];
    check("subgroupShuffle(y > 0.0 ? x * y : x, gl_SubgroupInvocationID)", &awkward.map(|x| ([x], x)));
    check("-x", &awkward.map(|x| ([x], -x)));
    check("unpackDouble2x32(packDouble2x32(uvec2(a, 0)) * 2.0).x", &[([3], 6)]);
    let half = "float16_t h = uint16BitsToFloat16(uint16_t(a)); if (b > 0) h *= float16_t(b); give(uint(float16BitsToUint16(h)));";
    check_code("", &[half], &[([3, 2], 6), ([0x7c01, 0], 0x7c01), ([0xfd55, 0], 0xfd55), ([0xfd55, 2], 0x7e00)]);
}

#[test]
fn a_shader_may_ask_to_keep_denormal_singles() {
    let main = "%bits = OpLoad %uint %own\n%x = OpBitcast %float %bits\n%sum = OpFAdd %float %x %x
        %result = OpBitcast %uint %sum\nOpStore %own %result\nOpReturn";
    for (width, expected) in [(16, 0), (32, 6), (64, 0)] {
        let mode = format!("OpExecutionMode %main DenormPreserve {width}");
        assert_eq!(run(&assembly(&mode, "", main), &[3; 8]), [expected; 8], "{mode}");
    }
}
