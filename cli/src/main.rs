//! The `swrast` command: runs programs on the driver, compares their frames and checks an installation.

mod compare;
mod doctor;
mod driver;
mod manifest;
#[cfg(windows)]
mod register;
mod run;
mod system;

use std::process::ExitCode;

use clap::Parser;

const EXAMPLES: &str = "\
Examples:
  swrast run -- cargo test                           run anything on swrast, with or without a display
  swrast run --capture out --frames 5 -- vkcube      save five frames as PNG files, then stop
  swrast compare --update golden out                 keep them as the golden pictures
  swrast compare golden out --html report.html       check later ones against those, and show the differences
  swrast run --check -- ./my-tests                   report shaders' races, undefined values and bad accesses";

/// Runs Vulkan programs on the CPU, captures their frames and compares them.
#[derive(Parser)]
#[command(name = "swrast", version, after_help = EXAMPLES)]
enum Command {
    /// Runs a program on this driver alone, with a private X server if there is no display
    Run(Box<run::Options>),
    /// Prints the variables that `run` would set, for the Python package
    #[command(hide = true)]
    Environment(Box<run::Options>),
    /// Compares two PNG files, or two folders of them, by their pixels
    Compare(compare::Options),
    /// Checks that the driver works on this machine, and says how to mend what does not
    Doctor(doctor::Options),
    /// Installs the driver for every program on this machine. Elevated programs find it in no other way
    #[cfg(windows)]
    Register(driver::Choice),
    /// Undoes `swrast register`
    #[cfg(windows)]
    Unregister,
}

/// The exit status for an error of the command itself, as for a usage error.
const ERROR_STATUS: u8 = 2;

fn main() -> ExitCode {
    let status = match Command::parse() {
        Command::Run(options) => run::run(&options),
        Command::Environment(options) => run::environment(&options),
        Command::Compare(options) => compare::compare(&options),
        Command::Doctor(options) => doctor::doctor(&options),
        #[cfg(windows)]
        Command::Register(choice) => register::register(&choice),
        #[cfg(windows)]
        Command::Unregister => register::unregister(),
    };
    status.unwrap_or_else(|error| {
        swrast_settings::report(format_args!("{error:#}"));
        ExitCode::from(ERROR_STATUS)
    })
}
