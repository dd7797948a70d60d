//! Runs the tests, on this machine or under emulation.

use std::fs;
use std::path::{self, Path};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::build::write_manifest;
use crate::target::{Architecture, System, Target};
use crate::toolchain::{Build, Profile};
use crate::{install, python, shell, wine};

/// What the tests run.
const PROGRAMS: &[&str] = &[
    "binutils",
    "chromium",
    "gcc",
    "glslang-tools",
    "libvulkan-dev",
    "qemu-user",
    "spirv-tools",
    "vulkan-tools",
    "weston",
    "x11-apps",
    "xauth",
    "xvfb",
];
/// What they load, which has to be of their own architecture.
const LIBRARIES: &[&str] = &["libvulkan1", "libwayland-client0", "libx11-xcb1", "vulkan-validationlayers"];
/// The tools that only ever run on a Linux machine that builds.
const HOST_TOOLS: [&str; 4] = ["--exclude", "xtask", "--exclude", "cts-runner"];

/// The tests that cannot run under qemu-user, by what it lacks. They run on any real machine.
const BEYOND_THE_EMULATOR: [(&str, &[&str]); 5] = [
    (
        "ignores RLIMIT_AS",
        &[
            "a_shader_too_large_for_the_memory_left",
            "requests_beyond_the_address_space_limit",
            "a_running_shader_that_finds_no_memory",
            "submissions_that_pile_up_behind_a_wait",
            "large_arrays_and_countless_small_objects",
        ],
    ),
    (
        "cannot start a thread in the child of a process that had several",
        &[
            "a_forked_child_can_open_its_own_device",
            "a_child_forked_with_work_in_flight",
            "a_child_forked_during_the_first_compilation",
            "a_child_does_not_inherit_a_lock",
        ],
    ),
    (
        "spends memory on unused addresses",
        &["large_resources_with_little_bound", "another_process_gets_the_same_addresses"],
    ),
    ("renumbers real-time signals", &["every_signal_that_can_be_caught"]),
    ("cannot run a sanitizer", &["sanitizers::"]),
];

/// Registers qemu, `$2`, for the programs that start with the bytes `$1`, and runs the other arguments.
const REGISTER_EMULATOR: &str = r#"
mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc
printf '%s' ":swrast:M:16:$1:\xfe\xff\xff\xff:$(command -v "$2"):" > /proc/sys/fs/binfmt_misc/register
shift 2
exec "$@"
"#;

/// Runs every test, or those that `arguments` choose.
pub fn run(arguments: &[String]) -> Result<()> {
    let (targets, arguments) = match arguments {
        [option, all, rest @ ..] if option == "--target" && all == "all" => (emulated_targets(), rest.to_vec()),
        _ => Target::from_arguments(arguments).map(|(target, rest)| (vec![target], rest))?,
    };
    let builds: Vec<_> = targets.into_iter().map(checked).collect();
    ensure!(!builds.is_empty(), "this machine can emulate no other target");
    builds.iter().try_for_each(|&build| test(build, &arguments))?;
    if arguments.is_empty() && builds[0].target.is_foreign() {
        compare_with_host(&builds)?;
    } else if arguments.is_empty() && Target::HOST.system == System::Linux {
        python::check(builds[0], &[])?;
    }
    Ok(())
}

/// Writes the digests of the benchmark's scenes and of the random programs, which are the same on every target.
pub fn digests(arguments: &[String]) -> Result<()> {
    let (target, arguments) = Target::from_arguments(arguments)?;
    let [file] = &arguments[..] else { bail!("usage: cargo xtask digests [--target TRIPLE] FILE") };
    prepare(checked(target))?;
    write_digests(checked(target), &path::absolute(file)?).map(drop)
}

/// Runs Clippy for a target, which needs no linker.
pub fn lint(arguments: &[String]) -> Result<()> {
    let (target, arguments) = Target::from_arguments(arguments)?;
    let mut clippy = checked(target).cargo("clippy")?;
    clippy.args(["--workspace", "--all-targets"]);
    if target.is_foreign() || target.system != System::Linux {
        clippy.args(["--exclude", "cts-runner"]);
    }
    shell::run(clippy.args(arguments).args(["--", "-D", "warnings"]))
}

fn checked(target: Target) -> Build {
    Build { target, profile: Profile::Checked }
}

fn can_be_emulated(target: Target) -> bool {
    let is_for_wine = target.system == System::Windows && target.architecture == Target::HOST.architecture;
    Target::HOST.system == System::Linux && (target.system == System::Linux || is_for_wine)
}

fn emulated_targets() -> Vec<Target> {
    Target::ALL.into_iter().filter(|&target| target.is_foreign() && can_be_emulated(target)).collect()
}

