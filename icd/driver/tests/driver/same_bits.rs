//! Small versions of the benchmark's workloads give the same bits however the driver is set to run them.

use std::hash::{DefaultHasher, Hasher};
use std::sync::OnceLock;

use swrast_workloads::{Case, Need, WORKLOADS};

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
fn digests(validation: bool, names: Vec<String>) -> Result<String> {
    let open =
        |need: Need| need.enable(options().validation(validation && validates() && need != Need::Matrices)).open();
    // Debian's validation layer is older than cooperative matrices.
    let (plain, mut lines) = (open(Need::Nothing)?, String::new());
    for name in names {
        let case: Case = format!("{name}+small").parse()?;
        let gpu = if case.workload.need == Need::Nothing { plain.clone() } else { open(case.workload.need)? };
        let mut job = case.set_up(&gpu)?;
        job.step()?;
        let mut hasher = DefaultHasher::new();
        hasher.write(&job.output().map_err(|error| error.context(name.clone()))?.bytes);
        lines += &format!("{name} {:016x}\n", hasher.finish());
    }
    Ok(lines)
}

fn print_digests(names: Vec<String>) -> Result<()> {
    digests(false, names).map(|lines| print!("{lines}"))
}

/// Compares what `run` gives with a run in this process, with the default settings and under validation.
fn assert_usual(run: impl FnOnce() -> Result<String>) -> Result<()> {
    static USUAL: OnceLock<String> = OnceLock::new();
    let usual = USUAL.get_or_init(|| digests(true, workloads_and_neighbours()).unwrap());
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
#[cfg(target_arch = "x86_64")]
fn the_paths_without_avx2_give_the_same_bits() -> Result<()> {
    use swrast_platform::InstructionSet;

    let mut process = own_process(|| print_digests(workloads_and_neighbours()));
    process.env("SWRAST_DEBUG", "asm");
    // The listings show that the two runs do differ: every routine has 256-bit registers, or none has.
    let has_avx2 = InstructionSet::detect() == Some(InstructionSet::Avx2);
    for (setting, is_wide) in [("on", has_avx2), ("off", false)] {
        let printed = process.env("SWRAST_AVX2", setting).run()?;
        let listings: Vec<_> = printed.stderr.split("machine code\n").skip(1).collect();
        assert!(listings.len() > WORKLOADS.len());
        assert!(listings.iter().all(|listing| listing.contains("vzeroupper") == is_wide));
        assert_eq!(printed.stderr.contains("ymm"), is_wide);
        assert_usual(|| Ok(printed.stdout))?;
    }
    Ok(())
}

#[test]
fn a_cold_and_a_warm_cache_give_the_same_bits() -> Result<()> {
    let mut process = own_process(|| print_digests(workloads_and_neighbours()));
    let cache = scratch_folder("same-bits")?.join("cache");
    assert_usual(|| Ok(process.env("SWRAST_CACHE", &cache).run()?.stdout))?;
    assert!(cache.read_dir()?.next().is_some(), "the first run left the cache empty");
    assert_usual(|| Ok(process.run()?.stdout))
}

/// The ARM64 model has no single-instruction atomics.
#[test]
#[cfg(target_os = "linux")]
fn another_cpu_model_gives_the_same_bits() -> Result<()> {
    // qemu's F16C flushes denormal half floats along with singles, which no CPU does. These workloads have some.
    let has_tiny_halves = |name: &str| ["deferred", "tensor"].contains(&name);
    let body = || {
        let wanted = std::env::var("TINY_HALVES")? == "true";
        print_digests(workloads().into_iter().filter(|name| has_tiny_halves(name) == wanted).collect())
    };
    let models = if cfg!(target_arch = "aarch64") { ["cortex-a57"; 2] } else { ["EPYC", "EPYC,-f16c"] };
    let mut processes = models.map(|_| own_process(body));
    assert_usual(|| {
        let runs = processes.iter_mut().zip(models).zip(["false", "true"]);
        runs.map(|((process, model), tiny)| {
            Ok(process.emulated(&["-cpu", model]).env("TINY_HALVES", tiny).run()?.stdout)
        })
        .collect()
    })
}

/// Robustness changes no code, since every access is checked anyway. Reporting the accesses that fail does.
#[test]
fn code_that_reports_accesses_out_of_bounds_gives_the_same_bits() -> Result<()> {
    let mut process = own_process(|| print_digests(workloads()));
    process.env("SWRAST_DEBUG", "ir");
    let mut calls = Vec::new();
    for setting in ["off", "on"] {
        let printed = process.env("SWRAST_CHECK_BOUNDS", setting).run()?;
        calls.push(printed.stderr.matches("Call[").count());
        assert_usual(|| Ok(printed.stdout))?;
    }
    assert!(calls[0] < calls[1], "no report was compiled: {calls:?}");
    Ok(())
}

#[test]
#[ignore = "`cargo xtask digests` runs it, so that the files of several targets can be compared"]
fn write_digests() -> Result<()> {
    let scenes = digests(false, workloads_and_neighbours())?;
    Ok(std::fs::write(std::env::var("DIGESTS")?, scenes + &crate::generated::digests()?)?)
}
