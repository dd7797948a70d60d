//! Builds the routine of each shader stage and fixed-function step.
pub mod blend;
pub mod fragment;
mod quads;

pub mod compute;
mod counted_loop;
pub mod pre_raster;
