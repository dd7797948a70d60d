use std::fs;

use super::*;

fn at(file: &str, line: u32) -> Option<Location> {
    Some(Location { file: file.into(), line, column: None })
}

fn race(message: &str, location: Option<Location>, related: Option<Location>) -> Finding {
    Finding { kind: Kind::DataRace, message: message.into(), location, related }
}

/// The results for findings in a folder that has these files.
fn results(files: &[(&str, &str)], findings: impl FnOnce(&Path) -> Vec<Finding>) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for (name, text) in files {
        fs::create_dir_all(root.join(name).with_file_name("")).unwrap();
        fs::write(root.join(name), text).unwrap();
    }
    let log = log(&Results { findings: findings(&root), ..Results::default() }, &root, Path::new("/usr/bin/env"));
    log["runs"][0]["results"].as_array().unwrap().clone()
}

#[test]
fn a_file_is_named_from_the_working_directory_wherever_it_was_compiled() {
    let files = ["src/a b#.comp", "src/x/same.comp", "src/y/same.comp", ".git/y/same.comp"].map(|name| (name, ""));
    for (given, expected) in [
        ("./src/x/../a b#.comp", "src/a%20b%23.comp"),
        ("ROOT/src/x/same.comp", "src/x/same.comp"),
        ("../src/y/same.comp", "src/y/same.comp"),
        ("/built/elsewhere/y/same.comp", "src/y/same.comp"),
        (r"C:\project\src\x\same.comp", "src/x/same.comp"),
        ("a b#.comp", "src/a%20b%23.comp"),
        ("same.comp", "same.comp"),
        ("/nowhere/é.comp", "file:///nowhere/%C3%A9.comp"),
        (UNNAMED, "env"),
    ] {
        let finding = |root: &Path| vec![race("m", at(&given.replace("ROOT", root.to_str().unwrap()), 3), None)];
        let artifact = &results(&files, finding)[0]["locations"][0]["physicalLocation"]["artifactLocation"];
        assert_eq!(artifact["uri"], expected);
        assert_eq!(artifact["uriBaseId"].is_null(), expected.starts_with("file:"));
    }
}

#[test]
#[cfg(windows)]
fn drives_and_shares_become_file_uris_and_case_does_not_count() {
    for (path, expected) in [
        (r"C:\a b\é.comp", "file:///C:/a%20b/%C3%A9.comp"),
        (r"\\?\D:\a", "file:///D:/a"),
        (r"\\?\UNC\server\share\a", "file://server/share/a"),
    ] {
        assert_eq!(uri(Path::new(path)), expected);
    }
    let found = results(&[("Src/Blur.comp", "")], |_| vec![race("m", at(r"Q:\BUILD\SRC\BLUR.COMP", 1), None)]);
    assert_eq!(found[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "Src/Blur.comp");
}

#[test]
fn a_race_links_to_its_other_access_and_names_stay_text() {
    let found = results(&[], |_| vec![race(r#"on "[a](b) {0}": offset 4"#, at("a.comp", 3), at("b.glsl", 9))]);
    assert_eq!(found[0]["message"]["text"], r#"on "[a] (b) {{0}}": offset 4. See also [the other place](1)."#);
    let related = &found[0]["relatedLocations"][0];
    assert_eq!((&related["id"], &related["physicalLocation"]["region"]), (&json!(1), &json!({ "startLine": 9 })));
}

#[test]
fn a_place_is_one_result_whose_fingerprint_outlasts_edits_elsewhere() {
    let fingerprints = |code: &str, findings: &[(u32, &str)]| -> Vec<Value> {
        let findings = findings.iter().map(|&(line, message)| race(message, at("a.comp", line), None)).collect();
        results(&[("a.comp", code)], |_| findings).iter().map(|result| result["partialFingerprints"].clone()).collect()
    };
    let before = fingerprints("x();\ny();\nx();", &[(1, "on v: 1"), (1, "on v: 2"), (2, "on v: 1"), (3, "on v: 1")]);
    assert!(before.len() == 3 && before[0] != before[1] && before[0] != before[2]);
    assert_eq!(
        fingerprints("new();\r\n  x();\r\ny();\r\nx();", &[(4, "on v: 5"), (3, "on v: 6"), (2, "on v: 7")]),
        before
    );
}

#[test]
fn findings_without_lines_are_told_apart_by_their_instructions() {
    let messages = [
        "reached by 3; invocation 3; OpControlBarrier at word 7; the others pass it by",
        "reached by 5; invocation 5; OpControlBarrier at word 7; the others pass it by",
        "reached by 3; invocation 3; OpControlBarrier at word 9; the others pass it by",
    ];
    let found = results(&[], |_| messages.map(|message| race(message, None, None)).into());
    assert!(found.len() == 2 && found[0]["message"]["text"].as_str().unwrap().contains("debug information"));
}
