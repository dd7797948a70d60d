//! The vector operations whose code depends on the target: one list, with a form for each of SSE, AVX2 and NEON.
//!
//! Every form of an operation gives the same bits. The default forms suit a vector in two 128-bit registers.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod sse;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::types::{I8X16, I16X8, I32, I32X4};
use cranelift_codegen::ir::{Function, InstBuilder, Opcode, Value};
use swrast_ir::{Half, Packed};
use swrast_platform::InstructionSet;

use super::{Overwritten, Shift, Simd, UNTRAPPED, Vector};
use crate::Error;

/// Writes a vector's lanes under a mask, to an address.
type MaskedStore = fn(&mut Simd, Vector, Vector, Value);

/// A function as it runs.
pub(crate) struct MachineCode {
    pub bytes: Vec<u8>,
    pub entry: usize,
    pub stack_bytes: usize,
    /// The instructions as text, if Cranelift was asked for that.
    pub listing: Option<String>,
}

/// Finishes what Cranelift has made of a function that was written through [`Simd`].
pub(crate) fn machine_code(
    instructions: InstructionSet,
    function: &Function,
    compiled: &CompiledCode,
) -> Result<MachineCode, Error> {
    of(instructions).machine_code(function, compiled)
}

fn frame_bytes(compiled: &CompiledCode) -> usize {
    compiled.buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset as usize)
}

pub(super) fn of(instructions: InstructionSet) -> &'static dyn Target {
    match instructions {
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Sse42 | InstructionSet::Avx | InstructionSet::AvxFma => &sse::Sse,
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx2 => &avx2::Avx2,
        #[cfg(target_arch = "aarch64")]
        InstructionSet::Neon => &neon::Neon,
        _ => unreachable!("{instructions:?} is another architecture's"),
    }
}

/// An operation that has no comment here means what the one of its name on [`Simd`] or in the IR does.
pub(super) trait Target: Sync {
    /// The number of Cranelift values that a vector needs in general.
    fn parts(&self) -> usize {
        2
    }

    fn machine_code(&self, _: &Function, compiled: &CompiledCode) -> Result<MachineCode, Error> {
        let (bytes, listing) = (compiled.code_buffer().to_vec(), compiled.vcode.clone());
        Ok(MachineCode { bytes, entry: 0, stack_bytes: frame_bytes(compiled), listing })
    }

    // Masks.

    fn select(&self, simd: &mut Simd, mask: Vector, a: Vector, b: Vector) -> Vector;

    /// What `select` needs in order to go by the sign bits of `a`.
    fn selector_from_sign(&self, simd: &mut Simd, a: Vector) -> Vector;

    fn bits(&self, simd: &mut Simd, mask: Vector) -> Value {
        let Vector([low, high]) = simd.map(I32X4, [mask], |simd, [part]| simd.ins().vhigh_bits(I32, part));
        let high = simd.ins().ishl_imm_u(high, 4);
        simd.ins().bor(low, high)
    }

    fn any(&self, simd: &mut Simd, mask: Vector) -> Value;

    fn all(&self, simd: &mut Simd, mask: Vector) -> Value;

    // Across quads.

    /// Eight lanes from two quads.
    fn join(&self, _: &mut Simd, low: Value, high: Value) -> Vector {
        Vector([low, high])
    }

    /// Four of the lanes.
    fn quad(&self, _: &mut Simd, a: Vector, half: Half) -> Value {
        a.0[usize::from(half == Half::High)]
    }

    fn halves(&self, _: &mut Simd, low: Vector, high: Vector) -> Vector {
        Vector([low.0[0], high.0[1]])
    }

    fn spread_first_lane(&self, simd: &mut Simd, a: Vector) -> Vector {
        simd.swizzle_quads(Vector::single(a.0[0]), [0; 4])
    }

    fn permute(&self, simd: &mut Simd, a: Vector, indices: Vector) -> Vector;

    // Arithmetic.

