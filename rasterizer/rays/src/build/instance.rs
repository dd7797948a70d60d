//! Turns the application's instance into a record and a box in world space.

use std::array::from_fn;

use crate::bounds::{Bounds, MARGIN};
use crate::geometry::GivenInstance;
use crate::layout::{Instance, Kind, join};
use crate::registry;

/// The rounding of a ray's way into object space needs more room than the tests there.
const TRANSFORM_MARGIN: f32 = 4.0 * MARGIN;

type Rows = [[f64; 4]; 3];

/// The box is empty if the transform has no inverse, or the reference is not to a built bottom level.
pub fn place(given: GivenInstance) -> (Instance, Bounds) {
    let GivenInstance { transform, index_and_mask, offset_and_flags, reference } = given;
    let forward = transform.map(|row| row.map(f64::from));
    let (object_to_world, world_to_object) = (columns(forward), columns(invert(forward)));
    let is_invertible = object_to_world.iter().chain(&world_to_object).all(|it| it.is_finite());
    // The bits of a computed NaN depend on the CPU, so none is stored.
    let [object_to_world, world_to_object] =
        if is_invertible { [object_to_world, world_to_object] } else { [[0.0; 12]; 2] };
    let bottom = registry::find(join(reference)).filter(|tree| is_invertible && tree.kind != Kind::Instances);
    let bounds = bottom.map_or(Bounds::EMPTY, |tree| Bounds::checked(tree.header.bounds.min, tree.header.bounds.max));
    let instance =
        Instance { world_to_object, object_to_world, reference, index_and_mask, offset_and_flags, padding: 0 };
    (instance, transformed(bounds, forward))
}

fn columns(rows: Rows) -> [f32; 12] {
    from_fn(|index| rows[index % 3][index / 3] as f32)
}

/// The inverse of an affine map, by cofactors.
fn invert(m: Rows) -> Rows {
    let cofactor = |row: usize, column: usize| {
        let ([a, b], [c, d]) = ([(row + 1) % 3, (row + 2) % 3], [(column + 1) % 3, (column + 2) % 3]);
        m[a][c] * m[b][d] - m[a][d] * m[b][c]
    };
    let determinant = m[0][0] * cofactor(0, 0) + m[0][1] * cofactor(0, 1) + m[0][2] * cofactor(0, 2);
    from_fn(|row| {
        let [x, y, z] = from_fn(|column| cofactor(column, row) / determinant);
        // Adding zero turns a negative zero into the plain one.
        [x, y, z, -(x * m[0][3] + y * m[1][3] + z * m[2][3])].map(|it| it + 0.0)
    })
}

fn transformed(bounds: Bounds, rows: Rows) -> Bounds {
    if bounds.is_empty() {
        return bounds;
    }
    let extreme = |row: [f64; 4], low: [f32; 3], high: [f32; 3]| {
        let term = |axis: usize| row[axis] * f64::from(if row[axis] < 0.0 { high[axis] } else { low[axis] });
        (term(0) + term(1) + term(2) + row[3]) as f32
    };
    let min = rows.map(|row| extreme(row, bounds.min, bounds.max));
    let max = rows.map(|row| extreme(row, bounds.max, bounds.min));
    // A ray is first moved by the translation, so its errors grow with that too, even if the box is near the origin.
    let translation = rows.iter().fold(0.0, |largest: f32, row| largest.max(row[3].abs() as f32));
    let pad = TRANSFORM_MARGIN * translation;
    Bounds::checked(min.map(|it| it - pad), max.map(|it| it + pad)).padded(TRANSFORM_MARGIN)
}
