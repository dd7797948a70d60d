//! Seeded random programs with divergent control flow, all types, and every kind of memory access.

use fastrand::Rng;
use strum::IntoEnumIterator;
use swrast_ir::{
    Atomic, Binary, Builder, Denormals, Effect, Fence, Function, Half, Label, Memory, Ordering, Packed, Pointer, Scope,
    Slot, StorageClasses, Type, Unary, Value, Var, Width,
};

use super::floats::AWKWARD;

const TYPES: [Type; 5] = [Type::Bool, Type::I32, Type::I64, Type::F32, Type::F64];
/// The bytes of a heap, which programs read and write at will.
const HEAP: u32 = 1024;
const MOST_SUBGROUPS: u32 = 4;
/// The first heap is for all subgroups. One for each follows, and then the results.
const RESULTS: u32 = (1 + MOST_SUBGROUPS) * HEAP;
const RESULT_ROW: u32 = MOST_SUBGROUPS * 8 * 8;
const ARRAY_WORDS: u32 = 6;

struct Generator<'a> {
    b: &'a Builder,
    rng: Rng,
    /// Values whose definitions have certainly run.
    values: Vec<Value>,
    vars: Vec<(Type, Var)>,
    labels: Vec<Label>,
    array: Slot,
    invocation: Value,
    /// The heap that it may write.
    heap: Value,
    fuel: u32,
    has_doubles: bool,
    pools: bool,
}

/// How the subgroups of a program run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// One after the other, all on the first heap.
    InTurn,
    /// Two at a time. They only read the first heap, so the order makes no difference.
    InPairs,
    /// With pooled calls in place of barriers, and for odd seeds in pairs too. They use the heaps as pairs do.
    Pooled,
}

/// A function and the memory that it starts from.
pub fn program(seed: u64, order: Order) -> (Function, Vec<u8>) {
    program_after(Builder::new(), seed, order)
}

/// The same, after what `b` holds.
pub fn program_after(b: Builder, seed: u64, order: Order) -> (Function, Vec<u8>) {
    let mut rng = Rng::with_seed(seed);
    let mut memory = vec![0; (RESULTS + 2 * TYPES.len() as u32 * RESULT_ROW) as usize];
    rng.fill(&mut memory[..RESULTS as usize]);
    // NaNs and denormals, of doubles too where two words meet.
    for word in memory[..RESULTS as usize].chunks_exact_mut(4) {
        if let Some(bits) = AWKWARD.iter().chain(&[0xfff8_1234, 0x7ff0_0001]).nth(rng.usize(..3 * AWKWARD.len())) {
            word.copy_from_slice(&bits.to_le_bytes());
        }
    }
    // A third of the programs keep denormals, a third flush them by the CPU's mode, and a third by code.
    let has_doubles = seed % 3 != 1;
    b.set_denormals(if seed.is_multiple_of(3) { Denormals::Kept } else { Denormals::Flushed });
    let (paired, pools) = (order != Order::InTurn, order == Order::Pooled);
    if pools {
        b.allow_pooling();
    }
    b.subgroups(if paired { MOST_SUBGROUPS } else { 3 }, |subgroup| {
        let invocation = b.iadd(b.imul(subgroup, 8), b.lane_index());
        let heap = if paired { b.address(b.param(0), b.imul(b.iadd(subgroup, 1), HEAP)) } else { b.param(0) };
        let (array, fuel) = (b.slot(ARRAY_WORDS), 2 + (seed % 60) as u32);
        let values = vec![subgroup, invocation, b.low(b.param(1))];
        Generator {
            b: &b,
            rng,
            values,
            vars: Vec::new(),
            labels: Vec::new(),
            array,
            invocation,
            heap,
            fuel,
            has_doubles,
            pools,
        }
        .body();
    });
    let in_step = paired && !(pools && seed.is_multiple_of(2));
    (if in_step { b.finish().with_subgroups(swrast_ir::InStep::Paired) } else { b.finish() }, memory)
}

