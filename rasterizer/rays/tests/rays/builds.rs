//! Inputs, updates and copies, and the bytes that they give.

use std::hash::{DefaultHasher, Hasher};
use std::process::Command;

use fastrand::Rng;
use swrast_rays::*;
use swrast_state::ray_query::{Detail, Subject};

use crate::scene::*;

/// The vertices of the triangle below a point.
fn triangle_below(geometry: Geometry, [x, y]: [f32; 2]) -> Option<[f32; 9]> {
    let bottom = Structure::new(&[geometry]);
    let top = bottom.alone();
    let request = top.request([x, y, 9.0], [0.0, 0.0, -1.0]);
    let words = describe(&Subject { ray: request.ray, location: closest(request)?.location }, Detail::Positions);
    Some(std::array::from_fn(|index| f32::from_bits(words[index])))
}

#[test]
fn every_vertex_format_is_decoded() {
    fn decoded<T>(component: Component, has_z: bool, vertices: [T; 3]) -> [f32; 9] {
        let triangles = Triangles { format: VertexFormat { component, has_z }, ..packed(&vertices) };
        triangle_below(described(triangles, 1), [0.25, 0.25]).unwrap()
    }
    use Component::*;
    let (unsigned, signed) =
        ([0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0], [-1.0, 0.0, -1.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
    assert_eq!(
        decoded(Float32, false, [[0f32, 0.0], [1.0, 0.0], [0.0, 2.0]]),
        [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 2.0, 0.0]
    );
    assert_eq!(decoded(Float16, true, [[0xbc00u16, 0, 0xbc00, 7], [0x3c00, 0, 0, 7], [0, 0x3c00, 0, 7]]), signed);
    assert_eq!(decoded(Snorm16, true, [[-32768i16, 0, -32767], [32767, 0, 0], [0, 32767, 0]]), signed);
    assert_eq!(decoded(Snorm8, true, [[-128i8, 0, -127], [127, 0, 0], [0, 127, 0]]), signed);
    assert_eq!(decoded(Unorm16, true, [[0u16, 0, 65535], [65535, 0, 0], [0, 65535, 0]]), unsigned);
    assert_eq!(decoded(Unorm8, true, [[0u8, 0, 255], [255, 0, 0], [0, 255, 0]]), unsigned);
    assert_eq!(decoded(Unorm10, true, [0xfff0_0000u32, 0x3ff, 0xf_fc00]), unsigned);
}

#[test]
fn indices_offsets_and_transforms_apply() {
    let vertices = [[9.0f32; 3], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]];
    let transforms = [IDENTITY, [[2.0, 0.0, 0.0, 0.0], [0.0, 3.0, 0.0, 0.0], [1.0, 0.0, 0.0, 5.0]]];
    let (short, long) = ([7u16, 7, 2, 1, 0], [7u32, 2, 1, 0]);
    let range = BuildRange { count: 1, offset: 4, first_vertex: 1, transform_offset: 48 };
    for (index_type, indices) in [(IndexType::U16, short.as_ptr() as u64), (IndexType::U32, long.as_ptr() as u64)] {
        let triangles = Triangles { indices, index_type, transform: transforms.as_ptr() as u64, ..packed(&vertices) };
        let found = triangle_below(Geometry { range, ..described(triangles, 1) }, [0.5, 0.5]);
        assert_eq!(found, Some([0.0, 0.0, 5.0, 2.0, 0.0, 6.0, 0.0, 3.0, 5.0]));
    }
}

/// Triangles side by side along x.
fn row(count: usize, z: f32) -> Vec<Triangle> {
    (0..count).map(|x| x as f32).map(|x| [[x, 0.0, z], [x + 1.0, 0.0, z], [x, 1.0, z]]).collect()
}

/// The primitive and the distance below each place of a row.
fn below_each(top: &Structure, count: usize) -> Vec<Option<(u32, f32)>> {
    let hit = |x: usize| closest(top.request([x as f32 + 0.25, 0.25, 9.0], [0.0, 0.0, -1.0]));
    (0..count).map(|x| hit(x).map(|hit| (hit.primitive, hit.t))).collect()
}

fn all_at(count: u32, t: f32) -> Vec<Option<(u32, f32)>> {
    (0..count).map(|primitive| Some((primitive, t))).collect()
}

#[test]
fn an_update_follows_the_vertices_and_wakes_degenerate_triangles() {
    let mut list = row(300, 0.0);
    list[5] = [[0.0; 3]; 3];
    let mut bottom = Structure::new(&[triangles(&list)]);
    let mut top = bottom.alone();
    assert_eq!(below_each(&top, 7)[4..], [Some((4, 9.0)), None, Some((6, 9.0))]);
    let size = bottom.size();
    bottom.update(&[triangles(&row(300, 2.0))]);
    top.update(&[instances(&[bottom.instance(IDENTITY)])]);
    assert_eq!((below_each(&top, 300), bottom.size()), (all_at(300, 7.0), size));
}

#[test]
fn instances_may_be_pointers_and_inactive() {
    let bottom = Structure::new(&[triangles(&row(1, 0.0))]);
    let mut placed = [0.0, 1.0, 2.0, 3.0].map(|x| bottom.instance([[1.0, 0.0, 0.0, x], IDENTITY[1], IDENTITY[2]]));
    (placed[1].reference, placed[2].transform[2]) = (0, [0.0; 4]);
    let pointers = [3, 2, 1, 0].map(|index| &raw const placed[index] as u64);
    let primitives = Primitives::Instances { address: pointers.as_ptr() as u64, by_pointer: true };
    let top = Structure::new(&[Geometry { primitives, ..instances(&placed) }]);
    let found = [0.25, 1.25, 2.25, 3.25].map(|x| closest(top.request([x, 0.25, 1.0], [0.0, 0.0, -1.0])));
    assert_eq!(found.map(|hit| hit.map(|hit| hit.instance)), [Some(3), None, None, Some(0)]);
}

#[test]
fn copies_need_only_the_used_bytes_and_take_new_references() {
    let bottom = Structure::new(&[triangles(&row(300, 0.0))]);
    let (top, compact) = (bottom.alone(), Structure::unbuilt(bottom.size()));
    let (restored, identity) = (Structure::unbuilt(top.size()), [7; IDENTITY_BYTES]);
    assert!(bottom.size() < bottom.place.size as u64 * 3 / 4);
    // SAFETY: the structures own their memory, and the vector has the serialised size.
    unsafe {
        assert!(copy(bottom.place, Structure::unbuilt(bottom.size() - 4).place).is_err());
        copy(bottom.place, compact.place).unwrap();
        let size = Property::SerializedSize.of(top.place);
        let mut serialized = vec![0u64; size.div_ceil(8) as usize];
        serialize(top.place, serialized.as_mut_ptr().cast(), identity);
        assert_eq!(serialized[4..8], [size, top.size(), 1, bottom.place.address as u64]);
        serialized[7] = compact.place.address as u64;
        drop(bottom);
        deserialize(serialized.as_ptr().cast(), restored.place, identity).unwrap();
        assert_eq!((below_each(&restored, 300), below_each(&top, 1)), (all_at(300, 9.0), vec![None]));
        deserialize(serialized.as_ptr().cast(), restored.place, [8; IDENTITY_BYTES]).unwrap();
        assert_eq!(below_each(&restored, 1), [None]);
    }
}

#[test]
fn lopsided_scenes_fit_their_size_and_depth() {
    // Each is far larger than the one before, so every split takes off just one.
    let growing = (0..240).map(|index| 2f32.powf(index as f32 / 2.0 - 60.0)).map(|x| [x, -x, -x, 1.2 * x, x, x]);
    for list in [growing.collect(), vec![[1.0, -1.0, -1.0, 2.0, 1.0, 1.0]; 240]] {
        for count in [0, 1, 2, 9, 16, 17, 240] {
            let bottom = Structure::new(&[boxes(&list[..count])]);
            let top = bottom.alone();
            let mut request = top.request([0.0; 3], [1.0, 0.0, 0.0]);
            request.t_max = f32::INFINITY;
            assert_eq!(candidates(request).len(), count);
        }
    }
}

#[test]
fn any_number_of_threads_gives_the_same_bytes() {
    const CHILD: &str = "TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        let _threads = swrast_pool::Lease::take();
        let (list, mut hasher) = (soup(&mut Rng::with_seed(5), 18_000, 0.05), DefaultHasher::new());
        hasher
            .write(bytemuck::cast_slice(&Structure::new(&[triangles(&list[..5000]), triangles(&list[5000..])]).words));
        return println!("\ndigest {:x}", hasher.finish());
    }
    let digest = |(threads, avx2): (&str, &str)| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
        let output = command.envs([(CHILD, "1"), ("SWRAST_THREADS", threads), ("SWRAST_AVX2", avx2)]).output().unwrap();
        String::from_utf8(output.stdout).unwrap().lines().find(|line| line.starts_with("digest")).unwrap().to_owned()
    };
    let [alone, others @ ..] = [("1", "on"), ("3", "on"), ("8", "off")].map(digest);
    assert_eq!(others, [alone.clone(), alone]);
}
