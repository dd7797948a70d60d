//! Turns IR functions into machine code, and keeps that code.
//!
//! `lower` maps lanes, masks and memory accesses onto the eight-lane vectors of `vector`, which is the only place
//! that knows the size of a register. Cranelift compiles the result, and on AVX2 `widen` doubles its registers.

mod backend;
mod cache;
mod code;
mod compiler;
mod debug;
mod lower;
mod pool;
mod scratch;
mod target;
#[cfg(test)]
mod tests;
mod vector;
mod widen;

pub use backend::Listing;
pub use cache::CodeSet;
pub use code::{Code, Key};
pub use compiler::{Compiler, Options, Routine};
pub use scratch::Scratch;
pub use target::{build_id, cpu_is_supported};

/// Why a routine could not be made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system had no memory for the code, or for the stack of the compiler's thread.
    #[error("no memory for compiled code: {0}")]
    Memory(std::io::Error),
    /// The compiler would run out of memory.
    #[error(transparent)]
    NoRoom(#[from] swrast_ir::room::NoRoom),
    /// The system refused for another reason, such as a policy against executable memory.
    #[error("the system refuses to run compiled code: {0}")]
    Refused(std::io::Error),
    /// The private variables of the invocations that run together are too large.
    #[error("the shader's variables need over {} MiB for each thread", scratch::MAX_BYTES >> 20)]
    TooLarge,
    /// The system refused memory for a routine's variables. A running routine unwinds with this as the payload.
    #[error("no memory for the {0} bytes of a shader's variables")]
    Scratch(usize),
    /// Cranelift's code was not as expected, so it could not be given 256-bit registers.
    #[error("internal error in the shader compiler: {0}")]
    Widening(String),
    /// The compiler failed on its own account.
    #[error("internal error in the shader compiler: {0}")]
    Internal(String),
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        if swrast_platform::memory::is_exhaustion(&error) { Error::Memory(error) } else { Error::Refused(error) }
    }
}

impl Error {
    fn internal(cause: impl std::fmt::Debug) -> Error {
        Error::Internal(format!("{cause:?}"))
    }
}
