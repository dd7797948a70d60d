//! Subgroup loops. At a barrier a subgroup notes where it is, and the loop moves on to the next one.
//!
//! Each subgroup has a frame in scratch memory for its place, its slots and the values that live across barriers.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I32X4, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};
use swrast_ir::{Region, Value};

use super::Lowerer;
use crate::scratch::{MAX_BYTES, ROW};
use crate::simd::UNTRAPPED;

/// The place of a subgroup that has ended. The others are numbered from 1.
const ENDED: i64 = 0;
/// Where the frame holds the place.
const PLACE: i32 = 0;

pub(super) struct Workgroup {
    /// The address of the running subgroup's frame.
    pub frame: ir::Value,
    pub frame_bytes: u64,
    /// Switches to the next subgroup. It is told whether any subgroup has stopped at a barrier in this round.
    next: Block,
    /// The code after each barrier.
    resumes: Vec<Block>,
}

impl Lowerer<'_> {
    pub(super) fn subgroups(&mut self, count: u32, index: Value, body: Region) {
        if count > 1 && self.liveness.has_barrier(body) {
            return self.subgroups_in_turns(count, index, body);
        }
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

    fn subgroups_in_turns(&mut self, count: u32, index: Value, body: Region) {
        let [dispatch, start, resume, next, round_over, done] = [(); 6].map(|()| self.new_block());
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

        self.enter(start);
        self.cells.forget_spare_rows();
        self.workgroup = Some(Workgroup { frame, frame_bytes: ROW as u64, next, resumes: Vec::new() });
        if self.region(body) {
            self.stop_at(ENDED, waiting);
        }
        let Some(workgroup) = self.workgroup.take() else { unreachable!("subgroup loops do not nest") };
        self.forget_fetched();
        self.cells.forget_spare_rows();
        self.scratch_bytes += workgroup.frame_bytes * u64::from(count);

        self.enter(resume);
        let place = self.simd.ins().load(I32, UNTRAPPED, frame, PLACE);
        let places: Vec<_> = (1..).zip(workgroup.resumes).collect();
        let running = self.new_block();
        self.simd.ins().brif(place, running, &[], next, &[waiting.into()]);
        self.enter(running);
        self.switch(place, &places);

        self.enter(next);
        let following = self.simd.ins().iadd_imm_u(current, 1);
        let its_frame = self.simd.ins().iadd_imm_u(frame, workgroup.frame_bytes.min(MAX_BYTES) as i64);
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

    /// A binary search for the block with this number.
    fn switch(&mut self, number: ir::Value, cases: &[(i64, Block)]) {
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
        let Some(&Workgroup { frame, next, .. }) = self.workgroup.as_ref() else { return };
        let place = self.simd.ins().iconst(I32, place);
        self.simd.ins().store(UNTRAPPED, place, frame, PLACE);
        self.jump_with(next, &[waiting]);
    }

    pub(super) fn barrier(&mut self) {
        let Some(workgroup) = &mut self.workgroup else { return };
        let resume = self.simd.builder.create_block();
        workgroup.resumes.push(resume);
        let (frame, place) = (workgroup.frame, workgroup.resumes.len() as i64);
        let cells = self.live_cells();
        let saved: Vec<_> = cells.iter().map(|&cell| self.get(cell)).collect();
        let offset = self.allocate(cells.len() as u32);
        self.store_planes(&saved, frame, offset);
        let waiting = self.simd.ins().iconst(I32, 1);
        self.stop_at(place, waiting);
        self.simd.builder.switch_to_block(resume);
        self.forget_fetched();
        for (cell, row) in cells.into_iter().zip(0..) {
            let vector = self.simd.load(I32X4, frame, offset + row * ROW);
            self.set(cell, vector);
        }
        self.reread_mask();
    }
}
