//! Exact moves of half floats, from the CPU's conversions, which make a signalling NaN quiet.

use super::Editor;
use crate::{Binary, Op, Type, Unary, Value};

const HALF_EXPONENT: u32 = 0x7c00;
const HALF_QUIET: u32 = 0x200;
const SINGLE_EXPONENT: u32 = 0xff << 23;
const SINGLE_QUIET: u32 = 1 << 22;

impl Editor<'_> {
    fn and_word(&mut self, a: Value, bits: u32) -> Value {
        let bits = self.constant(Type::I32, bits.into());
        self.binary(Binary::And, a, bits)
    }

    fn has_field(&mut self, a: Value, field: u32, wanted: u32) -> Value {
        let (found, wanted) = (self.and_word(a, field), self.constant(Type::I32, wanted.into()));
        self.compare(Binary::IEq, found, wanted)
    }

    /// Spells out a [`Unary::WidenHalf`].
    pub(super) fn widen_exactly(&mut self, value: Value) {
        let half = self.function.inst(value).args[0];
        let converted = self.unary(Unary::HalfToFloat, Type::F32, half);
        let bits = self.unary(Unary::Bitcast, Type::I32, converted);
        // This holds for infinity too, which has no quiet bit to lose.
        let signals = self.has_field(half, HALF_EXPONENT | HALF_QUIET, HALF_EXPONENT);
        let signalling = self.and_word(bits, !SINGLE_QUIET);
        let exact = self.select(signals, signalling, bits);
        self.redefine(value, Op::Unary(Unary::Bitcast), &[exact]);
    }

    /// Spells out a [`Unary::NarrowHalf`].
    pub(super) fn narrow_exactly(&mut self, value: Value) {
        let single = self.function.inst(value).args[0];
        let half = self.unary(Unary::FloatToHalf, Type::I32, single);
        let bits = self.unary(Unary::Bitcast, Type::I32, single);
        let signals = self.has_field(bits, SINGLE_EXPONENT | SINGLE_QUIET, SINGLE_EXPONENT);
        // Where no payload is left, only the quiet bit tells the NaN from infinity.
        let has_no_payload = self.has_field(half, HALF_QUIET - 1, 0);
        let without_quiet_bit = self.and_word(half, !HALF_QUIET);
        let signalling = self.select(has_no_payload, half, without_quiet_bit);
        self.redefine(value, Op::Select, &[signals, signalling, half]);
    }
}
