//! Tells the detector of barriers.
//!
//! A control barrier orders the storage classes of its own semantics, and those of the memory barriers that adjoin it:
//! `memoryBarrierBuffer(); barrier();` is how GLSL spells one barrier for buffers. Such a run becomes one call.

use rspirv::spirv::Op;
use swrast_ir::Effect;
use swrast_state::checks::CheckHelper;
use swrast_state::races::{Barrier, Model, Scope, Semantics};

use super::{Link, table};
use crate::analysis::races::{ACQUIRES, RELEASES, class_scopes, scope, semantics_bits};
use crate::error::Result;
use crate::module::{Id, Instruction, InstructionSet};
use crate::report::check_helper;
use crate::translate::Translator;

impl<'a> Translator<'a> {
    /// Follows the code of a barrier or of an interlock instruction.
    pub(in crate::translate) fn watch_barrier(&mut self, instruction: &Instruction) -> Result<()> {
        let Some(link) = self.races.link else { return Ok(()) };
        match instruction.op {
            Op::BeginInvocationInterlockEXT => {
                (self.races.has_begun_interlock, self.races.has_ended_interlock) = (true, false)
            }
            Op::EndInvocationInterlockEXT => self.races.has_ended_interlock = true,
            Op::MemoryBarrier => {
                let own = self.barrier_semantics(link, instruction, 0)?;
                if self.following_fences(link, instruction)?.1.op == Op::ControlBarrier {
                    self.races.leading_fences = self.races.leading_fences.with(own);
                } else if !self.races.trailing_fences.contains(&instruction.position) {
                    self.tell_barrier(link, Scope::Invocation, own);
                }
            }
            _ => {
                let (trailing, next) = self.following_fences(link, instruction)?;
                let leading = std::mem::take(&mut self.races.leading_fences);
                self.races.trailing_fences = instruction.end..next.position;
                let semantics = self.barrier_semantics(link, instruction, 1)?.with(leading).with(trailing);
                self.tell_barrier(link, scope(self.module, instruction.id(0)?)?, semantics);
            }
        }
        Ok(())
    }

    /// What the memory barriers directly after an instruction order, and the first instruction after them.
    fn following_fences(&self, link: Link, first: &Instruction) -> Result<(Semantics, Instruction<'a>)> {
        let (mut semantics, mut position) = (Semantics::default(), first.end);
        loop {
            let next = Instruction::decode(self.module.words, position)?;
            match next.op {
                Op::MemoryBarrier => semantics = semantics.with(self.barrier_semantics(link, &next, 0)?),
                Op::Line | Op::NoLine | Op::Nop => {}
                Op::ExtInst if self.module.instruction_set(&next)? == InstructionSet::NonSemantic => {}
                _ => return Ok((semantics, next)),
            }
            self.module.spend(1)?;
            position = next.end;
        }
    }

    /// What a barrier orders whose memory scope is operand `index`. In GLSL's model each one works both ways.
    fn barrier_semantics(&self, link: Link, barrier: &Instruction, index: usize) -> Result<Semantics> {
        let (scope_id, semantics_id) = (barrier.id(index)?, barrier.id(index + 1)?);
        if link.facts.model == Model::Vulkan {
            return self.semantics(scope_id, semantics_id);
        }
        let scopes = class_scopes(scope(self.module, scope_id)?, semantics_bits(self.module, semantics_id)?);
        Ok(Semantics { release: scopes, acquire: scopes })
    }

    /// What a memory scope and semantics order.
    pub(super) fn semantics(&self, scope_id: Id, semantics_id: Id) -> Result<Semantics> {
        let bits = semantics_bits(self.module, semantics_id)?;
        let scopes = class_scopes(scope(self.module, scope_id)?, bits);
        let [release, acquire] =
            [RELEASES, ACQUIRES].map(|way| if bits.intersects(way) { scopes } else { Default::default() });
        Ok(Semantics { release, acquire })
    }

    fn tell_barrier(&self, link: Link, execution: Scope, semantics: Semantics) {
        let b = self.b;
        let barrier = Barrier { place: self.watched_place(), call: self.frame.call, execution, semantics };
        let whole = if self.lanes.parts == 1 { b.u32(0) } else { self.lanes.ballot(b.bool(true)) };
        b.if_then(link.is_running, || {
            let helper = check_helper(b, self.environment.resources, CheckHelper::PassBarrier);
            b.call(helper, &[link.detector, table(b, &barrier), link.subgroup, whole], &[], &[], Effect::Writes);
        });
    }
}
