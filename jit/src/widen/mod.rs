//! Re-encodes Cranelift's 128-bit AVX code for 256-bit registers.
//!
//! Cranelift selects instructions and allocates registers as if a vector had four lanes. Nearly every AVX2
//! instruction is its 128-bit form done twice, so the same program runs eight lanes once its registers, constants
//! and spill slots are doubled. What crosses the middle of a register, or what Cranelift lacks, is an [`Operation`].
//!
//! This relies on Cranelift's exact output, so its version is pinned, and whatever is not on the lists is refused.

#![cfg(target_arch = "x86_64")]

mod accepted;
mod carriers;
mod flow;
mod fuse;
mod listing;
mod operations;
mod registers;
mod spills;

use cranelift_codegen::{CompiledCode, ir};
use iced_x86::{
    BlockEncoder, BlockEncoderOptions, Code, Decoder, DecoderOptions, Encoder, IcedError, Instruction,
    InstructionBlock, Mnemonic, OpKind, Register,
};
use rustc_hash::FxHashMap;

use self::accepted::Treatment;
use self::carriers::Ranges;
pub(crate) use self::carriers::{carry, operand_of};
use self::flow::{Flow, falls_through};
pub(crate) use self::listing::disassemble;
pub(crate) use self::operations::{Carrier, Operation};
use self::registers::{WIDE_BYTES, ymm};

/// Where the old code is decoded: far from the new, so that no new address is taken for an old instruction's.
const OLD_ADDRESS: u64 = 1 << 30;
/// The code starts on a cache line of its own.
const CODE_ALIGNMENT: usize = 64;

/// Why code could not be widened. Each is a fault of the compiler's.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("no 256-bit form is known for `{}`", listing::format(.0))]
    Instruction(Instruction),
    #[error("{0:?} is not in the code exactly once")]
    NotOnce(Operation),
    #[error(transparent)]
    Encoding(#[from] IcedError),
}

/// Constants, then code.
pub(crate) struct Widened {
    pub bytes: Vec<u8>,
    pub entry: usize,
}

struct Widener<'a> {
    old: &'a [u8],
    ranges: Ranges,
    constants: Vec<u8>,
    /// For each old address of a constant, the new one.
    moved: FxHashMap<u64, u64>,
    code: Vec<Instruction>,
    has_fences: bool,
}

/// Widens what Cranelift has made of `function`.
pub(crate) fn widen(function: &ir::Function, compiled: &CompiledCode) -> Result<Widened, Refusal> {
    let mut widener = Widener {
        old: compiled.code_buffer(),
        ranges: Ranges::new(compiled),
        constants: Vec::new(),
        moved: FxHashMap::default(),
        code: Vec::new(),
        has_fences: false,
    };
    widener.rewrite_all()?;
    let Widener { ranges, constants: mut bytes, mut code, has_fences, .. } = widener;
    ranges.check_counts(function)?;

    spills::remove_needless_moves(&mut code);
    fuse::fuse_loads(&mut code);
    // Fences were only there to hold loads in their places.
    if has_fences {
        let fences: Vec<bool> = code.iter().map(|instruction| instruction.mnemonic() == Mnemonic::Mfence).collect();
        Flow::new(&code).remove(&mut code, &fences);
    }

    let entry = bytes.len().max(1).next_multiple_of(CODE_ALIGNMENT);
    bytes.resize(entry, 0);
    let block = InstructionBlock::new(&code, entry as u64);
    bytes.extend(BlockEncoder::encode(64, block, BlockEncoderOptions::NONE)?.code_buffer);
    Ok(Widened { bytes, entry })
}

/// `instruction` as `code`, with 256-bit registers among its first so many operands.
fn doubled(mut instruction: Instruction, code: Code, operands: u32) -> Instruction {
    instruction.set_code(code);
    for n in 0..operands.min(instruction.op_count()) {
        if instruction.op_kind(n) == OpKind::Register {
            instruction.set_op_register(n, ymm(instruction.op_register(n)));
        }
    }
    instruction
}

