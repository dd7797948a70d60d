//! The bytes of a structure: a header, the nodes, and a record for each primitive.
//!
//! A structure holds no address of its own, so it can be copied anywhere. Node 0 is the root, and a node's children
//! come after it. The records of a leaf are adjacent and interleaved: word `w` of all its primitives forms row `w`.

use bytemuck::{Pod, Zeroable};

use crate::bounds::Bounds;

/// It changes with any change to the bytes, so that stored structures of another layout are refused.
pub const LAYOUT_VERSION: u32 = 1;
const MAGIC: u32 = u32::from_le_bytes(*b"BVH8");

/// The children of a node, and the triangles of a full leaf.
pub const WIDTH: usize = 8;
/// The most nodes from the root to a leaf.
pub const MAX_DEPTH: usize = 32;
/// Words after the records, so that a whole vector can be loaded from any row.
const SLACK_WORDS: usize = WIDTH;

/// What the primitives of a structure are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A bottom level of triangles.
    Triangles,
    /// A bottom level of boxes, whose contents the shader tests.
    Boxes,
    /// A top level.
    Instances,
}

impl Kind {
    /// The most primitives in a leaf. With one, the box in its parent is the primitive's own.
    pub(crate) fn leaf_size(self) -> usize {
        if self == Self::Triangles { WIDTH } else { 1 }
    }

    /// The words of a record before its [`Tail`].
    #[inline]
    pub(crate) fn data_words(self) -> usize {
        match self {
            Self::Triangles => 9,
            Self::Boxes => 0,
            Self::Instances => size_of::<Instance>() / 4,
        }
    }

    #[inline]
    pub(crate) fn record_words(self) -> usize {
        self.data_words() + Tail::WORDS
    }

    #[inline]
    fn size(self, nodes: u64, primitives: u64) -> u64 {
        let records = primitives * self.record_words() as u64 + SLACK_WORDS as u64;
        size_of::<Header>() as u64 + nodes * size_of::<Node>() as u64 + 4 * records
    }