    /// Without an instruction for it, there is one step for each bit of the amount.
    fn shift_each(&self, simd: &mut Simd, shift: Shift, a: Vector, amounts: Vector) -> Vector {
        (0..u32::BITS.ilog2()).fold(a, |a, bit| {
            let wanted = simd.selector_from_bit(amounts, bit);
            let shifted = simd.shift_by(shift, a, 1 << bit);
            simd.select(wanted, shifted, a)
        })
    }

    fn multiply_high(&self, simd: &mut Simd, a: Vector, b: Vector) -> Vector;

    /// A multiply-add whose addend is not needed again.
    fn accumulate(&self, simd: &mut Simd, operands: [Vector; 3], subtract: bool) -> Vector {
        simd.multiply_add(operands, subtract, Overwritten::Factor)
    }

    /// [`Packed::USubSat8`].
    fn subtract_bytes_saturating(&self, simd: &mut Simd, a: Vector, b: Vector) -> Vector {
        simd.each_part(I8X16, Opcode::UsubSat, a, b)
    }

    /// [`Packed::UMulHigh16`], from the whole products of the low halves and of the high ones.
    fn multiply_halves_high(&self, simd: &mut Simd, a: Vector, b: Vector) -> Vector {
        let [low_a, low_b] = [a, b].map(|x| simd.and_word(x, 0xffff));
        let [high_a, high_b] = [a, b].map(|x| simd.shift_by(Shift::Logical, x, 16));
        let (low, high) = (simd.mul(low_a, low_b), simd.mul(high_a, high_b));
        let (low, high) = (simd.shift_by(Shift::Logical, low, 16), simd.and_word(high, 0xffff_0000));
        simd.or(low, high)
    }

    /// [`Packed::Dot8`]. Each product of an unsigned and a signed byte fits a signed half.
    fn dot_bytes(&self, simd: &mut Simd, a: Vector, b: Vector) -> Vector {
        let (even_a, odd_a) = (simd.and_word(a, 0x00ff_00ff), simd.shift_halves(Packed::LShr16, a, 8));
        let raised = simd.shift_halves(Packed::Shl16, b, 8);
        let [even_b, odd_b] = [raised, b].map(|high_bytes| simd.shift_halves(Packed::AShr16, high_bytes, 8));
        let (even, odd) = (simd.packed(Packed::Mul16, even_a, even_b), simd.packed(Packed::Mul16, odd_a, odd_b));
        simd.packed(Packed::SAddSat16, even, odd)
    }

    // Conversions.

    fn float_to_signed(&self, simd: &mut Simd, a: Vector) -> Vector;

    fn float_to_unsigned(&self, simd: &mut Simd, a: Vector) -> Vector;

    fn bounded_to_signed(&self, simd: &mut Simd, a: Vector) -> Vector;

    fn unsigned_to_float(&self, simd: &mut Simd, a: Vector) -> Vector;

    /// The eight halves of a quad, each in a lane and extended with zeros.
    fn extend_halves(&self, simd: &mut Simd, quad: Value) -> Vector {
        let halves = simd.cast(quad, I16X8);
        let (low, high) = (simd.ins().uwiden_low(halves), simd.ins().uwiden_high(halves));
        self.join(simd, low, high)
    }

    fn half_to_float(&self, simd: &mut Simd, a: Vector) -> Vector {
        simd.half_to_float_by_integers(a)
    }

    fn float_to_half(&self, simd: &mut Simd, a: Vector) -> Vector {
        simd.float_to_half_by_integers(a)
    }

    fn spread_half(&self, simd: &mut Simd, scalar: Value) -> Vector {
        let halves = simd.splat(scalar);
        self.half_to_float(simd, halves)
    }

    // Memory.

    /// Reads a word for each lane, from an address and a displacement.
    fn load_words(&self, simd: &mut Simd, place: &dyn Fn(usize) -> (Value, i32)) -> Vector {
        simd.assemble(4, |simd, lane| {
            let (address, offset) = place(lane);
            simd.ins().load(I32, UNTRAPPED, address, offset)
        })
    }

    fn masked_store(&self) -> Option<MaskedStore> {
        None
    }

    fn orders_all_accesses(&self) -> bool;

    fn fence(&self, simd: &mut Simd);
}
