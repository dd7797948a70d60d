//! Visits the leaves of one tree that a ray meets, the nearer child first.
//!
//! The order of a node's children depends on the ray's line and start alone. So a walk can be taken up again at any
//! leaf: the stack is what the nodes above that leaf have after the path to it.

use std::mem::MaybeUninit;

use swrast_simd::{F32x8, I32x8, Simd};

use super::ray::Slabs;
use crate::layout::{Child, Kind, Link, MAX_DEPTH, Node, Tail, Tree, WIDTH};

/// A child that is yet to be visited, below the key by which it is ordered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry(u64);

impl Entry {
    #[inline(always)]
    fn new(node: &Node, keys: &[i32; WIDTH], slot: u32) -> Self {
        let slot = slot as usize % WIDTH;
        Self(u64::from(keys[slot] as u32) << 32 | u64::from(node.children[slot].0))
    }

    #[inline(always)]
    fn child(self) -> Child {
        Child(self.0 as u32)
    }
}

/// The bits of a key that hold the child's slot, and so make it unique. The others are those of its distance.
const SLOT_BITS: u32 = WIDTH as u32 - 1;

#[inline(always)]
fn keys<S: Simd>(distances: I32x8<S>) -> [i32; WIDTH] {
    (distances & !(SLOT_BITS as i32) | I32x8::INDEX).to_array()
}

/// Room for a walk. It is apart from the rest, so that the rest can stay in registers.
pub type Stack = [MaybeUninit<Entry>; MAX_DEPTH * WIDTH];

pub const NEW_STACK: Stack = [MaybeUninit::uninit(); _];

pub struct Walk<'a, S> {
    nodes: &'a [Node],
    slabs: Slabs<S>,
    stack: &'a mut Stack,
    /// The entries below this are set.
    height: usize,
    /// A sound tree is done before these are used up. A damaged one may have circles.
    pub steps: u32,
}

impl<'a, S: Simd> Walk<'a, S> {
    /// A walk from the root.
    #[inline(always)]
    pub fn new(tree: &Tree<'a>, slabs: Slabs<S>, stack: &'a mut Stack) -> Self {
        stack[0].write(Entry(Child::ROOT.0.into()));
        Self { nodes: tree.nodes, slabs, stack, height: 1, steps: (tree.nodes.len() + tree.primitives()) as u32 }
    }

    /// Makes a new walk go on after `leaf`, which an earlier one of the same ray came to with `steps` left.
    #[inline(always)]
    pub fn skip_to(&mut self, tree: &Tree, kind: Kind, leaf: Child, steps: u32, t_max: f32) {
        (self.height, self.steps) = (0, steps.min(self.steps));
        let Some(rows) = tree.rows(kind, leaf) else { return };
        let (mut path, mut depth) = ([Link::NONE; MAX_DEPTH], 0);
        let mut link = Link(rows[Tail::Parent.index(kind, leaf.count(), 0)]);
        while depth < MAX_DEPTH
            && let Some(node) = self.nodes.get(link.node())
        {
            (path[depth], link) = (link, node.parent);
            depth += 1;
        }
        for link in path[..depth].iter().rev() {
            let node = &self.nodes[link.node()];
            let (mut hits, distances) = self.slabs.test(node, F32x8::splat(t_max));
            let (keys, floor) = (keys(distances), self.height);
            let taken = Entry::new(node, &keys, link.slot() as u32);
            while hits != 0 {
                let entry = Entry::new(node, &keys, hits.trailing_zeros());
                hits &= hits - 1;
                if entry > taken {
                    // SAFETY: each of at most `MAX_DEPTH` nodes adds fewer than `WIDTH` entries to an empty stack.
                    unsafe { self.insert(entry, floor) };
                }
            }
        }
    }

    /// Adds an entry to those from `floor` up, which are sorted with the nearest on top.
    ///
    /// # Safety
    /// The stack is not full.
    #[inline(always)]
    unsafe fn insert(&mut self, entry: Entry, floor: usize) {
        let mut place = self.height;
        self.height += 1;
        // SAFETY: `place` starts within the stack and only goes down, and the entries below it are set.
        unsafe {
            while place > floor && self.stack.get_unchecked(place - 1).assume_init() < entry {
                *self.stack.get_unchecked_mut(place) = *self.stack.get_unchecked(place - 1);
                place -= 1;
            }
            self.stack.get_unchecked_mut(place).write(entry);
        }
    }

    /// The next leaf whose box the ray enters by `t_max`, which is not negative.
    #[inline(always)]
    pub fn next_leaf(&mut self, t_max: f32) -> Option<Child> {
        let (limit, t_max) = (Entry(u64::from(t_max.to_bits() | SLOT_BITS) << 32 | 0xffff_ffff), F32x8::splat(t_max));
        loop {
            self.height = self.height.checked_sub(1)?;
            // SAFETY: this entry was below the height, so it is within the stack and set.
            let entry = unsafe { self.stack.get_unchecked(self.height).assume_init() };
            if entry > limit {
                continue;
            }
            let mut child = entry.child();
            loop {
                self.steps = self.steps.checked_sub(1)?;
                // A leaf's flag puts it beyond the nodes.
                let Some(node) = self.nodes.get(child.0 as usize) else {
                    if child.is_leaf() {
                        return Some(child);
                    }
                    break;
                };
                let (hits, distances) = self.slabs.test(node, t_max);
                if hits == 0 {
                    break;
                }
                let (first, mut others) = (hits.trailing_zeros(), hits & (hits - 1));
                if others == 0 {
                    child = node.children[first as usize % WIDTH];
                    continue;
                }

                // Go on with the nearest, and leave the others on the stack.
                let (keys, floor) = (keys(distances), self.height);
                if floor + WIDTH > self.stack.len() {
                    return None;
                }
                let mut nearest = Entry::new(node, &keys, first);
                while others != 0 {
                    let entry = Entry::new(node, &keys, others.trailing_zeros());
                    others &= others - 1;
                    // SAFETY: there is room for all children of this node.
                    unsafe { self.insert(entry.max(nearest), floor) };
                    nearest = entry.min(nearest);
                }
                child = nearest.child();
            }
        }
    }
}
