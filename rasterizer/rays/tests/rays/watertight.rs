//! A ray through an edge or a vertex hits just one of the triangles that meet there.

use fastrand::Rng;

use crate::scene::*;

/// Two triangles for each cell of a grid.
fn surface(cells: usize, vertex: impl Fn(usize, usize) -> [f32; 3]) -> Vec<Triangle> {
    let cell = |(x, y): (usize, usize)| {
        let [a, b, c, d] = [vertex(x, y), vertex(x + 1, y), vertex(x, y + 1), vertex(x + 1, y + 1)];
        if (x + y) % 3 == 0 { [[a, b, c], [c, b, d]] } else { [[a, b, d], [a, d, c]] }
    };
    (0..cells * cells).map(|index| (index % cells, index / cells)).flat_map(cell).collect()
}

#[test]
fn exact_hits_on_edges_and_vertices_count_once() {
    // At the smallest scale, the edge functions underflow. At the largest they overflow.
    for scale in [1.0, 2f32.powi(-70), 2f32.powi(70)] {
        let list = surface(8, |x, y| [x as f32 * scale, y as f32 * scale, 0.0]);
        let bottom = Structure::new(&[translucent(triangles(&list))]);
        let top = bottom.alone();
        for index in 0..15 * 15 {
            let [x, y] = [index % 15, index / 15].map(|half| (half + 1) as f32 / 2.0);
            for [dx, dy, dz] in [[0.0, 0.0, 1.0], [0.0, 0.0, -1.0], [1.0, -1.0, 1.0], [2.0, 0.5, -1.0]] {
                let request =
                    top.request([x - dx, y - dy, -dz].map(|it| it * scale), [dx, dy, dz].map(|it| it * scale));
                let hits = candidates(request);
                assert!(
                    matches!(hits[..], [hit] if (hit.t - 1.0).abs() < 1e-6),
                    "at {x}, {y}, scale {scale}: {hits:?}"
                );
            }
        }
    }
}

#[test]
fn rays_aimed_at_the_seams_of_a_rough_surface_hit_it_once() {
    let mut rng = Rng::with_seed(4);
    for (centre, distance) in [(0.0, 20.0), (5000.0, 20.0), (0.0, 30000.0)] {
        let bumps: Vec<_> = (0..13 * 13).map(|_| point(&mut rng, 0.1)).collect();
        let vertex = |x: usize, y: usize| {
            let [dx, dy, dz] = bumps[13 * y + x];
            [centre + x as f32 + dx, centre + y as f32 + dy, centre + dz]
        };
        let bottom = Structure::new(&[translucent(triangles(&surface(12, vertex)))]);
        let top = bottom.alone();
        for round in 0..1500 {
            // The target is a vertex, or on the way to a neighbour.
            let (x, y, part) = (rng.usize(1..11), rng.usize(1..11), rng.f32() * (round % 2) as f32);
            let (from, to) = (vertex(x, y), vertex(x + rng.usize(..2), y + rng.usize(..2)));
            let target = [0, 1, 2].map(|axis| from[axis] + part * (to[axis] - from[axis]));
            let [dx, dy, _] = point(&mut rng, distance / 2.0);
            let origin = [target[0] + dx, target[1] + dy, target[2] + distance];
            let hits = candidates(top.request(origin, [0, 1, 2].map(|axis| target[axis] - origin[axis])));
            assert_eq!(hits.len(), 1, "from {origin:?} to {target:?}");
        }
    }
}
