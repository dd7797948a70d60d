//! The watertight test of a ray against the triangles of a leaf, after Woop, Benthin and Wald.
//!
//! Each vertex is moved and sheared so that the ray is the z axis, in the same way whichever triangle it is in. The ray
//! then hits if the origin is on one side of all three edges. Rounding can turn an edge's function to zero, but never
//! to the other sign, so the few cases near zero are settled exactly. A ray through an edge or a vertex counts as moved
//! aside by less than any float, so it hits just one of the triangles that meet there.

use swrast_simd::{F32x8, I32x8, Simd, each};

use super::ray::Line;
use crate::layout::WIDTH;

/// An edge function below this may have lost its sign or its precision to underflow.
const LEAST_SURE: f32 = 1.0 / (1u128 << 90) as f32;

/// A ray as the triangle test sees it.
pub struct Shear {
    /// The axes that play x, y and z. The direction is longest along z.
    axes: [usize; 3],
    origin: [f32; 3],
    /// What x and y change by for each unit of z, and then the direction's own z.
    slopes: [f32; 3],
}

/// Where a ray goes through a triangle.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub t: f32,
    pub barycentrics: [f32; 2],
    /// Whether the ray runs against the normal of the vertices' order.
    pub is_front: bool,
}

/// The results for the triangles of a leaf.
pub struct Crossings {
    /// A bit for each triangle that may be hit.
    pub possible: u32,
    /// A bit for each that needs the exact test.
    unsure: u32,
    front: u32,
    t: [f32; WIDTH],
    barycentrics: [[f32; WIDTH]; 2],
}

impl Shear {
    #[inline(always)]
    pub fn new<S: Simd>(Line(line): Line<S>) -> Self {
        let [.., x, y, z, _] = line.abs().to_array();
        let longest = if x > y && x > z { 0 } else { 1 + usize::from(z >= y) };
        // A rotation of the axes keeps their handedness.
        let axes = [[1, 2, 0], [2, 0, 1], [0, 1, 2]][longest];
        let slopes = (-line / line.permute(I32x8::splat(4 + longest as i32))).to_array();
        let line = line.to_array();
        let slopes = [slopes[4 + axes[0] % 4], slopes[4 + axes[1] % 4], line[4 + longest]];
        Self { axes, origin: each!(axis in 3 => line[axes[axis] % 4]), slopes }
    }

    /// The sheared x, y and z of the three vertices of each triangle. Lanes from `count` on hold anything.
    #[inline(always)]
    fn vertices<S: Simd>(&self, rows: &[u32], count: usize) -> [[F32x8<S>; 3]; 3] {
        assert!(8 * count + WIDTH <= rows.len());
        each!(vertex in 3 => {
            let [x, y, z] = each!(axis in 3 => {
                // SAFETY: this is one of the first nine rows, and a vector fits from the start of the ninth.
                let row = unsafe { F32x8::<S>::load(rows.as_ptr().add((3 * vertex + self.axes[axis]) * count)) };
                row - self.origin[axis]
            });
            [z.mul_add_tiny(F32x8::splat(self.slopes[0]), x), z.mul_add_tiny(F32x8::splat(self.slopes[1]), y), z]
        })
    }

    /// Tests the `count` triangles of a leaf. `None` if none can be hit between the two distances.
    #[inline(always)]
    pub fn test<S: Simd>(&self, rows: &[u32], count: usize, t_min: f32, t_max: f32) -> Option<Crossings> {
        let vertices = self.vertices::<S>(rows, count);
        // The function of each edge is the weight of the vertex across from it. A fused product would round the two
        // directions of an edge differently.
        let [u, v, w] = each!(vertex in 3 => {
            let ([px, py, _], [qx, qy, _]) = (vertices[(vertex + 1) % 3], vertices[(vertex + 2) % 3]);
            px * qy - py * qx
        });
        let is_outside = u.min(v).min(w).lt(F32x8::splat(-LEAST_SURE)) & u.max(v).max(w).gt(F32x8::splat(LEAST_SURE));
        let inside = !is_outside.bits() & ((1 << count) - 1);
        if inside == 0 {
            return None;
        }

        let (sum, length) = (u + v + w, F32x8::splat(self.slopes[2]));
        let is_sure = u.abs().min(v.abs()).min(w.abs()).gt(F32x8::splat(LEAST_SURE)) & sum.is_finite();
        let (v, w) = (v / sum, w / sum);
        let [[.., a], [.., b], [.., c]] = vertices;
        let t = w.mul_add_tiny(c - a, v.mul_add_tiny(b - a, a)) / length;
        let is_in_range = t.gt(F32x8::splat(t_min)) & t.lt(F32x8::splat(t_max));
        let possible = inside & (is_in_range | !is_sure).bits();
        let front = (sum.bitcast() ^ length.bitcast()).sign_bits();
        let barycentrics = [v.to_array(), w.to_array()];
        Some(Crossings { possible, unsure: !is_sure.bits(), front, t: t.to_array(), barycentrics })
    }

    /// The crossing of one of the possible triangles, if there is one. Its distance may be out of range.
    #[inline(always)]
    pub fn crossing<S: Simd>(&self, all: &Crossings, rows: &[u32], count: usize, position: usize) -> Option<Crossing> {
        if all.unsure >> position & 1 != 0 {
            return swrast_simd::outline::<S, _>(
                #[inline(always)]
                || {
                    let vertices = self.vertices::<S>(rows, count);
                    let own = each!(vertex in 3 => each!(axis in 3 => vertices[vertex][axis].to_array()[position]));
                    cross_exactly(own, self.slopes[2])
                },
            );
        }
        let barycentrics = each!(index in 2 => all.barycentrics[index][position]);
        Some(Crossing { t: all.t[position], barycentrics, is_front: all.front >> position & 1 != 0 })
    }
}

/// The test of one sheared triangle in doubles, in which products of singles are exact.
#[cold]
fn cross_exactly(vertices: [[f32; 3]; 3], length: f32) -> Option<Crossing> {
    let vertices = vertices.map(|vertex| vertex.map(f64::from));
    let [(u, first), (v, second), (w, third)] = [0, 1, 2].map(|vertex| {
        let ([px, py, _], [qx, qy, _]) = (vertices[(vertex + 1) % 3], vertices[(vertex + 2) % 3]);
        let weight = px * qy - py * qx;
        // On the edge, the side is that of an origin moved a little along x, and far less along y.
        let side = [weight, py - qy, qx - px].into_iter().find(|&term| term != 0.0);
        (weight, side.and_then(|side| side.partial_cmp(&0.0)))
    });
    let sum = u + v + w;
    if first.is_none() || first != second || first != third || !sum.is_finite() {
        return None;
    }
    // CPUs differ in how they flush a result just below the least normal number.
    let narrow = |value: f64| if value.abs() < f32::MIN_POSITIVE.into() { 0.0 } else { value as f32 };
    let (v, w, [[.., a], [.., b], [.., c]]) = (v / sum, w / sum, vertices);
    let t = (a + v * (b - a) + w * (c - a)) / f64::from(length);
    Some(Crossing { t: narrow(t), barycentrics: [narrow(v), narrow(w)], is_front: (sum < 0.0) != (length < 0.0) })
}
