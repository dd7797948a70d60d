//! `swrast run` and `swrast doctor`, from a folder that knows nothing of the build and with no display.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

fn swrast(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_swrast"));
    command.args(arguments).current_dir(folder).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    command.env("SWRAST_CACHE", folder.join("cache"));
    command
}

#[track_caller]
fn expect(command: &mut Command, status: i32, words: &str) {
    let Output { status: actual, stdout, stderr } = command.output().unwrap();
    let text = String::from_utf8([stdout, stderr].concat()).unwrap();
    assert!(actual.code() == Some(status) && text.contains(words), "{actual}:\n{text}");
}

#[test]
fn two_captures_of_vkcube_have_the_asked_frames_and_are_equal() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::create_dir(folder.join("second")).unwrap();
    fs::write(folder.join("second/frame-000006.png"), "from an earlier run").unwrap();
    fs::write(folder.join("second/notes.txt"), "the user's").unwrap();
    for (name, threads) in [("first", "1"), ("second", "3")] {
        let arguments = ["run", "--capture", name, "--frames", "5", "--threads", threads, "--", "vkcube"];
        expect(&mut swrast(folder, &arguments), 0, "swrast");
    }
    expect(&mut swrast(folder, &["compare", "first", "second"]), 0, "all 5 pictures are the same");
    expect(&mut swrast(folder, &["compare", "first/frame-000001.png", "first/frame-000002.png"]), 1, "pixels differ");
    assert!(folder.join("second/notes.txt").exists());
}

#[test]
fn vkcube_has_no_bounds_report_and_leaves_a_fresh_trace() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("trace.json"), "from an earlier run").unwrap();
    let arguments = ["run", "--check-bounds", "--trace", "trace.json", "--frames", "2", "--", "vkcube"];
    expect(&mut swrast(folder.path(), &arguments), 0, "");
    let trace = fs::read_to_string(folder.path().join("trace.json")).unwrap();
    assert!(serde_json::from_str::<serde_json::Value>(&trace).unwrap().to_string().contains(r#""name":"draw""#));
}

#[test]
fn a_bounds_report_fails_a_program_that_succeeds() {
    let folder = tempfile::tempdir().unwrap();
    let shell = |script| swrast(folder.path(), &["run", "--no-xvfb", "--check-bounds", "sh", "-c", script]);
    expect(&mut shell("echo overrun >> $SWRAST_CHECK_BOUNDS"), 1, "out of bounds");
    expect(&mut shell("echo overrun >> $SWRAST_CHECK_BOUNDS; exit 3"), 3, "out of bounds");
}

#[test]
fn the_way_a_program_ends_is_passed_on() {
    let folder = tempfile::tempdir().unwrap();
    let shell = |script| swrast(folder.path(), &["run", "--no-xvfb", "sh", "-c", script]);
    expect(&mut shell("echo hello; exit 42"), 42, "hello");
    assert_eq!(shell("kill -USR2 $$").status().unwrap().signal(), Some(libc::SIGUSR2));
    expect(
        &mut swrast(folder.path(), &["run", "--no-xvfb", "--", "no-such-program"]),
        127,
        "cannot run no-such-program",
    );
}

#[test]
fn a_signal_reaches_the_program_and_nothing_is_left_behind() {
    let folder = tempfile::tempdir().unwrap();
    let script = "trap 'exit 7' TERM; echo $VK_ICD_FILENAMES $(cat /proc/$PPID/task/$PPID/children); while :; do sleep 0.1; done";
    let mut child = swrast(folder.path(), &["run", "--", "sh", "-c", script]).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let words: Vec<_> = line.split(' ').collect();
    let (manifest, server) = (Path::new(words[0]), Path::new("/proc").join(words[1]));
    assert!(manifest.exists());
    assert_eq!(fs::read_to_string(server.join("comm")).unwrap(), "Xvfb\n");
    // SAFETY: the child has not been reaped, so the ID is still its own.
    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
    assert_eq!(child.wait().unwrap().code(), Some(7));
    assert!(!manifest.exists() && !server.exists());
}

#[test]
fn options_become_variables_and_a_display_that_is_set_stays() {
    let folder = tempfile::tempdir().unwrap();
    let script = "echo $DISPLAY $SWRAST_AVX2 $SWRAST_CONFORMANCE_VERSION";
    let arguments = ["run", "--avx2", "Off", "--conformance-version", "1.2.3.4", "--", "sh", "-c", script];
    expect(swrast(folder.path(), &arguments).env("DISPLAY", "given"), 0, "given Off 1.2.3.4\n");
}

#[test]
fn a_cache_folder_is_the_same_from_any_directory() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().canonicalize().unwrap();
    let shell = |cache| swrast(&folder, &["run", "--no-xvfb", "--cache", cache, "sh", "-c", "echo =$SWRAST_CACHE"]);
    expect(&mut shell("kept"), 0, &format!("={}/kept\n", folder.display()));
    expect(&mut shell("off"), 0, "=off\n");
}

#[test]
fn an_invalid_option_is_named_with_its_accepted_values() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = swrast(folder.path(), &["run", "--frames", "0", "--", "true"]);
    expect(&mut command, 2, "invalid --frames \"0\": expected a number from 1 up");
}

#[test]
fn the_doctor_draws_and_dispatches() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = swrast(folder.path(), &["doctor"]);
    let checks = "ok    draw      a triangle has the right pixels\nok    dispatch  1000 workgroups counted to 1000\n";
    expect(command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"), 0, checks);
}

#[test]
fn the_doctor_gives_a_fix_for_each_problem() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("cache"), "a file is in the way").unwrap();
    let mut command = swrast(folder.path(), &["doctor", "--library", "cache"]);
    command.env("SWRAST_THREADS", "many");
    for words in
        ["correct or unset the variable", "set SWRAST_CACHE to a writable folder", "cannot load", "3 problems."]
    {
        expect(&mut command, 1, words);
    }
}

#[test]
fn the_doctor_names_a_cache_that_the_driver_would_not_trust() {
    let folder = tempfile::tempdir().unwrap();
    let code = folder.path().join("cache/code");
    fs::create_dir_all(&code).unwrap();
    fs::set_permissions(&code, fs::Permissions::from_mode(0o777)).unwrap();
    expect(&mut swrast(folder.path(), &["doctor"]), 1, "so the driver does not use it");
}

#[test]
fn the_doctor_names_a_cpu_that_is_too_old() {
    let mut command = Command::new("qemu-x86_64");
    command.args(["-cpu", "qemu64", env!("CARGO_BIN_EXE_swrast"), "doctor"]).env("SWRAST_CACHE", "off");
    expect(&mut command, 1, "lacks SSE4.2");
}
