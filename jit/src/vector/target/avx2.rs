//! x86-64 with 256-bit registers. A vector is one Cranelift value, which `widen` doubles afterwards.
//!
//! So SSE's form of an operation serves wherever it stays within each 128 bits. The others are carried past Cranelift,
//! as an [`Operation`].

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::types::{F32, I32, I32X4};
use cranelift_codegen::ir::{Function, InstBuilder, Value};
use swrast_ir::{Half, room};

use super::sse::{self, Sse};
use super::{MachineCode, MaskedStore, Target, frame_bytes};
use crate::Error;
use crate::vector::{Shift, Simd, UNTRAPPED, Vector};
use crate::widen::{self, Operation};

/// What widening may allocate for each byte of its input.
const WIDENING_BYTES_PER_BYTE: usize = 100;

pub(super) struct Avx2;

fn carry<const N: usize>(simd: &mut Simd, operation: Operation, operands: [Vector; N]) -> Vector {
    Vector::single(widen::carry(&mut simd.builder, operation, &operands.map(|operand| operand.0[0])))
}

macro_rules! as_on_sse {
    ($(fn $name:ident($($arg:ident),*) -> $result:ty;)*) => {$(
        fn $name(&self, simd: &mut Simd, $($arg: Vector),*) -> $result {
            Sse.$name(simd, $($arg),*)
        }
    )*};
}

impl Target for Avx2 {
    fn parts(&self) -> usize {
        1
    }

    fn machine_code(&self, function: &Function, compiled: &CompiledCode) -> Result<MachineCode, Error> {
        let _claim = room::claim(compiled.code_buffer().len(), WIDENING_BYTES_PER_BYTE)?;
        let wide = widen::widen(function, compiled).map_err(|refusal| Error::Widening(refusal.to_string()))?;
        let listing = compiled.vcode.is_some().then(|| widen::disassemble(&wide.bytes, wide.entry));
        Ok(MachineCode { bytes: wide.bytes, entry: wide.entry, stack_bytes: 2 * frame_bytes(compiled), listing })
    }

    as_on_sse! {
        fn select(mask, a, b) -> Vector;
        fn selector_from_sign(a) -> Vector;
        fn any(mask) -> Value;
        fn all(mask) -> Value;
        fn dot_bytes(a, b) -> Vector;
        fn float_to_signed(a) -> Vector;
        fn float_to_unsigned(a) -> Vector;
        fn bounded_to_signed(a) -> Vector;
        fn unsigned_to_float(a) -> Vector;
    }

    fn bits(&self, simd: &mut Simd, mask: Vector) -> Value {
        let mask = simd.cast(mask.0[0], I32X4);
        simd.ins().vhigh_bits(I32, mask)
    }

    fn join(&self, simd: &mut Simd, low: Value, high: Value) -> Vector {
        carry(simd, Operation::Join, [low, high].map(Vector::single))
    }

    fn quad(&self, simd: &mut Simd, a: Vector, half: Half) -> Value {
        if half == Half::High { carry(simd, Operation::HighQuad, [a]).0[0] } else { a.0[0] }
    }

    fn halves(&self, simd: &mut Simd, low: Vector, high: Vector) -> Vector {
        carry(simd, Operation::Halves, [low, high])
    }

    fn spread_first_lane(&self, simd: &mut Simd, a: Vector) -> Vector {
        carry(simd, Operation::SpreadFirst, [a])
    }

    fn permute(&self, simd: &mut Simd, a: Vector, indices: Vector) -> Vector {
        carry(simd, Operation::Permute, [indices, a])
    }

    fn shift_each(&self, simd: &mut Simd, shift: Shift, a: Vector, amounts: Vector) -> Vector {
        let operation = match shift {
            Shift::Left => Operation::ShiftLeft,
            Shift::Logical => Operation::ShiftLogical,
            Shift::Arithmetic => Operation::ShiftArithmetic,
        };
        let amounts = simd.and_word(amounts, u32::BITS - 1);
        carry(simd, operation, [a, amounts])
    }

    fn multiply_high(&self, simd: &mut Simd, a: Vector, b: Vector) -> Vector {
        sse::multiply_high_by(simd, [a, b], |simd, factors| carry(simd, Operation::MultiplyEven, factors))
    }

    /// Cranelift's own multiply-add always overwrites a factor, which would have to be copied first.
    fn accumulate(&self, simd: &mut Simd, [a, b, c]: [Vector; 3], subtract: bool) -> Vector {
        carry(simd, if subtract { Operation::SubtractProduct } else { Operation::AddProduct }, [c, a, b])
    }

    fn subtract_bytes_saturating(&self, simd: &mut Simd, a: Vector, b: Vector) -> Vector {
        carry(simd, Operation::SubtractBytesSaturating, [a, b])
    }

    fn multiply_halves_high(&self, simd: &mut Simd, a: Vector, b: Vector) -> Vector {
        carry(simd, Operation::MultiplyHalvesHigh, [a, b])
    }

    fn extend_halves(&self, simd: &mut Simd, quad: Value) -> Vector {
        carry(simd, Operation::ExtendHalves, [Vector::single(quad)])
    }

    fn half_to_float(&self, simd: &mut Simd, a: Vector) -> Vector {
        if let Some(quad) = widen::operand_of(simd.builder.func, Operation::ExtendHalves, a.0[0]) {
            return carry(simd, Operation::QuadOfHalvesToFloat, [Vector::single(quad)]);
        }
        // Every 16-bit operation ends in this round trip, which need not unpack and pack the halves.
        if let Some(singles) = widen::operand_of(simd.builder.func, Operation::FloatToHalf, a.0[0]) {
            return carry(simd, Operation::RoundToHalf, [Vector::single(singles)]);
        }
        let halves = simd.pick_bytes(a, a, [0, 1, 4, 5, 8, 9, 12, 13, 0, 1, 4, 5, 8, 9, 12, 13]);
        carry(simd, Operation::HalfToFloat, [halves])
    }

    fn float_to_half(&self, simd: &mut Simd, a: Vector) -> Vector {
        carry(simd, Operation::FloatToHalf, [a])
    }

    fn spread_half(&self, simd: &mut Simd, scalar: Value) -> Vector {
        let half = simd.ins().scalar_to_vector(I32X4, scalar);
        carry(simd, Operation::SpreadHalf, [Vector::single(half)])
    }

    /// Broadcasts and blends leave the shuffle unit free, for which insertions would queue. The CPU's own gather is
    /// slower than either on most machines.
    fn load_words(&self, simd: &mut Simd, place: &dyn Fn(usize) -> (Value, i32)) -> Vector {
        let [low, high] = [0, 4].map(|quad| {
            let pairs = [quad, quad + 2].map(|pair| {
                let words = [pair, pair + 1].map(|lane| {
                    let (address, offset) = place(lane);
                    let word = simd.ins().load(F32, UNTRAPPED, address, offset);
                    simd.splat(word)
                });
                carry(simd, Operation::Alternate, words)
            });
            carry(simd, Operation::AlternatePairs, pairs)
        });
        self.halves(simd, low, high)
    }

    fn masked_store(&self) -> Option<MaskedStore> {
        Some(|simd, vector, mask, address| {
            widen::carry(&mut simd.builder, Operation::MaskedStore, &[vector.0[0], mask.0[0], address]);
        })
    }

    fn orders_all_accesses(&self) -> bool {
        true
    }

    /// The CPU needs none, but `widen` moves loads down to their users. It stops at this instruction, and then drops it.
    fn fence(&self, simd: &mut Simd) {
        simd.ins().fence();
    }
}
