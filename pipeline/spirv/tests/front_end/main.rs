//! Translates shaders written as GLSL or SPIR-V assembly, and runs them on the IR interpreter.
//!
//! `glslangValidator` and `spirv-as` must be on the path.

#![allow(clippy::disallowed_methods, reason = "the C library is an independent oracle")]

mod arithmetic;
mod choices;
mod control_flow;
mod declarations;
mod harness;
mod image;
mod interface;
mod memory;
mod policy;
mod precision;
mod refusal;
mod subgroup;
mod synchronization;
