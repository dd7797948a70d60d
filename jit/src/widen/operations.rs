//! The table of AVX2 operations that Cranelift cannot express.
//!
//! A row names the [`Carrier`] that stands in for the operation while Cranelift allocates registers, and the
//! instructions that take its place afterwards. A new operation is one more row, with its meaning in
//! `tests/widening.rs`.

use iced_x86::Code;
use strum::{EnumIter, FromRepr};

/// The shape of an operation's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Carrier {
    /// One or two vectors give another. The second may be in memory. The result may share a register with either, so
    /// only the first instruction may read them.
    Vectors,
    /// Three vectors, of which the first is overwritten by the result. The third may be in memory.
    Accumulator,
    /// Two vectors and an address, with no result.
    Store,
}

/// An operand of an instruction that replaces a carrier. A vector is a 256-bit register, and a quad its low half.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Result,
    ResultQuad,
    First,
    FirstQuad,
    Second,
    SecondQuad,
    /// The third vector, or the memory at the address.
    Third,
    Immediate(u8),
}

/// An instruction.
pub(super) type Step = (Code, &'static [Operand]);

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident: $carrier:ident => $($code:ident($($operand:expr),*)),+;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, FromRepr)]
        #[repr(u8)]
        pub(crate) enum Operation {
            $($(#[$doc])* $name,)*
        }

        impl Operation {
            pub fn carrier(self) -> Carrier {
                match self {
                    $(Operation::$name => Carrier::$carrier,)*
                }
            }

            pub(super) fn steps(self) -> &'static [Step] {
                use Operand::*;
                match self {
                    $(Operation::$name => &[$((Code::$code, &[$($operand),*])),+],)*
                }
            }
        }
    };
}

operations! {
    /// The low quads of both operands, side by side.
    Join: Vectors => VEX_Vinserti128_ymm_ymm_xmmm128_imm8(Result, First, SecondQuad, Immediate(1));
    /// The high quad as the low one.
    HighQuad: Vectors => VEX_Vextracti128_xmmm128_ymm_imm8(ResultQuad, First, Immediate(1));
    /// The low quad of the first operand and the high quad of the second.
    Halves: Vectors => VEX_Vpblendd_ymm_ymm_ymmm256_imm8(Result, First, Second, Immediate(0xf0));
    /// The even lanes of the first operand and the odd lanes of the second.
    Alternate: Vectors => VEX_Vpblendd_ymm_ymm_ymmm256_imm8(Result, First, Second, Immediate(0xaa));
    /// In each quad, the first two lanes of the first operand and the last two of the second.
    AlternatePairs: Vectors => VEX_Vpblendd_ymm_ymm_ymmm256_imm8(Result, First, Second, Immediate(0xcc));
    /// Lane 0 in every lane.
    SpreadFirst: Vectors => VEX_Vpbroadcastd_ymm_xmmm32(Result, FirstQuad);
    /// The lanes of the second operand in the order that the first gives, modulo 8.
    Permute: Vectors => VEX_Vpermd_ymm_ymm_ymmm256(Result, First, Second);

    /// Each lane of the first operand, shifted by that of the second. Over 31, all bits go.
    ShiftLeft: Vectors => VEX_Vpsllvd_ymm_ymm_ymmm256(Result, First, Second);
    ShiftLogical: Vectors => VEX_Vpsrlvd_ymm_ymm_ymmm256(Result, First, Second);
    ShiftArithmetic: Vectors => VEX_Vpsravd_ymm_ymm_ymmm256(Result, First, Second);
    /// The unsigned 64-bit products of the even lanes.
    MultiplyEven: Vectors => VEX_Vpmuludq_ymm_ymm_ymmm256(Result, First, Second);
    /// The high 16 bits of the unsigned products of the halves.
    MultiplyHalvesHigh: Vectors => VEX_Vpmulhuw_ymm_ymm_ymmm256(Result, First, Second);
    /// The unsigned difference of the bytes, at least zero. Cranelift has it, but its instruction is a carrier.
    SubtractBytesSaturating: Vectors => VEX_Vpsubusb_ymm_ymm_ymmm256(Result, First, Second);
    /// The first operand plus the product of the others, rounded once.
    AddProduct: Accumulator => VEX_Vfmadd231ps_ymm_ymm_ymmm256(Result, Second, Third);
    /// The first operand minus the product of the others, rounded once.
    SubtractProduct: Accumulator => VEX_Vfnmadd231ps_ymm_ymm_ymmm256(Result, Second, Third);

    /// The eight halves of the low quad, extended with zeros.
    ExtendHalves: Vectors => VEX_Vpmovzxwd_ymm_xmmm128(Result, FirstQuad);
    /// The eight half floats of the low quad, as singles.
    QuadOfHalvesToFloat: Vectors => VEX_Vcvtph2ps_ymm_xmmm128(Result, FirstQuad);
    /// The first four half floats of each quad, as singles.
    HalfToFloat: Vectors =>
        VEX_Vpermq_ymm_ymmm256_imm8(Result, First, Immediate(0b1000)),
        VEX_Vcvtph2ps_ymm_xmmm128(Result, ResultQuad);
    /// The nearest half floats, extended with zeros.
    FloatToHalf: Vectors =>
        VEX_Vcvtps2ph_xmmm128_ymm_imm8(ResultQuad, First, Immediate(0)),
        VEX_Vpmovzxwd_ymm_xmmm128(Result, ResultQuad);
    /// The nearest half floats, as singles again.
    RoundToHalf: Vectors =>
        VEX_Vcvtps2ph_xmmm128_ymm_imm8(ResultQuad, First, Immediate(0)),
        VEX_Vcvtph2ps_ymm_xmmm128(Result, ResultQuad);
    /// The half float in the lowest 16 bits, as a single in every lane.
    SpreadHalf: Vectors =>
        VEX_Vpbroadcastw_xmm_xmmm16(ResultQuad, FirstQuad),
        VEX_Vcvtph2ps_ymm_xmmm128(Result, ResultQuad);

    /// Writes the lanes of the first operand in which the second is negative. The others cannot fault.
    MaskedStore: Store => VEX_Vpmaskmovd_m256_ymm_ymm(Third, Second, First);
}
