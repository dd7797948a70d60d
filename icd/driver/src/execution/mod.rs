//! Recorded commands, and what runs them.
//!
//! A [`Command`] is a small draw or a closure in an [`Arena`]. Its lifetime covers the arena and the objects that it
//! names. It also holds bare addresses of the application's memory, so recording one is safe and [`execute`] is not.

mod arena;
mod executor;
mod indirect;
mod queries;

pub(crate) use arena::Arena;
pub(crate) use executor::{Command, Executor, execute};
pub(crate) use indirect::Indirect;
