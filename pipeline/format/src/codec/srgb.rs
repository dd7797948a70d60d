//! The sRGB transfer function between 8-bit codes and linear values. Both directions are correctly rounded.
//!
//! Decoding looks the code up. Encoding looks up the float's *bucket*, which is its exponent and the top seven bits of
//! its mantissa. A bucket is narrower than a code, so it holds at most one of the thresholds at which the next code
//! begins. Its entry is such that adding the float's bits leaves the code in the upper half of the sum, with a carry
//! from the lower half exactly if the float has reached that threshold.

use super::Lanes;

/// A float's bucket is the bits above these, modulo the length of [`BUCKETS`].
pub const BUCKET_SHIFT: u32 = 16;
/// Where the first bucket begins. It is below half of the first step, so it and all smaller values have code 0.
pub const LEAST: f32 = 1.0 / 8192.0;

/// The specification's linear value of a code, which may have a fraction.
const fn exact_linear(code: f64) -> f64 {
    let encoded = code / 255.0;
    if encoded <= 0.04045 {
        return encoded / 12.92;
    }
    // `powf` is not `const`, so the power of 2.4 is a square times the square's fifth root.
    let base = (encoded + 0.055) / 1.055;
    let square = base * base;
    // Newton's method, which has settled after ten steps for the smallest base.
    let (mut root, mut step) = (1.0, 0);
    while step < 16 {
        root = (4.0 * root + square / (root * root * root * root)) / 5.0;
        step += 1;
    }
    square * root
}

/// The bits of the least float whose nearest code is above `code`.
const fn threshold(code: u32) -> u32 {
    let exact = exact_linear(code as f64 + 0.5);
    (exact as f32).to_bits() + ((exact as f32 as f64) < exact) as u32
}

/// The bits of each code's linear value.
pub static LINEAR: [u32; 256] = {
    let (mut table, mut code) = ([0; 256], 0);
    while code < table.len() {
        table[code] = (exact_linear(code as f64) as f32).to_bits();
        code += 1;
    }
    table
};

/// The entry of each bucket. The length is a power of two, so the top bits of the exponent need no subtracting.
pub static BUCKETS: [u32; 2048] = {
    const WIDTH: u32 = 1 << BUCKET_SHIFT;
    let (mut table, mut start, mut code) = ([0; 2048], LEAST.to_bits(), 0);
    let mut next = threshold(code);
    while start <= 1f32.to_bits() {
        // The entry takes the bucket's start off the bits, and what is left of them counts towards the carry.
        let mut entry = code << BUCKET_SHIFT;
        if next < start + WIDTH {
            entry += WIDTH - (next - start);
            code += 1;
            next = threshold(code);
            assert!(next >= start + WIDTH, "a bucket holds one threshold at most");
        }
        table[(start >> BUCKET_SHIFT) as usize % table.len()] = entry.wrapping_sub(start);
        start += WIDTH;
    }
    table
};

/// The linear value of the code in the low byte of an integer.
#[inline(always)]
pub fn decode<L: Lanes>(l: L, code: L::Value) -> L::Value {
    l.as_float(l.look_up(&LINEAR, code))
}

/// The code nearest to a linear value. NaN gives 0.
#[inline(always)]
pub fn encode<L: Lanes>(l: L, linear: L::Value) -> L::Value {
    let bits = bits_in_range(l, linear);
    code_in_bucket(l, bits, l.look_up(&BUCKETS, l.shr(bits, BUCKET_SHIFT)))
}

/// The first step of [`encode`]: the bits of a linear value, clamped to the range that has buckets.
#[inline(always)]
pub fn bits_in_range<L: Lanes>(l: L, linear: L::Value) -> L::Value {
    l.number_bits(l.clamp(linear, LEAST, 1.0))
}

/// The last step of [`encode`]: the code for such `bits`, given the `entry` of their bucket.
#[inline(always)]
pub fn code_in_bucket<L: Lanes>(l: L, bits: L::Value, entry: L::Value) -> L::Value {
    l.shr(l.add(bits, entry), BUCKET_SHIFT)
}
