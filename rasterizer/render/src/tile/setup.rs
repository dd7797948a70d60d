//! Works out a primitive's edge functions and interpolation planes.
//!
//! An edge from `p` has the function `a * (x - p.x) + b * (y - p.y)`, where `(a, b)` is its inward normal. With corners on
//! the subpixel grid its sign is exact, and two primitives that share an edge see opposite signs. So exactly one of them
//! covers each sample, as "Basic Polygon Rasterization" demands, once a rule gives those right on the edge to one side.
//!
//! Only the sign matters, so the value at a tile's first sample is scaled down and limited to fit in 32 bits.

use swrast_simd::{F32x8, I32x8, Simd, each};
use swrast_state::fragment::Linear;
use swrast_state::raster::{BiasRepresentation, DepthBias, MAX_SAMPLES, SUBPIXEL_BITS};

use super::DepthFormat;
use crate::binning::{Corner, Entry, Form, Group, Output, PreciseCorner, Projected, doubled_area};
use crate::bounds::Bounds;
use crate::plan::{PIXEL, Samples};

/// The most edges that a primitive has.
pub(super) const EDGES: usize = 4;
/// An edge function this far from zero keeps its sign across a tile.
const FAR: i32 = 1 << 30;
/// For triangles and parallelograms, and for either winding of their corners: where the edges start, and where they
/// end, so that they run clockwise. A triangle's fourth edge has no length.
const CLOCKWISE: [[[[i32; EDGES]; 2]; 2]; 2] = [
    [[[0, 1, 2, 0], [1, 2, 0, 0]], [[0, 2, 1, 0], [2, 1, 0, 0]]],
    [[[0, 1, 3, 2], [1, 3, 2, 0]], [[0, 2, 3, 1], [2, 3, 1, 0]]],
];

/// The triangle or parallelogram of an entry.
pub(super) struct Outline<'o> {
    pub(super) corners: [Corner; 3],
    /// The same corners, if single precision is not enough.
    pub(super) precise: Option<&'o [PreciseCorner; 3]>,
    /// Twice the signed area of the three corners, in subpixels. Never zero.
    pub(super) area: i64,
    pub(super) parallelogram: bool,
    pub(super) id: u32,
}

/// The planes of a [`Primitive`](swrast_state::fragment::Primitive), which describes the fields.
pub(super) struct Interpolants {
    pub(super) origin: [f32; 4],
    pub(super) ddx: [f32; 4],
    pub(super) ddy: [f32; 4],
    pub(super) anchor: [f32; 2],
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

impl<'o> Outline<'o> {
    #[inline(always)]
    pub(super) fn new(output: &'o Output, group: &Group, entry: &Entry) -> Self {
        let (corners, precise, id) = if entry.form == Form::Triangle {
            let vertices = &output.projected[group.projected as usize..];
            let corner = |index: usize| {
                let Projected { position, inverse_w, depth } = vertices[entry.corners[index] as usize];
                let weight = |vertex: usize| if index == vertex { inverse_w } else { 0.0 };
                Corner { position, values: [weight(1), weight(2), inverse_w, depth] }
            };
            ([corner(0), corner(1), corner(2)], None, entry.item)
        } else {
            let shape = &output.shapes[entry.item as usize];
            (shape.corners, output.precise.get(shape.precise as usize), shape.id)
        };
        let area = doubled_area([corners[0].position, corners[1].position, corners[2].position]);
        Self { corners, precise, area, parallelogram: entry.form.is_parallelogram(), id }
    }

    /// The planes through the corners, for the tile whose first pixel is at `origin`.
    #[inline(always)]
    pub(super) fn interpolants(&self, origin: [u16; 2]) -> Interpolants {
        let [ddx, ddy] = gradients(&self.corners, self.area);
        Interpolants { origin: self.corners[0].values, ddx, ddy, anchor: self.first_corner(origin) }
    }

