//! Projects, culls and bounds triangles eight at a time.
//!
//! Each vertex is projected once. One that would need clipping gets a marker and a bit for each plane that it is
//! outside of, in place of its position. A triangle with no marker becomes an entry at once, and one whose vertices
//! share a bit is dropped. Only the rest go to the clipper, one at a time and in their turn.

use swrast_simd::{F32x8, I32x8, LANES, Mask8, Simd, dispatch};
use swrast_state::raster::{
    ConservativeMode, CullMode, FrontFace, MAX_DISTANCES, PolygonMode, RasterState, SUBPIXEL_BITS,
};
use swrast_state::vertex::VertexLayout;

use super::records::EightRecords;
use super::transform::{GUARD_BAND, Transform};
use super::{Binner, Distance, Entry, Form, Projected, Stream, precise};
use crate::bounds::Bounds;
use crate::plan::PIXEL;

/// Whether triangles are drawn whose corners run anticlockwise on the screen, and clockwise.
pub(super) fn drawn_windings(raster: &RasterState) -> [bool; 2] {
    let front = matches!(raster.cull_mode, CullMode::None | CullMode::Back);
    let back = matches!(raster.cull_mode, CullMode::None | CullMode::Front);
    if raster.front_face == FrontFace::CounterClockwise { [front, back] } else { [back, front] }
}

/// Bins the triangles of a stream.
pub(super) fn add(binner: &mut Binner, primitives: Stream) {
    let raster = binner.plan.render.raster;
    let is_plain = raster.polygon_mode == PolygonMode::Fill && raster.conservative == ConservativeMode::Disabled;
    if primitives.layout.viewport_index != 0 || !is_plain {
        (0..primitives.count).for_each(|index| binner.add_polygon(primitives, index));
    } else if !binner.transform.viewport_scissor.is_empty() {
        add_filled(binner, primitives);
    }
}

dispatch! {
    fn add_filled<S>(binner: &mut Binner, primitives: Stream) {
        let first = binner.output.projected.len();
        project::<S>(&binner.transform, primitives, &mut binner.output.projected);
        let projected = binner.output.projected[first..].as_ptr();
        for start in (0..primitives.count).step_by(LANES) {
            // SAFETY: every record of the stream has just been projected, and adding entries leaves that list alone.
            unsafe { add_eight::<S>(binner, primitives, projected, start) };
        }
    }
}

/// Appends the framebuffer coordinates of every vertex of the stream.
#[inline(always)]
fn project<S: Simd>(transform: &Transform, primitives: Stream, projected: &mut Vec<Projected>) {
    let count = primitives.vertex_count.next_multiple_of(LANES);
    projected.reserve(count);
    let out = projected.spare_capacity_mut().as_mut_ptr();
    let (low, high) = (F32x8::<S>::splat(GUARD_BAND[0] as f32), F32x8::<S>::splat(GUARD_BAND[1] as f32));
    for (eight, records) in primitives.records_by_eights().enumerate() {
        let start = eight * LANES;
        let [x, y, z, w] = records.positions::<S>();
        let window_x = x / w * transform.scale[0] + transform.offset[0];
        let window_y = y / w * transform.scale[1] + transform.offset[1];
        let depth = z / w * transform.scale[2] + transform.offset[2];
        // Every comparison is false for NaN, so such a vertex goes to the clipper, which drops its triangles.
        let mut inside =
            w.gt(F32x8::ZERO) & window_x.ge(low) & window_x.le(high) & window_y.ge(low) & window_y.le(high);
        if let Some(near) = transform.near {
            inside &= z.ge(w * near) & z.le(w);
        }
        let distances = outside_distances::<S>(primitives.layout, records);
        inside &= distances.eq(I32x8::ZERO);
        let (mut fixed_x, mut fixed_y) = (window_x.round_int(), window_y.round_int());
        if !inside.all() {
            // The bits are for the view volume and not the guard band, since more triangles lie wholly outside that.
            let mut planes = distances;
            let (near, far) = match transform.near {
                Some(near) => (z.lt(w * near), z.gt(w)),
                None => (w.lt(F32x8::ZERO), Mask8::NONE),
            };
            for (bit, outside) in [x.lt(-w), x.gt(w), y.lt(-w), y.gt(w), near, far].into_iter().enumerate() {
                planes |= outside.to_int() & (1 << (2 * MAX_DISTANCES + bit));
            }
            fixed_x = inside.select_int(fixed_x, I32x8::splat(Projected::CLIPPED));
            fixed_y = inside.select_int(fixed_y, planes);
        }
        let rows = I32x8::transpose4([fixed_x, fixed_y, (F32x8::ONE / w).bitcast(), depth.bitcast()]);
        // SAFETY: eight elements from `start` on are within the `count` that are reserved, and each store fills two.
        unsafe {
            rows[0].low_halves(rows[1]).store(out.add(start));
            rows[2].low_halves(rows[3]).store(out.add(start + 2));
            rows[0].high_halves(rows[1]).store(out.add(start + 4));
            rows[2].high_halves(rows[3]).store(out.add(start + 6));
        }
    }
    // SAFETY: the loop has written that many.
    unsafe { projected.set_len(projected.len() + count) };
}

