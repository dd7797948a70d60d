//! Shaders with planted bugs, which the checks must report at the right lines, and their corrected twins.
//!
//! Each check has a folder, and the files with one stem there are the stages of a program. A line that ends in
//! `// <- KIND` must be the place, or the second place, of a finding of that kind, and no other line may be. With
//! `FIXED` defined there must be no finding. A program without marks is correct code that has to stay quiet.
//! [`rig`] says what programs find bound, and how they are run. `PLANTED=TEXT` keeps those whose stem has the text.

mod contents;
mod descriptors;
mod program;
mod rig;

use std::collections::BTreeSet;

use swrast_settings::finding::{Check, Finding};
use swrast_settings::log::Event;

use crate::harness::*;
use program::{Mark, Program, Twin};

/// Runs the programs in the folder of a check, compares the findings with the marks, and gives their messages.
fn findings_match_marks(check: Check) -> Result<Vec<String>> {
    let programs = Program::all_in(check.name())?;
    let mut process = own_process(|| rig::run_all(&programs));
    let log = scratch_folder(&format!("planted-{}", check.name()))?.join("log");
    let printed = process.env(check.variable(), "on").env("SWRAST_LOG", &log).run()?.stderr;

    let (mut found, mut messages) = (BTreeSet::new(), Vec::new());
    for (_, text) in std::fs::read_to_string(log)?.lines().filter_map(Event::parse).filter(|it| it.0 == Event::Finding)
    {
        let Finding { kind, message, location, related } = Finding::parse(text).unwrap();
        assert!(location.is_some(), "no line: {message}");
        found.extend(location.into_iter().chain(related).map(|at| Mark { file: at.file, line: at.line, kind }));
        messages.push(message);
    }
    let marked: BTreeSet<Mark> = programs.iter().flat_map(Program::marks).collect();
    let (missed, false_reports): (Vec<_>, Vec<_>) =
        (marked.difference(&found).collect(), found.difference(&marked).collect());
    assert!(
        missed.is_empty() && false_reports.is_empty(),
        "{printed}\nmissed: {missed:#?}\nnot marked: {false_reports:#?}"
    );
    assert_eq!(printed, messages.iter().map(|message| format!("swrast: {message}\n")).collect::<String>());
    Ok(messages)
}

/// Asserts that a program has one report, and that it is `expected` but for the positions of instructions.
#[track_caller]
fn assert_report(messages: &[String], file: &str, expected: &str) {
    let without_words = |message: &String| {
        let parts = message.split("; ").map(|part| part.split_once(" at word ").map_or(part, |(opcode, _)| opcode));
        parts.collect::<Vec<_>>().join("; ")
    };
    let place = format!(" {}:", Twin::Planted.name(file));
    let reports: Vec<_> = messages.iter().filter(|message| message.contains(&place)).map(without_words).collect();
    if Program::is_chosen(file) {
        assert_eq!(reports, [expected]);
    }
}

#[test]
fn races_are_reported_at_their_lines_and_correct_twins_are_quiet() -> Result<()> {
    let messages = findings_match_marks(Check::Races)?;
    assert_report(
        &messages,
        "missing_barrier.comp",
        "data-race load of Workgroup \"tile\": offset 4, size 4; compute shader of an unnamed pipeline, \
         invocation (0, 0, 0); missing_barrier.comp:11; OpLoad; conflicts with store of Workgroup \"tile\"; \
         invocation (1, 0, 0); missing_barrier.comp:7; OpStore; no barrier for this memory lies between the two",
    );
    assert_report(
        &messages,
        "image_tiles_overlap.comp",
        "data-race store of Image \"picture\" (set 0, binding 3): texel (0, 3); compute shader of an unnamed pipeline, \
         invocation (0, 4, 0); image_tiles_overlap.comp:12; OpImageWrite; conflicts with store of Image \"picture\" \
         (set 0, binding 3); invocation (0, 3, 0); image_tiles_overlap.comp:12; OpImageWrite; nothing orders the two",
    );
    assert_report(
        &messages,
        "return_before_barrier.comp",
        "divergent-barrier reached by 36 of the workgroup's 64 invocations; compute shader of an unnamed pipeline, \
         invocation (64, 0, 0); return_before_barrier.comp:12; OpControlBarrier; the others pass it by, or have ended",
    );
    Ok(())
}

#[test]
fn undefined_values_are_reported_at_their_lines_and_correct_twins_are_quiet() -> Result<()> {
    let messages = findings_match_marks(Check::Undefined)?;
    assert_report(
        &messages,
        "accumulator.comp",
        "undefined-value store to StorageBuffer \"Data\" (set 0, binding 0): it depends on Function \"sum\", which \
         was never set; compute shader of an unnamed pipeline, invocation (0, 0, 0); accumulator.comp:11; OpStore",
    );
    assert_report(
        &messages,
        "one_path.comp",
        "undefined-value branch: it depends on Function \"is_inside\", which was never set; compute shader of an \
         unnamed pipeline, invocation (5, 0, 0); one_path.comp:11; OpBranchConditional",
    );
    let causes = [
        ("out_parameter.comp", "Function \"quotient\", which was never set"),
        ("private_index.comp", "Private \"cursor\", which was never set"),
        ("shared_halo.comp", "Workgroup \"tile\", which was never set"),
        ("through_shared.comp", "Function \"letter\", which was never set"),
        ("optimized_to_undef.comp", "an OpUndef"),
        ("inactive_lane.comp", "the value of an inactive invocation"),
        ("shuffle_off_the_end.comp", "the value of an invocation beyond the subgroup"),
        ("early_return.frag", "Output \"color\", which was not set"),
        ("input_nobody_wrote.frag", "Input \"tint\", which the stage before did not set"),
    ];
    for (file, cause) in causes.into_iter().filter(|(file, _)| Program::is_chosen(file)) {
        let report = messages.iter().find(|message| message.contains(&format!(" {file}:"))).unwrap();
        assert!(report.contains(&format!(": it depends on {cause}; ")), "{report}");
    }
    Ok(())
}

#[test]
fn a_variable_too_large_to_follow_counts_as_set_and_the_check_says_so() -> Result<()> {
    let mut process = own_process(|| {
        let (gpu, source) = (
            gpu()?,
            "layout(binding = 0) buffer B { uint b[]; };
            void main() { uint large[16385]; large[b[0]] = 1; b[1] = large[b[0] + 1]; }",
        );
        dispatch(&gpu, source, &[gpu.buffer(&[0u32; 2])?.storage()], [2, 1, 1])
    });
    let printed = process.env("SWRAST_CHECK_UNDEFINED", "on").run()?.stderr;
    assert_eq!(printed, "swrast: stopped checking undefined: a variable of more than 64 KiB counts as set\n");
    Ok(())
}
