//! Each AVX2-only operation against its meaning, and the code that widening must refuse.

use std::array::from_fn;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::types::{I8X16, I32X4, I64};
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, Signature, StackSlotData, StackSlotKind, Value};
use cranelift_codegen::{CompiledCode, Context};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use half::f16;
use strum::IntoEnumIterator;
use swrast_ir::LANES;
use swrast_platform::InstructionSet;

use crate::code::memory::Executable;
use crate::target;
use crate::vector::UNTRAPPED;
use crate::widen::{Carrier, Operation, Refusal, carry, widen};

type Lanes = [u32; LANES];
const ROW: i32 = size_of::<Lanes>() as i32;

/// What an operation gives in lane `n`. A store gives what the third row then holds.
fn meaning(operation: Operation, [a, b, c]: [Lanes; 3], n: usize) -> u32 {
    let [x, y, z] = [a, b, c].map(|row| f32::from_bits(row[n]));
    let single = |half: u32| f16::from_bits(half as u16).to_f32().to_bits();
    let half = f16::from_f32(x).to_bits().into();
    let second_if = |condition: bool| if condition { b[n] } else { a[n] };
    match operation {
        Operation::Join => [a, b][n / 4][n % 4],
        Operation::HighQuad => a.get(n + 4).copied().unwrap_or(0),
        Operation::Halves => second_if(n >= 4),
        Operation::Alternate => second_if(n % 2 == 1),
        Operation::AlternatePairs => second_if(n % 4 >= 2),
        Operation::SpreadFirst => a[0],
        Operation::Permute => b[a[n] as usize % LANES],
        Operation::ShiftLeft => a[n].unbounded_shl(b[n]),
        Operation::ShiftLogical => a[n].unbounded_shr(b[n]),
        Operation::ShiftArithmetic => (a[n] as i32).unbounded_shr(b[n]) as u32,
        Operation::MultiplyEven => ((u64::from(a[n & !1]) * u64::from(b[n & !1])) >> (n % 2 * 32)) as u32,
        Operation::MultiplyHalvesHigh => {
            (((a[n] & 0xffff) * (b[n] & 0xffff)) >> 16) | (((a[n] >> 16) * (b[n] >> 16)) & 0xffff_0000)
        }
        Operation::SubtractBytesSaturating => {
            u32::from_le_bytes(from_fn(|byte| a[n].to_le_bytes()[byte].saturating_sub(b[n].to_le_bytes()[byte])))
        }
        Operation::AddProduct => libm::fmaf(y, z, x).to_bits(),
        Operation::SubtractProduct => libm::fmaf(-y, z, x).to_bits(),
        Operation::ExtendHalves => a[n / 2] >> (n % 2 * 16) & 0xffff,
        Operation::QuadOfHalvesToFloat => single(a[n / 2] >> (n % 2 * 16)),
        Operation::HalfToFloat => single(a[n / 4 * 4 + n % 4 / 2] >> (n % 2 * 16)),
        Operation::FloatToHalf => half,
        Operation::RoundToHalf => single(half),
        Operation::SpreadHalf => single(a[0]),
        Operation::MaskedStore => [c[n], a[n]][b[n] as usize >> 31],
    }
}

/// A function of one address, as `body` writes it.
fn function(body: impl FnOnce(&mut FunctionBuilder, Value)) -> ir::Function {
    let isa = target::isa(InstructionSet::Avx2, true).unwrap();
    let signature = Signature { params: vec![AbiParam::new(I64)], ..Signature::new(target::call_conv(&*isa)) };
    let (mut function, mut context) =
        (ir::Function::with_name_signature(Default::default(), signature), FunctionBuilderContext::new());
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let address = builder.block_params(entry)[0];
    body(&mut builder, address);
    builder.ins().return_(&[]);
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    function
}

fn compile(function: &ir::Function) -> CompiledCode {
    let (isa, mut context) =
        (target::isa(InstructionSet::Avx2, true).unwrap(), Context::for_function(function.clone()));
    context.compile(&*isa, &mut ControlPlane::default()).unwrap().clone()
}

fn refusal(function: &ir::Function) -> String {
    widen(function, &compile(function)).err().expect("a refusal").to_string()
}

