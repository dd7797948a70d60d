//! Subgroup loops, which run the continuations that the IR has been split into.
//!
//! Each subgroup has a frame in scratch memory for its place, its slots and what it saves. At a barrier it notes where
//! it is, and the loop moves on to the next one. When a round over all subgroups ends with some at a barrier, another
//! round resumes each where it stopped.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};
use cranelift_frontend::Variable;
use swrast_ir::{Region, Value, divergence};

use super::Lowerer;
use super::values::Form;
use crate::scratch::{MAX_BYTES, ROW};
use crate::vector::{Kind, UNTRAPPED};

/// The place of a subgroup that has ended. The others are numbered from 1.
const ENDED: i64 = 0;
/// Where the frame holds the place.
const PLACE: i32 = 0;

/// The frames of a subgroup loop whose subgroups take turns.
pub(super) struct Workgroup {
    pub frame: Frame,
    pub frame_bytes: u64,
}

/// The address of the running subgroup's frame.
#[derive(Clone, Copy)]
pub(super) enum Frame {
    /// All turns start in one block, which has it.
    Given(ir::Value),
    Changing(Variable),
}

/// A subgroup loop with barriers, as far as it is lowered.
pub(super) struct Rounds {
    /// Switches to the next subgroup. It is told whether any subgroup has stopped at a barrier in this round.
    next: Block,
    /// The code after each barrier.
    resumes: Vec<Block>,
}

