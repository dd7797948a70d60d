//! Appends instructions to a function, folding, sharing and hoisting them on the way.
//!
//! The builder and every rebuilding pass write through this one emitter, so each simplification exists once.

mod range;
mod regions;
mod simplify;

use rustc_hash::FxHashMap;
use swrast_settings::Optimization;

use self::regions::{Kind, Open};
use crate::{Binary, Function, Inst, Memory, Node, Op, Region, Slot, Type, Unary, Value};

/// How far back the emitter looks for stores to a slot.
const RECENT_VALUES: usize = 2048;

/// Where an instruction goes that does not depend on the loop it is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    /// Where it is written. Arguments need not be in scope.
    InPlace,
    /// Before the outermost loop that it does not depend on.
    Hoisted,
}

pub(crate) struct Emitter {
    pub function: Function,
    placement: Placement,
    /// Whether loads are shared, and anything is hoisted.
    moves_code: bool,
    has_hoisted_load: bool,
    stack: Vec<Open>,
    /// The positions in `stack` of the open loops.
    loops: Vec<usize>,
    reachable: bool,
    /// For each value, the region that defines it.
    home: Vec<Region>,
    /// For each value, a number that it never exceeds as an unsigned `I32`.
    upper: Vec<u32>,
    /// For each region, its position in `stack` while it is open.
    level: Vec<Option<usize>>,
    known: FxHashMap<Inst, Value>,
}

impl Emitter {
    pub fn new(placement: Placement) -> Emitter {
        let mut emitter = Emitter {
            function: Function::default(),
            placement,
            moves_code: Optimization::Hoisting.is_enabled(),
            has_hoisted_load: false,
            stack: Vec::new(),
            loops: Vec::new(),
            reachable: true,
            home: Vec::new(),
            upper: Vec::new(),
            level: Vec::new(),
            known: FxHashMap::default(),
        };
        emitter.open(Kind::Body);
        emitter
    }

    pub fn finish(self) -> Function {
        assert_eq!(self.stack.len(), 1, "a block, loop or arm is still open");
        if self.has_hoisted_load {
            Optimization::Hoisting.note();
        }
        self.function
    }

    pub fn is_reachable(&self) -> bool {
        self.reachable
    }

    pub fn open_loops(&self) -> usize {
        self.loops.len()
    }

    /// Whether a value stands in the open loop that has `outer` others around it.
    pub fn is_within_loop(&self, value: Value, outer: usize) -> bool {
        // Regions are numbered as they open, so all that have opened since the loop did are inside it.
        self.loops.get(outer).is_some_and(|&level| self.home[value.index()] >= self.stack[level].region)
    }

    /// Whether a value of the current region is recent, and nothing has been written to a slot since.
    pub fn is_unchanged_since(&self, slot: Slot, value: Value) -> bool {
        let later = &self.function.insts[value.index()..];
        let changes = |inst: &Inst| matches!(inst.op, Op::StoreLocal(it) | Op::Forget(it) if it == slot);
        self.home[value.index()] == self.current() && later.len() < RECENT_VALUES && !later.iter().any(changes)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.emit(Op::Const(bits & ty.bit_mask()), ty, &[])
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let (left, right) = (self.function.ty(a), self.function.ty(b));
        let ty = op.result_type(left, right).unwrap_or_else(|| panic!("{op:?} of {left:?} and {right:?}"));
        if matches!(op, Binary::Packed(op) if op.is_shift()) {
            assert!(self.function.as_const(b).is_some_and(|amount| amount < 16), "the amount of {op:?}");
        }
        self.emit(Op::Binary(op), ty, &[a, b])
    }

    /// The index of the lowest lane that is running here.
    pub fn first_active_lane(&mut self) -> Value {
        let [all, active] = [self.constant(Type::I32, u64::MAX), self.emit(Op::Active, Type::Bool, &[])];
        let lanes = self.emit(Op::Ballot, Type::I32, &[active]);
        // Subtracting one sets the bits below the lowest, and leaves those above it.
        let [less_one, others] = [Binary::IAdd, Binary::Xor].map(|op| self.binary(op, lanes, all));
        let below = self.binary(Binary::And, less_one, others);
        self.emit(Op::Unary(Unary::CountOnes), Type::I32, &[below])
    }

    /// Gives the first result; the others follow it.
    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let mut inst = Inst { op, ty, args: args.into() };
        if let Some(value) = self.simplify(&mut inst) {
            return value;
        }
        if !self.reachable && !op.is_global() {
            return self.adjacent_constants(ty, std::iter::repeat_n(0, op.results().max(1)));
        }
        let memory = match op {
            Op::Load(access) if self.moves_code => Some(access.memory),
            _ => None,
        };
        let anywhere = op.is_pure() || op.is_global() || memory == Some(Memory::Constant);
        if !anywhere && memory != Some(Memory::ReadOnly) {
            return self.place(inst, self.current());
        }
        if let Some(&value) = self.known.get(&inst).filter(|&&value| self.in_scope(value)) {
            return value;
        }
        let value = if op.is_global() {
            self.define(inst.clone(), Function::BODY)
        } else {
            let region = self.outermost_region(&inst.args, anywhere);
            self.has_hoisted_load |= memory.is_some() && region != self.current();
            self.place(inst.clone(), region)
        };
        self.known.insert(inst, value);
        value
    }

    /// Constants that stand for the results of an instruction that need not run.
    fn adjacent_constants(&mut self, ty: Type, values: impl Iterator<Item = u64>) -> Value {
        let first = Value(self.function.insts.len() as u32);
        for bits in values {
            self.define(Inst { op: Op::Const(bits), ty, args: Default::default() }, Function::BODY);
        }
        first
    }

    fn current(&self) -> Region {
        self.stack[self.stack.len() - 1].region
    }

    fn in_scope(&self, value: Value) -> bool {
        self.level[self.home[value.index()].index()].is_some()
    }

    /// The region outside the most loops in which the arguments exist. Unless the instruction may run `anywhere`,
    /// it only leaves loops whose every iteration reaches it.
    fn outermost_region(&self, args: &[Value], anywhere: bool) -> Region {
        if self.placement == Placement::InPlace || !self.moves_code || self.loops.is_empty() {
            return self.current();
        }
        let levels = args.iter().filter_map(|arg| self.level[self.home[arg.index()].index()]);
        let mut floor = levels.max().unwrap_or(0);
        if !anywhere {
            floor = floor.max(self.stack.iter().rposition(Open::is_conditional).unwrap_or(0));
        }
        match self.loops.iter().find(|&&level| level > floor) {
            Some(level) => self.stack[level - 1].region,
            None => self.current(),
        }
    }

    fn define(&mut self, inst: Inst, region: Region) -> Value {
        self.upper.push(self.upper_bound(&inst));
        self.home.push(region);
        self.function.add_inst(inst)
    }

    fn place(&mut self, inst: Inst, region: Region) -> Value {
        let (results, ty) = (inst.op.results(), inst.ty);
        let first = self.define(inst, region);
        for n in 1..results {
            self.define(Inst { op: Op::Result(n as u8), ty, args: Default::default() }, region);
            self.upper[first.index() + n] = self.upper[first.index()];
        }
        self.function.regions[region.index()].push(Node::Inst(first));
        first
    }
}
