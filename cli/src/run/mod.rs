//! `swrast run`.

mod capture;
pub mod child;
mod clients;
mod verdict;
pub mod xvfb;

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use swrast_settings::{Reports, Settings, job, report};

use crate::driver;
use child::Signals;
use verdict::Log;
use xvfb::{Screen, Xvfb};

/// The statuses that shells give a program that is missing, and one that cannot be started.
const NOT_FOUND: u8 = 127;
const NOT_RUNNABLE: u8 = 126;

type Variables = Vec<(&'static str, OsString)>;

/// What to run, and how.
#[derive(clap::Args)]
#[command(
    after_help = "Each option from --capture to --debug sets a variable of the same name, such as SWRAST_FRAMES, \
                        which also works without this command.\nThe exit status is the program's, but 0 becomes 1 if a \
                        check finds a fault, or if a check, a capture, a trace or a number of frames was asked for \
                        and did not come about."
)]
pub struct Options {
    /// Writes each presented frame to DIR as frame-000001.png and so on, replacing the frames that are there
    #[arg(long, value_name = "DIR")]
    capture: Option<PathBuf>,
    /// Ends the program with status 0 once it has presented N frames. Fewer are a failure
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
    /// The conformanceVersion to report. wgpu-py hides devices that report the default, 0.0.0.0
    #[arg(long, value_name = "A.B.C.D")]
    conformance_version: Option<OsString>,
    /// Whether to use AVX2 where the CPU has it. The pixels are the same [default: on]
    #[arg(long, value_name = "on|off")]
    avx2: Option<OsString>,
    /// Whether to use the optimisations that reorder or leave out work. The results are the same [default: on]
    #[arg(long, value_name = "on|off")]
    optimize: Option<OsString>,
    /// What to dump: a list of ir, passes, clif, asm, perf and optimizations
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
    fn variables(&self) -> Result<Variables> {
        // An empty variable counts as unset, but `--frames "$UNSET"` must not turn into a run without end or check.
        let blank = self.frames.as_ref().is_some_and(|text| text.to_string_lossy().trim().is_empty());
        ensure!(!blank, "invalid --frames \"\": expected a number from 1 up");
        let all = [
            ("SWRAST_FRAMES", &self.frames),
            ("SWRAST_THREADS", &self.threads),
            ("SWRAST_CACHE", &self.cache),
            ("SWRAST_TIMEOUT", &self.timeout),
            ("SWRAST_CONFORMANCE_VERSION", &self.conformance_version),
            ("SWRAST_AVX2", &self.avx2),
            ("SWRAST_OPTIMIZE", &self.optimize),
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

    /// The variables of the checks and outputs that an option or the `inherited` settings ask for. Their paths are
    /// absolute, since the program may change directory.
    fn checks(&self, inherited: &Settings) -> Result<Variables> {
        let mut variables = Variables::new();
        let reports = match &inherited.check_bounds {
            Reports::AlsoTo(path) => Some(path),
            Reports::Off if !self.check_bounds => None,
            _ => {
                variables.push(("SWRAST_CHECK_BOUNDS", "on".into()));
                None
            }
        };
        let frames = inherited.frames.filter(|_| self.frames.is_none());
        variables.extend(frames.map(|count| ("SWRAST_FRAMES", count.to_string().into())));
        for (name, path) in [
            ("SWRAST_CHECK_BOUNDS", reports),
            ("SWRAST_CAPTURE", self.capture.as_ref().or(inherited.capture.as_ref())),
            ("SWRAST_TRACE", self.trace.as_ref().or(inherited.trace.as_ref())),
        ] {
            if let Some(path) = path {
                variables.push((name, std::path::absolute(path)?.into()));
            }
        }
        Ok(variables)
    }
}

/// Empties the file, since the driver adds to it.
fn prepare_trace(path: &Path) -> Result<()> {
    let emptied = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, ""));
    emptied.with_context(|| format!("cannot write {}", path.display()))
}

/// Whether the environment names an X or a Wayland display.
pub fn has_display() -> bool {
    ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().filter_map(std::env::var_os).any(|value| !value.is_empty())
}

/// Shows the program this driver and no other.
fn show_driver(command: &mut Command, manifest: &Path) {
    command.envs(job::MANIFEST_VARIABLES.map(|name| (name, manifest)));
    for filter in ["VK_ADD_DRIVER_FILES", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"] {
        command.env_remove(filter);
    }
    command.envs(clients::switches());
}

/// Runs the program and ends as it did, unless it succeeded without what was asked for.
pub fn run(options: &Options) -> Result<ExitCode> {
    let environment = job::lookup();
    let inherited = Settings::parse(&environment, drop);
    let mut variables = [options.variables()?, options.checks(&inherited)?].concat();
    let chosen = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.clone());
    let asked = Settings::parse(|name| chosen(name).or_else(|| environment(name)), drop);
    let _capturing = asked.capture.as_deref().map(capture::prepare).transpose()?;
    options.trace.as_deref().map(prepare_trace).transpose()?;

    // From here on a signal waits for the program, so that nothing is left behind.
    let signals = Signals::hold();
    let driver = options.driver.prepare()?;
    let log = Log::create(driver.folder())?;
    variables.push(("SWRAST_LOG", log.path().into()));
    job::save(&driver.manifest, &variables).context("cannot write to the temporary folder")?;
    let mut command = Command::new(&options.program[0]);
    command.args(&options.program[1..]).envs(variables);
    show_driver(&mut command, &driver.manifest);
    let wants_server = !options.no_xvfb && !has_display();
    let server = if wants_server { Xvfb::start(options.screen, driver.folder(), &signals)? } else { None };
    command.envs(server.iter().flat_map(Xvfb::variables));

    let status = match signals.run(&mut command) {
        Ok(status) => status,
        Err(error) => {
            report(format_args!("cannot run {}: {error}", options.program[0].display()));
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_RUNNABLE }));
        }
    };
    let display_hint = match (&server, has_display()) {
        (Some(_), _) => "",
        (None, true) => "; `swrast doctor` checks the display that is set",
        (None, false) if wants_server => "; there is no display, and Xvfb is not installed",
        (None, false) => "; there is no display",
    };
    let passed = log.judge(&asked, status.success(), display_hint);
    // The log that was inherited is that of an enclosing `swrast run`, or the user's.
    if let Some(outer) = &inherited.log {
        log.copy_to(outer).with_context(|| format!("cannot write {}", outer.display()))?;
    }
    drop((server, driver));
    Ok(if status.success() && !passed { ExitCode::FAILURE } else { child::end_like(status) })
}
