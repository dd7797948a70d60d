//! Both forms of every operation give the same bits, and those bits are the right ones.

use swrast_simd::{F32x8, I32x8, Mask8, dispatch};

type Lanes = [i32; 8];

/// The result of every operation on three inputs.
#[inline(always)]
fn every_operation<const A: bool>(inputs: [Lanes; 3]) -> Vec<Lanes> {
    let [a, b, c] = inputs.map(I32x8::<A>::from_array);
    let (x, y, z) = (a.bitcast(), b.bitcast(), c.bitcast());
    let (s, t, counts) = (a.to_shorts(), b.to_shorts(), b & 63);
    let mask = a.gt(c);
    let shorts = [s + t, s - t, s * t, s.shr_logical(3), s.mul_high_unsigned(t), s.mul_fraction(t)];
    let masks = [
        x.eq(y),
        x.ne(y),
        x.lt(y),
        x.le(y),
        x.gt(y),
        x.ge(y),
        a.eq(b),
        a.lt_unsigned(b),
        Mask8::from_bits(a.sign_bits()),
    ];
    let floats =
        [x + y, x - y, x * y, x / y, x.mul_add(y, z), x.min(y), x.max(y), x.sqrt(), x.floor(), x.ceil(), x.round()];
    let mut results = vec![a + b, a - b, a * b, a & b, a | b, a ^ b, a.min(b), a.max(b), a.min_unsigned(b), a.abs()];
    results.extend([a.shl_by(counts), a.shr_by(counts), a.shr_logical_by(counts), a.permute(b), a.shuffle_bytes(b)]);
    results.extend([a.low_halves(b), a.high_halves(b), mask.select_int(a, b), a.to_float().bitcast(), s.dot_pairs(t)]);
    results.extend([x.round_int(), x.trunc_int(), x.to_half_bits(), F32x8::from_half_bits(a).bitcast()]);
    results.push(I32x8::pack_bytes([a, b >> 22, c, counts]));
    results.extend(I32x8::transpose4([a, b, c, counts]));
    results.extend(shorts.map(|value| value.to_ints()));
    results.extend(masks.map(Mask8::to_int));
    // Which NaN an operation gives is left open.
    results.extend(floats.map(|value| value.eq(value).select(value, F32x8::splat(f32::NAN)).bitcast()));
    results.into_iter().map(I32x8::to_array).collect()
}

dispatch! {
    fn every_operation_as_chosen<A>(inputs: [Lanes; 3]) -> Vec<Lanes> {
        every_operation::<A>(inputs)
    }
}

#[test]
fn the_chosen_form_equals_the_portable_form() {
    let special = [0.0, -0.0, 0.5, 1.5, 2.5, -2.5, 65520.0, 3e-8, 2147483648.0, -2147483648.0, f32::INFINITY, f32::NAN];
    let mut state = 1u64;
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let bits = (state >> 32) as u32;
        special.get((state >> 20) as usize % 32).map_or(bits, |value: &f32| value.to_bits()) as i32
    };
    for _ in 0..2000 {
        let inputs = [(); 3].map(|()| [(); 8].map(|()| next()));
        assert_eq!(every_operation_as_chosen(inputs), every_operation::<false>(inputs), "{inputs:x?}");
    }
}

#[test]
fn transposing_swaps_rows_and_columns_in_each_half() {
    let rows = [0, 10, 20, 30].map(|row| I32x8::<false>::INDEX + row);
    assert_eq!(I32x8::transpose4(rows)[1].to_array(), [1, 11, 21, 31, 5, 15, 25, 35]);
}

#[test]
fn rounding_takes_ties_to_even_and_overflow_to_the_lowest_integer() {
    let values = F32x8::<false>::from_array([0.5, 1.5, 2.5, -0.5, -1.5, 3e9, -3e9, f32::NAN]);
    assert_eq!(values.round_int().to_array(), [0, 2, 2, 0, -2, i32::MIN, i32::MIN, i32::MIN]);
}
