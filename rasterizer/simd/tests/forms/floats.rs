//! Float operations, with denormals kept and flushed. The scalar statements always run with them kept.

use half::f16;
use swrast_platform::FloatMode::{self, FlushDenormals, KeepDenormals};
use swrast_simd::{F32x8, I32x8, in_every_form};

use crate::{Lanes, check, in_vectors, operands};

const MODES: [FloatMode; 2] = [KeepDenormals, FlushDenormals];
const LEAST_NORMAL: f32 = f32::MIN_POSITIVE;

fn bits(value: f32) -> i32 {
    value.to_bits() as i32
}

fn float(bits: i32) -> f32 {
    f32::from_bits(bits as u32)
}

/// An operand or an exact result as the mode sees it.
fn seen(mode: FloatMode, value: f32) -> f32 {
    if mode == FlushDenormals && value.is_subnormal() { 0f32.copysign(value) } else { value }
}

fn lane_operands(mode: FloatMode, input: [Lanes; 3], lane: usize) -> [f32; 3] {
    input.map(|operand| seen(mode, float(operand[lane])))
}

/// Which NaN arithmetic gives is left open.
fn is_same(found: i32, expected: f32) -> bool {
    found == bits(expected) || (float(found).is_nan() && expected.is_nan())
}

fn float_operands() -> Vec<[Lanes; 3]> {
    let plain =
        [0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 8_388_607.5, 2_147_483_648.0, 4e9, f32::MAX, f32::INFINITY, LEAST_NORMAL];
    let beside = [0.5f32.next_down(), 1f32.next_down(), 1f32.next_up(), 2_147_483_648f32.next_down()];
    // Denormals, then quiet and signalling NaNs.
    let odd = [1, 0x007f_ffff, 0x7fc0_0000, 0x7fd5_5555, 0x7f80_0001, 0x7fa5_a000];
    let positive = plain.into_iter().chain(beside).map(bits).chain(odd);
    operands(&positive.flat_map(|edge| [edge, edge | i32::MIN]).collect::<Vec<_>>())
}

/// Products and multiply-adds within a few units of 2⁻¹²⁶.
fn tiny_products() -> Vec<[Lanes; 3]> {
    let mut random = fastrand::Rng::with_seed(2);
    let triples = (0..4000).map(|case| {
        let weight = random.f32() * 0.9 + 0.1;
        let addend = if case % 2 == 0 { 0.0 } else { LEAST_NORMAL * (1.0 + 3.0 * random.f32()) };
        let value = ((f64::from(LEAST_NORMAL) - f64::from(addend)) / f64::from(weight)) as f32;
        let sign = if random.bool() { i32::MIN } else { 0 };
        [(bits(value) + random.i32(0..2)) ^ sign, bits(weight), bits(addend) ^ sign]
    });
    in_vectors(&triples.collect::<Vec<_>>())
}

/// Multiply-adds whose sum as a double lands on a tie between two singles, though the exact one does not.
fn near_ties() -> Vec<[Lanes; 3]> {
    let mut random = fastrand::Rng::with_seed(3);
    let triples = (0..1000).map(|_| {
        let (step, sign) = (random.u32(1..200) as f32 * f32::EPSILON, if random.bool() { 1.0 } else { -1.0 });
        [bits(1.0 + step), bits((1.0 - step) * sign * f32::EPSILON / 2.0), bits(1.0) + random.i32(1..1 << 23)]
    });
    in_vectors(&triples.collect::<Vec<_>>())
}

/// Every half, the ties between them, and the singles next to those.
fn around_halves() -> Vec<[Lanes; 3]> {
    let value = |half: u16| if half == 0x7c00 { 65536.0 } else { f16::from_bits(half).to_f32_const() };
    let triples = (0..0x7c00).step_by(3).flat_map(|half| {
        let (tie, sign) = (bits((value(half) + value(half + 1)) / 2.0), i32::from(half & 2) << 30);
        [bits(value(half)), tie - 1, tie, tie + 1].map(|single| [single | sign, 0, 0])
    });
    in_vectors(&triples.chain([[bits(65520.0), 0, 0], [bits(65520.0) - 1, 0, 0]]).collect::<Vec<_>>())
}

/// Checks `$vector` against `$scalar`, in both modes. `$is_right` compares a lane with the scalar's result.
macro_rules! check_floats {
    ($inputs:expr, $is_right:expr, |$a:ident, $b:ident, $c:ident| $($vector:expr => $scalar:expr;)*) => {
        in_every_form!(S => {
            let inputs = $inputs;
            for mode in MODES {$(
                #[allow(unused_variables)]
                check::<S>(
                    stringify!($vector),
                    mode,
                    &inputs,
                    |operands| {
                        let [$a, $b, $c] = operands.map(I32x8::bitcast);
                        $vector
                    },
                    &|input, lane, found| {
                        let [$a, $b, $c] = lane_operands(mode, input, lane);
                        $is_right(mode, found, $scalar)
                    },
                );
            )*}
        })
    };
}

#[test]
fn arithmetic_is_ieees() {
    check_floats!(float_operands(), |mode, found, expected| is_same(found, seen(mode, expected)), |a, b, c|
        (a + b).bitcast() => a + b;
        (a - b).bitcast() => a - b;
        a.sqrt().bitcast() => a.sqrt();
        a.floor().bitcast() => a.floor();
        a.ceil().bitcast() => a.ceil();
        a.round().bitcast() => a.round_ties_even();
        a.min(b).bitcast() => if a < b { a } else { b };
        a.max(b).bitcast() => if a > b { a } else { b };
    );
}

