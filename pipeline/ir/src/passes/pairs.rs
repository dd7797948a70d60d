//! Runs subgroups in step: in pairs, so that the CPU works on one while the other waits for a result, or as the parts of
//! a wider subgroup.
//!
//! They share their control flow, as if they were one subgroup. All lanes stay active in the new function: which lanes of
//! each subgroup are running becomes a value, by the scheme of [`divergence`].

use rustc_hash::FxHashMap;
use swrast_settings::Optimization;

use crate::divergence::{self, State, Writer};
use crate::{
    Binary, Builder, Class, Function, InStep, Inst, Label, Loop, Memory, Node, Op, Region, Slot, Type, Uniformity,
    Value, Values, Var,
};

/// One subgroup gets this many instructions before the other has its turn. Longer turns need fewer registers, but
/// both must fit in the CPU's window.
const TURN: usize = 12;

/// The most subgroups that run in step.
const MAX_PARTS: usize = 8;

/// Something for each of the subgroups. All are the same where the subgroups cannot differ.
#[derive(Clone, Copy)]
struct Each<T> {
    items: [T; MAX_PARTS],
    count: usize,
}

impl<T: Copy> Each<T> {
    fn new(count: usize, mut make: impl FnMut(usize) -> T) -> Self {
        let mut items = [make(0); MAX_PARTS];
        (1..count).for_each(|n| items[n] = make(n));
        Self { items, count }
    }

    fn map<U: Copy>(self, apply: impl Fn(T) -> U) -> Each<U> {
        Each::new(self.count, |n| apply(self[n]))
    }
}

impl<T> std::ops::Deref for Each<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items[..self.count]
    }
}

struct Pairer<'a> {
    old: &'a Function,
    b: &'a Builder,
    /// What is the same in the lanes of one subgroup.
    within: Uniformity,
    /// What is the same in all of them.
    across: Uniformity,
    values: Vec<Option<Each<Value>>>,
    /// For each old parameter of a block or loop, the variables that carry it.
    carriers: FxHashMap<Value, Each<Var>>,
    slots: FxHashMap<(Slot, usize), Slot>,
    state: State<Self>,
    running: Each<Var>,
    /// Whether the code stands in a subgroup loop that is being paired. Elsewhere it is copied as it is.
    is_paired: bool,
    /// How many subgroups run in step.
    parts: usize,
    /// Whether they are the parts of one wider subgroup.
    is_joined: bool,
    /// The old index of the subgroup loop.
    index: Option<Value>,
}

/// Puts the subgroups in step, in each subgroup loop that has a fitting number of them. The result needs optimising.
pub(super) fn pair(old: &Function) -> Function {
    let b = Builder::with_tables(old.tables());
    b.set_denormals(old.denormals());
    let within = Uniformity::new(old);
    let parts = if let InStep::Joined(parts) = old.in_step { parts as usize } else { 2 };
    let running = b.var(Type::Bool);
    let mut pairer = Pairer {
        old,
        b: &b,
        across: Uniformity::across_subgroups(old, &within),
        within,
        values: vec![None; old.value_count()],
        carriers: FxHashMap::default(),
        slots: FxHashMap::default(),
        state: State::new(old),
        running: Each::new(parts, |_| running),
        is_paired: false,
        parts,
        is_joined: matches!(old.in_step, InStep::Joined(_)),
        index: None,
    };
    divergence::write_region(&mut pairer, old, Function::BODY);
    b.finish()
}

