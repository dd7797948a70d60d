//! Sets small triangles up eight at a time. Their edge functions fit in 32 bits.
//!
//! The edges and planes are bit for bit those that [`setup`](super::setup) gives.

use swrast_simd::{F32x8, I32x8, LANES, Simd, dispatch, each};
use swrast_state::fragment::{Linear, Primitive, Quad};
use swrast_state::raster::{FrontFace, MAX_SAMPLES, SUBPIXEL_BITS};

use super::depth_stencil::DepthTest;
use super::hierarchy::Blocks;
use super::scan::Scan;
use super::setup::{Edges, depth_bias};
use super::tiny::{DepthLanes, EdgeLanes, Tiny};
use super::{Tile, Work, draw_each};
use crate::binning::{Entry, Form, Group, Job, Projected};
use crate::bounds::Bounds;
use crate::plan::{PIXEL, Plan, Samples};

/// The largest width and height of the bounds, in pixels. Eight such triangles have fewer quads than a tile.
const SIZE: u32 = 16;
/// The area of the bounds from which it pays to solve for the spans.
const SPAN_AREA: u32 = 64;
/// How far a corner may be from the first quad, in subpixels. The scissor can give a large triangle small bounds.
const REACH: i32 = 1 << 13;
const DEPTH: usize = Linear::Depth as usize;

#[inline(always)]
pub(super) fn is_small(entry: &Entry) -> bool {
    let Bounds { min, max } = entry.bounds;
    entry.form == Form::Triangle && u32::from(max[0] - min[0]) <= SIZE && u32::from(max[1] - min[1]) <= SIZE
}

/// Whether a draw's small triangles can be drawn here.
pub(super) fn suits(plan: &Plan) -> bool {
    plan.early.is_depth_only() && !plan.render.ordered_access
}

dispatch! {
    /// Rasterises small triangles of one group, whose draw [`suits`].
    ///
    /// # Safety
    /// Each entry [`is_small`] and touches the tile, and all have the same group.
    pub(super) unsafe fn draw<S>(work: Work) {
        let Work { tile, job, entries } = work;
        let group = &job.output().groups[job.output().entries[entries[0] as usize].group as usize];
        let plan = &job.plans()[group.plan as usize];
        let depth_test = DepthTest::<S>::early(plan, tile.framebuffer.depth_format, 0);
        let mut tiny = Tiny::NONE;
        for indices in entries.chunks(LANES) {
            // SAFETY: these are whole, small triangles of this group that touch the tile, and the plan is the group's.
            unsafe { match Batch::<S>::new(tile, job, group, indices) {
                Some(batch) if plan.samples.is_single() => batch.draw::<false>(tile, plan, group, &depth_test, &mut tiny),
                Some(batch) => batch.draw::<true>(tile, plan, group, &depth_test, &mut tiny),
                None => draw_each(Work { tile, job, entries: indices }),
            } }
        }
    }
}

/// One corner of eight triangles.
#[derive(Clone, Copy)]
struct Corners<S: Simd> {
    /// Subpixels from the first quad of each triangle's bounds.
    x: I32x8<S>,
    y: I32x8<S>,
    inverse_w: F32x8<S>,
    depth: F32x8<S>,
}

/// Up to eight triangles, one in each lane. Spare lanes repeat the last.
struct Batch<'b, S: Simd> {
    entries: [&'b Entry; LANES],
    count: usize,
    /// The `min` and `max` of each triangle's bounds, counted from the tile's first pixel.
    bounds: [[i32; LANES]; 2],
    corners: [Corners<S>; 3],
}

/// The [`Edges`] of eight triangles.
struct BatchEdges {
    per_column: [[i32; LANES]; 3],
    per_row: [[i32; LANES]; 3],
    start: [[[i32; LANES]; 3]; MAX_SAMPLES],
}

impl BatchEdges {
    #[inline(always)]
    fn of<const MULTI: bool>(&self, lane: usize, samples: &Samples) -> Edges {
        let mut edges = Edges::blank(3);
        for edge in 0..3 {
            (edges.per_column[edge], edges.per_row[edge]) =
                (self.per_column[edge][lane % LANES], self.per_row[edge][lane % LANES]);
            for sample in 0..if MULTI { usize::from(samples.count).min(MAX_SAMPLES) } else { 1 } {
                edges.start[sample][edge] = self.start[sample][edge][lane % LANES];
            }
        }
        edges
    }
}

