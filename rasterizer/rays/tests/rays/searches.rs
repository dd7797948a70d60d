//! What a search finds, against a search of every primitive in doubles.

use fastrand::Rng;
use swrast_rays::{describe, proceed, proceed_in};
use swrast_simd::in_every_form;
use swrast_state::cancellation::Cancellation;
use swrast_state::ray_query::{Detail, Hit, RayFlags, Reply, Request, Subject};

use crate::scene::*;

/// Instances of a bottom level whose first half is opaque.
struct World {
    list: Vec<Triangle>,
    placed: Vec<Instance>,
    top: Structure,
    _bottom: Structure,
}

const HALF: usize = 150;

type Test<'a> = &'a dyn Fn(&Hit) -> bool;

impl World {
    fn new(rng: &mut Rng) -> Self {
        let list = soup(rng, 2 * HALF, 0.3);
        let bottom = Structure::new(&[triangles(&list[..HALF]), translucent(triangles(&list[HALF..]))]);
        let mut place = |_| {
            let mut rows = IDENTITY;
            rows.as_flattened_mut().iter_mut().for_each(|entry| *entry += rng.f32() * 0.6 - 0.3);
            rows.iter_mut().for_each(|row| row[3] *= 5.0);
            bottom.instance(rows)
        };
        let placed: Vec<_> = (0..11).map(&mut place).collect();
        Self { top: Structure::new(&[instances(&placed)]), list, placed, _bottom: bottom }
    }

    fn request(&self, rng: &mut Rng) -> Request {
        let mut request = self.top.request(point(rng, 2.0), point(rng, 1.0));
        (request.ray.t_min, request.t_max) = (rng.f32() * 0.5, 1.0 + rng.f32() * 5.0);
        request
    }

    /// All hits, the nearest first. `None` if one is too close to an edge or an end for singles to agree.
    fn all_hits(&self, request: &Request) -> Option<Vec<Hit>> {
        let mut hits = Vec::new();
        for (instance, placed) in (0..).zip(&self.placed) {
            for (index, &triangle) in self.list.iter().enumerate() {
                let (t, [u, v], is_front) = solve(&request.ray, transformed(placed.transform, triangle));
                let room = [u, v, 1.0 - u - v, t - f64::from(request.ray.t_min), f64::from(request.t_max) - t];
                let least = room.into_iter().fold(f64::MAX, f64::min);
                if least.abs() < 1e-4 {
                    return None;
                }
                let (geometry, primitive) = ((index / HALF) as u32, (index % HALF) as u32);
                let (t, barycentrics, is_front_or_opaque) = (t as f32, [u as f32, v as f32], is_front.into());
                let hit = Hit { t, barycentrics, is_front_or_opaque, primitive, geometry, instance, ..Hit::default() };
                hits.extend((least > 0.0).then_some(hit));
            }
        }
        hits.sort_by(|a, b| a.t.total_cmp(&b.t));
        Some(hits)
    }
}

#[track_caller]
fn assert_same(got: &[Hit], expected: &[Hit]) {
    let names = |hits: &[Hit]| -> Vec<_> {
        hits.iter().map(|hit| (hit.instance, hit.geometry, hit.primitive, hit.is_front_or_opaque)).collect()
    };
    assert_eq!(names(got), names(expected));
    for (got, expected) in got.iter().zip(expected) {
        let numbers = |hit: &Hit| [hit.t, hit.barycentrics[0], hit.barycentrics[1]];
        let is_close = numbers(got).into_iter().zip(numbers(expected)).all(|(a, b)| (a - b).abs() < 2e-3);
        assert!(is_close, "{got:?} is not {expected:?}");
    }
}