/// For eight records, a bit for each clip or cull distance that is negative.
#[inline(always)]
fn outside_distances<S: Simd>(layout: &VertexLayout, records: EightRecords) -> I32x8<S> {
    let mut planes = I32x8::ZERO;
    let mut bit = 1;
    for kind in [Distance::Clip, Distance::Cull] {
        for plane in 0..kind.of(layout).count.min(MAX_DISTANCES as u32) {
            planes |= records.distances::<S>(kind, plane).lt(F32x8::ZERO).to_int() & bit;
            bit <<= 1;
        }
    }
    planes
}

/// The positions and 1/w of eight vertices.
///
/// # Safety
/// The indices must be those of projected vertices.
#[inline(always)]
unsafe fn positions<S: Simd>(projected: *const Projected, indices: &[u32]) -> (I32x8<S>, I32x8<S>, F32x8<S>) {
    let mut rows = [I32x8::<S>::ZERO; 4];
    for (lane, row) in rows.iter_mut().enumerate() {
        // SAFETY: each index is that of an element of the list, which has the 16 bytes.
        *row = unsafe {
            I32x8::load_halves(projected.add(indices[lane] as usize), projected.add(indices[lane + 4] as usize))
        };
    }
    let [x, y, inverse_w, _] = I32x8::transpose4(rows);
    (x, y, inverse_w.bitcast())
}

/// The first pixel and the pixel past the last that three coordinates span along an axis, within the scissor.
#[inline(always)]
fn span<S: Simd>(transform: &Transform, axis: usize, [a, b, c]: [I32x8<S>; 3]) -> (I32x8<S>, I32x8<S>) {
    let [first, last] = transform.sample_extent;
    let Bounds { min, max } = transform.viewport_scissor;
    // The first pixel whose last sample reaches the triangle, and the first whose first sample is not before its far
    // side. By the top-left rule a sample on that side is not covered.
    let start = (a.min(b).min(c) + (PIXEL - 1 - last[axis])) >> SUBPIXEL_BITS;
    let end = (a.max(b).max(c) + (PIXEL - 1 - first[axis])) >> SUBPIXEL_BITS;
    (start.max(I32x8::splat(min[axis].into())), end.min(I32x8::splat(max[axis].into())))
}

/// Bins the eight triangles from `start` on.
///
/// # Safety
/// `projected` must hold the stream's vertices.
#[inline(always)]
unsafe fn add_eight<S: Simd>(binner: &mut Binner, primitives: Stream, projected: *const Projected, start: usize) {
    let [first, second, third] = primitives.corners;
    let corners = [&first[start..start + LANES], &second[start..start + LANES], &third[start..start + LANES]];
    let ids = &primitives.ids[start..start + LANES];
    // SAFETY: a stream's corners, and the zeros that pad them, are numbers of its records, which are all projected.
    let ((x0, y0, inverse_w0), (x1, y1, inverse_w1), (x2, y2, inverse_w2)) = unsafe {
        (positions::<S>(projected, corners[0]), positions(projected, corners[1]), positions(projected, corners[2]))
    };

    // The sides are exact as floats, but their products are not. The second multiply-add finds what rounding took from
    // one product, and the first keeps the other whole, so the sign of the area is exact (Kahan's determinant).
    let (dx1, dy1, dx2, dy2) = ((x1 - x0).to_float(), (y1 - y0).to_float(), (x2 - x0).to_float(), (y2 - y0).to_float());
    let rounded = dx2 * dy1;
    let area = dx1.mul_add(dy2, -rounded) - dx2.mul_add(dy1, -rounded);
    let [anticlockwise, clockwise] = drawn_windings(binner.plan.render.raster);
    let facing =
        area.lt(F32x8::ZERO) & Mask8::from_bool(anticlockwise) | area.gt(F32x8::ZERO) & Mask8::from_bool(clockwise);
    let (left, right) = span(&binner.transform, 0, [x0, x1, x2]);
    let (top, bottom) = span(&binner.transform, 1, [y0, y1, y2]);
    let visible = facing & right.gt(left) & bottom.gt(top);

    // All of that means nothing for a triangle with a marked vertex, whose y holds its planes.
    let marker = I32x8::splat(Projected::CLIPPED);
    let (out0, out1, out2) = (x0.eq(marker), x1.eq(marker), x2.eq(marker));
    let clipped = out0 | out1 | out2;
    let rejected = out0 & out1 & out2 & !(y0 & y1 & y2).eq(I32x8::ZERO);
    let present = (1u32 << (primitives.count - start).min(LANES)) - 1;
    let mut lanes = ((visible | clipped) & !rejected).bits() & present;
    let precise = precise::triangles_need_it([[x0, x1, x2], [y0, y1, y2]], [inverse_w0, inverse_w1, inverse_w2], area);
    let singly = (clipped | precise).bits();

    // Entries keep the order of their triangles, so the clipper runs in between.
    let (min, max) = ((left | top << 16).to_array(), (right | bottom << 16).to_array());
    let group = binner.output.groups.len() as u32 - 1;
    while lanes != 0 {
        let lane = lanes.trailing_zeros() as usize % LANES;
        lanes &= lanes - 1;
        if singly >> lane & 1 != 0 {
            binner.add_polygon(primitives, start + lane);
        } else if let Some(layer) = binner.layer(primitives, corners[0][lane]) {
            binner.output.entries.push(Entry {
                corners: [corners[0][lane], corners[1][lane], corners[2][lane]],
                item: ids[lane],
                bounds: Bounds { min: bytemuck::cast(min[lane]), max: bytemuck::cast(max[lane]) },
                group,
                layer,
                viewport: 0,
                form: Form::Triangle,
            });
        }
    }
}
