//! Restates a large or clipped primitive in terms of one tile, so that single precision is enough to interpolate it.
//!
//! The planes move to an anchor within the tile, and three new vertex records take the place of the primitive's own:
//! one at the anchor, one to its right and one below it. They are worked out in double precision, and the fragment
//! routine weighs them like any others. The anchor is where the primitive is nearest to the eye. Values change most
//! slowly there, so no pixel is reached through a value whose rounding is large beside its own derivatives.

use bytemuck::{Pod, Zeroable};
use swrast_stages::fragment::FragmentInfo;
use swrast_state::fragment::{Linear, TILE_SIZE};
use swrast_state::vertex::VertexLayout;

use super::setup::{Interpolants, Outline};
use crate::binning::PreciseCorner;
use crate::plan::{PIXEL, Samples};

const INVERSE_W: usize = Linear::InverseW as usize;
const DEPTH: usize = Linear::Depth as usize;
/// The word of a record that has the clip w.
const W: usize = 3;
/// The pixels from the first new vertex to the others. Their weights stay under a quarter across a tile, so that the
/// rounding of the records is not magnified.
const REACH: f64 = 4.0 * TILE_SIZE as f64;
/// The largest ratio of w within a tile that the records allow for.
const LARGEST_RATIO: f64 = (1 << 20) as f64;
/// The bytes of records that a queue holds.
const RECORD_BYTES: usize = 48 << 10;

/// A position in pixels from the tile's top left corner.
type Position = [f64; 2];

/// A function that is linear in the position.
#[derive(Clone, Copy)]
struct Plane {
    at_corner: f64,
    gradient: [f64; 2],
}

/// The box of an outline within a tile.
#[derive(Clone, Copy)]
struct Window {
    min: Position,
    max: Position,
}

/// A primitive's planes in one tile.
pub(super) struct Local {
    anchor: Position,
    /// Each [`Linear`].
    planes: [Plane; 4],
    /// About the smallest 1/w in the tile, and a power of two. The second and third new vertex have it.
    farthest: f64,
}

/// For each new vertex, the weights of the primitive's second and third vertex.
type Weights = [[f64; 2]; 3];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
struct Location([u32; 4]);

/// The new vertex records that queued quads refer to. They never move.
#[derive(Default)]
pub(super) struct Records {
    memory: Vec<Location>,
    /// In bytes.
    used: usize,
}

impl Plane {
    fn through([first, second, third]: [Position; 3], values: [f64; 3]) -> Self {
        let [x1, y1, x2, y2] = [second[0] - first[0], second[1] - first[1], third[0] - first[0], third[1] - first[1]];
        let (rise1, rise2, scale) = (values[1] - values[0], values[2] - values[0], 1.0 / (x1 * y2 - x2 * y1));
        let gradient = [(rise1 * y2 - rise2 * y1) * scale, (rise2 * x1 - rise1 * x2) * scale];
        Self { at_corner: values[0] - gradient[0] * first[0] - gradient[1] * first[1], gradient }
    }

    fn at(&self, [x, y]: Position) -> f64 {
        self.at_corner + self.gradient[0] * x + self.gradient[1] * y
    }

    fn highest_in(&self, window: Window) -> Position {
        [0, 1].map(|axis| if self.gradient[axis] > 0.0 { window.max[axis] } else { window.min[axis] })
    }

    fn lowest_in(&self, window: Window) -> Position {
        self.highest_in(Window { min: window.max, max: window.min })
    }

    /// Whether it may be negative, by no more than `depth`, at a sample within a window.
    fn dips_at_a_sample(&self, depth: f64, window: Window, samples: &Samples) -> bool {
        if depth <= 0.0 || self.at(self.lowest_in(window)) >= 0.0 {
            return false;
        }
        // Walk along the line on which it is zero, a pixel at a time. Samples repeat with each pixel across the line,
        // so the distance to the next one outside is a fraction, which 32 bits that wrap can hold.
        let along = usize::from(self.gradient[0].abs() > self.gradient[1].abs());
        let scale = (1u64 << u32::BITS) as f64 / self.gradient[1 - along].abs();
        let fraction = |value: f64| (value * scale) as i64 as u32;
        let (step, limit) = (fraction(-self.gradient[along]), (depth * scale) as u32);
        samples.positions[..samples.count.into()].iter().any(|sample| {
            let start = fraction(-self.at(sample.map(|subpixels| f64::from(subpixels) / f64::from(PIXEL))));
            let pixels = window.min[along] as u32..=window.max[along] as u32;
            pixels
                .map(|pixel| start.wrapping_add(step.wrapping_mul(pixel)))
                .any(|outside| outside.wrapping_sub(1) < limit)
        })
    }
}

