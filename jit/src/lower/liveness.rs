//! Where values are used: at all, for the last time, and as vectors inside loops.

use swrast_ir::divergence::without_negation;
use swrast_ir::{Class, Function, Node, Op, Region, Type, Unary, Uniformity, Value};

#[derive(Clone, Copy, Default)]
struct Life {
    /// The number of loops around the definition.
    depth: usize,
    used: bool,
    spread_in_loop: bool,
    /// The instruction after which it is never needed.
    last_user: Option<Value>,
}

pub(super) struct Liveness {
    lives: Vec<Life>,
}

struct Walk<'a> {
    function: &'a Function,
    uniformity: &'a Uniformity,
    lives: Vec<Life>,
    /// The number of enclosing loops.
    depth: usize,
}

/// A factor of a multiply-add without its negation, and whether it had one.
pub(super) fn factor(function: &Function, value: Value) -> (Value, bool) {
    let inst = function.inst(value);
    if inst.op == Op::Unary(Unary::FNeg) && inst.ty == Type::F32 { (inst.args[0], true) } else { (value, false) }
}

impl Liveness {
    pub fn new(function: &Function, uniformity: &Uniformity) -> Liveness {
        let mut walk = Walk { function, uniformity, lives: vec![Life::default(); function.value_count()], depth: 0 };
        walk.region(Function::BODY);
        Liveness { lives: walk.lives }
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.lives[value.index()].used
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
        values.iter().for_each(|value| self.lives[value.index()].depth = self.depth);
    }

    fn note_use(&mut self, value: Value, user: Option<Value>, as_vector: bool) {
        let life = &mut self.lives[value.index()];
        // A use in a loop that the definition is not in comes again, so it is never the last.
        let is_repeated = self.depth > life.depth;
        life.used = true;
        life.last_user = user.filter(|_| !is_repeated);
        life.spread_in_loop |= as_vector && is_repeated;
    }

    fn note_carried(&mut self, params: &[Value], args: &[Value]) {
        for (&param, &arg) in params.iter().zip(args) {
            self.note_use(arg, None, self.uniformity.class(param) == Class::Varying);
        }
    }

    fn instruction(&mut self, value: Value) {
        let inst = self.function.inst(value);
        // The arguments from this one on are needed in all lanes.
        let first_vector = match inst.op {
            Op::Store(access) => access.data(),
            Op::Call { uniforms, .. } => 1 + usize::from(uniforms),
            Op::StoreLocal(_) | Op::QuadStore(..) => 1,
            op if op.is_pure() && self.uniformity.class(value) == Class::Varying => 0,
            _ => usize::MAX,
        };
        for (n, &arg) in inst.args.iter().enumerate() {
            let arg = if inst.op == Op::Fma && n < 2 { factor(self.function, arg).0 } else { arg };
            // Offsets that the lanes have for themselves are checked against their bound as a vector.
            let is_vector_bound = matches!(inst.op, Op::Load(access) | Op::Store(access) | Op::Atomic(_, access)
                if access.checked && n == 2 && self.uniformity.class(inst.args[1]) == Class::Varying);
            self.note_use(arg, Some(value), n >= first_vector || is_vector_bound);
        }
    }

    fn repeat(&mut self, body: Region, params: &[Value], nexts: &[Value]) {
        self.depth += 1;
        self.define(params);
        self.region(body);
        self.note_carried(params, nexts);
        self.depth -= 1;
    }

    fn region(&mut self, region: Region) {
        let function = self.function;
        for node in function.nodes(region) {
            match *node {
                Node::Inst(value) => self.instruction(value),
                Node::Block { body, .. } => self.region(body),
                Node::If { condition, body } => {
                    self.note_use(without_negation(function, condition).0, None, false);
                    self.region(body);
                }
                Node::Jump { label, edge } => self.note_carried(function.params(label), function.args(edge)),
                Node::Loop(ref inner) => {
                    self.note_carried(&inner.params, &inner.inits);
                    self.repeat(inner.body, &inner.params, &inner.nexts);
                }
                Node::Subgroups { index, body, .. } => self.repeat(body, &[index], &[]),
            }
            self.define(&function.definitions(node));
        }
    }
}
