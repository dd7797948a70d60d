//! The text form of a function, for dumps and tests. `to_string` writes it and `parse` reads it.
//!
//! ```text
//! denormals Flushed                     // what is not the default comes first, then slots and tables
//! slot s0 4
//! v0: I32 = Shl lane, 2
//! v1: F32, v2: F32 = Load[Shared 2xW32 checked +0] param0, v0, 64
//! v4: F32 = block L0 {                  // what the jumps to L0 carry
//!   v3: Bool = FLt v1, 0.5
//!   if v3 {
//!     jump L0(v1)
//!   }
//!   jump L0(v2)
//! }
//! loop (v5: I32) = (0) {
//!   v6: I32 = IAdd v5, 1
//! } again (v6)
//! ```
//!
//! A constant stands where it is used: `true`, `-1` (`I32`), `1.0` (`F32`), `1L` (`I64`), `1.0L` (`F64`), or
//! `NaN/7fc00000`. So do `param0` to `param3`, `lane` and `tables`.

mod parse;
mod print;

pub use parse::ParseError;
pub(crate) use print::Names;
