//! Works out a primitive's edge functions and interpolation planes.

use swrast_state::fragment::Linear;
use swrast_state::raster::{BiasRepresentation, DepthBias, MAX_SAMPLES, SUBPIXEL_BITS};

use super::DepthFormat;
use crate::binning::{Corner, Entry, Form, Group, Output, Projected, doubled_area};
use crate::bounds::Bounds;
use crate::plan::{PIXEL, Samples};

/// The most edges that a primitive has.
pub(super) const EDGES: usize = 4;
/// An edge function this far from zero keeps its sign across a tile.
const FAR: i64 = 1 << 30;
/// The area in pixels from which it pays to test the corners of the bounds against the edges.
const CLASSIFIED_AREA: u32 = 128;

/// The triangle or parallelogram of an entry.
pub(super) struct Outline {
    pub(super) corners: [Corner; 3],
    /// Twice the signed area of the three corners, in subpixels. Never zero.
    pub(super) area: i64,
    pub(super) parallelogram: bool,
    pub(super) id: u32,
}

/// Functions of the pixel that are all at least zero where a sample is covered. They count pixels from the first quad
/// of the bounds.
pub(super) struct Edges {
    pub(super) per_column: [i32; EDGES],
    pub(super) per_row: [i32; EDGES],
    /// The values for each sample of the first pixel.
    pub(super) start: [[i32; EDGES]; MAX_SAMPLES],
    /// How many edges there are. The others are zero everywhere.
    pub(super) count: usize,
    /// Whether every sample within the bounds is known to be covered.
    pub(super) covers_all: bool,
}

impl Outline {
    #[inline(always)]
    pub(super) fn new(output: &Output, group: &Group, entry: &Entry) -> Self {
        let (corners, id) = if entry.form == Form::Triangle {
            let vertices = &output.projected[group.projected as usize..];
            let corner = |index: usize| {
                let Projected { position, inverse_w, depth } = vertices[entry.corners[index] as usize];
                let weight = |vertex: usize| if index == vertex { inverse_w } else { 0.0 };
                Corner { position, values: [weight(1), weight(2), inverse_w, depth] }
            };
            ([corner(0), corner(1), corner(2)], entry.item)
        } else {
            let shape = &output.shapes[entry.item as usize];
            (shape.corners, shape.id)
        };
        let area = doubled_area([corners[0].position, corners[1].position, corners[2].position]);
        Self { corners, area, parallelogram: entry.form.is_parallelogram(), id }
    }

    /// The first corner, in pixels from the centre of the pixel at `origin`.
    #[inline(always)]
    pub(super) fn anchor(&self, origin: [u16; 2]) -> [f32; 2] {
        let along = |axis: usize| {
            (self.corners[0].position[axis] - i32::from(origin[axis]) * PIXEL - PIXEL / 2) as f32 * (1.0 / PIXEL as f32)
        };
        [along(0), along(1)]
    }
}

impl Edges {
    #[inline(always)]
    pub(super) fn blank(count: usize) -> Self {
        let start = [[0; EDGES]; MAX_SAMPLES];
        Self { per_column: [0; EDGES], per_row: [0; EDGES], start, count, covers_all: false }
    }

    /// Gives nothing if the outline is found to miss the bounds.
    #[inline(always)]
    pub(super) fn new(outline: &Outline, bounds: Bounds, samples: &Samples) -> Option<Self> {
        let origin = [i32::from(bounds.min[0] & !1) * PIXEL, i32::from(bounds.min[1] & !1) * PIXEL];
        let relative = |corner: &Corner| [corner.position[0] - origin[0], corner.position[1] - origin[1]];
        let [first, second, third] = &outline.corners;
        let (a, b, d) = if outline.area > 0 {
            (relative(first), relative(second), relative(third))
        } else {
            (relative(first), relative(third), relative(second))
        };
        let mut edges = Self::blank(3 + usize::from(outline.parallelogram));
        // The bounds of an upright rectangle are the very pixels that it covers.
        if outline.parallelogram && samples.is_single() && (a[0], a[1]) == (d[0], b[1]) {
            return Some(Self { covers_all: true, ..edges });
        }
        edges.set(0, a, b, samples);
        edges.set(1, d, a, samples);
        if outline.parallelogram {
            let c = [b[0] + d[0] - a[0], b[1] + d[1] - a[1]];
            edges.set(2, b, c, samples);
            edges.set(3, c, d, samples);
        } else {
            edges.set(2, b, d, samples);
        }
        (bounds.area() < CLASSIFIED_AREA || edges.classify(bounds, samples.count.into())).then_some(edges)
    }

