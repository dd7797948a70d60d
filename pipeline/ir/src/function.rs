//! A routine: instructions arranged in nested regions.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Binary, Denormals, Flushing, Inst, Label, Op, Region, Slot, Type, Unary, Value, Values};

/// How far [`Function::is_never_nan`] looks back.
const SEARCH_DEPTH: usize = 4;

/// The values that one jump carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge(pub(crate) u32);

/// One step of a region. A value is in scope from its node to the end of that node's region.
#[derive(Clone, Debug)]
pub enum Node {
    /// An instruction, named by its first result.
    Inst(Value),
    /// A region that is left only by jumps. Those to `label` continue after it, with the label's parameters set.
    Block {
        /// The block's end.
        label: Label,
        /// What it runs.
        body: Region,
    },
    /// Lanes in which the condition holds run a region that is left only by jumps. The others continue after it.
    If {
        /// A `Bool`.
        condition: Value,
        /// The arm.
        body: Region,
    },
    /// A region that starts again at its end.
    Loop(Box<Loop>),
    /// Runs a region once for each subgroup of a workgroup, switching between them at barriers.
    Subgroups {
        /// The number of subgroups.
        count: u32,
        /// The running subgroup.
        index: Value,
        /// What each runs.
        body: Region,
    },
    /// Goes to the end of an enclosing block.
    Jump {
        /// The block's end.
        label: Label,
        /// One value for each of the label's parameters.
        edge: Edge,
    },
}

/// A loop with the values that it carries.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The carried values, in scope in the body, in ascending order.
    pub params: Values,
    /// What they are in the first iteration.
    pub inits: Values,
    /// What they are in the next one.
    pub nexts: Values,
    /// Whether the end of the body can be reached.
    pub repeats: bool,
    /// One iteration.
    pub body: Region,
}

impl Node {
    /// The region inside this node.
    pub fn body(&self) -> Option<Region> {
        match self {
            Node::Block { body, .. } | Node::If { body, .. } | Node::Subgroups { body, .. } => Some(*body),
            Node::Loop(inner) => Some(inner.body),
            Node::Inst(_) | Node::Jump { .. } => None,
        }
    }
}

/// A routine with [`crate::PARAMS`] uniform parameters and no result.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub(crate) insts: Vec<Inst>,
    pub(crate) regions: Vec<Vec<Node>>,
    pub(crate) labels: Vec<Values>,
    pub(crate) edges: Vec<Values>,
    pub(crate) slots: Vec<u32>,
    /// The slots that hold variables which would cost too much as values.
    pub(crate) unpromoted: FxHashSet<Slot>,
    pub(crate) tables: Vec<u32>,
    /// Where each table that was added starts.
    table_starts: FxHashMap<Box<[u32]>, usize>,
    pub(crate) depth: usize,
    pub(crate) in_step: InStep,
    pub(crate) denormals: Denormals,
    pub(crate) flushing: Flushing,
}

/// How many subgroups share their control flow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InStep {
    /// Each runs by itself.
    #[default]
    Alone,
    /// Two, in each subgroup loop that has an even number. Their accesses to memory then interleave.
    Paired,
    /// Two, four or eight are the parts of one wider subgroup: all have made an access before any makes a later one
    /// that could tell. Each subgroup loop must have a multiple of that number.
    Joined(u32),
}

impl Function {
    /// The outermost region.
    pub const BODY: Region = Region(0);

    /// Asks the optimiser to run the subgroups of each subgroup loop in step.
    pub fn with_subgroups(self, in_step: InStep) -> Function {
        Function { in_step, ..self }
    }

    /// The number of values that the function may have once its subgroups run in step.
    pub fn value_count_in_step(&self) -> usize {
        self.value_count() * if let InStep::Joined(parts) = self.in_step { parts as usize } else { 1 }
    }

    /// The instruction that defines a value.
    pub fn inst(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.inst(value).ty
    }

