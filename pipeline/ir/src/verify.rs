//! Checks the rules that passes and lowering rely on.

use crate::barriers::{Barriers, outliving_values};
use crate::text::Names;
use crate::{Function, Inst, Label, Memory, Node, Op, Region, Type, Unary, Value, Width};

/// A broken rule. Values and labels have the names of the text form.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    /// A value is used outside its scope.
    #[error("{0} is used outside its scope")]
    Scope(String),
    /// An instruction has arguments or a result of the wrong type.
    #[error("{0} is ill-typed")]
    Type(String),
    /// A jump goes to a block that does not enclose it.
    #[error("{0} does not enclose a jump to it")]
    Label(String),
    /// A jump or loop carries other values than its parameters expect.
    #[error("a jump or loop carries the wrong values")]
    Carried,
    /// A block or arm can be left without a jump, or a node follows a jump.
    #[error("a block or arm does not end with its only way out")]
    Ending,
    /// A value lives across a barrier in a function that has been split.
    #[error("{0} lives across a barrier")]
    Outlives(String),
}

/// Checks a function that has been through at least the first pass.
pub fn verify(function: &Function) -> Result<(), Invalid> {
    let in_scope = function.insts.iter().map(|inst| inst.op.is_global()).collect();
    Verifier { function, in_scope, labels: Vec::new() }.region(Function::BODY, &[], &[]).map(drop)
}

/// Checks a function that has been through [`Pass::Split`](crate::Pass::Split).
pub fn verify_split(function: &Function) -> Result<(), Invalid> {
    verify(function)?;
    let outliving = outliving_values(function, &Barriers::new(function)).into_iter().position(|outlives| outlives);
    outliving.map_or(Ok(()), |index| Err(Invalid::Outlives(Names::new(function).value(Value(index as u32)))))
}

struct Verifier<'a> {
    function: &'a Function,
    in_scope: Vec<bool>,
    labels: Vec<Label>,
}

impl Verifier<'_> {
    fn check_scope(&self, values: &[Value]) -> Result<(), Invalid> {
        let stray = values.iter().find(|value| !self.in_scope[value.index()]);
        stray.map_or(Ok(()), |&value| Err(Invalid::Scope(Names::new(self.function).value(value))))
    }

    fn check_carried(&self, params: &[Value], args: &[Value]) -> Result<(), Invalid> {
        let ty = |value: &Value| self.function.ty(*value);
        if params.iter().map(ty).eq(args.iter().map(ty)) { Ok(()) } else { Err(Invalid::Carried) }
    }

    /// Gives whether the region's end can be reached.
    fn region(&mut self, region: Region, params: &[Value], last_uses: &[Value]) -> Result<bool, Invalid> {
        let function = self.function;
        let mut defined = params.to_vec();
        params.iter().for_each(|param| self.in_scope[param.index()] = true);
        let mut reachable = true;
        for node in function.nodes(region) {
            self.check_scope(function.uses(node))?;
            let well_ended = match *node {
                Node::Inst(value) if well_typed(function, function.inst(value)) => true,
                Node::Inst(value) => {
                    let (names, inst) = (Names::new(function), function.inst(value));
                    let name = if inst.op.results() > 0 { names.value(value) } else { format!("{:?}", inst.op) };
                    return Err(Invalid::Type(name));
                }
                Node::Block { label, body } => {
                    self.labels.push(label);
                    let falls_through = self.region(body, &[], &[])?;
                    self.labels.pop();
                    !falls_through
                }
                Node::If { body, .. } => !self.region(body, &[], &[])?,
                Node::Loop(ref inner) => {
                    self.check_carried(&inner.params, &inner.inits)?;
                    self.check_carried(&inner.params, &inner.nexts)?;
                    self.region(inner.body, &inner.params, &inner.nexts)? == inner.repeats
                }
                Node::Subgroups { index, body, .. } => {
                    let outer = std::mem::take(&mut self.labels);
                    self.region(body, &[index], &[])?;
                    self.labels = outer;
                    true
                }
                Node::Jump { label, .. } if !self.labels.contains(&label) => {
                    return Err(Invalid::Label(Names::new(function).label(label)));
                }
                Node::Jump { label, edge } => {
                    self.check_carried(function.params(label), function.args(edge)).map(|()| true)?
                }
            };
            if !well_ended || !reachable {
                return Err(Invalid::Ending);
            }
            reachable = !matches!(node, Node::Jump { .. } | Node::Loop(_));
            for value in function.definitions(node) {
                self.in_scope[value.index()] = true;
                defined.push(value);
            }
        }
        self.check_scope(last_uses)?;
        defined.iter().for_each(|value| self.in_scope[value.index()] = false);
        Ok(reachable)
    }
}

