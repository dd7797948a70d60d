//! The system's clocks, in nanoseconds.

pub use crate::system::clock::{now, now_unadjusted};
