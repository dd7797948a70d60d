//! Types, values and operations.

use smallvec::SmallVec;
use strum::EnumString;

use crate::{Fence, Packed};

/// The number of invocations that run together. They are a subgroup, unless several are joined into a wider one.
pub const LANES: usize = 8;
/// The number of 64-bit parameters of every routine.
pub const PARAMS: usize = 4;
/// The most uniform arguments that a [`Op::Call`] passes in registers.
pub const CALL_UNIFORMS: usize = 4;
/// The most inputs or outputs of a [`Op::Call`].
pub const CALL_SLOTS: usize = 32;

/// The type of a value. Narrower integers live in `I32`, alone or [packed](Packed), and half floats in `F32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString)]
pub enum Type {
    /// True or false.
    Bool,
    /// A 32-bit integer; the operation decides the sign.
    I32,
    /// A 64-bit integer or an address.
    I64,
    /// A single-precision float.
    F32,
    /// A double-precision float.
    F64,
}

impl Type {
    /// The number of 32-bit words that a value takes.
    pub fn words(self) -> u32 {
        if matches!(self, Type::I64 | Type::F64) { 2 } else { 1 }
    }

    /// Whether this is `F32` or `F64`.
    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// The bits that a value of this type can have set.
    pub fn bit_mask(self) -> u64 {
        match self {
            Type::Bool => 1,
            Type::I32 | Type::F32 => u32::MAX.into(),
            Type::I64 | Type::F64 => u64::MAX,
        }
    }
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The position in its function's table.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

handle! {
    /// One scalar for each lane.
    Value
}
handle! {
    /// The end of a block: the target of jumps.
    Label
}
handle! {
    /// An array of 32-bit words that is private to each invocation and interleaved by lane.
    Slot
}
handle! {
    /// A list of nodes.
    Region
}

impl Value {
    /// Result `n` of the instruction whose first result this is.
    pub fn result(self, n: usize) -> Value {
        Value(self.0 + n as u32)
    }
}

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// An operation on one value. The result type is the instruction's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString)]
pub enum Unary {
    /// Inverts every bit.
    Not,
    /// The number of set bits of an `I32`.
    CountOnes,
    /// Flips the sign bit.
    FNeg,
    /// Clears the sign bit.
    FAbs,
    /// The correctly rounded square root.
    Sqrt,
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// Rounds towards zero.
    Trunc,
    /// Rounds to nearest, ties to even.
    RoundEven,
    /// Whether a float is NaN, as a `Bool`.
    IsNan,
    /// The same bits as another type of the same size.
    Bitcast,
    /// The bits of a float as an integer, for formulas. Those of a NaN are of any NaN, and must not decide a result.
    NumberBits,
    /// `I32` to `I64`, unsigned.
    ZeroExtend,
    /// `I32` to `I64`, signed.
    SignExtend,
    /// The low half of an `I64`.
    Low,
    /// The high half of an `I64`.
    High,
    /// Float to signed integer, towards zero. Out of range it gives the nearest integer, and NaN gives zero.
    FloatToSigned,
    /// Float to unsigned integer, likewise.
    FloatToUnsigned,
    /// A faster [`Unary::FloatToSigned`] from `F32` to `I32`, for a number that is known to be in range. Anything else
    /// gives any integer, which must not decide a result.
    BoundedToSigned,
    /// Signed integer to the nearest float.
    SignedToFloat,
    /// Unsigned integer to the nearest float.
    UnsignedToFloat,
    /// `F32` to `F64` or back.
    FloatToFloat,
    /// The half float in the low 16 bits of an `I32`, as `F32`. A NaN keeps its sign and payload, and becomes quiet.
    HalfToFloat,
    /// An `F32` rounded to the nearest half float, as 16 bits of an `I32`. A NaN keeps its sign and the top of its
    /// payload, and becomes quiet.
    FloatToHalf,
    /// [`Unary::HalfToFloat`] that leaves a signalling NaN so, for a half float that is only held as `F32`.
    WidenHalf,
    /// [`Unary::FloatToHalf`] that leaves a signalling NaN so, if any of its payload fits. It undoes `WidenHalf`.
    NarrowHalf,
}

/// An operation on two values. None traps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString)]
pub enum Binary {
    /// Wrapping sum.
    IAdd,
    /// Wrapping difference.
    ISub,
    /// Wrapping product.
    IMul,
    /// The high half of the unsigned product.
    UMulHigh,
    /// Unsigned quotient. A divisor of zero counts as one.
    UDiv,
    /// Bitwise or logical and.
    And,
    /// Bitwise or logical or.
    Or,
    /// Bitwise or logical exclusive or.
    Xor,
    /// Left shift by an `I32`, taken modulo the width.
    Shl,
    /// Logical right shift by an `I32`, taken modulo the width.
    LShr,
    /// Arithmetic right shift by an `I32`, taken modulo the width.
    AShr,
    /// Unsigned minimum.
    UMin,
    /// Unsigned maximum.
    UMax,
    /// Signed minimum.
    SMin,
    /// Signed maximum.
    SMax,
    /// Float sum.
    FAdd,
    /// Float difference.
    FSub,
    /// Float product.
    FMul,
    /// Float quotient.
    FDiv,
    /// `a < b ? a : b`, as arithmetic: NaN just where `b` is.
    FMin,
    /// `a > b ? a : b`, as arithmetic: NaN just where `b` is.
    FMax,
    /// Integers are equal.
    IEq,
    /// Unsigned less than.
    ULt,
    /// Signed less than.
    SLt,
    /// Ordered and equal.
    FEq,
    /// Ordered and less.
    FLt,
    /// Ordered and less or equal.
    FLe,
    /// An `I64` from its low and high halves.
    Join,
    /// Arithmetic on the parts of two `I32`.
    #[strum(disabled)]
    Packed(Packed),
}

impl Binary {
    /// The type of the result, if the operation takes operands of these types.
    pub(crate) fn result_type(self, left: Type, right: Type) -> Option<Type> {
        use Binary::*;
        let fits = match self {
            Shl | LShr | AShr => !left.is_float() && right == Type::I32,
            Join | Packed(_) => left == Type::I32 && right == Type::I32,
            FAdd | FSub | FMul | FDiv | FMin | FMax | FEq | FLt | FLe => left.is_float() && right == left,
            _ => !left.is_float() && right == left,
        };
        fits.then_some(match self {
            IEq | ULt | SLt | FEq | FLt | FLe => Type::Bool,
            Join => Type::I64,
            _ => left,
        })
    }
}

/// What may happen to memory while a routine runs, which decides what the optimiser may do with an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString)]
pub enum Memory {
    /// Never changes, and may be read even where the program would not have: loads are shared and hoisted freely.
    Constant,
    /// Never changes: loads are shared, and hoisted only where they would have run anyway.
    ReadOnly,
    /// Changes, but only by this thread: workgroup memory, tiles, vertex records. Atomics need no lock.
    Exclusive,
    /// Other threads use it too: every access happens as written, though they may see them in another order.
    Shared,
    /// The same, but each component is read or written in one piece, so it must be aligned, and of 32 or 64 bits.
    /// A load acquires, and a store releases.
    Atomic,
}

/// The size in memory of one component. Loads of 8 and 16 bits extend with zeros to `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString)]
pub enum Width {
    /// 8 bits.
    W8 = 1,
    /// 16 bits.
    W16 = 2,
    /// 32 bits.
    W32 = 4,
    /// 64 bits.
    W64 = 8,
}

impl Width {
    /// The size in bytes.
    pub fn bytes(self) -> u32 {
        self as u32
    }