fn well_typed(function: &Function, inst: &Inst) -> bool {
    use Type::*;
    let types: Vec<Type> = inst.args.iter().map(|&arg| function.ty(arg)).collect();
    let integer = |ty: Type| matches!(ty, I32 | I64);
    let to = inst.ty;
    match (inst.op, &types[..]) {
        (Op::Unary(op), &[from]) => match op {
            Unary::Not => from == to && !to.is_float(),
            Unary::CountOnes => from == Type::I32 && to == Type::I32,
            Unary::Bitcast => from.words() == to.words() && from != Bool && to != Bool,
            Unary::ZeroExtend | Unary::SignExtend => (from, to) == (I32, I64),
            Unary::Low | Unary::High => (from, to) == (I64, I32),
            Unary::FloatToSigned | Unary::FloatToUnsigned => from.is_float() && integer(to),
            Unary::BoundedToSigned => (from, to) == (F32, I32),
            Unary::SignedToFloat | Unary::UnsignedToFloat => integer(from) && to.is_float(),
            Unary::FloatToFloat => from.is_float() && to.is_float() && from != to,
            Unary::IsNan => from.is_float() && to == Bool,
            Unary::NumberBits => from.is_float() && integer(to) && from.words() == to.words(),
            Unary::HalfToFloat | Unary::WidenHalf => (from, to) == (I32, F32),
            Unary::FloatToHalf | Unary::NarrowHalf => (from, to) == (F32, I32),
            _ => from == to && to.is_float(),
        },
        (Op::Binary(op), &[left, right]) => op.result_type(left, right) == Some(to),
        (Op::Select, &[condition, a, b]) => (condition, a, b) == (Bool, to, to),
        (Op::Save | Op::Restore, &[from]) => {
            let is_place = function.inst(inst.args[0]).op == Op::Save;
            from == to && is_place == (inst.op == Op::Restore)
        }
        (Op::Fma | Op::Halves | Op::QuadSwizzle(_), _) => types.iter().all(|&ty| ty == to),
        (Op::Load(access) | Op::Store(access) | Op::Atomic(_, access), [I64, rest @ ..]) => {
            let (offsets, data) = rest.split_at(access.data() - 1);
            let may_be_narrow = access.width != Width::W64 && access.memory != Memory::Atomic;
            let fits = |ty: &Type| *ty != Bool && (Width::of(*ty) == access.width || (*ty == I32 && may_be_narrow));
            offsets.iter().all(|&ty| ty == I32) && data.iter().all(fits) && (inst.op.results() == 0 || fits(&to))
        }
        (Op::Call { uniforms, .. }, [I64, rest @ ..]) => rest[uniforms.into()..].iter().all(|ty| ty.words() == 1),
        (Op::Active | Op::Barrier | Op::Fence(_) | Op::Forget(_), [])
        | (Op::Ballot, [Bool])
        | (Op::Shuffle | Op::OfPart, [_, I32])
        | (Op::QuadLoad(_), [I64, I64])
        | (Op::QuadStore(..), [I64, I32 | F32, Bool])
        | (Op::LoadLocal(_) | Op::StoreLocal(_), [I32, ..]) => true,
        _ => false,
    }
}
