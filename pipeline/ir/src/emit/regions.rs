//! Opens and closes regions, dissolving those that turn out not to be needed.

use super::Emitter;
use crate::{Binary, Edge, Inst, Label, Loop, Node, Op, Region, Type, Unary, Value, Values};

/// The most arithmetic that runs in vain so that a two-way branch can become selects.
const SELECT_BUDGET: usize = 14;
/// So many nodes are moved out of a block in no time.
const SHORT_LIFT: usize = 8;

pub(super) enum Kind {
    Body,
    Block {
        label: Label,
        edges: Vec<Edge>,
        /// The number of nodes that come before the first jump to the label.
        prefix: usize,
    },
    If(Value),
    Loop {
        params: Values,
        inits: Values,
    },
    Subgroups {
        count: u32,
        index: Value,
    },
}

/// A region that is being written.
pub(super) struct Open {
    kind: Kind,
    pub region: Region,
    entered: bool,
    /// The number of labels that the function had with it open, which never falls along the stack.
    labels: usize,
    /// If a jump has left it so far, the position in the stack of the outermost target. A jump marks the innermost
    /// region alone, which passes the mark on when it closes.
    left_for: Option<usize>,
}

impl Open {
    /// Whether entering the region is no guarantee of reaching its present end. Of several open regions that one jump
    /// has left, only the innermost says so.
    pub fn is_conditional(&self) -> bool {
        self.left_for.is_some() || matches!(self.kind, Kind::If(_))
    }

    fn leave_for(&mut self, target: usize) {
        self.left_for = Some(self.left_for.map_or(target, |earlier| earlier.min(target)));
    }
}

impl Emitter {
    pub(super) fn open(&mut self, kind: Kind) {
        let region = Region(self.function.regions.len() as u32);
        self.function.regions.push(Vec::new());
        self.level.push(Some(self.stack.len()));
        if matches!(kind, Kind::Loop { .. } | Kind::Subgroups { .. }) {
            self.loops.push(self.stack.len());
        }
        let labels = self.function.labels.len();
        self.stack.push(Open { kind, region, entered: self.reachable, labels, left_for: None });
        self.function.depth = self.function.depth.max(self.stack.len());
    }

    fn close(&mut self) -> Open {
        let open = self.stack.pop().expect("a region is open");
        self.level[open.region.index()] = None;
        self.loops.pop_if(|level| *level == self.stack.len());
        if let Some(target) = open.left_for.filter(|&target| target < self.stack.len()) {
            self.innermost().leave_for(target);
        }
        open
    }

    fn innermost(&mut self) -> &mut Open {
        self.stack.last_mut().expect("the function's body is open")
    }

    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    pub fn abandon_below(&mut self, depth: usize) {
        while self.stack.len() > depth {
            self.close();
        }
    }

    fn push(&mut self, node: Node) {
        let region = self.current();
        self.function.regions[region.index()].push(node);
    }

    /// Moves the first `count` nodes of a closed region to the end of the current one.
    fn lift(&mut self, from: Region, count: usize) {
        let to = self.current();
        let mut nodes = std::mem::take(&mut self.function.regions[from.index()]);
        for node in nodes.drain(..count) {
            for value in self.function.definitions(&node) {
                self.home[value.index()] = to;
            }
            self.push(node);
        }
        self.function.regions[from.index()] = nodes;
    }

    /// The same for a block, whose region may change: it gives the one that holds the rest.
    ///
    /// In a chain of calls, each block dissolves into the one around it. Moving the nodes out level by level would take
    /// quadratic time, so where they outnumber the others the two regions change places instead.
    fn lift_from_block(&mut self, from: Region, count: usize) -> Region {
        let to = self.current();
        let others = self.function.nodes(to).len() + self.function.nodes(from).len() - count;
        // The other kinds of region define values that are in none of their nodes.
        if count <= 2 * others + SHORT_LIFT || !matches!(self.innermost().kind, Kind::Block { .. } | Kind::If(_)) {
            self.lift(from, count);
            return from;
        }
        let rest = self.function.regions[from.index()].split_off(count);
        let earlier = std::mem::take(&mut self.function.regions[to.index()]);
        for (nodes, home) in [(&rest, to), (&earlier, from)] {
            for value in nodes.iter().flat_map(|node| self.function.definitions(node)) {
                self.home[value.index()] = home;
            }
        }
        self.function.regions[from.index()].splice(..0, earlier);
        self.function.regions[to.index()] = rest;
        self.level.swap(from.index(), to.index());
        self.innermost().region = from;
        to
    }

