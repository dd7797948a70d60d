//! `swrast run`.

mod child;
mod xvfb;

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use swrast_settings::{BoundsReports, Settings, report};

use crate::driver;
use child::Signals;
use xvfb::{Screen, Xvfb};

/// The statuses that shells give a program that is missing, and one that cannot be started.
const NOT_FOUND: u8 = 127;
const NOT_RUNNABLE: u8 = 126;

/// What to run, and how.
#[derive(clap::Args)]
#[command(
    after_help = "Each option from --capture to --debug sets a variable of the same name, such as SWRAST_FRAMES, \
                        which also works without this command.\nThe exit status is the program's."
)]
pub struct Options {
    /// Writes each presented frame to DIR as frame-000001.png and so on, replacing the frames that are there
    #[arg(long, value_name = "DIR")]
    capture: Option<PathBuf>,
    /// Ends the program with status 0 once it has presented N frames
    #[arg(long, value_name = "N")]
    frames: Option<OsString>,
    /// Reports shaders' accesses out of bounds and makes them harmless. If there are any, a status of 0 becomes 1
    #[arg(long)]
    check_bounds: bool,
    /// Writes a trace of submits, passes, draws, dispatches and compiles, which ui.perfetto.dev opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Threads that work on one job [default: one for each CPU]
    #[arg(long, value_name = "N")]
    threads: Option<OsString>,
    /// The folder that keeps compiled shaders, or off [default: ~/.cache/swrast]
    #[arg(long, value_name = "DIR|off")]
    cache: Option<OsString>,
    /// Loses the device when a submission runs longer than this [default: off]
    #[arg(long, value_name = "SECONDS|off")]
    timeout: Option<OsString>,
    /// The conformanceVersion to report. wgpu hides devices that report the default, 0.0.0.0
    #[arg(long, value_name = "A.B.C.D")]
    conformance_version: Option<OsString>,
    /// Whether to use AVX2 where the CPU has it. The pixels are the same [default: on]
    #[arg(long, value_name = "on|off")]
    avx2: Option<OsString>,
    /// What to dump for each compiled routine: a list of ir, passes, clif, asm and perf
    #[arg(long, value_name = "LIST")]
    debug: Option<OsString>,
    /// The size of the private X server's screen
    #[arg(long, value_name = "WxH", default_value = "1920x1080")]
    screen: Screen,
    /// Starts no X server, even if there is no display
    #[arg(long)]
    no_xvfb: bool,
    #[command(flatten)]
    driver: driver::Choice,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

impl Options {
    /// The variables that the options set. An invalid value is an error here, where the driver would only warn.
    fn variables(&self) -> Result<Vec<(&'static str, OsString)>> {
        let all = [
            ("SWRAST_FRAMES", &self.frames),
            ("SWRAST_THREADS", &self.threads),
            ("SWRAST_CACHE", &self.cache),
            ("SWRAST_TIMEOUT", &self.timeout),
            ("SWRAST_CONFORMANCE_VERSION", &self.conformance_version),
            ("SWRAST_AVX2", &self.avx2),
            ("SWRAST_DEBUG", &self.debug),
        ];
        let mut variables: Vec<_> = all.into_iter().filter_map(|(name, value)| Some((name, value.clone()?))).collect();
        for (name, value) in &mut variables {
            let mut complaint = None;
            let settings =
                Settings::parse(|asked| (asked == *name).then(|| value.clone()), |line| complaint = Some(line));
            if let Some(line) = complaint {
                let option = name.trim_start_matches("SWRAST_").to_lowercase().replace('_', "-");
                bail!(
                    "invalid --{option} {value:?}: {}",
                    line.rsplit_once(": ").map_or(line.as_str(), |(_, hint)| hint)
                );
            }
            // The program, or one that it starts, may change directory.
            if let Some(folder) = settings.cache.filter(|_| *name == "SWRAST_CACHE") {
                *value = std::path::absolute(folder)?.into();
            }
        }
        Ok(variables)
    }
}

/// The files in `folder` that the driver has captured.
fn captured_frames(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let is_frame = |path: &PathBuf| {
        let number = path.file_name().and_then(|name| name.to_str()?.strip_prefix("frame-")?.strip_suffix(".png"));
        number.is_some_and(|number| number.len() >= 6 && number.bytes().all(|digit| digit.is_ascii_digit()))
    };
    Ok(fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(is_frame).collect())
}

/// Makes the folder ready, without the frames of an earlier and perhaps longer run. The program may change directory,
/// so it gets the absolute path.
fn prepare_capture(folder: &Path) -> Result<PathBuf> {
    let prepare = || {
        fs::create_dir_all(folder)?;
        captured_frames(folder)?.into_iter().try_for_each(fs::remove_file)?;
        tempfile::tempfile_in(folder)?;
        std::path::absolute(folder)
    };
    prepare().with_context(|| format!("cannot capture frames to {}", folder.display()))
}

/// Empties the file, since the driver adds to it, and gives its absolute path.
fn prepare_trace(path: &Path) -> Result<PathBuf> {
    let prepare = || fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, ""));
    prepare().and_then(|()| std::path::absolute(path)).with_context(|| format!("cannot write {}", path.display()))
}

/// Whether the environment names an X or a Wayland display.
pub fn has_display() -> bool {
    ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().filter_map(std::env::var_os).any(|value| !value.is_empty())
}

/// Runs the program and ends as it did.
pub fn run(options: &Options) -> Result<ExitCode> {
    let mut command = Command::new(&options.program[0]);
    command.args(&options.program[1..]).envs(options.variables()?);
    let capture = options.capture.as_deref().map(prepare_capture).transpose()?;
    command.envs(capture.iter().map(|folder| ("SWRAST_CAPTURE", folder)));
    command.envs(options.trace.as_deref().map(prepare_trace).transpose()?.map(|path| ("SWRAST_TRACE", path)));

    // From here on a signal waits for the program, so that nothing is left behind.
    let signals = Signals::hold();
    let driver = options.driver.prepare()?;
    command.env("VK_DRIVER_FILES", &driver.manifest).env("VK_ICD_FILENAMES", &driver.manifest);
    for filter in ["VK_ADD_DRIVER_FILES", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"] {
        command.env_remove(filter);
    }
    let reports = driver.folder().join("bounds");
    let inherited = Settings::parse(|name| std::env::var_os(name), drop).check_bounds;
    if options.check_bounds || inherited == BoundsReports::On {
        command.env("SWRAST_CHECK_BOUNDS", &reports);
    }
    let wants_server = !options.no_xvfb && !has_display();
    let server = if wants_server { Xvfb::start(options.screen, driver.folder(), &signals)? } else { None };
    command.envs(server.iter().flat_map(Xvfb::variables));

    let status = match signals.spawn(&mut command) {
        Ok(child) => signals.forward_until_exit(child)?,
        Err(error) => {
            report(format_args!("cannot run {}: {error}", options.program[0].display()));
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_RUNNABLE }));
        }
    };
    if capture.is_some_and(|folder| captured_frames(&folder).is_ok_and(|frames| frames.is_empty())) {
        let hint =
            if wants_server && server.is_none() { "; there is no display, and Xvfb is not installed" } else { "" };
        report(format_args!("the program presented no frame, so nothing was captured{hint}"));
    }
    let overran = fs::metadata(reports).is_ok_and(|reports| reports.len() > 0);
    if overran {
        report("a shader has accessed memory out of bounds, as reported above");
    }
    drop((server, driver));
    Ok(if overran && status.success() { ExitCode::FAILURE } else { child::end_like(status) })
}