/// The result that the mode gives. `scaled` is the operation with its result multiplied by the argument before rounding.
fn rounded(mode: FloatMode, scaled: impl Fn(f32) -> f32) -> f32 {
    let result = scaled(1.0);
    let is_tiny =
        result.abs() <= LEAST_NORMAL && (result.abs() < LEAST_NORMAL || scaled(4.0).abs() < 4.0 * LEAST_NORMAL);
    if mode == FlushDenormals && is_tiny { 0f32.copysign(result) } else { result }
}

#[test]
fn products_are_rounded_once() {
    fn is_right(mode: FloatMode, found: i32, scaled: impl Fn(f32) -> f32) -> bool {
        let expected = rounded(mode, scaled);
        let may_be_flushed = mode == FlushDenormals && expected.abs() == LEAST_NORMAL;
        is_same(found, expected) || (may_be_flushed && found == bits(0f32.copysign(expected)))
    }
    check_floats!([float_operands(), tiny_products(), near_ties()].concat(), is_right, |a, b, c|
        (a * b).bitcast() => |scale| (a * scale) * b;
        a.mul_add(b, c).bitcast() => |scale| libm::fmaf(a * scale, b, c * scale);
    );
}

#[test]
fn tiny_products_are_flushed_only_if_they_round_to_below_the_least_normal() {
    let rounds_up = |[a, b, c]: [f32; 3]| {
        let exact = f64::from(a) * f64::from(b) + f64::from(c);
        exact.abs() < LEAST_NORMAL.into() && rounded(FlushDenormals, |scale| libm::fmaf(a * scale, b, c * scale)) != 0.0
    };
    let cases =
        tiny_products().into_iter().flat_map(|input| (0..8).map(move |i| lane_operands(FlushDenormals, input, i)));
    assert!(cases.filter(|&case| rounds_up(case)).count() > 100, "too few cases on which CPUs differ");

    fn is_right(mode: FloatMode, found: i32, scaled: impl Fn(f32) -> f32) -> bool {
        is_same(found, rounded(mode, scaled))
    }
    check_floats!([float_operands(), tiny_products()].concat(), is_right, |a, b, c|
        (a / b).bitcast() => |scale| (a * scale) / b;
        a.mul_tiny(b).bitcast() => |scale| (a * scale) * b;
        a.mul_add_tiny(b, c).bitcast() => |scale| libm::fmaf(a * scale, b, c * scale);
    );
}

#[test]
fn comparisons_and_conversions_to_integers_are_exact() {
    fn integer(whole: f32) -> i32 {
        i32::try_from(whole as i64).ok().filter(|_| !whole.is_nan()).unwrap_or(i32::MIN)
    }
    check_floats!(float_operands(), |_, found, expected| found == expected, |a, b, c|
        a.eq(b).to_int() => -i32::from(a == b);
        a.ne(b).to_int() => -i32::from(a != b);
        a.lt(b).to_int() => -i32::from(a < b);
        a.le(b).to_int() => -i32::from(a <= b);
        a.gt(b).to_int() => -i32::from(a > b);
        a.ge(b).to_int() => -i32::from(a >= b);
        a.is_finite().to_int() => -i32::from(a.is_finite());
        a.round_int() => integer(a.round_ties_even());
        a.trunc_int() => integer(a.trunc());
    );
}

#[test]
fn narrowing_to_halves_rounds_to_even_and_keeps_the_top_of_a_payload() {
    check_floats!([float_operands(), around_halves()].concat(), |_, found, expected| found == expected, |a, b, c|
        a.to_half_bits() => i32::from(f16::from_f32_const(a).to_bits());
        I32x8::from_array(a.to_halves().map(i32::from)) => i32::from(f16::from_f32_const(a).to_bits());
    );
}

#[test]
fn every_half_widens_exactly() {
    in_every_form!(S => {
        let inputs = in_vectors(&(0..1 << 16).map(|half| [half | !half << 16, 0, 0]).collect::<Vec<_>>());
        let is_right = |[a, ..]: [Lanes; 3], i: usize, found| found == bits(f16::from_bits(a[i] as u16).to_f32_const());
        for mode in MODES {
            check::<S>("from_half_bits", mode, &inputs, |[a, ..]| F32x8::from_half_bits(a).bitcast(), &is_right);
        }
        let from_halves = |[a, ..]: [I32x8<S>; 3]| F32x8::from_halves(a.to_array().map(|lane| lane as u16)).bitcast();
        check::<S>("from_halves", FlushDenormals, &inputs, from_halves, &is_right);
    });
}

#[test]
fn moves_keep_payloads_and_denormals() {
    in_every_form!(S => {
        let inputs = float_operands();
        let check = |name, operation: fn([I32x8<S>; 3]) -> I32x8<S>, scalar: fn([i32; 3]) -> i32| {
            check(name, FlushDenormals, &inputs, operation, &|input, i, found| found == scalar(input.map(|a| a[i])));
        };
        check("neg", |[a, ..]| (-a.bitcast()).bitcast(), |[a, ..]| a ^ i32::MIN);
        check("abs", |[a, ..]| a.bitcast().abs().bitcast(), |[a, ..]| a & i32::MAX);
        check("select", |[a, b, c]| a.gt(c).select_int(a, b), |[a, b, c]| if a > c { a } else { b });
        check(
            "with_plain_nans",
            |[a, ..]| a.bitcast().with_plain_nans().bitcast(),
            |[a, ..]| if float(a).is_nan() { 0x7fc0_0000 } else { a },
        );
    });
}
