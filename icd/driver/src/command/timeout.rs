//! Stops the work that has run into `SWRAST_TIMEOUT`, and says which pipeline it was in.

use rustc_hash::FxHashMap;
use swrast_jit::{Code, Key};
use swrast_platform::Mutex;
use swrast_state::shader::Stage;

use super::DeviceState;
use crate::sync::monitor;

/// The name and stage that each routine was last recorded with. It is empty unless there is a timeout.
#[derive(Default)]
pub(super) struct RoutineNames(Mutex<FxHashMap<Key, String>>);

/// Whether routines can be interrupted.
pub(super) fn enabled() -> bool {
    swrast_settings::get().timeout.is_some()
}

impl RoutineNames {
    pub fn note(&self, code: &Code, stage: Stage, pipeline: Option<&str>) {
        let pipeline = pipeline.map_or("with no name".into(), |name| format!("{name:?}"));
        self.0.lock().insert(code.key(), format!("{pipeline} ({} shader)", stage.name()));
    }
}

impl DeviceState {
    /// Makes the running routines return, and the loops and waits around them end.
    pub fn interrupt(&self) {
        self.cancellation.request();
        self.compiler.interrupt();
        monitor::notify();
    }

    /// Describes the pipeline of the first routine that returned for that reason.
    pub fn interrupted_pipeline(&self) -> Option<String> {
        self.routine_names.0.lock().get(&self.compiler.interrupted_routine()?).cloned()
    }
}
