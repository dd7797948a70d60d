//! Runs dEQP-VK on a Vulkan driver and compares the results with a baseline.

/// Like `println!`, but a reader such as `head` may stop early: the files and the exit status still answer.
macro_rules! say {
    ($($text:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($text)*)));
    }};
}

/// The same on stderr.
macro_rules! note {
    ($($text:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{}\n", format_args!($($text)*)));
    }};
}

mod compare;
mod extract;
mod lists;
mod process;
mod report;
mod rows;
mod run;
mod select;
mod suite;
mod table;

use std::process::ExitCode;

use clap::Parser;

/// Runs Khronos's Vulkan conformance tests (dEQP-VK) on swrast or any other driver.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 no regression, 1 a regression or nothing ran, 2 an error, 130 interrupted."
)]
enum Command {
    /// Runs cases in parallel and checks their results against a baseline
    Run(Box<run::Options>),
    /// Prints the cases that `run` would select
    List(select::Options),
    /// Compares two result files
    Compare(compare::Options),
    /// Writes the log and the images of a failed case as text and PNG files
    Extract(extract::Options),
}

/// How a command that did its work came out.
#[derive(Clone, Copy)]
enum Verdict {
    Clean = 0,
    Regression = 1,
    Interrupted = 130,
}

const ERROR_STATUS: u8 = 2;

fn main() -> ExitCode {
    let verdict = match Command::parse() {
        Command::Run(options) => run::run(&options),
        Command::List(options) => select::list(&options),
        Command::Compare(options) => compare::compare(&options),
        Command::Extract(options) => extract::extract(&options),
    };
    ExitCode::from(verdict.map_or_else(
        |error| {
            note!("cts-runner: {error:#}");
            ERROR_STATUS
        },
        |verdict| verdict as u8,
    ))
}
