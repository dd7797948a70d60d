//! Moves values between the invocations of a subgroup of any size.
//!
//! The IR describes eight lanes. A wider subgroup is several such parts that are [joined](swrast_ir::InStep::Joined).
//! In a stage that has no workgroups it is one part, and its other invocations are never active.

use swrast_ir::{Builder, LANES, Type, Value, Values};

const PART_LANES: u32 = LANES as u32;

/// The subgroup of the invocation that is being written.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    b: &'a Builder,
    /// `SubgroupSize`.
    pub size: u32,
    /// The parts that run.
    pub parts: u32,
    /// The invocation's own, as a uniform `I32`.
    pub part: Value,
}

impl<'a> Lanes<'a> {
    /// `index` is that of the enclosing subgroup loop.
    pub fn new(b: &'a Builder, size: u32, parts: u32, index: Value) -> Self {
        Self { b, size, parts, part: b.and(index, parts - 1) }
    }

    /// The invocations that can be active.
    pub fn count(self) -> u32 {
        self.parts * PART_LANES
    }

    /// `SubgroupLocalInvocationId`.
    pub fn index(self) -> Value {
        self.b.iadd(self.b.imul(self.part, LANES), self.b.lane_index())
    }

    /// A constant with a bit for each invocation, as ballots have.
    pub fn mask(self, bits: u64) -> Value {
        self.b.constant(if self.size > u32::BITS { Type::I64 } else { Type::I32 }, bits)
    }

    pub fn all(self) -> Value {
        self.mask(u64::MAX >> (u64::BITS - self.size))
    }

    pub fn bit(self, lane: Value) -> Value {
        self.b.shl(self.mask(1), lane)
    }

    pub fn below(self) -> Value {
        self.b.isub(self.bit(self.index()), 1)
    }

    pub fn up_to(self) -> Value {
        self.b.isub(self.b.shl(self.mask(2), self.index()), 1)
    }

    /// The invocations of the cluster of `size` that holds this one.
    pub fn cluster(self, size: u32) -> Value {
        self.b.shl(self.mask(u64::MAX >> (u64::BITS - size)), self.b.and(self.index(), !(size - 1)))
    }

    /// A mask as the vector of four words that shaders have.
    pub fn to_words(self, mask: Value) -> Values {
        let (b, zero) = (self.b, self.b.u32(0));
        if b.ty(mask) == Type::I64 { [b.low(mask), b.high(mask), zero, zero] } else { [mask, zero, zero, zero] }.into()
    }

    pub fn join_words(self, words: &[Value]) -> Value {
        let high = words.get(1).copied().unwrap_or_else(|| self.b.u32(0));
        if self.size > u32::BITS { self.b.join(words[0], high) } else { words[0] }
    }

    pub fn of_part(self, value: Value, part: Value) -> Value {
        if self.parts == 1 { value } else { self.b.of_part(value, part) }
    }

    /// A bit for each active invocation in which `condition` holds.
    pub fn ballot(self, condition: Value) -> Value {
        let (b, own, none) = (self.b, self.b.ballot(condition), self.mask(0));
        let placed = |part| b.shl(b.resize_unsigned(self.of_part(own, b.u32(part)), b.ty(none)), part * PART_LANES);
        (0..self.parts).fold(none, |mask, part| b.or(mask, placed(part)))
    }

    pub fn any(self, condition: Value) -> Value {
        self.b.ine(self.ballot(condition), 0)
    }

    pub fn first_active_lane(self) -> Value {
        self.b.lowest_bit(self.ballot(self.b.bool(true)))
    }

    /// `value` as it is in a `lane` that is the same for the whole subgroup.
    pub fn broadcast(self, value: Value, lane: Value) -> Value {
        self.of_part(self.b.shuffle(value, lane), self.b.udiv(lane, PART_LANES))
    }

    pub fn first_active(self, value: Value) -> Value {
        self.broadcast(value, self.first_active_lane())
    }

    /// `value` as it is in `lane`, modulo the number that can be active.
    pub fn shuffle(self, value: Value, lane: Value) -> Value {
        let b = self.b;
        if b.as_const(lane).is_some() {
            return self.broadcast(value, lane);
        }
        let wanted = b.and(b.udiv(lane, PART_LANES), self.parts - 1);
        let from = |part| b.shuffle(self.of_part(value, b.u32(part)), lane);
        (1..self.parts).fold(from(0), |other, part| b.select(b.ieq(wanted, part), from(part), other))
    }

    /// `value` from the invocation whose index differs in the bits of `distance`.
    pub fn exchange(self, value: Value, distance: u32) -> Value {
        let (b, within) = (self.b, distance % PART_LANES);
        let value =
            if distance == within { value } else { self.of_part(value, b.xor(self.part, distance / PART_LANES)) };
        match within {
            0 => value,
            1..4 => b.quad_swizzle(value, [0, 1, 2, 3].map(|lane| lane ^ within as u8)),
            _ => b.shuffle(value, b.xor(b.lane_index(), within)),
        }
    }

    /// `value` from the invocation that is a power of two below this one, or `fill` if there is none.
    pub fn shifted_up(self, value: Value, distance: u32, fill: Value) -> Value {
        let b = self.b;
        let earlier = self.of_part(value, b.isub(self.part, distance.div_ceil(PART_LANES)));
        let moved = if distance >= PART_LANES {
            earlier
        } else {
            // The top lanes come from the part before, and go round to the bottom.
            let sources = b.select(b.ult(b.lane_index(), PART_LANES - distance), value, earlier);
            b.shuffle(sources, b.isub(b.lane_index(), distance))
        };
        b.select(b.ult(self.index(), distance), fill, moved)
    }
}
