//! A Windows for the tests: a Wine prefix in `target/installed`, with Khronos's loader and vkcube.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{install, shell};

const PACKAGES: &[&str] = &["dpkg-dev", "gcc-mingw-w64-x86-64", "python3", "wine", "wine64", "xauth", "xvfb"];
const COMPILER: &str = "x86_64-w64-mingw32-gcc";
/// This machine's programs that Windows programs find on their `PATH`.
const RELAYED: [&str; 3] = ["glslangValidator", "spirv-as", "spirv-opt"];

/// Wine's own Vulkan would pass every call on to a driver for Linux, so it is off and the loader is Khronos's. The
/// others would open dialogues or write to the user's home.
const OVERRIDES: &str = "vulkan-1=n;winevulkan,mscoree,mshtml,winedbg.exe,winemenubuilder.exe=";

/// Runs its arguments between the start and the end of the prefix's server. Wine's services start first, so that they
/// inherit no test's pipes. A server that is still there is that of an interrupted session, whose display is gone.
const SESSION: &str = r#"
wineserver --kill || true
wineserver --wait
wineserver --persistent
trap 'wineserver --kill; wineserver --wait' EXIT
wine wineboot </dev/null >/dev/null 2>&1
if [ -e "$WINEPREFIX/keep-desktop.exe" ]; then
    (wine "$WINEPREFIX/keep-desktop.exe" </dev/null 2>/dev/null &) | head -n 1 >/dev/null
fi
"$@"
"#;

/// `cargo xtask wine PROGRAM [ARGUMENT...]`: a Windows program, or one of this machine's that starts such programs.
pub fn run(arguments: &[String]) -> Result<()> {
    let program = arguments.first().context("usage: cargo xtask wine PROGRAM [ARGUMENT...]")?;
    let is_for_windows = program.to_lowercase().ends_with(".exe");
    shell::run(&mut session(Command::new(if is_for_windows { "wine" } else { "env" }).args(arguments))?)
}

/// A command that has Wine on a private X server, and in which Cargo runs Windows programs with it.
pub fn session(command: &Command) -> Result<Command> {
    install::debian(PACKAGES)?;
    let programs = programs()?;
    let mut wrapped = in_prefix(&prefix(&programs)?);
    wrapped.arg(command.get_program()).args(command.get_args());
    wrapped.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // Wine's drive Z is this machine's root.
    wrapped.env("WINEPATH", format!("Z:{}", programs.display()).replace('/', r"\"));
    wrapped.env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", "wine");
    // Debian has no validation layer for Windows.
    wrapped.env("TEST_VALIDATION", "off");
    Ok(wrapped)
}

fn in_prefix(prefix: &Path) -> Command {
    // Sessions take turns, since a prefix has one server and one display.
    let mut command = Command::new("flock");
    command.arg("--close").arg(prefix).arg("xvfb-run");
    command.args(["--auto-servernum", "--server-args=-screen 0 1024x768x24", "sh", "-ec", SESSION, "sh"]);
    command.env("WINEPREFIX", prefix).env("WINEDLLOVERRIDES", OVERRIDES).env("WINEDEBUG", "-all");
    // The loader asks Direct3D for the adapters with each instance, and Wine would start OpenGL to answer.
    command.env("WINE_D3D_CONFIG", "renderer=no3d");
    // Wine takes the encoding of file names from the locale.
    command.env("LC_ALL", "C.UTF-8");
    command
}

fn source(name: &str) -> PathBuf {
    shell::root().join("xtask/wine").join(name)
}

/// A folder with the loader, `vkcube.exe` and the relays.
fn programs() -> Result<PathBuf> {
    install::folder_with("windows-programs", &["vulkan-1.dll", "relays to the shader tools"], |folder, _| {
        fs::create_dir_all(folder)?;
        install::debian_source(folder, "trixie", "vulkan-loader")?;
        install::debian_source(folder, "bookworm", "vulkan-tools")?;
        let mut script = Command::new("sh");
        shell::run(script.arg(source("build-vulkan.sh")).args(["vulkan-loader", "vulkan-tools"]).current_dir(folder))?;
        RELAYED.iter().try_for_each(|name| {
            let path = install::shader_tools()?.join(name);
            compile("relay.c", &["-municode", &format!("-DPROGRAM={path:?}")], &folder.join(format!("{name}.exe")))
        })
    })
}

fn prefix(programs: &Path) -> Result<PathBuf> {
    install::folder_with("wine", &["a Wine prefix"], |prefix, _| {
        fs::create_dir_all(prefix)?;
        shell::run(in_prefix(prefix).arg("true"))?;
        let system = prefix.join("drive_c/windows/system32");
        fs::copy(programs.join("vulkan-1.dll"), system.join("vulkan-1.dll"))?;
        compile("bcryptprimitives.c", &["-shared"], &system.join("bcryptprimitives.dll"))?;
        compile("keep-desktop.c", &[], &prefix.join("keep-desktop.exe"))
    })
}

fn compile(name: &str, options: &[&str], output: &Path) -> Result<()> {
    shell::run(Command::new(COMPILER).arg("-s").args(options).arg(source(name)).arg("-o").arg(output))
}
