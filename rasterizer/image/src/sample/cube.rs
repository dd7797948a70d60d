//! Cube maps: from a direction to a place on a face, and from beyond a face's edge to its neighbour.

use swrast_simd::{F32x8, I32x8, Mask8, Simd};

pub(super) const FACES: i32 = 6;

/// The face that a direction points at.
#[derive(Clone, Copy)]
pub(super) struct Face<S: Simd> {
    /// Whether the major axis is z, and otherwise whether it is y.
    along_z: Mask8<S>,
    along_y: Mask8<S>,
    /// The sign bit of the major coordinate.
    sign: I32x8<S>,
}

#[inline(always)]
fn flip<S: Simd>(value: F32x8<S>, sign: I32x8<S>) -> F32x8<S> {
    (value.bitcast() ^ sign).bitcast()
}

impl<S: Simd> Face<S> {
    /// Ties go to z before y, and to y before x.
    #[inline(always)]
    pub fn of([x, y, z]: [F32x8<S>; 3]) -> Self {
        let along_z = z.abs().ge(x.abs().max(y.abs()));
        let along_y = !along_z & y.abs().ge(x.abs());
        Self { along_z, along_y, sign: along_z.select(z, along_y.select(y, x)).bitcast() & i32::MIN }
    }

    /// The face's layer within its cube.
    #[inline(always)]
    pub fn index(self) -> I32x8<S> {
        (self.along_z.to_int() & 4) | (self.along_y.to_int() & 2) | self.sign.shr_logical(31)
    }

    /// A vector along the face's s and t axes and its outward normal.
    #[inline(always)]
    pub fn project(self, [x, y, z]: [F32x8<S>; 3]) -> [F32x8<S>; 3] {
        let s = self.along_y.select(x, flip(self.along_z.select(x, -z), self.sign));
        let t = self.along_y.select(flip(z, self.sign), -y);
        [s, t, flip(self.along_z.select(z, self.along_y.select(y, x)), self.sign)]
    }

    #[inline(always)]
    fn from_index(index: I32x8<S>) -> Self {
        Self { along_z: index.gt(I32x8::splat(3)), along_y: (index >> 1).eq(I32x8::splat(1)), sign: index << 31 }
    }

    /// The inverse of [`Self::project`].
    #[inline(always)]
    fn unproject(self, [s, t, normal]: [F32x8<S>; 3]) -> [F32x8<S>; 3] {
        let (major, signed_s) = (flip(normal, self.sign), flip(s, self.sign));
        let x = self.along_y.select(s, self.along_z.select(signed_s, major));
        let z = self.along_z.select(major, self.along_y.select(flip(t, self.sign), -signed_s));
        [x, self.along_y.select(major, -t), z]
    }
}

/// The normalised coordinates on a face, from a projected direction.
#[inline(always)]
pub(super) fn face_coordinate<S: Simd>([s, t, normal]: [F32x8<S>; 3]) -> [F32x8<S>; 2] {
    let (half, scale) = (F32x8::splat(0.5), F32x8::splat(0.5) / normal);
    [s.mul_add(scale, half), t.mul_add(scale, half)]
}

/// The derivative of [`face_coordinate`], from the projected direction and its projected derivative.
#[inline(always)]
pub(super) fn face_derivative<S: Simd>(direction: [F32x8<S>; 3], derivative: [F32x8<S>; 3]) -> [F32x8<S>; 3] {
    let scale = F32x8::splat(0.5) / direction[2];
    let shrink = derivative[2] * (scale + scale);
    let [s, t] = each!(axis in 2 => (derivative[axis] - direction[axis] * shrink) * scale);
    [s, t, F32x8::ZERO]
}

/// The face, column and row of a texel that may lie one step beyond the edge of `face`. Beyond a corner there is no
/// texel, and one of the three that meet there stands in.
#[inline(always)]
pub(super) fn cross_edge<S: Simd>(face: I32x8<S>, column: I32x8<S>, row: I32x8<S>, size: I32x8<S>) -> [I32x8<S>; 3] {
    let last = size - 1;
    let row = column.lt_unsigned(size).select_int(row, row.clamp(I32x8::ZERO, last));
    // In half texels from the middle of the cube, a texel beyond the edge is the furthest out along its axis.
    let centre = [(column + column - last).to_float(), (row + row - last).to_float(), size.to_float()];
    let direction = Face::from_index(face).unproject(centre);
    let face = Face::of(direction);
    let projected = face.project(direction);
    let [column, row] = each!(axis in 2 => ((projected[axis].trunc_int() + last) >> 1).clamp(I32x8::ZERO, last));
    [face.index(), column, row]
}
