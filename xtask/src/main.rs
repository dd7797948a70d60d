//! The project's tasks: `cargo xtask TASK`.

#![forbid(unsafe_code)]

mod bench;
mod build;
mod clients;
mod install;
mod package;
mod peers;
mod python;
mod shell;
mod target;
mod test;
mod toolchain;
mod wine;
mod workflows;

use anyhow::{Result, bail};

const USAGE: &str = "\
usage: cargo xtask TASK [ARGUMENT...]

  demo                      renders demo.png, and path-traces demo-rays.png
  test [--target TRIPLE|all] [ARGUMENT...]
                            runs every test, under qemu or Wine for another target; the arguments go to `cargo test`
  digests [--target TRIPLE] FILE
                            writes a hash of each test scene's output, which is the same on every target
  lint [--target TRIPLE]    runs Clippy, also for a target that cannot be linked here
  wine PROGRAM [ARGUMENT...]
                            runs a program with the tests' Wine
  bench [ARGUMENT...]       compares the driver with lavapipe and SwiftShader; see `bench --help`
  package [--target TRIPLE] makes the archive, the wheel and for Linux a Debian package in target/packages
  python [ARGUMENT...]      lints and tests the Python package, as `test` does too; the arguments go to pytest
  workflows                 lints the GitHub Action, the workflows and the shell scripts
  clients [--quick] [--time] [--manifest FILE] [NAME...]
                            runs real programs on the driver and checks their output, or times them
  clients --check [--quick] [--command FILE] [NAME...]
                            runs them under `swrast run --check`, and lists the findings";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some((task, arguments)) = arguments.split_first() else { bail!(USAGE) };
    std::env::set_current_dir(shell::root())?;
    match task.as_str() {
        "demo" => build::demo(),
        "test" => test::run(arguments),
        "digests" => test::digests(arguments),
        "lint" => test::lint(arguments),
        "wine" => wine::run(arguments),
        "bench" => bench::run(arguments),
        "clients" => clients::run(arguments),
        "package" => package::run(arguments),
        "python" => python::run(arguments),
        "workflows" => workflows::lint(),
        _ => bail!(USAGE),
    }
}
