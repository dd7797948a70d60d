//! Finds the slot words that can become plain values, and the blocks and loops that must carry each.
//!
//! Every jump to a block carries every variable that changes in it, and so does each block around that one. The sum of
//! these *carries* can grow with the square of a shader. Past a budget that grows with the shader itself, the variables
//! that are carried most for each access stay in memory, where they cost nothing but their accesses.

use rustc_hash::FxHashMap;

use crate::{Function, Node, Op, Region, Slot, Type, Value};

/// The carries that any function may have, beyond one for each access to the variable. Real shaders have a few hundred.
const FREE_CARRIES: u64 = 2000;
/// So many nodes of the function earn one more.
const NODES_PER_CARRY: u64 = 4;
/// A loop carries a value into its first iteration and into the next.
const LOOP_EDGES: u32 = 2;

/// One promoted value of a slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Variable(pub u32);

struct Facts {
    ty: Type,
    first: u32,
    last: u32,
    last_load: u32,
    /// The region of the first access, if that is a store.
    born_in: Option<Region>,
    /// The body of the subgroup loop or the function that holds the accesses, unless they are in several.
    owner: Option<Region>,
    accesses: u64,
    carries: u64,
    in_memory: bool,
}

impl Facts {
    fn excess_carries(&self) -> u64 {
        self.carries.saturating_sub(self.accesses)
    }

    /// Whether it is carried so much that counting on would itself take too long.
    fn is_hopeless(&self) -> bool {
        self.carries > 64 + 8 * self.accesses
    }
}

pub(super) struct Variables {
    promoted: Vec<bool>,
    by_word: FxHashMap<(Slot, u32), Variable>,
    by_slot: Vec<Vec<Variable>>,
    facts: Vec<Facts>,
    /// For each region, the positions of its start and end.
    spans: Vec<(u32, u32)>,
    /// For each body of a block or loop, the variables that change in it and may be read later.
    carried: Vec<Vec<Variable>>,
    /// For each label, the jumps to it.
    edges: Vec<u32>,
    /// For each subgroup loop and the function's body, the variables that it keeps in memory.
    in_memory: FxHashMap<Region, Vec<Variable>>,
    /// The sum of the excess carries of the variables that are not in memory.
    excess_carries: u64,
    position: u32,
}

/// The slot, index and type of a load or store of a slot.
fn local_access(function: &Function, value: Value) -> Option<(Slot, Option<u32>, Type)> {
    let inst = function.inst(value);
    let (slot, ty) = match inst.op {
        Op::LoadLocal(slot) => (slot, inst.ty),
        Op::StoreLocal(slot) => (slot, function.ty(inst.args[1])),
        _ => return None,
    };
    Some((slot, function.as_const(inst.args[0]).map(|index| index as u32), ty))
}

impl Variables {
    pub fn find(function: &Function) -> Variables {
        let mut variables = Variables {
            promoted: (0..function.slots.len() as u32).map(|slot| !function.unpromoted.contains(&Slot(slot))).collect(),
            by_word: FxHashMap::default(),
            by_slot: vec![Vec::new(); function.slots.len()],
            facts: Vec::new(),
            spans: vec![(0, 0); function.region_count()],
            carried: vec![Vec::new(); function.region_count()],
            edges: vec![0; function.label_count()],
            in_memory: FxHashMap::default(),
            excess_carries: 0,
            position: 0,
        };
        variables.name(function);
        variables.locate(function, Function::BODY, Function::BODY);
        variables.gather(function, Function::BODY, &mut Vec::new());
        variables.keep_to_budget();
        variables
    }

    pub fn count(&self) -> usize {
        self.facts.len()
    }

    pub fn ty(&self, variable: Variable) -> Type {
        self.facts[variable.0 as usize].ty
    }

    /// The variable that a load or store of a slot means, if the slot is promoted.
    pub fn accessed_by(&self, function: &Function, value: Value) -> Option<Variable> {
        let (slot, index, _) = local_access(function, value)?;
        self.promoted[slot.index()].then(|| Some(self.by_word[&(slot, index?)]))?
    }

    /// The variables of a slot, if it is promoted.
    pub fn of_slot(&self, slot: Slot) -> Option<&[Variable]> {
        self.promoted[slot.index()].then(|| &self.by_slot[slot.index()][..])
    }

    pub fn carried(&self, body: Region) -> &[Variable] {
        &self.carried[body.index()]
    }

    /// The variables of a subgroup loop, or of the rest of the function, that stay in memory. None of them is carried.
    pub fn in_memory(&self, owner: Region) -> &[Variable] {
        self.in_memory.get(&owner).map_or(&[], Vec::as_slice)
    }

    /// A slot is promoted if its indices are constant and no two accesses overlap in part.
    fn name(&mut self, function: &Function) {
        function.walk(Function::BODY, &mut |node| {
            let Node::Inst(value) = node else { return };
            let Some((slot, index, ty)) = local_access(function, *value) else { return };
            let Some(index) = index else { return self.promoted[slot.index()] = false };
            let variable = *self.by_word.entry((slot, index)).or_insert_with(|| {
                self.facts.push(Facts {
                    ty,
                    first: u32::MAX,
                    last: 0,
                    last_load: 0,
                    born_in: None,
                    owner: None,
                    accesses: 0,
                    carries: 0,
                    in_memory: false,
                });
                let variable = Variable(self.facts.len() as u32 - 1);
                self.by_slot[slot.index()].push(variable);
                variable
            });
            let own = self.ty(variable);
            self.promoted[slot.index()] &= own.words() == ty.words() && (own == Type::Bool) == (ty == Type::Bool);
        });
        for (&(slot, index), &variable) in &self.by_word {
            if self.ty(variable).words() == 2 && self.by_word.contains_key(&(slot, index.wrapping_add(1))) {
                self.promoted[slot.index()] = false;
            }
        }
    }

