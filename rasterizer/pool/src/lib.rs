//! The private thread pool.
