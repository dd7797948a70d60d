//! Checks the Python package: its formatting, lints and types, and its tests on an installed wheel.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::package::{Binaries, wheel};
use crate::target::Target;
use crate::toolchain::{Build, Profile};
use crate::{install, shell};

const PYTEST: [&str; 2] = ["pytest==9.2.0", "pytest-xdist==3.9.0"];
const LINTERS: [&str; 2] = ["ruff==0.17.8", "mypy==2.5.0"];
/// What the tests make pictures and run shaders with.
const LIBRARIES: [&str; 3] = ["numpy", "pillow", "wgpu==0.33.*"];

/// Builds the products that the tests of the workspace use, and checks the package. `arguments` go to pytest.
pub fn run(arguments: &[String]) -> Result<()> {
    let build = Build { target: Target::HOST, profile: Profile::Checked };
    install::debian(&["libvulkan1"])?;
    // The same set as for those tests, so that nothing is built twice.
    shell::run(build.cargo("build")?.args(["--workspace", "--lib", "--bins", "--tests"]))?;
    check(build, arguments)
}

/// Checks the package with the products of a build that has been made.
pub fn check(build: Build, arguments: &[String]) -> Result<()> {
    let python = install::python(&[&PYTEST[..], &LINTERS, &LIBRARIES, &[wheel::HATCHLING]].concat())?;
    let tool = |words: &[&str]| {
        let mut command = Command::new(&python);
        command.arg("-m").args(words).current_dir("python");
        let caches = ["RUFF_CACHE_DIR", "MYPY_CACHE_DIR"];
        command.envs(caches.map(|name| (name, shell::target().join("python/caches").join(name.to_lowercase()))));
        command
    };
    let all = ["--config", "pyproject.toml", ".", "../xtask/package", "../xtask/clients"];
    shell::run(tool(&["ruff", "format", "--check"]).args(all))?;
    shell::run(tool(&["ruff", "check"]).args(all))?;
    shell::run(&mut tool(&["mypy", "src", "../xtask/package"]))?;
    install_wheel(&build.product(""))?;
    shell::run(tool(&["pytest", "--quiet", "--numprocesses=logical", "--maxprocesses=4"]).args(arguments))
}

/// Installs a wheel of the library and the command in `products`, with pytest, in the tasks' environment.
pub fn install_wheel(products: &Path) -> Result<()> {
    let binaries = Binaries::in_folder(Target::HOST, products)?;
    // This wheel stays on this machine, so its tag need promise nothing.
    let wheel = wheel::build(&binaries, &[], "any", &shell::target().join("python/wheel"))?;
    let python = install::python(&PYTEST)?;
    let options = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-index", "--force-reinstall"];
    shell::run(Command::new(&python).args(options).arg(wheel))
}
