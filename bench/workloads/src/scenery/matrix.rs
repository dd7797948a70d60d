//! Vectors, and matrices for Vulkan's clip space.

use std::array::from_fn;
use std::ops::Mul;

use bytemuck::{Pod, Zeroable};

/// A point or direction.
pub type Vector = [f32; 3];

/// `a + b * factor`.
pub fn add_scaled(a: Vector, b: Vector, factor: f32) -> Vector {
    from_fn(|i| a[i] + b[i] * factor)
}

fn dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The cross product.
pub fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// The unit vector along `a`.
pub fn normalize(a: Vector) -> Vector {
    let length = dot(a, a).sqrt().max(f32::MIN_POSITIVE);
    a.map(|component| component / length)
}

/// A 4x4 matrix, column by column.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Matrix(pub [[f32; 4]; 4]);

impl Matrix {
    fn from_rows(rows: [[f32; 4]; 4]) -> Self {
        Self(from_fn(|column| from_fn(|row| rows[row][column])))
    }

    /// Scales, tilts about the x axis, turns about the y axis, and moves to `position`.
    pub fn placement(position: Vector, scale: f32, tilt: f32, turn: f32) -> Self {
        let ((tilt_sin, tilt_cos), (turn_sin, turn_cos)) = (libm::sincosf(tilt), libm::sincosf(turn));
        let axes = [
            [turn_cos, 0.0, -turn_sin],
            [turn_sin * tilt_sin, tilt_cos, turn_cos * tilt_sin],
            [turn_sin * tilt_cos, -tilt_sin, turn_cos * tilt_cos],
        ];
        let [x, y, z] = axes.map(|[x, y, z]| [x * scale, y * scale, z * scale, 0.0]);
        Self([x, y, z, [position[0], position[1], position[2], 1.0]])
    }

    /// The view from `eye` towards `target`, with y up.
    pub fn look_at(eye: Vector, target: Vector) -> Self {
        let back = normalize(add_scaled(eye, target, -1.0));
        let right = normalize(cross([0.0, 1.0, 0.0], back));
        let row = |axis: Vector| [axis[0], axis[1], axis[2], -dot(axis, eye)];
        Self::from_rows([row(right), row(cross(back, right)), row(back), [0.0, 0.0, 0.0, 1.0]])
    }

    /// A perspective projection with a vertical field of view in radians.
    pub fn perspective(field_of_view: f32, [width, height]: [u32; 2], near: f32, far: f32) -> Self {
        let focal = 1.0 / libm::tanf(field_of_view / 2.0);
        Self::from_rows([
            [focal * height as f32 / width as f32, 0.0, 0.0, 0.0],
            [0.0, -focal, 0.0, 0.0],
            [0.0, 0.0, far / (near - far), near * far / (near - far)],
            [0.0, 0.0, -1.0, 0.0],
        ])
    }

    /// A parallel projection of a box that starts at the eye.
    pub fn orthographic(half_width: f32, far: f32) -> Self {
        Self::from_rows([
            [1.0 / half_width, 0.0, 0.0, 0.0],
            [0.0, -1.0 / half_width, 0.0, 0.0],
            [0.0, 0.0, -1.0 / far, 0.0],
            [0.0, 0.0, 0.0, 1.0],
        ])
    }
}

impl Mul for Matrix {
    type Output = Self;

    fn mul(self, right: Self) -> Self {
        Self(right.0.map(|column| from_fn(|row| (0..4).map(|k| self.0[k][row] * column[k]).sum())))
    }
}