impl Pairer<'_> {
    fn each<T: Copy>(&self, make: impl FnMut(usize) -> T) -> Each<T> {
        Each::new(self.parts, make)
    }

    fn same<T: Copy>(&self, item: T) -> Each<T> {
        self.each(|_| item)
    }

    fn value(&self, old: Value) -> Each<Value> {
        self.values[old.index()].unwrap_or_else(|| {
            let inst = self.old.inst(old);
            self.same(self.b.emit(inst.op, inst.ty, &[]))
        })
    }

    /// Whether one value serves all subgroups.
    fn is_shared(&self, value: Value) -> bool {
        !self.is_paired || self.across.class(value) == Class::Uniform
    }

    fn variables(&self, values: Each<Value>) -> Each<Var> {
        values.map(|value| self.b.var_with(value))
    }

    fn declare(&mut self, params: &[Value]) -> Vec<Each<Var>> {
        let declare = |&param: &Value| {
            let zero = self.b.constant(self.old.ty(param), 0);
            let vars =
                if self.is_shared(param) { self.same(self.b.var_with(zero)) } else { self.variables(self.same(zero)) };
            self.carriers.insert(param, vars);
            vars
        };
        params.iter().map(declare).collect()
    }

    fn pass(&mut self, params: &[Value], args: &[Value]) {
        for (param, &arg) in params.iter().zip(args) {
            self.set(self.carriers[param], self.value(arg));
        }
    }

    fn define(&mut self, params: &[Value]) {
        for param in params {
            self.values[param.index()] = Some(self.get(self.carriers[param]));
        }
    }

    fn is_full(&self) -> bool {
        self.state.running().is_none()
    }

    fn running(&self) -> Each<Value> {
        self.state.running().unwrap_or_else(|| self.same(self.b.bool(true)))
    }

    fn is_empty(&self, lanes: Value) -> Value {
        self.b.ieq(self.b.emit(Op::Ballot, Type::I32, &[lanes]), 0)
    }

    /// How many of these nodes the first subgroup may run before the second runs them.
    ///
    /// A load that serves both runs in the first one's turn. It must see what either has written before it, so after a
    /// write it has to wait for the next turn. The parts of one subgroup see all of each other's accesses in order, so
    /// there a write has a turn to itself, and a look at another part starts one.
    fn turn_length(&self, nodes: &[Node]) -> usize {
        let op_of = |node: &Node| if let Node::Inst(value) = *node { Some(self.old.inst(value).op) } else { None };
        let mut most = TURN;
        if self.is_joined {
            let starts_turn = |node: &Node| op_of(node).is_some_and(|op| op.has_effect() || op == Op::OfPart);
            let is_alone = op_of(&nodes[0]).is_some_and(Op::has_effect);
            most =
                if is_alone { 1 } else { 1 + nodes[1..].iter().take(TURN).take_while(|it| !starts_turn(it)).count() };
        }
        let mut has_written = false;
        let fits = |node: &&Node| {
            let Node::Inst(value) = **node else { return false };
            let op = self.old.inst(value).op;
            let is_too_early = has_written && matches!(op, Op::Load(_)) && self.is_shared(value);
            has_written |= op.has_effect() && !matches!(op, Op::Fence(_));
            op != Op::Barrier && !is_too_early
        };
        nodes.iter().take(most).take_while(fits).count()
    }

    /// Writes instructions for the first subgroup, and then for each other one those that cannot serve all.
    fn take_turns(&mut self, nodes: &[Node]) {
        for subgroup in 0..if self.is_paired { self.parts } else { 1 } {
            for node in nodes {
                let Node::Inst(value) = *node else { continue };
                let op = self.old.inst(value).op;
                let once = op == Op::Barrier || (op.results() > 0 && self.is_shared(value));
                if subgroup > 0 && once {
                    continue;
                }
                for (n, result) in self.instruction(value, subgroup).into_iter().enumerate() {
                    let same = self.same(result);
                    self.values[value.index() + n].get_or_insert(same).items[subgroup] = result;
                }
            }
        }
    }

    fn slot(&mut self, old: Slot, subgroup: usize) -> Slot {
        *self.slots.entry((old, subgroup)).or_insert_with(|| self.b.slot(self.old.slot_words(old)))
    }

    /// Whether lanes that are not running may carry an instruction out all the same. Their addresses may be anything,
    /// such as a stale descriptor's, unless they are also those of the lanes that are running.
    fn is_harmless(&self, inst: &Inst) -> bool {
        match inst.op {
            Op::Load(access) if access.checked => self.is_shared(inst.args[0]) && self.is_shared(inst.args[2]),
            Op::Load(access) => (access.memory == Memory::Constant || access.proven) && self.is_shared(inst.args[0]),
            op => op.is_pure() || matches!(op, Op::LoadLocal(_) | Op::Fence(_) | Op::Barrier),
        }
    }

    fn choose(&self, values: Each<Value>, part: Value) -> Value {
        let (b, part) = (self.b, self.b.and(part, self.parts - 1));
        (1..self.parts).fold(values[0], |other, n| b.select(b.ieq(part, n), values[n], other))
    }

    fn instruction(&mut self, value: Value, subgroup: usize) -> Values {
        let (b, inst) = (self.b, self.old.inst(value));
        let op = match inst.op {
            Op::Active if self.is_paired => return Values::from_slice(&[self.running()[subgroup]]),
            Op::OfPart => {
                let part = self.value(inst.args[1])[subgroup];
                return Values::from_slice(&[self.choose(self.value(inst.args[0]), part)]);
            }
            // The number of a part, which the emitter cannot see to be constant.
            Op::Binary(Binary::And)
                if Some(inst.args[0]) == self.index
                    && self.old.as_const(inst.args[1]) == Some(self.parts as u64 - 1) =>
            {
                return Values::from_slice(&[b.u32(subgroup as u32)]);
            }
            // The other lanes may still need the contents.
            Op::Forget(_) if !self.is_full() => return Values::new(),
            Op::Forget(slot) => Op::Forget(self.slot(slot, subgroup)),
            Op::LoadLocal(slot) => Op::LoadLocal(self.slot(slot, subgroup)),
            Op::StoreLocal(slot) => Op::StoreLocal(self.slot(slot, subgroup)),
            op => op,
        };
        let args: Values = inst.args.iter().map(|&arg| self.value(arg)[subgroup]).collect();
        let emit = || {
            let first = b.emit(op, inst.ty, &args);
            (0..op.results()).map(|n| first.result(n)).collect::<Values>()
        };
        if self.is_full() || self.is_harmless(inst) || (op.results() > 0 && self.is_shared(value)) {
            return emit();
        }
        // The instruction gets a branch of its own. One that ignores the mask runs in all lanes if it runs in any.
        let mut condition = self.running()[subgroup];
        let is_uniform = op.results() > 0 && self.within.class(value) == Class::Uniform;
        if is_uniform || matches!(op, Op::QuadLoad(_) | Op::QuadStore(..)) {
            condition = b.not(self.is_empty(condition));
        }
        let results: Vec<Var> = (0..op.results()).map(|_| b.var_with(b.constant(inst.ty, 0))).collect();
        b.if_then(condition, || results.iter().zip(emit()).for_each(|(&var, result)| b.set(var, result)));
        results.into_iter().map(|var| b.get(var)).collect()
    }
}

