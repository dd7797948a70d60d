//! Structures that own their memory, rays, and a search that tries every triangle.

use bytemuck::{Pod, Zeroable};
use fastrand::Rng;
use swrast_rays::*;
use swrast_state::cancellation::Cancellation;
use swrast_state::ray_query::{Cursor, Hit, Ray, RayFlags, Request};

pub type Triangle = [[f32; 3]; 3];

pub const IDENTITY: [[f32; 4]; 3] = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Instance {
    pub transform: [[f32; 4]; 3],
    pub index_and_mask: u32,
    pub offset_and_flags: u32,
    pub reference: u64,
}

pub struct Structure {
    _registration: Registration,
    pub words: Vec<u32>,
    pub place: Place,
}

impl Structure {
    pub fn unbuilt(bytes: u64) -> Self {
        let mut words = vec![0; bytes as usize / 4];
        let place = Place { address: words.as_mut_ptr() as usize, size: bytes as usize };
        // SAFETY: the words are dropped after the registration, and never grow.
        Self { _registration: unsafe { Registration::new(place.address as u64, place) }, words, place }
    }

    /// The geometries point into slices that are still there.
    pub fn new(geometries: &[Geometry]) -> Self {
        let count = geometries.iter().map(|geometry| u64::from(geometry.range.count)).sum();
        let structure = Self::unbuilt(geometries[0].primitives.kind().max_size(count));
        // SAFETY: each test makes its geometries from slices that outlive the call.
        unsafe { build(structure.place, geometries, &Cancellation::default()) }.unwrap();
        structure
    }

    pub fn update(&mut self, geometries: &[Geometry]) {
        // SAFETY: as for a build.
        unsafe { update(self.place, self.place, geometries, &Cancellation::default()) }.unwrap();
    }

    pub fn size(&self) -> u64 {
        // SAFETY: the structure owns its memory.
        unsafe { Property::Size.of(self.place) }
    }

    pub fn instance(&self, transform: [[f32; 4]; 3]) -> Instance {
        Instance { transform, index_and_mask: 0xff << 24, offset_and_flags: 0, reference: self.place.address as u64 }
    }

    /// A top level with one instance of this structure.
    pub fn alone(&self) -> Self {
        Self::new(&[instances(&[self.instance(IDENTITY)])])
    }

    pub fn request(&self, origin: [f32; 3], direction: [f32; 3]) -> Request {
        let structure = bytemuck::cast(self.place.address as u64);
        let ray = Ray { structure, flags: RayFlags::empty(), cull_mask: 0xff, origin, t_min: 0.0, direction };
        Request { ray, cursor: Cursor { phase: Cursor::FRESH, ..Cursor::default() }, t_max: 1e9 }
    }
}

fn geometry(primitives: Primitives, count: usize) -> Geometry {
    Geometry { primitives, range: BuildRange { count: count as u32, ..BuildRange::default() }, is_opaque: true }
}

pub fn packed<T>(vertices: &[T]) -> Triangles {
    Triangles {
        vertices: vertices.as_ptr() as u64,
        stride: size_of::<T>() as u64,
        format: VertexFormat { component: Component::Float32, has_z: true },
        max_vertex: vertices.len().saturating_sub(1) as u32,
        indices: 0,
        index_type: IndexType::None,
        transform: 0,
    }
}

pub fn described(triangles: Triangles, count: usize) -> Geometry {
    geometry(Primitives::Triangles(triangles), count)
}

pub fn triangles(list: &[Triangle]) -> Geometry {
    described(packed(list.as_flattened()), list.len())
}

pub fn translucent(geometry: Geometry) -> Geometry {
    Geometry { is_opaque: false, ..geometry }
}

pub fn boxes(list: &[[f32; 6]]) -> Geometry {
    geometry(Primitives::Boxes { address: list.as_ptr() as u64, stride: 24 }, list.len())
}

pub fn instances(list: &[Instance]) -> Geometry {
    geometry(Primitives::Instances { address: list.as_ptr() as u64, by_pointer: false }, list.len())
}

/// Searches to the end, and gives the committed hit and all candidates. `confirm` says which to commit.
pub fn trace(mut request: Request, confirm: impl Fn(&Hit) -> bool) -> (Option<Hit>, Vec<Hit>) {
    let (mut committed, mut candidates) = (None, Vec::new());
    loop {
        let reply = proceed(&request, &Cancellation::default());
        let confirmed = Some(reply.candidate).filter(|hit| hit.kind != Hit::NONE && confirm(hit));
        if let Some(hit) = confirmed.or(Some(reply.committed).filter(|hit| hit.kind != Hit::NONE)) {
            (committed, request.t_max) = (Some(hit), hit.t);
        }
        if reply.candidate.kind == Hit::NONE {
            return (committed, candidates);
        }
        candidates.push(reply.candidate);
        request.cursor = reply.cursor;
    }
}

pub fn closest(request: Request) -> Option<Hit> {
    trace(request, |_| true).0
}

pub fn candidates(request: Request) -> Vec<Hit> {
    trace(request, |_| false).1
}

pub fn point(rng: &mut Rng, radius: f32) -> [f32; 3] {
    [(); 3].map(|()| (2.0 * rng.f32() - 1.0) * radius)
}

/// Triangles of about `size` within the unit cube.
pub fn soup(rng: &mut Rng, count: usize, size: f32) -> Vec<Triangle> {
    let triangle = |_| {
        let centre = point(rng, 1.0);
        [(); 3].map(|()| point(rng, size)).map(|offset| [0, 1, 2].map(|axis| centre[axis] + offset[axis]))
    };
    (0..count).map(triangle).collect()
}

/// The distance, the barycentrics and the facing of the ray's crossing of a triangle's plane, by Cramer's rule.
pub fn solve(ray: &Ray, [a, b, c]: [[f64; 3]; 3]) -> (f64, [f64; 2], bool) {
    let minus = |p: [f64; 3], q: [f64; 3]| [p[0] - q[0], p[1] - q[1], p[2] - q[2]];
    let volume = |p: [f64; 3], q: [f64; 3], r: [f64; 3]| {
        p[0] * (q[1] * r[2] - q[2] * r[1]) + p[1] * (q[2] * r[0] - q[0] * r[2]) + p[2] * (q[0] * r[1] - q[1] * r[0])
    };
    let (back, first, second) = (ray.direction.map(|it| -f64::from(it)), minus(b, a), minus(c, a));
    let (offset, whole) = (minus(ray.origin.map(f64::from), a), volume(back, first, second));
    let barycentrics = [volume(back, offset, second) / whole, volume(back, first, offset) / whole];
    (volume(offset, first, second) / whole, barycentrics, whole > 0.0)
}

pub fn transformed(rows: [[f32; 4]; 3], triangle: Triangle) -> [[f64; 3]; 3] {
    let apply = |[x, y, z]: [f64; 3]| rows.map(|row| row.map(f64::from)).map(|r| r[0] * x + r[1] * y + r[2] * z + r[3]);
    triangle.map(|vertex| apply(vertex.map(f64::from)))
}
