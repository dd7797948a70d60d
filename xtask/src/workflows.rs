//! Lints the GitHub Action, the workflows and the shell scripts.

use std::process::Command;

use anyhow::Result;

use crate::{install, shell};

const SCRIPTS: [&str; 2] = [".ci/run", ".github/install.sh"];

pub fn lint() -> Result<()> {
    install::debian(&["shellcheck"])?;
    shell::run(Command::new("shellcheck").args(SCRIPTS))?;
    // It runs shellcheck on each step's script, and checks `action.yml` because the workflow uses that.
    let actionlint = install::conda("actionlint", "actionlint=1.7.12")?.join("bin/actionlint");
    shell::run(Command::new(actionlint).arg(".github/workflows/ci.yml"))
}
