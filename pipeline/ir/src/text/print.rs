//! Writes the text form.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;

use crate::{Access, Atomic, Binary, Denormals, Fence, Flushing, Function, Label, Node, Op, Region, Slot, Type, Value};

/// Numbers values, labels and slots in the order of the text, so that it does not show what the passes threw away.
pub(crate) struct Names<'a> {
    function: &'a Function,
    values: FxHashMap<Value, usize>,
    labels: FxHashMap<Label, usize>,
    slots: FxHashMap<Slot, usize>,
}

impl<'a> Names<'a> {
    pub fn new(function: &'a Function) -> Self {
        let mut names =
            Names { function, values: FxHashMap::default(), labels: FxHashMap::default(), slots: FxHashMap::default() };
        names.number_region(Function::BODY);
        names
    }

    fn number_values(&mut self, values: &[Value]) {
        for &value in values {
            self.values.insert(value, self.values.len());
        }
    }

    fn number_region(&mut self, region: Region) {
        for node in self.function.nodes(region) {
            match *node {
                Node::Loop(ref inner) => self.number_values(&inner.params),
                Node::Subgroups { index, .. } => self.number_values(&[index]),
                Node::Block { label, .. } => _ = self.labels.insert(label, self.labels.len()),
                Node::Inst(value) => {
                    if let Op::LoadLocal(slot) | Op::StoreLocal(slot) | Op::Forget(slot) = self.function.inst(value).op
                    {
                        let next = self.slots.len();
                        self.slots.entry(slot).or_insert(next);
                    }
                }
                Node::If { .. } | Node::Jump { .. } => {}
            }
            if let Some(body) = node.body() {
                self.number_region(body);
            }
            self.number_values(&self.function.definitions(node));
        }
    }

    pub fn value(&self, value: Value) -> String {
        let inst = self.function.inst(value);
        let is_nan = inst.as_float().is_some_and(f64::is_nan);
        match (inst.op, inst.ty) {
            (Op::Const(bits), Type::Bool) => (bits != 0).to_string(),
            (Op::Const(bits), Type::I32) => (bits as i32).to_string(),
            (Op::Const(bits), Type::I64) => format!("{}L", bits as i64),
            (Op::Const(bits), Type::F32) if is_nan => format!("NaN/{bits:x}"),
            (Op::Const(bits), Type::F64) if is_nan => format!("NaN/{bits:x}L"),
            (Op::Const(bits), Type::F32) => format!("{:?}", f32::from_bits(bits as u32)),
            (Op::Const(bits), Type::F64) => format!("{:?}L", f64::from_bits(bits)),
            (Op::Param(index), _) => format!("param{index}"),
            (Op::Tables, _) => "tables".into(),
            (Op::LaneIndex, _) => "lane".into(),
            // A broken function may use what nothing defines.
            _ => self.values.get(&value).map_or("v?".into(), |number| format!("v{number}")),
        }
    }

    pub fn label(&self, label: Label) -> String {
        self.labels.get(&label).map_or("L?".into(), |number| format!("L{number}"))
    }

