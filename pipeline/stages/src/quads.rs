//! The loop over pairs of quads that fragment and blend routines share.

use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Type, Value, Width};
use swrast_state::fragment::Quad;

const QUAD_SIZE: u32 = size_of::<Quad>() as u32;

/// The two quads that one iteration works on.
pub(crate) struct QuadPair {
    /// The address of the first quad.
    address: Value,
    /// The four words of each quad.
    words: Value,
}

impl QuadPair {
    /// Opens the loop over the routine's quad list. The second result is the offset of the pair's outputs, which
    /// grows by `stride` with each pair.
    pub(crate) fn begin_loop(b: &Builder, stride: Value) -> (QuadPair, Value) {
        let (next, next_rows) = (b.var_with(b.param(0)), b.var_with(b.u64(0)));
        let end = b.iadd(b.param(0), b.param(1));
        let stride = b.resize_unsigned(stride, Type::I64);
        let done = b.begin_block();
        b.begin_loop();
        let (address, rows) = (b.get(next), b.get(next_rows));
        b.jump_if(b.ieq(address, end), done);
        b.set(next, b.address(address, 2 * QUAD_SIZE));
        b.set(next_rows, b.iadd(rows, stride));
        let words = b.load(Type::I32, b.pointer(address, b.shl(b.lane_index(), 2), Memory::ReadOnly));
        (QuadPair { address, words }, rows)
    }

    /// Closes that loop.
    pub(crate) fn end_loop(b: &Builder) {
        b.end_loop();
        b.end_block();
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
