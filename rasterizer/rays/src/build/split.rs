//! Splits a group of primitives in two, where the surface area heuristic over a few bins on each axis is least.
//!
//! A box is one vector here: its least corner in lanes 0 to 2, and its greatest corner negated in lanes 4 to 6. So the
//! union of two is their minimum. Lanes 3 and 7 mean nothing.

use bytemuck::{Pod, Zeroable};
use swrast_simd::{F32x8, I32x8, Simd, dispatch};

use crate::bounds::Bounds;

const MAX_BINS: usize = 16;
/// The items that one thread sorts into bins at a time.
const GRAIN: usize = 16384;
const EMPTY: [f32; 8] = [f32::INFINITY; 8];

/// A primitive with its box.
#[repr(C, align(32))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Item {
    min: [f32; 3],
    pub geometry: u32,
    negated_max: [f32; 3],
    pub primitive: u32,
}

impl Item {
    pub fn new(bounds: Bounds, geometry: u32, primitive: u32) -> Self {
        Self { min: bounds.min, geometry, negated_max: bounds.max.map(|it| -it), primitive }
    }

    /// The indices are left out: as floats they are denormals, on which some CPUs are very slow.
    #[inline(always)]
    fn corners<S: Simd>(&self) -> F32x8<S> {
        (I32x8::<S>::from_array(bytemuck::cast(*self)) & I32x8::from_array([-1, -1, -1, 0, -1, -1, -1, 0])).bitcast()
    }
}

#[inline(always)]
fn swap_corners<S: Simd>(corners: F32x8<S>) -> F32x8<S> {
    corners.permute(I32x8::INDEX ^ 4)
}

/// Twice the centre of a box, as a box. It is NaN for an empty one.
#[inline(always)]
fn centre<S: Simd>(corners: F32x8<S>) -> F32x8<S> {
    corners - swap_corners(corners)
}

/// Half the surface of a box.
#[inline(always)]
fn area<S: Simd>(corners: F32x8<S>) -> f32 {
    let [x, y, z, ..] = (corners + swap_corners(corners)).min(F32x8::ZERO).to_array();
    x * y + y * z + z * x
}

/// The primitives below one child.
pub struct Group<'a> {
    items: &'a mut [Item],
    /// The index of the first among all.
    pub start: usize,
    /// That of the box around them.
    pub area: f32,
    /// The box around their doubled centres.
    centres: [f32; 8],
}

/// Says which bin a centre is in, on each axis.
#[derive(Clone, Copy)]
struct Grid {
    origin: [f32; 8],
    scale: [f32; 8],
    bins: usize,
}

impl Grid {
    /// NaN goes to the first bin, so inactive primitives end up together.
    #[inline(always)]
    fn bins_of<S: Simd>(&self, corners: F32x8<S>) -> I32x8<S> {
        let scaled = (centre(corners) - F32x8::from_array(self.origin)) * F32x8::from_array(self.scale);
        scaled.clamp(F32x8::ZERO, F32x8::splat((self.bins - 1) as f32)).trunc_int()
    }
}

/// For each axis and bin, the box around its items and their number.
struct Bins {
    corners: [[[f32; 8]; MAX_BINS]; 3],
    counts: [[u32; MAX_BINS]; 3],
}

impl Bins {
    const EMPTY: Self = Self { corners: [[EMPTY; MAX_BINS]; 3], counts: [[0; MAX_BINS]; 3] };
}

/// The items in the bins before this one go to the first group.
#[derive(Clone, Copy)]
struct Plane {
    axis: usize,
    bin: usize,
}