    /// A value that the next region to be opened receives.
    fn incoming_to_next(&mut self, ty: Type) -> Value {
        let region = Region(self.function.regions.len() as u32);
        self.define(Inst { op: Op::Incoming, ty, args: Values::new() }, region)
    }

    pub fn in_if(&self) -> bool {
        matches!(self.stack.last(), Some(Open { kind: Kind::If(_), .. }))
    }

    pub fn innermost_label(&self) -> Label {
        let label = |open: &Open| if let Kind::Block { label, .. } = open.kind { Some(label) } else { None };
        self.stack.iter().rev().find_map(label).expect("a block is open")
    }

    pub fn begin_block(&mut self) -> Label {
        let label = Label(self.function.labels.len() as u32);
        self.function.labels.push(Values::new());
        self.open(Kind::Block { label, edges: Vec::new(), prefix: 0 });
        label
    }

    pub fn jump(&mut self, label: Label, args: &[Value]) {
        if !self.reachable {
            return;
        }
        let edge = Edge(self.function.edges.len() as u32);
        self.function.edges.push(args.into());
        let target = self.stack.partition_point(|open| open.labels <= label.index());
        self.innermost().leave_for(target);
        let (edges, prefix, region) = match self.stack.get_mut(target) {
            Some(Open { kind: Kind::Block { label: own, edges, prefix }, region, .. }) if *own == label => {
                (edges, prefix, *region)
            }
            _ => panic!("a jump goes to an open block"),
        };
        if edges.is_empty() {
            *prefix = self.function.regions[region.index()].len();
        }
        edges.push(edge);
        self.push(Node::Jump { label, edge });
        self.reachable = false;
    }

    /// Closes a block whose end cannot be reached, and gives what its jumps carry, which has the given types.
    pub fn end_block(&mut self, types: &[Type]) -> Values {
        let Open { kind: Kind::Block { label, edges, prefix }, region, .. } = self.close() else {
            panic!("the innermost region is no block");
        };
        self.reachable = !edges.is_empty();
        let nodes = self.function.nodes(region);
        let length = nodes.len();
        let region = match (&edges[..], nodes.last()) {
            ([], _) => {
                self.lift_from_block(region, length);
                return types.iter().map(|&ty| self.constant(ty, 0)).collect();
            }
            (&[only], Some(Node::Jump { edge, .. })) if only == *edge => {
                self.lift_from_block(region, length - 1);
                return self.function.args(only).into();
            }
            _ => self.lift_from_block(region, prefix),
        };
        if let Some(results) = self.branch_to_selects(region, &edges) {
            return results;
        }
        let mut params = Values::new();
        let mut kept = Vec::with_capacity(types.len());
        let mut results = Values::new();
        for (n, &ty) in types.iter().enumerate() {
            let first = self.function.args(edges[0])[n];
            let same = self.in_scope(first) && edges.iter().all(|&edge| self.function.args(edge)[n] == first);
            if !same {
                params.push(self.define(Inst { op: Op::Incoming, ty, args: Values::new() }, self.current()));
            }
            results.push(if same { first } else { params[params.len() - 1] });
            kept.push(!same);
        }
        for edge in edges {
            let mut kept = kept.iter();
            self.function.edges[edge.0 as usize].retain(|_| kept.next() == Some(&true));
        }
        self.function.labels[label.index()] = params;
        self.push(Node::Block { label, body: region });
        results
    }

