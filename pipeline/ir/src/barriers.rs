//! Where a function's barriers are, and which values live across them.

use crate::{Function, Node, Op, Region, Value};

/// The regions that hold a barrier, at any depth.
pub struct Barriers(Vec<bool>);

impl Barriers {
    /// Looks through a function.
    pub fn new(function: &Function) -> Barriers {
        let mut barriers = Barriers(vec![false; function.region_count()]);
        barriers.search(function, Function::BODY);
        barriers
    }

    /// Whether there is a barrier in a region.
    pub fn any_in(&self, region: Region) -> bool {
        self.0[region.index()]
    }

    fn search(&mut self, function: &Function, region: Region) -> bool {
        for node in function.nodes(region) {
            let found = function.is_barrier(node) || node.body().is_some_and(|body| self.search(function, body));
            self.0[region.index()] |= found;
        }
        self.any_in(region)
    }
}

/// For each value, whether it belongs to one subgroup and a barrier may come between its definition and a use.
/// The result of a `Save` does not count, since it is a place in the frame.
pub(crate) fn outliving_values(function: &Function, barriers: &Barriers) -> Vec<bool> {
    let mut walk = Walk {
        function,
        barriers,
        births: vec![None; function.value_count()],
        outlives: vec![false; function.value_count()],
        barriers_so_far: 0,
        loops: Vec::new(),
        is_in_subgroup: false,
    };
    walk.region(Function::BODY);
    walk.outlives
}

/// Where a value is defined.
#[derive(Clone, Copy)]
struct Birth {
    barriers_before: usize,
    loops_around: usize,
}

struct Walk<'a> {
    function: &'a Function,
    barriers: &'a Barriers,
    /// For each value that belongs to one subgroup.
    births: Vec<Option<Birth>>,
    outlives: Vec<bool>,
    barriers_so_far: usize,
    /// The bodies of the enclosing loops.
    loops: Vec<Region>,
    is_in_subgroup: bool,
}

impl Walk<'_> {
    fn define(&mut self, values: &[Value]) {
        let birth = Birth { barriers_before: self.barriers_so_far, loops_around: self.loops.len() };
        for &value in values.iter().filter(|&&value| self.function.inst(value).op != Op::Save) {
            self.births[value.index()] = self.is_in_subgroup.then_some(birth);
        }
    }

    fn note_uses(&mut self, values: &[Value]) {
        for value in values {
            let Some(birth) = self.births[value.index()] else { continue };
            // A barrier later in a loop comes before this use in the next iteration.
            let is_in_loop_with_barrier =
                self.loops.get(birth.loops_around).is_some_and(|&body| self.barriers.any_in(body));
            self.outlives[value.index()] |= self.barriers_so_far > birth.barriers_before || is_in_loop_with_barrier;
        }
    }

    fn region(&mut self, region: Region) {
        let function = self.function;
        for node in function.nodes(region) {
            self.note_uses(function.uses(node));
            match *node {
                Node::Block { body, .. } | Node::If { body, .. } => self.region(body),
                Node::Loop(ref inner) => {
                    self.loops.push(inner.body);
                    self.define(&inner.params);
                    self.region(inner.body);
                    self.note_uses(if inner.repeats { &inner.nexts } else { &[] });
                    self.loops.pop();
                }
                Node::Subgroups { index, body, .. } => {
                    self.is_in_subgroup = true;
                    // After a true barrier, the index comes anew.
                    if function.has_pooled_calls(body) {
                        self.define(&[index]);
                    }
                    self.region(body);
                    self.is_in_subgroup = false;
                }
                Node::Inst(_) | Node::Jump { .. } => self.barriers_so_far += usize::from(function.is_barrier(node)),
            }
            self.define(&function.definitions(node));
        }
    }
}
