//! `swrast environment`: what `swrast run` would set for a program, as JSON.
//!
//! The Python package selects the driver in its own process with it. So the variables, the rules for elevated processes
//! and the advice about the loader are stated here alone.

use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Result, anyhow};
use serde_json::{Map, Value, json};
use swrast_settings::finding::Check;
use swrast_settings::job;

use super::{Options, show_driver};
use crate::system;

/// Prints the answer. The program in `options` is not started.
pub fn environment(options: &Options) -> Result<ExitCode> {
    let (variables, asked) = options.resolve(job::lookup())?;
    if system::is_elevated() {
        let registered = options.driver.prepare()?.ensure_registered();
        registered.map_err(|error| anyhow!("{error:#}: {}", options.driver.how_to_register()))?;
    }
    let mut command = Command::new(&options.program[0]);
    command.envs(variables);
    if let Some(log) = &asked.log {
        command.env("SWRAST_LOG", std::path::absolute(log)?);
    }
    show_driver(&mut command, Path::new(""));

    let mut variables = Map::new();
    for (name, value) in command.get_envs() {
        let name = name.to_string_lossy().into_owned();
        match value.map(|value| value.to_str()) {
            // A manifest made here would go with this process, so the caller brings its own.
            _ if job::MANIFEST_VARIABLES.contains(&name.as_str()) => None,
            None => variables.insert(name, Value::Null),
            Some(Some(text)) => variables.insert(name, text.into()),
            // JSON cannot hold this path. It comes from a variable, which stays as it is.
            Some(None) => None,
        };
    }
    let answer = json!({
        "variables": variables,
        // An enclosing `swrast run` has chosen a driver, and its settings go with that manifest.
        "manifest_variables": if job::is_running() { &[][..] } else { &job::MANIFEST_VARIABLES },
        "loader": system::LOADER,
        "how_to_get_the_loader": system::HOW_TO_GET_THE_LOADER,
        "checks": Check::ALL.into_iter().filter(|&check| asked.is_checking(check)).map(Check::name).collect::<Vec<_>>(),
        "reports_conformance": asked.conformance_version[0] != 0,
    });
    writeln!(std::io::stdout(), "{answer}")?;
    Ok(ExitCode::SUCCESS)
}
