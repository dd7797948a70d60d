//! Formulas in IR for the functions that the IR has no instruction for.

pub mod float;
pub mod integer;
pub mod linear;
pub mod transcendental;
