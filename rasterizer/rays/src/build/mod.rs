//! Builds and updates.
//!
//! A build decides the shape of the tree from the primitives' boxes, and then fits it: it fills the leaves and computes
//! the boxes of the nodes. An update only fits. Inactive primitives stay in the tree with empty boxes, so a structure
//! always has a record for each. Work is split by the data alone, so the bytes do not depend on the threads.

mod fit;
mod instance;
mod shape;
mod split;

use bytemuck::Zeroable;
use swrast_state::cancellation::Cancellation;

use crate::bounds::Bounds;
use crate::geometry::{Geometry, Source};
use crate::layout::{Child, Header, Kind, Node, Tail, Tree, TreeMut};
use crate::{Place, TooSmall};
use split::Item;

/// The primitives that one thread reads at a time.
const GRAIN: usize = 4096;

/// The most host memory that a build or an update of this many primitives takes while it runs.
pub fn working_memory(primitives: u64) -> u64 {
    // The items, and two copies of the shape while subtrees are joined. Fitting takes less, after the items are gone.
    primitives * 3 * size_of::<Item>() as u64
}

/// Builds a structure. After a cancellation it is not one.
///
/// # Safety
/// The geometries' memory holds the primitives of each range, and each vertex up to the greatest index that is allowed.
/// Nothing else uses `target`.
pub unsafe fn build(target: Place, geometries: &[Geometry], cancellation: &Cancellation) -> Result<(), TooSmall> {
    // SAFETY: the caller vouches for the geometries and has the target to itself.
    let (source, words) = unsafe { (Source::new(geometries), target.words_mut()) };
    let (kind, count) = (source.kind(), source.count());
    let too_small = TooSmall { needed: kind.max_size(count), available: size_of_val(words) as u64 };
    if too_small.needed > too_small.available || count >= Child::MAX_PRIMITIVES {
        return Err(too_small);
    }
    words[0] = 0;
    let mut items = gather(source);
    let shape = shape::decide(&mut items, kind.leaf_size(), cancellation);
    if cancellation.is_requested() {
        return Ok(());
    }
    let tree = TreeMut::create(words, Header::new(kind, shape.len(), items.len())).ok_or(too_small)?;
    for (node, children) in tree.nodes.iter_mut().zip(shape) {
        *node = Node::new(children);
        for leaf in children.into_iter().filter(|child| child.is_leaf()) {
            let rows = &mut tree.records[leaf.start() * kind.record_words()..];
            for (position, item) in items[leaf.start()..][..leaf.count()].iter().enumerate() {
                rows[Tail::Primitive.index(kind, leaf.count(), position)] = item.primitive;
                rows[Tail::Geometry.index(kind, leaf.count(), position)] = item.geometry;
            }
        }
    }
    drop(items);
    fit::fit(tree, source).expect("a new tree is well formed");
    Ok(())
}

/// Makes `target` the structure `original`, which may be the same, with its primitives moved.
///
/// If `original` is damaged, or was built from something else, this builds afresh.
///
/// # Safety
/// As for [`build`]. Nothing else writes to `original`.
pub unsafe fn update(
    original: Place,
    target: Place,
    geometries: &[Geometry],
    cancellation: &Cancellation,
) -> Result<(), TooSmall> {
    // SAFETY: the caller vouches for the geometries and both places. Each borrow of the target ends before the next.
    unsafe {
        let source = Source::new(geometries);
        crate::copy(original, target)?;
        let matches = |tree: Tree| tree.kind == source.kind() && tree.primitives() as u64 == source.count();
        if Tree::new(target.words()).is_some_and(matches)
            && TreeMut::new(target.words_mut()).and_then(|tree| fit::fit(tree, source)).is_some()
        {
            return Ok(());
        }
        build(target, geometries, cancellation)
    }
}

/// An item for each primitive, in the application's order.
fn gather(source: Source) -> Vec<Item> {
    let (kind, mut items) = (source.kind(), vec![Item::zeroed(); source.count() as usize]);
    let mut end = 0;
    let ends: Vec<usize> = (source.geometries().iter())
        .map(|geometry| {
            end += geometry.range.count as usize;
            end
        })
        .collect();
    swrast_pool::for_each_item(items.chunks_mut(GRAIN).enumerate(), |(chunk, items)| {
        let mut geometry = ends.partition_point(|&end| end <= chunk * GRAIN);
        for (index, item) in (chunk * GRAIN..).zip(items) {
            while ends[geometry] <= index {
                geometry += 1;
            }
            let first = ends[geometry] - source.geometries()[geometry].range.count as usize;
            let (geometry, primitive) = (geometry as u32, (index - first) as u32);
            let bounds = match kind {
                Kind::Triangles => source.triangle(geometry, primitive).map_or(Bounds::EMPTY, fit::around),
                Kind::Boxes => source.aabb(geometry, primitive),
                Kind::Instances => instance::place(source.instance(geometry, primitive)).1,
            };
            *item = Item::new(bounds, geometry, primitive);
        }
    });
    items
}
