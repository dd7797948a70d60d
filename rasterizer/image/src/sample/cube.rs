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

/// Each face's s and t axes and its normal, where 1, 2 and 3 stand for x, y and z.
const AXES: [[i32; 3]; FACES as usize] = [[-3, -2, 1], [3, -2, -1], [1, 3, 2], [1, -3, -2], [1, -2, 3], [-1, -2, -3]];

// An edge is described by its far side's face, in the low bits, and by these.
/// The neighbour counts the texels along the edge the other way round.
const REVERSED: i32 = 1 << 31;
/// The edge runs along a row of the neighbour, and not along a column.
const ALONG_ROW: i32 = 1 << 30;
/// That row or column is the neighbour's last, and not its first.
const AT_END: i32 = 1 << 29;

/// For each face, the edge that is crossed by going along `axis` in the direction of `sign`.
const fn edges(axis: usize, sign: i32) -> [i32; 8] {
    let (mut edges, mut face) = ([0; 8], 0);
    while face < AXES.len() {
        let (along, normal, mut neighbour) = (AXES[face][1 - axis], AXES[face][2], 0);
        while AXES[neighbour][2] != sign * AXES[face][axis] {
            neighbour += 1;
        }
        let [s, t, _] = AXES[neighbour];
        let (parallel, across, direction) = if s.abs() == along.abs() { (s, t, ALONG_ROW) } else { (t, s, 0) };
        edges[face] = neighbour as i32
            | direction
            | if parallel == along { 0 } else { REVERSED }
            | if across == normal { AT_END } else { 0 };
        face += 1;
    }
    edges
}

/// An edge of each lane's face.
#[derive(Clone, Copy)]
pub(super) struct Edge<S: Simd>(I32x8<S>);

impl<S: Simd> Edge<S> {
    /// The edge at the start of `axis` where `at_start`, and elsewhere the one at its end.
    #[inline(always)]
    pub fn of(face: I32x8<S>, axis: usize, at_start: Mask8<S>) -> Self {
        let [start, end] = const { [[edges(0, -1), edges(0, 1)], [edges(1, -1), edges(1, 1)]] }[axis];
        Self(at_start.select_int(I32x8::from_array(start).permute(face), I32x8::from_array(end).permute(face)))
    }

    /// The face on the far side.
    #[inline(always)]
    pub fn neighbour(self) -> I32x8<S> {
        self.0 & 7
    }

    /// The column and row there of the texel that lies at `position` along the edge. `last` is the size less one.
    #[inline(always)]
    pub fn texel(self, position: I32x8<S>, last: I32x8<S>) -> [I32x8<S>; 2] {
        let [reversed, along_row, at_end] =
            each!(index in 3 => (self.0 << [REVERSED, ALONG_ROW, AT_END][index].leading_zeros()).lt(I32x8::ZERO));
        let (along, across) = (reversed.select_int(last - position, position), last & at_end.to_int());
        [along_row.select_int(along, across), along_row.select_int(across, along)]
    }
}
