//! All that depends on the operating system or the CPU, behind one interface. It depends on no other crate of the driver.

mod cpu;
mod float;
mod fork;
mod library;
mod lock;
mod signals;
mod thread;

pub use cpu::InstructionSet;
pub use float::{FloatGuard, FloatMode};
pub use fork::{PerProcess, without_fork};
pub use library::library_identity;
pub use lock::Mutex;
pub use signals::grow_file;
pub use thread::{spawn, with_stack};
