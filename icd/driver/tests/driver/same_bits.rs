//! Small versions of the benchmark's workloads give the same bits however the driver is set to run them.

use std::hash::{DefaultHasher, Hasher};
use std::sync::OnceLock;

use swrast_workloads::{Case, WORKLOADS};

use crate::harness::*;

fn workloads() -> Vec<String> {
    WORKLOADS.iter().map(|workload| workload.name.to_owned()).collect()
}

fn workloads_and_neighbours() -> Vec<String> {
    let neighbours = WORKLOADS
        .iter()
        .flat_map(|workload| workload.neighbours.iter().map(|neighbour| format!("{}+{neighbour}", workload.name)));
    workloads().into_iter().chain(neighbours).collect()
}

/// A line for each case with a hash of its output. The workloads check what the host can work out.
fn digests(options: Options, names: Vec<String>) -> Result<String> {
    let gpu = options.open()?;
    let mut lines = String::new();
    for name in names {
        let mut job = format!("{name}+small").parse::<Case>()?.set_up(&gpu)?;
        job.step()?;
        let mut hasher = DefaultHasher::new();
        hasher.write(&job.output().map_err(|error| error.context(name.clone()))?.bytes);
        lines += &format!("{name} {:016x}\n", hasher.finish());
    }
    Ok(lines)
}

fn print_digests(names: Vec<String>) -> Result<()> {
    digests(options().validation(false), names).map(|lines| print!("{lines}"))
}

/// Compares what `run` gives with a run in this process, with the default settings and under validation.
fn assert_usual(run: impl FnOnce() -> Result<String>) -> Result<()> {
    static USUAL: OnceLock<String> = OnceLock::new();
    let usual = USUAL.get_or_init(|| digests(options(), workloads_and_neighbours()).unwrap());
    let lines = run()?;
    let differing: Vec<_> = lines.lines().filter(|&line| !usual.lines().any(|usual| usual == line)).collect();
    assert!(lines.lines().count() >= WORKLOADS.len(), "outputs are missing:\n{lines}");
    assert!(differing.is_empty(), "these outputs changed: {differing:#?}");
    Ok(())
}

#[test]
fn any_number_of_threads_gives_the_same_bits() -> Result<()> {
    let mut process = own_process(|| print_digests(workloads_and_neighbours()));
    for threads in ["1", "2", "7", "64"] {
        assert_usual(|| Ok(process.env("SWRAST_THREADS", threads).run()?.stdout))?;
    }
    Ok(())
}

#[test]
fn the_paths_without_avx2_give_the_same_bits() -> Result<()> {
    let mut process = own_process(|| print_digests(workloads_and_neighbours()));
    assert_usual(|| Ok(process.env("SWRAST_AVX2", "off").run()?.stdout))
}

#[test]
fn a_cold_and_a_warm_cache_give_the_same_bits() -> Result<()> {
    let mut process = own_process(|| print_digests(workloads_and_neighbours()));
    let cache = scratch_folder("same-bits")?.join("cache");
    assert_usual(|| Ok(process.env("SWRAST_CACHE", &cache).run()?.stdout))?;
    assert!(cache.read_dir()?.next().is_some(), "the first run left the cache empty");
    assert_usual(|| Ok(process.run()?.stdout))
}

#[test]
fn another_cpu_model_gives_the_same_bits() -> Result<()> {
    let mut process = own_process(|| print_digests(workloads()));
    assert_usual(|| Ok(process.under("qemu-x86_64", &["-cpu", "EPYC"]).run()?.stdout))
}

#[test]
fn robust_buffer_access_gives_the_same_bits() -> Result<()> {
    assert_usual(|| digests(options().validation(false).robust(true), workloads_and_neighbours()))
}