    /// Sets up the edge between two corners that run clockwise. A sample on it is covered if it is a top or left edge.
    #[inline(always)]
    fn set(&mut self, edge: usize, from: [i32; 2], to: [i32; 2], samples: &Samples) {
        let (a, b) = (from[1] - to[1], to[0] - from[0]);
        (self.per_column[edge], self.per_row[edge]) = (a, b);
        let excluded = a < 0 || (a == 0 && b <= 0);
        let (a, b) = (i64::from(a), i64::from(b));
        let constant = -(a * i64::from(from[0]) + b * i64::from(from[1])) - i64::from(excluded);
        // Pixels are whole multiples of a subpixel apart, so dropping the fraction changes no sign.
        let at = |[x, y]: [u8; 2]| {
            ((constant + a * i64::from(x) + b * i64::from(y)) >> SUBPIXEL_BITS).clamp(-FAR, FAR) as i32
        };
        self.start[0][edge] = at(samples.positions[0]);
        for sample in 1..usize::from(samples.count).min(MAX_SAMPLES) {
            self.start[sample][edge] = at(samples.positions[sample]);
        }
    }

    /// Notes whether the bounds lie wholly inside, and says whether any of them may.
    #[inline(always)]
    fn classify(&mut self, bounds: Bounds, samples: usize) -> bool {
        let first = [i32::from(bounds.min[0] & 1), i32::from(bounds.min[1] & 1)];
        let last = [first[0] + bounds.size()[0] as i32 - 1, first[1] + bounds.size()[1] as i32 - 1];
        let (mut lowest, mut highest) = (0, 0);
        for edge in 0..EDGES {
            let (a, b) = (self.per_column[edge], self.per_row[edge]);
            let (across, down) = ([a * first[0], a * last[0]], [b * first[1], b * last[1]]);
            let [low, high] = self.start_range(edge, samples);
            lowest |= low + across[0].min(across[1]) + down[0].min(down[1]);
            highest |= high + across[0].max(across[1]) + down[0].max(down[1]);
        }
        self.covers_all = lowest >= 0;
        highest >= 0
    }

    /// The smallest and largest value of an edge over the samples of the first pixel.
    #[inline(always)]
    pub(super) fn start_range(&self, edge: usize, samples: usize) -> [i32; 2] {
        let mut range = [self.start[0][edge]; 2];
        for start in &self.start[1..samples] {
            range = [range[0].min(start[edge]), range[1].max(start[edge])];
        }
        range
    }
}

/// The change of each linear value from one pixel to the next, and from one row to the next.
#[inline(always)]
pub(crate) fn gradients([first, second, third]: &[Corner; 3], doubled_area: i64) -> [[f32; 4]; 2] {
    let scale = PIXEL as f32 / doubled_area as f32;
    let side = |corner: &Corner, axis: usize| (corner.position[axis] - first.position[axis]) as f32 * scale;
    let (x1, y1, x2, y2) = (side(second, 0), side(second, 1), side(third, 0), side(third, 1));
    let (mut ddx, mut ddy) = ([0.0; 4], [0.0; 4]);
    for index in 0..4 {
        let (rise1, rise2) = (second.values[index] - first.values[index], third.values[index] - first.values[index]);
        ddx[index] = rise1 * y2 - rise2 * y1;
        ddy[index] = rise2 * x1 - rise1 * x2;
    }
    [ddx, ddy]
}

/// The depth bias of a triangle with these depths at its corners and these gradients.
#[inline(always)]
pub(crate) fn depth_bias(bias: &DepthBias, format: DepthFormat, depths: [f32; 3], [ddx, ddy]: [[f32; 4]; 2]) -> f32 {
    const DEPTH: usize = Linear::Depth as usize;
    let unit = match (bias.representation, format.largest) {
        (BiasRepresentation::Float, _) => 1.0,
        // One step of 24 bits is also the step of a float near 1, and can be lost in rounding.
        (_, Some(largest)) if !bias.exact && largest > u16::MAX.into() => 2.0 / largest,
        (_, Some(largest)) => 1.0 / largest,
        (BiasRepresentation::LeastRepresentableValueForceUnorm, None) => f32::EPSILON / 2.0,
        (BiasRepresentation::LeastRepresentableValueFormat, None) => {
            let farthest = depths[0].abs().max(depths[1].abs()).max(depths[2].abs());
            f32::from_bits(farthest.to_bits() & f32::INFINITY.to_bits()) * f32::EPSILON
        }
    };
    let offset = ddx[DEPTH].abs().max(ddy[DEPTH].abs()) * bias.slope + unit * bias.constant;
    if bias.clamp > 0.0 {
        offset.min(bias.clamp)
    } else if bias.clamp < 0.0 {
        offset.max(bias.clamp)
    } else {
        offset
    }
}
