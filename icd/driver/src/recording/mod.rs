//! Command buffers, and the commands that record into them.
//!
//! All state is resolved while recording. A draw is stored with pointers to finished state blocks in the buffer's
//! arena, and shares them with the draws around it. Any other command is a closure in the same arena.
//!
//! # Lifetimes
//! Commands are recorded through a [`Recorder<'a>`](recorder::Recorder), where `'a` lasts while the command buffer is being recorded, is
//! executable or is pending. The arena's values have that lifetime, since a reset ends it. So do the objects that
//! commands name: destroying one makes the command buffer invalid, so that it cannot be submitted. Recording code is
//! generic over `'a`, and so cannot keep a reference for longer. Only [`CommandBuffer`] erases the lifetime.

mod attachment;
mod bake;
mod bindings;
pub(crate) mod buffer;
pub(crate) mod command;
pub(crate) mod pool;
mod recorder;
mod used_outputs;

pub(crate) use buffer::CommandBuffer;
