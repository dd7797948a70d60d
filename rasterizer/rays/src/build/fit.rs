//! Fills the leaves of a tree from the geometries, and computes all its boxes and links.
//!
//! It needs only each node's children and each record's indices, and checks both: an update finds them in memory that
//! the application may have overwritten.

use super::instance;
use crate::bounds::{Bounds, MARGIN};
use crate::geometry::Source;
use crate::layout::{Child, Kind, Link, Node, OPAQUE_GEOMETRY, Tail, TreeMut};

/// The leaves that one thread fills at a time.
const GRAIN: usize = 512;

struct Leaf {
    child: Child,
    parent: Link,
    bounds: Bounds,
}

/// The box around a triangle.
#[inline]
pub fn around([a, b, c]: [[f32; 3]; 3]) -> Bounds {
    Bounds::of_point(a).union(Bounds::of_point(b)).union(Bounds::of_point(c))
}

/// `None` if the tree is not well formed.
pub fn fit(tree: TreeMut, source: Source) -> Option<()> {
    let TreeMut { kind, header, nodes, mut records } = tree;
    let mut leaves = list_leaves(nodes, kind, records.len() / kind.record_words())?;

    // The leaves are in the order of their records, so each run of them has its own part of those.
    let runs: Vec<_> = (leaves.chunks_mut(GRAIN))
        .map(|run| {
            let words = run.iter().map(|leaf| leaf.child.count() * kind.record_words()).sum::<usize>();
            Some((run, records.split_off_mut(..words)?))
        })
        .collect::<Option<_>>()?;
    swrast_pool::for_each_item(runs, |(run, mut records)| {
        for leaf in run {
            let rows;
            (rows, records) = records.split_at_mut(leaf.child.count() * kind.record_words());
            leaf.bounds = fill(kind, leaf, rows, source).padded(MARGIN);
        }
    });

    for leaf in &leaves {
        nodes[leaf.parent.node()].set_bounds(leaf.parent.slot(), leaf.bounds);
    }
    // Children come after their parents, so this goes from the bottom up.
    for index in (0..nodes.len()).rev() {
        for (slot, child) in nodes[index].children.into_iter().enumerate().filter(|(_, child)| child.is_node()) {
            let inner = &mut nodes[child.0 as usize];
            inner.parent = Link::new(index, slot);
            let bounds = inner.bounds();
            nodes[index].set_bounds(slot, bounds);
        }
    }
    header.bounds = nodes.first().map_or(Bounds::EMPTY, Node::bounds);
    Some(())
}

/// Empties the boxes of the nodes, and gives their leaves, if those hold each of the records once.
fn list_leaves(nodes: &mut [Node], kind: Kind, records: usize) -> Option<Vec<Leaf>> {
    let (count, mut leaves) = (nodes.len(), Vec::new());
    for (index, node) in nodes.iter_mut().enumerate() {
        *node = Node::new(node.children);
        for (slot, child) in node.children.into_iter().enumerate() {
            if child.is_leaf() && child.count() <= kind.leaf_size() && leaves.len() < records {
                leaves.push(Leaf { child, parent: Link::new(index, slot), bounds: Bounds::EMPTY });
            } else if child != Child::NONE && !(index + 1..count).contains(&(child.0 as usize)) {
                return None;
            }
        }
    }
    leaves.sort_unstable_by_key(|leaf| leaf.child.start());
    let end = leaves.iter().try_fold(0, |end, leaf| (leaf.child.start() == end).then(|| end + leaf.child.count()))?;
    (end == records).then_some(leaves)
}

/// Writes the rows of a leaf, and gives the box around its primitives.
fn fill(kind: Kind, leaf: &Leaf, rows: &mut [u32], source: Source) -> Bounds {
    let (count, mut all) = (leaf.child.count(), Bounds::EMPTY);
    for position in 0..count {
        let tail = |row: Tail| row.index(kind, count, position);
        let (geometry, primitive) = (rows[tail(Tail::Geometry)] & !OPAQUE_GEOMETRY, rows[tail(Tail::Primitive)]);
        let is_opaque = source.geometries().get(geometry as usize).is_some_and(|it| it.is_opaque);
        rows[tail(Tail::Geometry)] = if is_opaque { geometry | OPAQUE_GEOMETRY } else { geometry };
        rows[tail(Tail::Parent)] = leaf.parent.0;
        all = all.union(match kind {
            Kind::Triangles => {
                let triangle = source.triangle(geometry, primitive);
                let vertices = triangle.unwrap_or([[f32::from_bits(0x7fc0_0000); 3]; 3]);
                for (row, coordinate) in vertices.as_flattened().iter().enumerate() {
                    rows[row * count + position] = coordinate.to_bits();
                }
                triangle.map_or(Bounds::EMPTY, around)
            }
            Kind::Boxes => source.aabb(geometry, primitive),
            Kind::Instances => {
                let (instance, bounds) = instance::place(source.instance(geometry, primitive));
                rows[..kind.data_words()].copy_from_slice(bytemuck::cast_slice(&[instance]));
                bounds
            }
        });
    }
    all
}
