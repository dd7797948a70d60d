//! Barriers, geometry output and the clock.

use std::mem::offset_of;

use rspirv::spirv::Op;
use swrast_ir::{Effect, Scope, Type};
use swrast_state::descriptor::Resources;
use swrast_state::timing::Timing;

use super::Translator;
use super::conversion::regroup;
use crate::analysis::interface::STREAMS;
use crate::error::{Error, Result};
use crate::module::Instruction;

impl Translator<'_> {
    pub(super) fn synchronize(&mut self, instruction: &Instruction) -> Result<()> {
        // An interlock needs no code: the fragments of a pixel run on one thread, one after the other.
        let (execution, memory_operands) = match instruction.op {
            Op::ControlBarrier => (self.module.scope(instruction.id(0)?)?, 1),
            Op::MemoryBarrier => (Scope::Invocation, 0),
            _ => return Ok(()),
        };
        // One fence before a barrier is enough. The subgroups share a thread, and each passes it before any goes on.
        if let Some(fence) =
            self.module.fence(instruction.id(memory_operands)?, instruction.id(memory_operands + 1)?)?
        {
            self.b.fence(fence);
        }
        // The lanes of a subgroup run in step.
        if execution > Scope::Subgroup {
            self.b.barrier();
        }
        Ok(())
    }

    pub(super) fn primitive(&mut self, instruction: &Instruction) -> Result<()> {
        let stream = instruction.id(0).map_or(Ok(0), |id| self.module.constant_integer(id))?;
        if stream >= STREAMS.into() {
            return Err(Error::unsupported(format!("vertex stream {stream}")));
        }
        if matches!(instruction.op, Op::EndPrimitive | Op::EndStreamPrimitive) {
            return self.io.end_primitive(self.b, stream as u32);
        }
        self.module.spend(self.analysis.interface.iter().map(|variable| variable.words.len().max(1)).sum())?;
        self.check_emitted_outputs(stream as u32);
        self.hand_over_outputs(stream as u32);
        self.io.emit_vertex(self.b, stream as u32)
    }

    pub(super) fn read_clock(&mut self, instruction: &Instruction) -> Result<()> {
        let (scalar, _) = self.result_shape(instruction)?;
        let timing = self.b.field(Type::I64, self.environment.resources, offset_of!(Resources, timing));
        let helper = self.b.field(Type::I64, timing, offset_of!(Timing, read_clock));
        // Counting it as a write keeps each reading in its place.
        let words = self.b.call(helper, &[timing], &[], &[Type::I32; 2], Effect::Writes);
        self.define(instruction, &regroup(self.b, &words, 32, scalar.bits))
    }
}