/// Turns four words at each of eight addresses into one vector for each word.
///
/// # Safety
/// They must be readable.
#[inline(always)]
unsafe fn gather<S: Simd, T>(addresses: [*const T; LANES]) -> [I32x8<S>; 4] {
    let mut rows = [I32x8::ZERO; 4];
    for (lane, row) in rows.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the 16 bytes at each address.
        *row = unsafe { I32x8::load_halves(addresses[lane], addresses[lane + 4]) };
    }
    I32x8::transpose4(rows)
}

/// The four values of each lane, with lane `i` at `[i % 4][i / 4]`.
#[inline(always)]
fn by_lane<S: Simd>(values: [F32x8<S>; 4]) -> [[[f32; 4]; 2]; 4] {
    let [a, b, c, d] = F32x8::transpose4(values);
    bytemuck::cast([a.to_array(), b.to_array(), c.to_array(), d.to_array()])
}

impl<'b, S: Simd> Batch<'b, S> {
    /// Gives nothing if a triangle reaches too far.
    ///
    /// # Safety
    /// The indices are those of whole triangles of this group of the job.
    #[inline(always)]
    unsafe fn new(tile: &Tile, job: &'b Job, group: &Group, indices: &[u32]) -> Option<Self> {
        let all = &job.output().entries;
        let mut entries = [&all[indices[indices.len() - 1] as usize]; LANES];
        for (entry, &index) in entries.iter_mut().zip(indices) {
            *entry = &all[index as usize];
        }

        // Cut each triangle's bounds to the tile. A corner of the bounds is one word, with x in its low half.
        let (mut min, mut max) = ([0; LANES], [0; LANES]);
        for (lane, entry) in entries.iter().enumerate() {
            (min[lane], max[lane]) = (bytemuck::cast(entry.bounds.min), bytemuck::cast(entry.bounds.max));
        }
        let (min, max) = (I32x8::<S>::from_array(min), I32x8::<S>::from_array(max));
        let area = tile.place.area;
        let left = (min & 0xffff).max(I32x8::splat(area.min[0].into()));
        let top = (min >> 16).max(I32x8::splat(area.min[1].into()));
        let right = (max & 0xffff).min(I32x8::splat(area.max[0].into()));
        let bottom = (max >> 16).min(I32x8::splat(area.max[1].into()));
        let origin: i32 = bytemuck::cast(tile.place.origin);
        let bounds = [((left | top << 16) - origin).to_array(), ((right | bottom << 16) - origin).to_array()];

        // Fetch the corners, and count them from the first quad of their bounds. That keeps the products small.
        let vertices = job.output().projected[group.projected as usize..].as_ptr();
        let mut corners = [Corners { x: left, y: top, inverse_w: F32x8::ZERO, depth: F32x8::ZERO }; 3];
        let mut farthest = I32x8::<S>::ZERO;
        for (index, corner) in corners.iter_mut().enumerate() {
            let mut addresses = [vertices; LANES];
            for (address, entry) in addresses.iter_mut().zip(entries) {
                *address = vertices.wrapping_add(entry.corners[index] as usize);
            }
            // SAFETY: the corners of a whole triangle are projected vertices of its group.
            let [x, y, inverse_w, depth] = unsafe { gather::<S, Projected>(addresses) };
            let (x, y) = (x - ((left & !1) << SUBPIXEL_BITS), y - ((top & !1) << SUBPIXEL_BITS));
            farthest |= x.abs() | y.abs();
            *corner = Corners { x, y, inverse_w: inverse_w.bitcast(), depth: depth.bitcast() };
        }
        // `REACH` is a power of two, so the union of the bits is below it only if every distance is.
        farthest.lt(I32x8::splat(REACH)).all().then_some(Self { entries, count: indices.len(), bounds, corners })
    }