    /// The most bytes that a structure of this many primitives takes.
    pub fn max_size(self, primitives: u64) -> u64 {
        // A node is full, or else has only leaves and more primitives than one leaf holds. Counting the children of
        // the full ones gives these bounds.
        let nodes = if self.leaf_size() == WIDTH { primitives / 7 } else { primitives * 4 / 7 };
        self.size(nodes + 1, primitives)
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Header {
    magic: u32,
    kind: u32,
    nodes: u32,
    primitives: u32,
    pub bounds: Bounds,
    /// Puts the nodes on cache lines.
    padding: [u32; 6],
}

impl Header {
    pub fn new(kind: Kind, nodes: usize, primitives: usize) -> Self {
        let (nodes, primitives) = (nodes as u32, primitives as u32);
        Self { magic: MAGIC, kind: kind as u32, nodes, primitives, bounds: Bounds::EMPTY, padding: [0; 6] }
    }

    /// The kind, the words of the nodes and the words of the whole, if the header is one and all fits in `words`.
    #[inline]
    fn measure(&self, words: usize) -> Option<(Kind, usize, usize)> {
        let kind = *[Kind::Triangles, Kind::Boxes, Kind::Instances].get(self.kind as usize)?;
        let used = kind.size(self.nodes.into(), self.primitives.into()) / 4;
        let node_words = self.nodes as usize * size_of::<Node>() / 4;
        (self.magic == MAGIC && used <= words as u64).then_some((kind, node_words, used as usize))
    }
}

pub const HEADER_WORDS: usize = size_of::<Header>() / 4;

/// A node's index, or a leaf: a flag, the number of its primitives less one, and the index of its first record.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Child(pub u32);

impl Child {
    const LEAF: u32 = 1 << 31;
    const START_BITS: u32 = 28;
    /// An unused place. No structure has a node of this index.
    pub const NONE: Self = Self(Self::LEAF - 1);
    pub const ROOT: Self = Self(0);
    /// More primitives than fit in the largest buffer.
    pub const MAX_PRIMITIVES: u64 = 1 << Self::START_BITS;

    pub fn leaf(start: usize, count: usize) -> Self {
        Self(Self::LEAF | (count as u32 - 1) << Self::START_BITS | start as u32)
    }

    #[inline]
    pub fn is_leaf(self) -> bool {
        self.0 & Self::LEAF != 0
    }

    pub fn is_node(self) -> bool {
        !self.is_leaf() && self != Self::NONE
    }

    #[inline]
    pub fn start(self) -> usize {
        (self.0 % (1 << Self::START_BITS)) as usize
    }

    #[inline]
    pub fn count(self) -> usize {
        (self.0 >> Self::START_BITS) as usize % WIDTH + 1
    }
}

/// A place among the children of a node.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Link(pub u32);

impl Link {
    /// The parent of the root.
    pub const NONE: Self = Self(u32::MAX);

    pub fn new(node: usize, slot: usize) -> Self {
        Self((node * WIDTH + slot) as u32)
    }

    #[inline]
    pub fn node(self) -> usize {
        self.0 as usize / WIDTH
    }

    #[inline]
    pub fn slot(self) -> usize {
        self.0 as usize % WIDTH
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Node {
    /// The children's boxes: the least x, the greatest x, and so on for y and z.
    pub planes: [[f32; WIDTH]; 6],
    pub children: [Child; WIDTH],
    pub parent: Link,
    padding: [u32; 7],
}

impl Node {
    /// A node whose boxes are empty.
    pub fn new(children: [Child; WIDTH]) -> Self {
        let planes =
            std::array::from_fn(|plane| [if plane % 2 == 0 { f32::INFINITY } else { f32::NEG_INFINITY }; WIDTH]);
        Self { planes, children, parent: Link::NONE, padding: [0; 7] }
    }

    pub fn set_bounds(&mut self, slot: usize, bounds: Bounds) {
        for axis in 0..3 {
            self.planes[2 * axis][slot] = bounds.min[axis];
            self.planes[2 * axis + 1][slot] = bounds.max[axis];
        }
    }

    /// The box around all children.
    pub fn bounds(&self) -> Bounds {
        let corner = |slot: usize, side: usize| std::array::from_fn(|axis| self.planes[2 * axis + side][slot]);
        (0..WIDTH).map(|slot| Bounds { min: corner(slot, 0), max: corner(slot, 1) }).fold(Bounds::EMPTY, Bounds::union)
    }
}

/// The rows that end every record.
#[derive(Clone, Copy)]
pub enum Tail {
    /// The index in the geometry.
    Primitive,
    /// The geometry's index, with [`OPAQUE_GEOMETRY`].
    Geometry,
    /// The [`Link`] to the leaf.
    Parent,
}

impl Tail {
    const WORDS: usize = 3;

    /// Where a primitive's word is among those of a leaf of `count`.
    #[inline]
    pub fn index(self, kind: Kind, count: usize, position: usize) -> usize {
        (kind.data_words() + self as usize) * count + position
    }
}

pub const OPAQUE_GEOMETRY: u32 = 1 << 31;

/// The data of an instance's record. Matrices are four columns of three.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Instance {
    pub world_to_object: [f32; 12],
    pub object_to_world: [f32; 12],
    /// The low and high words of the name that the application gave for the bottom level.
    pub reference: [u32; 2],
    /// The custom index, with the mask in the top byte.
    pub index_and_mask: u32,
    /// The offset in the shader binding table, with the flags in the top byte.
    pub offset_and_flags: u32,
    /// With the tail, a record is two cache lines.
    pub padding: u32,
}

impl Instance {
    pub const FACING_CULL_DISABLE: u32 = 1 << 24;
    pub const FLIP_FACING: u32 = 2 << 24;
    pub const FORCE_OPAQUE: u32 = 4 << 24;
    pub const FORCE_NO_OPAQUE: u32 = 8 << 24;
    /// The bits below the mask and the flags.
    pub const NUMBER: u32 = (1 << 24) - 1;
}

/// The number that a low and a high word make.
#[inline]
pub fn join([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// A structure whose parts lie within its memory. Nothing else about it has been checked.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    pub kind: Kind,
    pub header: &'a Header,
    pub nodes: &'a [Node],
    /// With the slack.
    pub records: &'a [u32],
}

impl<'a> Tree<'a> {
    /// `None` unless `words` begin with a structure.
    #[inline]
    pub fn new(words: &'a [u32]) -> Option<Self> {
        let header: &Header = bytemuck::cast_ref(words.first_chunk::<HEADER_WORDS>()?);
        let (kind, node_words, used) = header.measure(words.len())?;
        let (nodes, records) = words[HEADER_WORDS..used].split_at(node_words);
        Some(Self { kind, header, nodes: bytemuck::cast_slice(nodes), records })
    }

    #[inline]
    pub fn primitives(&self) -> usize {
        self.header.primitives as usize
    }

    /// The words that it takes.
    pub fn words(&self) -> usize {
        HEADER_WORDS + size_of_val(self.nodes) / 4 + self.records.len()
    }

    /// The rows of a leaf, and a vector's worth of words after them.
    #[inline]
    pub fn rows(&self, kind: Kind, leaf: Child) -> Option<&'a [u32]> {
        let (start, length) = (leaf.start() * kind.record_words(), leaf.count() * kind.record_words());
        self.records.get(start..start + length + SLACK_WORDS).filter(|_| leaf.is_leaf())
    }

    /// The instance in a leaf of a top level, and its index.
    #[inline]
    pub fn instance(&self, leaf: Child) -> Option<(&'a Instance, u32)> {
        let rows = self.rows(Kind::Instances, leaf)?;
        let data = rows.first_chunk::<{ size_of::<Instance>() / 4 }>()?;
        Some((bytemuck::cast_ref(data), rows[Tail::Primitive.index(Kind::Instances, 1, 0)]))
    }
}

/// A [`Tree`] that is being written.
pub struct TreeMut<'a> {
    pub kind: Kind,
    pub header: &'a mut Header,
    pub nodes: &'a mut [Node],
    /// Without the slack.
    pub records: &'a mut [u32],
}

impl<'a> TreeMut<'a> {
    /// `None` unless `words` begin with a structure.
    pub fn new(words: &'a mut [u32]) -> Option<Self> {
        let length = words.len();
        let (header, rest) = words.split_first_chunk_mut::<HEADER_WORDS>()?;
        let header: &mut Header = bytemuck::cast_mut(header);
        let (kind, node_words, used) = header.measure(length)?;
        let (nodes, records) = rest[..used - HEADER_WORDS].split_at_mut(node_words);
        let (records, slack) = records.split_at_mut(records.len() - SLACK_WORDS);
        slack.fill(0);
        Some(Self { kind, header, nodes: bytemuck::cast_slice_mut(nodes), records })
    }

    /// Starts a structure with this header. `None` if it does not fit.
    pub fn create(words: &'a mut [u32], header: Header) -> Option<Self> {
        *words.first_chunk_mut::<HEADER_WORDS>()? = bytemuck::cast(header);
        Self::new(words)
    }
}
