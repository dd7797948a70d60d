//! IR for writes to buffers that may be sparse. [`swrast_state::sparse`] describes the scheme.

use swrast_ir::{Builder, Memory, Type, Value, Width};
use swrast_state::sparse::{self, BLOCK_BITS};

/// The addresses of sparse buffers, as `I64` values. Until there is one, that is the null address alone.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    start: Value,
    size: Value,
}

impl Space {
    /// From the address of [`sparse::SPACE`].
    pub fn load(b: &Builder, address: Value) -> Self {
        let (word, mask) = (b.field(Type::I64, address, 0), b.u64(sparse::Space::SIZE_MASK));
        let size_bits = b.and(word, mask);
        Self { start: b.isub(word, size_bits), size: b.shl(b.u64(1), b.low(size_bits)) }
    }

    fn has(self, b: &Builder, address: Value) -> Value {
        b.ult(b.isub(address, self.start), self.size)
    }

    /// The address through which a buffer's byte at `address` is written. It takes no branch, and for a descriptor it
    /// is the same in every iteration and lane.
    pub fn writable(self, b: &Builder, address: Value) -> Value {
        b.iadd(address, b.select(self.has(b, address), self.size, b.u64(0)))
    }

    /// Whether an address is in a block of a sparse buffer that has no memory.
    pub fn is_unbound(self, b: &Builder, address: Value) -> Value {
        let look_up = || {
            let table = b.iadd(self.start, b.iadd(self.size, self.size));
            let block = b.low(b.lshr(b.isub(address, self.start), b.u32(BLOCK_BITS)));
            [b.ine(b.load_vector(Type::I32, Width::W8, 1, b.pointer(table, block, Memory::Shared))[0], 0)]
        };
        b.if_else(b.and(self.has(b, address), b.ine(self.start, b.u64(0))), look_up, || [b.bool(false)])[0]
    }
}
