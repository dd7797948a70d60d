//! The format table.
