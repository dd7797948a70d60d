//! IR for writes to buffers that may be sparse. [`swrast_state::sparse`] describes the scheme.

use swrast_ir::{Builder, Memory, Type, Value, Width};
use swrast_state::sparse::{self, BLOCK_BITS};

/// The addresses of sparse buffers, as `I64` values. Until there is one, that is the null address alone.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    start: Value,
    size: Value,
    reserved: Value,
}

impl Space {
    /// From the address of [`sparse::SPACE`].
    pub fn load(b: &Builder, address: Value) -> Self {
        let word = b.field(Type::I64, address, 0);
        let [size, reserved] = [0, sparse::Space::FIELD_BITS]
            .map(|field| b.shl(b.u64(1), b.and(b.lshr(b.low(word), field), sparse::Space::FIELD as u32)));
        Self { start: b.and(word, b.u64(sparse::Space::START)), size, reserved }
    }

    fn has(self, b: &Builder, address: Value) -> Value {
        b.ult(b.isub(address, self.start), self.reserved)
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
