//! What Linux and macOS share.

pub mod child;
pub mod files;
pub mod loader;

/// An argument as a shell takes it.
pub fn quote(argument: &str) -> String {
    shlex::try_quote(argument).expect("an argument holds no zero byte").into_owned()
}
