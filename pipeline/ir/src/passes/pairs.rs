//! Runs subgroups two at a time, so that the CPU works on one while the other waits for a result.
//!
//! The two share their control flow, as if they were one subgroup of sixteen lanes. All lanes stay active in the new
//! function: which lanes of either subgroup are running becomes a value, by the scheme of [`divergence`].

use rustc_hash::FxHashMap;
use swrast_settings::Optimization;

use crate::divergence::{self, State, Writer};
use crate::{
    Builder, Class, Function, Inst, Label, Loop, Memory, Node, Op, Region, Slot, Type, Uniformity, Value, Values, Var,
};

/// One subgroup gets this many instructions before the other has its turn. Longer turns need fewer registers, but
/// both must fit in the CPU's window.
const TURN: usize = 12;

/// Something for each subgroup of a pair. Both are the same where the subgroups cannot differ.
type Pair<T> = [T; 2];

struct Pairer<'a> {
    old: &'a Function,
    b: &'a Builder,
    /// What is the same in the lanes of one subgroup.
    within: Uniformity,
    /// What is the same in both.
    across: Uniformity,
    values: Vec<Option<Pair<Value>>>,
    /// For each old parameter of a block or loop, the variables that carry it.
    carriers: FxHashMap<Value, Pair<Var>>,
    slots: FxHashMap<(Slot, usize), Slot>,
    state: State<Self>,
    running: Pair<Var>,
    /// Whether the code stands in a subgroup loop that is being paired. Elsewhere it is copied as it is.
    is_paired: bool,
}

/// Pairs the subgroups of each subgroup loop that has an even number of them. The result needs optimising.
pub(super) fn pair(old: &Function) -> Function {
    let b = Builder::with_tables(old.tables());
    b.set_denormals(old.denormals());
    let mut pairer = Pairer {
        old,
        b: &b,
        within: Uniformity::new(old),
        across: Uniformity::across_subgroups(old),
        values: vec![None; old.value_count()],
        carriers: FxHashMap::default(),
        slots: FxHashMap::default(),
        state: State::new(old),
        running: [b.var(Type::Bool); 2],
        is_paired: false,
    };
    divergence::write_region(&mut pairer, old, Function::BODY);
    b.finish()
}

