//! The benchmark's workloads: small programs of the kinds that people run on a CPU driver.
//!
//! A [`Case`] is a workload with modifiers, named like `game+srgb+robust`. The tests run the same cases with the
//! modifier `small`.

mod catalog;
mod compute;
mod graphics;
mod latency;
mod libraries;
mod rays;
pub mod scenery;
mod shapes;
mod variant;

use anyhow::Result;
use swrast_client::Picture;

pub use catalog::{Case, Group, Need, SHAPE_WORKLOADS, Timing, WORKLOADS, Workload};
pub use variant::{MODIFIERS, Unsupported, Variant};

/// A workload that has been set up on a device.
pub trait Job {
    /// Does the timed work once, and waits for it.
    fn step(&mut self) -> Result<()>;

    /// Reads back what the last step made. Fails if that differs from values that the host can work out.
    fn output(&mut self) -> Result<Output>;

    /// The rays or the arithmetic operations of a step, if the job counts them.
    fn operations(&self) -> Option<u64> {
        None
    }
}

/// What a job made.
pub struct Output {
    /// The result as the device stored it.
    pub bytes: Vec<u8>,
    /// For results that the host cannot work out: what to compare with other drivers.
    pub picture: Option<Picture>,
}

impl Output {
    /// A result that has been checked on the host.
    fn checked<T: bytemuck::NoUninit>(values: &[T]) -> Self {
        Self { bytes: bytemuck::cast_slice(values).to_vec(), picture: None }
    }
}
