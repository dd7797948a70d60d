//! Subgroup loops whose subgroups pool their calls.
//!
//! At such a call a subgroup fills its block, sets its bit in the call's word, and stops as it would at a barrier. The
//! code from the top, and from after each call, is a *phase*: a loop over the subgroups whose bits it is given. When a
//! phase ends, the first call that has bits is made for those, and its own phase follows.
//!
//! So the subgroups may take any paths. Where all take the same, each phase is a plain loop over its own code.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};
use cranelift_frontend::Variable;
use rustc_hash::{FxHashMap, FxHashSet};
use swrast_ir::{Node, Region, Value, Values};
use swrast_platform::pool::{LANE_BITS, PITCH};

use super::Lowerer;
use super::barriers::Frame;
use crate::pool::SHARED;
use crate::scratch::{MAX_BYTES, ROW, SERVE};
use crate::vector::{Kind, Parts, UNTRAPPED, Words};

/// A subgroup loop with pooled calls, as far as it is lowered.
pub(super) struct Pool {
    /// The running subgroup's frame and block.
    frame: Variable,
    block: Variable,
    /// The subgroups that the phase has not finished. The lowest is the running one.
    left: Variable,
    /// The number of the phase.
    phase: Variable,
    /// The offset in scratch memory of a word for each call.
    words: i32,
    /// The calls whose helper and arguments come from outside the loop.
    invariant: FxHashSet<Value>,
    calls: Vec<Call>,
    /// Where each phase starts a subgroup's turn.
    starts: Vec<Block>,
    /// Where turns end. These blocks are still empty.
    exits: Vec<Block>,
}

/// How to make a call that subgroups are waiting for.
enum Call {
    /// With this helper and these arguments.
    Invariant(Values),
    /// With so many words that each subgroup has left beside its block.
    Varying(usize),
}

/// The phases in which a block can run.
#[derive(Clone, Copy, PartialEq)]
enum Phases {
    One(usize),
    Several,
}

