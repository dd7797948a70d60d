//! A ray in one space, and what the box test needs of it.

use swrast_simd::{F32x8, I32x8, Mask8, Simd, each};
use swrast_state::ray_query::Ray;

use crate::bounds::MARGIN;
use crate::layout::{Instance, Node, WIDTH};

/// For the box test, a component of the direction is at least this part of the largest, so that it has a finite
/// reciprocal. That bends the ray by far less than the margin.
const LEAST_SLOPE: f32 = 1.0 / (1u64 << 40) as f32;
/// And it is at least this, for a direction of zeros.
const LEAST_COMPONENT: f32 = 1.0 / (1u128 << 100) as f32;

/// The origin in lanes 0 to 2, and the direction in lanes 4 to 6. Lanes 3 and 7 are zero.
#[derive(Clone, Copy)]
pub struct Line<S>(pub F32x8<S>);

impl<S: Simd> Line<S> {
    #[inline(always)]
    pub fn new(ray: &Ray) -> Self {
        let ([x, y, z], [dx, dy, dz]) = (ray.origin, ray.direction);
        Self(F32x8::from_array([x, y, z, 0.0, dx, dy, dz, 0.0]))
    }

    /// The line in an instance's space. Taking the translation off first keeps the precision of distant instances.
    #[inline(always)]
    pub fn within(self, instance: &Instance) -> Self {
        let [.., x, y, z] = instance.object_to_world;
        let moved = self.0 - F32x8::from_array([x, y, z, 0.0, 0.0, 0.0, 0.0, 0.0]);
        let [a, b, c] = each!(axis in 3 => {
            let column = instance.world_to_object[3 * axis..][..4].as_ptr();
            // SAFETY: the slice has four floats.
            unsafe { I32x8::<S>::load_halves(column, column) }.bitcast()
        });
        let sum = a.mul_tiny(moved.quad_broadcast(0));
        let sum = c.mul_add_tiny(moved.quad_broadcast(2), b.mul_add_tiny(moved.quad_broadcast(1), sum));
        Self(Mask8::from_bits(0x77).select(sum, F32x8::ZERO))
    }
}

/// A ray as the box test sees it: its distance to a plane is `plane * slope + offset`.
pub struct Slabs<S> {
    slopes: [F32x8<S>; 3],
    /// They make each box larger by the ray's share of the margin.
    near_offsets: [F32x8<S>; 3],
    far_offsets: [F32x8<S>; 3],
    /// For each axis, the byte offset in a node of the planes that the ray meets first.
    near_planes: [usize; 3],
    t_min: F32x8<S>,
}

impl<S: Simd> Slabs<S> {
    /// `None` for a line that is not finite, which hits nothing. `t_min` is not negative.
    #[inline(always)]
    pub fn new(Line(line): Line<S>, t_min: f32) -> Option<Self> {
        let magnitudes = line.abs();
        let largest = magnitudes.quad_broadcast(0).max(magnitudes.quad_broadcast(1)).max(magnitudes.quad_broadcast(2));
        // From here on only the high half counts.
        let steepness = F32x8::ONE / magnitudes.max(largest * LEAST_SLOPE).max(F32x8::splat(LEAST_COMPONENT));
        let slopes = (steepness.bitcast() | (line.bitcast() & i32::MIN)).bitcast();
        let low_half = I32x8::INDEX & 3;
        let offsets = -(line.permute(low_half) * slopes);
        let margins = largest.permute(low_half) * MARGIN * steepness;
        let (near, far) = (offsets - margins, offsets + margins);
        if !line.is_finite().all() || (near.is_finite() & far.is_finite()).bits() & 0x70 != 0x70 {
            return None;
        }
        let is_backwards = line.bitcast().sign_bits() as usize >> 4;
        Some(Self {
            slopes: each!(axis in 3 => slopes.permute(I32x8::splat(4 + axis as i32))),
            near_offsets: each!(axis in 3 => near.permute(I32x8::splat(4 + axis as i32))),
            far_offsets: each!(axis in 3 => far.permute(I32x8::splat(4 + axis as i32))),
            near_planes: each!(axis in 3 => (2 * axis + (is_backwards >> axis & 1)) * ROW),
            t_min: F32x8::splat(t_min),
        })
    }

    /// A bit for each child whose box the ray meets, and the bits of the distances at which it enters them.
    ///
    /// The distances are neither negative nor NaN, so they compare as integers. They do not depend on `t_max`.
    #[inline(always)]
    pub fn test(&self, node: &Node, t_max: F32x8<S>) -> (u32, I32x8<S>) {
        let planes = node.planes.as_ptr().cast::<u8>();
        // SAFETY: the offset is that of one of the six rows, and flipping this bit gives the other row of its axis.
        let (near, far) = unsafe {
            (
                each!(axis in 3 => F32x8::<S>::load(planes.add(self.near_planes[axis]))),
                each!(axis in 3 => F32x8::<S>::load(planes.add(self.near_planes[axis] ^ ROW))),
            )
        };
        let [near_x, near_y, near_z] =
            each!(axis in 3 => near[axis].mul_add(self.slopes[axis], self.near_offsets[axis]));
        let [far_x, far_y, far_z] = each!(axis in 3 => far[axis].mul_add(self.slopes[axis], self.far_offsets[axis]));
        // Where an operand is NaN the result is the second, so a damaged box gives way to the ends of the ray.
        let entry = near_x.max(near_y).max(near_z.max(self.t_min));
        let exit = far_x.min(far_y).min(far_z.min(t_max));
        (entry.le(exit).bits(), entry.bitcast())
    }
}

/// The bytes of one plane of all children.
const ROW: usize = size_of::<[f32; WIDTH]>();
