//! The error that entry points return.

use std::any::Any;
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

    /// Leaves code that has no way to return an error. It is caught where panics are.
    pub fn unwind(self) -> ! {
        std::panic::resume_unwind(Box::new(self))
    }

    /// What a caught panic stands for.
    pub fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        if let Some(error) = payload.downcast_ref::<Self>() {
            return error.clone();
        }
        if let Some(error) = payload.downcast_ref::<swrast_jit::Error>() {
            return Self::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, error);
        }
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Self::new(vk::Result::ERROR_UNKNOWN, format_args!("internal error: {}", text.unwrap_or("unknown")))
    }
}

impl From<swrast_checks::TooManyObjects> for Error {
    fn from(error: swrast_checks::TooManyObjects) -> Self {
        Self::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, error)
    }
}

impl From<swrast_rays::TooSmall> for Error {
    fn from(error: swrast_rays::TooSmall) -> Self {
        Self::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, error)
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

impl From<swrast_jit::Error> for Error {
    fn from(error: swrast_jit::Error) -> Self {
        use swrast_jit::Error::*;
        let code = match error {
            Memory(_) | NoRoom(_) | Scratch(_) => vk::Result::ERROR_OUT_OF_HOST_MEMORY,
            TooLarge => vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
            Refused(_) | Widening(_) | Internal(_) => vk::Result::ERROR_UNKNOWN,
        };
        Self::new(code, error)
    }
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind;

    use super::*;

    fn code_of(error: impl Into<swrast_jit::Error>) -> vk::Result {
        Error::from(error.into()).code
    }

    #[test]
    fn only_a_lack_of_memory_is_reported_as_one() {
        assert_eq!(code_of(swrast_jit::Error::Internal("planted".into())), vk::Result::ERROR_UNKNOWN);
        assert_eq!(code_of(std::io::Error::from(ErrorKind::PermissionDenied)), vk::Result::ERROR_UNKNOWN);
        assert_eq!(code_of(std::io::Error::from(ErrorKind::OutOfMemory)), vk::Result::ERROR_OUT_OF_HOST_MEMORY);
    }
}
