//! The workloads that trace rays. All use one scene: nine instances of a knot of 200,000 triangles, on a floor.

pub(crate) mod native;
pub(crate) mod paths;
pub(crate) mod queries;

use crate::Variant;
use crate::scenery::shape::Shape;

/// Three rows.
type Transform = [[f32; 4]; 3];

const FLOOR: Transform = [[20.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, -1.2], [0.0, 0.0, 20.0, 0.0]];

fn knot(variant: &Variant) -> Shape {
    Shape::knot([variant.amount(1000, 100), variant.size(100, 12)], 0.02)
}

fn knot_places() -> [Transform; 9] {
    std::array::from_fn(|index| {
        let (x, z) = ((index % 3) as f32 * 2.2 - 2.2, (index / 3) as f32 * -1.5 + 1.0);
        [[1.0, 0.0, 0.0, x], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, z]]
    })
}

fn picture_size(variant: &Variant) -> [u32; 2] {
    [variant.size(1280, 68), variant.size(720, 38)]
}
