//! Says which pipeline the work was in that ran into `SWRAST_TIMEOUT`.

use rustc_hash::FxHashMap;
use swrast_jit::{Code, Key};
use swrast_platform::Mutex;
use swrast_state::shader::Stage;

/// The name and stage that each routine was last recorded with. It is empty unless there is a timeout.
#[derive(Default)]
pub(crate) struct RoutineNames(Mutex<FxHashMap<Key, String>>);

/// Whether routines can be interrupted.
pub(crate) fn enabled() -> bool {
    swrast_settings::get().timeout.is_some()
}

impl RoutineNames {
    pub fn note(&self, code: &Code, stage: Stage, pipeline: Option<&str>) {
        let pipeline = pipeline.map_or("with no name".into(), |name| format!("{name:?}"));
        self.0.lock().insert(code.key(), format!("{pipeline} ({} shader)", stage.name()));
    }

    pub(super) fn describe(&self, routine: &Key) -> Option<String> {
        self.0.lock().get(routine).cloned()
    }
}
