//! Installs real programs, and runs the scripts in `xtask/clients` that try them on the driver.
//!
//! `check_NAME.py` checks the program's output, and prints `device: ` with the name that the program reported.
//! `time_NAME.py`, where there is one, prints `milliseconds: ` with the time of a frame or an inference.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

use crate::{build, install, peers, python, shell};

const SECONDS_ALLOWED: u32 = 600;
/// How many times as long a client may take while its shaders are checked.
const CHECK_SLOWDOWN: u32 = 5;
/// The files in a client's folder that get the driver's log and the SARIF report.
const LOG: &str = "swrast.log";
const REPORT: &str = "findings.sarif";

/// How a script gets its driver.
#[derive(Clone, Copy)]
enum Driver<'a> {
    Manifest(&'a Path),
    /// From this `swrast` command, with every check on.
    Checking(&'a Path),
}

/// Where a program comes from.
enum Source {
    Debian(&'static [&'static str]),
    Python(&'static [&'static str]),
    Npm(&'static str),
    Conda(&'static str),
    /// The project's own wheel, made of the driver that is tried and the command beside it.
    Wheel,
}

struct Client {
    name: &'static str,
    sources: &'static [Source],
    /// Whether it is small enough for CI.
    quick: bool,
}

const PYGFX: Source = Source::Python(&["wgpu==0.33.*", "pygfx==0.17.*"]);
/// What Qt's wheels need of the system to open a window.
const QT_LIBRARIES: &[&str] = &[
    "libdbus-1-3",
    "libegl1",
    "libfontconfig1",
    "libglib2.0-0",
    "libxcb-cursor0",
    "libxcb-icccm4",
    "libxcb-keysyms1",
    "libxcb-shape0",
    "libxkbcommon-x11-0",
];

const CLIENTS: &[Client] = &[
    Client { name: "vkcube", sources: &[Source::Debian(&["vulkan-tools"])], quick: true },
    Client { name: "wgpu", sources: &[Source::Python(&["wgpu==0.33.*"])], quick: true },
    Client { name: "zink", sources: &[Source::Debian(&["glmark2-x11", "libgl1-mesa-dri", "mesa-utils"])], quick: true },
    Client { name: "vkd3d", sources: &[Source::Debian(&["vkd3d-demos"])], quick: true },
    Client { name: "pygfx", sources: &[PYGFX], quick: false },
    Client { name: "pytest", sources: &[PYGFX, Source::Wheel], quick: false },
    Client { name: "ncnn", sources: &[Source::Python(&["ncnn"])], quick: false },
    Client { name: "dawn", sources: &[Source::Npm("webgpu@0.6")], quick: false },
    Client { name: "chromium", sources: &[Source::Debian(&["chromium"])], quick: false },
    Client { name: "ffmpeg", sources: &[Source::Conda("ffmpeg=9=gpl*")], quick: false },
    Client { name: "gtk", sources: &[Source::Conda("gtk4"), Source::Python(&["pillow"])], quick: false },
    Client { name: "llama", sources: &[Source::Conda("llama.cpp=*=cpu*"), Source::Python(&["gguf"])], quick: false },
    Client { name: "qt", sources: &[Source::Python(&["PySide6==6.12.*"]), Source::Debian(QT_LIBRARIES)], quick: false },
    Client { name: "wgpu-rays", sources: &[], quick: false },
    Client { name: "slangpy", sources: &[Source::Python(&["slangpy==0.43.*"])], quick: false },
    Client { name: "taichi", sources: &[Source::Python(&["taichi==1.7.*"])], quick: false },
];

impl Source {
    /// Installs the packages, and returns their folder if a script has to be told it.
    fn install(&self, client: &str, driver: Driver) -> Result<Option<PathBuf>> {
        match *self {
            Source::Debian(packages) => install::debian(packages).map(|()| None),
            Source::Python(packages) => install::python(packages).map(|_| None),
            Source::Npm(package) => install::npm(package).map(Some),
            Source::Conda(package) => install::conda(client, package).map(Some),
            Source::Wheel => {
                let (Driver::Manifest(file) | Driver::Checking(file)) = driver;
                python::install_wheel(&file.with_file_name("")).map(|()| None)
            }
        }
    }
}

impl Client {
    /// Installs the program, runs its `check` or `time` script on a display of its own and in an empty folder, and
    /// returns what the script printed.
    fn run_script(&self, kind: &str, driver: Driver) -> Result<String> {
        install::debian(&["libvulkan1", "x11-apps", "xauth", "xvfb"])?;
        let python = install::python(&["numpy"])?;
        let prefixes =
            self.sources.iter().map(|source| source.install(self.name, driver)).collect::<Result<Vec<_>>>()?;
        let folder = self.folder();
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        // A server that resets when its last client leaves drops a connection that is made at that moment.
        let mut command = Command::new("xvfb-run");
        command.args(["--auto-servernum", "--server-args=-noreset -screen 0 1024x768x24"]);
        let seconds = match driver {
            Driver::Manifest(manifest) => {
                command.envs([("VK_ICD_FILENAMES", manifest), ("VK_DRIVER_FILES", manifest)]);
                command.envs(peers::library_folder(manifest).map(|folder| ("LD_LIBRARY_PATH", folder)));
                SECONDS_ALLOWED
            }
            Driver::Checking(swrast) => {
                command.arg(swrast).args(["run", "--check", "--report", REPORT, "--"]).env("SWRAST_LOG", LOG);
                // A finding makes the status 1, so the script's own has to be printed.
                command.args(["sh", "-c", r#""$@" && echo "script: passed""#, "sh"]);
                SECONDS_ALLOWED * CHECK_SLOWDOWN
            }
        };
        let output = command
            .args(["timeout", &seconds.to_string()])
            .args([&python, Path::new("-B"), &self.script(kind)])
            .args(prefixes.into_iter().flatten())
            .current_dir(folder)
            .envs([("SWRAST_CACHE", "off"), ("MESA_SHADER_CACHE_DISABLE", "true")])
            .env_remove("WAYLAND_DISPLAY")
            .stdin(Stdio::null())
            .output()
            .context("cannot start xvfb-run")?;
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let has_only_findings = printed_value(&printed, "script: ").is_ok() && !self.logged("failure ").is_empty();
        ensure!(output.status.success() || has_only_findings, "the script ended with {}:\n{printed}", output.status);
        Ok(printed)
    }

    fn folder(&self) -> PathBuf {
        shell::target().join("clients").join(self.name)
    }

    /// The rest of each different line in the last run's log that starts with `event`.
    fn logged(&self, event: &str) -> BTreeSet<String> {
        let log = fs::read(self.folder().join(LOG)).unwrap_or_default();
        String::from_utf8_lossy(&log).lines().filter_map(|line| line.strip_prefix(event)).map(str::to_owned).collect()
    }

    fn script(&self, kind: &str) -> PathBuf {
        shell::root().join(format!("xtask/clients/{kind}_{}.py", self.name))
    }

    /// Returns the device's name.
    fn check(&self, driver: Driver) -> Result<String> {
        let printed = self.run_script("check", driver)?;
        let device = printed_value(&printed, "device: ")?;
        ensure!(device.contains("swrast"), "its output is right, but it ran on `{device}`");
        Ok(device.to_owned())
    }
}

fn printed_value<'a>(printed: &'a str, label: &str) -> Result<&'a str> {
    printed.lines().find_map(|line| line.strip_prefix(label)).with_context(|| format!("no `{label}` in:\n{printed}"))
}

/// Checks or times the clients that `arguments` name, or all.
pub fn run(arguments: &[String]) -> Result<()> {
    let (mut chosen, mut manifest, mut timed) = (Vec::new(), None, false);
    let (mut checking, mut command) = (false, None);
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        match (argument.as_str(), CLIENTS.iter().find(|client| client.name == argument)) {
            (_, Some(client)) => chosen.push(client),
            ("--quick", _) => chosen.extend(CLIENTS.iter().filter(|client| client.quick)),
            ("--time", _) => timed = true,
            ("--check", _) => checking = true,
            ("--command", _) => command = Some(fs::canonicalize(arguments.next().context("--command takes a file")?)?),
            ("--manifest", _) => {
                manifest = Some(fs::canonicalize(arguments.next().context("--manifest takes a file")?)?)
            }
            _ => bail!(
                "`{argument}` is none of {}",
                CLIENTS.iter().map(|client| client.name).collect::<Vec<_>>().join(", ")
            ),
        }
    }
    if chosen.is_empty() {
        chosen.extend(CLIENTS);
    }
    if checking {
        ensure!(!timed && manifest.is_none(), "--check goes with neither --time nor --manifest; see --command");
        let command = command.map_or_else(|| build::driver(&["swrast"]).map(|_| build::built("swrast")), Ok)?;
        return check(&chosen, Driver::Checking(&command));
    }
    ensure!(command.is_none(), "--command needs --check");
    let has_wheel = chosen.iter().flat_map(|client| client.sources).any(|source| matches!(source, Source::Wheel));
    let manifest = manifest.map_or_else(|| build::driver(if has_wheel && !timed { &["swrast"] } else { &[] }), Ok)?;
    if timed { time(&chosen, &manifest) } else { check(&chosen, Driver::Manifest(&manifest)) }
}

