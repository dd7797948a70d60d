//! Loads, stores, atomics, local slots and calls to helpers.

use super::{Builder, Operand};
use crate::{
    Access, Atomic, CALL_SLOTS, CALL_UNIFORMS, Effect, Fence, Half, LANES, Memory, Op, Slot, Type, Value, Values, Width,
};

/// A place in memory. Keep `base` uniform and put what differs between lanes in `offset` wherever possible.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    /// An address: `I64`.
    pub base: Value,
    /// Unsigned bytes from the base: `I32`. No alignment is needed.
    pub offset: Value,
    /// The bytes that exist at the base: `I32`. An access that does not lie wholly within them loads zero or is dropped.
    /// The last 32 bytes below 4 GiB need not count as within them.
    pub limit: Option<Value>,
    /// What else may touch the memory.
    pub memory: Memory,
}

impl Pointer {
    /// The same place, checked against `limit` bytes from the base.
    pub fn within(self, limit: Value) -> Pointer {
        Pointer { limit: Some(limit), ..self }
    }
}

/// A variable that holds one value.
#[derive(Clone, Copy, Debug)]
pub struct Var {
    slot: Slot,
    ty: Type,
}

impl Builder {
    /// An unchecked pointer.
    pub fn pointer(&self, base: Value, offset: impl Operand, memory: Memory) -> Pointer {
        Pointer { base, offset: offset.with_type(self, Type::I32), limit: None, memory }
    }

    /// The pointer moved on by `bytes`, wrapping at 32 bits.
    pub fn advance(&self, pointer: Pointer, bytes: impl Operand) -> Pointer {
        Pointer { offset: self.iadd(pointer.offset, bytes), ..pointer }
    }

    /// The address `base + bytes`, for an unsigned `I32` or `I64` count of bytes.
    pub fn address(&self, base: Value, bytes: impl Operand) -> Value {
        self.iadd(base, self.resize_unsigned(bytes.with_type(self, Type::I64), Type::I64))
    }

    /// Reads a field of a record that is always there and does not change while the routine runs.
    pub fn field(&self, ty: Type, record: Value, offset: impl Operand) -> Value {
        self.load(ty, self.pointer(record, offset, Memory::Constant))
    }

    /// Reads one value of any type but `Bool`.
    pub fn load(&self, ty: Type, pointer: Pointer) -> Value {
        self.load_vector(ty, Width::of(ty), 1, pointer)[0]
    }

    /// Reads one of eight adjacent words in each lane, active or not.
    pub fn load_row(&self, ty: Type, base: Value, offset: u32, memory: Memory) -> Value {
        let pointer = self.pointer(base, self.iadd(self.shl(self.lane_index(), 2), offset), memory);
        // A check that is proven for all lanes lets the load ignore the mask.
        self.load(ty, pointer.within(self.u32(offset + size_of::<[u32; LANES]>() as u32)))
    }

    /// Reads 1 to 4 adjacent components. With a width below 32 bits, `ty` is `I32`.
    pub fn load_vector(&self, ty: Type, width: Width, count: usize, pointer: Pointer) -> Values {
        let (access, args) = self.access(pointer, width, count);
        let first = self.emit(Op::Load(access), ty, &args);
        (0..count).map(|n| first.result(n)).collect()
    }

    /// Changes what a load, named by its first result, assumes about its memory. A caller that learns only later that
    /// the memory does not change writes the load as `Shared` first.
    pub fn reconsider_load(&self, load: Value, memory: Memory) {
        if let Op::Load(access) = &mut self.emitter.borrow_mut().function.insts[load.index()].op {
            access.memory = memory;
        }
    }

    /// The number of loops that are open.
    pub fn open_loops(&self) -> usize {
        self.emitter.borrow().open_loops()
    }

    /// Whether a value was written in a loop that is still open, other than the `outer` outermost ones. If so, it may
    /// be computed again after the code that is written now.
    pub fn may_recur(&self, value: Value, outer: usize) -> bool {
        self.emitter.borrow().is_within_loop(value, outer)
    }

    /// Writes one value of any type but `Bool`.
    pub fn store(&self, pointer: Pointer, value: Value) {
        self.store_vector(Width::of(self.ty(value)), pointer, &[value]);
    }

    /// Writes 1 to 4 adjacent components, each cut to `width`.
    pub fn store_vector(&self, width: Width, pointer: Pointer, values: &[Value]) {
        let (access, mut args) = self.access(pointer, width, values.len());
        args.extend_from_slice(values);
        self.emit(Op::Store(access), Type::Bool, &args);
    }

    /// Changes a 32- or 64-bit value atomically and gives the old one. `data` is the operand, and for
    /// [`Atomic::CompareExchange`] then the comparator.
    pub fn atomic(&self, op: Atomic, pointer: Pointer, data: &[Value]) -> Value {
        let ty = self.ty(data[0]);
        let (access, mut args) = self.access(pointer, Width::of(ty), 1);
        args.extend_from_slice(data);
        self.emit(Op::Atomic(op, access), ty, &args)
    }

    /// Orders the invocation's accesses for others.
    pub fn fence(&self, fence: Fence) {
        self.emit(Op::Fence(fence), Type::Bool, &[]);
    }

    fn access(&self, pointer: Pointer, width: Width, count: usize) -> (Access, Values) {
        assert!((1..=4).contains(&count), "an access has 1 to 4 components");
        let checked = pointer.limit.is_some();
        let access =
            Access { memory: pointer.memory, width, count: count as u8, checked, proven: false, displacement: 0 };
        let mut args = Values::from_slice(&[pointer.base, pointer.offset]);
        let tail = access.bytes() - 1;
        args.extend(pointer.limit.map(|limit| self.isub(self.umax(limit, tail), tail)));
        (access, args)
    }