    /// `area` is twice each triangle's signed area.
    #[inline(always)]
    fn edges<const MULTI: bool>(&self, area: I32x8<S>, samples: &Samples) -> BatchEdges {
        let mut edges =
            BatchEdges { per_column: [[0; LANES]; 3], per_row: [[0; LANES]; 3], start: [[[0; LANES]; 3]; MAX_SAMPLES] };
        // The functions are positive inside a clockwise triangle, and are negated for the others.
        let reversed = area >> 31;
        for edge in 0..3 {
            let (from, to) = (self.corners[edge], self.corners[(edge + 1) % 3]);
            let (a, b) = (((from.y - to.y) ^ reversed) - reversed, ((to.x - from.x) ^ reversed) - reversed);
            // A sample right on an edge is covered only if that is a left edge, where the function rises, or a top one.
            // Subtracting one from the others makes "at least zero" the test for all.
            let excluded = a.lt(I32x8::ZERO) | a.eq(I32x8::ZERO) & b.lt(I32x8::splat(1));
            (edges.per_column[edge], edges.per_row[edge]) = (a.to_array(), b.to_array());
            for sample in 0..if MULTI { usize::from(samples.count).min(MAX_SAMPLES) } else { 1 } {
                let [x, y] = samples.positions[sample];
                let value = a * (I32x8::splat(x.into()) - from.x) + b * (I32x8::splat(y.into()) - from.y);
                edges.start[sample][edge] = ((value + excluded.to_int()) >> SUBPIXEL_BITS).to_array();
            }
        }
        edges
    }

    /// The origin and the two gradients of each triangle's planes.
    #[inline(always)]
    fn planes(&self, area: I32x8<S>) -> [[F32x8<S>; 4]; 3] {
        let [first, second, third] = self.corners;
        let scale = F32x8::splat(PIXEL as f32) / area.to_float();
        let (x1, y1) = ((second.x - first.x).to_float() * scale, (second.y - first.y).to_float() * scale);
        let (x2, y2) = ((third.x - first.x).to_float() * scale, (third.y - first.y).to_float() * scale);
        // How each `Linear` changes from the first corner to the second, and to the third.
        let zero = F32x8::<S>::ZERO;
        let rises1 = [second.inverse_w, zero, second.inverse_w - first.inverse_w, second.depth - first.depth];
        let rises2 = [zero, third.inverse_w, third.inverse_w - first.inverse_w, third.depth - first.depth];
        let (mut ddx, mut ddy) = ([zero; 4], [zero; 4]);
        for index in 0..4 {
            ddx[index] = rises1[index] * y2 - rises2[index] * y1;
            ddy[index] = rises2[index] * x1 - rises1[index] * x2;
        }
        [[zero, zero, first.inverse_w, first.depth], ddx, ddy]
    }