impl Local {
    /// The planes in the tile whose first pixel is at `origin`. They do not depend on the scissor or on the shader.
    #[inline(never)]
    pub(super) fn new(outline: &Outline, precise: &[PreciseCorner; 3], origin: [u16; 2], samples: &Samples) -> Self {
        let pixels = |subpixels: f64| subpixels / f64::from(PIXEL);
        let [first, second, third] = outline
            .corners
            .map(|corner| [0, 1].map(|axis| pixels(corner.position[axis].into()) - f64::from(origin[axis])));
        let opposite =
            |second: f64, third: f64, first: f64| if outline.parallelogram { second + third - first } else { first };
        let snapped = [first, second, third, [0, 1].map(|axis| opposite(second[axis], third[axis], first[axis]))];
        let side = |pick: fn(f64, f64) -> f64| {
            [0, 1].map(|axis| {
                let farthest = snapped.iter().fold(first[axis], |found, corner| pick(found, corner[axis]));
                farthest.clamp(0.0, TILE_SIZE.into())
            })
        };
        let window = Window { min: side(f64::min), max: side(f64::max) };

        // The true corners give the true values. But snapping can let in a sample that is just outside them, where a
        // value would leave the range of the vertices, and at a horizon change its sign.
        let exact =
            [0, 1, 2].map(|index| [0, 1].map(|axis| snapped[index][axis] + pixels(precise[index].shift[axis].into())));
        let sides: &[[f64; 3]] = if outline.parallelogram {
            &[[0.0, 1.0, 0.0], [1.0, 0.0, 1.0]]
        } else {
            &[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
        };
        let strays = sides.iter().map(|&values| Plane::through(exact, values)).any(|inside| {
            let depth = snapped.iter().fold(0.0, |depth: f64, &corner| depth.max(-inside.at(corner)));
            !inside.at_corner.is_finite() || inside.dips_at_a_sample(depth, window, samples)
        });
        let corners = if strays { [first, second, third] } else { exact };
        let mut planes = [0, 1, 2, 3].map(|index| Plane::through(corners, precise.map(|corner| corner.values[index])));

        // A primitive at one depth must equal a smaller one there, whose depth is rounded in another way.
        let depths = outline.corners.map(|corner| corner.depth());
        if depths == [depths[0]; 3] {
            planes[DEPTH] = Plane { at_corner: depths[0].into(), gradient: [0.0; 2] };
        }

        let inverse_w = planes[INVERSE_W];
        let anchor = inverse_w.highest_in(window);
        let at_corners = precise.iter().fold(f64::MAX, |lowest, corner| lowest.min(corner.values[INVERSE_W]));
        let lowest = at_corners.max(inverse_w.at(inverse_w.lowest_in(window)));
        let lowest = lowest.max(inverse_w.at(anchor).abs() / LARGEST_RATIO);
        Self { anchor, planes, farthest: f64::from_bits(lowest.to_bits() & f64::INFINITY.to_bits()) }
    }

    /// The planes for the new vertices.
    pub(super) fn interpolants(&self) -> Interpolants {
        let [_, _, inverse_w, depth] = self.planes;
        let step = (self.farthest / REACH) as f32;
        Interpolants {
            origin: [0.0, 0.0, inverse_w.at(self.anchor) as f32, depth.at(self.anchor) as f32],
            ddx: [step, 0.0, inverse_w.gradient[0] as f32, depth.gradient[0] as f32],
            ddy: [0.0, step, inverse_w.gradient[1] as f32, depth.gradient[1] as f32],
            anchor: self.anchor.map(|pixels| (pixels - 0.5) as f32),
        }
    }

    /// With `b` a weight, `b / w` and `1 / w` are linear. So `b` differs from its value at the anchor by a linear
    /// function times w, which is what the fragment routine makes of the new vertices.
    fn perspective_weights(&self) -> Weights {
        let inverse_w = self.planes[INVERSE_W];
        let at_anchor = [0, 1].map(|index| self.planes[index].at(self.anchor) / inverse_w.at(self.anchor));
        let moved = |axis: usize| {
            [0, 1].map(|index| {
                let slope = self.planes[index].gradient[axis] - at_anchor[index] * inverse_w.gradient[axis];
                at_anchor[index] + slope * REACH / self.farthest
            })
        };
        [at_anchor, moved(0), moved(1)]
    }

    /// What an input with these values at the primitive's own vertices is at the new ones, with perspective and without.
    ///
    /// # Safety
    /// `originals` must be the addresses of the primitive's records.
    pub(super) unsafe fn restate(&self, values: [[f32; 3]; 3], originals: [usize; 3]) -> [[[f32; 3]; 3]; 2] {
        // SAFETY: every record starts with the four floats of its position, and is aligned.
        let w = [1, 2].map(|vertex| f64::from(unsafe { (originals[vertex] as *const f32).add(W).read() }));
        let mix = |weights: [f64; 2], component: usize| {
            let [first, second, third] = values.map(|value| f64::from(value[component]));
            (first + (second - first) * weights[0] + (third - first) * weights[1]) as f32
        };
        [self.perspective_weights(), self.linear_weights(w)]
            .map(|vertices| vertices.map(|weights| [0, 1, 2].map(|component| mix(weights, component))))
    }

    /// The weights without perspective, given the clip w of the second and third vertex.
    fn linear_weights(&self, w: [f64; 2]) -> Weights {
        let [x, y] = self.anchor;
        [[x, y], [x + REACH, y], [x, y + REACH]].map(|at| [0, 1].map(|index| self.planes[index].at(at) * w[index]))
    }
}

impl Records {
    /// Whether another primitive fits.
    #[inline(always)]
    pub(super) fn has_room(&self, layout: &VertexLayout) -> bool {
        self.used + 3 * layout.stride as usize <= RECORD_BYTES
    }

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.used = 0;
    }

