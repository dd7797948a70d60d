//! Small versions of the benchmark's workloads give the same bits however the driver is set to run them.

use std::hash::{DefaultHasher, Hasher};
use std::sync::OnceLock;

use swrast_workloads::{Case, WORKLOADS};

use crate::harness::*;

/// Each workload, and each of its neighbours.
fn cases() -> impl Iterator<Item = Case> {
    WORKLOADS.iter().flat_map(|workload| {
        let names = workload.neighbours.iter().map(|neighbour| format!("{}+{neighbour}", workload.name));
        [workload.name.to_owned()].into_iter().chain(names).map(|name| format!("{name}+small").parse().unwrap())
    })
}

/// A line for each case with a hash of its output. The workloads check what the host can work out.
fn digests(gpu: &Gpu) -> Result<String> {
    let mut lines = String::new();
    for case in cases() {
        let mut job = case.set_up(gpu)?;
        job.step()?;
        let mut hasher = DefaultHasher::new();
        hasher.write(&job.output().map_err(|error| error.context(case.name.clone()))?.bytes);
        lines += &format!("{} {:016x}\n", case.name, hasher.finish());
    }
    Ok(lines)
}

fn print_digests() -> Result<()> {
    digests(&options().validation(false).open()?).map(|lines| print!("{lines}"))
}

/// Compares with a run in this process, with the default settings and under validation.
#[track_caller]
fn assert_usual(lines: &str) {
    static USUAL: OnceLock<String> = OnceLock::new();
    let usual = USUAL.get_or_init(|| digests(&gpu().unwrap()).unwrap());
    let differing: Vec<_> = usual.lines().filter(|&usual| !lines.lines().any(|line| line == usual)).collect();
    assert!(differing.is_empty(), "these outputs changed: {differing:#?}");
}

#[test]
fn any_number_of_threads_gives_the_same_bits() -> Result<()> {
    let mut process = own_process(print_digests);
    for threads in ["1", "2", "7", "64"] {
        assert_usual(&process.env("SWRAST_THREADS", threads).run()?.stdout);
    }
    Ok(())
}

#[test]
fn the_paths_without_avx2_give_the_same_bits() -> Result<()> {
    assert_usual(&own_process(print_digests).env("SWRAST_AVX2", "off").run()?.stdout);
    Ok(())
}

#[test]
fn a_cold_and_a_warm_cache_give_the_same_bits() -> Result<()> {
    let mut process = own_process(print_digests);
    let cache = scratch_folder("same-bits")?.join("cache");
    assert_usual(&process.env("SWRAST_CACHE", &cache).run()?.stdout);
    assert!(cache.read_dir()?.next().is_some(), "the first run left the cache empty");
    assert_usual(&process.run()?.stdout);
    Ok(())
}

#[test]
fn robust_buffer_access_gives_the_same_bits() -> Result<()> {
    assert_usual(&digests(&options().validation(false).robust(true).open()?)?);
    Ok(())
}
