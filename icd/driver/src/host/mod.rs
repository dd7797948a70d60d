//! What all devices of the process share: its memory, and the counters that threads wait on.

pub(crate) mod addresses;
mod allowance;
pub(crate) mod backing;
pub(crate) mod heap;
pub(crate) mod monitor;
pub(crate) mod payload;
mod room;
pub(crate) mod space;

pub(crate) use payload::Point;
pub(crate) use room::{ensure_room, ensure_room_for_copy, ensure_room_for_objects};
