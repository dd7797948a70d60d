//! `swrast register`, in an executable of its own since it changes what every other test's loader finds.
#![cfg(windows)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use winreg::RegKey;
use winreg::enums::HKEY_LOCAL_MACHINE;

const DRIVERS: &str = r"SOFTWARE\Khronos\Vulkan\Drivers";

/// Puts back what was registered before the test.
struct Earlier {
    key: RegKey,
    entries: Vec<(String, u32)>,
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Drop for Earlier {
    fn drop(&mut self) {
        swrast(&["unregister"]);
        for (path, bytes) in &self.files {
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
        }
        self.entries.iter().for_each(|(name, value)| self.key.set_value(name, value).unwrap());
    }
}

fn entries(key: &RegKey) -> Vec<(String, u32)> {
    key.enum_values().flatten().filter_map(|(name, _)| Some((name.clone(), key.get_value(name).ok()?))).collect()
}

fn swrast(arguments: &[&str]) -> (Option<i32>, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_swrast")).args(arguments).env("SWRAST_CACHE", "off").output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn expect(arguments: &[&str], status: i32, words: &str) {
    let (actual, text) = swrast(arguments);
    assert!(actual == Some(status) && text.contains(words), "{actual:?}:\n{text}");
}

#[test]
fn an_elevated_program_runs_only_on_the_build_that_is_registered() {
    let Ok((key, _)) = RegKey::predef(HKEY_LOCAL_MACHINE).create_subkey(DRIVERS) else {
        return expect(&["register"], 2, "that takes an administrator");
    };
    let copy = Path::new(&std::env::var_os("ProgramFiles").unwrap()).join(r"swrast\registered");
    let files = fs::read_dir(&copy).into_iter().flatten().map(|entry| entry.unwrap().path());
    let files = files.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
    let earlier = Earlier { entries: entries(&key), files, key };
    let run = ["run", "--", "cmd", "/c", "exit", "5"];

    expect(&["unregister"], 0, "");
    let others = entries(&earlier.key);
    expect(&run, 2, "swrast is not there: run `swrast register` once");
    expect(&["doctor"], 1, "fix:      run `swrast register` once");

    let folder = tempfile::tempdir().unwrap();
    let other = folder.path().join("other.dll");
    fs::write(&other, "another build").unwrap();
    expect(&["register", "--library", other.to_str().unwrap()], 0, "registered");
    expect(&run, 2, "another build of swrast");

    // An entry whose files are gone is replaced too.
    earlier.key.set_value(folder.path().join("swrast_icd.json"), &0u32).unwrap();
    expect(&["register"], 0, "unregistered");
    expect(&["register"], 0, "registered");
    let added: Vec<_> = entries(&earlier.key).into_iter().filter(|entry| !others.contains(entry)).collect();
    assert_eq!(added, [(copy.join("swrast_icd.json").display().to_string(), 0)]);
    expect(&run, 5, "");
    expect(&["doctor"], 0, "this build is registered, and the loader finds it");

    expect(&["unregister"], 0, "unregistered");
    expect(&["unregister"], 0, "swrast is not registered");
    assert!(entries(&earlier.key) == others && !copy.exists());
}
