//! Runs subgroups two at a time, so that the CPU works on one while the other waits for a result.
//!
//! The two share their control flow. All lanes stay active in the new function and every branch is uniform: which
//! lanes of either subgroup are running becomes a value, and so does which of them wait at the end of each block.

use rustc_hash::FxHashMap;
use swrast_settings::Optimization;

use crate::{
    Builder, Class, Function, Inst, Label, Loop, Memory, Node, Op, Region, Slot, Type, Uniformity, Value, Values, Var,
};

/// One subgroup gets this many instructions before the other has its turn. Longer turns need fewer registers, but
/// both must fit in the CPU's window.
const TURN: usize = 12;

/// Something for each subgroup of a pair. Both are the same where the subgroups cannot differ.
type Pair<T> = [T; 2];

enum Frame {
    /// The arm of a divergent branch. The other lanes wait at `resume`.
    Arm {
        resume: Label,
    },
    Block(Target),
}

struct Target {
    old: Label,
    new: Label,
    params: Vec<Pair<Var>>,
    /// The lanes that have reached a divergent label.
    arrived: Option<Pair<Var>>,
    leaks: bool,
}

struct Pairer<'a> {
    old: &'a Function,
    b: &'a Builder,
    /// What is the same in the lanes of one subgroup.
    within: Uniformity,
    /// What is the same in both.
    across: Uniformity,
    values: Vec<Option<Pair<Value>>>,
    slots: FxHashMap<(Slot, usize), Slot>,
    frames: Vec<Frame>,
    /// The running lanes, inside a subgroup loop that is being paired.
    running: Option<Pair<Var>>,
    /// Whether that is certain to be all of them.
    full: bool,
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
        slots: FxHashMap::default(),
        frames: Vec::new(),
        running: None,
        full: true,
    };
    pairer.region(Function::BODY);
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
        self.running.is_none() || self.across.class(value) == Class::Uniform
    }

    fn declare(&self, param: Value) -> Pair<Var> {
        let declare = || self.b.var_with(self.b.constant(self.old.ty(param), 0));
        if self.is_shared(param) { [declare(); 2] } else { [declare(), declare()] }
    }

    fn get(&self, vars: Pair<Var>) -> Pair<Value> {
        vars.map(|var| self.b.get(var))
    }

    fn set(&self, vars: Pair<Var>, values: Pair<Value>) {
        vars.into_iter().zip(values).for_each(|(var, value)| self.b.set(var, value));
    }

    fn pass(&self, vars: &[Pair<Var>], args: &[Value]) {
        vars.iter().zip(args).for_each(|(&vars, &arg)| self.set(vars, self.value(arg)));
    }

    fn receive(&mut self, params: &[Value], vars: &[Pair<Var>]) {
        for (param, &vars) in params.iter().zip(vars) {
            self.values[param.index()] = Some(self.get(vars));
        }
    }

    fn mask(&self) -> Pair<Value> {
        self.running.filter(|_| !self.full).map_or([self.b.bool(true); 2], |vars| self.get(vars))
    }

    fn set_mask(&mut self, mask: Pair<Value>) {
        self.running.into_iter().for_each(|vars| self.set(vars, mask));
        self.full = mask.iter().all(|&lanes| self.b.as_const(lanes) == Some(1));
    }

    fn is_empty(&self, lanes: Value) -> Value {
        self.b.ieq(self.b.emit(Op::Ballot, Type::I32, &[lanes]), 0)
    }

    fn jump_if_empty(&self, [first, second]: Pair<Value>, label: Label) {
        self.b.jump_if(self.is_empty(self.b.or(first, second)), label);
    }

    /// Goes on to the innermost place where lanes may be waiting, if none is running.
    fn leave_if_empty(&self, mask: Pair<Value>) {
        let waiting = self.frames.iter().rev().find_map(|frame| match frame {
            Frame::Arm { resume } => Some(*resume),
            Frame::Block(target) => target.arrived.map(|_| target.new),
        });
        waiting.into_iter().for_each(|label| self.jump_if_empty(mask, label));
    }

    fn region(&mut self, region: Region) {
        let mut rest = self.old.nodes(region);
        while !rest.is_empty() {
            let nodes;
            (nodes, rest) = rest.split_at(self.turn_length(rest).max(1));
            match nodes[0] {
                Node::Inst(_) => self.take_turns(nodes),
                Node::Block { label, body } => self.block(label, body),
                Node::If { condition, body } if self.is_shared(condition) => {
                    let full = self.full;
                    self.b.begin_arm(self.value(condition)[0]);
                    self.region(body);
                    self.b.end_arm();
                    self.full = full;
                }
                Node::If { condition, body } => self.divergent_branch(condition, body),
                Node::Loop(ref inner) => self.repeat(inner),
                Node::Subgroups { count, index, body } => self.subgroups(count, index, body),
                Node::Jump { label, edge } => self.jump(label, self.old.args(edge)),
            }
        }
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
            has_written |= op.has_effect();
            op != Op::Barrier && !is_too_early
        };
        nodes.iter().take(TURN).take_while(fits).count()
    }

    fn take_turns(&mut self, nodes: &[Node]) {
        for subgroup in 0..if self.running.is_some() { 2 } else { 1 } {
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
            op => op.is_pure() || matches!(op, Op::LoadLocal(_) | Op::Barrier),
        }
    }

    fn instruction(&mut self, value: Value, subgroup: usize) -> Values {
        let (b, inst) = (self.b, self.old.inst(value));
        let op = match inst.op {
            Op::Active if self.running.is_some() => return Values::from_slice(&[self.mask()[subgroup]]),
            // The other lanes may still need the contents.
            Op::Forget(_) if !self.full => return Values::new(),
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
        if self.full || self.is_harmless(inst) || (op.results() > 0 && self.is_shared(value)) {
            return emit();
        }
        let mut condition = self.mask()[subgroup];
        let is_uniform = op.results() > 0 && self.within.class(value) == Class::Uniform;
        if is_uniform || matches!(op, Op::QuadLoad(_) | Op::QuadStore(..)) {
            condition = b.not(self.is_empty(condition));
        }
        let results: Vec<Var> = (0..op.results()).map(|_| b.var_with(b.constant(inst.ty, 0))).collect();
        b.if_then(condition, || results.iter().zip(emit()).for_each(|(&var, result)| b.set(var, result)));
        results.into_iter().map(|var| b.get(var)).collect()
    }

    fn subgroups(&mut self, count: u32, index: Value, body: Region) {
        let (b, paired) = (self.b, count.is_multiple_of(2));
        if paired {
            Optimization::Pairing.note();
        }
        b.subgroups(if paired { count / 2 } else { count }, |new| {
            self.values[index.index()] = Some([0, 1].map(|n| if paired { b.iadd(b.shl(new, 1), n) } else { new }));
            self.running = paired.then(|| [(); 2].map(|()| b.var_with(b.bool(true))));
            self.region(body);
            (self.running, self.full) = (None, true);
        });
    }

    fn divergent_branch(&mut self, condition: Value, body: Region) {
        let (b, mask, condition) = (self.b, self.mask(), self.value(condition));
        let taken = [0, 1].map(|n| b.and(mask[n], condition[n]));
        let others = [0, 1].map(|n| b.and(mask[n], b.not(condition[n])));
        b.block(|after| {
            self.jump_if_empty(taken, after);
            b.block(|resume| {
                self.set_mask(taken);
                self.frames.push(Frame::Arm { resume });
                self.region(body);
                self.frames.pop();
            });
            self.leave_if_empty(others);
        });
        self.set_mask(others);
    }

    fn block(&mut self, old: Label, body: Region) {
        let (b, entered, is_paired) = (self.b, self.mask(), self.running.is_some());
        let params: Vec<_> = self.old.params(old).iter().map(|&param| self.declare(param)).collect();
        let leaks = is_paired && self.across.leaks(body);
        let arrived = (is_paired && self.across.is_divergent(old)).then(|| [(); 2].map(|()| b.var_with(b.bool(false))));
        b.block(|new| {
            self.frames.push(Frame::Block(Target { old, new, params: params.clone(), arrived, leaks }));
            self.region(body);
            self.frames.pop();
        });
        match arrived {
            _ if !leaks => self.set_mask(entered),
            Some(arrived) => {
                let mask = self.get(arrived);
                self.set_mask(mask);
                self.leave_if_empty(mask);
            }
            None => self.full = false,
        }
        self.receive(self.old.params(old), &params);
    }

    fn jump(&mut self, label: Label, args: &[Value]) {
        let is_target = |frame: &Frame| matches!(frame, Frame::Block(target) if target.old == label);
        let position = self.frames.iter().rposition(is_target).expect("a jump goes to an enclosing block");
        let Some((Frame::Block(target), inside)) = self.frames[position..].split_first() else { return };
        let Some(arrived) = target.arrived else {
            self.pass(&target.params, args);
            return self.b.jump(target.new);
        };
        let (b, mask) = (self.b, self.mask());
        for (&vars, &arg) in target.params.iter().zip(args) {
            let (earlier, own) = (self.get(vars), self.value(arg));
            self.set(vars, [0, 1].map(|n| b.select(mask[n], own[n], earlier[n])));
        }
        let earlier = self.get(arrived);
        self.set(arrived, [0, 1].map(|n| b.or(earlier[n], mask[n])));
        let waiting = inside.iter().rev().find_map(|frame| match frame {
            Frame::Arm { resume } => Some(*resume),
            Frame::Block(inner) => (inner.arrived.is_some() && inner.leaks).then_some(inner.new),
        });
        b.jump(waiting.unwrap_or(target.new));
    }

    fn repeat(&mut self, inner: &Loop) {
        let vars: Vec<_> = inner.params.iter().map(|&param| self.declare(param)).collect();
        self.pass(&vars, &inner.inits);
        self.full &= self.running.is_none() || !self.across.leaks(inner.body);
        self.b.begin_loop();
        self.receive(&inner.params, &vars);
        self.region(inner.body);
        if inner.repeats {
            self.pass(&vars, &inner.nexts);
        }
        self.b.end_loop();
    }
}
