//! Control flow. Uniform branches stay branches. At a divergent one, some lanes wait under a mask while the others
//! run; code that no lane needs is skipped, and there is no mask at all while every lane is known to be active.

use cranelift_codegen::ir::types::{F32X4, I8, I32, I32X4, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};
use cranelift_frontend::Variable;
use swrast_ir::{Label, Loop, Node, Op, Region, Unary, Value};

use super::Lowerer;
use super::lanes::ALL_LANES;
use super::values::{Planes, vector_type};
use crate::scratch::INTERRUPT;
use crate::simd::{Simd, UNTRAPPED, Vector};

/// A vector that changes along the way, or must survive barriers.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    parts: [Variable; 2],
    ty: ir::Type,
}

enum Frame {
    /// The arm of a divergent branch. The other lanes wait at `resume`.
    Arm {
        resume: Block,
    },
    Block(Target),
    Loop,
}

struct Target {
    label: Label,
    end: Block,
    /// What the lanes that have arrived brought along, for a divergent label.
    arrived: Option<Arrivals>,
    leaks: bool,
}

struct Arrivals {
    /// Which lanes they are, if not all that entered will come.
    mask: Option<Cell>,
    planes: Vec<Cell>,
    any_so_far: bool,
    may_be_none: bool,
}

pub(super) struct Control {
    mask: Cell,
    /// Whether all lanes are certain to be active. If so, `mask` means nothing.
    full: bool,
    frames: Vec<Frame>,
    /// The cells that hold something now.
    held: Vec<Cell>,
    /// Cells to use again, which keeps the SSA builder's tables small.
    spare: Vec<Cell>,
    /// Whether the code being written seldom runs.
    pub cold: bool,
}

fn declare(simd: &mut Simd, ty: ir::Type) -> Cell {
    Cell { parts: [simd.builder.declare_var(ty), simd.builder.declare_var(ty)], ty }
}

impl Control {
    pub fn new(simd: &mut Simd) -> Control {
        Control {
            mask: declare(simd, I32X4),
            full: true,
            frames: Vec::new(),
            held: Vec::new(),
            spare: Vec::new(),
            cold: false,
        }
    }

    /// The cells that a barrier must save.
    pub fn live_cells(&self) -> Vec<Cell> {
        self.held.iter().copied().chain((!self.full).then_some(self.mask)).collect()
    }
}

