//! Bad geometry, overwritten structures and wild queries reach no other memory, and their searches end.

use fastrand::Rng;
use swrast_rays::{Geometry, IndexType, Triangles, describe};
use swrast_state::ray_query::{Cursor, Detail, Location, Subject};

use crate::scene::*;

const WILD: [f32; 7] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, 1e-42, 0.0];
const TARGET: Triangle = [[0.0, 0.0, 5.0], [1.0, 0.0, 5.0], [0.0, 1.0, 5.0]];

fn finds_target(top: &Structure) -> bool {
    candidates(top.request([0.25, 0.25, 6.0], [0.0, 0.0, -1.0])).iter().any(|hit| hit.t == 1.0 && hit.primitive == 0)
}

#[test]
fn wild_coordinates_leave_the_other_triangles_alone() {
    let mut rng = Rng::with_seed(6);
    let mut list = soup(&mut rng, 400, 0.2);
    for _ in 0..500 {
        list[rng.usize(..400)][rng.usize(..3)][rng.usize(..3)] = WILD[rng.usize(..WILD.len())];
    }
    list[0] = TARGET;
    let bottom = Structure::new(&[translucent(triangles(&list))]);
    let top = bottom.alone();
    assert!(finds_target(&top));
    for _ in 0..300 {
        let mut numbers = [point(&mut rng, 1.0), point(&mut rng, 1.0), [0.0, 9.0, 0.0]];
        numbers[rng.usize(..3)][rng.usize(..3)] = WILD[rng.usize(..WILD.len())];
        let mut request = top.request(numbers[0], numbers[1]);
        [request.ray.t_min, request.t_max, _] = numbers[2];
        for hit in candidates(request) {
            assert!(hit.t.is_finite() && list[hit.primitive as usize].as_flattened().iter().all(|it| it.is_finite()));
        }
    }
}

#[test]
fn a_triangle_with_an_index_beyond_the_greatest_is_inactive() {
    let indices = [0u32, 1, 2, 0, 1, 3, 0, u32::MAX, 2];
    let indexed = Triangles { indices: indices.as_ptr() as u64, index_type: IndexType::U32, ..packed(&TARGET) };
    let bottom = Structure::new(&[translucent(described(indexed, 3))]);
    let top = bottom.alone();
    assert_eq!(candidates(top.request([0.25, 0.25, 6.0], [0.0, 0.0, -1.0])).len(), 1);
}

#[test]
fn what_is_not_a_built_structure_of_the_right_level_is_missed() {
    let (bottom, unbuilt) = (Structure::new(&[translucent(triangles(&[TARGET]))]), Structure::unbuilt(1024));
    let top = bottom.alone();
    assert!(finds_target(&top));
    assert!(
        !finds_target(&unbuilt)
            && !finds_target(&unbuilt.alone())
            && !finds_target(&bottom)
            && !finds_target(&top.alone())
    );
    for reference in [1, 8, 0xdead_0000, u64::MAX, bottom.place.address as u64 + 256] {
        assert!(!finds_target(&Structure::new(&[instances(&[Instance { reference, ..bottom.instance(IDENTITY) }])])));
    }
}

#[test]
fn searches_of_overwritten_structures_end_and_an_update_copes() {
    let mut rng = Rng::with_seed(7);
    let list = soup(&mut rng, 120, 0.8);
    let geometry: Geometry = translucent(triangles(&list));
    let mut met = 0;
    for round in 0..150 {
        let mut bottom = Structure::new(&[geometry]);
        let placed = [bottom.instance(IDENTITY); 10];
        let mut top = Structure::new(&[instances(&placed)]);
        for structure in [&mut bottom, &mut top] {
            // Small numbers make circles among the nodes, and the header is hit often.
            let used = structure.size() as usize / 4;
            for _ in 0..1 + round % 40 {
                let word = [rng.u32(..4), rng.u32(..), 1 << 31 | rng.u32(..200)][rng.usize(..3)];
                let place =
                    if rng.bool() { rng.usize(..used) } else { (64 + 64 * rng.usize(..3) + rng.usize(..9)) % used };
                structure.words[if rng.u8(..100) == 0 { rng.usize(..4) } else { place }] = word;
            }
        }
        let mut request = top.request(point(&mut rng, 1.0), point(&mut rng, 1.0));
        met += candidates(request).len();
        let location =
            Location { instance: 1 << 31 | rng.u32(..12), leaf: rng.u32(..) & 0xf000_007f, position: rng.u32(..40) };
        request.cursor = Cursor { phase: Cursor::PAUSED, location, steps: [u32::MAX; 2] };
        met += candidates(request).len();
        Detail::ALL.into_iter().for_each(|detail| _ = describe(&Subject { ray: request.ray, location }, detail));
        bottom.update(&[geometry]);
        top.update(&[instances(&placed)]);
    }
    assert!(met > 1000, "the damage left only {met} hits");
}
