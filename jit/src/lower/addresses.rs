//! The addresses of an access, and its checks: a fast path for when every lane may go ahead, and a loop over lanes for
//! the rest.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, Block, InstBuilder};
use swrast_ir::{Access, Class, LANES, Value};

use super::Lowerer;
use super::clamps::Derivation;
use super::lanes::{Lane, Staging};
use crate::vector::{Addresses, Kind, Vector, Words};

/// The largest step between lanes that is folded into displacements.
const MAX_STRIDE: i32 = 1 << 24;

const LAST_LANE: i64 = LANES as i64 - 1;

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

    /// Whether each lane has one word, right after that of the lane before it.
    pub(super) fn is_one_vector(&self, place: Place) -> bool {
        let is_word = place.access.bytes() == 4 && place.access.count == 1;
        is_word && self.has_uniform_range(place) && self.class(place.offset) == Class::Affine(4)
    }

    /// For such a place, the address of the vector and the lanes that may access it.
    pub(super) fn masked_vector(&mut self, place: Place) -> (ir::Value, Vector) {
        // The offset of lane 0 may have wrapped below zero while later lanes are in range, so count from the last lane.
        // The lanes before the wrap are then not where their offsets say, and those offsets are beyond any memory.
        let (base, first) = (self.scalar(place.base), self.scalar(place.offset));
        let last = self.simd.ins().iadd_imm_u(first, 4 * LAST_LANE);
        let last_address = self.simd.offset(base, last);
        let address = self.simd.ins().iadd_imm_s(last_address, i64::from(place.access.displacement) - 4 * LAST_LANE);
        let (offsets, last) = (self.vector(place.offset), self.simd.splat(last));
        let after_wrap = self.simd.compare(IntCC::UnsignedLessThanOrEqual, offsets, last);
        let allowed = self.allowed_lanes(place);
        (address, allowed.map_or(after_wrap, |allowed| self.simd.and(allowed, after_wrap)))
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
        let (all, slow) = (self.simd.all(mask), self.slow_block(slow));
        self.continue_if(all, slow);
    }

    /// Leaves for `slow` unless eight offsets from `first` on are below a uniform bound.
    fn require_run_within(&mut self, first: ir::Value, stride: i32, bound: Value, slow: &mut Option<Block>) {
        let [first, bound] = [first, self.scalar(bound)].map(|scalar| self.simd.ins().uextend(I64, scalar));
        let last = self.simd.ins().iadd_imm_u(first, i64::from(stride) * LAST_LANE);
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
        // Evenly spaced lanes need one check, of the last.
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
            let any = self.simd.any(outside);
            let (none, slow) = (self.simd.ins().icmp_imm_u(IntCC::Equal, any, 0), self.slow_block(slow));
            self.continue_if(none, slow);
        }
        // Otherwise each lane gets its address in a register.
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
            lowerer.is_cold = true;
            let words = body(lowerer);
            lowerer.is_cold = false;
            words
        })
    }

    /// Joins the current path, which has given `first`, with the one that `body` writes in block `other`.
    fn or_else(&mut self, first: Words, other: Block, body: impl FnOnce(&mut Self) -> Words) -> Words {
        let done = self.new_block();
        self.simd.append_params(done, Kind::Int, first.len());
        let parts = self.simd.arguments(&first, Kind::Int);
        self.jump_with(done, &parts);
        self.enter(other);
        let words = body(self);
        let parts = self.simd.arguments(&words, Kind::Int);
        self.jump_with(done, &parts);
        self.enter(done);
        self.simd.params(done)
    }

    /// Offsets that the analysis cannot follow, such as clamped image coordinates, are often adjacent all the same.
    /// Writes `adjacent` for when they turn out so and all lanes are allowed, and `general` for the rest.
    /// With `any_mask`, inactive lanes may take part where they pass the check.
    pub(super) fn guess_adjacent(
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
            || self.is_loaded(place.offset)
        {
            return general(self);
        }
        let is_plain = |derivation: &Derivation| derivation.stride == stride && self.has_uniform_range(place);
        if let Some(derivation) = self.derive(place.offset).filter(is_plain) {
            let other = self.new_block();
            let (first, _) = self.unclamped(place.offset, other, &mut Vec::new());
            if let Some(bound) = place.bound {
                self.require_run_within(first, stride, bound, &mut Some(other));
            }
            let mask = self.mask().filter(|_| !(any_mask && place.bound.is_some()));
            self.require_all(mask, &mut Some(other));
            let words = self.adjacent_from(place, first, adjacent);
            return self.or_else(words, other, |lowerer| lowerer.with_vectors_here(&derivation, general));
        }
        // The guess holds in the lanes whose offset is that of lane 0 plus their share of the stride.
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
        let words = self.adjacent_from(place, first, adjacent);
        let other = self.slow_block(&mut other);
        self.or_else(words, other, general)
    }

    fn adjacent_from(
        &mut self,
        place: Place,
        first: ir::Value,
        access: impl FnOnce(&mut Self, Addresses) -> Words,
    ) -> Words {
        let (base, displacement) = (self.scalar(place.base), place.access.displacement as i32);
        let first = self.simd.offset(base, first);
        access(self, Addresses::Strided { first, displacement, stride: place.access.bytes() as i32 })
    }
}
