//! Pages of memory, and how many more the process can have.

mod pages;

pub use pages::Pages;

pub use crate::limits::Limits;
pub use crate::system::memory::{available, huge_page_size, is_exhaustion, limits, page_size, total, untouched_bytes};
