//! Control flow. Uniform branches stay branches. At a divergent one, some lanes wait under a mask while the others
//! run; code that no lane needs is skipped, and there is no mask at all while every lane is known to be active.

use cranelift_codegen::ir::types::{F32X4, I8, I32, I32X4, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};
use swrast_ir::{Function, Label, Loop, Node, Op, Region, Unary, Value};

use super::Lowerer;
use super::cells::Cell;
use super::frames::{Arrivals, Frame, Frames, Target};
use super::lanes::ALL_LANES;
use super::values::{Planes, vector_type};
use crate::scratch::INTERRUPT;
use crate::simd::{Simd, UNTRAPPED, Vector};

/// The most arguments of a jump that are in registers together on their way into cells.
const ARGUMENTS_AT_ONCE: usize = 32;

pub(super) struct Control {
    mask: Cell,
    /// What `mask` holds here, unless all lanes are certain to be active. Then it means nothing.
    active: Option<Vector>,
    frames: Frames,
    /// Whether the code being written seldom runs.
    pub cold: bool,
}

impl Control {
    pub fn new(simd: &mut Simd, function: &Function) -> Control {
        Control { mask: Cell::new(simd, I32X4), active: None, frames: Frames::new(function), cold: false }
    }
}

impl Lowerer<'_> {
    /// The cells that a barrier must save.
    pub(super) fn live_cells(&self) -> Vec<Cell> {
        self.cells.in_registers().iter().copied().chain(self.control.active.map(|_| self.control.mask)).collect()
    }

    /// The active lanes, unless that is certain to be all.
    pub(super) fn mask(&mut self) -> Option<Vector> {
        self.control.active
    }

    /// For where the mask's cell may have been set on the way here.
    pub(super) fn reread_mask(&mut self) {
        self.control.active = self.control.active.map(|_| self.get(self.control.mask));
    }

    pub(super) fn mask_or_ones(&mut self) -> Vector {
        self.mask().unwrap_or_else(|| self.simd.word(u32::MAX))
    }

    pub(super) fn bits_or_all(&mut self, mask: Option<Vector>) -> ir::Value {
        match mask {
            Some(mask) => self.simd.bits(mask),
            None => self.simd.ins().iconst(I32, ALL_LANES),
        }
    }

    fn set_mask(&mut self, mask: Option<Vector>) {
        self.control.active = mask.map(|mask| {
            self.set(self.control.mask, mask);
            self.get(self.control.mask)
        });
    }

    /// Makes the mask a value, for a place where it may be full on some paths only.
    fn materialize_mask(&mut self) {
        let mask = self.mask_or_ones();
        self.set_mask(Some(mask));
    }

    /// Gives whether the region's end can be reached.
    pub(super) fn region(&mut self, region: Region) -> bool {
        for node in self.function.nodes(region) {
            if matches!(node, Node::Loop(_) | Node::Subgroups { .. }) {
                self.forget_fetched();
            }
            match *node {
                Node::Inst(value) => self.instruction(value),
                Node::Block { label, body } => self.block(label, body),
                Node::If { condition, body } if self.is_uniform(condition) => self.uniform_branch(condition, body),
                Node::If { condition, body } => self.divergent_branch(condition, body),
                Node::Subgroups { count, index, body } => self.subgroups(count, index, body),
                Node::Loop(ref inner) => self.repeat(inner),
                Node::Jump { label, edge } => self.jump(label, self.function.args(edge)),
            }
            if matches!(node, Node::Loop(_) | Node::Jump { .. }) {
                self.forget_fetched();
                return false;
            }
        }
        true
    }

    /// A condition without its negation, and whether it had one.
    fn positive(&self, condition: Value) -> (Value, bool) {
        let inst = self.function.inst(condition);
        if inst.op == Op::Unary(Unary::Not) { (inst.args[0], true) } else { (condition, false) }
    }

    /// Goes on in `arm` if `condition` is set, or with `negated` if it is not.
    /// Cranelift lays a branch's second target out first, and the way out of a loop should not stand in its middle.
    fn branch(&mut self, mut condition: ir::Value, negated: bool, body: Region, [arm, after]: [Block; 2]) {
        let leaves_loop = match self.function.nodes(body).last() {
            Some(&Node::Jump { label, .. }) => self.control.frames.leaves_loop(label),
            _ => false,
        };
        if negated && leaves_loop {
            condition = self.invert(condition);
        }
        let (first, second) = if negated && !leaves_loop { (after, arm) } else { (arm, after) };
        self.simd.ins().brif(condition, first, &[], second, &[]);
        self.enter(arm);
    }

    fn uniform_branch(&mut self, condition: Value, body: Region) {
        let (arm, after, active) = (self.new_block(), self.new_block(), self.control.active);
        let (condition, negated) = self.positive(condition);
        let condition = self.scalar(condition);
        self.branch(condition, negated, body, [arm, after]);
        self.region(body);
        self.enter(after);
        self.control.active = active;
    }

    fn divergent_branch(&mut self, condition: Value, body: Region) {
        let (condition, negated) = self.positive(condition);
        let condition = self.vector(condition);
        let (holds, fails) = match self.mask() {
            Some(mask) => (self.simd.and(mask, condition), self.simd.and_not(mask, condition)),
            None => (condition, self.simd.not(condition)),
        };
        let (taken, others) = if negated { (fails, holds) } else { (holds, fails) };
        let (resume, after, mark) = (self.new_block(), self.new_block(), self.cells.mark());
        let others = self.keep(others, body);
        let any = self.simd.bits(taken);
        let arm = self.new_block();
        self.branch(any, false, body, [arm, after]);
        self.set_mask(Some(taken));
        self.control.frames.push(Frame::Arm { resume });
        self.region(body);
        self.control.frames.pop();
        self.enter(resume);
        let waiting = self.get(others);
        let (any, outer) = (self.simd.bits(waiting), self.control.frames.next_waiting().unwrap_or(after));
        self.simd.ins().brif(any, after, &[], outer, &[]);
        self.enter(after);
        let waiting = self.get(others);
        self.set_mask(Some(waiting));
        self.cells.release_from(mark);
    }

    fn block(&mut self, label: Label, body: Region) {
        let (params, leaks, mark) = (self.function.params(label), self.uniformity.leaks(body), self.cells.mark());
        let entered = self.mask().filter(|_| !leaks).map(|mask| self.keep(mask, body));
        let arrived = self.uniformity.is_divergent(label).then(|| {
            let zeros = [I32X4, F32X4].map(|ty| self.simd.splat_constant(ty, 0));
            let types = params.iter().map(|&param| self.function.ty(param));
            let types: Vec<_> =
                types.flat_map(|ty| std::iter::repeat_n(vector_type(ty), ty.words() as usize)).collect();
            let planes = types.into_iter().map(|ty| self.hold(ty, zeros[usize::from(ty == F32X4)], body)).collect();
            Arrivals {
                mask: leaks.then(|| self.hold(I32X4, zeros[0], body)),
                planes,
                any_so_far: false,
                may_be_none: false,
            }
        });
        let end = self.block_for(if arrived.is_some() { &[] } else { params });
        self.control.frames.push(Frame::Block(Target { label, end, arrived, leaks }));
        self.region(body);
        let Frame::Block(target) = self.control.frames.pop() else { unreachable!("frames nest") };
        self.enter(end);
        let mask = match &target.arrived {
            _ if !leaks => entered,
            Some(arrived) => arrived.mask,
            None => Some(self.control.mask),
        };
        let mask = mask.map(|cell| self.get(cell));
        self.set_mask(mask);
        match target.arrived {
            Some(arrived) => self.reconverge(params, &arrived, mask),
            None => self.incoming(params, end),
        }
        self.cells.release_from(mark);
    }

    fn reconverge(&mut self, params: &[Value], arrived: &Arrivals, mask: Option<Vector>) {
        if let (true, Some(mask), Some(outer)) = (arrived.may_be_none, mask, self.control.frames.next_waiting()) {
            let any = self.simd.bits(mask);
            self.continue_if(any, outer);
        }
        let mut cells = arrived.planes.iter();
        for &param in params {
            let planes: Planes =
                cells.by_ref().take(self.function.ty(param).words() as usize).map(|&cell| self.get(cell)).collect();
            self.define_planes(param, planes);
        }
    }

    fn jump(&mut self, label: Label, args: &[Value]) {
        let in_loop = self.control.frames.leaves_loop(label);
        let target = self.control.frames.target(label);
        let (end, leaks) = (target.end, target.leaks);
        let Some(arrived) = &mut target.arrived else {
            if leaks {
                self.materialize_mask();
            }
            let parts = self.outgoing(self.function.params(label), args);
            return self.jump_with(end, &parts);
        };
        let is_first = !std::mem::replace(&mut arrived.any_so_far, true) && !in_loop;
        let (cells, arrived_mask) = (arrived.planes.clone(), arrived.mask);
        let (next, mask) = (self.control.frames.leave_for(label), self.mask());
        let mut cells = cells.into_iter();
        for args in args.chunks(ARGUMENTS_AT_ONCE) {
            let planes: Vec<Vector> = args.iter().flat_map(|&arg| self.planes(arg)).collect();
            for (mut plane, cell) in planes.into_iter().zip(&mut cells) {
                if let Some(mask) = mask.filter(|_| !is_first) {
                    let earlier = self.get(cell);
                    plane = self.simd.blend(mask, plane, earlier);
                }
                self.set(cell, plane);
            }
        }
        if let Some(cell) = arrived_mask {
            let (earlier, mask) = (self.get(cell), self.mask_or_ones());
            let all = if is_first { mask } else { self.simd.or(earlier, mask) };
            self.set(cell, all);
        }
        self.jump_with(next, &[]);
    }

    fn repeat(&mut self, inner: &Loop) {
        let leaks = self.uniformity.leaks(inner.body);
        if leaks {
            self.materialize_mask();
        }
        let (header, inits) = (self.block_for(&inner.params), self.outgoing(&inner.params, &inner.inits));
        self.jump_with(header, &inits);
        self.simd.builder.switch_to_block(header);
        self.incoming(&inner.params, header);
        if leaks || self.liveness.has_barrier(inner.body) {
            self.reread_mask();
        }
        self.control.frames.push(Frame::Loop);
        if self.region(inner.body) {
            if leaks {
                self.materialize_mask();
            }
            self.leave_if_interrupted();
            let nexts = self.outgoing(&inner.params, &inner.nexts);
            self.jump_with(header, &nexts);
        }
        self.control.frames.pop();
        self.simd.builder.seal_block(header);
    }

    fn leave_if_interrupted(&mut self) {
        let Some(interrupted) = self.interrupted else { return };
        let scratch = self.simd.scratch;
        let flag = self.simd.ins().load(I64, UNTRAPPED, scratch, INTERRUPT);
        let (set, next) = (self.simd.ins().load(I8, UNTRAPPED, flag, 0), self.new_block());
        self.simd.ins().brif(set, interrupted, &[], next, &[]);
        self.enter(next);
    }
}
