//! The transcendental functions against double precision, to bounds at least as tight as Vulkan's.

use std::f32::consts::PI;

use crate::harness::*;

const SAMPLES: usize = 512;

fn evaluate(expression: &str, inputs: &[f32]) -> Vec<f32> {
    let main = format!(
        "for (; i < data.length(); i += 8) {{ float x = uintBitsToFloat(data[i]); data[i] = floatBitsToUint({expression}); }}"
    );
    bytemuck::pod_collect_to_vec(&run(&compute("", &main), bytemuck::cast_slice(inputs)))
}

fn ulp(exact: f64) -> f64 {
    exact.abs().log2().floor().exp2() * f64::from(f32::EPSILON)
}

/// Checks an expression in `x` over a range. `bound` gets the argument and the exact result.
fn check(expression: &str, [low, high]: [f32; 2], exact: fn(f64) -> f64, bound: fn(f64, f64) -> f64) {
    let inputs: Vec<f32> = (0..SAMPLES).map(|step| low + (high - low) * (step as f32 / (SAMPLES - 1) as f32)).collect();
    for (&x, result) in inputs.iter().zip(evaluate(expression, &inputs)) {
        let (x, result) = (f64::from(x), f64::from(result));
        assert!(
            (result - exact(x)).abs() <= bound(x, exact(x)),
            "{expression} at {x} gives {result}, not {}",
            exact(x)
        );
    }
}

#[test]
fn exponentials_are_within_three_ulp_plus_twice_the_argument() {
    let bound = |x: f64, y| (3.0 + 2.0 * x.abs()) * ulp(y);
    check("exp2(x)", [-1.0, 1.0], f64::exp2, bound);
    check("exp2(x)", [-0.01, 0.0], f64::exp2, bound);
    check("exp2(x)", [-125.9, 127.9], f64::exp2, |_, y| 3.0 * ulp(y));
    check("exp(x)", [-2.0, 2.0], f64::exp, bound);
    check("exp(x)", [-87.0, 88.0], f64::exp, bound);
}

#[test]
fn logarithms_are_within_three_ulp_or_an_absolute_bound_near_one() {
    let bound = |x, y| if (0.5..=2.0).contains(&x) { 2f64.powi(-21) } else { 3.0 * ulp(y) };
    for range in [[0.01, 8.0], [1e-37, 1e-35], [1e3, 3e38]] {
        check("log2(x)", range, f64::log2, bound);
        check("log(x)", range, f64::ln, bound);
    }
}

#[test]
fn sine_and_cosine_stay_accurate_far_beyond_one_turn() {
    for range in [[-PI, PI], [-1e4, 1e4]] {
        check("sin(x)", range, f64::sin, |_, _| 4e-7);
        check("cos(x)", range, f64::cos, |_, _| 4e-7);
    }
    assert!(evaluate("sin(x)", &[1e10, -3e20, f32::MAX]).iter().all(|sine| sine.abs() <= 1.0));
}

#[test]
fn inverse_trigonometry_is_within_twenty_ulp() {
    let bound = |_, y| 20.0 * ulp(y);
    check("atan(x)", [-9.0, 9.0], f64::atan, bound);
    check("atan(x, -0.5)", [-9.0, 9.0], |y| y.atan2(-0.5), bound);
    check("asin(x)", [-1.0, 1.0], f64::asin, bound);
    check("acos(x)", [-1.0, 1.0], f64::acos, bound);
}

#[test]
fn hyperbolic_functions_and_powers_inherit_their_accuracy() {
    let bound = |_, y: f64| 2e-6 * y.abs().max(1.0);
    check("tanh(x)", [-100.0, 100.0], f64::tanh, bound);
    check("sinh(x)", [-5.0, 5.0], f64::sinh, bound);
    check("cosh(x)", [-5.0, 5.0], f64::cosh, bound);
    check("asinh(x)", [-50.0, 50.0], f64::asinh, bound);
    check("acosh(x)", [1.0, 50.0], f64::acosh, bound);
    check("atanh(x)", [-0.99, 0.99], f64::atanh, bound);
    check("pow(x, 2.25)", [0.0, 4.0], |x| x.powf(2.25), bound);
    check("pow(x, 13.0)", [0.0, 4.0], |x| x.powi(13), bound);
}

#[test]
fn values_that_programs_rely_on_are_exact() {
    const INFINITY: f32 = f32::INFINITY;
    assert_eq!(evaluate("exp2(x)", &[0.0, 5.0, -3.0, -INFINITY, 200.0]), [1.0, 32.0, 0.125, 0.0, INFINITY]);
    assert_eq!(evaluate("log2(x)", &[1.0, 1024.0, 0.25, 0.0, INFINITY]), [0.0, 10.0, -2.0, -INFINITY, INFINITY]);
    assert_eq!(evaluate("pow(x, 0.45)", &[0.0, 1.0, INFINITY]), [0.0, 1.0, INFINITY]);
    assert_eq!([evaluate("sin(x)", &[0.0]), evaluate("cos(x)", &[0.0])], [[0.0], [1.0]]);
    assert_eq!(evaluate("max(0.0, x) + clamp(x, 0.0, 1.0)", &[f32::NAN]), [0.0]);
}
