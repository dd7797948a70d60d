//! The operands of decoded instructions.

use iced_x86::{Instruction, OpKind, Register};

/// The size of a 256-bit register.
pub(super) const WIDE_BYTES: usize = 32;

/// The number of a vector register of either size.
pub(super) fn number(register: Register) -> Option<u32> {
    let first = if register.is_ymm() { Register::YMM0 } else { Register::XMM0 };
    (register.is_ymm() || register.is_xmm()).then(|| register as u32 - first as u32)
}

/// The 256-bit form of a vector register. Any other stays as it is.
pub(super) fn ymm(register: Register) -> Register {
    number(register).map_or(register, |number| Register::YMM0 + number)
}

/// The 128-bit form of a vector register.
pub(super) fn xmm(register: Register) -> Register {
    number(register).map_or(register, |number| Register::XMM0 + number)
}

/// Makes operand `n` of `to` the memory that `from` accesses.
pub(super) fn copy_memory_operand(from: &Instruction, to: &mut Instruction, n: u32) {
    to.set_op_kind(n, OpKind::Memory);
    to.set_op_register(n, Register::None);
    to.set_memory_base(from.memory_base());
    to.set_memory_index(from.memory_index());
    to.set_memory_index_scale(from.memory_index_scale());
    to.set_memory_displacement64(from.memory_displacement64());
    to.set_memory_displ_size(from.memory_displ_size());
}
