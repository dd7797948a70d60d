//! Operations that look across lanes.
//!
//! Arithmetic runs in inactive lanes too, so `select(active(), x, identity)` is defined in all eight and can be
//! shuffled. Loads, calls and variables give inactive lanes no particular value.

use super::{Builder, Operand};
use crate::{Op, Type, Value};

impl Builder {
    /// 0 to 7.
    pub fn lane_index(&self) -> Value {
        self.emit(Op::LaneIndex, Type::I32, &[])
    }

    /// Whether the lane is running here.
    pub fn active(&self) -> Value {
        self.emit(Op::Active, Type::Bool, &[])
    }

    /// A uniform `I32` with a bit for each active lane in which `condition` holds.
    pub fn ballot(&self, condition: Value) -> Value {
        self.emit(Op::Ballot, Type::I32, &[self.and(condition, self.active())])
    }

    /// `value` as it is in `lane`, modulo 8. The result is uniform if `lane` is.
    pub fn shuffle(&self, value: Value, lane: impl Operand) -> Value {
        self.emit(Op::Shuffle, self.ty(value), &[value, lane.with_type(self, Type::I32)])
    }

    /// `value` as it is in the lowest active lane: a uniform value.
    pub fn first_active(&self, value: Value) -> Value {
        self.shuffle(value, self.lowest_bit(self.ballot(self.bool(true))))
    }

    /// `value` as it is in the same lane of another part of a [joined](crate::InStep::Joined) subgroup.
    pub fn of_part(&self, value: Value, part: impl Operand) -> Value {
        self.emit(Op::OfPart, self.ty(value), &[value, part.with_type(self, Type::I32)])
    }

    /// Lane `i` of each quad takes `value` from lane `pattern[i]` of that quad.
    pub fn quad_swizzle(&self, value: Value, pattern: [u8; 4]) -> Value {
        self.emit(Op::QuadSwizzle(pattern), self.ty(value), &[value])
    }

    /// `low` in lanes 0 to 3 and `high` in lanes 4 to 7.
    pub fn halves(&self, low: Value, high: Value) -> Value {
        self.emit(Op::Halves, self.ty(low), &[low, high])
    }
}
