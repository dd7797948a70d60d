//! Splits each subgroup loop at its barriers, into continuations.
//!
//! At a barrier the thread goes on with another subgroup, which overwrites every register. After this pass no value
//! lives across one: a value that is needed later is put into the subgroup's frame where it is defined, by
//! [`Op::Save`], and each later stretch of code takes it out again, by [`Op::Restore`]. So the code after a barrier
//! starts from the frame alone, and can be entered whenever the subgroup's turn has come.
//!
//! Values from outside the subgroup loop are the same for all subgroups, and stay as they are. A barrier with no other
//! subgroup to wait for is removed.
//!
//! A [pooled](Effect::Pools) call counts as a barrier between its arguments and its results. It becomes an ordinary call
//! where it has no other subgroup to wait for or too many, beside true barriers, and where helpers need another float mode.

use rustc_hash::FxHashMap;
use swrast_platform::pool::MOST_BLOCKS;
use swrast_settings::Optimization;

use crate::barriers::{Barriers, outliving_values};
use crate::{Effect, Flushing, Function, Inst, Node, Op, Region, Value, Values};

pub(super) fn split(function: &mut Function) {
    remove_needless_barriers(function, Function::BODY, Company::None);
    let barriers = Barriers::new(function);
    if barriers.any_in(Function::BODY) {
        let outlives = outliving_values(function, &barriers);
        let mut splitter = Splitter { function, outlives, saved: FxHashMap::default(), at_hand: FxHashMap::default() };
        splitter.region(Function::BODY, &[], &mut []);
    }
}

/// Where a subgroup lets the others have their turns.
#[derive(Clone, Copy, PartialEq)]
enum Company {
    None,
    AtBarriers,
    AtCalls,
}

impl Company {
    fn of(function: &Function, count: u32, body: Region) -> Self {
        let mut may_pool = function.flushing != Flushing::ByCode && count as usize <= MOST_BLOCKS;
        function.walk(body, &mut |node| may_pool &= op_of(function, node) != Some(Op::Barrier));
        match count {
            ..=1 => Self::None,
            _ if may_pool => Self::AtCalls,
            _ => Self::AtBarriers,
        }
    }
}

fn op_of(function: &Function, node: &Node) -> Option<Op> {
    if let Node::Inst(value) = node { Some(function.inst(*value).op) } else { None }
}

fn remove_needless_barriers(function: &mut Function, region: Region, company: Company) {
    let mut nodes = std::mem::take(&mut function.regions[region.index()]);
    nodes.retain(|node| company == Company::AtBarriers || op_of(function, node) != Some(Op::Barrier));
    for node in &nodes {
        match (node, node.body()) {
            (&Node::Subgroups { count, body, .. }, _) => {
                remove_needless_barriers(function, body, Company::of(function, count, body));
            }
            (_, Some(body)) => remove_needless_barriers(function, body, company),
            (&Node::Inst(value), _) => match &mut function.insts[value.index()].op {
                Op::Call { effect: Effect::Pools, .. } if company == Company::AtCalls => Optimization::Pooling.note(),
                Op::Call { effect: effect @ Effect::Pools, .. } => *effect = Effect::Reads,
                _ => {}
            },
            _ => {}
        }
    }
    function.regions[region.index()] = nodes;
}

struct Splitter<'a> {
    function: &'a mut Function,
    /// For each of the old values, whether it lives across a barrier.
    outlives: Vec<bool>,
    /// For each of those, its `Save`.
    saved: FxHashMap<Value, Value>,
    /// For some of them, a value that is equal, in scope, and defined since the last barrier.
    at_hand: FxHashMap<Value, Value>,
}

impl Splitter<'_> {
    /// Rewrites a region that receives `params` and, if it is a loop, uses `nexts` at its end.
    fn region(&mut self, region: Region, params: &[Value], nexts: &mut [Value]) {
        let mut nodes = Vec::new();
        self.save(params, &mut nodes);
        for mut node in std::mem::take(&mut self.function.regions[region.index()]) {
            self.restore_uses(&mut node, &mut nodes);
            match &mut node {
                // The end of a loop leads back to its start, perhaps through a barrier. Even without one, what the
                // loop restores for itself holds no register all the way round.
                Node::Loop(inner) => {
                    self.at_hand.clear();
                    let nexts = if inner.repeats { &mut inner.nexts[..] } else { &mut [] };
                    self.region(inner.body, &inner.params, nexts);
                }
                Node::Subgroups { index, body, .. } => self.region(*body, &[*index], &mut []),
                Node::Block { body, .. } | Node::If { body, .. } => self.region(*body, &[], &mut []),
                Node::Inst(_) | Node::Jump { .. } => {}
            }
            // Where paths meet, one of them may have had a barrier, and what was restored on it is out of scope.
            if node.body().is_some() || self.function.is_barrier(&node) {
                self.at_hand.clear();
            }
            let defined = self.function.definitions(&node);
            nodes.push(node);
            self.save(&defined, &mut nodes);
        }
        self.restore_all(nexts, &mut nodes);
        self.function.regions[region.index()] = nodes;
    }

    fn add(&mut self, op: Op, arg: Value, nodes: &mut Vec<Node>) -> Value {
        let value = self.function.add_inst(Inst { op, ty: self.function.ty(arg), args: Values::from_slice(&[arg]) });
        nodes.push(Node::Inst(value));
        value
    }

    fn save(&mut self, defined: &[Value], nodes: &mut Vec<Node>) {
        for &value in defined {
            if self.outlives[value.index()] {
                let saved = self.add(Op::Save, value, nodes);
                self.saved.insert(value, saved);
                self.at_hand.insert(value, value);
            }
        }
    }

    fn restore_uses(&mut self, node: &mut Node, nodes: &mut Vec<Node>) {
        let mut uses = Values::from_slice(self.function.uses(node));
        self.restore_all(&mut uses, nodes);
        match node {
            Node::Inst(value) => self.function.insts[value.index()].args = uses,
            Node::If { condition, .. } => *condition = uses[0],
            Node::Loop(inner) => inner.inits = uses,
            Node::Jump { edge, .. } => self.function.edges[edge.0 as usize] = uses,
            Node::Block { .. } | Node::Subgroups { .. } => {}
        }
    }

    fn restore_all(&mut self, uses: &mut [Value], nodes: &mut Vec<Node>) {
        for used in uses {
            let Some(&saved) = self.saved.get(used) else { continue };
            let copy = self.at_hand.get(used).copied().unwrap_or_else(|| self.add(Op::Restore, saved, nodes));
            self.at_hand.insert(*used, copy);
            *used = copy;
        }
    }
}