    /// The full width of a type.
    pub fn of(ty: Type) -> Width {
        if ty.words() == 2 { Width::W64 } else { Width::W32 }
    }
}

/// The shape of a memory access. Its arguments are a base (`I64`), an unsigned offset (`I32`), a bound if it is
/// checked, and then any data. A checked access happens only in lanes whose offset is below the bound; the other
/// lanes load zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// What else may touch the memory.
    pub memory: Memory,
    /// The size of one component.
    pub width: Width,
    /// The number of adjacent components, 1 to 4.
    pub count: u8,
    /// Whether there is a bound.
    pub checked: bool,
    /// Whether the check was dropped because it holds in every lane, active or not.
    pub proven: bool,
    /// Bytes added to the address, after the check.
    pub displacement: u32,
}

impl Access {
    /// The position of the first data argument.
    pub fn data(self) -> usize {
        2 + usize::from(self.checked)
    }

    /// The size of the whole access in bytes.
    pub fn bytes(self) -> u32 {
        self.width.bytes() * u32::from(self.count)
    }
}

/// A read-modify-write. Lanes take their turns in order, and each gets the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// Stores `old op data`.
    Apply(Binary),
    /// Stores the data.
    Exchange,
    /// Stores the first datum if the old value equals the second.
    CompareExchange,
}

