//! Builds the routine of each shader stage and fixed-function step.
pub mod blend;
pub mod fragment;
mod quads;
mod records;

mod components;
pub mod compute;
mod counted_loop;
pub mod pre_raster;
pub mod rays;

pub use components::Components;
