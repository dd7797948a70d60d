//! What the driver tells its user: the log and the trace.

pub(crate) mod log;
pub(crate) mod trace;
