//! Exit codes, the console's events, batch files and the job object.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Once;
use std::time::Duration;

use windows_sys::Win32::Foundation::STATUS_ACCESS_VIOLATION;
use windows_sys::Win32::System::Console::{CTRL_C_EVENT, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;
use windows_sys::core::BOOL;

use crate::harness::{COMMAND, Folder, expect};
use crate::program;
use crate::starting::bracketed;

/// How long a program lingers that should have been ended.
const LINGER: Duration = Duration::from_secs(120);

/// Follows the command's advice where the tests are elevated, as they are under Wine and on CI machines.
pub fn register_if_elevated() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let output = Command::new(COMMAND).args(["run", "cmd", "/c", "exit"]).output().unwrap();
        if String::from_utf8_lossy(&output.stderr).contains("this process is elevated") {
            expect(Command::new(COMMAND).arg("register"), 0, "registered");
        }
    });
}

/// The [program]'s steps on Windows.
pub fn act(verb: &str) {
    extern "system" fn exit_with_7(_: u32) -> BOOL {
        std::process::exit(7)
    }
    match verb {
        "linger" => {}
        "hold-file" => {
            // Nobody can delete the file until this process has ended.
            std::mem::forget(File::options().create(true).append(true).share_mode(0).open("held").unwrap());
            fs::write("ready", "yes").unwrap();
        }
        // SAFETY: the handler has the right type. The first call undoes an inherited "ignore".
        "press-ctrl-c" => unsafe {
            SetConsoleCtrlHandler(None, 0);
            SetConsoleCtrlHandler(Some(exit_with_7), 1);
            assert_ne!(GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0), 0);
        },
        _ => panic!("there is no step {verb}"),
    }
    std::thread::sleep(LINGER);
}

#[test]
fn all_bits_of_an_exit_code_are_passed_on_and_a_crash_is_named() {
    let folder = Folder::new();
    expect(&mut folder.run("", "exit=256"), 256, "");
    let mut crashing = folder.run("", &format!("exit={STATUS_ACCESS_VIOLATION}"));
    expect(
        &mut crashing,
        STATUS_ACCESS_VIOLATION,
        "the program ended with an access violation (exit code: 0xc0000005)",
    );
}

#[test]
fn ctrl_c_is_the_programs_to_handle_and_nothing_is_left_behind() {
    let folder = Folder::new();
    // SAFETY: the call only undoes an inherited "ignore", which the command would inherit in turn.
    unsafe { SetConsoleCtrlHandler(None, 0) };
    // The command gets a console of its own, so the event reaches no other process.
    let mut command = folder.run("", "variables=VK_DRIVER_FILES press-ctrl-c");
    let output = command.creation_flags(CREATE_NO_WINDOW).output().unwrap();
    assert_eq!(output.status.code(), Some(7), "{output:?}");
    assert!(!Path::new(&bracketed(&output.stdout)).exists());
}

#[test]
fn no_process_outlives_the_command_even_if_that_is_killed() {
    let folder = Folder::new();
    let status = folder.run("", "background=hold-file await-file=ready").stdout(Stdio::null()).status().unwrap();
    assert!(status.success());
    ["held", "ready"].iter().for_each(|name| fs::remove_file(folder.join(name)).unwrap());

    let mut command = folder.run("", "background=hold-file await-file=ready variables=TMP linger");
    let mut child = command.env("TMP", folder.path()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap())
        .lines()
        .find(|line| line.as_ref().unwrap().contains('['))
        .unwrap()
        .unwrap();
    assert!(fs::remove_file(folder.join("held")).is_err());
    child.kill().unwrap();
    child.wait().unwrap();
    let is_let_go = |_| {
        std::thread::sleep(LINGER / 4000);
        fs::remove_file(folder.join("held")).is_ok()
    };
    assert!((0..1000).any(is_let_go));
}

#[test]
fn a_batch_file_is_found_by_its_bare_name_and_its_arguments_stay_text() {
    let folder = Folder::new();
    let line = program::line(["arguments"].into_iter());
    let rest: Vec<_> = line[1..].iter().map(|word| word.to_str().unwrap()).collect();
    let script = format!("@\"%PROGRAM%\" {} %*\r\n", rest.join(" "));
    // As npm installs them: a script for Unix shells beside each batch file.
    folder.write("tools/tool", "#!/bin/sh");
    folder.write("tools/tool.cmd", &script);
    folder.write("here.bat", "@exit /b 9\r\n");
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(std::env::split_paths(&path).chain([folder.join("tools")])).unwrap();
    let arguments = ["two words", "a&mkdir ran", "b>ran"];
    let mut command = folder.swrast(&["run", "--", "TOOL"]);
    expect(command.args(arguments).env("PATH", path).env("PROGRAM", &line[0]), 0, &format!("{arguments:?}"));
    assert!(!folder.join("ran").exists());
    expect(&mut folder.swrast(&["run", "here"]), 9, "");
}

#[test]
fn the_manifest_has_paths_that_the_loader_takes() {
    let folder = Folder::new();
    let built = std::env::current_exe().unwrap().with_file_name("vulkan_swrast.dll");
    fs::create_dir(folder.join("lib")).unwrap();
    fs::copy(built, folder.join("lib/vulkan_swrast.dll")).unwrap();
    let mut command = folder.run("--library lib/../lib/vulkan_swrast.dll", "variables=VK_DRIVER_FILES await-file=seen");
    let mut child = command.env("TMP", folder.path().canonicalize().unwrap()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let manifest = bracketed(lines.find(|line| line.contains('[')).unwrap().as_bytes());
    let json: serde_json::Value = serde_json::from_slice(&fs::read(&manifest).unwrap()).unwrap();
    folder.write("seen", "yes");
    assert!(child.wait().unwrap().success());
    assert!(!manifest.starts_with(r"\\?\") && !manifest.contains('/'), "{manifest}");
    assert_eq!(json["ICD"]["library_path"], folder.join(r"lib\vulkan_swrast.dll").to_str().unwrap());
}