/// The third row after a function has run on all three. `None` on a CPU that cannot run it.
fn run(function: &ir::Function, mut rows: [Lanes; 3]) -> Option<Lanes> {
    let wide = widen(function, &compile(function)).unwrap();
    InstructionSet::detect().filter(|&best| best == InstructionSet::Avx2)?;
    let memory = Executable::new(wide.bytes.len(), wide.entry, |memory| memory.copy_from_slice(&wide.bytes)).unwrap();
    // SAFETY: the code is a System V function that keeps to three rows at its argument, and the CPU has its instructions.
    unsafe {
        let code: extern "sysv64" fn(*mut [Lanes; 3]) = std::mem::transmute(memory.bytes()[wide.entry..].as_ptr());
        code(&mut rows);
    }
    Some(rows[2])
}

/// Applies an operation to the rows. With `loaded` as the operands' own type, Cranelift may fold a load into the carrier.
fn applying(operation: Operation, loaded: ir::Type) -> ir::Function {
    function(|builder, rows| {
        let count = if operation.carrier() == Carrier::Accumulator { 3 } else { 2 };
        let mut operands: Vec<_> = (0..count).map(|n| builder.ins().load(loaded, UNTRAPPED, rows, n * ROW)).collect();
        let third_row = builder.ins().iadd_imm_u(rows, i64::from(2 * ROW));
        if operation.carrier() == Carrier::Store {
            operands.push(third_row);
            carry(builder, operation, &operands);
        } else {
            let result = carry(builder, operation, &operands);
            builder.ins().store(UNTRAPPED, result, third_row, 0);
        }
    })
}

#[test]
fn each_operation_has_its_meaning() {
    let mut rng = fastrand::Rng::with_seed(5);
    // Small numbers for shifts, whole halves, and singles of every size but none that is NaN.
    let mut word = || [rng.u32(..40), rng.u32(..1 << 16), rng.u32(..) & !(1 << 23)][rng.usize(..3)];
    for operation in Operation::iter() {
        for function in [I32X4, I8X16].map(|loaded| applying(operation, loaded)) {
            for _ in 0..20 {
                let rows = from_fn(|_| from_fn(|_| word()));
                let Some(result) = run(&function, rows) else { continue };
                assert_eq!(result, from_fn(|n| meaning(operation, rows, n)), "{operation:?} of {rows:x?}");
            }
        }
    }
}

/// Stores what `op` makes of the bytes of the first two rows.
fn on_bytes(op: impl FnOnce(&mut FunctionBuilder, Value, Value) -> Value) -> ir::Function {
    function(|builder, rows| {
        let [a, b] = [0, ROW].map(|offset| builder.ins().load(I8X16, UNTRAPPED, rows, offset));
        let result = op(builder, a, b);
        builder.ins().store(UNTRAPPED, result, rows, 2 * ROW);
    })
}

#[test]
fn cranelifts_own_saturating_additions_stay_what_they_are() {
    // A swizzle adds with saturation so that indices beyond the quad give zero.
    let swizzle = on_bytes(|builder, bytes, indices| builder.ins().swizzle(bytes, indices));
    let rows = [from_fn(|n| 0x1010_1010 * n as u32), [0x0004_1008; LANES], [0; LANES]];
    let expected = from_fn(|n| if n < 4 { 0x0010_0020 } else { 0x4050_0060 });
    assert!(run(&swizzle, rows).is_none_or(|result| result == expected));
}

#[test]
fn a_carrier_that_stands_for_nothing_is_refused() {
    assert!(refusal(&on_bytes(|builder, a, b| builder.ins().usub_sat(a, b))).contains("vpsubusb"));
}

#[test]
fn an_instruction_that_is_not_listed_is_refused() {
    assert!(refusal(&on_bytes(|builder, a, _| builder.ins().iabs(a))).contains("vpabsb"));
    let on_scalar = |op: fn(&mut FunctionBuilder, Value) -> Value| {
        function(|builder, address| {
            let result = op(builder, address);
            builder.ins().store(UNTRAPPED, result, address, 0);
        })
    };
    assert!(refusal(&on_scalar(|builder, x| builder.ins().bswap(x))).contains("bswap"));
    let address_of_frame = on_scalar(|builder, _| {
        let slot = builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 16, 4));
        builder.ins().stack_addr(I64, slot, 8)
    });
    assert!(refusal(&address_of_frame).contains("rsp"));
}

#[test]
fn an_operation_must_be_in_the_code_unless_nothing_uses_it() {
    let with_permutation = |is_used: bool| {
        on_bytes(|builder, a, b| {
            let permuted = carry(builder, Operation::Permute, &[a, b]);
            if is_used { permuted } else { a }
        })
    };
    let (used, unused) = (with_permutation(true), with_permutation(false));
    assert!(widen(&unused, &compile(&unused)).is_ok());
    assert!(matches!(widen(&used, &compile(&unused)), Err(Refusal::NotOnce(Operation::Permute))));
}
