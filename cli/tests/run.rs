//! `swrast run` and `swrast doctor`, from a folder that knows nothing of the build and with no display.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use swrast_client::{Driver, Options, Shader, Stage, glsl};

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

const INDEXING: &str = "#version 460
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    data[1] = data[data[0]];
}";

/// Runs [`INDEXING`] so that it reads word `index` of a buffer that has two.
fn dispatch_at(index: u32, shader: &Shader) -> swrast_client::Result<()> {
    let gpu = Options::new(Driver::Manifest(std::env::var_os("VK_DRIVER_FILES").unwrap().into())).open()?;
    let data = gpu.buffer(&[index, 0])?;
    let set = gpu.descriptors(&[data.storage()])?;
    let pipeline = gpu.compute(shader, &[&set])?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))
}

#[test]
fn a_bounds_report_is_printed_and_fails_the_job_whatever_the_program_does_to_its_processes() {
    if let Ok(index) = std::env::var("CLIENT_INDEX") {
        return dispatch_at(index.parse().unwrap(), &glsl(Stage::Compute, INDEXING).unwrap()).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let (program, test) = (std::env::current_exe().unwrap(), std::thread::current().name().unwrap().to_owned());
    // `client INDEX LAUNCHER...` runs this test as the program, and swallows what it prints.
    let client = r#"client() { index=$1; shift; "$@" env CLIENT_INDEX=$index "$PROGRAM" "$TEST" >/dev/null 2>&1; }"#;
    let shell = |script: &str| {
        let script = format!("{client}; {script}");
        let mut command = swrast(folder.path(), &["run", "--no-xvfb", "--check-bounds", "sh", "-c", &script]);
        command.env("PROGRAM", &program).env("TEST", &test).env("COMMAND", env!("CARGO_BIN_EXE_swrast"));
        command
    };
    let report = "accessed memory out of bounds:\nswrast: out-of-bounds load of StorageBuffer \"Data\"";
    let clean = shell("client 1").output().unwrap();
    assert!(clean.status.success() && clean.stderr.is_empty(), "{clean:?}");
    expect(&mut shell("client 2"), 1, report);
    expect(&mut shell("client 2; exit 3"), 3, report);
    expect(&mut shell(r#"client 1; client 2 env -i PATH="$PATH" VK_DRIVER_FILES="$VK_DRIVER_FILES""#), 1, report);
    expect(&mut shell("client 2 env SWRAST_CHECK_BOUNDS=elsewhere"), 1, report);
    expect(&mut shell(r#"client 2 "$COMMAND" run --no-xvfb; true"#), 1, report);
    expect(&mut shell(r#"client 2 & until test -s "$SWRAST_LOG"; do sleep 0.01; done"#), 1, report);
    expect(&mut shell("client 2 env SWRAST_CHECK_BOUNDS=off"), 1, "no shader was checked");
}

#[test]
fn a_report_puts_a_finding_on_its_line_and_says_when_nothing_was_checked() {
    if let Ok(index) = std::env::var("CLIENT_INDEX") {
        let words = fs::read("build/a.spv").unwrap().as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        return dispatch_at(index.parse().unwrap(), &Shader::new(Stage::Compute, words)).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    ["shaders", "build"].iter().for_each(|name| fs::create_dir(folder.join(name)).unwrap());
    fs::write(folder.join("shaders/a.comp"), INDEXING).unwrap();
    let mut compiler = Command::new("glslangValidator");
    expect(compiler.args(["-V", "-g", "../shaders/a.comp", "-o", "a.spv"]).current_dir(folder.join("build")), 0, "");

    let (program, test) = (std::env::current_exe().unwrap(), std::thread::current().name().unwrap().to_owned());
    let report = |script: &str, status| {
        let mut command = swrast(folder, &["run", "--no-xvfb", "--report", "out/r.sarif", "sh", "-c", script]);
        expect(command.arg(&program).arg(&test), status, "");
        let log: serde_json::Value = serde_json::from_slice(&fs::read(folder.join("out/r.sarif")).unwrap()).unwrap();
        let run = &log["runs"][0];
        (run["results"].as_array().unwrap().clone(), run["invocations"][0]["executionSuccessful"] == true)
    };
    let (results, complete) = report(r#"CLIENT_INDEX=2 "$0" "$1"; CLIENT_INDEX=3 "$0" "$1""#, 1);
    let place = &results[0]["locations"][0]["physicalLocation"];
    assert!(complete && results.len() == 1 && results[0]["ruleId"] == "out-of-bounds", "{results:#?}");
    assert!(place["artifactLocation"]["uri"] == "shaders/a.comp" && place["region"]["startLine"] == 4, "{place}");
    assert_eq!(report(r#"CLIENT_INDEX=1 "$0" "$1""#, 0), (vec![], true));
    assert_eq!(report("true", 1), (vec![], false));
    expect(&mut swrast(folder, &["run", "--report", "out", "touch", "ran"]), 2, "cannot write out");
    assert!(!folder.join("ran").exists());
}

#[test]
fn each_check_has_an_option_and_one_option_has_them_all() {
    let folder = tempfile::tempdir().unwrap();
    let script = "echo [$SWRAST_CHECK_BOUNDS,$SWRAST_CHECK_RACES,$SWRAST_CHECK_UNDEFINED,$SWRAST_REPRODUCIBLE]";
    for (options, status, variables) in [
        (&["--check"][..], 1, "[on,on,on,]"),
        (&["--check-races"], 1, "[,on,,]"),
        (&["--check-undefined", "--report", "r.sarif"], 1, "[,,on,]"),
        (&["--report", "r.sarif"], 1, "[on,on,on,]"),
        (&["--reproducible"], 0, "[,,,on]"),
    ] {
        let arguments = [&["run", "--no-xvfb"], options, &["sh", "-c", script]].concat();
        expect(&mut swrast(folder.path(), &arguments), status, variables);
    }
}

#[test]
fn a_program_that_opens_no_device_fails_if_anything_was_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let run = |options: &[&str]| swrast(folder.path(), &[&["run", "--no-xvfb"], options, &["--", "true"]].concat());
    expect(&mut run(&[]), 0, "no process opened a swrast device");
    for options in [&["--check-bounds"][..], &["--capture", "out"], &["--frames", "1"], &["--trace", "trace.json"]] {
        expect(&mut run(options), 1, "add --conformance-version 1.4.0.0");
    }
    for (name, value) in [("SWRAST_CHECK_BOUNDS", "on"), ("SWRAST_CAPTURE", "out"), ("SWRAST_FRAMES", "1")] {
        expect(run(&[]).env(name, value), 1, "no process opened a swrast device");
    }
    expect(run(&[]).env("WGPU_BACKEND", "gl"), 0, "WGPU_BACKEND is set to \"gl\"");
    expect(&mut run(&["--frames", ""]), 2, "invalid --frames");
}

/// vkcube in a small window, followed by a number of frames.
const CUBE: &str = "vkcube --width 32 --height 32 --c";

#[test]
fn frames_that_do_not_arrive_or_cannot_be_written_fail_the_job() {
    let folder = tempfile::tempdir().unwrap();
    let shell = |option, value, script: &str| swrast(folder.path(), &["run", option, value, "sh", "-c", script]);
    expect(&mut shell("--frames", "5", &format!("{CUBE} 2")), 1, "only 2 of 5 frames");
    expect(&mut shell("--capture", "out", "vulkaninfo --summary"), 1, "presented no frame");
    let blocked = format!("mkdir out/frame-000002.png; {CUBE} 3 2>/dev/null");
    expect(&mut shell("--capture", "out", &blocked), 1, "cannot capture frames to");
}

#[test]
fn only_the_chosen_frames_are_captured_and_each_must_arrive() {
    let folder = tempfile::tempdir().unwrap();
    let run = |options: &str| {
        let line = format!("run --capture out {options} -- {CUBE} 6");
        swrast(folder.path(), &line.split(' ').collect::<Vec<_>>())
    };
    expect(&mut run("--skip-frames 1 --keep-frames 1-/2,4"), 0, "");
    let mut names: Vec<_> =
        fs::read_dir(folder.path().join("out")).unwrap().map(|it| it.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, [3, 4, 5].map(|number| OsString::from(format!("frame-00000{number}.png"))));
    expect(&mut run("--skip-frames 5 --frames 5"), 2, "frame 6 is to be captured, but --frames ends the program");
    expect(&mut run("--keep-frames 3-2"), 2, "invalid --keep-frames");
    assert!(folder.path().join("out/frame-000003.png").exists());
    expect(&mut run("--keep-frames 2,9"), 1, "frame 9 was to be captured, but the program presented only 6");
    expect(&mut swrast(folder.path(), &["run", "--skip-frames", "1", "true"]), 2, "need --capture");
}

#[test]
fn programs_in_turn_and_at_once_keep_all_their_frames() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    fs::create_dir(&out).unwrap();
    for stale in ["frame-000001.part", "frame-2-000009.png"] {
        fs::write(out.join(stale), "from an earlier run").unwrap();
    }
    let script = format!("{CUBE} 1; {CUBE} 2 & {CUBE} 2; wait");
    expect(&mut swrast(folder.path(), &["run", "--capture", "out", "sh", "-c", &script]), 0, "");
    let mut names: Vec<_> = fs::read_dir(&out).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    let expected = ["000001", "2-000001", "2-000002", "3-000001", "3-000002"].map(|it| format!("frame-{it}.png"));
    assert_eq!(names, expected.map(OsString::from));
}

#[test]
fn the_clients_switches_are_set_unless_the_user_has_set_them() {
    let folder = tempfile::tempdir().unwrap();
    let script = "echo $WGPU_BACKEND_TYPE $WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER $GGML_VK_VISIBLE_DEVICES \
                  $GSK_RENDERER =$SWRAST_CONFORMANCE_VERSION";
    let mut command = swrast(folder.path(), &["run", "--no-xvfb", "sh", "-c", script]);
    expect(command.env("GSK_RENDERER", "cairo"), 0, "Vulkan 1 0 cairo =\n");
}

#[test]
fn the_driver_is_found_with_any_temporary_folder() {
    let folder = tempfile::tempdir().unwrap();
    let odd = [&b"a:b"[..], b"$LIB", b"\"a\\ \xff"].map(|name| folder.path().join(OsStr::from_bytes(name)));
    odd.iter().for_each(|path| fs::create_dir(path).unwrap());
    for path in odd.into_iter().chain(["".into(), folder.path().join("missing")]) {
        let mut command = swrast(folder.path(), &["run", "--no-xvfb", "vulkaninfo", "--summary"]);
        expect(command.env("TMPDIR", path), 0, "= swrast");
    }
}

#[test]
fn the_driver_is_found_when_temporary_folders_may_hold_no_code() {
    let in_namespace = |script: &str| {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-ec", script, env!("CARGO_BIN_EXE_swrast")]);
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command
    };
    if !in_namespace("mount -t tmpfs none /dev/shm").output().unwrap().status.success() {
        return eprintln!("not tried: this system lets no user mount a file system");
    }
    for folders in ["/dev/shm", "/dev/shm /tmp /var/tmp"] {
        // The command is opened first, in case the build is in one of the folders.
        let script = format!(
            r#"exec 9<"$0"; for folder in {folders}; do mount -t tmpfs -o noexec none $folder; done
               TMPDIR=/dev/shm SWRAST_CACHE=off /proc/self/fd/9 run --no-xvfb vulkaninfo --summary"#
        );
        expect(&mut in_namespace(&script), 0, "= swrast");
    }
}

#[test]
fn every_signal_that_can_be_caught_reaches_the_program() {
    let folder = tempfile::tempdir().unwrap();
    for signal in [libc::SIGWINCH, libc::SIGABRT, libc::SIGCONT, libc::SIGPIPE, libc::SIGSEGV, libc::SIGRTMIN()] {
        let script = format!("trap 'exit 7' {signal}; kill -{signal} $PPID; for i in $(seq 500); do sleep 0.01; done");
        expect(&mut swrast(folder.path(), &["run", "--no-xvfb", "sh", "-c", &script]), 7, "");
    }
}

#[test]
fn the_doctor_connects_to_the_displays_that_are_set() {
    let folder = tempfile::tempdir().unwrap();
    let doctor = env!("CARGO_BIN_EXE_swrast");
    expect(&mut swrast(folder.path(), &["run", doctor, "doctor"]), 0, "ok    display   windows open on DISPLAY=:");
    let without_cookie = ["run", "env", "XAUTHORITY=none", doctor, "doctor"];
    expect(&mut swrast(folder.path(), &without_cookie), 1, "FAIL  display");
    for name in ["DISPLAY", "WAYLAND_DISPLAY"] {
        let words = format!("FAIL  display   cannot connect to a server at {name}=");
        expect(swrast(folder.path(), &["doctor"]).env(name, folder.path().join("no-server")), 1, &words);
    }
}

#[test]
fn the_doctor_keeps_its_status_when_nobody_reads_its_lines() {
    let folder = tempfile::tempdir().unwrap();
    let (_, closed) = std::io::pipe().unwrap();
    assert_eq!(swrast(folder.path(), &["doctor"]).stdout(closed).status().unwrap().code(), Some(0));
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
#[cfg(target_arch = "x86_64")]
fn the_doctor_names_a_cpu_that_is_too_old() {
    let mut command = Command::new("qemu-x86_64");
    command.args(["-cpu", "qemu64", env!("CARGO_BIN_EXE_swrast"), "doctor"]).env("SWRAST_CACHE", "off");
    expect(&mut command, 1, "lacks SSE4.2");
}
