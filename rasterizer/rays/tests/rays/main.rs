//! Builds structures in plain memory and traces rays through them.

#![allow(clippy::disallowed_methods, reason = "the C library is an independent oracle")]

mod builds;
mod damage;
mod scene;
mod searches;
mod watertight;
