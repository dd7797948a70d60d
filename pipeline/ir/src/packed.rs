//! Arithmetic on the four bytes or the two halves of an `I32`.
//!
//! A lane stays 32 bits wide, so masks, shuffles and memory need nothing new, while one instruction does the work of
//! two or four.

use strum::{EnumIter, EnumString};

/// An operation between two `I32` that works on each part by itself. The number in its name is the bits of a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, EnumIter)]
pub enum Packed {
    /// Wrapping sum.
    Add8,
    /// Wrapping sum.
    Add16,
    /// Wrapping difference.
    Sub8,
    /// Wrapping difference.
    Sub16,
    /// Unsigned sum, at most 255.
    UAddSat8,
    /// Unsigned sum, at most 65,535.
    UAddSat16,
    /// Unsigned difference, at least zero.
    USubSat8,
    /// Unsigned difference, at least zero.
    USubSat16,
    /// Signed sum, clamped to the part's range.
    SAddSat16,
    /// Signed difference, clamped to the part's range.
    SSubSat16,
    /// Unsigned minimum.
    UMin8,
    /// Unsigned maximum.
    UMax8,
    /// Signed minimum.
    SMin16,
    /// Signed maximum.
    SMax16,
    /// Unsigned mean, rounded up.
    Average8,
    /// Unsigned mean, rounded up.
    Average16,
    /// Wrapping product.
    Mul16,
    /// The high half of the unsigned product.
    UMulHigh16,
    /// The signed product over 32,768, rounded to nearest with ties up, and at most 32,767.
    MulFraction16,
    /// Left shift. The amount of each shift is a whole `I32`, constant and below 16.
    Shl16,
    /// Logical right shift.
    LShr16,
    /// Arithmetic right shift.
    AShr16,
    /// For each half, the unsigned bytes of the first operand times the signed ones of the second, added up and
    /// clamped to a signed half.
    Dot8,
    /// The wrapping sum of the products of the signed halves.
    Dot16,
    /// The signed halves of the first operand and then of the second, each clamped to an unsigned byte.
    Narrow16,
}

impl Packed {
    /// Whether the second operand is an amount to shift by.
    pub fn is_shift(self) -> bool {
        matches!(self, Packed::Shl16 | Packed::LShr16 | Packed::AShr16)
    }

    pub(crate) fn evaluate(self, a: u32, b: u32) -> u32 {
        use bytemuck::cast;
        let bytes = |op: fn(u8, u8) -> u8| cast(zip::<u8, 4>(cast(a), cast(b), op));
        let halves = |op: fn(u16, u16) -> u16| cast(zip::<u16, 2>(cast(a), cast(b), op));
        let signed_halves = |op: fn(i16, i16) -> i16| cast(zip::<i16, 2>(cast(a), cast(b), op));
        let clamp_to_half = |wide: i32| wide.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        let [signed_a, signed_b] = [a, b].map(|word| cast::<u32, [i16; 2]>(word).map(i32::from));
        match self {
            Packed::Add8 => bytes(u8::wrapping_add),
            Packed::Add16 => halves(u16::wrapping_add),
            Packed::Sub8 => bytes(u8::wrapping_sub),
            Packed::Sub16 => halves(u16::wrapping_sub),
            Packed::UAddSat8 => bytes(u8::saturating_add),
            Packed::UAddSat16 => halves(u16::saturating_add),
            Packed::USubSat8 => bytes(u8::saturating_sub),
            Packed::USubSat16 => halves(u16::saturating_sub),
            Packed::SAddSat16 => signed_halves(i16::saturating_add),
            Packed::SSubSat16 => signed_halves(i16::saturating_sub),
            Packed::UMin8 => bytes(u8::min),
            Packed::UMax8 => bytes(u8::max),
            Packed::SMin16 => signed_halves(i16::min),
            Packed::SMax16 => signed_halves(i16::max),
            Packed::Average8 => bytes(|x, y| (u32::from(x) + u32::from(y)).div_ceil(2) as u8),
            Packed::Average16 => halves(|x, y| (u32::from(x) + u32::from(y)).div_ceil(2) as u16),
            Packed::Mul16 => halves(u16::wrapping_mul),
            Packed::UMulHigh16 => halves(|x, y| ((u32::from(x) * u32::from(y)) >> 16) as u16),
            Packed::MulFraction16 => cast([0, 1].map(|n| clamp_to_half((signed_a[n] * signed_b[n] + 0x4000) >> 15))),
            Packed::Shl16 => cast(cast::<u32, [u16; 2]>(a).map(|half| half << b)),
            Packed::LShr16 => cast(cast::<u32, [u16; 2]>(a).map(|half| half >> b)),
            Packed::AShr16 => cast(cast::<u32, [i16; 2]>(a).map(|half| half >> b)),
            Packed::Dot8 => {
                let product = |n: usize| i32::from(a.to_le_bytes()[n]) * i32::from(b.to_le_bytes()[n] as i8);
                cast([0, 2].map(|n| clamp_to_half(product(n) + product(n + 1))))
            }
            Packed::Dot16 => (signed_a[0] * signed_b[0]).wrapping_add(signed_a[1] * signed_b[1]) as u32,
            Packed::Narrow16 => cast([signed_a, signed_b].map(|pair| pair.map(|half| half.clamp(0, 255) as u8))),
        }
    }
}

