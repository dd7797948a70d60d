//! The walk over pairs of quads that fragment and blend routines share.

use std::mem::offset_of;

use swrast_ir::{Builder, Label, Memory, Type, Value, Var, Width};
use swrast_state::fragment::Quad;

const QUAD_SIZE: u32 = size_of::<Quad>() as u32;

/// The two quads that one iteration works on.
pub(crate) struct QuadPair {
    /// The address of the first quad.
    address: Value,
    /// The four words of each quad.
    words: Value,
}

/// A position in the routine's quad list, which is never empty, and in the outputs that go with it.
pub(crate) struct Cursor {
    address: Var,
    rows: Var,
    /// The bytes of outputs for each pair.
    stride: Value,
    end: Value,
}

impl Cursor {
    /// The start of the list. The outputs of the first pair are at `rows`.
    pub(crate) fn new(b: &Builder, rows: Value, stride: Value) -> Self {
        let end = b.iadd(b.param(0), b.param(1));
        Self { address: b.var_with(b.param(0)), rows: b.var_with(rows), stride, end }
    }

    pub(crate) fn pair(&self, b: &Builder) -> QuadPair {
        QuadPair::at(b, b.get(self.address))
    }

    /// How many pairs there are from this one on.
    pub(crate) fn pairs_left(&self, b: &Builder) -> Value {
        b.lshr(b.low(b.isub(self.end, b.get(self.address))), (2 * QUAD_SIZE).ilog2())
    }

    /// The pair that lies so many further on, and where its outputs are.
    pub(crate) fn further(&self, b: &Builder, pairs: Value) -> (QuadPair, Value) {
        let address = b.address(b.get(self.address), b.imul(pairs, 2 * QUAD_SIZE));
        (QuadPair::at(b, address), b.address(self.rows(b), b.imul(pairs, self.stride)))
    }

    /// Where the pair's outputs are.
    pub(crate) fn rows(&self, b: &Builder) -> Value {
        b.get(self.rows)
    }

    /// Moves on by so many pairs, or jumps to `done` if there is none there.
    pub(crate) fn advance(&self, b: &Builder, pairs: u32, done: Label) {
        let next = b.address(b.get(self.address), pairs * 2 * QUAD_SIZE);
        b.jump_if(b.not(b.ult(next, self.end)), done);
        b.set(self.address, next);
        b.set(self.rows, b.address(b.get(self.rows), b.imul(self.stride, pairs)));
    }
}

impl QuadPair {
    pub(crate) fn at(b: &Builder, address: Value) -> Self {
        Self { address, words: b.load(Type::I32, b.pointer(address, b.shl(b.lane_index(), 2), Memory::ReadOnly)) }
    }

    /// The address of its own element in a list that has one of `size` bytes for each pair.
    pub(crate) fn element(&self, b: &Builder, list: Value, size: u32) -> Value {
        assert!(size.is_multiple_of(2 * QUAD_SIZE));
        b.address(list, b.imul(b.low(b.isub(self.address, b.param(0))), size / (2 * QUAD_SIZE)))
    }

    /// The 32-bit field at `offset` of each lane's quad.
    pub(crate) fn word(&self, b: &Builder, offset: usize) -> Value {
        broadcast(b, self.words, offset / 4)
    }

    /// A field of each of the two quads, as uniform values.
    pub(crate) fn fields(&self, b: &Builder, offset: usize, width: Width) -> [Value; 2] {
        [0, QUAD_SIZE].map(|quad| {
            b.load_vector(Type::I32, width, 1, b.pointer(self.address, quad + offset as u32, Memory::ReadOnly))[0]
        })
    }

    /// The live samples of each lane's quad.
    pub(crate) fn coverage(&self, b: &Builder) -> Value {
        self.word(b, offset_of!(Quad, coverage))
    }

    /// The same, except that a filler has those of the quad that it copies.
    pub(crate) fn copied_coverage(&self, b: &Builder) -> Value {
        let [first, second] = self.fields(b, offset_of!(Quad, coverage), Width::W32);
        b.halves(first, b.select(b.ieq(second, 0), first, second))
    }
}

/// The value of one lane of each quad, in all lanes of that quad.
pub(crate) fn broadcast(b: &Builder, value: Value, lane: usize) -> Value {
    b.quad_swizzle(value, [lane as u8; 4])
}

/// A constant that depends on the lane's pixel within its quad.
pub(crate) fn per_pixel(b: &Builder, ty: Type, bits: impl Fn(u32) -> u32) -> Value {
    b.lane_constant(ty, std::array::from_fn(|lane| bits(lane as u32 % 4)))
}

/// Whether each lane's pixel has the first sample of `coverage`.
pub(crate) fn has_first_sample(b: &Builder, coverage: Value) -> Value {
    let bit = per_pixel(b, Type::I32, |pixel| 1 << pixel);
    b.ieq(b.and(coverage, bit), bit)
}
