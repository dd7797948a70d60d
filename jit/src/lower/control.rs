//! Control flow in Cranelift IR: what [`divergence`] needs in order to write a function for one subgroup.

use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};
use swrast_ir::divergence::{self, State, Writer};
use swrast_ir::{Loop, Node, Region, Uniformity, Value};

use super::Lowerer;
use super::cells::{Cell, Mark};
use super::lanes::ALL_LANES;
use super::values::{Planes, kind};
use crate::scratch::INTERRUPT;
use crate::vector::{Kind, UNTRAPPED, Vector};

/// The most arguments of a jump that are in registers together on their way into cells.
const ARGUMENTS_AT_ONCE: usize = 32;

impl Lowerer<'_> {
    /// Gives whether the region's end can be reached.
    pub(super) fn region(&mut self, region: Region) -> bool {
        divergence::write_region(self, self.function, region)
    }

    /// The active lanes, unless that is certain to be all.
    pub(super) fn mask(&self) -> Option<Vector> {
        self.state.running()
    }

    pub(super) fn mask_or_ones(&mut self) -> Vector {
        self.mask().unwrap_or_else(|| self.constant_mask(true))
    }

    pub(super) fn bits_or_all(&mut self, mask: Option<Vector>) -> ir::Value {
        match mask {
            Some(mask) => self.simd.bits(mask),
            None => self.simd.ins().iconst(I32, ALL_LANES),
        }
    }

    /// The flag is only a request, and publishes nothing, so a plain load will do.
    fn leave_if_interrupted(&mut self) {
        let Some(interrupted) = self.interrupted else { return };
        let scratch = self.simd.scratch;
        let flag = self.simd.ins().load(I64, UNTRAPPED, scratch, INTERRUPT);
        let (set, next) = (self.simd.ins().load(I8, UNTRAPPED, flag, 0), self.new_block());
        self.simd.ins().brif(set, interrupted, &[], next, &[]);
        self.enter(next);
    }
}

