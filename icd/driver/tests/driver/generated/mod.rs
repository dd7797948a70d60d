//! Random whole programs, which must leave the same bytes with all optimisations as with none.
//!
//! `RANDOM_PROGRAMS` sets how many run, and `FIRST_PROGRAM` the first one's seed. A program depends on its seed alone.

mod compute;
mod graphics;
mod memory;
mod resources;
mod statements;
mod writer;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use anyhow::Context;
use fastrand::Rng;
use rspirv::binary::Disassemble;
use swrast_settings::Optimization;

use crate::harness::*;
use resources::Poison;

/// The programs of one process. Poison wears off, as other things take the place of what was freed.
const BATCH: u64 = 250;

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

fn seeds() -> Range<u64> {
    let first = number("FIRST_PROGRAM", 0);
    first..first + number("RANDOM_PROGRAMS", 2 * BATCH)
}

enum Program {
    Compute(compute::Program),
    Graphics(graphics::Program),
}

impl Program {
    fn new(seed: u64) -> Self {
        let rng = Rng::with_seed(seed);
        if seed % 4 == 3 {
            Self::Graphics(graphics::Program::new(rng))
        } else {
            Self::Compute(compute::Program::new(rng))
        }
    }

    /// Runs it, and hashes what it leaves.
    fn digest(self, gpu: &Gpu, poison: &Poison) -> Result<String> {
        let words = match self {
            Self::Compute(program) => program.run(gpu, poison)?,
            Self::Graphics(program) => program.run(gpu, poison)?,
        };
        let mut digest = DefaultHasher::new();
        words.hash(&mut digest);
        Ok(format!("{:016x}", digest.finish()))
    }

    fn text(&self) -> String {
        let shaders = match self {
            Self::Compute(program) => std::slice::from_ref(&program.shader),
            Self::Graphics(program) => &program.shaders,
        };
        shaders.iter().map(|shader| rspirv::dr::load_words(&shader.words).unwrap().disassemble() + "\n\n").collect()
    }
}

/// Prints a digest of what each program leaves. Its seed comes first, so that a crash is laid at its door.
fn run_programs() -> Result<()> {
    // The layer shows that the programs are valid. That need not be shown again for every batch.
    let gpu = options().validation(validates() && seeds().start == 0 && !Optimization::Pairing.is_enabled()).open()?;
    let poison = Poison::new(&gpu)?;
    for seed in seeds() {
        eprintln!("program {seed}");
        println!("{}", Program::new(seed).digest(&gpu, &poison)?);
    }
    Ok(())
}

/// A line for each program, with its seed and its digest.
pub fn digests() -> Result<String> {
    let gpu = options().validation(false).open()?;
    let poison = Poison::new(&gpu)?;
    seeds().map(|seed| Ok(format!("program {seed} {}\n", Program::new(seed).digest(&gpu, &poison)?))).collect()
}

#[test]
fn the_checks_of_bounds_and_undefined_values_report_nothing_and_change_nothing() -> Result<()> {
    let mut process = own_process(run_programs);
    let count = number("RANDOM_PROGRAMS", 60);
    let unchecked = process.env("RANDOM_PROGRAMS", count.to_string()).run()?;
    let checked = process.env("SWRAST_CHECK_UNDEFINED", "on").env("SWRAST_CHECK_BOUNDS", "on").run()?;
    assert!(!checked.stderr.contains("swrast:"), "{}", checked.stderr);
    assert_eq!((checked.stdout.lines().count() as u64, checked.stdout), (count, unchecked.stdout));
    Ok(())
}

#[test]
fn no_program_can_tell_whether_the_optimizations_are_on() -> Result<()> {
    let mut process = own_process(|| {
        abort_after(300);
        run_programs()
    });
    // The C library then fills freed memory with bytes that make wild indices and addresses.
    process.env("MALLOC_PERTURB_", "165").env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
    process.env("SWRAST_DEBUG", "optimizations").env("SWRAST_THREADS", "2");
    let mut fired: BTreeMap<String, u64> = BTreeMap::new();
    for first in seeds().step_by(BATCH as usize) {
        let count = BATCH.min(seeds().end - first);
        process.env("FIRST_PROGRAM", first.to_string()).env("RANDOM_PROGRAMS", count.to_string());
        let plain = process.env("SWRAST_OPTIMIZE", "off").run().context("without optimizations")?;
        let optimized = process.env("SWRAST_OPTIMIZE", "on").run().context("with optimizations")?;

        assert!(!plain.stderr.contains("optimization"), "{}", plain.stderr);
        assert_eq!([&plain, &optimized].map(|printed| printed.stdout.lines().count() as u64), [count; 2]);
        for (seed, (expected, found)) in (first..).zip(plain.stdout.lines().zip(optimized.stdout.lines())) {
            assert!(
                found == expected,
                "{}program {seed} gives another result when optimized",
                Program::new(seed).text()
            );
        }
        for name in Optimization::ALL.map(|optimization| format!("{optimization:?}")) {
            let programs = optimized.stderr.split("program ").filter(|notes| notes.contains(&name)).count();
            *fired.entry(name).or_default() += programs as u64;
        }
    }
    let total = seeds().end - seeds().start;
    println!("of {total} programs, those in which each optimization fired: {fired:?}");
    assert!(fired.values().all(|&programs| programs >= total / 100), "too few use some optimization: {fired:?}");
    Ok(())
}

/// Whether a report is about one of the two liberties that the programs take with the memory model. A workgroup reads
/// its predecessor's result through any binding, though none is coherent; and each draw of a pass stores the same
/// result for a vertex.
fn is_known_liberty(report: &str) -> bool {
    let reads_predecessor = report.starts_with("swrast: data-race load") && report.ends_with("is not coherent");
    let vertices: Vec<&str> = report.split("; ").filter(|part| part.starts_with("vertex shader")).collect();
    let repeats_vertex = matches!(vertices[..], [a, b] if a == b) && report.ends_with("between the two commands");
    reads_predecessor || repeats_vertex
}

#[test]
fn the_check_for_races_makes_no_false_report_and_changes_no_result() -> Result<()> {
    let mut process = own_process(run_programs);
    let count = number("RANDOM_PROGRAMS", 60);
    process.env("RANDOM_PROGRAMS", count.to_string());
    let unchecked = process.run()?;
    let checked = process.env("SWRAST_CHECK_RACES", "on").run()?;
    let mut reports = checked.stderr.lines().filter(|line| line.starts_with("swrast:"));
    assert!(reports.all(is_known_liberty), "{}", checked.stderr);
    assert_eq!(checked.stdout.lines().count() as u64, count);
    assert_eq!(checked.stdout, unchecked.stdout);
    Ok(())
}
