//! Loads and stores.

use cranelift_codegen::ir::{self, InstBuilder};
use smallvec::SmallVec;
use swrast_ir::{Access, Memory, Type, Value, Width};

use super::Lowerer;
use super::addresses::Place;
use super::lanes::{Lane, Source, Staging};
use super::values::scalar_type;
use crate::scratch::ZEROS;
use crate::vector::{UNTRAPPED, Words, narrow_type};

impl Lowerer<'_> {
    /// Whether an access takes the CPU's own acquiring or releasing instructions, which are for one scalar each.
    fn needs_ordered_scalars(&self, access: Access) -> bool {
        access.memory == Memory::Atomic && !self.simd.orders_all_accesses()
    }

    /// Reads component `n` of one lane's access.
    fn load_component(&mut self, ty: Type, access: Access, address: ir::Value, n: usize) -> ir::Value {
        let (offset, is_narrow) = (component_offset(access, n), access.width != Width::of(ty));
        if self.needs_ordered_scalars(access) {
            let address = self.simd.ins().iadd_imm_s(address, i64::from(offset));
            self.simd.load_acquire(scalar_type(ty), address)
        } else if is_narrow {
            self.simd.load_narrow(access.width, address, offset)
        } else {
            self.simd.ins().load(scalar_type(ty), UNTRAPPED, address, offset)
        }
    }

    fn store_components(&mut self, access: Access, address: ir::Value, data: &[Source], lane: Lane) {
        for (n, &source) in data.iter().enumerate() {
            let (mut scalar, offset) = (self.read_lane(source, lane), component_offset(access, n));
            if access.width.bytes() < 4 {
                scalar = self.simd.ins().ireduce(narrow_type(access.width), scalar);
            }
            if self.needs_ordered_scalars(access) {
                let address = self.simd.ins().iadd_imm_s(address, i64::from(offset));
                self.simd.store_release(scalar, address);
            } else {
                self.simd.ins().store(UNTRAPPED, scalar, address, offset);
            }
        }
    }

    pub(super) fn load(&mut self, value: Value, access: Access) {
        let (place, ty) = (self.place(value, access), self.function.ty(value));
        if self.is_uniform(value) {
            self.load_uniform(value, place);
        } else {
            let words = self.load_varying(place, ty);
            for (n, planes) in words.chunks(ty.words() as usize).enumerate() {
                self.define_planes(value.result(n), planes.into());
            }
        }
        // Even where the CPU keeps later loads after this one, the compiler has to be told to.
        if access.memory == Memory::Atomic && self.simd.orders_all_accesses() {
            self.simd.fence();
        }
    }

    fn load_varying(&mut self, place: Place, ty: Type) -> Words {
        if self.needs_ordered_scalars(place.access) {
            return self.load_by_lanes(place, ty);
        }
        let (width, count) = (place.access.width, usize::from(place.access.count));
        let gather = |lowerer: &mut Self, addresses| lowerer.simd.gather(addresses, width, count);
        self.guess_adjacent(place, true, gather, |lowerer| {
            let mut slow = None;
            let addresses = lowerer.valid_addresses(place, true, &mut slow);
            let fast = gather(lowerer, addresses);
            lowerer.or_slowly(fast, slow, |lowerer| lowerer.load_by_lanes(place, ty))
        })
    }

    /// Lanes that are not allowed get zeros.
    fn load_by_lanes(&mut self, place: Place, ty: Type) -> Words {
        let mut staging = Staging::default();
        let results: SmallVec<[_; 4]> = (0..place.access.count).map(|_| self.stage_zeros(&mut staging, ty)).collect();
        self.for_each_address(place, &mut staging, |lowerer, lane, address| {
            for (n, &result) in results.iter().enumerate() {
                let scalar = lowerer.load_component(ty, place.access, address, n);
                lowerer.write_lane(result, lane, scalar);
            }
        });
        results.into_iter().flat_map(|result| self.read_staged(result)).collect()
    }

    /// It takes no branch: a load that fails its check reads zeros from the scratch header instead.
    fn load_uniform(&mut self, value: Value, place: Place) {
        let mut address = self.first_address(place);
        if let Some(inside) = self.first_is_in_bounds(place) {
            let scratch = self.simd.scratch;
            let zeros = self.simd.ins().iadd_imm_s(scratch, i64::from(ZEROS) - i64::from(place.access.displacement));
            address = self.simd.ins().select(inside, address, zeros);
        }
        for n in 0..usize::from(place.access.count) {
            if self.liveness.is_used(value.result(n)) {
                let scalar = self.load_component(self.function.ty(value), place.access, address, n);
                self.define_scalar(value.result(n), scalar);
            }
        }
    }

    pub(super) fn stage_all(&mut self, staging: &mut Staging, data: &[Value]) -> SmallVec<[Source; 4]> {
        data.iter().map(|&datum| self.stage(staging, datum)).collect()
    }

    fn words_of(&mut self, data: &[Value]) -> Words {
        data.iter().flat_map(|&datum| self.planes(datum)).collect()
    }

    pub(super) fn store(&mut self, value: Value, access: Access) {
        let (place, data) = (self.place(value, access), &self.function.inst(value).args[access.data()..]);
        if self.has_one_address(place) {
            return self.store_uniform(place, data);
        }
        if self.needs_ordered_scalars(access) {
            return self.store_by_lanes(place, data);
        }
        let adjacent = |lowerer: &mut Self, addresses| {
            let words = lowerer.words_of(data);
            lowerer.simd.scatter(addresses, access.width, &words);
            Words::new()
        };
        self.guess_adjacent(place, false, adjacent, |lowerer| lowerer.store_lanes(place, data));
    }

    /// Only the highest active lane's data would be left.
    fn store_uniform(&mut self, place: Place, data: &[Value]) {
        let data = self.stage_all(&mut Staging::default(), data);
        let mask = self.mask();
        let bits = self.bits_or_all(mask);
        let zeros = self.simd.ins().clz(bits);
        let highest = self.simd.ins().bxor_imm_u(zeros, 31);
        let lane = self.lane(highest);
        let done = self.first_is_in_bounds(place).map(|inside| {
            let done = self.new_block();
            self.continue_if(inside, done);
            done
        });
        let address = self.first_address(place);
        self.store_components(place.access, address, &data, lane);
        if let Some(done) = done {
            self.jump_with(done, &[]);
            self.enter(done);
        }
    }

    fn store_lanes(&mut self, place: Place, data: &[Value]) -> Words {
        let access = place.access;
        // No other thread sees exclusive memory, so inactive lanes may write back what is there.
        let merge = self.is_one_vector(place) && access.memory == Memory::Exclusive;
        let mut slow = None;
        let addresses = self.valid_addresses(place, merge, &mut slow);
        let mut words = self.words_of(data);
        if let Some(mask) = self.mask().filter(|_| merge) {
            let old = self.simd.gather(addresses, access.width, 1);
            words[0] = self.simd.select(mask, words[0], old[0]);
        }
        self.simd.scatter(addresses, access.width, &words);
        self.or_slowly(Words::new(), slow, |lowerer| {
            if lowerer.is_one_vector(place) && lowerer.simd.has_masked_stores() {
                let ((address, mask), vector) = (lowerer.masked_vector(place), lowerer.vector(data[0]));
                lowerer.simd.store_masked(vector, mask, address);
            } else {
                lowerer.store_by_lanes(place, data);
            }
            Words::new()
        })
    }

    fn store_by_lanes(&mut self, place: Place, data: &[Value]) {
        let mut staging = Staging::default();
        let data = self.stage_all(&mut staging, data);
        self.for_each_address(place, &mut staging, |lowerer, lane, address| {
            lowerer.store_components(place.access, address, &data, lane);
        });
    }
}

fn component_offset(access: Access, n: usize) -> i32 {
    (access.displacement + n as u32 * access.width.bytes()) as i32
}