    /// Makes a primitive's new vertices, with the inputs of a shader, and gives their addresses. There must be room.
    ///
    /// # Safety
    /// `originals` must be the addresses of records with this layout.
    #[inline(never)]
    pub(super) unsafe fn add(
        &mut self,
        local: &Local,
        originals: [usize; 3],
        layout: &VertexLayout,
        info: &FragmentInfo,
    ) -> [usize; 3] {
        if self.memory.is_empty() {
            let bytes = RECORD_BYTES + VertexLayout::READABLE as usize;
            self.memory = vec![Location::zeroed(); bytes / size_of::<Location>()];
        }
        let words = layout.stride as usize / 4;
        let new: &mut [u32] = &mut bytemuck::cast_slice_mut(&mut self.memory)[self.used / 4..][..3 * words];
        self.used += size_of_val(new);
        let read = |vertex: usize, word: usize| {
            assert!(word < words);
            // SAFETY: the caller vouches for records of `words` words, which are aligned, and the word is one of those.
            unsafe { (originals[vertex] as *const f32).add(word).read() }
        };

        let perspective = local.perspective_weights();
        let linear = local.linear_weights([1, 2].map(|vertex| read(vertex, W).into()));
        let mut fill = |word: usize, weights: Option<&Weights>| {
            // A flat input is the provoking vertex's, bit for bit.
            let Some(weights) = weights else { return new[word] = read(0, word).to_bits() };
            let [first, second, third] = [0, 1, 2].map(|vertex| f64::from(read(vertex, word)));
            for (vertex, weights) in weights.iter().enumerate() {
                let value = first + (second - first) * weights[0] + (third - first) * weights[1];
                new[vertex * words + word] = (value as f32).to_bits();
            }
        };
        for location in (0..u32::BITS).filter(|location| info.used_locations >> location & 1 != 0) {
            // A shader may refer to a location that the vertices lack.
            let Some(offset) = layout.locations.offset(location) else { continue };
            for component in 0..4 {
                let has = |locations: &[u32; 4]| locations[component] >> location & 1 != 0;
                let weights = has(&info.perspective).then_some(&perspective).or(has(&info.linear).then_some(&linear));
                fill(offset as usize / 4 + component, weights);
            }
        }
        for distances in [layout.clip, layout.cull] {
            (0..distances.count).for_each(|index| fill((distances.offset / 4 + index) as usize, Some(&perspective)));
        }
        if layout.shading_rate != 0 {
            fill(layout.shading_rate as usize / 4, None);
        }
        if layout.set_words != 0 {
            for word in (layout.set_words as usize / 4..).take(VertexLayout::SET_WORDS as usize) {
                (0..3).for_each(|vertex| new[vertex * words + word] = read(vertex, word).to_bits());
            }
        }
        for vertex in [1, 2] {
            new[vertex * words + W] = ((1.0 / local.farthest) as f32).to_bits();
        }
        [0, 1, 2].map(|vertex| new[vertex * words..].as_ptr() as usize)
    }
}
