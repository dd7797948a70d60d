//! `swrast run`.

mod capture;
pub mod child;
mod clients;
mod log;
mod options;
mod sarif;
mod verdict;
pub mod xvfb;

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use swrast_settings::{Settings, job, report};

use child::Signals;
use log::Log;
pub use options::Options;
use xvfb::Xvfb;

/// The statuses that shells give a program that is missing, and one that cannot be started.
const NOT_FOUND: u8 = 127;
const NOT_RUNNABLE: u8 = 126;

fn write(path: &Path, text: &str) -> Result<()> {
    let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Writes the file of `--report`, if there is to be one.
fn write_report(options: &Options, results: &sarif::Results) -> Result<()> {
    let Some(path) = &options.report else { return Ok(()) };
    let root = Path::new(".").canonicalize().context("cannot find the working directory")?;
    write(path, &format!("{:#}\n", sarif::log(results, &root, options.program[0].as_ref())))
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
    let (mut variables, asked) = options.resolve(&environment)?;
    let _capturing = asked.capture.as_deref().map(capture::prepare).transpose()?;
    // The driver adds to the trace.
    options.trace.as_deref().map(|path| write(path, "")).transpose()?;
    // A report that cannot be written stops the job now, and an earlier one does not outlive a job that is killed.
    // A pipe gets only the final one.
    if !options.report.as_ref().is_some_and(|path| path.exists() && !path.is_file() && !path.is_dir()) {
        write_report(options, &sarif::Results { errors: vec!["the job did not finish".into()], ..Default::default() })?;
    }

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
    let (passed, results) = verdict::judge(&log, &asked, status, display_hint);
    write_report(options, &results)?;
    // The log that was inherited is that of an enclosing `swrast run`, or the user's.
    if let Some(outer) = &inherited.log {
        log.copy_to(outer).with_context(|| format!("cannot write {}", outer.display()))?;
    }
    drop((server, driver));
    Ok(if status.success() && !passed { ExitCode::FAILURE } else { child::end_like(status) })
}