impl Lowerer<'_> {
    pub(super) fn get(&mut self, cell: Cell) -> Vector {
        Vector([0, self.simd.parts() - 1].map(|n| self.simd.builder.use_var(cell.parts[n])))
    }

    pub(super) fn set(&mut self, cell: Cell, vector: Vector) {
        for (variable, part) in cell.parts.into_iter().zip(self.flatten(&[vector], cell.ty)) {
            self.simd.builder.def_var(variable, part);
        }
    }

    fn hold(&mut self, ty: ir::Type, vector: Vector) -> Cell {
        let cell = match self.control.spare.iter().rposition(|cell| cell.ty == ty) {
            Some(position) => self.control.spare.swap_remove(position),
            None => declare(&mut self.simd, ty),
        };
        self.set(cell, vector);
        self.control.held.push(cell);
        cell
    }

    fn release_from(&mut self, mark: usize) {
        self.control.spare.extend(self.control.held.drain(mark..));
    }

    /// The active lanes, unless that is certain to be all.
    pub(super) fn mask(&mut self) -> Option<Vector> {
        (!self.control.full).then(|| self.get(self.control.mask))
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
        self.control.full = mask.is_none();
        if let Some(mask) = mask {
            self.set(self.control.mask, mask);
        }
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
        let in_loop = self.control.frames.rsplit(|frame| matches!(frame, Frame::Loop)).next().unwrap_or_default();
        let leaves_loop = match self.function.nodes(body).last() {
            Some(Node::Jump { label, .. }) => {
                !in_loop.iter().any(|frame| matches!(frame, Frame::Block(target) if target.label == *label))
            }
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
        let (arm, after, full) = (self.new_block(), self.new_block(), self.control.full);
        let (condition, negated) = self.positive(condition);
        let condition = self.scalar(condition);
        self.branch(condition, negated, body, [arm, after]);
        self.region(body);
        self.enter(after);
        self.control.full = full;
    }

    fn divergent_branch(&mut self, condition: Value, body: Region) {
        let (condition, negated) = self.positive(condition);
        let condition = self.vector(condition);
        let (holds, fails) = match self.mask() {
            Some(mask) => (self.simd.and(mask, condition), self.simd.and_not(mask, condition)),
            None => (condition, self.simd.not(condition)),
        };
        let (taken, others) = if negated { (fails, holds) } else { (holds, fails) };
        let (resume, after, mark) = (self.new_block(), self.new_block(), self.control.held.len());
        let others = self.hold(I32X4, others);
        let any = self.simd.bits(taken);
        let arm = self.new_block();
        self.branch(any, false, body, [arm, after]);
        self.set_mask(Some(taken));
        self.control.frames.push(Frame::Arm { resume });
        self.region(body);
        self.control.frames.pop();
        self.enter(resume);
        let waiting = self.get(others);
        let (any, outer) = (self.simd.bits(waiting), self.next_waiting().unwrap_or(after));
        self.simd.ins().brif(any, after, &[], outer, &[]);
        self.enter(after);
        let waiting = self.get(others);
        self.set_mask(Some(waiting));
        self.release_from(mark);
    }

    /// The innermost place where lanes may be waiting: where to go when none is active.
    fn next_waiting(&self) -> Option<Block> {
        self.control.frames.iter().rev().find_map(|frame| match frame {
            Frame::Arm { resume } => Some(*resume),
            Frame::Block(target) => target.arrived.as_ref().map(|_| target.end),
            Frame::Loop => None,
        })
    }

    fn block(&mut self, label: Label, body: Region) {
        let (params, leaks, mark) = (self.function.params(label), self.uniformity.leaks(body), self.control.held.len());
        let entered = self.mask().filter(|_| !leaks).map(|mask| self.hold(I32X4, mask));
        let arrived = self.uniformity.is_divergent(label).then(|| {
            let zeros = [I32X4, F32X4].map(|ty| self.simd.splat_constant(ty, 0));
            let types = params.iter().map(|&param| self.function.ty(param));
            let types: Vec<_> =
                types.flat_map(|ty| std::iter::repeat_n(vector_type(ty), ty.words() as usize)).collect();
            let planes = types.into_iter().map(|ty| self.hold(ty, zeros[usize::from(ty == F32X4)])).collect();
            Arrivals { mask: leaks.then(|| self.hold(I32X4, zeros[0])), planes, any_so_far: false, may_be_none: false }
        });
        let end = self.block_for(if arrived.is_some() { &[] } else { params });
        self.control.frames.push(Frame::Block(Target { label, end, arrived, leaks }));
        self.region(body);
        let Some(Frame::Block(target)) = self.control.frames.pop() else { unreachable!("frames nest") };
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
        self.release_from(mark);
    }

    fn reconverge(&mut self, params: &[Value], arrived: &Arrivals, mask: Option<Vector>) {
        if let (true, Some(mask), Some(outer)) = (arrived.may_be_none, mask, self.next_waiting()) {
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
        let is_target = |frame: &Frame| matches!(frame, Frame::Block(target) if target.label == label);
        let position = self.control.frames.iter().rposition(is_target).expect("a jump goes to an enclosing block");
        let Some((Frame::Block(target), inside)) = self.control.frames[position..].split_first_mut() else { return };
        let (end, leaks) = (target.end, target.leaks);
        let Some(arrived) = &mut target.arrived else {
            if leaks {
                self.materialize_mask();
            }
            let parts = self.outgoing(self.function.params(label), args);
            return self.jump_with(end, &parts);
        };
        let in_loop = inside.iter().any(|frame| matches!(frame, Frame::Loop));
        let is_first = !std::mem::replace(&mut arrived.any_so_far, true) && !in_loop;
        let (cells, arrived_mask) = (arrived.planes.clone(), arrived.mask);
        // Lanes wait inside only if the region of the innermost waiting place leaks; else this jump takes them all.
        let mut next = end;
        for frame in inside {
            match frame {
                Frame::Arm { resume } => next = *resume,
                Frame::Block(Target { arrived: Some(inner), end, leaks: true, .. }) => {
                    (inner.may_be_none, next) = (true, *end)
                }
                _ => {}
            }
        }
        let mask = self.mask();
        let planes: Vec<Vector> = args.iter().flat_map(|&arg| self.planes(arg)).collect();
        for (cell, mut plane) in cells.into_iter().zip(planes) {
            if let Some(mask) = mask.filter(|_| !is_first) {
                let earlier = self.get(cell);
                plane = self.simd.blend(mask, plane, earlier);
            }
            self.set(cell, plane);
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