impl Lowerer<'_> {
    pub(super) fn subgroups_with_pool(&mut self, count: u32, index: Value, body: Region) {
        let (function, scratch) = (self.function, self.simd.scratch);
        let (mut invariant, mut calls) = (FxHashSet::default(), 0u32);
        function.walk(body, &mut |node| {
            if let (&Node::Inst(value), Some(shared)) = (node, function.pooled_arguments(node)) {
                let is_outside = |arg: &Value| self.forms[arg.index()].is_some() || function.inst(*arg).op.is_global();
                invariant.extend(shared.iter().all(is_outside).then_some(value));
                calls += 1;
            }
        });
        let words = self.allocate(calls.div_ceil(ROW as u32 / 4));
        self.scratch_bytes = self.scratch_bytes.next_multiple_of(align_of::<crate::pool::Entry>() as u64);
        let (blocks, frames) = (self.allocate(count * PITCH as u32 / ROW as u32), self.allocate(0));
        let zero = self.simd.ins().iconst(I32, 0);
        (0..calls as i32).for_each(|call| _ = self.simd.ins().store(UNTRAPPED, zero, scratch, words + 4 * call));
        let (first_header, all) = (self.new_block(), self.simd.ins().iconst(I32, (1 << count) - 1));
        self.jump_with(first_header, &[all]);

        // The body comes first, since it gives the size of a frame and the number of phases.
        let [frame, block, left, phase] = [I64, I64, I32, I32].map(|ty| self.simd.builder.declare_var(ty));
        let (calls, starts, exits) = Default::default();
        self.pool = Some(Pool { frame, block, left, phase, words, invariant, calls, starts, exits });
        self.begin_workgroup(Frame::Changing(frame));
        let left = self.begin_phase();
        let current = self.simd.ins().ctz(left);
        self.define_scalar(index, current);
        if self.region(body) {
            self.end_turn();
        }
        let frame_bytes = self.end_workgroup(count);
        let Some(pool) = self.pool.take() else { unreachable!("subgroup loops do not nest") };

        let headers: Vec<_> =
            (0..pool.starts.len()).map(|n| if n == 0 { first_header } else { self.new_block() }).collect();
        let choose = self.new_block();
        self.go_on_from_exits(&pool, &headers, choose);
        for (&header, &start) in headers.iter().zip(&pool.starts) {
            let left = self.simd.builder.append_block_param(header, I32);
            self.simd.builder.switch_to_block(header);
            let current = self.simd.ins().ctz(left);
            let [frame, block] =
                [(frames, frame_bytes.min(MAX_BYTES)), (blocks, PITCH as u64)].map(|(first, pitch)| {
                    let offset = self.simd.ins().imul_imm_u(current, pitch as i64);
                    let address = self.simd.offset(scratch, offset);
                    self.simd.ins().iadd_imm_u(address, i64::from(first))
                });
            self.jump_with(start, &[frame, block, left]);
        }
        self.simd.builder.switch_to_block(choose);
        for ((call, &header), word) in pool.calls.iter().zip(&headers[1..]).zip((words..).step_by(4)) {
            let (waiting, later) = (self.simd.ins().load(I32, UNTRAPPED, scratch, word), self.new_block());
            self.continue_if(waiting, later);
            let zero = self.simd.ins().iconst(I32, 0);
            self.simd.ins().store(UNTRAPPED, zero, scratch, word);
            self.serve(call, blocks, waiting);
            self.jump_with(header, &[waiting]);
            self.enter(later);
        }
    }

    fn pool(&mut self) -> &mut Pool {
        self.pool.as_mut().expect("splitting leaves pooled calls only in subgroup loops")
    }

    /// Goes on where the turns of a new phase start. Gives the subgroups that are left.
    fn begin_phase(&mut self) -> ir::Value {
        let start = self.new_block();
        let &mut Pool { frame, block, left, phase, ref mut starts, .. } = self.pool();
        let number = starts.len() as i64;
        starts.push(start);
        let params = [I64, I64, I32].map(|ty| self.simd.builder.append_block_param(start, ty));
        self.simd.builder.switch_to_block(start);
        let number = self.simd.ins().iconst(I32, number);
        for (variable, value) in [frame, block, left].into_iter().zip(params).chain([(phase, number)]) {
            self.simd.builder.def_var(variable, value);
        }
        params[2]
    }

    fn end_turn(&mut self) {
        let exit = self.new_block();
        self.jump_with(exit, &[]);
        self.simd.builder.seal_block(exit);
        self.pool().exits.push(exit);
    }

    /// `shared` is the helper's address and its arguments. Gives the `wanted` results.
    pub(super) fn pooled_call(&mut self, value: Value, shared: &[Value], inputs: &[Value], wanted: &[usize]) -> Words {
        let (scratch, pool) = (self.simd.scratch, self.pool());
        let (word, is_invariant) = (pool.words + 4 * pool.calls.len() as i32, pool.invariant.contains(&value));
        pool.calls.push(if is_invariant { Call::Invariant(shared.into()) } else { Call::Varying(shared.len()) });
        let variables = [pool.block, pool.left];
        let [block, left] = variables.map(|variable| self.simd.builder.use_var(variable));
        for (&input, row) in inputs.iter().zip(0..) {
            let vector = self.vector(input);
            self.simd.store(vector, block, row * ROW);
        }
        for (&arg, offset) in shared.iter().zip((SHARED..).step_by(8)).filter(|_| !is_invariant) {
            let scalar = self.scalar(arg);
            self.simd.ins().store(UNTRAPPED, scalar, block, offset);
        }
        let (others, waiting) = (self.simd.ins().ineg(left), self.simd.ins().load(I32, UNTRAPPED, scratch, word));
        let own = self.simd.ins().band(left, others);
        let waiting = self.simd.ins().bor(waiting, own);
        self.simd.ins().store(UNTRAPPED, waiting, scratch, word);
        self.suspend(|lowerer| {
            lowerer.end_turn();
            lowerer.begin_phase();
        });
        let block = self.simd.builder.use_var(variables[0]);
        wanted.iter().map(|&n| self.simd.load(Kind::Int, block, n as i32 * ROW)).collect()
    }

    /// Leads from the end of each turn to the header of its phase, or to `choose` if that has no subgroup left.
    fn go_on_from_exits(&mut self, pool: &Pool, headers: &[Block], choose: Block) {
        let (phases, any_phase) = (self.phases_of_blocks(&pool.starts), self.new_block());
        let mut is_needed = false;
        let repeat = |lowerer: &mut Self, left: ir::Value, header: Block| {
            let lower = lowerer.simd.ins().iadd_imm_s(left, -1);
            let rest = lowerer.simd.ins().band(left, lower);
            lowerer.simd.ins().brif(rest, header, &[rest.into()], choose, &[]);
        };
        for exit in &pool.exits {
            self.simd.builder.switch_to_block(*exit);
            let left = self.simd.builder.use_var(pool.left);
            if let Some(&Phases::One(phase)) = phases.get(exit) {
                repeat(self, left, headers[phase]);
            } else {
                let phase = self.simd.builder.use_var(pool.phase);
                self.jump_with(any_phase, &[left, phase]);
                is_needed = true;
            }
        }
        if is_needed {
            let [left, phase] = [I32; 2].map(|ty| self.simd.builder.append_block_param(any_phase, ty));
            let cases: Vec<_> = (0..).zip(headers).map(|(number, _)| (number, self.new_block())).collect();
            self.enter(any_phase);
            self.switch(phase, &cases);
            for (&(_, case), &header) in cases.iter().zip(headers) {
                self.enter(case);
                repeat(self, left, header);
            }
        }
    }

    fn phases_of_blocks(&self, starts: &[Block]) -> FxHashMap<Block, Phases> {
        let function = &self.simd.builder.func;
        let mut found = FxHashMap::default();
        let mut work: Vec<_> = starts.iter().enumerate().map(|(phase, &start)| (start, Phases::One(phase))).collect();
        while let Some((block, phases)) = work.pop() {
            let phases = match found.get(&block) {
                None => phases,
                Some(&known) if known == phases || known == Phases::Several => continue,
                Some(_) => Phases::Several,
            };
            found.insert(block, phases);
            work.extend(function.block_successors(block).map(|next| (next, phases)));
        }
        found
    }

    /// Makes a call for the `waiting` subgroups, whose first block is at the offset `blocks`.
    fn serve(&mut self, call: &Call, blocks: i32, waiting: ir::Value) {
        let scratch = self.simd.scratch;
        let blocks = self.simd.ins().iadd_imm_u(scratch, i64::from(blocks));
        let (callee, args): (_, Parts) = match *call {
            Call::Invariant(ref shared) => {
                self.fetch(shared);
                let shared: Parts = shared.iter().map(|&arg| self.scalar(arg)).collect();
                self.forget_fetched();
                let encoded = self.simd.ins().bxor_imm_u(waiting, 1);
                let mask = self.simd.ins().ishl_imm_u(encoded, i64::from(LANE_BITS));
                (shared[0], [blocks, mask].into_iter().chain(shared[1..].iter().copied()).collect())
            }
            Call::Varying(words) => {
                let (callee, words) =
                    (self.simd.ins().load(I64, UNTRAPPED, scratch, SERVE), self.simd.ins().iconst(I64, words as i64));
                (callee, [blocks, waiting, words].into_iter().collect())
            }
        };
        let signature = self.helper_signature(args.len() - 2);
        self.simd.ins().call_indirect(signature, callee, &args);
    }
}