#[test]
fn searches_agree_with_trying_every_triangle() {
    let mut rng = Rng::with_seed(1);
    let (world, mut total) = (World::new(&mut rng), 0);
    for _ in 0..200 {
        let request = world.request(&mut rng);
        let Some(all) = world.all_hits(&request) else { continue };
        total += all.len();
        let with = |flags| {
            let mut request = request;
            request.ray.flags = flags;
            request
        };
        let first = |test: Test| all.iter().copied().find(test);

        // Every hit is a candidate exactly once, however often the search pauses.
        let mut found = candidates(with(RayFlags::NO_OPAQUE));
        found.sort_by(|a, b| a.t.total_cmp(&b.t));
        assert_same(&found, &all);

        let is_odd = |hit: &Hit| hit.primitive % 2 == 1;
        assert_same(trace(request, is_odd).0.as_slice(), first(&|hit| hit.geometry == 0 || is_odd(hit)).as_slice());
        assert_same(trace(with(RayFlags::OPAQUE), |_| false).0.as_slice(), first(&|_| true).as_slice());
        let culls: [(RayFlags, Test); 5] = [
            (RayFlags::CULL_OPAQUE, &|hit| hit.geometry == 1),
            (RayFlags::CULL_NO_OPAQUE, &|hit| hit.geometry == 0),
            (RayFlags::CULL_BACK_FACING, &|hit| hit.is_front_or_opaque == 1),
            (RayFlags::CULL_FRONT_FACING, &|hit| hit.is_front_or_opaque == 0),
            (RayFlags::SKIP_TRIANGLES, &|_| false),
        ];
        for (flags, is_left) in culls {
            assert_same(closest(with(flags)).as_slice(), first(is_left).as_slice());
        }
        let any = closest(with(RayFlags::OPAQUE | RayFlags::TERMINATE_ON_FIRST_HIT));
        assert_eq!(any.is_some(), !all.is_empty());
    }
    assert!(total > 300, "only {total} hits were compared");
}

#[test]
fn every_form_gives_the_same_bits() {
    let results = in_every_form!(S -> Vec<Reply> => {
        let mut rng = Rng::with_seed(2);
        let (world, mut replies) = (World::new(&mut rng), Vec::new());
        for _ in 0..200 {
            replies.push(proceed_in::<S>(&world.request(&mut rng), &Cancellation::default()));
        }
        replies
    });
    assert!(results[0].iter().any(|reply| reply.committed.kind == Hit::TRIANGLE));
    for other in &results[1..] {
        assert_eq!(bytemuck::cast_slice::<_, u32>(other), bytemuck::cast_slice::<_, u32>(&results[0]));
    }
}

#[test]
fn each_box_on_the_way_is_a_candidate_once() {
    let mut rng = Rng::with_seed(3);
    let mut list: Vec<[f32; 6]> =
        (0..400).map(|_| point(&mut rng, 1.0)).map(|[x, y, z]| [x, y, z, x + 0.3, y + 0.2, z + 0.4]).collect();
    list[7][0] = f32::NAN;
    let bottom = Structure::new(&[boxes(&list)]);
    let (top, mut total) = (bottom.alone(), 0);
    for round in 0..100 {
        let (origin, mut direction) = (point(&mut rng, 1.0), point(&mut rng, 1.0));
        direction[round % 3] *= (round % 2) as f32;
        let is_met = |&index: &u32| {
            let corners = list[index as usize];
            let distances = |axis: usize| [axis, axis + 3].map(|at| (corners[at] - origin[axis]) / direction[axis]);
            let entry = (0..3).map(distances).fold(0.0, |entry: f32, [a, b]| entry.max(a.min(b)));
            index != 7 && (0..3).map(distances).all(|[a, b]| entry <= a.max(b))
        };
        let mut request = top.request(origin, direction);
        let mut found: Vec<u32> = candidates(request).iter().map(|hit| hit.primitive).collect();
        found.sort_unstable();
        assert_eq!(found, (0..400).filter(is_met).collect::<Vec<_>>());
        total += found.len();
        request.ray.flags = RayFlags::SKIP_AABBS;
        assert_eq!(candidates(request), []);
    }
    assert!(total > 300);
}

/// Its normal points along z.
const CORNER: Triangle = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

