//! The tessellator's patterns, against the rules of the specification.

use std::collections::{BTreeSet, HashMap};

use super::*;

const SPACINGS: [Spacing; 3] = [Spacing::Equal, Spacing::FractionalEven, Spacing::FractionalOdd];
const LEVELS: [f32; 9] = [0.3, 1.0, 1.001, 2.0, 2.5, 3.0, 7.9, 33.0, 500.0];

struct Mesh {
    points: Vec<[f32; 3]>,
    corners: Vec<u32>,
}

fn modes(domain: Domain, spacing: Spacing) -> TessellationModes {
    let vertex_order = Some(VertexOrder::CounterClockwise);
    TessellationModes { domain: Some(domain), spacing: Some(spacing), vertex_order, ..Default::default() }
}

fn mesh(modes: TessellationModes, origin: DomainOrigin, outer: [f32; 4], inner: [f32; 2]) -> Option<Mesh> {
    let mut tessellator = Tessellator::default();
    let pattern = tessellator.tessellate(modes, origin, &TessellationLevels { outer, inner })?;
    let size = PatchSize::new(modes, &TessellationLevels { outer, inner });
    assert!(pattern.points <= size.points);
    assert!(pattern.corners.len() <= size.primitives as usize * modes.output_kind().vertices());
    let points = (0..pattern.points as usize).map(|point| pattern.coordinates.each_ref().map(|list| list[point]));
    Some(Mesh { points: points.collect(), corners: pattern.corners.clone() })
}

impl Mesh {
    fn areas(&self) -> impl Iterator<Item = f64> {
        self.corners.as_chunks::<3>().0.iter().map(|triangle| {
            let [a, b, c] = triangle.map(|corner| self.points[corner as usize].map(f64::from));
            ((b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])) / 2.0
        })
    }
}

#[test]
fn an_undivided_quad_is_cut_along_its_falling_diagonal() {
    let mesh = mesh(modes(Domain::Quads, Spacing::Equal), DomainOrigin::LowerLeft, [1.0; 4], [1.0; 2]).unwrap();
    let uses = |point| mesh.corners.iter().filter(|&&corner| mesh.points[corner as usize] == point).count();
    assert_eq!([[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]].map(uses), [1, 2, 2, 1]);
}

#[test]
fn triangles_cover_the_domain_once_without_cracks() {
    for (domain, area) in [(Domain::Triangles, 0.5), (Domain::Quads, 1.0)] {
        for (spacing, i, j) in SPACINGS.into_iter().flat_map(|spacing| (0..81).map(move |n| (spacing, n / 9, n % 9))) {
            let outer = [0, 1, 2, 3].map(|side| LEVELS[(i + side * j) % 9]);
            let mesh = mesh(modes(domain, spacing), DomainOrigin::LowerLeft, outer, [LEVELS[j], LEVELS[i]]).unwrap();
            let inner_on_edge = spacing == Spacing::FractionalOdd && LEVELS[i].min(LEVELS[j]) <= 1.0;
            assert!(
                mesh.areas().all(|area| area > 0.0 || (inner_on_edge && area == 0.0)),
                "{domain:?} {spacing:?} {i} {j}"
            );
            assert!((mesh.areas().sum::<f64>() - area).abs() < 1e-9);
            let mut crossings = HashMap::new();
            for &[a, b, c] in mesh.corners.as_chunks().0 {
                for (from, to) in [(a, b), (b, c), (c, a)] {
                    *crossings.entry((from.min(to), from.max(to))).or_insert(0) += if from < to { 1 } else { -1 };
                }
            }
            let sides = if domain == Domain::Quads { 4 } else { 3 };
            let boundary: u32 = outer[..sides].iter().map(|&level| Edge::new(level, spacing).segments).sum();
            assert_eq!(crossings.values().filter(|&&sum| sum != 0).count(), boundary as usize);
        }
    }
}

#[test]
fn the_upper_left_origin_reverses_the_winding() {
    let mesh = mesh(modes(Domain::Quads, Spacing::Equal), DomainOrigin::UpperLeft, [3.0; 4], [4.0; 2]).unwrap();
    assert!(mesh.areas().all(|area| area < 0.0));
}

