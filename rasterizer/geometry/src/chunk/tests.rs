//! The primitives of each topology, however a draw is split.

use swrast_state::vertex::{Assembly, IndexType, ProvokingVertex, Topology};

use super::*;

const R: u16 = u16::MAX;

fn chunks<'a>(assembly: &Assembly, indices: &'a [u16], count: u32, capacity: u32, instance_count: u32) -> Chunks<'a> {
    let indices = Indices::Stored(bytemuck::cast_slice(indices), IndexType::U16);
    let strips =
        Strips { walk: Walk::new(assembly), indices, count, restart: assembly.primitive_restart.then_some(u32::MAX) };
    let (stippled, next) = (assembly.line_stipple, Place::default());
    Chunks { strips, primitive_cost: 1, capacity, stippled, instance: 0, instance_count, next, strip_end: None }
}

/// Checks the primitives of a draw for every way of splitting it.
fn check(topology: Topology, provoking_vertex: ProvokingVertex, indices: &[u16], expected: &[&[u32]]) {
    let assembly = Assembly { topology, provoking_vertex, primitive_restart: true, ..Default::default() };
    for capacity in 1..=expected.len() as u32 + 1 {
        let chunks = chunks(&assembly, indices, indices.len() as u32, capacity, 1);
        let (strips, mut list, mut found) = (chunks.strips, PrimitiveList::default(), Vec::new());
        for chunk in chunks {
            assert_eq!(chunk.first_id() as usize, found.len());
            chunk.assemble(&strips, &mut Vec::new(), &mut list);
            found.extend(list.corners.chunks(list.corner_count).map(<[u32]>::to_vec));
        }
        assert_eq!(found, expected, "chunks of {capacity}");
    }
}

#[test]
fn a_restart_drops_the_unfinished_primitive_of_a_list() {
    let indices = [R, 0, 1, 2, 3, R, R, 4, 5, 6, 7, 8, 9, 1, R];
    check(Topology::TriangleList, ProvokingVertex::First, &indices, &[&[0, 1, 2], &[4, 5, 6], &[7, 8, 9]]);
}

#[test]
fn strips_keep_their_winding_and_provoking_vertex() {
    let indices = [0, 1, 2, 3, 4, R, 5, 6, 7, 8];
    let first: [&[u32]; 5] = [&[0, 1, 2], &[1, 3, 2], &[2, 3, 4], &[5, 6, 7], &[6, 8, 7]];
    check(Topology::TriangleStrip, ProvokingVertex::First, &indices, &first);
    let last: [&[u32]; 5] = [&[0, 1, 2], &[2, 1, 3], &[2, 3, 4], &[5, 6, 7], &[7, 6, 8]];
    check(Topology::TriangleStrip, ProvokingVertex::Last, &indices, &last);
}

#[test]
fn a_fan_keeps_its_hub_across_chunks() {
    let indices = [9, 1, 2, 3, R, 8, 4, 5];
    check(Topology::TriangleFan, ProvokingVertex::First, &indices, &[&[1, 2, 9], &[2, 3, 9], &[4, 5, 8]]);
    check(Topology::TriangleFan, ProvokingVertex::Last, &indices, &[&[9, 1, 2], &[9, 2, 3], &[8, 4, 5]]);
}

#[test]
fn the_ends_of_a_strip_with_adjacency_are_special() {
    let indices = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, R, 20, 21, 22, 23, 24, 25];
    let expected: [&[u32]; 4] =
        [&[0, 1, 2, 6, 4, 3], &[2, 5, 6, 8, 4, 0], &[4, 2, 6, 9, 8, 7], &[20, 21, 22, 25, 24, 23]];
    check(Topology::TriangleStripWithAdjacency, ProvokingVertex::First, &indices, &expected);
}

#[test]
fn indices_past_the_buffer_are_zero() {
    let mut chunks = chunks(&Assembly::default(), &[4, 5, 6, 7], 6, 8, 1);
    let mut list = PrimitiveList::default();
    chunks.next().unwrap().assemble(&chunks.strips, &mut Vec::new(), &mut list);
    assert_eq!(list.corners, [4, 5, 6, 7, 0, 0]);
}

#[test]
fn small_instances_share_a_chunk_and_large_ones_are_split() {
    let shapes = |count, instances| -> Vec<_> {
        let chunks = chunks(&Assembly::default(), &[], count, 5, instances);
        chunks.map(|chunk| (chunk.first_instance, chunk.instances, chunk.primitives)).collect()
    };
    assert_eq!(shapes(6, 5), [(0, 2, 2), (2, 2, 2), (4, 1, 2)]);
    assert_eq!(shapes(18, 2), [(0, 1, 5), (0, 1, 1), (1, 1, 5), (1, 1, 1)]);
    assert_eq!(shapes(2, u32::MAX), []);
}

#[test]
fn a_stippled_strip_is_split_only_if_it_is_long() {
    let topology = Topology::LineStrip;
    let assembly = Assembly { topology, primitive_restart: true, line_stipple: true, ..Default::default() };
    let chunks = chunks(&assembly, &[0, 1, R, 2, 3, 4, R, 5, 6, 7, 8, 9, R, 0, 1], 15, 2, 1);
    let shapes: Vec<_> = chunks.map(|chunk| (chunk.primitives, chunk.shares_stipple)).collect();
    assert_eq!(shapes, [(3, false), (2, true), (2, true), (1, false)]);
}