    /// The bits of a constant.
    pub fn as_const(&self, value: Value) -> Option<u64> {
        match self.inst(value).op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The nodes of a region.
    pub fn nodes(&self, region: Region) -> &[Node] {
        &self.regions[region.index()]
    }

    /// The values that a label receives.
    pub fn params(&self, label: Label) -> &[Value] {
        &self.labels[label.index()]
    }

    /// The values that a jump carries.
    pub fn args(&self, edge: Edge) -> &[Value] {
        &self.edges[edge.0 as usize]
    }

    /// The size of a slot in words.
    pub fn slot_words(&self, slot: Slot) -> u32 {
        self.slots[slot.index()]
    }

    /// The words of all local slots together.
    pub fn local_words(&self) -> u64 {
        self.slots.iter().copied().map(u64::from).sum()
    }

    /// The words at [`Op::Tables`].
    pub fn tables(&self) -> &[u32] {
        &self.tables
    }

    /// One more than the highest [`Value::index`].
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// One more than the highest [`Label::index`].
    pub fn label_count(&self) -> usize {
        self.labels.len()
    }

    /// One more than the highest [`Region::index`].
    pub fn region_count(&self) -> usize {
        self.regions.len()
    }

    /// A bound on how deeply regions nest. Passes recurse that far.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The values that a node brings into scope in its own region.
    pub fn definitions(&self, node: &Node) -> Values {
        match node {
            Node::Inst(value) => (0..self.inst(*value).op.results()).map(|n| value.result(n)).collect(),
            Node::Block { label, .. } => self.params(*label).into(),
            _ => Values::new(),
        }
    }

    /// The values that a node reads before any region of its own runs.
    pub fn uses<'a>(&'a self, node: &'a Node) -> &'a [Value] {
        match node {
            Node::Inst(value) => &self.inst(*value).args,
            Node::If { condition, .. } => std::slice::from_ref(condition),
            Node::Loop(inner) => &inner.inits,
            Node::Jump { edge, .. } => self.args(*edge),
            Node::Block { .. } | Node::Subgroups { .. } => &[],
        }
    }

    /// Calls `visit` for each node in a region and below it, in program order.
    pub fn walk<'a>(&'a self, region: Region, visit: &mut impl FnMut(&'a Node)) {
        for node in self.nodes(region) {
            visit(node);
            if let Some(body) = node.body() {
                self.walk(body, visit);
            }
        }
    }

    /// What its arithmetic does with denormals.
    pub fn denormals(&self) -> Denormals {
        self.denormals
    }

    /// What its code needs for that, once it is optimised.
    pub fn flushing(&self) -> Flushing {
        self.flushing
    }

    /// Whether a short look shows that a float is a number in every lane.
    pub(crate) fn is_never_nan(&self, mut value: Value) -> bool {
        for _ in 0..SEARCH_DEPTH {
            let inst = self.inst(value);
            value = match inst.op {
                // These give NaN only if that one operand is NaN.
                Op::Binary(Binary::FMin | Binary::FMax) => inst.args[1],
                Op::Unary(Unary::FNeg | Unary::FAbs | Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundEven) => {
                    inst.args[0]
                }
                op => return op.converts_integer() || inst.as_float().is_some_and(|number| !number.is_nan()),
            };
        }
        false
    }

    pub(crate) fn is_barrier(&self, node: &Node) -> bool {
        matches!(node, Node::Inst(value) if self.inst(*value).op == Op::Barrier)
            || self.pooled_arguments(node).is_some()
    }

    /// The helper's address and the arguments for its registers, if the node is a pooled call.
    pub fn pooled_arguments(&self, node: &Node) -> Option<&[Value]> {
        let Node::Inst(value) = *node else { return None };
        match self.inst(value) {
            Inst { op: Op::Call { effect: crate::Effect::Pools, uniforms, .. }, args, .. } => {
                Some(&args[..=usize::from(*uniforms)])
            }
            _ => None,
        }
    }

    /// Whether there is one in a region, at any depth.
    pub fn has_pooled_calls(&self, region: Region) -> bool {
        let mut found = false;
        self.walk(region, &mut |node| found |= self.pooled_arguments(node).is_some());
        found
    }

    pub(crate) fn add_inst(&mut self, inst: Inst) -> Value {
        self.insts.push(inst);
        Value(self.insts.len() as u32 - 1)
    }

    pub(crate) fn add_slot(&mut self, words: u32) -> Slot {
        self.slots.push(words.max(1));
        Slot(self.slots.len() as u32 - 1)
    }

    /// Gives the table's position in words.
    pub(crate) fn add_table(&mut self, words: &[u32]) -> usize {
        *self.table_starts.entry(words.into()).or_insert_with(|| {
            let start = self.tables.len().next_multiple_of(crate::LANES);
            self.tables.resize(start, 0);
            self.tables.extend_from_slice(words);
            start
        })
    }
}