    /// Four 32-bit values at each of two uniform addresses plus `displacement`: one quad from each.
    pub fn quad_load(&self, ty: Type, low: Value, high: Value, displacement: u32) -> Value {
        self.emit(Op::QuadLoad(displacement), ty, &[low, high])
    }

    /// Writes one quad of a 32-bit value to a uniform address plus `displacement`. Where `keep_new` is false, the
    /// word in memory is read and written back.
    pub fn quad_store(&self, half: Half, address: Value, displacement: u32, value: Value, keep_new: Value) {
        self.emit(Op::QuadStore(half, displacement), Type::Bool, &[address, value, keep_new]);
    }

    /// A checked pointer to a table of constants that is kept with the code.
    pub fn table(&self, words: &[u32]) -> Pointer {
        let start = self.emitter.borrow_mut().function.add_table(words);
        let base = self.address(self.emit(Op::Tables, Type::I64, &[]), start * 4);
        self.pointer(base, 0, Memory::Constant).within(self.u32(words.len() as u32 * 4))
    }

    /// An `I32` or `F32` constant that differs by lane, from its bits.
    pub fn lane_constant(&self, ty: Type, words: [u32; LANES]) -> Value {
        self.load(ty, self.advance(self.table(&words), self.shl(self.lane_index(), 2)))
    }

    /// A new slot of `words` 32-bit words. A 64-bit value takes two, any other one. A slot that is only ever
    /// indexed by constants (after unrolling) turns into plain values.
    pub fn slot(&self, words: u32) -> Slot {
        self.emitter.borrow_mut().function.add_slot(words)
    }

    /// Says that what a slot holds is not needed from here on. Use it where a variable's life begins, so that the
    /// last invocation's contents are not carried around the routine's loop. A promoted slot then reads as zero.
    pub fn forget(&self, slot: Slot) {
        self.emit(Op::Forget(slot), Type::Bool, &[]);
    }

    /// Reads a slot at a word index.
    pub fn load_local(&self, ty: Type, slot: Slot, index: impl Operand) -> Value {
        let index = index.with_type(self, Type::I32);
        let value = self.emit(Op::LoadLocal(slot), ty, &[index]);
        self.note_load(slot, index, value);
        value
    }

    /// The size of a slot.
    pub fn slot_words(&self, slot: Slot) -> u32 {
        self.emitter.borrow().function.slot_words(slot)
    }

    /// `value` again, but read anew if it has just come from a slot that has not changed since. Of many values that are
    /// read together, each then needs a register only where it is used.
    pub fn reloaded(&self, value: Value) -> Value {
        let inst = self.definition(value);
        let is_unchanged =
            matches!(inst.op, Op::LoadLocal(slot) if self.emitter.borrow().is_unchanged_since(slot, value));
        if is_unchanged { self.emit(inst.op, inst.ty, &inst.args) } else { value }
    }

    /// Writes a slot at a word index.
    pub fn store_local(&self, slot: Slot, index: impl Operand, value: Value) {
        let index = index.with_type(self, Type::I32);
        self.note_store(slot, index, value);
        self.emit(Op::StoreLocal(slot), Type::Bool, &[index, value]);
    }

    /// A new variable with no value yet.
    pub fn var(&self, ty: Type) -> Var {
        Var { slot: self.slot(ty.words()), ty }
    }

    /// A new variable, set to `value` here.
    pub fn var_with(&self, value: Value) -> Var {
        let var = self.var(self.ty(value));
        self.set(var, value);
        var
    }

    /// Reads a variable.
    pub fn get(&self, var: Var) -> Value {
        self.load_local(var.ty, var.slot, 0)
    }

    /// Writes a variable.
    pub fn set(&self, var: Var, value: impl Operand) {
        self.store_local(var.slot, 0, value.with_type(self, var.ty));
    }

    /// Calls a [`crate::Helper`] at the address `function`.
    ///
    /// `uniforms` (at most 4 `I32` or `I64`) go in registers. If they or `function` differ between lanes, the helper
    /// is called once for each distinct set, with the mask of those lanes. `inputs` (32-bit types; true is all ones)
    /// are in rows 0, 1, ... of the block, and `outputs` are read from rows 0, 1, ... afterwards.
    pub fn call(
        &self,
        function: Value,
        uniforms: &[Value],
        inputs: &[Value],
        outputs: &[Type],
        effect: Effect,
    ) -> Values {
        assert!(uniforms.len() <= CALL_UNIFORMS && inputs.len().max(outputs.len()) <= CALL_SLOTS, "too large a call");
        let mut args = Values::from_slice(&[function]);
        args.extend(uniforms.iter().map(|&value| self.resize_unsigned(value, Type::I64)));
        args.extend_from_slice(inputs);
        let may_pool = self.pools.get() && inputs.len().max(outputs.len()) <= swrast_platform::pool::ROWS;
        let effect = if effect == Effect::Pools && !may_pool { Effect::Reads } else { effect };
        let op = Op::Call { uniforms: uniforms.len() as u8, outputs: outputs.len() as u8, effect };
        let first = self.emit(op, Type::I32, &args);
        outputs.iter().enumerate().map(|(n, &ty)| self.reinterpret(first.result(n), ty)).collect()
    }

    /// Lets the calls that follow have [`Effect::Pools`], which otherwise stands for [`Effect::Reads`]. Subgroups then
    /// interleave their accesses to memory.
    pub fn allow_pooling(&self) {
        self.pools.set(true);
    }

    fn reinterpret(&self, word: Value, ty: Type) -> Value {
        if ty == Type::Bool { self.ine(word, 0) } else { self.bitcast(word, ty) }
    }
}