#[test]
fn an_instances_mask_and_flags_apply() {
    let bottom = Structure::new(&[triangles(&[CORNER])]);
    // The kinds of the committed hit and of the candidate, and whether the face is the front.
    let outcome = |mask: u32, instance_flags: u32, flags: RayFlags| {
        let placed = Instance {
            index_and_mask: mask << 24,
            offset_and_flags: instance_flags << 24,
            ..bottom.instance(IDENTITY)
        };
        let top = Structure::new(&[instances(&[placed])]);
        let mut request = top.request([0.25, 0.25, 1.0], [0.0, 0.0, -1.0]);
        (request.ray.flags, request.ray.cull_mask) = (flags, 0xf0f);
        let Reply { committed, candidate, .. } = proceed(&request, &Cancellation::default());
        [committed.kind, candidate.kind, committed.is_front_or_opaque | candidate.is_front_or_opaque]
    };
    let [cull_disable, flip, force_no_opaque, none] = [1, 2, 8, 0];
    assert_eq!(outcome(0x01, none, RayFlags::empty()), [1, 0, 1]);
    assert_eq!(outcome(0xf0, none, RayFlags::empty()), [0, 0, 0]);
    assert_eq!(outcome(0x01, flip, RayFlags::empty()), [1, 0, 0]);
    assert_eq!(outcome(0x01, flip, RayFlags::CULL_BACK_FACING), [0, 0, 0]);
    assert_eq!(outcome(0x01, cull_disable, RayFlags::CULL_FRONT_FACING), [1, 0, 1]);
    assert_eq!(outcome(0x01, force_no_opaque, RayFlags::empty()), [0, 1, 1]);
    assert_eq!(outcome(0x01, force_no_opaque, RayFlags::OPAQUE), [1, 0, 1]);
}

#[test]
fn details_are_those_of_the_instance_and_the_triangle() {
    let bottom = Structure::new(&[triangles(&[CORNER])]);
    let rows = [[0.0, -2.0, 0.0, 10.0], [4.0, 0.0, 0.0, 20.0], [0.0, 0.0, 0.5, 30.0]];
    let placed = Instance { index_and_mask: 0xff12_3456, offset_and_flags: 0x01ab_cdef, ..bottom.instance(rows) };
    let top = Structure::new(&[instances(&[placed])]);
    let request = top.request([9.0, 21.0, 33.0], [0.0, 0.0, -2.0]);
    let hit = closest(request).unwrap();
    assert_eq!((hit.t, hit.barycentrics, hit.custom_index), (1.5, [0.25, 0.5], 0x12_3456));
    let words = |detail| describe(&Subject { ray: request.ray, location: hit.location }, detail);
    let floats = |detail| words(detail).map(f32::from_bits);
    assert_eq!(hit.record_offset, 0xab_cdef);
    assert_eq!(floats(Detail::ObjectOrigin)[..3], [0.25, 0.5, 6.0]);
    assert_eq!(floats(Detail::ObjectDirection)[..3], [0.0, 0.0, -4.0]);
    assert_eq!(floats(Detail::ObjectToWorld), [0.0, 4.0, 0.0, -2.0, 0.0, 0.0, 0.0, 0.0, 0.5, 10.0, 20.0, 30.0]);
    assert_eq!(floats(Detail::WorldToObject), [0.0, -0.5, 0.0, 0.25, 0.0, 0.0, 0.0, 0.0, 2.0, -5.0, 5.0, -60.0]);
    assert_eq!(floats(Detail::Positions)[..9], *CORNER.as_flattened());
}

#[test]
fn a_cancellation_ends_a_long_search() {
    let bottom = Structure::new(&[triangles(&[CORNER])]);
    let layer = |index: u16| bottom.instance([IDENTITY[0], IDENTITY[1], [0.0, 0.0, 1.0, -f32::from(index)]]);
    let mut placed: Vec<_> = (0..500).map(layer).collect();
    placed[..499].iter_mut().for_each(|instance| instance.index_and_mask = 0);
    let top = Structure::new(&[instances(&placed)]);
    let (request, cancellation) = (top.request([0.25, 0.25, 1.0], [0.0, 0.0, -1.0]), Cancellation::default());
    assert_eq!(proceed(&request, &cancellation).committed.instance, 499);
    cancellation.request();
    assert_eq!(proceed(&request, &cancellation), Reply::default());
}
