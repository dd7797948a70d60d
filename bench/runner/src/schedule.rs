//! Simulates more cores than the machine has, by replaying the times of the items of the driver's parallel loops.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use swrast_workloads::{Group, WORKLOADS};

use crate::measure::Step;

/// The nanoseconds from the start of a loop until another thread takes its first item.
const WAKING: u64 = 10_000;
/// The first is not counted, since its lines come with those of the set-up.
const STEPS: usize = 4;

/// When the last item ends, if each goes to the first thread that is free.
fn makespan(items: &[u64], cores: usize) -> u64 {
    let mut free: BinaryHeap<_> = (0..cores).map(|core| Reverse(if core == 0 { 0 } else { WAKING })).collect();
    let ends = items.iter().filter_map(|item| {
        let mut first = free.peek_mut()?;
        first.0 += item;
        Some(first.0)
    });
    ends.max().unwrap_or(0)
}

/// The median over some steps of the time on one core over that on `cores`. All time outside the loops counts as serial.
fn speed_up(case: &str, manifest: &Path, cores: usize) -> Result<f64> {
    let (output, writer) = std::io::pipe()?;
    let mut child = Command::new(std::env::current_exe()?)
        .args(["run", case, "--json", "--paced"])
        .arg(manifest)
        .envs([("SWRAST_DEBUG", "loops"), ("SWRAST_THREADS", &cores.to_string())])
        .stdin(Stdio::piped())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    child.stdin.take().context("the input is a pipe")?.write_all(&[b'\n'; STEPS])?;

    let (mut saved_ms, mut ratios) = (0.0, Vec::new());
    for line in BufReader::new(output).lines() {
        let line = line?;
        if let Some(times) = line.strip_prefix("swrast: loop") {
            let items = times.split_whitespace().map(str::parse).collect::<Result<Vec<u64>, _>>()?;
            saved_ms += (items.iter().sum::<u64>() - makespan(&items, cores)) as f64 / 1e6;
        } else if let Ok(Step { wall_ms, .. }) = serde_json::from_str(&line) {
            ratios.push(wall_ms / (wall_ms - std::mem::take(&mut saved_ms)));
        }
    }
    ensure!(child.wait()?.success() && ratios.len() == STEPS, "{case} failed; `bench run` says why");
    ratios[1..].sort_by(f64::total_cmp);
    Ok(ratios[STEPS / 2])
}

/// Prints a Markdown table.
pub fn run(manifest: &Path) -> Result<()> {
    println!("| Case | 16 cores | 64 cores | 16 cores, 256x256 |\n|---|---:|---:|---:|");
    for workload in WORKLOADS.iter().filter(|workload| workload.group == Group::Graphics) {
        let (name, square) = (workload.name, format!("{}+square", workload.name));
        let (few, many) = (speed_up(name, manifest, 16)?, speed_up(name, manifest, 64)?);
        println!("| {name} | {few:.1} | {many:.1} | {:.1} |", speed_up(&square, manifest, 16)?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_go_to_the_first_free_thread_and_short_loops_wait_for_none() {
        assert_eq!(makespan(&[1000; 5], 16), 5000);
        assert_eq!(makespan(&[100_000, 50_000, 50_000, 20_000], 2), 120_000);
        assert_eq!(makespan(&[100_000; 4], 4), 100_000 + WAKING);
        assert_eq!(makespan(&[], 4), 0);
    }
}
