//! Programs that end with the test.

use std::process::{Child, Command};

use anyhow::{Context, Result};

/// A child process that is ended when this is dropped.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        Ok(Self(command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            // A display server removes its socket only if it is asked to end.
            #[cfg(unix)]
            // SAFETY: the child has not been reaped, so the ID is still its own.
            let _ = unsafe { libc::kill(self.0.id() as libc::pid_t, libc::SIGTERM) };
            #[cfg(windows)]
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
}
