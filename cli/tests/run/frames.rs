//! Captures and frame limits.

use std::ffi::OsString;

use crate::harness::{Folder, expect};

#[test]
fn the_program_ends_at_its_last_frame_and_an_earlier_runs_frames_go() {
    let folder = Folder::new();
    folder.write("Oüt/frame-000006.png", "from an earlier run");
    folder.write("Oüt/FRAME-000001.PNG", "from an earlier run, where case does not count");
    folder.write("Oüt/notes.txt", "the user's");
    let heeds_case = !folder.join("Oüt/NOTES.TXT").exists();
    expect(&mut folder.run("--capture Oüt --frames 2", "present=9 exit=5"), 0, "");
    let names = ["FRAME-000001.PNG", "frame-000001.png", "frame-000002.png", "notes.txt"];
    assert_eq!(folder.list("Oüt"), names[usize::from(!heeds_case)..]);
}

#[test]
fn frames_that_do_not_arrive_or_cannot_be_written_fail_the_job() {
    let folder = Folder::new();
    expect(&mut folder.run("--frames 5", "present=2"), 1, "only 2 of 5 frames");
    expect(&mut folder.run("--capture out", "device"), 1, "presented no frame");
    expect(
        &mut folder.run("--capture out", "mkdir=out/frame-000002.png child=present=3"),
        1,
        "cannot capture frames to",
    );
}

#[test]
fn only_the_chosen_frames_are_captured_and_each_must_arrive() {
    let folder = Folder::new();
    let run = |options: &str| folder.run(&format!("--capture out {options}"), "present=6");
    expect(&mut run("--skip-frames 1 --keep-frames 1-/2,4"), 0, "");
    assert_eq!(folder.list("out"), [3, 4, 5].map(|number| OsString::from(format!("frame-00000{number}.png"))));
    expect(&mut run("--skip-frames 5 --frames 5"), 2, "frame 6 is to be captured, but --frames ends the program");
    expect(&mut run("--keep-frames 3-2"), 2, "invalid --keep-frames");
    assert!(folder.join("out/frame-000003.png").exists());
    expect(&mut run("--keep-frames 2,9"), 1, "frame 9 was to be captured, but the program presented only 6");
    expect(&mut folder.run("--skip-frames 1", ""), 2, "need --capture");
}

#[test]
fn programs_in_turn_and_at_once_keep_all_their_frames() {
    let folder = Folder::new();
    for stale in ["out/frame-000001.part", "out/frame-2-000009.png"] {
        folder.write(stale, "from an earlier run");
    }
    expect(&mut folder.run("--capture out", "child=present=1 background=present=2 child=present=2 wait"), 0, "");
    let expected = ["000001", "2-000001", "2-000002", "3-000001", "3-000002"].map(|it| format!("frame-{it}.png"));
    assert_eq!(folder.list("out"), expected.map(OsString::from));
}