    fn uses(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    fn definitions(&self, values: &[Value]) -> String {
        let typed = |&value: &Value| format!("{}: {:?}", self.value(value), self.function.ty(value));
        values.iter().map(typed).collect::<Vec<_>>().join(", ")
    }

    fn operation(&self, op: Op) -> String {
        match op {
            Op::Unary(op) => format!("{op:?}"),
            Op::Binary(Binary::Packed(op)) => format!("{op:?}"),
            Op::Binary(op) => format!("{op:?}"),
            Op::QuadSwizzle([a, b, c, d]) => format!("QuadSwizzle[{a} {b} {c} {d}]"),
            Op::Load(access) => format!("Load[{access}]"),
            Op::Store(access) => format!("Store[{access}]"),
            Op::Atomic(Atomic::Apply(op), access) => format!("Atomic[{op:?} {access}]"),
            Op::Atomic(op, access) => format!("Atomic[{op:?} {access}]"),
            Op::Fence(fence) => format!("Fence[{fence}]"),
            Op::QuadLoad(displacement) => format!("QuadLoad[+{displacement}]"),
            Op::QuadStore(half, displacement) => format!("QuadStore[{half:?} +{displacement}]"),
            Op::LoadLocal(slot) => format!("LoadLocal[s{}]", self.slots[&slot]),
            Op::StoreLocal(slot) => format!("StoreLocal[s{}]", self.slots[&slot]),
            Op::Forget(slot) => format!("Forget[s{}]", self.slots[&slot]),
            Op::Call { uniforms, effect, .. } => format!("Call[{uniforms} {effect:?}]"),
            op => format!("{op:?}"),
        }
    }

    fn write_declarations(&self, out: &mut Formatter) -> fmt::Result {
        let function = self.function;
        if function.denormals != Denormals::default() {
            writeln!(out, "denormals {:?}", function.denormals)?;
        }
        if function.flushing != Flushing::default() {
            writeln!(out, "flushing {:?}", function.flushing)?;
        }
        match function.in_step {
            crate::InStep::Alone => {}
            crate::InStep::Paired => writeln!(out, "paired")?,
            crate::InStep::Joined(parts) => writeln!(out, "joined {parts}")?,
        }
        let mut slots: Vec<_> = self.slots.iter().map(|(&slot, &number)| (number, slot)).collect();
        slots.sort_unstable();
        for (number, slot) in slots {
            let remark = if function.unpromoted.contains(&slot) { " unpromoted" } else { "" };
            writeln!(out, "slot s{number} {}{remark}", function.slot_words(slot))?;
        }
        for row in function.tables.chunks(crate::LANES) {
            writeln!(out, "table{}", row.iter().map(|word| format!(" {word:08x}")).collect::<String>())?;
        }
        Ok(())
    }

    fn write_region(&self, out: &mut Formatter, region: Region, indent: usize) -> fmt::Result {
        for node in self.function.nodes(region) {
            write!(out, "{:indent$}", "")?;
            let defined = self.function.definitions(node);
            if !defined.is_empty() {
                write!(out, "{} = ", self.definitions(&defined))?;
            }
            let uses = self.uses(self.function.uses(node));
            let line = match *node {
                Node::Inst(value) => format!("{} {uses}", self.operation(self.function.inst(value).op)),
                Node::Block { label, .. } => format!("block {} {{", self.label(label)),
                Node::If { .. } => format!("if {uses} {{"),
                Node::Loop(ref inner) => format!("loop ({}) = ({uses}) {{", self.definitions(&inner.params)),
                Node::Subgroups { count, index, .. } => format!("subgroups {} < {count} {{", self.value(index)),
                Node::Jump { label, .. } => format!("jump {}({uses})", self.label(label)),
            };
            writeln!(out, "{}", line.trim_end())?;

            let Some(body) = node.body() else { continue };
            self.write_region(out, body, indent + 2)?;
            match node {
                Node::Loop(inner) if inner.repeats => {
                    writeln!(out, "{:indent$}}} again ({})", "", self.uses(&inner.nexts))
                }
                _ => writeln!(out, "{:indent$}}}", ""),
            }?;
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let names = Names::new(self);
        names.write_declarations(out)?;
        names.write_region(out, Function::BODY, 0)
    }
}

impl Display for Access {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let checked = if self.checked { " checked" } else { "" };
        let proven = if self.proven { " proven" } else { "" };
        write!(out, "{:?} {}x{:?}{checked}{proven} +{}", self.memory, self.count, self.width, self.displacement)
    }
}

impl Display for Fence {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{:?} {:?}", self.ordering, self.scope)?;
        self.storage.iter_names().try_for_each(|(name, _)| write!(out, " {name}"))
    }
}
