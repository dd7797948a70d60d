//! Operations on 32- and 16-bit integers, and on masks.

use swrast_platform::FloatMode::KeepDenormals;
use swrast_simd::{I32x8, Mask8, in_every_form};

use crate::{check, operands};

/// Among them the counts at which CPUs' shifts differ, and integers that a float cannot hold.
const INT_EDGES: [i32; 19] =
    [0, 1, -1, 7, 15, 16, 31, 32, 33, 128, 255, 256, 257, -31, -32769, 0x0100_0001, 0x0100_0003, i32::MAX, i32::MIN];

macro_rules! check_ints {
    (|$a:ident, $b:ident, $c:ident| $($vector:expr => $scalar:expr;)*) => {
        in_every_form!(S => {
            let inputs = operands(&INT_EDGES);
            $(
                #[allow(unused_variables)]
                check::<S>(stringify!($vector), KeepDenormals, &inputs, |[$a, $b, $c]| $vector, &|input, lane, found| {
                    let [$a, $b, $c] = input.map(|operand| operand[lane]);
                    found == $scalar
                });
            )*
        })
    };
}

#[test]
fn integer_arithmetic_wraps() {
    check_ints!(|a, b, c|
        a + b => a.wrapping_add(b);
        a - b => a.wrapping_sub(b);
        a * b => a.wrapping_mul(b);
        -a => a.wrapping_neg();
        a.abs() => a.wrapping_abs();
        a & b => a & b;
        a | b => a | b;
        a ^ b => a ^ b;
        !a => !a;
        a.min(b) => a.min(b);
        a.max(b) => a.max(b);
        a.min_unsigned(b) => (a as u32).min(b as u32) as i32;
        a.eq(b).to_int() => -i32::from(a == b);
        a.gt(b).to_int() => -i32::from(a > b);
        a.lt(b).to_int() => -i32::from(a < b);
        a.lt_unsigned(b).to_int() => -i32::from((a as u32) < b as u32);
        a.to_float().bitcast() => (a as f32).to_bits() as i32;
        I32x8::pack_bytes([a, b, c, a >> 23]) => i32::from_le_bytes([a, b, c, a >> 23].map(|x| x.clamp(0, 255) as u8));
    );
}

#[test]
fn a_shift_by_the_width_or_more_shifts_everything_out() {
    check_ints!(|a, b, c|
        a.shl_by(b) => a.unbounded_shl(b as u32);
        a.shr_by(b) => a.unbounded_shr(b as u32);
        a.shr_logical_by(b) => (a as u32).unbounded_shr(b as u32) as i32;
    );
    in_every_form!(S => {
        for (value, count) in [i32::MAX, -0x1234_5679].into_iter().flat_map(|a| INT_EDGES.map(|b| (a, b as u32))) {
            let vector = I32x8::<S>::splat(value);
            assert_eq!(vector << count, I32x8::splat(value.unbounded_shl(count)));
            assert_eq!(vector >> count, I32x8::splat(value.unbounded_shr(count)));
            assert_eq!(vector.shr_logical(count), I32x8::splat((value as u32).unbounded_shr(count) as i32));
            let shorts = vector.to_shorts();
            let expected = shorts.to_array().map(|short| (short as u16).unbounded_shr(count) as i16);
            assert_eq!(shorts.shr_logical(count).to_array(), expected);
        }
    });
}

#[test]
fn short_arithmetic_wraps() {
    fn shorts(int: i32) -> [i32; 2] {
        [i32::from(int as i16), int >> 16]
    }
    macro_rules! check_shorts {
        (|$a:ident, $b:ident| $($vector:expr => $scalar:expr;)*) => {
            in_every_form!(S => {
                let edges = [0, 1, -1, 0x4000, 0x7fff, -0x8000];
                let inputs = operands(edges.map(|low| edges.map(|high| low & 0xffff | high << 16)).as_flattened());
                $(check::<S>(
                    stringify!($vector),
                    KeepDenormals,
                    &inputs,
                    |[a, b, _]| {
                        let ($a, $b) = (a.to_shorts(), b.to_shorts());
                        $vector.to_ints()
                    },
                    &|[a, b, _], lane, found| (0..2).all(|half| {
                        let ($a, $b) = (shorts(a[lane])[half], shorts(b[lane])[half]);
                        shorts(found)[half] as i16 == $scalar as i16
                    }),
                );)*
                let dot = |a: [i32; 2], b: [i32; 2]| (a[0] * b[0]).wrapping_add(a[1] * b[1]);
                check::<S>(
                    "dot_pairs",
                    KeepDenormals,
                    &inputs,
                    |[a, b, _]| a.to_shorts().dot_pairs(b.to_shorts()),
                    &|[a, b, _], lane, found| found == dot(shorts(a[lane]), shorts(b[lane])),
                );
            })
        };
    }
    check_shorts!(|a, b|
        a + b => a + b;
        a - b => a - b;
        a * b => a * b;
        a.saturating_sub_unsigned(b) => (a as u16).saturating_sub(b as u16);
        a.mul_high_unsigned(b) => (u32::from(a as u16) * u32::from(b as u16)) >> 16;
        a.mul_fraction(b) => (a * b + 0x4000) >> 15;
    );
}

#[test]
fn every_mask_has_its_bits() {
    in_every_form!(S => {
        for bits in 0..=0xff {
            let mask = Mask8::<S>::from_bits(bits);
            assert_eq!(mask.to_int().to_array(), std::array::from_fn(|lane| -((bits >> lane & 1) as i32)));
            assert_eq!((mask.bits(), mask.any(), mask.all()), (bits, bits != 0, bits == 0xff));
            // Only the top bit of a lane counts.
            assert_eq!((mask.to_int() ^ i32::MAX).sign_bits(), bits);
            let other = Mask8::from_bits(0x5c);
            let combined = [mask & other, mask | other, mask ^ other, !mask].map(Mask8::bits);
            assert_eq!(combined, [bits & 0x5c, bits | 0x5c, bits ^ 0x5c, bits ^ 0xff]);
        }
    });
}
