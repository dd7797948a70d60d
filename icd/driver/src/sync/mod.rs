//! Fences, semaphores and events.

pub(crate) mod event;
pub(crate) mod fence;
pub(crate) mod monitor;
mod payload;
pub(crate) mod semaphore;
mod sync_file;

pub(crate) use event::Event;
pub(crate) use fence::Fence;
pub(crate) use payload::Point;
pub(crate) use semaphore::Semaphore;