fn zip<T: Copy, const N: usize>(a: [T; N], b: [T; N], op: fn(T, T) -> T) -> [T; N] {
    std::array::from_fn(|n| op(a[n], b[n]))
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::Packed::{self, *};

    #[test]
    fn each_operation_gives_the_value_worked_out_by_hand() {
        // As bytes from the lowest: 01 7f ff 80 and 02 7f 01 ff. As halves: 32513, -32513 and 32514, -255.
        let (a, b) = (0x80ff_7f01, 0xff01_7f02);
        let cases = [
            (Add8, b, 0x7f00_fe03),
            (Add16, b, 0x8000_fe03),
            (Sub8, b, 0x81fe_00ff),
            (Sub16, b, 0x81fe_ffff),
            (UAddSat8, b, 0xffff_fe03),
            (UAddSat16, b, 0xffff_fe03),
            (USubSat8, b, 0x00fe_0000),
            (USubSat16, 0x00ff_7f02, 0x8000_0000),
            (SAddSat16, 0xfe00_7f02, 0x8000_7fff),
            (SSubSat16, 0x0100_ff00, 0x8000_7fff),
            (UMin8, b, 0x8001_7f01),
            (UMax8, b, 0xffff_7f02),
            (SMin16, 0x0001_0001, 0x80ff_0001),
            (SMax16, 0x0001_0001, 0x0001_7f01),
            (Average8, b, 0xc080_7f02),
            (Average16, b, 0xc000_7f02),
            (Mul16, 0x0002_0003, 0x01fe_7d03),
            (UMulHigh16, 0x8000_0004, 0x407f_0001),
            (MulFraction16, 0x4000_4000, 0xc080_3f81),
            (Shl16, 4, 0x0ff0_f010),
            (LShr16, 4, 0x080f_07f0),
            (AShr16, 4, 0xf80f_07f0),
            (Dot8, 0x7f7f_ff02, 0x7fff_ff83),
            (Dot16, 0x0001_0003, 65026),
            (Narrow16, 0x0100_0012, 0xff12_00ff),
        ];
        assert!(cases.iter().map(|case| case.0).eq(Packed::iter()));
        for (op, b, expected) in cases {
            assert_eq!(op.evaluate(a, b), expected, "{op:?}");
        }
        assert_eq!(MulFraction16.evaluate(0x8000, 0x8000), 0x7fff);
        assert_eq!(Dot16.evaluate(0x8000_8000, 0x8000_8000), 1 << 31);
    }
}
