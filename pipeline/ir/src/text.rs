//! The text form of a function, for dumps and tests.

use std::fmt::{self, Display, Formatter};

use crate::{Access, Function, Node, Op, Region, Type, Value};

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.write_region(out, Function::BODY, 0)
    }
}

impl Display for Access {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let checked = if self.checked { " checked" } else { "" };
        write!(out, "{:?} {}x{:?}{checked} +{}", self.memory, self.count, self.width, self.displacement)
    }
}

impl Function {
    fn name(&self, value: Value) -> String {
        let inst = self.inst(value);
        match (inst.op, inst.ty) {
            (Op::Const(bits), Type::Bool) => (bits != 0).to_string(),
            (Op::Const(bits), Type::I32) => (bits as i32).to_string(),
            (Op::Const(bits), Type::I64) => format!("{}L", bits as i64),
            (Op::Const(bits), Type::F32) => format!("{:?}", f32::from_bits(bits as u32)),
            (Op::Const(bits), Type::F64) => format!("{:?}L", f64::from_bits(bits)),
            (Op::Param(index), _) => format!("param{index}"),
            (Op::Tables, _) => "tables".into(),
            (Op::LaneIndex, _) => "lane".into(),
            _ => format!("v{}", value.0),
        }
    }

    fn names(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.name(value)).collect::<Vec<_>>().join(", ")
    }

    fn write_region(&self, out: &mut Formatter, region: Region, indent: usize) -> fmt::Result {
        for node in self.nodes(region) {
            write!(out, "{:indent$}", "")?;
            let defined = self.definitions(node);
            if let Some(&first) = defined.first() {
                write!(out, "{}: {:?} = ", self.names(&defined), self.ty(first))?;
            }
            let uses = self.names(self.uses(node));
            match node {
                Node::Inst(value) => match self.inst(*value).op {
                    Op::Unary(op) => writeln!(out, "{op:?} {uses}"),
                    Op::Binary(op) => writeln!(out, "{op:?} {uses}"),
                    Op::Load(access) => writeln!(out, "Load[{access}] {uses}"),
                    Op::Store(access) => writeln!(out, "Store[{access}] {uses}"),
                    Op::Atomic(op, access) => writeln!(out, "Atomic[{op:?} {access}] {uses}"),
                    op => writeln!(out, "{op:?} {uses}"),
                },
                Node::Block { label, .. } => writeln!(out, "block L{} {{", label.0),
                Node::If { .. } => writeln!(out, "if {uses} {{"),
                Node::Loop(inner) => writeln!(out, "loop ({}) = ({uses}) {{", self.names(&inner.params)),
                Node::Subgroups { count, index, .. } => writeln!(out, "subgroups {} < {count} {{", self.name(*index)),
                Node::Jump { label, .. } => writeln!(out, "jump L{}({uses})", label.0),
            }?;
            let Some(body) = node.body() else { continue };
            self.write_region(out, body, indent + 2)?;
            match node {
                Node::Loop(inner) => writeln!(out, "{:indent$}}} again ({})", "", self.names(&inner.nexts)),
                _ => writeln!(out, "{:indent$}}}", ""),
            }?;
        }
        Ok(())
    }
}
