//! A private X server for programs that want a window on a machine without a display.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::system::{Screen, Supervisor};

/// The server runs until this is dropped.
pub struct Xvfb {
    process: Child,
    display: String,
    authority: PathBuf,
}

/// An Xauthority file with one random cookie, for any host and display.
fn authority_file() -> Result<Vec<u8>> {
    const FAMILY_WILD: u16 = u16::MAX;
    let mut cookie = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut cookie)?;
    let mut file = FAMILY_WILD.to_be_bytes().to_vec();
    for field in [&b""[..], b"", b"MIT-MAGIC-COOKIE-1", &cookie] {
        file.extend((field.len() as u16).to_be_bytes());
        file.extend(field);
    }
    Ok(file)
}

impl Xvfb {
    /// Starts a server on a free display, with its files in a private `folder`. `None` if Xvfb is not installed.
    pub fn start(Screen(width, height): Screen, folder: &Path, supervisor: &Supervisor) -> Result<Option<Self>> {
        let (authority, log) = (folder.join("Xauthority"), folder.join("Xvfb.log"));
        fs::write(&authority, authority_file()?)?;
        let mut command = Command::new("Xvfb");
        command
            .args(["-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", &format!("{width}x{height}x24")])
            .arg("-auth")
            .arg(&authority)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(File::create(&log)?)
            // The server must outlast a program that handles the terminal's interrupt.
            .process_group(0);
        let process = match supervisor.spawn(&mut command) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            process => process.context("cannot start Xvfb")?,
        };
        let mut server = Self { process, display: ":".into(), authority };
        // It writes the display's number once it accepts connections.
        BufReader::new(server.process.stdout.take().context("Xvfb has no output")?).read_line(&mut server.display)?;
        if server.display.pop() != Some('\n') {
            bail!("Xvfb did not start (--no-xvfb runs without it): {}", fs::read_to_string(log)?.trim());
        }
        Ok(Some(server))
    }

    /// What a program needs in its environment to connect.
    pub fn variables(&self) -> [(&'static str, OsString); 2] {
        [("DISPLAY", self.display.clone().into()), ("XAUTHORITY", self.authority.clone().into())]
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            // SAFETY: the server has not been reaped, so the ID is still its own.
            unsafe { libc::kill(self.process.id() as libc::pid_t, libc::SIGTERM) };
            let _ = self.process.wait();
        }
    }
}
