//! The compute dispatcher.
