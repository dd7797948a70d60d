//! Loads and stores: a fast path for when every lane may go ahead, and a loop over lanes for the rest.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32X4, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};
use smallvec::SmallVec;
use swrast_ir::{Access, Class, Memory, Type, Value, Width};

use super::Lowerer;
use super::lanes::{ALL_LANES, Lane, Source, Staging};
use super::transfer::{Addresses, Words, narrow_type};
use super::values::{Parts, scalar_type};
use crate::scratch::ZEROS;
use crate::simd::{UNTRAPPED, Vector};

/// The largest step between lanes that is folded into displacements.
const MAX_STRIDE: i32 = 1 << 24;

/// The most values in a function for which a second fast path is worth its time in the compiler.
const SMALL_FUNCTION: usize = 5000;

/// The arguments of an access that make up its address.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub access: Access,
    base: Value,
    offset: Value,
    bound: Option<Value>,
}

impl Place {
    /// Whether inactive lanes have valid addresses too, once any check has passed.
    fn is_valid_when_inactive(self) -> bool {
        self.access.checked || self.access.proven
    }
}

impl Lowerer<'_> {
    pub(super) fn place(&self, value: Value, access: Access) -> Place {
        let args = &self.function.inst(value).args;
        Place { access, base: args[0], offset: args[1], bound: access.checked.then(|| args[2]) }
    }

    fn has_uniform_range(&self, place: Place) -> bool {
        self.is_uniform(place.base) && place.bound.is_none_or(|bound| self.is_uniform(bound))
    }

    pub(super) fn has_one_address(&self, place: Place) -> bool {
        self.has_uniform_range(place) && self.is_uniform(place.offset)
    }

    /// The address in lane 0, before the displacement.
    pub(super) fn first_address(&mut self, place: Place) -> ir::Value {
        let base = self.scalar(place.base);
        if let Some(offset) = self.first_constant(place.offset) {
            return if offset == 0 { base } else { self.simd.ins().iadd_imm_u(base, i64::from(offset)) };
        }
        let offset = self.scalar(place.offset);
        self.simd.offset(base, offset)
    }

    pub(super) fn first_is_in_bounds(&mut self, place: Place) -> Option<ir::Value> {
        let (bound, offset) = (self.scalar(place.bound?), self.scalar(place.offset));
        Some(self.simd.ins().icmp(IntCC::UnsignedLessThan, offset, bound))
    }

    /// The active lanes that pass the check, unless that is certain to be all eight.
    fn allowed_lanes(&mut self, place: Place) -> Option<Vector> {
        let Some(bound) = place.bound else { return self.mask() };
        let outside = self.outside(place.offset, bound);
        let mask = self.mask_or_ones();
        Some(self.simd.and_not(mask, outside))
    }

    fn outside(&mut self, offset: Value, bound: Value) -> Vector {
        let (offset, bound) = (self.vector(offset), self.vector(bound));
        self.simd.compare(IntCC::UnsignedGreaterThanOrEqual, offset, bound)
    }

    /// The block that takes over when the fast path cannot run, made on first use.
    fn slow_block(&mut self, slow: &mut Option<Block>) -> Block {
        *slow.get_or_insert_with(|| self.simd.builder.create_block())
    }

    fn require_all(&mut self, mask: Option<Vector>, slow: &mut Option<Block>) {
        let Some(mask) = mask else { return };
        let bits = self.simd.bits(mask);
        let (all, slow) = (self.simd.ins().icmp_imm_u(IntCC::Equal, bits, ALL_LANES), self.slow_block(slow));
        self.continue_if(all, slow);
    }

    /// Leaves for `slow` unless eight offsets from `first` on are below a uniform bound.
    fn require_run_within(&mut self, first: ir::Value, stride: i32, bound: Value, slow: &mut Option<Block>) {
        let [first, bound] = [first, self.scalar(bound)].map(|scalar| self.simd.ins().uextend(I64, scalar));
        let last = self.simd.ins().iadd_imm_u(first, i64::from(stride) * 7);
        let (inside, slow) = (self.simd.ins().icmp(IntCC::UnsignedLessThan, last, bound), self.slow_block(slow));
        self.continue_if(inside, slow);
    }

    /// Eight addresses that may all be accessed. Where there are none, it leaves for `slow`.
    /// With `any_mask`, inactive lanes may be given a harmless address.
    pub(super) fn valid_addresses(&mut self, place: Place, any_mask: bool, slow: &mut Option<Block>) -> Addresses {
        let displacement = place.access.displacement as i32;
        let uniform_range = self.has_uniform_range(place);
        let any_mask = any_mask && uniform_range && place.is_valid_when_inactive();
        if !any_mask {
            let mask = self.mask();
            self.require_all(mask, slow);
        }
        if let (true, Class::Affine(stride @ 1..MAX_STRIDE)) = (uniform_range, self.class(place.offset)) {
            if let Some(bound) = place.bound {
                let first = self.scalar(place.offset);
                self.require_run_within(first, stride, bound, slow);
            }
            return Addresses::Strided { first: self.first_address(place), displacement, stride };
        }
        let mut offsets = self.vector(place.offset);
        if let Some(bound) = place.bound {
            // Offset 0 is valid if any is.
            if let Some(mask) = self.mask().filter(|_| any_mask) {
                offsets = self.simd.and(offsets, mask);
            }
            let bound = self.vector(bound);
            let outside = self.simd.compare(IntCC::UnsignedGreaterThanOrEqual, offsets, bound);
            let bits = self.simd.bits(outside);
            let (none, slow) = (self.simd.ins().icmp_imm_u(IntCC::Equal, bits, 0), self.slow_block(slow));
            self.continue_if(none, slow);
        }
        let base = self.stage(&mut Staging::default(), place.base);
        let offsets = (self.function.as_const(place.offset) != Some(0)).then(|| self.simd.lanes(offsets, 2));
        let each = std::array::from_fn(|n| {
            let lane = self.fixed_lane(n);
            let base = self.read_lane(base, lane);
            offsets.map_or(base, |offsets| self.simd.ins().iadd(base, offsets[n]))
        });
        Addresses::Scattered { each, displacement }
    }

    /// Writes a loop over the lanes that are allowed, giving `body` each one's address before the displacement.
    pub(super) fn for_each_address(
        &mut self,
        place: Place,
        staging: &mut Staging,
        body: impl FnOnce(&mut Self, Lane, ir::Value),
    ) {
        let (base, offset) = (self.stage(staging, place.base), self.stage(staging, place.offset));
        let allowed = self.allowed_lanes(place);
        let bits = self.bits_or_all(allowed);
        self.for_each_lane(bits, |lowerer, lane| {
            let (base, offset) = (lowerer.read_lane(base, lane), lowerer.read_lane(offset, lane));
            let address = lowerer.simd.offset(base, offset);
            body(lowerer, lane, address);
        });
    }

    /// Joins the fast path, which has given `fast`, with the slow one if there is one.
    pub(super) fn or_slowly(
        &mut self,
        fast: Words,
        slow: Option<Block>,
        body: impl FnOnce(&mut Self) -> Words,
    ) -> Words {
        let Some(slow) = slow else { return fast };
        self.simd.builder.set_cold_block(slow);
        self.or_else(fast, slow, |lowerer| {
            lowerer.control.cold = true;
            let words = body(lowerer);
            lowerer.control.cold = false;
            words
        })
    }

    /// Joins the current path, which has given `first`, with the one that `body` writes in block `other`.
    fn or_else(&mut self, first: Words, other: Block, body: impl FnOnce(&mut Self) -> Words) -> Words {
        let done = self.new_block();
        let parts = self.flatten(&first, I32X4);
        let results: Parts = parts.iter().map(|_| self.simd.builder.append_block_param(done, I32X4)).collect();
        self.jump_with(done, &parts);
        self.enter(other);
        let words = body(self);
        let parts = self.flatten(&words, I32X4);
        self.jump_with(done, &parts);
        self.enter(done);
        self.unflatten(&results).into_iter().collect()
    }

    /// Offsets that the analysis cannot follow, such as clamped image coordinates, are often adjacent all the same.
    /// Writes `adjacent` for when they turn out so and all lanes are allowed, and `general` for the rest.
    /// With `any_mask`, inactive lanes may take part where they pass the check.
    fn guess_adjacent(
        &mut self,
        place: Place,
        any_mask: bool,
        adjacent: impl FnOnce(&mut Self, Addresses) -> Words,
        general: impl FnOnce(&mut Self) -> Words,
    ) -> Words {
        let stride = place.access.bytes() as i32;
        let unknown =
            self.class(place.offset) == Class::Varying || place.bound.is_some_and(|bound| !self.is_uniform(bound));
        if !unknown
            || !matches!(stride, 4 | 8)
            || !self.is_uniform(place.base)
            || self.function.value_count() > SMALL_FUNCTION
        {
            return general(self);
        }
        let (offsets, first) = (self.vector(place.offset), self.scalar(place.offset));
        let (start, ramp) = (self.simd.spread_first_lane(offsets), self.simd.ramp(0, stride));
        let expected = self.simd.add(start, ramp);
        let mut good = self.simd.compare(IntCC::Equal, offsets, expected);
        let (mut other, uniform_bound) = (None, place.bound.filter(|&bound| self.is_uniform(bound)));
        let allowed = match uniform_bound {
            Some(bound) => {
                self.require_run_within(first, stride, bound, &mut other);
                self.mask().filter(|_| !any_mask)
            }
            None => self.allowed_lanes(place),
        };
        if let Some(allowed) = allowed {
            good = self.simd.and(good, allowed);
        }
        self.require_all(Some(good), &mut other);
        let base = self.scalar(place.base);
        let (first, displacement) = (self.simd.offset(base, first), place.access.displacement as i32);
        let words = adjacent(self, Addresses::Strided { first, displacement, stride });
        let other = self.slow_block(&mut other);
        self.or_else(words, other, general)
    }

    fn load_component(&mut self, ty: Type, width: Width, address: ir::Value, offset: i32) -> ir::Value {
        if width == Width::of(ty) {
            return self.simd.ins().load(scalar_type(ty), UNTRAPPED, address, offset);
        }
        self.simd.load_narrow(width, address, offset)
    }

    fn store_components(&mut self, access: Access, address: ir::Value, data: &[Source], lane: Lane) {
        for (n, &source) in data.iter().enumerate() {
            let mut scalar = self.read_lane(source, lane);
            if access.width.bytes() < 4 {
                scalar = self.simd.ins().ireduce(narrow_type(access.width), scalar);
            }
            self.simd.ins().store(UNTRAPPED, scalar, address, component_offset(access, n));
        }
    }

    pub(super) fn load(&mut self, value: Value, access: Access) {
        let (place, ty, count) = (self.place(value, access), self.function.ty(value), usize::from(access.count));
        if self.is_uniform(value) {
            return self.load_uniform(value, place);
        }
        let adjacent = |lowerer: &mut Self, addresses| lowerer.gather(addresses, access.width, count);
        let words = self.guess_adjacent(place, true, adjacent, |lowerer| lowerer.load_lanes(place, ty));
        for (n, planes) in words.chunks(ty.words() as usize).enumerate() {
            self.define_planes(value.result(n), planes.into());
        }
    }

    fn load_lanes(&mut self, place: Place, ty: Type) -> Words {
        let (access, count) = (place.access, usize::from(place.access.count));
        let mut slow = None;
        let addresses = self.valid_addresses(place, true, &mut slow);
        let fast = self.gather(addresses, access.width, count);
        self.or_slowly(fast, slow, |lowerer| {
            let mut staging = Staging::default();
            let results: SmallVec<[_; 4]> = (0..count).map(|_| lowerer.stage_zeros(&mut staging, ty)).collect();
            lowerer.for_each_address(place, &mut staging, |lowerer, lane, address| {
                for (n, &result) in results.iter().enumerate() {
                    let scalar = lowerer.load_component(ty, access.width, address, component_offset(access, n));
                    lowerer.write_lane(result, lane, scalar);
                }
            });
            results.into_iter().flat_map(|result| lowerer.read_staged(result)).collect()
        })
    }

    fn load_uniform(&mut self, value: Value, place: Place) {
        let mut address = self.first_address(place);
        if let Some(inside) = self.first_is_in_bounds(place) {
            let scratch = self.simd.scratch;
            let zeros = self.simd.ins().iadd_imm_s(scratch, i64::from(ZEROS) - i64::from(place.access.displacement));
            address = self.simd.ins().select(inside, address, zeros);
        }
        for n in 0..usize::from(place.access.count) {
            if self.liveness.is_used(value.result(n)) {
                let offset = component_offset(place.access, n);
                let scalar = self.load_component(self.function.ty(value), place.access.width, address, offset);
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
        let adjacent = |lowerer: &mut Self, addresses| {
            let words = lowerer.words_of(data);
            lowerer.scatter(addresses, access.width, &words);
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
        let packed = self.class(place.offset) == Class::Affine(4) && access.bytes() == 4 && access.count == 1;
        let merge = packed && access.memory == Memory::Exclusive;
        let mut slow = None;
        let addresses = self.valid_addresses(place, merge, &mut slow);
        let mut words = self.words_of(data);
        if let Some(mask) = self.mask().filter(|_| merge) {
            let old = self.gather(addresses, access.width, 1);
            words[0] = self.simd.blend(mask, words[0], old[0]);
        }
        self.scatter(addresses, access.width, &words);
        self.or_slowly(Words::new(), slow, |lowerer| {
            let mut staging = Staging::default();
            let data = lowerer.stage_all(&mut staging, data);
            lowerer.for_each_address(place, &mut staging, |lowerer, lane, address| {
                lowerer.store_components(access, address, &data, lane);
            });
            Words::new()
        })
    }
}

fn component_offset(access: Access, n: usize) -> i32 {
    (access.displacement + n as u32 * access.width.bytes()) as i32
}
