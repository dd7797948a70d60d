//! Tests of the whole driver, through the real Vulkan loader and under the validation layer.
//!
//! `TEST_MANIFEST` names another driver to run them on, which is how a new test is shown to be right.

mod harness;

mod bad_input;
mod blending;
mod clipping;
mod commands;
mod compute;
mod depth_stencil;
mod device;
mod external;
mod features;
mod guest;
mod interpolation;
mod multisample;
mod passes;
mod primitives;
mod queries;
mod same_bits;
mod sampling;
mod stages;
mod synchronization;
mod transfer;
