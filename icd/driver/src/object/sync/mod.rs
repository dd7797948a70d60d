//! Fences, semaphores and events.

pub(crate) mod event;
pub(crate) mod fence;
mod payloads;
pub(crate) mod semaphore;

pub(crate) use event::Event;
pub(crate) use fence::Fence;
pub(crate) use semaphore::Semaphore;
