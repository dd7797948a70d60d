//! The inputs of a build, and how a primitive is read from them.

use bytemuck::{Pod, Zeroable};
use half::f16;

use crate::bounds::Bounds;
use crate::layout::Kind;

/// How one coordinate of a vertex is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are those of Vulkan's numeric formats, with their bits")]
pub enum Component {
    Float32,
    Float16,
    Snorm16,
    Unorm16,
    Snorm8,
    Unorm8,
    /// Three in one word, from the lowest bits up.
    Unorm10,
}

/// How a vertex is stored. A fourth component is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexFormat {
    /// The type of each coordinate.
    pub component: Component,
    /// Otherwise z is zero.
    pub has_z: bool,
}

/// How the vertices of a triangle are named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexType {
    /// They follow each other.
    None,
    /// By 16 bits each.
    U16,
    /// By 32 bits each.
    U32,
}

/// Where triangles are.
#[derive(Clone, Copy, Debug)]
pub struct Triangles {
    /// The address of vertex 0.
    pub vertices: u64,
    /// The bytes from one vertex to the next.
    pub stride: u64,
    /// How each is stored.
    pub format: VertexFormat,
    /// A triangle with a greater index is inactive.
    pub max_vertex: u32,
    /// The address of the indices.
    pub indices: u64,
    /// Their type.
    pub index_type: IndexType,
    /// The address of three rows of four floats, or 0.
    pub transform: u64,
}

/// Where the primitives of a geometry are.
#[derive(Clone, Copy, Debug)]
pub enum Primitives {
    /// Triangles.
    Triangles(Triangles),
    /// Each is the least corner and then the greatest.
    Boxes {
        /// That of the first.
        address: u64,
        /// The bytes from one to the next.
        stride: u64,
    },
    /// Each is a `VkAccelerationStructureInstanceKHR`.
    Instances {
        /// That of an array.
        address: u64,
        /// Whether the array holds their addresses instead.
        by_pointer: bool,
    },
}

/// The part of a geometry that is built. It is laid out as indirect builds have it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct BuildRange {
    /// The number of primitives.
    pub count: u32,
    /// Bytes to skip in the indices, or in the primitives if there are no indices.
    pub offset: u32,
    /// What is added to each index.
    pub first_vertex: u32,
    /// Bytes to skip before the transform.
    pub transform_offset: u32,
}

/// One geometry of a build.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// Where its data is.
    pub primitives: Primitives,
    /// How much of that counts.
    pub range: BuildRange,
    /// Whether hits need no confirmation.
    pub is_opaque: bool,
}

impl Primitives {
    /// The kind of structure that they make.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Triangles(_) => Kind::Triangles,
            Self::Boxes { .. } => Kind::Boxes,
            Self::Instances { .. } => Kind::Instances,
        }
    }
}

/// An instance as the application writes it.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct GivenInstance {
    pub transform: [[f32; 4]; 3],
    pub index_and_mask: u32,
    pub offset_and_flags: u32,
    pub reference: [u32; 2],
}

/// # Safety
/// A `T` is readable at the address.
#[inline]
unsafe fn read<T: Pod>(address: u64) -> T {
    // SAFETY: the caller vouches for the bytes, and any bits are a `T`.
    unsafe { (address as *const T).read_unaligned() }
}

impl VertexFormat {
    /// # Safety
    /// A vertex of this format is readable at the address.
    #[inline]
    unsafe fn read(self, address: u64) -> [f32; 3] {
        // SAFETY: each arm reads one component of the vertex, and z is asked for only if there is one.
        let coordinate = |axis: u64| unsafe {
            match self.component {
                Component::Float32 => read(address + 4 * axis),
                Component::Float16 => f16::from_bits(read(address + 2 * axis)).to_f32_const(),
                Component::Snorm16 => (f32::from(read::<i16>(address + 2 * axis)) / 32767.0).max(-1.0),
                Component::Unorm16 => f32::from(read::<u16>(address + 2 * axis)) / 65535.0,
                Component::Snorm8 => (f32::from(read::<i8>(address + axis)) / 127.0).max(-1.0),
                Component::Unorm8 => f32::from(read::<u8>(address + axis)) / 255.0,
                Component::Unorm10 => (read::<u32>(address) >> (10 * axis) & 1023) as f32 / 1023.0,
            }
        };
        [coordinate(0), coordinate(1), if self.has_z { coordinate(2) } else { 0.0 }]
    }
}

