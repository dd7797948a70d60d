//! Where values are used: at all, across barriers, and as vectors inside loops.

use swrast_ir::{Class, Function, Node, Op, Region, Type, Unary, Uniformity, Value};

#[derive(Clone, Copy, Default)]
struct Life {
    defined_at: u32,
    /// The number of loops around the definition.
    depth: usize,
    in_turns: bool,
    used: bool,
    crosses_barrier: bool,
    spread_in_loop: bool,
    /// The instruction after which it is never needed.
    last_user: Option<Value>,
}

pub(super) struct Liveness {
    lives: Vec<Life>,
    has_barrier: Vec<bool>,
}

struct Walk<'a> {
    function: &'a Function,
    uniformity: &'a Uniformity,
    result: Liveness,
    position: u32,
    last_barrier: u32,
    /// The bodies of the enclosing loops.
    loops: Vec<Region>,
    /// Whether the enclosing subgroup loop switches subgroups at barriers.
    in_turns: bool,
}

/// A factor of a multiply-add without its negation, and whether it had one.
pub(super) fn factor(function: &Function, value: Value) -> (Value, bool) {
    let inst = function.inst(value);
    if inst.op == Op::Unary(Unary::FNeg) && inst.ty == Type::F32 { (inst.args[0], true) } else { (value, false) }
}

impl Liveness {
    pub fn new(function: &Function, uniformity: &Uniformity) -> Liveness {
        let mut result = Liveness {
            lives: vec![Life::default(); function.value_count()],
            has_barrier: vec![false; function.region_count()],
        };
        result.find_barriers(function, Function::BODY);
        let mut walk =
            Walk { function, uniformity, result, position: 0, last_barrier: 0, loops: Vec::new(), in_turns: false };
        walk.region(Function::BODY);
        walk.result
    }

    fn find_barriers(&mut self, function: &Function, region: Region) -> bool {
        for node in function.nodes(region) {
            let is_barrier = matches!(node, Node::Inst(value) if function.inst(*value).op == Op::Barrier);
            let found = is_barrier || node.body().is_some_and(|body| self.find_barriers(function, body));
            self.has_barrier[region.index()] |= found;
        }
        self.has_barrier(region)
    }

    pub fn has_barrier(&self, region: Region) -> bool {
        self.has_barrier[region.index()]
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.lives[value.index()].used
    }

    pub fn crosses_barrier(&self, value: Value) -> bool {
        self.lives[value.index()].crosses_barrier
    }

    /// Whether nothing needs `value` after the instruction `user`.
    pub fn dies_at(&self, value: Value, user: Value) -> bool {
        self.lives[value.index()].last_user == Some(user)
    }

    /// Whether a scalar is better spread over the lanes once, where it is defined, than at each use.
    pub fn is_spread_early(&self, value: Value) -> bool {
        self.lives[value.index()].spread_in_loop
    }
}

impl Walk<'_> {
    fn define(&mut self, values: &[Value]) {
        for value in values {
            let life = &mut self.result.lives[value.index()];
            (life.defined_at, life.depth, life.in_turns) = (self.position, self.loops.len(), self.in_turns);
        }
    }

    fn note_use(&mut self, value: Value, as_vector: bool) {
        let life = &mut self.result.lives[value.index()];
        let loop_since = self.loops.get(life.depth);
        let barrier_in_loop = loop_since.is_some_and(|body| self.result.has_barrier[body.index()]);
        (life.used, life.last_user) = (true, None);
        life.crosses_barrier |= life.in_turns && (self.last_barrier > life.defined_at || barrier_in_loop);
        life.spread_in_loop |= as_vector && loop_since.is_some();
    }

    fn note_carried(&mut self, params: &[Value], args: &[Value]) {
        for (&param, &arg) in params.iter().zip(args) {
            self.note_use(arg, self.uniformity.class(param) == Class::Varying);
        }
    }

    fn instruction(&mut self, value: Value) {
        let inst = self.function.inst(value);
        let first_vector = match inst.op {
            Op::Store(access) => access.data(),
            Op::Call { uniforms, .. } => 1 + usize::from(uniforms),
            Op::StoreLocal(_) | Op::QuadStore(..) => 1,
            op if op.is_pure() && self.uniformity.class(value) == Class::Varying => 0,
            _ => usize::MAX,
        };
        for (n, &arg) in inst.args.iter().enumerate() {
            let arg = if inst.op == Op::Fma && n < 2 { factor(self.function, arg).0 } else { arg };
            self.note_use(arg, n >= first_vector);
            let life = &mut self.result.lives[arg.index()];
            life.last_user = (life.depth == self.loops.len()).then_some(value);
        }
        if inst.op == Op::Barrier {
            self.last_barrier = self.position;
        }
    }

    fn region(&mut self, region: Region) {
        let function = self.function;
        for node in function.nodes(region) {
            self.position += 1;
            match *node {
                Node::Inst(value) => self.instruction(value),
                Node::Block { body, .. } => self.region(body),
                Node::If { condition, body } => {
                    // A branch looks through a negation.
                    let inst = function.inst(condition);
                    self.note_use(if inst.op == Op::Unary(Unary::Not) { inst.args[0] } else { condition }, false);
                    self.region(body);
                }
                Node::Jump { label, edge } => self.note_carried(function.params(label), function.args(edge)),
                Node::Loop(ref inner) => {
                    self.note_carried(&inner.params, &inner.inits);
                    self.loops.push(inner.body);
                    self.define(&inner.params);
                    self.region(inner.body);
                    self.note_carried(&inner.params, &inner.nexts);
                    self.loops.pop();
                }
                Node::Subgroups { count, index, body } => {
                    self.loops.push(body);
                    self.define(&[index]);
                    self.in_turns = count > 1 && self.result.has_barrier(body);
                    self.region(body);
                    self.in_turns = false;
                    self.loops.pop();
                }
            }
            self.define(&function.definitions(node));
        }
    }
}
