//! What the driver tells its user: the log, the trace and the reports of the checks.

pub(crate) mod bounds;
pub(crate) mod log;
pub(crate) mod trace;
