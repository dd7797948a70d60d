//! What the program gets, and how its end is passed on.

use std::fs;
use std::path::Path;

use crate::harness::{Folder, expect};

#[test]
fn a_program_that_opens_no_device_fails_if_anything_was_asked_for() {
    let folder = Folder::new();
    let run = |options| folder.run(options, "");
    expect(&mut run(""), 0, "no process opened a swrast device");
    for options in ["--check-bounds", "--capture out", "--frames 1", "--trace trace.json"] {
        expect(&mut run(options), 1, "add --conformance-version 1.4.0.0");
    }
    for (name, value) in [("SWRAST_CHECK_BOUNDS", "on"), ("SWRAST_CAPTURE", "out"), ("SWRAST_FRAMES", "1")] {
        expect(run("").env(name, value), 1, "no process opened a swrast device");
    }
    expect(run("").env("WGPU_BACKEND", "gl"), 0, "WGPU_BACKEND is set to \"gl\"");
    expect(&mut run("--frames="), 2, "invalid --frames");
}

#[test]
fn the_clients_switches_are_set_unless_the_user_has_set_them() {
    let folder = Folder::new();
    let step = "variables=WGPU_BACKEND_TYPE,WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER,GGML_VK_VISIBLE_DEVICES,\
                QSG_RHI_BACKEND,SWRAST_CONFORMANCE_VERSION";
    expect(folder.run("", step).env("QSG_RHI_BACKEND", "null"), 0, "[Vulkan,1,0,null,]");
}

#[test]
fn options_become_variables() {
    let folder = Folder::new();
    let step = "variables=SWRAST_AVX2,SWRAST_CONFORMANCE_VERSION,SWRAST_SUBGROUP_SIZE";
    expect(&mut folder.run("--avx2 Off --conformance-version 1.2.3.4 --subgroup-size 32", step), 0, "[Off,1.2.3.4,32]");
    expect(&mut folder.run("--frames 0", step), 2, "invalid --frames \"0\": expected a number from 1 up");
}

#[test]
fn a_cache_folder_is_the_same_from_any_directory() {
    let folder = Folder::new();
    let output = folder.run("--cache kept", "mkdir=kept variables=SWRAST_CACHE").output().unwrap();
    let given = bracketed(&output.stdout);
    assert!(Path::new(&given).is_absolute(), "{given}");
    assert_eq!(fs::canonicalize(given).unwrap(), folder.join("kept").canonicalize().unwrap());
    expect(&mut folder.run("--cache off", "variables=SWRAST_CACHE"), 0, "[off]");
}

/// What the step `variables` has printed.
pub fn bracketed(output: &[u8]) -> String {
    String::from_utf8_lossy(output).split(['[', ']']).nth(1).unwrap().to_owned()
}

#[test]
fn arguments_arrive_as_they_are_and_the_status_comes_back() {
    let folder = Folder::new();
    let arguments = ["", "two words", r#"a "quote" \"#, "é & %PATH% $HOME ^ *", "--frames"];
    expect(folder.run("", "arguments").args(arguments), 0, &format!("{arguments:?}"));
    expect(&mut folder.run("", "exit=42"), 42, "");
    expect(&mut folder.swrast(&["run", "--no-xvfb", "--", "no-such-program"]), 127, "cannot run no-such-program");
    folder.write("notes.exe", "no program");
    expect(&mut folder.swrast(&["run", "--no-xvfb", "--", "./notes.exe"]), 126, "cannot run ./notes.exe");
}

#[test]
fn the_driver_is_found_with_any_temporary_folder_and_leaves_nothing_there() {
    let folder = Folder::new();
    let separator = if cfg!(windows) { "a;b" } else { "a:b" };
    for name in ["Tëmp 日本 (1)", "$LIB", separator] {
        fs::create_dir(folder.join(name)).unwrap();
        let temporary = ["TMPDIR", "TMP"].map(|variable| (variable, folder.join(name)));
        expect(folder.run("", "device").envs(temporary), 0, "the device is swrast");
        assert!(folder.list(name).is_empty());
    }
    for path in ["".into(), folder.join("missing")] {
        expect(folder.run("", "device").env("TMPDIR", &path).env("TMP", &path), 0, "the device is swrast");
    }
}
