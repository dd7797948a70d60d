//! Tests of the whole driver, through the real Vulkan loader and under the validation layer.
//!
//! `TEST_MANIFEST` names another driver to run them on, which is how a new test is shown to be right.

#![allow(clippy::disallowed_methods, reason = "the C library is an independent oracle")]

mod harness;

mod addresses;
mod atomics;
mod bad_input;
mod barycentrics;
mod blending;
mod block_views;
mod bounds;
mod clipping;
mod commands;
mod compressed;
mod compute;
mod conservative;
mod depth_stencil;
mod descriptor_memory;
mod descriptors;
mod device;
mod executables;
#[cfg(target_os = "linux")]
mod external;
mod features;
mod floats;
mod fragment_operations;
mod generated;
mod generated_commands;
mod guest;
mod hiding;
mod image_choices;
mod interpolation;
mod large_primitives;
mod matrices;
mod mesh;
mod multisample;
mod overlap;
mod paired;
mod passes;
mod pipelines;
mod planted;
mod pre_raster;
mod presentation;
mod primitives;
mod queries;
mod queues;
mod rare_formats;
mod rasterization;
mod ray_pipelines;
mod rays;
mod recording;
mod replay;
mod reproducible;
mod same_bits;
mod sampling;
#[cfg(target_os = "linux")]
mod sanitizers;
mod scene;
mod shading_rate;
mod shapes;
#[cfg(target_os = "linux")]
mod sparse;
mod stages;
mod stale;
mod storage_images;
mod subgroup_sizes;
mod synchronization;
mod system;
mod texels;
mod trace;
mod transfer;
mod trimming;
mod undrawn_pixels;
mod untyped_pointers;
mod unused_vertices;
mod workgroups;