/// Geometries whose memory may be read. Each method takes any indices, and finds nothing for those out of range.
#[derive(Clone, Copy)]
pub struct Source<'a>(&'a [Geometry]);

impl<'a> Source<'a> {
    /// # Safety
    /// For `'a`, the memory holds the primitives of each range, and each vertex up to the greatest index that is allowed.
    pub unsafe fn new(geometries: &'a [Geometry]) -> Self {
        Self(geometries)
    }

    pub fn geometries(self) -> &'a [Geometry] {
        self.0
    }

    /// A structure with no geometry is an empty bottom level.
    pub fn kind(self) -> Kind {
        self.0.first().map_or(Kind::Triangles, |geometry| geometry.primitives.kind())
    }

    pub fn count(self) -> u64 {
        self.0.iter().map(|geometry| u64::from(geometry.range.count)).sum()
    }

    #[inline]
    fn geometry(self, geometry: u32, primitive: u32) -> Option<&'a Geometry> {
        self.0.get(geometry as usize).filter(|geometry| primitive < geometry.range.count)
    }

    /// The transformed vertices of a triangle, unless it is inactive: one of them is not finite, or does not exist.
    #[inline]
    pub fn triangle(self, geometry: u32, primitive: u32) -> Option<[[f32; 3]; 3]> {
        let Geometry { primitives: Primitives::Triangles(triangles), range, .. } =
            self.geometry(geometry, primitive)?
        else {
            return None;
        };
        let (first, offset) = (3 * u64::from(primitive), u64::from(range.offset));
        // SAFETY: the primitive is in the range, so its three indices are readable.
        let (indices, base) = unsafe {
            match triangles.index_type {
                IndexType::None => ([first, first + 1, first + 2], triangles.vertices + offset),
                IndexType::U16 => {
                    (read::<[u16; 3]>(triangles.indices + offset + 2 * first).map(u64::from), triangles.vertices)
                }
                IndexType::U32 => {
                    (read::<[u32; 3]>(triangles.indices + offset + 4 * first).map(u64::from), triangles.vertices)
                }
            }
        };
        // Programs disagree on whether the greatest index includes the first vertex, so it is taken not to.
        if triangles.index_type != IndexType::None && indices.iter().any(|&it| it > triangles.max_vertex.into()) {
            return None;
        }
        let address = |index: u64| base + (index + u64::from(range.first_vertex)) * triangles.stride;
        // SAFETY: the indices are allowed, so their vertices are readable.
        let mut vertices = indices.map(|index| unsafe { triangles.format.read(address(index)) });
        if triangles.transform != 0 {
            // SAFETY: a geometry that has a transform has it at this offset.
            let rows: [[f32; 4]; 3] = unsafe { read(triangles.transform + u64::from(range.transform_offset)) };
            vertices = vertices.map(|[x, y, z]| rows.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3]));
        }
        vertices.as_flattened().iter().all(|it| it.is_finite()).then_some(vertices)
    }

    /// A box, which is empty if it is inactive.
    pub fn aabb(self, geometry: u32, primitive: u32) -> Bounds {
        let Some(&Geometry { primitives: Primitives::Boxes { address, stride }, range, .. }) =
            self.geometry(geometry, primitive)
        else {
            return Bounds::EMPTY;
        };
        // SAFETY: the primitive is in the range.
        let [min, max] = unsafe { read(address + u64::from(range.offset) + u64::from(primitive) * stride) };
        Bounds::checked(min, max)
    }

    /// An instance. One that does not exist is zeros, which is inactive.
    pub fn instance(self, geometry: u32, primitive: u32) -> GivenInstance {
        let Some(&Geometry { primitives: Primitives::Instances { address, by_pointer }, range, .. }) =
            self.geometry(geometry, primitive)
        else {
            return GivenInstance::zeroed();
        };
        let element = |size: usize| address + u64::from(range.offset) + u64::from(primitive) * size as u64;
        // SAFETY: the primitive is in the range, so its element is readable, and so is what that points to.
        unsafe {
            let address =
                if by_pointer { read(element(size_of::<u64>())) } else { element(size_of::<GivenInstance>()) };
            if address == 0 { GivenInstance::zeroed() } else { read(address) }
        }
    }
}
