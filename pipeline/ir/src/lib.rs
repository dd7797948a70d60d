//! The shader IR: a scalar, structured SSA form that runs on eight lanes.
//!
//! [`Builder`] writes a [`Function`], [`optimize`] cleans it, [`Uniformity`] tells the lowering which values and
//! branches are the same in every lane, and [`interpret`] is the reference that tests compare compiled code with.

#![forbid(unsafe_code)]

mod barriers;
mod builder;
pub mod divergence;
mod emit;
mod evaluate;
mod fence;
mod float;
mod function;
mod inst;
pub mod interpret;
mod latency;
mod packed;
mod passes;
pub mod room;
mod text;
mod uniformity;
mod verify;

pub use barriers::Barriers;
pub use builder::{Builder, Operand, Pointer, Var};
pub use evaluate::evaluate;
pub use fence::{Fence, Ordering, Scope, StorageClasses};
pub use float::{Denormals, Flushing};
pub use function::{Edge, Function, InStep, Loop, Node};
pub use inst::*;
pub use packed::Packed;
pub use passes::{Pass, optimize};
pub use text::ParseError;
pub use uniformity::{Class, Uniformity};
pub use verify::{Invalid, verify, verify_split};

/// A function that routines call. It gets a 32-byte aligned block of [`CALL_SLOTS`] rows, a bit for each active lane,
/// and the uniform arguments; it may declare fewer of those. Inactive lanes of the block hold anything.
pub type Helper = swrast_platform::Helper<[u32; LANES]>;