    /// Turns a block that is one short, pure two-way branch into straight code.
    fn branch_to_selects(&mut self, region: Region, edges: &[Edge]) -> Option<Values> {
        let &[taken, not_taken] = edges else { return None };
        let nodes = self.function.nodes(region);
        let start = nodes.iter().position(|node| !matches!(node, Node::Inst(_)))?;
        let Node::If { condition, body } = nodes[start] else { return None };
        let cost = |nodes: &[Node]| -> Option<usize> { nodes.iter().map(|node| self.speculation_cost(node)).sum() };
        let arm = |nodes: &[Node], expected: Edge| match nodes.split_last()? {
            (Node::Jump { edge, .. }, rest) if *edge == expected => cost(rest),
            _ => None,
        };
        let arms = arm(self.function.nodes(body), taken)?.max(arm(&nodes[start + 1..], not_taken)?);
        if arms > SELECT_BUDGET {
            return None;
        }
        self.lift(region, start);
        self.function.regions[region.index()].remove(0);
        for arm in [body, region] {
            self.lift(arm, self.function.nodes(arm).len() - 1);
        }
        let pairs: Vec<_> =
            self.function.args(taken).iter().copied().zip(self.function.args(not_taken).to_vec()).collect();
        Some(pairs.into_iter().map(|(a, b)| self.emit(Op::Select, self.function.ty(a), &[condition, a, b])).collect())
    }

    fn speculation_cost(&self, node: &Node) -> Option<usize> {
        let Node::Inst(value) = node else { return None };
        let inst = self.function.inst(*value);
        inst.op.is_pure().then_some(match inst.op {
            Op::Unary(Unary::Bitcast | Unary::NumberBits) => 0,
            Op::Unary(Unary::Sqrt) | Op::Binary(Binary::FDiv | Binary::UDiv) => 6,
            _ if inst.ty.words() == 2 => 4,
            _ => 1,
        })
    }

    pub fn begin_if(&mut self, condition: Value) {
        assert_eq!(self.function.ty(condition), Type::Bool, "the type of a condition");
        self.open(Kind::If(condition));
        self.reachable &= self.function.as_const(condition) != Some(0);
    }

    /// Closes an arm whose end cannot be reached.
    pub fn end_if(&mut self) {
        let Open { kind: Kind::If(condition), region, entered, .. } = self.close() else {
            panic!("the innermost region is no arm");
        };
        match self.function.as_const(condition) {
            _ if !entered => {}
            Some(0) => self.reachable = true,
            Some(_) => self.lift(region, self.function.nodes(region).len()),
            None => {
                self.push(Node::If { condition, body: region });
                self.reachable = true;
            }
        }
    }

    pub fn begin_loop(&mut self, inits: &[Value]) -> Values {
        let params: Values = inits.iter().map(|&init| self.incoming_to_next(self.function.ty(init))).collect();
        self.open(Kind::Loop { params: params.clone(), inits: inits.into() });
        params
    }

    pub fn end_loop(&mut self, nexts: &[Value]) {
        let Open { kind: Kind::Loop { params, inits }, region, entered, .. } = self.close() else {
            panic!("the innermost region is no loop");
        };
        let repeats = std::mem::replace(&mut self.reachable, false);
        if !repeats && params.is_empty() {
            self.lift(region, self.function.nodes(region).len());
        } else if entered {
            let nexts = if repeats { nexts.into() } else { params.clone() };
            self.push(Node::Loop(Box::new(Loop { params, inits, nexts, repeats, body: region })));
        }
    }

    pub fn begin_subgroups(&mut self, count: u32) -> Value {
        assert!(count > 0, "a workgroup has a subgroup");
        let index = self.incoming_to_next(Type::I32);
        self.upper[index.index()] = count - 1;
        self.open(Kind::Subgroups { count, index });
        index
    }

    pub fn end_subgroups(&mut self) {
        let Open { kind: Kind::Subgroups { count, index }, region, entered, .. } = self.close() else {
            panic!("the innermost region is no subgroup loop");
        };
        if entered {
            self.push(Node::Subgroups { count, index, body: region });
        }
    }
}