impl Lowerer<'_> {
    /// Without barriers, each subgroup runs to its end.
    pub(super) fn subgroups_in_order(&mut self, count: u32, index: Value, body: Region) {
        let (header, done) = (self.block_for(&[index]), self.new_block());
        let zero = self.simd.ins().iconst(I32, 0);
        self.jump_with(header, &[zero]);
        self.simd.builder.switch_to_block(header);
        self.incoming(&[index], header);
        if self.region(body) {
            let current = self.simd.builder.block_params(header)[0];
            let next = self.simd.ins().iadd_imm_u(current, 1);
            let more = self.simd.ins().icmp_imm_u(IntCC::UnsignedLessThan, next, i64::from(count));
            self.simd.ins().brif(more, header, &[next.into()], done, &[]);
        }
        self.simd.builder.seal_block(header);
        self.enter(done);
    }

    pub(super) fn subgroups_in_turns(&mut self, count: u32, index: Value, body: Region) {
        let [dispatch, start, resume, next, round_over, done] = [(); 6].map(|()| self.new_block());
        // A turn knows whether this is the first round, and whether a subgroup has stopped at a barrier in it so far.
        let [frame, current, starting, waiting] =
            [I64, I32, I32, I32].map(|ty| self.simd.builder.append_block_param(dispatch, ty));
        let now_waiting = self.simd.builder.append_block_param(next, I32);
        let (scratch, frames) = (self.simd.scratch, self.allocate(0));
        let round = |lowerer: &mut Self, starting: i64| {
            let first = lowerer.simd.ins().iadd_imm_u(scratch, i64::from(frames));
            let [zero, starting] = [0, starting].map(|number| lowerer.simd.ins().iconst(I32, number));
            [first, zero, starting, zero].map(ir::BlockArg::from)
        };
        let first_round = round(self, 1);
        self.simd.ins().jump(dispatch, &first_round);
        self.simd.builder.switch_to_block(dispatch);
        self.define_scalar(index, current);
        self.simd.ins().brif(starting, start, &[], resume, &[]);

        // In the first round, a subgroup starts from the top. The size of a frame is known once the body is written.
        self.enter(start);
        self.begin_workgroup(Frame::Given(frame));
        self.rounds = Some(Rounds { next, resumes: Vec::new() });
        if self.region(body) {
            self.stop_at(ENDED, waiting);
        }
        let (frame_bytes, resumes) = (self.end_workgroup(count), self.rounds.take().map(|rounds| rounds.resumes));

        // In later rounds it goes on after its barrier, unless it has ended.
        self.enter(resume);
        let place = self.simd.ins().load(I32, UNTRAPPED, frame, PLACE);
        let places: Vec<_> = (1..).zip(resumes.unwrap_or_default()).collect();
        let running = self.new_block();
        self.simd.ins().brif(place, running, &[], next, &[waiting.into()]);
        self.enter(running);
        self.switch(place, &places);

        // Then comes the next subgroup, or the next round, or the end.
        self.enter(next);
        let following = self.simd.ins().iadd_imm_u(current, 1);
        let its_frame = self.simd.ins().iadd_imm_u(frame, frame_bytes.min(MAX_BYTES) as i64);
        let more = self.simd.ins().icmp_imm_u(IntCC::UnsignedLessThan, following, i64::from(count));
        self.simd.ins().brif(
            more,
            dispatch,
            &[its_frame, following, starting, now_waiting].map(Into::into),
            round_over,
            &[],
        );
        self.enter(round_over);
        let next_round = round(self, 0);
        self.simd.ins().brif(now_waiting, dispatch, &next_round, done, &[]);
        self.simd.builder.seal_block(dispatch);
        self.enter(done);
    }

    pub(super) fn begin_workgroup(&mut self, frame: Frame) {
        self.cells.forget_spare_rows();
        self.workgroup = Some(Workgroup { frame, frame_bytes: ROW as u64 });
    }

    /// Makes room for the frames of so many subgroups, and gives the size of one.
    pub(super) fn end_workgroup(&mut self, count: u32) -> u64 {
        let Some(workgroup) = self.workgroup.take() else { unreachable!("subgroup loops do not nest") };
        self.forget_fetched();
        self.cells.forget_spare_rows();
        self.scratch_bytes += workgroup.frame_bytes * u64::from(count);
        workgroup.frame_bytes
    }

    /// A binary search for the block with this number.
    pub(super) fn switch(&mut self, number: ir::Value, cases: &[(i64, Block)]) {
        let (below, rest) = cases.split_at(cases.len() / 2);
        if below.is_empty() {
            return self.jump_with(rest[0].1, &[]);
        }
        let (is_below, other) =
            (self.simd.ins().icmp_imm_u(IntCC::UnsignedLessThan, number, rest[0].0), self.new_block());
        self.continue_if(is_below, other);
        self.switch(number, below);
        self.enter(other);
        self.switch(number, rest);
    }

    fn stop_at(&mut self, place: i64, waiting: ir::Value) {
        let Some(Rounds { next, .. }) = self.rounds else { return };
        let (frame, place) = (self.private_memory(), self.simd.ins().iconst(I32, place));
        self.simd.ins().store(UNTRAPPED, place, frame, PLACE);
        self.jump_with(next, &[waiting]);
    }

    pub(super) fn barrier(&mut self) {
        let resume = self.new_block();
        let rounds = self.rounds.as_mut().expect("splitting leaves barriers only in subgroup loops");
        rounds.resumes.push(resume);
        let place = rounds.resumes.len() as i64;
        self.suspend(|lowerer| {
            let waiting = lowerer.simd.ins().iconst(I32, 1);
            lowerer.stop_at(place, waiting);
            lowerer.simd.builder.switch_to_block(resume);
        });
    }

    /// `switch` ends the subgroup's turn, and goes on where its next one starts.
    pub(super) fn suspend(&mut self, switch: impl FnOnce(&mut Self)) {
        // The IR has saved its own values, and those of the waiting lanes are in the frame. That leaves the mask.
        let saved_at = self.mask().map(|mask| {
            let (frame, offset) = (self.private_memory(), self.allocate(1));
            self.simd.store(mask, frame, offset);
            offset
        });

        switch(self);
        self.forget_fetched();
        if let Some(offset) = saved_at {
            let frame = self.private_memory();
            let mask = self.simd.load(Kind::Int, frame, offset);
            self.write_cell(self.running, mask);
        }
        divergence::reread_running(self);
    }

    pub(super) fn save(&mut self, place: Value) {
        let rows = if self.is_scalar(place) { 1 } else { self.function.ty(place).words() };
        let offset = self.allocate(rows);
        let frame = self.private_memory();
        self.store_as(place, self.function.inst(place).args[0], (frame, offset));
        self.forms[place.index()] = Some(Form::InFrame(offset));
    }

    pub(super) fn restore(&mut self, value: Value) {
        let place = self.function.inst(value).args[0];
        let Some(Form::InFrame(offset)) = self.forms[place.index()] else { unreachable!("it has been saved") };
        let frame = self.private_memory();
        self.define_by_load(value, (frame, offset));
    }
}