    /// Scans the triangles, and queues their quads.
    ///
    /// # Safety
    /// The batch was made for this tile and group, each triangle [`is_small`] and touches the tile, and the plan is the
    /// group's.
    #[inline(always)]
    unsafe fn draw<'t, const MULTI: bool>(
        &self,
        tile: &mut Tile<'t>,
        plan: &'t Plan<'t>,
        group: &Group,
        depth_test: &DepthTest<S>,
        tiny: &mut Tiny,
    ) {
        let [first, second, third] = self.corners;
        let area = (second.x - first.x) * (third.y - first.y) - (third.x - first.x) * (second.y - first.y);
        let all_edges = self.edges::<MULTI>(area, &plan.samples);
        let [mut origins, ddx, ddy] = self.planes(area);
        let raster = plan.render.raster;
        if let Some((bias, format)) = raster.depth_bias.as_ref().zip(tile.framebuffer.depth_format) {
            let (depths, slopes) =
                (each!(corner in 3 => self.corners[corner].depth.to_array()), [by_lane(ddx), by_lane(ddy)]);
            origins[DEPTH] += F32x8::from_array(std::array::from_fn(|lane| {
                depth_bias(bias, format, depths.map(|it| it[lane]), slopes.map(|it| it[lane % 4][lane / 4]))
            }));
        }
        // A negative area is anticlockwise on the screen.
        let front = area.sign_bits() ^ if raster.front_face == FrontFace::Clockwise { 0xff } else { 0 };
        // The planes are anchored at the first corner, in pixels from the centre of the tile's first pixel.
        let bounds = each!(end in 2 => I32x8::<S>::from_array(self.bounds[end]));
        let first_pixel = [bounds[0] & 0xfffe, bounds[0] >> 16 & !1];
        let anchor = each!(axis in 2 => {
            ([first.x, first.y][axis] + (first_pixel[axis] << SUBPIXEL_BITS) - PIXEL / 2).to_float() * (1.0 / PIXEL as f32)
        });
        let depths = DepthLanes {
            first_pixel: each!(axis in 2 => (first_pixel[axis].to_float() - anchor[axis]).to_array()),
            origin: origins[DEPTH].to_array(),
            ddx: ddx[DEPTH].to_array(),
            ddy: ddy[DEPTH].to_array(),
        };
        let count = self.count.min(LANES) as u32;
        if !MULTI {
            let edges = EdgeLanes {
                start: each!(edge in 3 => I32x8::from_array(all_edges.start[0][edge])),
                per_column: each!(edge in 3 => I32x8::from_array(all_edges.per_column[edge])),
                per_row: each!(edge in 3 => I32x8::from_array(all_edges.per_row[edge])),
            };
            tiny.cover(&edges, bounds, I32x8::INDEX.lt(I32x8::splat(count as i32)));
        }
        let (terms, anchor) =
            ([by_lane(origins), by_lane(ddx), by_lane(ddy)], each!(axis in 2 => anchor[axis].to_array()));
        let primitive = |lane: usize| {
            let ([origin, ddx, ddy], entry) =
                (each!(term in 3 => terms[term][lane % 4][lane / 4 % 2]), self.entries[lane % LANES]);
            Primitive {
                origin,
                ddx,
                ddy,
                anchor: each!(axis in 2 => anchor[axis][lane % LANES]),
                id: entry.item,
                front_facing: front >> lane & 1,
                vertices: group.records(entry),
                layer: entry.layer.into(),
                viewport: 0,
            }
        };
        let has_barycentrics = plan.shader.is_some_and(|shader| shader.info().barycentrics);

        // Scan the triangles in order, each writing its quads after those of the one before.
        tile.enter(plan);
        let (planes, start) = (tile.planes.depth_stencil(), tile.queue.end());
        let (mut end, mut lane): (*mut Quad, u32) = (start, 0);
        while lane < count {
            let (number, before) = (tile.queue.next_primitive(), end);
            let tiny_ones = if MULTI { 0 } else { (tiny.lanes >> lane).trailing_ones() };
            let mut survivors;
            // SAFETY: the bounds are part of the tile. `enter` has made room for a tile of quads and a burst, more than
            // eight small triangles need, and has made the planes that the plan tests resident.
            unsafe {
                if tiny_ones > 0 {
                    (end, survivors) =
                        tiny.scan(lane..lane + tiny_ones, (depth_test, planes.depth, &depths), number, end);
                } else {
                    let (edges, primitive) =
                        (&all_edges.of::<MULTI>(lane as usize, &plan.samples), &primitive(lane as usize));
                    let [min, max] = each!(end in 2 => bytemuck::cast(self.bounds[end][lane as usize % LANES]));
                    let bounds = Bounds { min, max };
                    let scan = Scan { plan, edges, primitive, bounds, number, planes, visible: Blocks::ALL };
                    end = match (MULTI || bounds.area() < SPAN_AREA, depth_test.enabled) {
                        (true, _) => scan.blocks::<S, MULTI, false, 3>(depth_test, end),
                        (false, true) => scan.tested_spans::<S, false>(depth_test, end),
                        (false, false) => scan.untested_spans::<S>(end),
                    };
                    survivors = u32::from(end != before) << lane;
                }
            }
            lane += tiny_ones.max(1);
            while survivors != 0 && plan.shader.is_some() {
                let primitive = primitive(survivors.trailing_zeros() as usize);
                survivors &= survivors - 1;
                if has_barycentrics {
                    // SAFETY: these are records of the draw.
                    unsafe { tile.queue.keep_barycentrics(plan, primitive.vertices, None) };
                }
                tile.queue.keep_primitive(&primitive);
            }
        }
        // SAFETY: the scans have written the quads between the two. With a shader, each names a primitive that has been
        // kept, whose records are the job's.
        unsafe {
            let quads = std::slice::from_raw_parts(start, end.offset_from_unsigned(start));
            Tile::count_passed(&mut tile.passed, plan, quads);
            tile.queue.keep_quads(if plan.shader.is_some() { quads.len() } else { 0 });
        }
    }
}
