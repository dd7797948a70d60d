//! Finds the branches to calls that a loop takes in every iteration or in none, such as the one for a storage image
//! whose view has an unexpected format.
//!
//! A call leaves no vector in its register, so even one that is never made has the loop's values spilled around it. A
//! copy of the loop for when none of these branches is taken has neither the tests nor the spills.

use rustc_hash::FxHashSet;

use crate::{Effect, Function, Loop, Node, Op, Region, Value, Values};

/// The conditions from outside the loop under which it makes calls. There are none if it may make a call without one,
/// which would leave little to gain, or if its subgroups take turns.
pub(super) fn conditions(function: &Function, inner: &Loop) -> Values {
    let mut inside: FxHashSet<Value> = inner.params.iter().copied().collect();
    function.walk(inner.body, &mut |node| {
        inside.extend(function.definitions(node));
        if let Node::Loop(nested) = node {
            inside.extend(&nested.params);
        }
    });
    let mut found = Values::new();
    if search(function, inner.body, None, &inside, &mut found).is_none() {
        found.clear();
    }
    found
}

/// `guard` is the condition of the branch that the region is the arm of, if it comes from outside.
fn search(
    function: &Function,
    region: Region,
    guard: Option<Value>,
    inside: &FxHashSet<Value>,
    found: &mut Values,
) -> Option<()> {
    for node in function.nodes(region) {
        match *node {
            Node::Subgroups { .. } => return None,
            Node::If { condition, body } => {
                search(function, body, Some(condition).filter(|it| !inside.contains(it)), inside, found)?;
            }
            Node::Inst(value) => match function.inst(value).op {
                Op::Barrier | Op::Call { effect: Effect::Pools, .. } => return None,
                Op::Call { .. } if !found.contains(&guard?) => found.push(guard?),
                _ => {}
            },
            _ => node.body().map_or(Some(()), |body| search(function, body, None, inside, found))?,
        }
    }
    Some(())
}
