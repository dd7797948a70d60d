//! Private display servers.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Context;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConfigureWindowAux, ConnectionExt, CreateWindowAux, ImageFormat, WindowClass};
use x11rb::xcb_ffi::XCBConnection;

use crate::harness::*;
use crate::presentation::running::Running;

/// A program whose Wayland sockets are in `folder`.
pub fn in_runtime_folder(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    // A socket's path is limited to 108 bytes, so it is named from the working directory.
    command.current_dir(folder).env("XDG_RUNTIME_DIR", "/proc/self/cwd");
    command
}

/// Starts a compositor, and waits until it has made `socket` in its runtime folder.
pub fn start_weston(weston: &mut Command, folder: &Path) -> Result<Running> {
    let mut weston = Running::start(weston.arg("--socket=socket").stderr(Stdio::null()))?;
    while !folder.join("socket").exists() {
        assert_eq!(weston.0.try_wait()?, None);
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(weston)
}

/// An Xvfb with a black screen of 640x640 pixels, and a connection to it.
pub struct Server {
    pub connection: XCBConnection,
    pub display: String,
    _process: Running,
}

impl Server {
    pub fn start(arguments: &[&str]) -> Result<Self> {
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-br", "-nocursor", "-screen", "0", "640x640x24"]);
        let mut process = Running::start(command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()))?;
        let number =
            BufReader::new(process.0.stdout.take().unwrap()).lines().next().context("Xvfb did not start")??;
        let display = format!(":{number}");
        let (connection, _) = XCBConnection::connect(Some(&std::ffi::CString::new(display.clone())?))?;
        Ok(Self { connection, display, _process: process })
    }

    pub fn root(&self) -> u32 {
        self.connection.setup().roots[0].root
    }

    /// A visible window in the top left corner.
    pub fn window(&self, width: u16, height: u16) -> Result<u32> {
        let (id, class) = (self.connection.generate_id()?, WindowClass::INPUT_OUTPUT);
        self.connection.create_window(0, id, self.root(), 0, 0, width, height, 0, class, 0, &CreateWindowAux::new())?;
        self.connection.map_window(id)?.check()?;
        Ok(id)
    }

    pub fn resize(&self, window: u32, width: u32, height: u32) -> Result<()> {
        Ok(self.connection.configure_window(window, &ConfigureWindowAux::new().width(width).height(height))?.check()?)
    }

    pub fn screenshot(&self, window: u32) -> Result<Picture> {
        let size = self.connection.get_geometry(window)?.reply()?;
        let image =
            self.connection.get_image(ImageFormat::Z_PIXMAP, window, 0, 0, size.width, size.height, !0)?.reply()?;
        let pixels = image.data.as_chunks().0.iter().map(|&[blue, green, red, _]| [red, green, blue, 255]).collect();
        Ok(Picture { width: size.width.into(), height: size.height.into(), pixels })
    }
}
