//! `swrast run`.

mod capture;
mod clients;
mod environment;
mod log;
mod options;
mod sarif;
mod verdict;

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow};
use swrast_settings::{Settings, job, report};

use crate::system::{self, Display, Supervisor};
pub use environment::environment;
use log::Log;
pub use options::Options;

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

/// Shows the program this driver and no other.
fn show_driver(command: &mut Command, manifest: &Path) {
    command.envs(job::MANIFEST_VARIABLES.map(|name| (name, manifest)));
    for filter in ["VK_ADD_DRIVER_FILES", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"] {
        command.env_remove(filter);
    }
    command.envs(clients::switches());
    system::show_loader(command);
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
    let supervisor = Supervisor::new()?;
    let driver = options.driver.prepare()?;
    if system::is_elevated() {
        driver.ensure_registered().map_err(|error| anyhow!("{error:#}: {}", options.driver.how_to_register()))?;
    }
    let log = Log::create(driver.folder())?;
    variables.push(("SWRAST_LOG", log.path().into()));
    job::save(&driver.manifest, &variables).context("cannot write to the temporary folder")?;
    let display = Display::provide(options.private_screen(), driver.folder(), &supervisor)?;

    let ended = system::command(&options.program[0]).and_then(|mut command| {
        command.args(&options.program[1..]).envs(variables).envs(display.variables());
        show_driver(&mut command, &driver.manifest);
        supervisor.run(&mut command)
    });
    let status = match ended {
        Ok(status) => status,
        Err(error) => {
            report(format_args!("cannot run {}: {error}", options.program[0].display()));
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_RUNNABLE }));
        }
    };
    let (passed, results) = verdict::judge(&log, &asked, status, display.hint());
    supervisor.dismiss();
    write_report(options, &results)?;
    // The log that was inherited is that of an enclosing `swrast run`, or the user's.
    if let Some(outer) = &inherited.log {
        log.copy_to(outer).with_context(|| format!("cannot write {}", outer.display()))?;
    }
    drop((display, driver));
    Ok(if status.success() && !passed { ExitCode::FAILURE } else { system::end_like(status) })
}
