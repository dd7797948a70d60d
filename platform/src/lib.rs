//! All that depends on the operating system or the CPU, behind one interface. It depends on no other crate of the driver.
//!
//! Each operating system has one folder, which is compiled as the private module `system`. The other modules are the
//! same everywhere: they build on it, or name the items that it has to provide.

pub mod clock;
pub mod code;
#[cfg_attr(target_os = "linux", path = "external.rs")]
#[cfg_attr(not(target_os = "linux"), path = "no_external.rs")]
pub mod external;
pub mod file;
pub mod futex;
pub mod in_use;
pub mod memory;
pub mod process;
#[cfg_attr(target_os = "linux", path = "linux/remap.rs")]
#[cfg_attr(not(target_os = "linux"), path = "no_remap.rs")]
pub mod remap;
pub mod sanitizer;
pub mod thread;

mod call;
mod cpu;
mod float;
mod folder_lock;
mod fork;
mod library;
mod limits;
mod lock;
#[cfg_attr(windows, path = "windows/mod.rs")]
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
mod system;
#[cfg(unix)]
mod unix;

#[cfg(windows)]
pub use call::give_up_red_zone;
pub use call::{Helper, Stack, call, pool};
pub use cpu::{InstructionSet, has_large_system_extensions};
pub use float::{FloatGuard, FloatMode};
pub use folder_lock::FolderLock;
pub use fork::{PerProcess, without_fork};
pub use library::library_identity;
pub use lock::Mutex;
pub use system::signals::grow_file;
pub use thread::{spawn, with_stack};