/// One of the two quads of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString)]
pub enum Half {
    /// Lanes 0 to 3.
    Low,
    /// Lanes 4 to 7.
    High,
}

/// Whether a call may be put off, or dropped when nothing uses its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString)]
pub enum Effect {
    /// It only reads.
    Reads,
    /// It only reads, and may wait until the other subgroups have come to such calls too. Those with the same arguments
    /// then become one [pooled call](swrast_platform::pool).
    Pools,
    /// It writes memory.
    Writes,
}

/// What an instruction does. Arithmetic runs in all lanes; memory operations and calls only in the active ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A constant, by its bits.
    Const(u64),
    /// A parameter of the routine.
    Param(u8),
    /// The address of the function's constant tables.
    Tables,
    /// 0 to 7.
    LaneIndex,
    /// A value that a jump, a loop or a subgroup loop provides.
    Incoming,
    /// A further result of the instruction this many values back.
    Result(u8),
    /// Arithmetic on one value.
    Unary(Unary),
    /// Arithmetic on two values.
    Binary(Binary),
    /// `a * b + c`, rounded once.
    Fma,
    /// `a ? b : c`.
    Select,
    /// Whether the lane is running here.
    Active,
    /// One bit for each lane, active or not, in which the argument is true.
    Ballot,
    /// The first argument as it is in the lane that the second names, modulo 8.
    Shuffle,
    /// Lane `i` of each quad takes the argument from the lane that entry `i` names.
    QuadSwizzle([u8; 4]),
    /// The first argument in lanes 0 to 3, the second in lanes 4 to 7.
    Halves,
    /// The first argument as it is in the same lane of another part of a [joined](crate::InStep::Joined) subgroup. The
    /// second, which is uniform, names that part, modulo their number.
    OfPart,
    /// Reads memory.
    Load(Access),
    /// Writes memory. Where lanes overlap, the highest wins.
    Store(Access),
    /// Changes memory atomically.
    Atomic(Atomic, Access),
    /// Orders this invocation's accesses for others.
    Fence(Fence),
    /// Four words from each of two uniform addresses plus a displacement, whichever lanes are active.
    QuadLoad(u32),
    /// Writes one quad of the second argument to a uniform address plus a displacement, where the third is true.
    QuadStore(Half, u32),
    /// Reads a slot at a word index. Out of range, it gives some word of the slot.
    LoadLocal(Slot),
    /// Writes the second argument to a slot at a word index. Out of range, it changes some word of the slot.
    StoreLocal(Slot),
    /// Ends the life of a slot's contents.
    Forget(Slot),
    /// Calls a helper. The arguments are its address, `uniforms` register arguments, and the inputs.
    Call {
        /// The number of register arguments.
        uniforms: u8,
        /// The number of results.
        outputs: u8,
        /// Whether it writes.
        effect: Effect,
    },
    /// Waits for the other subgroups of the enclosing subgroup loop.
    Barrier,
    /// Puts its argument into the subgroup's frame. The result is that place, and only for [`Op::Restore`].
    Save,
    /// What a [`Op::Save`] has put away, in all lanes.
    Restore,
}

impl Op {
    /// The number of values that the instruction defines.
    pub fn results(self) -> usize {
        match self {
            Op::Load(access) => access.count.into(),
            Op::Call { outputs, .. } => outputs.into(),
            Op::Store(_) | Op::QuadStore(..) | Op::StoreLocal(_) | Op::Forget(_) | Op::Fence(_) | Op::Barrier => 0,
            _ => 1,
        }
    }

    /// Whether the value exists everywhere, without standing in a region.
    pub fn is_global(self) -> bool {
        matches!(self, Op::Const(_) | Op::Param(_) | Op::Tables | Op::LaneIndex)
    }

    /// Whether the result depends on the arguments alone.
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(self, Unary(_) | Binary(_) | Fma | Select | Ballot | Shuffle | QuadSwizzle(_) | Halves | OfPart)
    }

    /// Whether the instruction must run even if nothing uses its results.
    pub fn has_effect(self) -> bool {
        use Op::*;
        matches!(self, Store(_) | Atomic(..) | QuadStore(..) | Fence(_) | Barrier | Call { effect: Effect::Writes, .. })
    }
}

/// An operation with its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The type of its first result.
    pub ty: Type,
    /// What it works on.
    pub args: Values,
}
