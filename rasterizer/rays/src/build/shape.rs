//! Decides which children each node has, from the top down.
//!
//! A node starts with all its primitives in one child, and splits its largest child until it has eight or only leaves.

use swrast_state::cancellation::Cancellation;

use super::split::{Group, Item};
use crate::layout::{Child, MAX_DEPTH, WIDTH};

/// From this depth on groups are simply halved, which brings any number of primitives down to a leaf in time.
const HALVING_DEPTH: usize = MAX_DEPTH - 12;
/// The children of a node with more primitives than this are shaped in parallel.
const PARALLEL_ITEMS: usize = 2048;

/// The children of each node.
type Shape = Vec<[Child; WIDTH]>;

#[derive(Clone, Copy)]
struct Shaper<'a> {
    leaf_size: usize,
    cancellation: &'a Cancellation,
}

/// Gives the nodes in depth-first order, and puts the items in the order of their records.
pub fn decide(items: &mut [Item], leaf_size: usize, cancellation: &Cancellation) -> Shape {
    let mut shape = Shape::new();
    if !items.is_empty() {
        Shaper { leaf_size, cancellation }.add_node(Group::new(items, 0), 0, &mut shape);
    }
    shape
}

impl Shaper<'_> {
    /// Appends a node and all that are below it.
    fn add_node(self, group: Group, depth: usize, shape: &mut Shape) {
        let (index, is_large) = (shape.len(), group.len() > PARALLEL_ITEMS);
        shape.push([Child::NONE; WIDTH]);
        if is_large && self.cancellation.is_requested() {
            return;
        }
        let mut inner = Vec::new();
        for (slot, group) in self.divide(group, depth).into_iter().enumerate() {
            if group.len() <= self.leaf_size {
                shape[index][slot] = Child::leaf(group.start, group.len());
            } else if is_large {
                inner.push((slot, group));
            } else {
                shape[index][slot] = Child(shape.len() as u32);
                self.add_node(group, depth + 1, shape);
            }
        }
        if inner.is_empty() {
            return;
        }

        // Each subtree numbers its nodes from zero, and is renumbered as it is appended.
        let mut subtrees: Vec<(usize, Shape)> = inner.iter().map(|&(slot, _)| (slot, Shape::new())).collect();
        swrast_pool::for_each_item(inner.into_iter().zip(&mut subtrees), |((_, group), (_, subtree))| {
            self.add_node(group, depth + 1, subtree);
        });
        for (slot, subtree) in subtrees {
            let first = shape.len() as u32;
            let moved = |child: Child| if child.is_node() { Child(child.0 + first) } else { child };
            shape[index][slot] = Child(first);
            shape.extend(subtree.into_iter().map(|children| children.map(moved)));
        }
    }

    /// The groups of a node's children.
    fn divide(self, group: Group<'_>, depth: usize) -> Vec<Group<'_>> {
        let halves = depth >= HALVING_DEPTH;
        let size = |group: &Group| if halves { group.len() as f32 } else { group.area };
        let mut groups = Vec::with_capacity(WIDTH);
        groups.push(group);
        while groups.len() < WIDTH {
            let too_many = (0..groups.len()).filter(|&index| groups[index].len() > self.leaf_size);
            let larger = |a: usize, b: usize| {
                if (size(&groups[b]), groups[b].len()) > (size(&groups[a]), groups[a].len()) { b } else { a }
            };
            let Some(largest) = too_many.reduce(larger) else { break };
            let group = groups.swap_remove(largest);
            groups.extend(if halves { group.halve(self.leaf_size) } else { group.split(self.leaf_size) });
        }
        groups
    }
}
