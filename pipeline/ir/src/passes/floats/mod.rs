//! Makes up for what a CPU does otherwise than [the IR's rules](crate::float) say.
//!
//! It changes no result. It edits the function in place, since the emitter would see that what it adds does nothing.

mod denormals;
mod halves;
mod moves;
mod nans;
pub(super) mod underflow;

use self::moves::Moves;
use crate::{Binary, Flushing, Function, Inst, Node, Op, Type, Unary, Value};

pub(super) fn spell_out(function: &mut Function) {
    function.flushing = denormals::method(function);
    if function.flushing == Flushing::ByCode {
        denormals::flush_by_code(function);
    }
    nans::canonicalize_where_seen(function);
}

/// Appends instructions to the nodes of a region that is being written anew.
struct Editor<'a> {
    function: &'a mut Function,
    nodes: &'a mut Vec<Node>,
}

impl Editor<'_> {
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.add_inst(Inst { op: Op::Const(bits), ty, args: Default::default() })
    }

    fn single(&mut self, number: f32) -> Value {
        self.constant(Type::F32, number.to_bits().into())
    }

    fn add(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.add_inst(Inst { op, ty, args: args.into() });
        self.nodes.push(Node::Inst(value));
        value
    }

    fn unary(&mut self, op: Unary, ty: Type, a: Value) -> Value {
        self.add(Op::Unary(op), ty, &[a])
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.add(Op::Binary(op), self.function.ty(a), &[a, b])
    }

    fn compare(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.add(Op::Binary(op), Type::Bool, &[a, b])
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.add(Op::Select, self.function.ty(a), &[condition, a, b])
    }

    /// Gives `value` another instruction. Its users stay as they are.
    fn redefine(&mut self, value: Value, op: Op, args: &[Value]) {
        let inst = &mut self.function.insts[value.index()];
        (inst.op, inst.args) = (op, args.into());
    }
}
