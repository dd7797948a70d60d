//! Integer and floating-point instructions whose results are exact.

use std::f64::consts::PI;

use half::f16;
use swrast_state::shader::Stage;

use crate::harness::*;

const INTEGERS: [u32; 8] = [0, 1, 0x7f, 0x80, 0xffff_ffff, 0x8000_0000, 0x1234_5678, 0xffff_8001];

/// Checks a GLSL expression in `uint x` against a Rust function.
fn check(expression: &str, inputs: [u32; 8], expected: impl Fn(u32) -> u32) {
    let shader = compute("", &format!("uint x = data[i]; float f = uintBitsToFloat(x); data[i] = uint({expression});"));
    assert_eq!(run(&shader, &inputs), inputs.map(expected), "{expression}");
}

#[test]
fn narrow_integers_wrap_and_keep_their_sign() {
    check("int(int8_t(x) * int8_t(3))", INTEGERS, |x| (x as i8).wrapping_mul(3) as u32);
    check("int(int16_t(x) >> 3)", INTEGERS, |x| (x as i16 >> 3) as u32);
    check("int(int8_t(x) / int8_t(-5))", INTEGERS, |x| (x as i8 / -5) as u32);
    check("uint16_t(x) + uint16_t(0x8000) < uint16_t(0x8000)", INTEGERS, |x| (x as u16 >= 0x8000).into());
    check("pack32(unpack8(x).wzyx)", INTEGERS, u32::swap_bytes);
}

#[test]
fn wide_integers_carry() {
    check("(int64_t(int(x)) * 0x123456789l) >> 32", INTEGERS, |x| {
        (i64::from(x as i32).wrapping_mul(0x1_2345_6789) >> 32) as u32
    });
}

#[test]
fn the_modulus_takes_the_sign_of_the_divisor() {
    check("int(x) % 8", INTEGERS, |x| (x as i32).rem_euclid(8) as u32);
    check("int(x) % -7", INTEGERS, |x| -(-i64::from(x as i32)).rem_euclid(7) as u32);
}

#[test]
fn division_by_zero_and_overflow_do_not_trap() {
    let shader =
        compute("", "int x = int(data[i]); data[i] = (x / (x * 0) + x % (x * 0) + x / (x >> 31) + 1000 / x) * 0 + 1;");
    assert_eq!(run(&shader, &INTEGERS), [1; 8]);
}

#[test]
fn bit_fields_may_be_empty_or_whole() {
    check("bitfieldExtract(x, 0, 32) ^ bitfieldExtract(x, 5, 0)", INTEGERS, |x| x);
    check("bitfieldExtract(int(x), 4, 4)", INTEGERS, |x| (x as i8 >> 4) as u32);
    check("bitfieldInsert(x, 0xabcu, 8, 8)", INTEGERS, |x| x & !0xff00 | 0xbc00);
    check("findMSB(int(x))", INTEGERS, |x| (if (x as i32) < 0 { !x } else { x }).checked_ilog2().unwrap_or(!0));
}

#[test]
fn packing_rounds_to_nearest_and_clamps() {
    let floats = [0.0, 0.25, -0.25, 1.0, -1.0, 7.0, -7.0, 0.6f32].map(f32::to_bits);
    let snorm = |x: u32| u32::from((f32::from_bits(x).clamp(-1.0, 1.0) * 127.0).round() as i8 as u8);
    check("packSnorm4x8(vec4(0, f, 0, 0))", floats, |x| snorm(x) << 8);
    check("floatBitsToUint(unpackUnorm2x16(x).y)", INTEGERS, |x| ((x >> 16) as f32 / 65535.0).to_bits());
}

#[test]
fn half_floats_are_rounded_before_they_are_converted() {
    let floats = [2047.0, 2048.0, 2050.0, 2052.0, 1.0, 0.0, 4096.0, 100.0f32].map(f32::to_bits);
    let shader = compute("", "data[i] = uint(float16_t(uintBitsToFloat(data[i])) + float16_t(1));");
    assert_eq!(run(&shader, &floats), [2048, 2048, 2052, 2052, 2, 1, 4096, 101]);
}

#[test]
fn half_floats_are_rounded_between_sums_only_if_precise_and_always_before_a_comparison() {
    let result = |qualifier: &str| {
        let main = format!(
            "float16_t x = float16_t(data[i]), one = float16_t(1); {qualifier} float16_t r = x + one + one;
            data[i] = uint(r) * 10 + uint(x + one == x);"
        );
        run(&compute("", &main), &[2048; 8])[0]
    };
    assert_eq!((result(""), result("precise")), (20501, 20481));
}

#[test]
fn a_double_is_rounded_to_a_half_once_at_run_time_and_in_a_specialisation_constant() {
    let declarations =
        "%half = OpTypeFloat 16\n%double = OpTypeFloat 64\n%above_tie = OpConstant %double 2049.000000001
        %folded = OpSpecConstantOp %half FConvert %above_tie";
    for value in ["%folded", "%converted"] {
        let main = format!(
            "%converted = OpFConvert %half %above_tie\n%r = OpConvertFToU %uint {value}\nOpStore %own %r\nOpReturn"
        );
        assert_eq!(run(&assembly("", declarations, &main), &[0; 8]), [2050; 8], "{value}");
    }
}

#[test]
fn the_sign_of_nan_or_a_denormal_is_zero() {
    let floats = [f32::NAN, 0.0, -0.0, 3.0, -3.0, f32::INFINITY, -1e-40, -f32::NAN].map(f32::to_bits);
    let shader = compute("", "data[i] = int(sign(uintBitsToFloat(data[i])));");
    assert_eq!(run(&shader, &floats), [0, 0, 0, 1, !0, 1, 0, 0]);
}

