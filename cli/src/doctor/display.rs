//! Checks that programs can open windows: on the displays that are set, or else on the server of `swrast run`.

use std::env;
use std::ffi::OsString;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::Report;
use crate::run::child::Signals;
use crate::run::has_display;
use crate::run::xvfb::{Screen, Xvfb};

/// How long a server may take to answer. One that is stopped, or behind a dead tunnel, never does.
const PATIENCE: Duration = Duration::from_secs(5);

/// A private server is tried only if there is a `folder` for its files.
pub fn check(report: &mut Report, folder: Option<&Path>) {
    type Connect = fn(OsString) -> Result<()>;
    for (name, connect) in [("DISPLAY", connect_to_x as Connect), ("WAYLAND_DISPLAY", connect_to_wayland)] {
        let Some(value) = env::var_os(name).filter(|value| !value.is_empty()) else { continue };
        let setting = format!("{name}={}", value.display());
        let (sender, answer) = mpsc::channel();
        std::thread::spawn(move || sender.send(connect(value)));
        let connected = answer.recv_timeout(PATIENCE).context("it does not answer").flatten();
        let outcome = connected.with_context(|| format!("cannot connect to a server at {setting}"));
        let fix = format!("start that server, or unset {name}: without a display, `swrast run` starts its own");
        report.check("display", outcome.map(|()| format!("windows open on {setting}")), &fix);
    }
    if let Some(folder) = folder.filter(|_| !has_display()) {
        check_private_server(report, folder);
    }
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

fn check_private_server(report: &mut Report, folder: &Path) {
    let signals = Signals::hold();
    let started = Xvfb::start(Screen(64, 64), folder, &signals).map(|server| server.is_some());
    signals.release();
    if matches!(started, Ok(false)) {
        report.line("note", "display", "none: programs with windows need Xvfb (apt install xvfb)");
    } else {
        let outcome = started.map(|_| "none is set; `swrast run` starts Xvfb".into());
        report.check("display", outcome, "install Xvfb again, or set DISPLAY");
    }
}
