//! What a device keeps for its pipelines and command buffers.

use std::sync::{Arc, OnceLock};

use swrast_checks::RaceDetector;
use swrast_compute::Dispatcher;
use swrast_jit::Compiler;
use swrast_launch::Launcher;
use swrast_platform::Mutex;
use swrast_render::Renderer;
use swrast_state::cancellation::Cancellation;

use super::QueueId;
use super::blender::Blenders;
use super::catalogue::Catalogue;
use super::clock::Clock;
use super::deferred::Backlog;
use super::timeout::RoutineNames;
use super::trimming::Trimmings;
use crate::abi::*;
use crate::diagnostics::trace::Labels;
use crate::host::monitor;

/// The compiler with its routines, and the memory that work keeps between submissions.
#[derive(Default)]
pub(crate) struct DeviceState {
    pub blenders: Blenders,
    /// Background threads hold it too.
    pub compiler: Arc<Compiler>,
    pub backlog: Backlog,
    pub trimmings: Trimmings,
    /// Set when the device is created, if it has descriptor buffers or heaps.
    pub catalogue: OnceLock<Catalogue>,
    pub cancellation: Cancellation,
    pub clock: Clock,
    pub dispatcher: Dispatcher,
    pub launcher: Launcher,
    pub races: RaceDetector,
    /// Idle renderers, kept for their memory.
    pub renderers: Mutex<Vec<Renderer>>,
    pub routine_names: RoutineNames,
    /// Whether `sparseBinding` is enabled.
    pub sparse_binding: bool,
    /// Whether `sparseResidencyBuffer` is enabled.
    pub sparse_buffers: bool,
}

/// What the commands that a queue runs know of it.
pub(crate) struct QueueState {
    pub id: QueueId,
    /// The labels of its command buffers, which may begin in one and end in another.
    pub labels: Labels,
}

impl DeviceState {
    pub fn catalogue(&self) -> Result<&Catalogue> {
        let cause = "the device was created without descriptor buffers and heaps";
        self.catalogue.get().ok_or_else(|| Error::new(vk::Result::ERROR_UNKNOWN, cause))
    }

    /// Makes the running routines return, and the loops and waits around them end.
    pub fn interrupt(&self) {
        self.cancellation.request();
        self.compiler.interrupt();
        monitor::notify();
    }

    /// Describes the pipeline of the first routine that returned for that reason.
    pub fn interrupted_pipeline(&self) -> Option<String> {
        self.routine_names.describe(&self.compiler.interrupted_routine()?)
    }
}