#[test]
fn a_product_is_fused_into_a_sum_unless_it_is_precise() {
    let input = [(1.0 + 1.0 / 4096.0f32).to_bits(); 8];
    let result = |qualifier: &str| {
        let main = format!(
            "float f = uintBitsToFloat(data[i]); {qualifier} float r = f * f - 1.0; data[i] = floatBitsToUint(r);"
        );
        f32::from_bits(run(&compute("", &main), &input)[0])
    };
    assert_eq!((result(""), result("precise")), (2f32.powi(-11) + 2f32.powi(-24), 2f32.powi(-11)));
}

#[test]
fn matrices_multiply_and_invert() {
    let main = "mat3 m = mat3(1, 0, 5, 2, 1, 6, 3, 4, 0) * float(data[8]); mat3x2 n = mat3x2(1, 2, 3, 4, 5, 6);
        data[0] = int(determinant(m)); data[1] = int(inverse(m)[1][0]); data[2] = int(inverse(m)[0][2]);
        data[3] = int((n * m)[2].y); data[4] = int((vec2(1, 10) * n).z); data[5] = int(transpose(n)[1].x);
        data[6] = int(outerProduct(m[1], n[1])[1].z); data[7] = int(determinant(mat4(m)));";
    let results = run(&compute("", main), &[1; 9]);
    assert_eq!(results[..8], [1, 18, -5i32 as u32, 22, 65, 2, 24, 1]);
}

#[test]
fn ldexp_reaches_zero_and_infinity_from_any_number() {
    let exponents = [i32::MIN, -1000, -277, -250, 0, 1, 300, i32::MAX].map(|exponent| exponent as u32);
    let exact = |exponent: u32| ((127.0 + f64::from(exponent as i32)).exp2() as f32).to_bits();
    check("floatBitsToUint(ldexp(uintBitsToFloat(0x7f000000), int(x)))", exponents, exact);
}

#[test]
fn frexp_and_ldexp_undo_each_other() {
    let floats = [0.0, 1.0, -3.0, 0.1, f32::MAX, f32::MIN_POSITIVE, -1e20, 7e-20].map(f32::to_bits);
    let main =
        "int e; float m = frexp(uintBitsToFloat(data[i]), e); data[i] = floatBitsToUint(ldexp(m, e)); data[8 + i] = e;";
    let results = run(&compute("", main), &[floats, [0; 8]].concat());
    assert_eq!(results, [floats, [0, 1, 2, -3, 128, -125, 67, -63].map(|exponent: i32| exponent as u32)].concat());
}

#[test]
fn degrees_and_radians_of_a_half_float_multiply_by_a_half_float() {
    let inputs = [29, 30, 31, 32, 33, 35, 37, 47];
    let times = |factor: f64| move |x: u32| (f16::from_f64(x.into()) * f16::from_f64(factor)).to_f32().to_bits();
    check("floatBitsToUint(float(degrees(float16_t(x))))", inputs, times(180.0 / PI));
    check("floatBitsToUint(float(radians(float16_t(x))))", inputs, times(PI / 180.0));
}

#[test]
fn half_floats_are_rounded_before_other_invocations_or_stages_see_them() {
    check("subgroupAllEqual(float16_t(2048) + float16_t(x & 1))", INTEGERS, |_| 1);
    let text = "layout(location = 0) out float16_t o; void main() { o = float16_t(2048) + float16_t(gl_FragCoord.x); }";
    let outputs = Run::default().execute(&glsl(Stage::Fragment, text)).output(0);
    assert_eq!(outputs, [2048.0, 2048.0, 2050.0, 2052.0, 2052.0, 2052.0, 2054.0, 2056.0].map(f32::to_bits));
}

#[test]
fn mix_keeps_an_infinity_when_special_values_are_preserved() {
    let modes = "%glsl = OpExtInstImport \"GLSL.std.450\"\nOpExecutionMode %main SignedZeroInfNanPreserve 32";
    let main = "%bits = OpLoad %uint %own\n%x = OpBitcast %float %bits
        %mixed = OpExtInst %float %glsl FMix %x %half %half
        %result = OpBitcast %uint %mixed\nOpStore %own %result\nOpReturn";
    let infinities = [f32::INFINITY.to_bits(); 8];
    assert_eq!(run(&assembly(modes, "%half = OpConstant %float 0.5", main), &infinities), infinities);
}

#[test]
fn dot_products_of_packed_bytes_read_each_operand_with_its_own_sign() {
    let words = [0x8080_8080, 0xffff_ffff, 0x7f80_01ff, 0, 0x7f7f_7f7f, 0x0102_0304, 0x80ff_007f, 0xfe01_8081];
    let bytes =
        |word: u32, signed: bool| word.to_le_bytes().map(|it| if signed { i32::from(it as i8) } else { it.into() });
    for (op, signed) in [("OpSDot", [true, true]), ("OpUDot", [false, false]), ("OpSUDot", [true, false])] {
        let main = format!(
            "%x = OpLoad %uint %own\n%y = OpShiftLeftLogical %uint %x %i
            %dot = {op} %uint %x %y PackedVectorFormat4x8Bit\nOpStore %own %dot\nOpReturn"
        );
        let dot = |i: u32| {
            let (x, y) = (bytes(words[i as usize], signed[0]), bytes(words[i as usize] << i, signed[1]));
            (0..4).map(|n| x[n] * y[n]).sum::<i32>() as u32
        };
        assert_eq!(run(&assembly("", "", &main), &words), lanes(dot), "{op}");
    }
}
