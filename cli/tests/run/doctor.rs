//! `swrast doctor`.

use std::fs;

use crate::harness::{Folder, expect};

#[test]
fn the_doctor_draws_and_dispatches_and_leaves_no_file() {
    let folder = Folder::new();
    fs::create_dir(folder.join("temporary")).unwrap();
    let mut command = folder.swrast(&["doctor"]);
    command.envs(["TMPDIR", "TMP"].map(|variable| (variable, folder.join("temporary"))));
    // Only there do the tests install the layer.
    command.envs(cfg!(target_os = "linux").then_some(("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")));
    // Where the user has no cache folder yet, the layer would keep its own cache in the temporary one.
    command.env("XDG_CACHE_HOME", folder.path());
    let checks = "ok    draw      a triangle has the right pixels\nok    dispatch  1000 workgroups counted to 1000\n";
    expect(&mut command, 0, checks);
    assert!(folder.list("temporary").is_empty());
}

#[test]
fn the_doctor_keeps_its_status_when_nobody_reads_its_lines() {
    let (_, closed) = std::io::pipe().unwrap();
    assert_eq!(Folder::new().swrast(&["doctor"]).stdout(closed).status().unwrap().code(), Some(0));
}

#[test]
fn the_doctor_gives_a_fix_for_each_problem() {
    let folder = Folder::new();
    folder.write("cache", "a file is in the way");
    let mut command = folder.swrast(&["doctor", "--library", "cache"]);
    command.env("SWRAST_THREADS", "many");
    for words in
        ["correct or unset the variable", "set SWRAST_CACHE to a writable folder", "cannot load", "3 problems."]
    {
        expect(&mut command, 1, words);
    }
}
