//! Runs ray-tracing pipelines.
//!
//! A launch is cut into tiles, and each thread takes one tile at a time through all the shaders that it leads to. The
//! requests that a batch of invocations makes are served together, one [level](level) deeper: their rays are traced, and
//! each shader that they reach runs once, on all the rays that reach it.

mod level;
mod services;
mod shaders;
mod traversal;

use std::any::Any;
use std::sync::{Mutex, OnceLock, PoisonError};

use swrast_state::cancellation::Cancellation;
use swrast_state::descriptor::Resources;
use swrast_state::ray_pipeline::MAX_BATCH;
use swrast_state::shader::Stage;

use level::{Depth, Level};
pub use shaders::{Group, Program, Region, ShaderName, Tables};

/// The most shaders that may be running inside each other, callable ones included.
pub const MAX_NESTING: u32 = 255;
/// The rows of a tile, in a launch that has so many. Rays that are near each other visit the same nodes.
const TILE_ROWS: u32 = 8;

/// Why a launch was abandoned.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// Shaders traced rays deeper than the pipeline allows.
    #[error("a shader traced a ray beyond its pipeline's maxPipelineRayRecursionDepth of {0}")]
    Recursion(u32),
    /// Callable shaders called each other too deeply.
    #[error("shaders called each other more than {MAX_NESTING} deep")]
    Nesting,
    /// The driver panicked below a shader, where unwinding has to stop.
    #[error("a panic")]
    Panic(Mutex<Box<dyn Any + Send>>),
}

/// One `vkCmdTraceRays*`.
struct Launch<'a> {
    program: &'a Program,
    resources: &'a Resources,
    tables: &'a Tables,
    size: [u32; 3],
    cancellation: &'a Cancellation,
    /// The addresses of the functions that its routines call.
    services: [u64; 4],
    fault: OnceLock<Fault>,
}

impl Launch<'_> {
    fn is_abandoned(&self) -> bool {
        self.fault.get().is_some() || self.cancellation.is_requested()
    }

    fn fail(&self, fault: Fault) {
        self.fault.get_or_init(|| fault);
    }
}

/// Runs launches, and keeps the memory that they used for the next.
#[derive(Default)]
pub struct Launcher {
    idle: Mutex<Vec<Level>>,
}

/// A thread's memory during a launch.
struct Lease<'a>(Level, &'a Launcher);

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.1.idle.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.0));
    }
}

impl Launcher {
    /// Runs the ray generation shader for each point of a grid, and waits for it. A cancelled launch is left unfinished.
    ///
    /// # Safety
    /// The descriptors that the shaders use are valid in `resources`, and the memory of the tables exists.
    pub unsafe fn launch(
        &self,
        program: &Program,
        resources: &Resources,
        tables: &Tables,
        size: [u32; 3],
        cancellation: &Cancellation,
    ) -> Result<(), Fault> {
        let services = services::addresses();
        let launch = Launch { program, resources, tables, size, cancellation, services, fault: OnceLock::new() };
        // SAFETY: the caller vouches for the table.
        let (group, shader_record) = unsafe { tables.generation.record(0) };
        let Some(shader) = program.find(group.general, Stage::RayGeneration) else { return Ok(()) };

        let rows = size[1].clamp(1, TILE_ROWS).next_power_of_two();
        let tile = [MAX_BATCH / rows, rows, 1];
        let [across, down, deep] = [0, 1, 2].map(|axis| size[axis].div_ceil(tile[axis]) as usize);
        let count = across.saturating_mul(down).saturating_mul(deep);
        let lease = || Lease(self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default(), self);
        // An abandoned launch need not count through the rest of its tiles, which may be billions.
        for start in (0..count).step_by(1 << 20).take_while(|_| !launch.is_abandoned()) {
            swrast_pool::for_each_with((count - start).min(1 << 20), lease, |Lease(level, _), index| {
                let index = start + index;
                let place = [index % across, index / across % down, index / across / down];
                let [xs, ys, zs] = [0, 1, 2].map(|axis| {
                    let first = place[axis] as u32 * tile[axis];
                    first..first.saturating_add(tile[axis]).min(size[axis])
                });
                let points = ys.flat_map(|y| xs.clone().map(move |x| [x, y, zs.start]));
                if !launch.is_abandoned() {
                    // SAFETY: the caller vouches for the descriptors and the tables.
                    unsafe { level.generate(&launch, shader, shader_record, points, Depth::default()) };
                }
            });
        }
        match launch.fault.into_inner() {
            Some(Fault::Panic(payload)) => {
                std::panic::resume_unwind(payload.into_inner().unwrap_or_else(PoisonError::into_inner))
            }
            fault => fault.map_or(Ok(()), Err),
        }
    }
}
