//! Gives programs a display: one of those that are set, or else a private X server.

use std::env;
use std::ffi::OsString;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::xvfb::Xvfb;
use crate::system::{Diagnosis, Screen, Supervisor};

/// How long a server may take to answer. One that is stopped, or behind a dead tunnel, never does.
const PATIENCE: Duration = Duration::from_secs(5);

/// Where a program's windows go.
pub enum Display {
    /// To a server that the environment names.
    Given,
    /// To a server that runs until this is dropped.
    Private(Xvfb),
    NotInstalled,
    NotWanted,
}

impl Display {
    /// Starts a server with a `private` screen, and its files in `folder`, if the environment names none.
    pub fn provide(private: Option<Screen>, folder: &Path, supervisor: &Supervisor) -> Result<Self> {
        Ok(match private {
            _ if has_display() => Self::Given,
            Some(screen) => Xvfb::start(screen, folder, supervisor)?.map_or(Self::NotInstalled, Self::Private),
            None => Self::NotWanted,
        })
    }

    /// What a program needs in its environment to connect.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        if let Self::Private(server) = self { server.variables().into() } else { Vec::new() }
    }

    /// The end of a line that says that a program has shown nothing.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Private(_) => "",
            Self::Given => "; `swrast doctor` checks the display that is set",
            Self::NotInstalled => "; there is no display, and Xvfb is not installed",
            Self::NotWanted => "; there is no display",
        }
    }
}

/// Whether the environment names an X or a Wayland display.
fn has_display() -> bool {
    ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().filter_map(env::var_os).any(|value| !value.is_empty())
}

/// Connects to the displays that are set. A private server is tried only if there is a `folder` for its files.
pub fn diagnose_displays(folder: Option<&Path>) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    type Connect = fn(OsString) -> Result<()>;
    for (name, connect) in [("DISPLAY", connect_to_x as Connect), ("WAYLAND_DISPLAY", connect_to_wayland)] {
        let Some(value) = env::var_os(name).filter(|value| !value.is_empty()) else { continue };
        let setting = format!("{name}={}", value.display());
        let (sender, answer) = mpsc::channel();
        std::thread::spawn(move || sender.send(connect(value)));
        let connected = answer.recv_timeout(PATIENCE).context("it does not answer").flatten();
        diagnoses.push(match connected {
            Ok(()) => Diagnosis::Works(format!("windows open on {setting}")),
            Err(error) => Diagnosis::Broken {
                error: error.context(format!("cannot connect to a server at {setting}")),
                fix: format!("start that server, or unset {name}: without a display, `swrast run` starts its own"),
            },
        });
    }
    diagnoses.extend(folder.filter(|_| !has_display()).map(diagnose_private_server));
    diagnoses
}

fn connect_to_x(display: OsString) -> Result<()> {
    x11rb::connect(Some(&display.to_string_lossy()))?;
    Ok(())
}

fn connect_to_wayland(display: OsString) -> Result<()> {
    let mut socket = PathBuf::from(display);
    if socket.is_relative() {
        socket = Path::new(&env::var_os("XDG_RUNTIME_DIR").context("XDG_RUNTIME_DIR is not set")?).join(socket);
    }
    UnixStream::connect(socket)?;
    Ok(())
}

fn diagnose_private_server(folder: &Path) -> Diagnosis {
    let started = Supervisor::new().and_then(|supervisor| {
        let started = Xvfb::start(Screen(64, 64), folder, &supervisor).map(|server| server.is_some());
        supervisor.release();
        started
    });
    match started {
        Ok(true) => Diagnosis::Works("none is set; `swrast run` starts Xvfb".into()),
        Ok(false) => Diagnosis::Note("none: programs with windows need Xvfb (apt install xvfb)".into()),
        Err(error) => Diagnosis::Broken { error, fix: "install Xvfb again, or set DISPLAY".into() },
    }
}