impl Writer for Pairer<'_> {
    type Mask = Each<Value>;
    type Cell = Each<Var>;
    type Arguments = Vec<Each<Var>>;
    type Mark = ();
    type Place = Label;
    type Arm = ();
    type Header = ();

    fn state(&mut self) -> &mut State<Self> {
        &mut self.state
    }

    fn uniformity(&self) -> Option<&Uniformity> {
        self.is_paired.then_some(&self.across)
    }

    fn instructions(&mut self, nodes: &[Node]) -> usize {
        let length = self.turn_length(nodes).max(1);
        self.take_turns(&nodes[..length]);
        length
    }

    fn subgroups(&mut self, count: u32, index: Value, body: Region) {
        let (b, old, parts) = (self.b, self.old, self.parts as u32);
        let paired = count.is_multiple_of(parts);
        assert!(paired || !self.is_joined, "a wide subgroup lacks some parts");
        if paired && !self.is_joined {
            Optimization::Pairing.note();
        }
        b.subgroups(if paired { count / parts } else { count }, |new| {
            self.values[index.index()] =
                Some(self.each(|n| if paired { b.iadd(b.shl(new, parts.ilog2()), n) } else { new }));
            (self.is_paired, self.index) = (paired, paired.then_some(index));
            if paired {
                self.running = self.variables(self.same(b.bool(true)));
            }
            divergence::write_region(self, old, body);
            self.is_paired = false;
        });
    }

    fn begin_place(&mut self, params: &[Value]) -> Label {
        self.declare(params);
        self.b.begin_block()
    }

    fn end_place(&mut self, _: Label, params: &[Value]) {
        self.b.end_block();
        self.define(params);
    }

    fn jump(&mut self, place: Label, params: &[Value], args: &[Value]) {
        self.pass(params, args);
        self.b.jump(place);
    }

    fn leave_if_none(&mut self, mask: Each<Value>, place: Label) {
        let any = mask[1..].iter().fold(mask[0], |any, &lanes| self.b.or(any, lanes));
        self.b.jump_if(self.is_empty(any), place);
    }

    fn branch_on_any(&mut self, mask: Each<Value>, if_any: Label, if_none: Label) {
        self.leave_if_none(mask, if_none);
        self.b.jump(if_any);
    }

    fn begin_arm(&mut self, condition: Value, _: bool) {
        self.b.begin_arm(self.value(condition)[0]);
    }

    fn end_arm(&mut self, (): ()) {
        self.b.end_arm();
    }

    fn begin_loop(&mut self, inner: &Loop) {
        self.declare(&inner.params);
        self.pass(&inner.params, &inner.inits);
        self.b.begin_loop();
        self.define(&inner.params);
    }

    fn end_loop(&mut self, inner: &Loop, (): (), repeats: bool) {
        if repeats {
            self.pass(&inner.params, &inner.nexts);
        }
        self.b.end_loop();
    }

    fn mask_of(&mut self, condition: Value) -> Each<Value> {
        self.value(condition)
    }

    fn constant_mask(&mut self, all: bool) -> Each<Value> {
        self.same(self.b.bool(all))
    }

    fn and(&mut self, a: Each<Value>, b: Each<Value>) -> Each<Value> {
        self.each(|n| self.b.and(a[n], b[n]))
    }

    fn and_not(&mut self, a: Each<Value>, b: Each<Value>) -> Each<Value> {
        self.each(|n| self.b.and(a[n], self.b.not(b[n])))
    }

    fn or(&mut self, a: Each<Value>, b: Each<Value>) -> Each<Value> {
        self.each(|n| self.b.or(a[n], b[n]))
    }

    fn not(&mut self, a: Each<Value>) -> Each<Value> {
        a.map(|lanes| self.b.not(lanes))
    }

    fn running_cell(&self) -> Each<Var> {
        self.running
    }

    fn keep(&mut self, mask: Each<Value>, _: Region) -> Each<Var> {
        self.variables(mask)
    }

    fn hold_no_lanes(&mut self, _: Region) -> Each<Var> {
        self.variables(self.same(self.b.bool(false)))
    }

    fn get(&mut self, vars: Each<Var>) -> Each<Value> {
        vars.map(|var| self.b.get(var))
    }

    fn set(&mut self, vars: Each<Var>, values: Each<Value>) {
        vars.iter().zip(values.iter()).for_each(|(&var, &value)| self.b.set(var, value));
    }

    fn hold_arguments(&mut self, params: &[Value], _: Region) -> Vec<Each<Var>> {
        self.declare(params)
    }

    fn deliver(&mut self, arguments: &Vec<Each<Var>>, args: &[Value], only: Option<Each<Value>>) {
        for (&vars, &arg) in arguments.iter().zip(args) {
            let (earlier, own) = (self.get(vars), self.value(arg));
            let merged = only.map_or(own, |mask| self.each(|n| self.b.select(mask[n], own[n], earlier[n])));
            self.set(vars, merged);
        }
    }

    fn receive(&mut self, params: &[Value], _: &Vec<Each<Var>>) {
        self.define(params);
    }

    // Promotion finds the lives of variables by itself.
    fn mark_cells(&self) {}

    fn release_cells(&mut self, (): ()) {}
}