impl Generator<'_> {
    fn body(&mut self) {
        let b = self.b;
        (0..ARRAY_WORDS).for_each(|word| b.store_local(self.array, word, b.iadd(self.invocation, word)));
        for ty in TYPES.into_iter().chain(TYPES) {
            let ty = self.pick_type(&[ty]);
            let var = b.var_with(self.expression(ty, 1));
            self.vars.push((ty, var));
        }
        while self.fuel > 0 {
            self.statement(0);
        }
        for (&(ty, var), row) in self.vars.iter().zip(0..) {
            let value = if ty == Type::Bool { b.select(b.get(var), 1, 0) } else { b.get(var) };
            b.store(
                b.pointer(b.param(0), b.iadd(b.imul(self.invocation, 8), RESULTS + row * RESULT_ROW), Memory::Shared),
                value,
            );
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// One of `choices`, with singles for doubles in a program that has none.
    fn pick_type(&mut self, choices: &[Type]) -> Type {
        let ty = self.pick(choices);
        if ty == Type::F64 && !self.has_doubles { Type::F32 } else { ty }
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let b = self.b;
        let known: Vec<_> = self.values.iter().copied().filter(|&value| b.ty(value) == ty).collect();
        let vars: Vec<_> = self.vars.iter().filter(|var| var.0 == ty).map(|var| var.1).collect();
        match self.rng.u32(..8) {
            0..3 if !known.is_empty() => self.pick(&known),
            0..5 if !vars.is_empty() => b.get(self.pick(&vars)),
            _ if ty == Type::Bool => b.ult(b.and(self.leaf(Type::I32), 15), self.rng.u32(..16)),
            5 => self.load(ty),
            6 if ty == Type::F32 => b.constant(ty, self.pick(&AWKWARD).into()),
            _ if ty.is_float() => {
                b.float_to_float(b.f32(self.pick(&[0.0, -0.0, 1.0, 0.5, -2.5, 3e9, 1e-7, 65519.0, 4.0])), ty)
            }
            _ => {
                let any = self.rng.u64(..);
                b.constant(ty, self.pick(&[0, 1, 2, 3, 4, 7, 8, 16, 24, 31, 33, 1 << 31, u64::MAX, any]))
            }
        }
    }

    /// An integer or a single, for a place that takes the bits of either.
    fn word(&mut self) -> Value {
        let ty = self.pick(&[Type::I32, Type::F32]);
        self.leaf(ty)
    }

    fn pointer(&mut self, heap: Value) -> Pointer {
        let (b, index) = (self.b, self.expression(Type::I32, 1));
        let stride = self.pick(&[2, 4, 4, 8, 12, 16]);
        let affine = b.iadd(b.imul(self.invocation, stride), self.pick(&[0, 4, 100, 600, -12]));
        let memory = self.pick(&[Memory::Shared, Memory::Exclusive]);
        let limit = self.pick(&[
            b.u32(HEAP),
            b.umin(b.low(b.param(1)), HEAP),
            b.umin(b.low(b.param(1)), 150),
            b.and(index, 1023),
        ]);
        match self.rng.u32(..9) {
            7 | 8 => b.pointer(heap, self.clamped_offset(), memory).within(limit),
            0 | 1 => b.pointer(heap, affine, memory).within(limit),
            2 => b.pointer(heap, b.imul(self.invocation, stride), memory),
            3 => b.pointer(b.address(heap, b.and(index, 511)), self.pick(&[b.u32(0), b.and(index, 12)]), memory),
            4 => b.pointer(heap, index, memory).within(limit),
            _ => b.pointer(heap, b.and(index, self.pick(&[511, 1023])), memory).within(limit),
        }
    }

    /// Adjacent offsets as filters and images have them, with limits that take effect in no lane, in some, or in all.
    fn clamped_offset(&mut self) -> Value {
        let b = self.b;
        let start = self.pick(&[0, 0, 5, -3, -11, i32::MAX - 12]);
        let mut index = b.iadd(self.invocation, start);
        for _ in 0..self.rng.u32(1..4) {
            let limit = b.iadd(b.and(b.low(b.param(1)), 1), self.pick(&[0, 0, 7, 8, 20, 100, 100, -1, -6]));
            index = match self.rng.u32(..6) {
                0 => b.smin(index, limit),
                1 => b.smax(limit, index),
                2 => b.umin(index, limit),
                3 => b.umax(index, limit),
                4 => b.or(index, b.ashr(b.or(b.isub(limit, index), index), 31)),
                _ => b.isub(index, limit),
            };
        }
        b.shl(index, self.pick(&[2, 2, 3]))
    }

    fn aligned_pointer(&mut self, ty: Type, memory: Memory) -> Pointer {
        let (b, scattered) = (self.b, self.b.and(self.leaf(Type::I32), 0x4f8));
        let one = b.first_active(scattered);
        let offset = self.pick(&[scattered, one, b.iadd(one, b.imul(b.lane_index(), 4 * ty.words()))]);
        b.pointer(self.heap, offset, memory).within(b.u32(HEAP))
    }

    fn width(&mut self, ty: Type) -> Width {
        if ty == Type::I32 { self.pick(&[Width::W8, Width::W16, Width::W32, Width::W32]) } else { Width::of(ty) }
    }

    fn load(&mut self, ty: Type) -> Value {
        let heap = self.pick(&[self.heap, self.b.param(0)]);
        let components = self.b.load_vector(ty, self.width(ty), self.rng.usize(1..=4), self.pointer(heap));
        self.pick(&components)
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let b = self.b;
        if depth == 0 || self.rng.u32(..5) == 0 {
            return self.leaf(ty);
        }
        let (x, y) = (self.expression(ty, depth - 1), self.expression(ty, depth - 1));
        let zero = b.constant(ty, 0);
        let value = match self.rng.u32(..14) {
            0 => b.select(self.expression(Type::Bool, depth - 1), x, y),
            1 => {
                let (defined, lane) = (b.select(b.active(), x, zero), self.leaf(Type::I32));
                let pattern = [(); 4].map(|()| self.rng.u8(..4));
                self.pick(&[
                    b.shuffle(defined, lane),
                    b.quad_swizzle(defined, pattern),
                    b.halves(x, y),
                    b.first_active(x),
                ])
            }
            2..5 => self.conversion(ty, depth - 1),
            _ if ty == Type::Bool => self.pick(&[b.and(x, y), b.or(x, y), b.xor(x, y), b.not(x)]),
            5 | 6 if ty.is_float() => {
                use Unary::*;
                b.unary(self.pick(&[FNeg, FAbs, Sqrt, Floor, Ceil, Trunc, RoundEven]), ty, x)
            }
            7 if ty.is_float() && super::has_fma() => {
                let factor = self.pick(&[x, b.unary(Unary::FNeg, ty, x)]);
                b.fma(factor, y, self.leaf(ty))
            }
            _ if ty.is_float() => {
                use Binary::*;
                b.binary(self.pick(&[FAdd, FSub, FMul, FDiv, FMin, FMax]), x, y)
            }
            7 | 8 if ty == Type::I32 => {
                let op = self.pick(&Packed::iter().collect::<Vec<_>>());
                b.packed(op, x, if op.is_shift() { b.u32(self.rng.u32(..16)) } else { y })
            }
            9 if ty == Type::I32 => b.count_ones(x),
            5 | 6 => self.pick(&[b.shl(x, y), b.lshr(x, y), b.ashr(x, y), b.not(x)]),
            _ => {
                use Binary::*;
                b.binary(
                    self.pick(&[IAdd, IAdd, ISub, IMul, UMulHigh, UDiv, And, And, Or, Xor, UMin, UMax, SMin, SMax]),
                    x,
                    y,
                )
            }
        };
        self.values.push(value);
        value
    }

    fn conversion(&mut self, to: Type, depth: u32) -> Value {
        let (b, from) = (self.b, self.pick_type(&TYPES[1..]));
        let (x, y) = (self.expression(from, depth), self.leaf(from));
        let bits = (from.words() == to.words() && to != Type::Bool).then(|| b.bitcast(x, to));
        let converted = match (from.is_float(), to) {
            (true, Type::Bool) => self.pick(&[b.feq(x, y), b.flt(x, y), b.fle(x, y)]),
            (false, Type::Bool) => self.pick(&[b.ieq(x, y), b.ult(x, y), b.slt(x, y)]),
            (true, Type::I32) if from == Type::F32 && self.rng.bool() => {
                self.pick(&[b.float_to_half(x), b.narrow_half(x), b.bounded_to_signed(b.fclamp(x, -2e9, 2e9))])
            }
            (true, Type::I32 | Type::I64) => self.pick(&[b.float_to_signed(x, to), b.float_to_unsigned(x, to)]),
            (true, Type::F32) if from == to => {
                let half = self.pick(&[b.float_to_half(x), b.narrow_half(x)]);
                self.pick(&[b.half_to_float(half), b.widen_half(half)])
            }
            (true, _) => b.float_to_float(x, to),
            (false, Type::I32) => self.pick(&[
                b.resize_signed(x, to),
                b.ballot(b.ult(x, y)),
                b.load_local(to, self.array, b.urem(self.invocation, ARRAY_WORDS)),
            ]),
            (false, Type::I64) => self.pick(&[b.resize_signed(x, to), b.resize_unsigned(x, to)]),
            (false, Type::F32) if from == Type::I32 && self.rng.bool() => {
                self.pick(&[b.half_to_float(x), b.widen_half(x)])
            }
            (false, _) => self.pick(&[b.signed_to_float(x, to), b.unsigned_to_float(x, to)]),
        };
        bits.filter(|_| self.rng.u32(..4) == 0).unwrap_or(converted)
    }

    /// Some statements whose values are forgotten afterwards.
    fn nested(&mut self, depth: u32) {
        let mark = self.values.len();
        for _ in 0..self.rng.u32(1..4) {
            self.statement(depth + 1);
        }
        self.values.truncate(mark);
    }

    fn labelled(&mut self, label: Label, body: impl FnOnce(&mut Self)) {
        self.labels.push(label);
        body(self);
        self.labels.pop();
    }

    fn assign(&mut self, value: Value) {
        let vars: Vec<_> = self.vars.iter().filter(|var| var.0 == self.b.ty(value)).map(|var| var.1).collect();
        self.b.set(self.pick(&vars), value);
    }

    fn statement(&mut self, depth: u32) {
        self.fuel = self.fuel.saturating_sub(1);
        if depth < 5 && self.fuel > 0 && self.rng.u32(..5) < 2 {
            return self.control(depth);
        }
        let (b, ty) = (self.b, self.pick_type(&[Type::I32, Type::I32, Type::I64, Type::F32, Type::F32, Type::F64]));
        match self.rng.u32(..18) {
            0 | 1 => {
                let values: Vec<_> = (0..self.rng.u32(1..=4)).map(|_| self.leaf(ty)).collect();
                b.store_vector(self.width(ty), self.pointer(self.heap), &values);
            }
            2 => {
                use Binary::*;
                let [first, second, third] =
                    if ty.is_float() { [FAdd, FMin, FMax] } else { [IAdd, ISub, SMin] }.map(Atomic::Apply);
                let op = self.pick(&[first, second, third, Atomic::Exchange, Atomic::CompareExchange]);
                let data = [self.leaf(ty), self.leaf(ty)];
                let memory = self.pick(&[Memory::Shared, Memory::Exclusive]);
                let pointer = self.aligned_pointer(ty, memory);
                self.assign(b.atomic(op, pointer, &data[..1 + usize::from(op == Atomic::CompareExchange)]));
            }
            7 => {
                let loaded = b.load(ty, self.aligned_pointer(ty, Memory::Atomic));
                self.assign(loaded);
                let scope = self.pick(&[Scope::Workgroup, Scope::Device]);
                b.fence(Fence { ordering: Ordering::AcquireRelease, scope, storage: StorageClasses::BUFFER });
                b.store(self.aligned_pointer(ty, Memory::Atomic), self.leaf(ty));
            }
            3 => b.store_local(self.array, b.urem(self.leaf(Type::I32), ARRAY_WORDS), self.word()),
            4 | 5 if self.pools => {
                // The argument is the same for all subgroups, or for each one, or for neither.
                let source = self.pick(&[b.low(b.param(1)), self.values[0], self.values[1]]);
                let (uniform, input) = (b.or(b.and(source, 1), super::IGNORES_LANES), self.word());
                let results = b.call(b.param(2), &[uniform], &[input], &[Type::I32; 2], Effect::Pools);
                self.assign(b.xor(results[0], results[1]));
            }
            4 => b.barrier(),
            5 => {
                let (uniform, input) = (b.and(self.leaf(Type::I32), 3), self.word());
                let results = b.call(b.param(2), &[uniform], &[input], &[Type::I32; 2], Effect::Reads);
                self.assign(b.xor(results[0], results[1]));
            }
            6 => {
                let [low, high] = [(); 2].map(|()| b.address(self.heap, self.rng.u32(..900)));
                let quads = b.quad_load(Type::I32, low, high, 8);
                b.quad_store(
                    self.pick(&[Half::Low, Half::High]),
                    low,
                    4,
                    quads,
                    b.and(b.active(), self.leaf(Type::Bool)),
                );
            }
            _ => {
                let ty = self.pick(&[ty, ty, Type::Bool]);
                let value = self.expression(ty, 2);
                self.assign(value);
            }
        }
    }

    fn control(&mut self, depth: u32) {
        let (b, condition) = (self.b, self.expression(Type::Bool, 1));
        match self.rng.u32(..8) {
            0 | 1 if !self.labels.is_empty() => b.if_then(condition, || {
                self.nested(depth + 3);
                b.jump(self.labels[self.rng.usize(..self.labels.len())]);
            }),
            0..3 => {
                b.begin_if(condition);
                self.nested(depth);
                b.begin_else();
                self.nested(depth);
                b.end_if();
            }
            3 => b.if_then(condition, || self.nested(depth)),
            4 => b.block(|label| self.labelled(label, |generator| generator.nested(depth))),
            5 => {
                let end = b.and(self.leaf(Type::I32), 3);
                b.for_range(0, end, 1, |index| {
                    self.values.push(index);
                    self.nested(depth);
                    self.values.pop();
                });
            }
            _ => {
                // The counter is used after the loop, where each lane must see its own last one.
                let (counter, end) = (b.var_with(b.u32(0)), b.and(self.leaf(Type::I32), 3));
                let last = b.repeat(|exit| {
                    let index = b.iadd(b.get(counter), 1);
                    b.set(counter, index);
                    b.jump_if(b.ugt(index, end), exit);
                    self.values.push(index);
                    self.labelled(exit, |generator| {
                        b.block(|next| generator.labelled(next, |generator| generator.nested(depth)))
                    });
                    self.values.pop();
                    index
                });
                self.assign(last);
            }
        }
    }
}