impl<'a> Group<'a> {
    pub fn new(items: &'a mut [Item], start: usize) -> Self {
        let (area, centres) = measure(items);
        Self { items, start, area, centres }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Two groups that are not empty, from one that is larger than a leaf.
    pub fn split(self, leaf_size: usize) -> [Self; 2] {
        let bins = (4 + self.len() / 4).min(MAX_BINS);
        let extent = |axis: usize| -self.centres[axis + 4] - self.centres[axis];
        let scale = std::array::from_fn(|lane| if lane < 3 { bins as f32 / extent(lane) } else { 0.0 });
        let grid = Grid { origin: self.centres, scale, bins };
        let mut all = Bins::EMPTY;
        if self.len() <= GRAIN {
            fill_bins(self.items, &grid, &mut all);
        } else {
            let parts = swrast_pool::map(self.len().div_ceil(GRAIN), |part| {
                let mut bins = Bins::EMPTY;
                fill_bins(&self.items[part * GRAIN..self.len().min((part + 1) * GRAIN)], &grid, &mut bins);
                bins
            });
            merge_bins(&parts, &mut all);
        }
        match best_plane(&all, bins, self.len() as u32, leaf_size.ilog2()) {
            Some(plane) => {
                let middle = partition(self.items, &grid, plane);
                self.split_at(middle)
            }
            // The centres coincide, or the areas are beyond floats.
            None => self.halve(leaf_size),
        }
    }

    /// Two groups of about one size, without regard to where the primitives are.
    pub fn halve(self, leaf_size: usize) -> [Self; 2] {
        let middle = (self.len() / 2).next_multiple_of(leaf_size);
        self.split_at(middle)
    }

    fn split_at(self, middle: usize) -> [Self; 2] {
        let (first, second) = self.items.split_at_mut(middle);
        [Self::new(first, self.start), Self::new(second, self.start + middle)]
    }
}

dispatch! {
    /// The area of the box around the items, and the box around their centres.
    fn measure<S>(items: &[Item]) -> (f32, [f32; 8]) {
        let (mut all, mut centres) = (F32x8::<S>::from_array(EMPTY), F32x8::<S>::from_array(EMPTY));
        for item in items {
            all = item.corners().min(all);
            // A minimum is its second operand if the first is NaN.
            centres = centre(item.corners()).min(centres);
        }
        (area(all), centres.to_array())
    }
}

dispatch! {
    fn fill_bins<S>(items: &[Item], grid: &Grid, bins: &mut Bins) {
        let grid = *grid;
        for item in items {
            let corners = item.corners::<S>();
            let indices = grid.bins_of(corners).to_array();
            for (axis, &index) in indices[..3].iter().enumerate() {
                let bin = index as usize % MAX_BINS;
                bins.corners[axis][bin] = corners.min(F32x8::from_array(bins.corners[axis][bin])).to_array();
                bins.counts[axis][bin] += 1;
            }
        }
    }
}

dispatch! {
    fn merge_bins<S>(parts: &[Bins], all: &mut Bins) {
        for part in parts {
            for (sum, &corners) in all.corners.as_flattened_mut().iter_mut().zip(part.corners.as_flattened()) {
                *sum = F32x8::<S>::from_array(corners).min(F32x8::from_array(*sum)).to_array();
            }
            for (sum, count) in all.counts.as_flattened_mut().iter_mut().zip(part.counts.as_flattened()) {
                *sum += count;
            }
        }
    }
}

dispatch! {
    /// A leaf costs the same however full it is, so each side counts as its area times the leaves that it needs.
    fn best_plane<S>(all: &Bins, bins: usize, total: u32, leaf_bits: u32) -> Option<Plane> {
        let leaves = |count: u32| ((count + (1 << leaf_bits) - 1) >> leaf_bits) as f32;
        let (mut best, mut least) = (None, f32::INFINITY);
        for axis in 0..3 {
            let (mut areas_after, mut after) = ([0.0; MAX_BINS], F32x8::<S>::from_array(EMPTY));
            for bin in (1..bins).rev() {
                after = F32x8::from_array(all.corners[axis][bin]).min(after);
                areas_after[bin] = area(after);
            }
            let (mut before, mut count) = (F32x8::<S>::from_array(EMPTY), 0);
            for (bin, area_after) in areas_after.into_iter().enumerate().take(bins).skip(1) {
                before = F32x8::from_array(all.corners[axis][bin - 1]).min(before);
                count += all.counts[axis][bin - 1];
                let cost = area(before) * leaves(count) + area_after * leaves(total - count);
                if cost < least && count > 0 && count < total {
                    (best, least) = (Some(Plane { axis, bin }), cost);
                }
            }
        }
        best
    }
}

dispatch! {
    /// Moves the items that lie before the plane to the front, and gives their number.
    fn partition<S>(items: &mut [Item], grid: &Grid, plane: Plane) -> usize {
        let (grid, limit, mut before) = (*grid, I32x8::<S>::splat(plane.bin as i32), 0);
        for index in 0..items.len() {
            let is_before = grid.bins_of(items[index].corners::<S>()).lt(limit).bits() >> plane.axis & 1;
            // Swapping every item is faster than a branch that cannot be predicted.
            items.swap(index, before);
            before += is_before as usize;
        }
        before
    }
}