#[test]
fn outer_edges_are_symmetric_and_agree_between_domains() {
    for (spacing, level) in SPACINGS.into_iter().flat_map(|spacing| LEVELS.map(|level| (spacing, level))) {
        let left_edge = |domain, others: f32, flip: bool| -> BTreeSet<u32> {
            let outer = [level, others, others, others];
            let mesh = mesh(modes(domain, spacing), DomainOrigin::UpperLeft, outer, [others; 2]).unwrap();
            let on_edge = mesh.points.into_iter().filter(|point| point[0] == 0.0);
            on_edge.map(|point| if flip { 1.0 - point[1] } else { point[1] }.to_bits()).collect()
        };
        assert_eq!(left_edge(Domain::Triangles, 5.0, false), left_edge(Domain::Quads, 9.3, true));
    }
}

#[test]
fn fractional_spacing_has_two_short_segments() {
    let lengths = |level, spacing| -> Vec<u32> {
        let edge = Edge::new(level, spacing);
        (0..edge.segments)
            .map(|n| ((edge.at(n + 1) - edge.at(n)) as f64 * 1000.0 / ONE as f64).round() as u32)
            .collect()
    };
    assert_eq!(lengths(3.0, Spacing::FractionalEven), [375, 125, 125, 375]);
    assert_eq!(lengths(4.0, Spacing::FractionalOdd), [267, 100, 267, 100, 267]);
    assert_eq!(lengths(5.0, Spacing::FractionalEven), [208, 83, 208, 208, 83, 208]);
    assert_eq!(lengths(7.5, Spacing::FractionalEven), [135, 135, 135, 94, 94, 135, 135, 135]);
    assert_eq!(lengths(6.0, Spacing::FractionalOdd), [171, 71, 171, 171, 171, 71, 171]);
    assert_eq!(lengths(3.2, Spacing::Equal), [250; 4]);
}

#[test]
fn isolines_leave_out_the_last_line() {
    let mesh = mesh(modes(Domain::Isolines, Spacing::Equal), DomainOrigin::UpperLeft, [2.0, 2.0, 0.0, 0.0], [0.0; 2]);
    let mesh = mesh.unwrap();
    let points: Vec<_> = mesh.points.iter().map(|point| [point[0], point[1]]).collect();
    assert_eq!(points, [[0.0, 0.0], [0.5, 0.0], [1.0, 0.0], [0.0, 0.5], [0.5, 0.5], [1.0, 0.5]]);
    assert_eq!(mesh.corners, [0, 1, 1, 2, 3, 4, 4, 5]);
}

#[test]
fn only_relevant_outer_levels_discard_a_patch() {
    let kept = |domain, outer| mesh(modes(domain, Spacing::Equal), DomainOrigin::UpperLeft, outer, [-1.0; 2]).is_some();
    assert!(kept(Domain::Triangles, [1.0, 1.0, 1.0, 0.0]));
    assert!(!kept(Domain::Quads, [1.0, 1.0, 1.0, 0.0]));
    assert!(!kept(Domain::Triangles, [1.0, f32::NAN, 1.0, 1.0]));
}

#[test]
fn diagonals_of_a_quad_point_to_its_centre() {
    let mesh = mesh(modes(Domain::Quads, Spacing::Equal), DomainOrigin::UpperLeft, [8.0; 4], [8.0; 2]).unwrap();
    for triangle in mesh.corners.as_chunks::<3>().0 {
        let points = triangle.map(|corner| mesh.points[corner as usize]);
        let rings = points.map(|[u, v, _]| (u - 0.5).abs().max((v - 0.5).abs()));
        assert!(rings[0] != rings[1] || rings[1] != rings[2], "{points:?} lies within one ring");
    }
}

#[test]
fn barycentric_coordinates_add_up_to_exactly_one() {
    for inner in [2.0, 5.0, 6.3] {
        let modes = modes(Domain::Triangles, Spacing::FractionalEven);
        let mesh = mesh(modes, DomainOrigin::UpperLeft, [7.0; 4], [inner; 2]).unwrap();
        assert!(mesh.points.iter().all(|point| point.map(f64::from).iter().sum::<f64>() == 1.0));
    }
}

#[test]
fn an_odd_inner_level_of_one_leaves_no_point_inside_whatever_the_outer_levels() {
    let modes = modes(Domain::Triangles, Spacing::FractionalOdd);
    let mesh = mesh(modes, DomainOrigin::UpperLeft, [13.0, 8.9, 10.5, 1.0], [1.0; 2]).unwrap();
    assert!(mesh.points.iter().all(|point| point.contains(&0.0)), "{:?}", mesh.points);
}
