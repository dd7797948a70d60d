//! Sends values that are used after their region has ended through slots.
//!
//! Promotion then makes them results of the blocks in between, which is what keeps each lane's own last value when
//! lanes leave a loop in different iterations.

use rustc_hash::FxHashMap;

use crate::{Function, Inst, Node, Op, Region, Slot, Type, Value, Values};

pub(crate) fn repair(function: &mut Function) {
    let in_scope = function.insts.iter().map(|inst| inst.op.is_global()).collect();
    let zero = function.add_inst(Inst { op: Op::Const(0), ty: Type::I32, args: Values::new() });
    let mut repair = Repair { function, in_scope, slots: FxHashMap::default(), zero };
    repair.add_loads(Function::BODY);
    if !repair.slots.is_empty() {
        repair.add_stores(Function::BODY);
    }
}

struct Repair<'a> {
    function: &'a mut Function,
    in_scope: Vec<bool>,
    slots: FxHashMap<Value, Slot>,
    zero: Value,
}

impl Repair<'_> {
    fn add_loads(&mut self, region: Region) {
        let old = std::mem::take(&mut self.function.regions[region.index()]);
        let mut nodes = Vec::with_capacity(old.len());
        let mut defined = Vec::new();
        for mut node in old {
            match &mut node {
                Node::Inst(value) => {
                    for n in 0..self.function.inst(*value).args.len() {
                        let arg = self.reach(self.function.inst(*value).args[n], &mut nodes);
                        self.function.insts[value.index()].args[n] = arg;
                    }
                }
                Node::If { condition, .. } => *condition = self.reach(*condition, &mut nodes),
                Node::Subgroups { index, .. } => self.in_scope[index.index()] = true,
                Node::Loop(inner) => inner.params.iter().for_each(|param| self.in_scope[param.index()] = true),
                Node::Block { .. } | Node::Jump { .. } => {}
            }
            if let Some(body) = node.body() {
                self.add_loads(body);
            }
            for value in self.function.definitions(&node) {
                self.in_scope[value.index()] = true;
                defined.push(value);
            }
            nodes.push(node);
        }
        for value in defined {
            self.in_scope[value.index()] = false;
        }
        self.function.regions[region.index()] = nodes;
    }

    fn reach(&mut self, value: Value, nodes: &mut Vec<Node>) -> Value {
        if self.in_scope[value.index()] {
            return value;
        }
        let ty = self.function.ty(value);
        let slot = *self.slots.entry(value).or_insert_with(|| self.function.add_slot(ty.words()));
        let load = self.function.add_inst(Inst { op: Op::LoadLocal(slot), ty, args: Values::from_slice(&[self.zero]) });
        nodes.push(Node::Inst(load));
        load
    }

    fn add_stores(&mut self, region: Region) {
        let mut nodes = Vec::new();
        for node in std::mem::take(&mut self.function.regions[region.index()]) {
            if let Some(body) = node.body() {
                self.add_stores(body);
            }
            let defined = self.function.definitions(&node);
            nodes.push(node);
            for value in defined {
                if let Some(&slot) = self.slots.get(&value) {
                    let args = Values::from_slice(&[self.zero, value]);
                    nodes.push(Node::Inst(self.function.add_inst(Inst {
                        op: Op::StoreLocal(slot),
                        ty: Type::Bool,
                        args,
                    })));
                }
            }
        }
        self.function.regions[region.index()] = nodes;
    }
}
