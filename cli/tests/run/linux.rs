//! X servers, real programs, and folders that may hold no code.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::harness::{COMMAND, Folder, expect};

#[test]
fn two_captures_of_vkcube_have_the_asked_frames_and_are_equal() {
    let folder = Folder::new();
    fs::create_dir(folder.join("second")).unwrap();
    fs::write(folder.join("second/frame-000006.png"), "from an earlier run").unwrap();
    fs::write(folder.join("second/notes.txt"), "the user's").unwrap();
    for (name, threads) in [("first", "1"), ("second", "3")] {
        let arguments = ["run", "--capture", name, "--frames", "5", "--threads", threads, "--", "vkcube"];
        expect(&mut folder.swrast(&arguments), 0, "swrast");
    }
    expect(&mut folder.swrast(&["compare", "first", "second"]), 0, "all 5 pictures are the same");
    expect(&mut folder.swrast(&["compare", "first/frame-000001.png", "first/frame-000002.png"]), 1, "pixels differ");
    assert!(folder.join("second/notes.txt").exists());
}

#[test]
fn vkcube_has_no_bounds_report_and_leaves_a_fresh_trace() {
    let folder = Folder::new();
    fs::write(folder.join("trace.json"), "from an earlier run").unwrap();
    let arguments = ["run", "--check-bounds", "--trace", "trace.json", "--frames", "2", "--", "vkcube"];
    expect(&mut folder.swrast(&arguments), 0, "");
    let trace = fs::read_to_string(folder.join("trace.json")).unwrap();
    assert!(serde_json::from_str::<serde_json::Value>(&trace).unwrap().to_string().contains(r#""name":"draw""#));
}

#[test]
fn the_driver_is_found_when_temporary_folders_may_hold_no_code() {
    let in_namespace = |script: &str| {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-ec", script, COMMAND]);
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
fn the_doctor_connects_to_the_displays_that_are_set() {
    let folder = Folder::new();
    let doctor = COMMAND;
    expect(&mut folder.swrast(&["run", doctor, "doctor"]), 0, "ok    display   windows open on DISPLAY=:");
    let without_cookie = ["run", "env", "XAUTHORITY=none", doctor, "doctor"];
    expect(&mut folder.swrast(&without_cookie), 1, "FAIL  display");
    for name in ["DISPLAY", "WAYLAND_DISPLAY"] {
        let words = format!("FAIL  display   cannot connect to a server at {name}=");
        expect(folder.swrast(&["doctor"]).env(name, folder.join("no-server")), 1, &words);
    }
}

#[test]
fn a_signal_reaches_the_program_and_nothing_is_left_behind() {
    let folder = Folder::new();
    let script = "trap 'exit 7' TERM; echo $VK_ICD_FILENAMES $(cat /proc/$PPID/task/$PPID/children); while :; do sleep 0.1; done";
    let mut child = folder.swrast(&["run", "--", "sh", "-c", script]).stdout(Stdio::piped()).spawn().unwrap();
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
#[cfg(target_arch = "x86_64")]
fn the_doctor_names_a_cpu_that_is_too_old() {
    let mut command = Command::new("qemu-x86_64");
    command.args(["-cpu", "qemu64", COMMAND, "doctor"]).env("SWRAST_CACHE", "off");
    expect(&mut command, 1, "lacks SSE4.2");
}

#[test]
fn a_display_that_is_set_stays() {
    expect(Folder::new().swrast(&["run", "sh", "-c", "echo [$DISPLAY]"]).env("DISPLAY", "given"), 0, "[given]");
}

#[test]
fn the_driver_is_found_in_a_temporary_folder_whose_name_is_not_text() {
    let folder = Folder::new();
    let odd = folder.path().join(OsStr::from_bytes(b"\"a\\ \xff"));
    fs::create_dir(&odd).unwrap();
    expect(folder.swrast(&["run", "--no-xvfb", "vulkaninfo", "--summary"]).env("TMPDIR", odd), 0, "= swrast");
}