// Values that were fetched from memory are forgotten at each jump, and at both ends of a loop: the code that follows
// can be reached on paths that have not fetched them.
impl Writer for Lowerer<'_> {
    type Mask = Vector;
    type Cell = Cell;
    type Arguments = Vec<Cell>;
    type Mark = Mark;
    type Place = Block;
    /// The code after the arm.
    type Arm = Block;
    type Header = Block;

    fn state(&mut self) -> &mut State<Self> {
        &mut self.state
    }

    fn uniformity(&self) -> Option<&Uniformity> {
        Some(&self.uniformity)
    }

    fn instructions(&mut self, nodes: &[Node]) -> usize {
        let values = nodes.iter().map_while(|node| if let Node::Inst(value) = node { Some(*value) } else { None });
        values.map(|value| self.instruction(value)).count()
    }

    fn subgroups(&mut self, count: u32, index: Value, body: Region) {
        self.forget_fetched();
        // Copies of one loop share their slots, but each lays out its own frames.
        let outer_slots = self.slots.clone();
        if self.function.has_pooled_calls(body) {
            self.subgroups_with_pool(count, index, body)
        } else if self.barriers.any_in(body) {
            self.subgroups_in_turns(count, index, body)
        } else {
            self.subgroups_in_order(count, index, body)
        }
        self.slots = outer_slots;
    }

    fn begin_place(&mut self, params: &[Value]) -> Block {
        self.block_for(params)
    }

    fn end_place(&mut self, place: Block, params: &[Value]) {
        self.enter(place);
        self.incoming(params, place);
    }

    fn jump(&mut self, place: Block, params: &[Value], args: &[Value]) {
        let parts = self.outgoing(params, args);
        self.jump_with(place, &parts);
        self.forget_fetched();
    }

    fn leave_if_none(&mut self, mask: Vector, place: Block) {
        let any = self.simd.any(mask);
        self.continue_if(any, place);
    }

    fn branch_on_any(&mut self, mask: Vector, if_any: Block, if_none: Block) {
        let any = self.simd.any(mask);
        self.simd.ins().brif(any, if_any, &[], if_none, &[]);
    }

    fn begin_arm(&mut self, condition: Value, leaves_loop: bool) -> Block {
        let (arm, after) = (self.new_block(), self.new_block());
        let (condition, negated) = divergence::without_negation(self.function, condition);
        let mut condition = self.scalar(condition);
        // Cranelift lays a branch's second target out first, and the way out of a loop should not stand in its middle.
        if negated && leaves_loop {
            condition = self.invert(condition);
        }
        let (first, second) = if negated && !leaves_loop { (after, arm) } else { (arm, after) };
        self.simd.ins().brif(condition, first, &[], second, &[]);
        self.enter(arm);
        after
    }

    fn end_arm(&mut self, after: Block) {
        self.enter(after);
    }

    fn begin_loop(&mut self, inner: &Loop) -> Block {
        self.loop_starts.extend(inner.params.iter().copied().zip(inner.inits.iter().copied()));
        self.forget_fetched();
        let (header, inits) = (self.block_for(&inner.params), self.outgoing(&inner.params, &inner.inits));
        self.jump_with(header, &inits);
        self.simd.builder.switch_to_block(header);
        self.incoming(&inner.params, header);
        // After a barrier, the mask comes from the subgroup's frame.
        if self.barriers.any_in(inner.body) {
            divergence::reread_running(self);
        }
        header
    }

    fn end_loop(&mut self, inner: &Loop, header: Block, repeats: bool) {
        if repeats {
            self.leave_if_interrupted();
            self.jump(header, &inner.params, &inner.nexts);
        }
        self.simd.builder.seal_block(header);
        self.forget_fetched();
    }

    fn mask_of(&mut self, condition: Value) -> Vector {
        self.vector(condition)
    }

    fn constant_mask(&mut self, all: bool) -> Vector {
        self.simd.word(if all { u32::MAX } else { 0 })
    }

    fn and(&mut self, a: Vector, b: Vector) -> Vector {
        self.simd.and(a, b)
    }

    fn and_not(&mut self, a: Vector, b: Vector) -> Vector {
        self.simd.and_not(a, b)
    }

    fn or(&mut self, a: Vector, b: Vector) -> Vector {
        self.simd.or(a, b)
    }

    fn not(&mut self, a: Vector) -> Vector {
        self.simd.not(a)
    }

    fn running_cell(&self) -> Cell {
        self.running
    }

    fn keep(&mut self, mask: Vector, during: Region) -> Cell {
        self.unchanging_cell(mask, during)
    }

    fn hold_no_lanes(&mut self, during: Region) -> Cell {
        let none = self.constant_mask(false);
        self.changing_cell(Kind::Int, none, during)
    }

    fn get(&mut self, cell: Cell) -> Vector {
        self.read_cell(cell)
    }

    fn set(&mut self, cell: Cell, mask: Vector) {
        self.write_cell(cell, mask);
    }

    /// There is a cell for each plane of each parameter.
    fn hold_arguments(&mut self, params: &[Value], during: Region) -> Vec<Cell> {
        let [int_zero, float_zero] = [Kind::Int, Kind::Float].map(|kind| self.simd.splat_constant(kind, 0));
        let function = self.function;
        let types = params.iter().map(|&param| function.ty(param));
        let kinds = types.flat_map(|ty| std::iter::repeat_n(kind(ty), ty.words() as usize));
        kinds
            .map(|kind| self.changing_cell(kind, if kind == Kind::Float { float_zero } else { int_zero }, during))
            .collect()
    }

    fn deliver(&mut self, cells: &Vec<Cell>, args: &[Value], only: Option<Vector>) {
        let mut cells = cells.iter();
        for args in args.chunks(ARGUMENTS_AT_ONCE) {
            let planes: Vec<Vector> = args.iter().flat_map(|&arg| self.planes(arg)).collect();
            for (mut plane, &cell) in planes.into_iter().zip(&mut cells) {
                if let Some(mask) = only {
                    let earlier = self.read_cell(cell);
                    plane = self.simd.select(mask, plane, earlier);
                }
                self.write_cell(cell, plane);
            }
        }
    }

    fn receive(&mut self, params: &[Value], cells: &Vec<Cell>) {
        let mut cells = cells.iter();
        for &param in params {
            let own = cells.by_ref().take(self.function.ty(param).words() as usize);
            let planes: Planes = own.map(|&cell| self.read_cell(cell)).collect();
            self.define_planes(param, planes);
        }
    }

    fn mark_cells(&self) -> Mark {
        self.cells.mark()
    }

    fn release_cells(&mut self, mark: Mark) {
        self.cells.release_from(mark);
    }
}