    /// The first corner, in pixels from the centre of the pixel at `origin`.
    #[inline(always)]
    pub(super) fn first_corner(&self, origin: [u16; 2]) -> [f32; 2] {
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
    ///
    /// Each half of a vector holds the four edges, for one sample.
    #[inline(always)]
    pub(super) fn new<S: Simd>(outline: &Outline, bounds: Bounds, samples: &Samples) -> Option<Self> {
        let [first, second, third] = each!(corner in 3 => outline.corners[corner].position);
        let mut edges = Self::blank(3 + usize::from(outline.parallelogram));
        // The bounds of an upright rectangle are the very pixels that it covers.
        if outline.parallelogram && samples.is_single() && (first[0], first[1]) == (third[0], second[1]) {
            return Some(Self { covers_all: true, ..edges });
        }
        // Each lane gets the two ends of its edge, counted from the first quad of the bounds.
        let [from, to] = &CLOCKWISE[usize::from(outline.parallelogram)][usize::from(outline.area < 0)];
        let [[from_x, to_x], [from_y, to_y]] = each!(axis in 2 => {
            let fourth = second[axis] + third[axis] - first[axis];
            let corners = I32x8::<S>::from_array([first[axis], second[axis], third[axis], fourth, 0, 0, 0, 0]);
            let corners = corners - i32::from(bounds.min[axis] & !1) * PIXEL;
            each!(end in 2 => corners.permute(I32x8::from_array(bytemuck::cast([*[from, to][end]; 2]))))
        });
        let (a, b) = (from_y - to_y, to_x - from_x);
        [edges.per_column, _] = bytemuck::cast(a.to_array());
        [edges.per_row, _] = bytemuck::cast(b.to_array());
        // A sample on an edge is covered if that is a top or left edge. The others have -1 added to their function.
        let excluded = (a >> 31) | (a.eq(I32x8::ZERO).to_int() & (b >> 31));

        // The values in the first pixel, two samples at a time, and their range over all samples.
        let count = usize::from(samples.count).min(MAX_SAMPLES);
        let (mut lowest, mut highest) = (I32x8::<S>::splat(i32::MAX), I32x8::<S>::splat(i32::MIN));
        for sample in (0..count).step_by(2) {
            let pair = [samples.positions[sample], samples.positions[(sample + 1).min(count - 1)]];
            let [x, y] = each!(axis in 2 => {
                I32x8::<S>::splat(pair[0][axis].into()).low_halves(I32x8::splat(pair[1][axis].into()))
            });
            let start = evaluate([a, b], [x - from_x, y - from_y], excluded);
            edges.start[sample..sample + 2].as_flattened_mut().copy_from_slice(&start.to_array());
            (lowest, highest) = (lowest.min(start), highest.max(start));
        }
        // A linear function is lowest and highest at corners of the bounds. The first quad may start a pixel before them.
        for (step, axis) in [(a, 0), (b, 1)] {
            let skipped = i32::from(bounds.min[axis] & 1);
            let (near, far) = (step & -skipped, step * (skipped + bounds.size()[axis] as i32 - 1));
            (lowest, highest) = (lowest + near.min(far), highest + near.max(far));
        }
        edges.covers_all = lowest.sign_bits() == 0;
        // The primitive misses if one edge is negative everywhere, for the samples of both halves.
        let outside = highest.sign_bits();
        (outside & outside >> EDGES == 0).then_some(edges)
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

/// `(a * x + b * y + bias) >> SUBPIXEL_BITS`, limited to [`FAR`] either way. Pixels are whole multiples of a subpixel
/// apart, so dropping the fraction changes no sign.
///
/// The products need 48 bits. Floats tell whether the result is far, and if not, arithmetic that wraps gives it exactly.
#[inline(always)]
fn evaluate<S: Simd>([a, b]: [I32x8<S>; 2], [x, y]: [I32x8<S>; 2], bias: I32x8<S>) -> I32x8<S> {
    // With each factor split into pixels and subpixels, only the product of two low parts has a fraction.
    let [[a_high, a_low], [b_high, b_low], [x_high, x_low], [y_high, y_low]] =
        each!(index in 4 => [[a, b, x, y][index] >> SUBPIXEL_BITS, [a, b, x, y][index] & (PIXEL - 1)]);
    let fraction = (a_low | b_low << 16).to_shorts().dot_pairs((x_low | y_low << 16).to_shorts()) + bias;
    let exact = a * x_high + b * y_high + a_high * x_low + b_high * y_low + (fraction >> SUBPIXEL_BITS);
    let rough = a.to_float() * x.to_float() + b.to_float() * y.to_float();
    let is_far = rough.abs().gt(F32x8::splat(1.5 * FAR as f32 * PIXEL as f32));
    let extreme_of_its_sign = rough.bitcast() >> 31 ^ i32::MAX;
    is_far.select_int(extreme_of_its_sign, exact).clamp(I32x8::splat(-FAR), I32x8::splat(FAR))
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
    // The spec's offset is m * slope + r * constant ("Depth Bias Computation"). This is r.
    let unit = match (bias.representation, format.largest) {
        (BiasRepresentation::Float, _) => 1.0,
        // One step of 24 bits is also the step of a float near 1, and can be lost in rounding.
        (_, Some(largest)) if !bias.exact && largest > u16::MAX.into() => 2.0 / largest,
        (_, Some(largest)) => 1.0 / largest,
        (BiasRepresentation::LeastRepresentableValueForceUnorm, None) => f32::EPSILON / 2.0,
        (BiasRepresentation::LeastRepresentableValueFormat, None) => {
            // The step of a float with the largest exponent that the triangle has.
            let farthest = depths[0].abs().max(depths[1].abs()).max(depths[2].abs());
            f32::from_bits(farthest.to_bits() & f32::INFINITY.to_bits()) * f32::EPSILON
        }
    };
    // The spec allows the larger gradient for m, in place of the length of both. A clamp of zero or NaN is none.
    let offset = ddx[DEPTH].abs().max(ddy[DEPTH].abs()) * bias.slope + unit * bias.constant;
    if bias.clamp > 0.0 {
        offset.min(bias.clamp)
    } else if bias.clamp < 0.0 {
        offset.max(bias.clamp)
    } else {
        offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edge_function_is_exact_wherever_it_is_near_zero() {
        swrast_simd::in_every_form!(S => {
            let sizes = [0, 1, -1, 255, -256, 4097, -70_001, 1_234_567, -6_300_000, 6_299_999];
            let pairs = || sizes.into_iter().flat_map(|first| sizes.map(|second| [first, second]));
            for ([a, b], [x, y]) in pairs().flat_map(|edge| pairs().map(move |point| (edge, point))) {
                for bias in [0, -1] {
                    let sum = i64::from(a) * i64::from(x) + i64::from(b) * i64::from(y) + i64::from(bias);
                    let expected = (sum >> SUBPIXEL_BITS).clamp((-FAR).into(), FAR.into());
                    let found = evaluate::<S>([a, b].map(I32x8::splat), [x, y].map(I32x8::splat), I32x8::splat(bias));
                    assert_eq!(i64::from(found.to_array()[0]), expected, "{a} * {x} + {b} * {y}");
                }
            }
        });
    }
}
