//! Command buffers: recording, and execution on a queue.
//!
//! All state is resolved while recording. A draw is stored with pointers to finished state blocks in the buffer's
//! arena, and shares them with the draws around it. Any other command is a closure in the same arena.
//!
//! # Lifetimes
//! Recorded commands hold `'static` references to the arena and to the application's objects. They are valid while
//! the command buffer is executable: resetting it drops the commands, and destroying an object that it uses makes it
//! invalid, so that it cannot be submitted.

mod arena;
mod bake;
pub(crate) mod bind;
pub(crate) mod buffer;
pub(crate) mod conditional;
pub(crate) mod descriptors;
pub(crate) mod dispatch;
pub(crate) mod draw;
pub(crate) mod dynamic_state;
mod execute;
pub(crate) mod feedback;
pub(crate) mod foreign_state;
mod indirect;
pub(crate) mod label;
pub(crate) mod pool;
pub(crate) mod query;
pub(crate) mod rendering;
pub(crate) mod synchronization;
mod timeout;
pub(crate) mod transfer;

use std::sync::Arc;

use swrast_compute::Dispatcher;
use swrast_jit::Compiler;
use swrast_platform::Mutex;
use swrast_render::Renderer;
use swrast_state::cancellation::Cancellation;

pub(crate) use buffer::CommandBuffer;
pub(crate) use execute::execute;

use crate::pipeline::blender::Blenders;
use crate::pipeline::deferred::Backlog;
use crate::trace::Labels;

/// What a device keeps for its pipelines and command buffers.
#[derive(Default)]
pub(crate) struct DeviceState {
    pub blenders: Blenders,
    /// Background threads hold it too.
    pub compiler: Arc<Compiler>,
    pub backlog: Backlog,
    pub cancellation: Cancellation,
    dispatcher: Dispatcher,
    /// Idle renderers, kept for their memory.
    renderers: Mutex<Vec<Renderer>>,
    routine_names: timeout::RoutineNames,
    command_labels: Labels,
    pub queue_labels: Labels,
}
