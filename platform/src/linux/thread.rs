//! How the system's tools know a thread.

/// The calling thread's number, as debuggers and profilers show it.
pub fn id() -> u32 {
    rustix::thread::gettid().as_raw_nonzero().get() as u32
}

/// The calling thread's name, even if the application gave it.
pub fn name() -> Option<String> {
    Some(rustix::thread::name().ok()?.to_string_lossy().into_owned())
}
