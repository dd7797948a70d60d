//! Builds the routine of each shader stage and fixed-function step.
