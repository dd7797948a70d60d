//! Writes a function anew through the emitter, with promoted slots as values and counted loops unrolled.

use super::pinning::{self, Pinning};
use super::rare_calls;
use super::trip_count::{trip_count, weigh};
use super::variables::{Variable, Variables};
use crate::emit::{Emitter, Placement};
use crate::{Binary, Class, Function, Label, Loop, Node, Op, Region, Slot, Type, Unary, Uniformity, Value, Values};

/// The most that one unrolled loop may weigh.
const UNROLL_BUDGET: usize = 256;
/// The same, where unrolling may turn an array into values.
const INDEXED_UNROLL_BUDGET: usize = 3000;
/// The most that a loop may weigh to get a copy without its rare calls.
const COPY_BUDGET: usize = 1000;
/// The most that unrolling adds to a whole function.
const GROWTH_BUDGET: usize = 24_000;

pub(super) struct Rebuilt {
    pub function: Function,
    pub unrolled: bool,
}

pub(super) fn rebuild(old: &Function, unroll: bool) -> Rebuilt {
    let variables = Variables::find(old);
    let mut emitter = Emitter::new(Placement::Hoisted);
    emitter.function.slots.clone_from(&old.slots);
    emitter.function.unpromoted.clone_from(&old.unpromoted);
    emitter.function.tables.clone_from(&old.tables);
    emitter.function.denormals = old.denormals;
    let mut rebuilder = Rebuilder {
        old,
        variables: &variables,
        emitter,
        values: vec![None; old.value_count()],
        labels: vec![(Label(0), Function::BODY); old.label_count()],
        current: vec![None; variables.count()],
        homes: vec![None; variables.count()],
        undo: Vec::new(),
        growth: if unroll { GROWTH_BUDGET } else { 0 },
        copies: 1,
        pins: unroll,
        uniformity: None,
    };
    rebuilder.make_homes(Function::BODY);
    rebuilder.region(Function::BODY);
    Rebuilt { unrolled: unroll && rebuilder.growth < GROWTH_BUDGET, function: rebuilder.emitter.finish() }
}

struct Rebuilder<'a> {
    old: &'a Function,
    variables: &'a Variables,
    emitter: Emitter,
    /// For each old value, the new one.
    values: Vec<Option<Value>>,
    /// For each old label, the new one and the old body.
    labels: Vec<(Label, Region)>,
    /// For each variable, what it holds here.
    current: Vec<Option<Value>>,
    /// For each variable that stays in memory, its slot.
    homes: Vec<Option<Slot>>,
    undo: Vec<(Variable, Option<Value>)>,
    /// What is left of the budget for unrolling.
    growth: usize,
    /// How often the code here is being repeated by unrolling.
    copies: usize,
    /// Whether pooled calls are to be [pinned](pinning).
    pins: bool,
    /// Of the old function, once it is needed.
    uniformity: Option<Uniformity>,
}

