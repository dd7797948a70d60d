//! The error that entry points return.

use std::fmt::Display;

use super::vk;

/// The result of anything that can fail an entry point.
pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A Vulkan error code, with the line that the entry point prints for it.
#[derive(Clone, Debug)]
pub(crate) struct Error {
    pub code: vk::Result,
    /// `None` where the code is an ordinary answer, such as an unsupported format.
    pub cause: Option<Box<str>>,
}

impl Error {
    /// An error whose cause is reported when it leaves the driver.
    pub fn new(code: vk::Result, cause: impl Display) -> Self {
        Self { code, cause: Some(cause.to_string().into()) }
    }
}

impl From<vk::Result> for Error {
    fn from(code: vk::Result) -> Self {
        Self { code, cause: None }
    }
}

impl From<std::collections::TryReserveError> for Error {
    fn from(error: std::collections::TryReserveError) -> Self {
        Self::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, error)
    }
}