/// Fails if a client's output is wrong. Findings are only listed, since they are the clients' own bugs.
fn check(clients: &[&Client], driver: Driver) -> Result<()> {
    let (mut failures, mut findings) = (0, 0);
    for client in clients {
        let start = Instant::now();
        match client.check(driver) {
            Ok(device) => println!("{:9} ok in {:.1} s on {device}", client.name, start.elapsed().as_secs_f32()),
            Err(error) => {
                println!("{:9} FAILED: {error:#}", client.name);
                failures += 1;
            }
        }
        let reports = client.logged("failure ");
        findings += reports.len();
        reports.iter().chain(&client.logged("incomplete ")).for_each(|line| println!("    {line}"));
    }
    if let Driver::Checking(_) = driver {
        println!(
            "{findings} findings; each client's are in {}/NAME/{REPORT}",
            shell::target().join("clients").display()
        );
    }
    println!("clients: {} passed, {failures} failed", clients.len() - failures);
    ensure!(failures == 0, "some clients failed");
    Ok(())
}

/// Prints the times of those clients that have a script for it, beside lavapipe's.
fn time(clients: &[&Client], manifest: &Path) -> Result<()> {
    let lavapipe = peers::lavapipe()?;
    println!("| Client | swrast, ms | lavapipe, ms | Ratio |\n|---|---:|---:|---:|");
    for client in clients.iter().filter(|client| client.script("time").exists()) {
        let milliseconds = |manifest| -> Result<f64> {
            Ok(printed_value(&client.run_script("time", Driver::Manifest(manifest))?, "milliseconds: ")?.parse()?)
        };
        let (own, peer) = (milliseconds(manifest)?, milliseconds(&lavapipe)?);
        println!("| {} | {own:.2} | {peer:.2} | {:.2} |", client.name, peer / own);
    }
    Ok(())
}