fn test(build: Build, arguments: &[String]) -> Result<()> {
    prepare(build)?;
    let mut tests = cargo_test(build)?;
    tests.arg("--no-fail-fast").args(arguments);
    if build.target.architecture != Target::HOST.architecture {
        tests.args((!arguments.iter().any(|argument| argument == "--")).then_some("--"));
        for (lack, names) in BEYOND_THE_EMULATOR {
            eprintln!("xtask: qemu {lack}, so these tests are left out: {}", names.join(", "));
            tests.args(names.iter().flat_map(|&name| ["--skip", name]));
        }
    }
    shell::run(&mut tests)
}

fn packages(build: Build) -> Vec<&'static str> {
    let has_tools = !build.target.is_foreign() && build.target.system == System::Linux;
    ["--workspace"].into_iter().chain(HOST_TOOLS.into_iter().filter(|_| !has_tools)).collect()
}

/// Installs what the tests need, and builds the libraries and programs that they run.
///
/// On Windows and macOS, they need the Vulkan SDK, which the user installs.
fn prepare(build: Build) -> Result<()> {
    let target = build.target;
    ensure!(
        !target.is_foreign() || can_be_emulated(target),
        "this machine cannot run programs for {}",
        target.triple()
    );
    if target.system == System::Linux {
        install::debian(PROGRAMS)?;
        install::debian_for(target.architecture, LIBRARIES)?;
    }
    // With the tests among the targets, the dependencies get the same features here as in `cargo test`.
    shell::run(build.cargo("build")?.args(packages(build)).args(["--lib", "--bins", "--tests"]))?;
    write_manifest(build).map(drop)
}

fn cargo_test(build: Build) -> Result<Command> {
    let mut cargo = build.cargo("test")?;
    cargo.args(packages(build));
    if Target::HOST.system == System::Linux {
        cargo.env("PATH", shell::path_with([install::shader_tools()?])?);
    }
    match build.target.system {
        _ if !build.target.is_foreign() => Ok(cargo),
        System::Windows => wine::session(&cargo),
        _ => emulated(build.target.architecture, &cargo),
    }
}

/// A command in whose processes the programs of another architecture run as if they were this machine's.
///
/// Tests start themselves, the `swrast` command and shell scripts that do so, so a runner for Cargo is not enough. The
/// kernel has to know the emulator. It is told in a namespace of the command's own, which takes Linux 6.7.
fn emulated(architecture: Architecture, command: &Command) -> Result<Command> {
    // At this offset an ELF file says that it is an executable or a shared object, and for which machine.
    let header = format!(r"\x02\x00\x{:02x}\x00", architecture.elf_machine());
    let mut wrapped = Command::new("unshare");
    wrapped.args(["--map-root-user", "--mount", "sh", "-ec", REGISTER_EMULATOR, "sh", &header]);
    wrapped.arg(format!("qemu-{}", architecture.name())).arg(command.get_program()).args(command.get_args());
    wrapped.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // When a test starts a process, the emulator forks, and the child may inherit a lock of GLib's own allocator.
    wrapped.env("G_SLICE", "always-malloc");

    // This machine's vkcube and vulkaninfo could not load the driver.
    let tools = install::unpacked(architecture, "vulkan-tools")?.join("usr/bin");
    wrapped.env("PATH", shell::path_with([tools, install::shader_tools()?])?);
    Ok(wrapped)
}

/// Has a prepared build write its digests to a file, and gives them.
fn write_digests(build: Build, file: &Path) -> Result<String> {
    let only_that_test = ["--test", "driver", "--", "--ignored", "--exact", "same_bits::write_digests"];
    fs::write(file, "")?;
    shell::run(cargo_test(build)?.args(only_that_test).env("DIGESTS", file))?;
    let digests = fs::read_to_string(file)?;
    ensure!(!digests.is_empty(), "the test wrote no digests");
    Ok(digests)
}

/// Checks that the benchmark's scenes and the random programs give the same bytes there as on this machine.
fn compare_with_host(foreign: &[Build]) -> Result<()> {
    let digests = |build: Build| write_digests(build, &build.product("digests.txt"));
    let host = checked(Target::HOST);
    prepare(host)?;
    let here = digests(host)?;
    let count = here.lines().count();
    for &build in foreign {
        let (there, triple) = (digests(build)?, build.target.triple());
        ensure!(count == there.lines().count(), "the build for {triple} did not run the same cases");
        let differing: Vec<_> = here.lines().zip(there.lines()).filter(|(here, there)| here != there).collect();
        ensure!(differing.is_empty(), "these give other bytes on {triple}: {differing:#?}");
        println!("{count} scenes and programs give the same bytes on {triple} as on this machine.");
    }
    Ok(())
}
