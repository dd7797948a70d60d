//! Removes instructions, carried values and slot stores that nothing observes.

use crate::{Function, Node, Op, Region, Value, Values};

pub(super) fn remove(function: &mut Function) {
    let live = mark(function);
    sweep(function, Function::BODY, &live);
    for params in &mut function.labels {
        params.retain(|param| live[param.index()]);
    }
}

impl Function {
    /// Tells the values that some effect may depend on. The optimiser removes at least the others.
    pub fn observed(&self) -> impl Fn(Value) -> bool + use<> {
        let live = mark(self);
        move |value| live[value.index()]
    }
}

fn mark(function: &Function) -> Vec<bool> {
    let mut sources: Vec<Values> = vec![Values::new(); function.value_count()];
    let mut stores: Vec<Vec<Value>> = vec![Vec::new(); function.slots.len()];
    let mut work = Vec::new();
    function.walk(Function::BODY, &mut |node| match node {
        Node::Inst(value) => match function.inst(*value).op {
            Op::StoreLocal(slot) | Op::Forget(slot) => stores[slot.index()].push(*value),
            op => work.extend(op.has_effect().then_some(*value)),
        },
        Node::If { condition, .. } => work.push(*condition),
        Node::Jump { label, edge } => {
            for (param, &arg) in function.params(*label).iter().zip(function.args(*edge)) {
                sources[param.index()].push(arg);
            }
        }
        Node::Loop(inner) => {
            for (n, param) in inner.params.iter().enumerate() {
                sources[param.index()].extend([inner.inits[n], inner.nexts[n]]);
            }
        }
        Node::Block { .. } | Node::Subgroups { .. } => {}
    });
    let mut live = vec![false; function.value_count()];
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        let inst = function.inst(value);
        work.extend_from_slice(&inst.args);
        match inst.op {
            Op::Incoming => work.extend_from_slice(&sources[value.index()]),
            Op::Result(n) => work.push(Value(value.0 - u32::from(n))),
            Op::LoadLocal(slot) => work.append(&mut stores[slot.index()]),
            _ => {}
        }
    }
    live
}

fn keep(values: &mut Values, params: &[Value], live: &[bool]) {
    let mut params = params.iter();
    values.retain(|_| params.next().is_some_and(|param| live[param.index()]));
}

fn sweep(function: &mut Function, region: Region, live: &[bool]) {
    let mut nodes = std::mem::take(&mut function.regions[region.index()]);
    nodes.retain(|node| !matches!(node, Node::Inst(value) if !live[value.index()]));
    for node in &mut nodes {
        match node {
            Node::Jump { label, edge } => {
                keep(&mut function.edges[edge.0 as usize], &function.labels[label.index()], live)
            }
            Node::Loop(inner) => {
                let params = inner.params.clone();
                for values in [&mut inner.inits, &mut inner.nexts, &mut inner.params] {
                    keep(values, &params, live);
                }
            }
            _ => {}
        }
        if let Some(body) = node.body() {
            sweep(function, body, live);
        }
    }
    function.regions[region.index()] = nodes;
}
