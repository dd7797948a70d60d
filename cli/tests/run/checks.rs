//! The checks, their reports, and traces.

use std::fs;

use swrast_client::{Stage, glsl_with_lines};

use crate::harness::{COMMAND, Folder, expect};
use crate::program::{self, INDEXING};

pub const REPORT: &str = "accessed memory out of bounds:\nswrast: out-of-bounds load of StorageBuffer \"Data\"";

#[test]
fn a_bounds_report_is_printed_and_fails_the_job_whichever_process_has_it() {
    let folder = Folder::new();
    let run = |steps| folder.run("--check-bounds", steps);
    let clean = run("child=index=1").output().unwrap();
    assert!(clean.status.success() && clean.stderr.is_empty(), "{clean:?}");
    expect(&mut run("child=index=2"), 1, REPORT);
    expect(&mut run("child=index=2 exit=3"), 3, REPORT);
    expect(&mut run("background=index=2 await-file=SWRAST_LOG"), 1, REPORT);
    // The job around another hears of its reports, and so repeats them once more.
    let mut nested = folder.swrast(&["run", "--no-xvfb", "--check-bounds"]);
    // A path from a cross-compiler has no drive.
    nested.arg(std::path::absolute(COMMAND).unwrap()).args(["run", "--no-xvfb"]);
    let output = nested.args(program::line(["child=index=2"].into_iter())).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches(REPORT).count(), 2, "{output:?}");
}

#[test]
fn a_report_puts_a_finding_on_its_line_and_says_when_nothing_was_checked() {
    let folder = Folder::new();
    let words = glsl_with_lines(Stage::Compute, &INDEXING.replacen('\n', NAMING, 1)).unwrap().words;
    folder.write("shaders/a.comp", &INDEXING.replace('\n', "\r\n"));
    fs::create_dir(folder.join("build")).unwrap();
    fs::write(folder.join("build/a.spv"), words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
        .unwrap();

    let report = |steps, status| {
        expect(&mut folder.run("--report out/r.sarif", steps), status, "");
        let log: serde_json::Value = serde_json::from_slice(&fs::read(folder.join("out/r.sarif")).unwrap()).unwrap();
        let run = &log["runs"][0];
        (run["results"].as_array().unwrap().clone(), run["invocations"][0]["executionSuccessful"] == true)
    };
    let (results, complete) = report("child=index-by-file=2 child=index-by-file=3", 1);
    let place = &results[0]["locations"][0]["physicalLocation"];
    assert!(complete && results.len() == 1 && results[0]["ruleId"] == "out-of-bounds", "{results:#?}");
    assert!(place["artifactLocation"]["uri"] == "shaders/a.comp" && place["region"]["startLine"] == 4, "{place}");
    assert_eq!(report("index-by-file=1", 0), (vec![], true));
    assert_eq!(report("", 1), (vec![], false));
    expect(&mut folder.run("--report out", "mkdir=ran"), 2, "cannot write out");
    assert!(!folder.join("ran").exists());
}

/// Follows the first line, and names the file as a compiler would that runs in the build folder.
const NAMING: &str = "\n#extension GL_GOOGLE_cpp_style_line_directive : require\n#line 2 \"../shaders/a.comp\"\n";

#[test]
fn each_check_has_an_option_and_one_option_has_them_all() {
    let folder = Folder::new();
    let step = "variables=SWRAST_CHECK_BOUNDS,SWRAST_CHECK_RACES,SWRAST_CHECK_UNDEFINED,SWRAST_REPRODUCIBLE";
    for (options, status, variables) in [
        ("--check", 1, "[on,on,on,]"),
        ("--check-races", 1, "[,on,,]"),
        ("--check-undefined --report r.sarif", 1, "[,,on,]"),
        ("--report r.sarif", 1, "[on,on,on,]"),
        ("--reproducible", 0, "[,,,on]"),
    ] {
        expect(&mut folder.run(options, step), status, variables);
    }
}

#[test]
fn a_trace_is_fresh_and_has_the_work_of_every_process() {
    let folder = Folder::new();
    folder.write("trace.json", "from an earlier run");
    expect(&mut folder.run("--trace trace.json", "child=index=0 index=1"), 0, "");
    let trace: serde_json::Value = serde_json::from_slice(&fs::read(folder.join("trace.json")).unwrap()).unwrap();
    assert_eq!(trace.to_string().matches(r#""name":"dispatch""#).count(), 2, "{trace}");
}
