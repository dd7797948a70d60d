//! The SPIR-V front end and the storage policy.
