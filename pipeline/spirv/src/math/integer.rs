//! Integers of every width. One narrower than 32 bits lives in an `I32`, extended with zeros.

use swrast_ir::{Builder, Packed, Value};

use crate::module::types::Scalar;

/// A narrow integer extended with its sign instead.
pub fn sign_extend(b: &Builder, scalar: Scalar, x: Value) -> Value {
    match 32u32.saturating_sub(scalar.bits.into()) {
        0 => x,
        spare => b.ashr(b.shl(x, spare), spare),
    }
}

/// Cuts a result to its width.
pub fn wrap(b: &Builder, scalar: Scalar, x: Value) -> Value {
    if scalar.bits < 32 { b.and(x, scalar.mask()) } else { x }
}

/// A quotient or remainder, which has all its bits set where the divisor is zero. Direct3D demands that, and GPUs do it.
pub fn unless_divided_by_zero(b: &Builder, divisor: Value, result: Value) -> Value {
    let ty = b.ty(result);
    b.or(result, b.select(b.ieq(divisor, 0), b.constant(ty, ty.bit_mask()), 0))
}

/// The remainder with the sign of the divisor.
pub fn signed_modulo(b: &Builder, x: Value, y: Value) -> Value {
    if let Some(divisor) = b.as_const(y).filter(|&divisor| divisor.is_power_of_two() && divisor < 1 << 31) {
        return b.and(x, divisor - 1);
    }
    let remainder = b.srem(x, y);
    b.select(b.and(b.ine(remainder, 0), b.slt(b.xor(remainder, y), 0)), b.iadd(remainder, y), remainder)
}

/// The low and high halves of the full product. Narrow signed operands come extended with their sign.
pub fn multiply_extended(b: &Builder, scalar: Scalar, signed: bool, x: Value, y: Value) -> [Value; 2] {
    let product = b.imul(x, y);
    let high = match (scalar.bits, signed) {
        (bits @ ..32, _) => b.lshr(product, u32::from(bits)),
        (_, true) => b.smul_high(x, y),
        (_, false) => b.umul_high(x, y),
    };
    [product, high]
}

/// The sum of the products of the four bytes of two words, each read as `signed` says.
pub fn dot_of_bytes(b: &Builder, words: [Value; 2], signed: [bool; 2]) -> Value {
    // The even bytes and the odd ones are widened to halves, where no sum of two products saturates.
    let [x, y] = [0, 1].map(|side| {
        let word = words[side];
        if signed[side] {
            [b.packed(Packed::Shl16, word, 8), word].map(|high_bytes| b.packed(Packed::AShr16, high_bytes, 8))
        } else {
            [b.and(word, 0x00ff_00ff), b.packed(Packed::LShr16, word, 8)]
        }
    });
    b.iadd(b.packed(Packed::Dot16, x[0], y[0]), b.packed(Packed::Dot16, x[1], y[1]))
}

/// The low `count` bits set, in the type of `like`.
fn low_bits(b: &Builder, like: Value, count: Value) -> Value {
    let ty = b.ty(like);
    let all = b.constant(ty, ty.bit_mask());
    b.select(b.ult(count, 32 * ty.words()), b.not(b.shl(all, count)), all)
}

pub fn insert_field(b: &Builder, base: Value, insert: Value, offset: Value, count: Value) -> Value {
    let mask = b.shl(low_bits(b, base, count), offset);
    b.or(b.and(base, b.not(mask)), b.and(b.shl(insert, offset), mask))
}

pub fn extract_unsigned_field(b: &Builder, base: Value, offset: Value, count: Value) -> Value {
    b.and(b.lshr(base, offset), low_bits(b, base, count))
}

pub fn extract_signed_field(b: &Builder, base: Value, offset: Value, count: Value) -> Value {
    let width = 32 * b.ty(base).words();
    let (offset, spare) = (b.and(offset, width - 1), b.isub(width, b.umin(count, width)));
    // A field that reaches past the top ends there, as in Direct3D.
    let above = b.isub(b.umax(spare, offset), offset);
    b.select(b.ieq(count, 0), 0, b.ashr(b.shl(base, above), b.iadd(above, offset)))
}

/// The sum of two numbers of type `scalar`, clamped to its range. Narrow signed ones come extended with their sign.
pub fn saturating_add(b: &Builder, scalar: Scalar, signed: bool, x: Value, y: Value) -> Value {
    let sum = b.iadd(x, y);
    let largest = scalar.mask() >> u32::from(signed);
    match (scalar.bits < 32, signed) {
        (true, true) => b.smax(b.smin(sum, largest), !(largest as i64)),
        (true, false) => b.umin(sum, largest),
        (false, true) => {
            let overflows = b.slt(b.and(b.xor(sum, x), b.xor(sum, y)), 0);
            b.select(overflows, b.xor(b.ashr(x, u32::from(scalar.bits) - 1), largest), sum)
        }
        (false, false) => b.select(b.ult(sum, x), largest, sum),
    }
}