impl Widener<'_> {
    fn rewrite_all(&mut self) -> Result<(), Refusal> {
        // The first decoder and the first encoder fill iced's tables under a lock.
        let (decoder, _) = swrast_platform::without_fork(|| {
            (Decoder::with_ip(64, self.old, OLD_ADDRESS, DecoderOptions::NONE), Encoder::new(64))
        });
        let mut furthest_target = 0;
        for instruction in decoder {
            let first = self.code.len();
            self.rewrite(instruction)?;
            // Branches find their targets by address, which the first of the replacements inherits.
            for (n, new) in self.code[first..].iter_mut().enumerate() {
                new.set_ip(if n == 0 { instruction.ip() } else { 0 });
            }
            // The constants follow the last instruction that can be reached.
            furthest_target = furthest_target.max(instruction.near_branch_target());
            if !falls_through(&instruction) && furthest_target < instruction.next_ip() {
                break;
            }
        }
        Ok(())
    }

    fn rewrite(&mut self, old: Instruction) -> Result<(), Refusal> {
        let (offset, refusal) = ((old.ip() - OLD_ADDRESS) as u32, || Refusal::Instruction(old));
        let instruction = self.with_memory_moved(old);
        if let Some(carrier) = Carrier::of(&old) {
            let operation = self.ranges.identify(offset, carrier).ok_or_else(refusal)?;
            self.code.extend(carriers::replacement(operation, &instruction).ok_or_else(refusal)?);
            return Ok(());
        }
        if self.ranges.only_keeps_carrier(offset, &old) {
            return Ok(());
        }
        self.has_fences |= old.mnemonic() == Mnemonic::Mfence;
        let new = match accepted::treatment(&old).ok_or_else(refusal)? {
            Treatment::Unchanged => instruction,
            Treatment::Move if old.op0_kind() == OpKind::Memory => {
                doubled(instruction, Code::VEX_Vmovups_ymmm256_ymm, 2)
            }
            Treatment::Move => doubled(instruction, Code::VEX_Vmovups_ymm_ymmm256, 2),
            Treatment::SignBits => doubled(instruction, Code::VEX_Vmovmskps_r32_ymm, 2),
            Treatment::Doubled(operands) => {
                // iced lists the 256-bit form of an instruction right after the 128-bit one.
                let code =
                    Some(Code::try_from(old.code() as usize + 1)?).filter(|code| code.mnemonic() == old.mnemonic());
                doubled(instruction, code.ok_or_else(refusal)?, operands)
            }
            Treatment::OpensFrame => {
                self.code.push(Instruction::with2(Code::Sub_rm64_imm32, Register::RSP, old.immediate(1) as i32 * 2)?);
                Instruction::with2(Code::And_rm64_imm8, Register::RSP, -(WIDE_BYTES as i32))?
            }
            Treatment::Leaves => {
                // Code in the older encoding runs slowly while the upper halves are in use.
                self.code.push(Instruction::with(Code::VEX_Vzeroupper));
                instruction
            }
        };
        self.code.push(new);
        Ok(())
    }

    /// Spreads the stack frame out to twice its size, and repeats each constant.
    fn with_memory_moved(&mut self, mut instruction: Instruction) -> Instruction {
        if instruction.memory_base() == Register::RSP {
            instruction.set_memory_displacement64(instruction.memory_displacement64() * 2);
            instruction.set_memory_displ_size(1);
        } else if instruction.is_ip_rel_memory_operand() {
            let address = *self.moved.entry(instruction.ip_rel_memory_address()).or_insert_with_key(|address| {
                // A scalar constant at the very end has fewer bytes than a quad.
                let (old, mut quad) = (&self.old[(address - OLD_ADDRESS) as usize..], [0; WIDE_BYTES / 2]);
                quad.iter_mut().zip(old).for_each(|(to, from)| *to = *from);
                // Address 0 would match the instructions that have no address of their own.
                self.constants.resize(self.constants.len().max(WIDE_BYTES), 0);
                self.constants.extend([quad; 2].as_flattened());
                (self.constants.len() - WIDE_BYTES) as u64
            });
            instruction.set_memory_displacement64(address);
        }
        instruction
    }
}