impl Pairer<'_> {
    fn value(&self, old: Value) -> Pair<Value> {
        self.values[old.index()].unwrap_or_else(|| {
            let inst = self.old.inst(old);
            [self.b.emit(inst.op, inst.ty, &[]); 2]
        })
    }

    /// Whether one value serves both subgroups.
    fn is_shared(&self, value: Value) -> bool {
        !self.is_paired || self.across.class(value) == Class::Uniform
    }

    fn variables(&self, values: Pair<Value>) -> Pair<Var> {
        values.map(|value| self.b.var_with(value))
    }

    fn declare(&mut self, params: &[Value]) -> Vec<Pair<Var>> {
        let declare = |&param: &Value| {
            let zero = self.b.constant(self.old.ty(param), 0);
            let vars = if self.is_shared(param) { [self.b.var_with(zero); 2] } else { self.variables([zero; 2]) };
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

    fn running(&self) -> Pair<Value> {
        self.state.running().unwrap_or_else(|| [self.b.bool(true); 2])
    }

    fn is_empty(&self, lanes: Value) -> Value {
        self.b.ieq(self.b.emit(Op::Ballot, Type::I32, &[lanes]), 0)
    }

    /// How many of these nodes the first subgroup may run before the second runs them.
    ///
    /// A load that serves both runs in the first one's turn. It must see what either has written before it, so after a
    /// write it has to wait for the next turn.
    fn turn_length(&self, nodes: &[Node]) -> usize {
        let mut has_written = false;
        let fits = |node: &&Node| {
            let Node::Inst(value) = **node else { return false };
            let op = self.old.inst(value).op;
            let is_too_early = has_written && matches!(op, Op::Load(_)) && self.is_shared(value);
            has_written |= op.has_effect() && !matches!(op, Op::Fence(_));
            op != Op::Barrier && !is_too_early
        };
        nodes.iter().take(TURN).take_while(fits).count()
    }

    /// Writes instructions for the first subgroup, and then for the second those that cannot serve both.
    fn take_turns(&mut self, nodes: &[Node]) {
        for subgroup in 0..if self.is_paired { 2 } else { 1 } {
            for node in nodes {
                let Node::Inst(value) = *node else { continue };
                let op = self.old.inst(value).op;
                let once = op == Op::Barrier || (op.results() > 0 && self.is_shared(value));
                if subgroup == 1 && once {
                    continue;
                }
                for (n, result) in self.instruction(value, subgroup).into_iter().enumerate() {
                    self.values[value.index() + n].get_or_insert([result; 2])[subgroup] = result;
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

    fn instruction(&mut self, value: Value, subgroup: usize) -> Values {
        let (b, inst) = (self.b, self.old.inst(value));
        let op = match inst.op {
            Op::Active if self.is_paired => return Values::from_slice(&[self.running()[subgroup]]),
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
    type Mask = Pair<Value>;
    type Cell = Pair<Var>;
    type Arguments = Vec<Pair<Var>>;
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
        let (b, old, paired) = (self.b, self.old, count.is_multiple_of(2));
        if paired {
            Optimization::Pairing.note();
        }
        b.subgroups(if paired { count / 2 } else { count }, |new| {
            self.values[index.index()] = Some([0, 1].map(|n| if paired { b.iadd(b.shl(new, 1), n) } else { new }));
            self.is_paired = paired;
            if paired {
                self.running = self.variables([b.bool(true); 2]);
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

    fn leave_if_none(&mut self, [first, second]: Pair<Value>, place: Label) {
        self.b.jump_if(self.is_empty(self.b.or(first, second)), place);
    }

    fn branch_on_any(&mut self, mask: Pair<Value>, if_any: Label, if_none: Label) {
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

    fn mask_of(&mut self, condition: Value) -> Pair<Value> {
        self.value(condition)
    }

    fn constant_mask(&mut self, all: bool) -> Pair<Value> {
        [self.b.bool(all); 2]
    }

    fn and(&mut self, a: Pair<Value>, b: Pair<Value>) -> Pair<Value> {
        [0, 1].map(|n| self.b.and(a[n], b[n]))
    }

    fn and_not(&mut self, a: Pair<Value>, b: Pair<Value>) -> Pair<Value> {
        [0, 1].map(|n| self.b.and(a[n], self.b.not(b[n])))
    }

    fn or(&mut self, a: Pair<Value>, b: Pair<Value>) -> Pair<Value> {
        [0, 1].map(|n| self.b.or(a[n], b[n]))
    }

    fn not(&mut self, a: Pair<Value>) -> Pair<Value> {
        a.map(|lanes| self.b.not(lanes))
    }

    fn running_cell(&self) -> Pair<Var> {
        self.running
    }

    fn keep(&mut self, mask: Pair<Value>, _: Region) -> Pair<Var> {
        self.variables(mask)
    }

    fn hold_no_lanes(&mut self, _: Region) -> Pair<Var> {
        self.variables([self.b.bool(false); 2])
    }

    fn get(&mut self, vars: Pair<Var>) -> Pair<Value> {
        vars.map(|var| self.b.get(var))
    }

    fn set(&mut self, vars: Pair<Var>, values: Pair<Value>) {
        vars.into_iter().zip(values).for_each(|(var, value)| self.b.set(var, value));
    }

    fn hold_arguments(&mut self, params: &[Value], _: Region) -> Vec<Pair<Var>> {
        self.declare(params)
    }

    fn deliver(&mut self, arguments: &Vec<Pair<Var>>, args: &[Value], only: Option<Pair<Value>>) {
        for (&vars, &arg) in arguments.iter().zip(args) {
            let (earlier, own) = (self.get(vars), self.value(arg));
            let merged = only.map_or(own, |mask| [0, 1].map(|n| self.b.select(mask[n], own[n], earlier[n])));
            self.set(vars, merged);
        }
    }

    fn receive(&mut self, params: &[Value], _: &Vec<Pair<Var>>) {
        self.define(params);
    }

    // Promotion finds the lives of variables by itself.
    fn mark_cells(&self) {}

    fn release_cells(&mut self, (): ()) {}
}
