//! Accesses to whole vectors and quads, and the order in which other threads see accesses.

use cranelift_codegen::ir::types::{F64X2, I32, I32X4, I64};
use cranelift_codegen::ir::{self, InstBuilder, Value};
use swrast_ir::{Half, Width};

use super::{Kind, Simd, UNTRAPPED, Vector};

/// The size of four lanes.
const QUAD_BYTES: i32 = 16;

impl Simd<'_> {
    pub fn load(&mut self, kind: Kind, address: Value, offset: i32) -> Vector {
        let (ty, parts) = (kind.part_type(), self.target.parts());
        let low = self.ins().load(ty, UNTRAPPED, address, offset);
        Vector([low, if parts == 1 { low } else { self.ins().load(ty, UNTRAPPED, address, offset + QUAD_BYTES) }])
    }

    pub fn store(&mut self, vector: Vector, address: Value, offset: i32) {
        for (&part, n) in vector.0[..self.target.parts()].iter().zip(0..) {
            // A vector of doubles would be stored as one quad.
            let part = if self.type_of(part) == F64X2 { self.cast(part, I32X4) } else { part };
            self.ins().store(UNTRAPPED, part, address, offset + n * QUAD_BYTES);
        }
    }

    /// Whether there is [`Simd::store_masked`].
    pub fn has_masked_stores(&self) -> bool {
        self.target.masked_store().is_some()
    }

    /// Writes the lanes of a mask, and does not touch the memory of the others.
    pub fn store_masked(&mut self, vector: Vector, mask: Vector, address: Value) {
        self.target.masked_store().expect("the target has masked stores")(self, vector, mask, address);
    }

    /// Reads four lanes. Their type says that they are no whole vector: widening leaves moves of doubles at 128 bits.
    pub(super) fn load_quad(&mut self, address: Value, offset: i32) -> Value {
        self.ins().load(F64X2, UNTRAPPED, address, offset)
    }

    pub(super) fn store_quad(&mut self, quad: Value, address: Value, offset: i32) {
        let quad = self.cast(quad, F64X2);
        self.ins().store(UNTRAPPED, quad, address, offset);
    }

    /// Reads the low quad from one address and the high quad from another.
    pub fn load_quads(&mut self, addresses: [Value; 2], offset: i32) -> Vector {
        let [low, high] = addresses.map(|address| self.load_quad(address, offset));
        self.target.join(self, low, high)
    }

    /// Writes one quad of a vector. With a mask, its other lanes are read and written back.
    pub fn store_half(&mut self, vector: Vector, half: Half, mask: Option<Vector>, address: Value, offset: i32) {
        let mut quad = self.target.quad(self, vector, half);
        if let Some(mask) = mask {
            let [mask, new, old] = [self.target.quad(self, mask, half), quad, self.load_quad(address, offset)];
            quad = self.select(Vector::single(mask), Vector::single(new), Vector::single(old)).0[0];
        }
        self.store_quad(quad, address, offset);
    }

    /// An 8- or 16-bit number as `I32`.
    pub fn load_narrow(&mut self, width: Width, address: Value, offset: i32) -> Value {
        if width == Width::W8 {
            self.ins().uload8(I32, UNTRAPPED, address, offset)
        } else {
            self.ins().uload16(I32, UNTRAPPED, address, offset)
        }
    }

    /// `base + offset`, for an unsigned 32-bit offset.
    pub fn offset(&mut self, base: Value, offset: Value) -> Value {
        self.indexed(base, offset, 0)
    }

    /// `base + (index << shift)`, where the shifted index is an unsigned 32-bit number.
    pub fn indexed(&mut self, base: Value, index: Value, shift: u32) -> Value {
        // Shifting or extending takes an instruction, and unrolled code uses the same few offsets again and again.
        let block = self.builder.current_block();
        let wide = match self.extended.get(&(index, shift)) {
            Some(&(made_in, wide)) if made_in == block => wide,
            _ => {
                let offset = if shift == 0 { index } else { self.ins().ishl_imm_u(index, i64::from(shift)) };
                self.ins().uextend(I64, offset)
            }
        };
        self.extended.insert((index, shift), (block, wide));
        self.ins().iadd(base, wide)
    }

    /// Whether every load acquires and every store releases, with each aligned component in one piece. If not, that
    /// takes [`Simd::load_acquire`] and [`Simd::store_release`].
    pub fn orders_all_accesses(&self) -> bool {
        self.target.orders_all_accesses()
    }

    /// Reads an aligned scalar in one piece, before all later accesses.
    pub fn load_acquire(&mut self, ty: ir::Type, address: Value) -> Value {
        let bits = self.ins().atomic_load(ty.as_int(), UNTRAPPED, address);
        self.cast(bits, ty)
    }

    /// Writes an aligned scalar in one piece, after all earlier accesses.
    pub fn store_release(&mut self, scalar: Value, address: Value) {
        let bits = self.cast(scalar, self.type_of(scalar).as_int());
        self.ins().atomic_store(UNTRAPPED, bits, address);
    }

    /// Acquires and releases, for all threads.
    pub fn fence(&mut self) {
        self.target.fence(self);
    }
}