impl Rebuilder<'_> {
    fn value(&mut self, old: Value) -> Value {
        self.values[old.index()].unwrap_or_else(|| {
            let inst = self.old.inst(old);
            assert!(inst.op.is_global(), "a value is used before it is defined");
            *self.values[old.index()].insert(self.emitter.emit(inst.op, inst.ty, &[]))
        })
    }

    fn values(&mut self, old: &[Value]) -> Values {
        old.iter().map(|&value| self.value(value)).collect()
    }

    /// Gives slots to the variables of `owner` that stay in memory, at its start, where all lanes are active.
    ///
    /// They begin as zero, as promoted ones do. Each lane then only ever holds zero or a value that was stored, so a
    /// bound that was proven for those values holds in the inactive lanes too.
    fn make_homes(&mut self, owner: Region) {
        for &variable in self.variables.in_memory(owner) {
            let slot = self.emitter.function.add_slot(self.variables.ty(variable).words());
            self.emitter.function.unpromoted.insert(slot);
            self.homes[variable.0 as usize] = Some(slot);
            self.write(variable, None);
        }
    }

    fn read(&mut self, variable: Variable) -> Value {
        let ty = self.variables.ty(variable);
        if let Some(slot) = self.homes[variable.0 as usize] {
            let index = self.emitter.constant(Type::I32, 0);
            return self.emitter.emit(Op::LoadLocal(slot), ty, &[index]);
        }
        self.current[variable.0 as usize].unwrap_or_else(|| self.emitter.constant(ty, 0))
    }

    /// With no value, the variable reads as zero.
    fn write(&mut self, variable: Variable, value: Option<Value>) {
        if let Some(slot) = self.homes[variable.0 as usize] {
            let index = self.emitter.constant(Type::I32, 0);
            let value = value.unwrap_or_else(|| self.emitter.constant(self.variables.ty(variable), 0));
            self.emitter.emit(Op::StoreLocal(slot), Type::Bool, &[index, value]);
            return;
        }
        self.undo.push((variable, std::mem::replace(&mut self.current[variable.0 as usize], value)));
    }

    /// What a jump or loop carries: the old values, then the variables of `body`.
    fn outgoing(&mut self, old: &[Value], body: Region) -> Values {
        let mut values = self.values(old);
        values.extend(self.variables.carried(body).iter().map(|&variable| self.read(variable)));
        values
    }

    fn incoming(&mut self, old: &[Value], body: Region, values: &[Value]) {
        for (param, &value) in old.iter().zip(values) {
            self.values[param.index()] = Some(value);
        }
        for (&variable, &value) in self.variables.carried(body).iter().zip(&values[old.len()..]) {
            self.write(variable, Some(value));
        }
    }

    /// Writes a region, then forgets what it did to the variables.
    fn nested(&mut self, body: Region) {
        self.nested_by(|rebuilder| rebuilder.region(body));
    }

    fn nested_by(&mut self, write: impl FnOnce(&mut Self)) {
        let mark = self.undo.len();
        write(self);
        for (variable, value) in self.undo.drain(mark..).rev() {
            self.current[variable.0 as usize] = value;
        }
    }

    fn region(&mut self, region: Region) {
        for node in self.old.nodes(region) {
            if !self.emitter.is_reachable() {
                return;
            }
            match *node {
                Node::Inst(value) => match self.pinning(node) {
                    Some(pinning) => self.pinned_call(value, &pinning),
                    None => self.inst(value),
                },
                Node::Block { label, body } => self.block(label, body),
                Node::If { condition, body } => {
                    let condition = self.value(condition);
                    self.emitter.begin_if(condition);
                    self.nested(body);
                    self.emitter.end_if();
                }
                Node::Loop(ref inner) => self.repeat_with_or_without_calls(inner),
                Node::Subgroups { count, index, body } => {
                    self.values[index.index()] = Some(self.emitter.begin_subgroups(count));
                    self.make_homes(body);
                    self.nested(body);
                    self.emitter.end_subgroups();
                }
                Node::Jump { label, edge } => {
                    let (label, body) = self.labels[label.index()];
                    let args = self.outgoing(self.old.args(edge), body);
                    self.emitter.jump(label, &args);
                }
            }
        }
    }

    fn block(&mut self, label: Label, body: Region) {
        self.labels[label.index()] = (self.emitter.begin_block(), body);
        self.nested(body);
        let params = self.old.params(label);
        let carried = self.variables.carried(body).iter().map(|&variable| self.variables.ty(variable));
        let types: Vec<Type> = params.iter().map(|&param| self.old.ty(param)).chain(carried).collect();
        let results = self.emitter.end_block(&types);
        self.incoming(params, body, &results);
    }

    fn inst(&mut self, value: Value) {
        let inst = self.old.inst(value);
        match (inst.op, self.variables.accessed_by(self.old, value)) {
            (Op::LoadLocal(_), Some(variable)) => {
                let held = self.read(variable);
                self.values[value.index()] = Some(self.cast(held, inst.ty));
            }
            (Op::StoreLocal(_), Some(variable)) => {
                let stored = self.value(inst.args[1]);
                let stored = self.cast(stored, self.variables.ty(variable));
                self.write(variable, Some(stored));
            }
            (Op::Forget(slot), _) if self.variables.of_slot(slot).is_some() => {
                for &variable in self.variables.of_slot(slot).unwrap_or_default() {
                    self.write(variable, None);
                }
            }
            _ => {
                let args = self.values(&inst.args);
                let first = self.emitter.emit(inst.op, inst.ty, &args);
                for n in 0..inst.op.results() {
                    self.values[value.index() + n] = Some(first.result(n));
                }
            }
        }
    }

    /// What to pin, if a node is a pooled call whose lanes may disagree.
    fn pinning(&mut self, node: &Node) -> Option<Pinning> {
        let shared = self.old.pooled_arguments(node).filter(|_| self.pins)?;
        // Most arguments have left all loops, which spares the analysis.
        let arguments = self.values(&shared[1..]);
        if !arguments.iter().any(|&argument| self.emitter.is_within_loop(argument, 0)) {
            return None;
        }
        let uniformity = self.uniformity.get_or_insert_with(|| Uniformity::new(self.old));
        Some(pinning::find(self.old, uniformity, shared)).filter(|found| !found.keys.is_empty())
    }

    fn pinned_call(&mut self, call: Value, Pinning { keys, steps }: &Pinning) {
        let inst = self.old.inst(call);
        let Op::Call { uniforms, .. } = inst.op else { unreachable!("only calls are pinned") };
        let (shared, inputs) = inst.args.split_at(1 + usize::from(uniforms));
        let (inputs, own_keys, own_steps) = (self.values(inputs), self.values(keys), self.values(steps));
        let done = self.emitter.begin_block();
        self.emitter.begin_loop(&[]);
        let (first, mut agrees) = (self.emitter.first_active_lane(), self.emitter.constant(Type::Bool, 1));
        for (key, &own) in keys.iter().zip(&own_keys) {
            let pinned = self.emitter.emit(Op::Shuffle, self.old.ty(*key), &[own, first]);
            let is_same = self.emitter.binary(Binary::IEq, own, pinned);
            agrees = self.emitter.binary(Binary::And, agrees, is_same);
            self.values[key.index()] = Some(pinned);
        }
        self.emitter.begin_if(agrees);
        steps.iter().for_each(|&step| self.inst(step));
        let args: Values = self.values(shared).into_iter().chain(inputs).collect();
        let result = self.emitter.emit(inst.op, inst.ty, &args);
        self.emitter.jump(done, &(0..inst.op.results()).map(|n| result.result(n)).collect::<Values>());
        self.emitter.end_if();
        self.emitter.end_loop(&[]);

        let results = self.emitter.end_block(&vec![inst.ty; inst.op.results()]);
        let results = results.into_iter().enumerate().map(|(n, new)| (call.result(n), new));
        let unpinned = keys.iter().chain(steps).copied().zip(own_keys.into_iter().chain(own_steps));
        unpinned.chain(results).for_each(|(old, new)| self.values[old.index()] = Some(new));
    }

    fn cast(&mut self, value: Value, ty: Type) -> Value {
        if self.emitter.function.ty(value) == ty {
            value
        } else {
            self.emitter.emit(Op::Unary(Unary::Bitcast), ty, &[value])
        }
    }

    /// The conditions of a loop's [rare calls](rare_calls), if it is to get a copy without them.
    fn rare_conditions(&mut self, inner: &Loop) -> Values {
        let weight =
            if self.growth > 0 && inner.repeats { weigh(self.old, inner, COPY_BUDGET).total } else { usize::MAX };
        if weight > COPY_BUDGET.min(self.growth) {
            return Values::new();
        }
        let mut conditions = rare_calls::conditions(self.old, inner);
        conditions.retain(|&mut old| {
            self.values[old.index()].is_some_and(|new| self.emitter.function.as_const(new).is_none())
        });
        // Lanes that took different copies would no longer run together.
        let mut is_uniform = |&condition: &Value| {
            self.uniformity.get_or_insert_with(|| Uniformity::new(self.old)).class(condition) == Class::Uniform
        };
        if conditions.is_empty() || !conditions.iter().all(&mut is_uniform) {
            return Values::new();
        }
        self.growth -= weight;
        conditions
    }

    fn repeat_with_or_without_calls(&mut self, inner: &Loop) {
        let conditions = self.rare_conditions(inner);
        let (tests, never) = (self.values(&conditions), self.emitter.constant(Type::Bool, 0));
        if !tests.is_empty() {
            let any = tests
                .iter()
                .fold(never, |any, &test| self.emitter.emit(Op::Binary(Binary::Or), Type::Bool, &[any, test]));
            // This copy seldom runs, so nothing in it is unrolled. Like any loop, it ends only in jumps.
            self.emitter.begin_if(any);
            let growth = std::mem::take(&mut self.growth);
            self.nested_by(|rebuilder| rebuilder.repeat(inner));
            self.growth = growth;
            self.emitter.end_if();
        }
        conditions.iter().for_each(|old| self.values[old.index()] = Some(never));
        if self.emitter.is_reachable() {
            self.repeat(inner);
        }
        conditions.iter().zip(tests).for_each(|(old, test)| self.values[old.index()] = Some(test));
    }

    fn repeat(&mut self, inner: &Loop) {
        let mut inits = self.outgoing(&inner.inits, inner.body);
        // Peeling is right for any count: whatever iterations remain get a loop below.
        let peeled = if inner.repeats { self.iterations_to_peel(inner, &inits) } else { 1 };
        let copies = self.copies;
        self.copies *= peeled.max(1);
        for _ in 0..peeled {
            self.incoming(&inner.params, inner.body, &inits);
            self.region(inner.body);
            if !self.emitter.is_reachable() {
                break;
            }
            inits = self.outgoing(&inner.nexts, inner.body);
        }
        self.copies = copies;
        if !self.emitter.is_reachable() {
            return;
        }
        let changing: Vec<usize> = (0..inits.len())
            .filter(|&n| {
                n >= inner.params.len() || (inner.nexts[n] != inner.params[n] && inner.nexts[n] != inner.inits[n])
            })
            .collect();
        let select = |values: &[Value]| changing.iter().map(|&n| values[n]).collect::<Values>();
        let params = self.emitter.begin_loop(&select(&inits));
        for (&n, param) in changing.iter().zip(params) {
            inits[n] = param;
        }
        self.incoming(&inner.params, inner.body, &inits);
        self.region(inner.body);
        let nexts = if self.emitter.is_reachable() { self.outgoing(&inner.nexts, inner.body) } else { inits };
        self.emitter.end_loop(&select(&nexts));
    }

    fn iterations_to_peel(&mut self, inner: &Loop, inits: &[Value]) -> usize {
        if self.growth == 0 {
            return 0;
        }
        let weight = weigh(self.old, inner, INDEXED_UNROLL_BUDGET);
        if weight.total > INDEXED_UNROLL_BUDGET {
            return 0;
        }
        let new = &self.emitter.function;
        let inits = inits.iter().take(inner.params.len()).map(|&init| new.as_const(init)).collect();
        let Some(passes) = trip_count(self.old, inner, inits, &|old| new.as_const(self.values[old.index()]?)) else {
            return 0;
        };
        // The last pass often only finds that the loop is over.
        let total = weight.total * (passes - 1).max(1);
        let budget = if weight.indexes_arrays { INDEXED_UNROLL_BUDGET } else { UNROLL_BUDGET };
        if total > budget.min(self.growth) || total * self.copies > budget * 4 {
            return 0;
        }
        self.growth -= total;
        passes
    }
}