    /// The variables that an instruction reads or writes, and whether it writes.
    fn touched(&self, function: &Function, value: Value) -> (smallvec::SmallVec<[Variable; 4]>, bool) {
        match function.inst(value).op {
            Op::Forget(slot) => (self.of_slot(slot).unwrap_or_default().into(), true),
            op => (self.accessed_by(function, value).into_iter().collect(), matches!(op, Op::StoreLocal(_))),
        }
    }

    fn locate(&mut self, function: &Function, region: Region, owner: Region) {
        let start = self.position;
        for node in function.nodes(region) {
            self.position += 1;
            if let Node::Inst(value) = node {
                let (touched, writes) = self.touched(function, *value);
                for variable in touched {
                    let facts = &mut self.facts[variable.0 as usize];
                    if facts.first == u32::MAX {
                        (facts.first, facts.born_in) = (self.position, writes.then_some(region));
                        facts.owner = Some(owner);
                    }
                    facts.owner.take_if(|first| *first != owner);
                    facts.accesses += 1;
                    facts.last = self.position;
                    if !writes {
                        facts.last_load = self.position;
                    }
                }
            } else if let Node::Jump { label, .. } = node {
                self.edges[label.index()] += 1;
            } else if let Some(body) = node.body() {
                self.locate(function, body, if matches!(node, Node::Subgroups { .. }) { body } else { owner });
            }
        }
        self.spans[region.index()] = (start, self.position);
    }

    /// Gives the variables that change in a region. `loops` holds the starts of the enclosing loops.
    fn gather(&mut self, function: &Function, region: Region, loops: &mut Vec<u32>) -> Vec<Variable> {
        let mut changed = Vec::new();
        for node in function.nodes(region) {
            if let Node::Inst(value) = node {
                let (touched, writes) = self.touched(function, *value);
                changed.extend(touched.into_iter().filter(|_| writes));
            }
            let Some(body) = node.body() else { continue };
            let span = self.spans[body.index()];
            let outer = loops.len();
            loops.extend(matches!(node, Node::Loop(_)).then_some(span.0));
            let mut inner = self.gather(function, body, loops);
            let edges = match node {
                Node::Block { label, .. } => Some(self.edges[label.index()].max(1)),
                Node::Loop(_) => Some(LOOP_EDGES),
                _ => None,
            };
            if let Some(edges) = edges {
                inner.sort_unstable();
                inner.dedup();
                inner.retain(|&variable| self.may_be_read(variable, span, loops) && self.carry(variable, edges));
                self.carried[body.index()] = inner.clone();
            }
            loops.truncate(outer);
            changed.append(&mut inner);
        }
        changed
    }

    fn is_over_budget(&self) -> bool {
        self.excess_carries > FREE_CARRIES + u64::from(self.position) / NODES_PER_CARRY
    }

    /// Counts the carries of a variable along some edges, and gives whether it is still a value.
    fn carry(&mut self, variable: Variable, edges: u32) -> bool {
        let index = variable.0 as usize;
        if self.facts[index].in_memory {
            return false;
        }
        self.excess_carries -= self.facts[index].excess_carries();
        self.facts[index].carries += u64::from(edges);
        self.excess_carries += self.facts[index].excess_carries();
        if self.facts[index].is_hopeless() && self.is_over_budget() {
            self.keep_in_memory(variable);
        }
        !self.facts[index].in_memory
    }

    /// Memory inside a subgroup loop is not that outside it, so a variable that is used in both stays a value.
    fn keep_in_memory(&mut self, variable: Variable) {
        let facts = &mut self.facts[variable.0 as usize];
        let Some(owner) = facts.owner.filter(|_| !facts.in_memory) else { return };
        facts.in_memory = true;
        self.excess_carries -= facts.excess_carries();
        self.in_memory.entry(owner).or_default().push(variable);
    }

    fn keep_to_budget(&mut self) {
        if self.is_over_budget() {
            let mut by_cost: Vec<Variable> = (0..self.facts.len() as u32).map(Variable).collect();
            by_cost.sort_by_key(|variable| {
                let facts = &self.facts[variable.0 as usize];
                facts.excess_carries().div_ceil(facts.accesses.max(1))
            });
            while let Some(costliest) = by_cost.pop().filter(|_| self.is_over_budget()) {
                self.keep_in_memory(costliest);
            }
        }
        if !self.in_memory.is_empty() {
            for carried in &mut self.carried {
                carried.retain(|variable| !self.facts[variable.0 as usize].in_memory);
            }
        }
    }

    /// Whether a load may see a store that is inside `span`, after the span ends or starts again.
    fn may_be_read(&self, variable: Variable, span: (u32, u32), loops: &[u32]) -> bool {
        let facts = &self.facts[variable.0 as usize];
        // A variable that is first set in a region, and used only there, carries nothing into or out of it.
        let birth = facts.born_in.filter(|region| facts.last <= self.spans[region.index()].1).map(|_| facts.first);
        if birth.is_some_and(|birth| span.0 < birth) {
            return false;
        }
        let around = loops.get(loops.partition_point(|&start| birth.is_some_and(|birth| start <= birth)));
        facts.last_load > around.copied().unwrap_or(span.1)
    }
}
