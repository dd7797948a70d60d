//! A C program that is built with ThreadSanitizer or AddressSanitizer hears of its own faults, and of nothing else.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::harness::*;

/// The scenarios of `client.c` that have no fault. The one with a sync file is last, since it ends the checking of
/// transfers.
const CORRECT: &[&str] = &["threads", "waits", "signals", "gaps", "present", "sync_file"];

/// The client, built with one sanitizer, in a folder that also has its shaders.
struct Client(PathBuf);

struct Outcome {
    succeeded: bool,
    stderr: String,
}

fn thread_sanitizer() -> &'static Client {
    static CLIENT: OnceLock<Client> = OnceLock::new();
    CLIENT.get_or_init(|| Client::build("thread").unwrap())
}

fn address_sanitizer() -> &'static Client {
    static CLIENT: OnceLock<Client> = OnceLock::new();
    CLIENT.get_or_init(|| Client::build("address").unwrap())
}

impl Client {
    fn build(sanitizer: &str) -> Result<Self> {
        let folder = scratch_folder(&format!("{sanitizer}-sanitizer"))?;
        let shaders = [
            ("add.spv", Stage::Compute, include_str!("add.comp")),
            ("cover.spv", Stage::Vertex, include_str!("cover.vert")),
            ("paint.spv", Stage::Fragment, include_str!("paint.frag")),
        ];
        for (name, stage, source) in shaders {
            fs::write(folder.join(name), bytemuck::cast_slice(&glsl_for("vulkan1.2", stage, source)?.words))?;
        }
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/driver/sanitizers/client.c");
        let mut compiler = Command::new(std::env::var_os("SANITIZER_CC").unwrap_or("gcc".into()));
        compiler.args(["-g", "-pthread", &format!("-fsanitize={sanitizer}"), "-o", "client"]).arg(source);
        let output = compiler.current_dir(&folder).output()?;
        anyhow::ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(Self(folder))
    }

    /// A run through `library`, with several threads in the driver on any machine, and the sanitizer's own defaults.
    fn command(&self, library: &Path, scenarios: &[&str]) -> Command {
        // Debian 12's sanitizers cannot start under the 32 bits of address randomisation that some kernels have.
        // A container may forbid turning it off.
        let may_turn_off = run(Command::new("setarch").args(["-R", "true"])).succeeded;
        let mut command = Command::new("setarch");
        command.args([std::env::consts::ARCH].into_iter().chain(may_turn_off.then_some("-R")));
        command.arg("./client").arg(library).args(scenarios).current_dir(&self.0);
        command.env("VK_DRIVER_FILES", manifest()).env("VK_LOADER_LAYERS_DISABLE", "~implicit~");
        command.env("SWRAST_THREADS", "4").env("SWRAST_CACHE", self.0.join(scenarios.join("-")));
        command.env_remove("TSAN_OPTIONS").env_remove("ASAN_OPTIONS").env_remove("LSAN_OPTIONS");
        command
    }

    fn through_loader(&self, scenarios: &[&str]) -> Command {
        self.command(Path::new("libvulkan.so.1"), scenarios)
    }
}

fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    Outcome { succeeded: output.status.success(), stderr: String::from_utf8_lossy(&output.stderr).into_owned() }
}

impl Outcome {
    #[track_caller]
    fn assert_quiet(&self) {
        assert!(self.succeeded && self.stderr.is_empty(), "{}", self.stderr);
    }

    /// Asserts that there are just `count` reports, and that each has all of `parts`.
    #[track_caller]
    fn assert_reports(&self, count: usize, parts: &[&str]) {
        let reports: Vec<_> =
            self.stderr.split_inclusive("\nSUMMARY: ").filter(|it| it.ends_with("SUMMARY: ")).collect();
        let are_expected = reports.iter().all(|report| parts.iter().all(|part| report.contains(part)));
        assert!(!self.succeeded && reports.len() == count && are_expected, "{}", self.stderr);
    }
}

#[test]
fn a_correct_program_gets_no_report_with_the_disk_cache_cold_or_warm() {
    for client in [thread_sanitizer(), address_sanitizer()] {
        run(&mut client.through_loader(CORRECT)).assert_quiet();
        assert!(client.0.join(CORRECT.join("-")).join("code").is_dir());
        run(&mut client.command(&library(), CORRECT)).assert_quiet();
    }
}

#[test]
fn a_program_that_ends_with_its_device_alive_gets_no_report() {
    run(&mut thread_sanitizer().through_loader(&["abandon"])).assert_quiet();
    // Here it is the driver that ends the process.
    run(thread_sanitizer().through_loader(&["present", "race_with_transfers"]).env("SWRAST_FRAMES", "2"))
        .assert_quiet();
}

#[test]
fn calling_the_driver_does_not_hide_a_race_between_threads() {
    let outcome = run(&mut thread_sanitizer().through_loader(&["race_between_threads"]));
    outcome.assert_reports(1, &["data race", "global 'contested'", "write_then_render", "prepare_then_write"]);
}

/// The loader would call the callback itself.
#[test]
fn a_race_in_a_callback_from_the_driver_is_reported() {
    let outcome = run(&mut thread_sanitizer().command(&library(), &["race_in_callback"]));
    outcome.assert_reports(1, &["data race", "global 'contested'", "count_message"]);
}

#[test]
fn touching_the_memory_of_a_transfer_in_flight_is_reported() {
    let outcome = run(&mut thread_sanitizer().through_loader(&["race_with_transfers"]));
    outcome.assert_reports(5, &["data race", "race_with_transfers", "'swrast-queue'"]);
}

#[test]
fn the_programs_own_leak_is_the_only_one() {
    let outcome = run(&mut address_sanitizer().through_loader(&["present", "leak"]));
    outcome.assert_reports(1, &["Direct leak of 1234 byte(s)", "lose_memory"]);
    assert!(outcome.stderr.contains("1234 byte(s) leaked in 1 allocation(s)"), "{}", outcome.stderr);
}

#[test]
fn a_host_copy_from_too_little_memory_is_reported() {
    run(&mut address_sanitizer().through_loader(&["short_host_copy"])).assert_reports(1, &["heap-buffer-overflow"]);
}
