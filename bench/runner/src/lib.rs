//! The benchmark's command line. It takes CPU time, memory and affinity from Linux's kernel.

#![cfg(target_os = "linux")]

mod agreement;
mod chart;
mod compare;
mod measure;
mod plan;
mod report;
mod results;
mod scaling;
mod schedule;
mod table;
mod usage;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser};
use swrast_workloads::{MODIFIERS, SHAPE_WORKLOADS, WORKLOADS};

use crate::results::Results;

/// Runs the same workloads on several Vulkan drivers, checks their output and compares their speed.
#[derive(Parser)]
enum Command {
    /// Lists the workloads and their modifiers.
    List,
    /// Runs one case on one driver in this process, for a profiler or a debugger.
    Run(measure::Arguments),
    /// Runs cases on several drivers in turn, each run in a process of its own.
    Compare {
        #[command(flatten)]
        arguments: compare::Arguments,
        /// Saves every measurement.
        #[arg(long, value_name = "FILE")]
        json: Option<PathBuf>,
        #[command(flatten)]
        files: ReportFiles,
    },
    /// Simulates 16 and 64 cores for each graphics workload, from the times of swrast's jobs.
    Schedule {
        /// swrast's ICD manifest.
        #[arg(default_value = "swrast_icd.json")]
        manifest: PathBuf,
    },
    /// Reports on saved measurements.
    Report {
        /// The file that `compare --json` wrote.
        json: PathBuf,
        #[command(flatten)]
        files: ReportFiles,
    },
}

#[derive(Args)]
struct ReportFiles {
    /// Saves the tables, which are Markdown.
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Saves a chart of each driver's speed.
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

fn save(path: Option<&PathBuf>, contents: impl FnOnce() -> Result<String>) -> Result<()> {
    path.map_or(Ok(()), |path| fs::write(path, contents()?).with_context(|| format!("cannot write {}", path.display())))
}

fn publish(results: &Results, files: &ReportFiles) -> Result<()> {
    let tables = report::markdown(results);
    print!("{tables}");
    save(files.markdown.as_ref(), || Ok(tables))?;
    save(files.svg.as_ref(), || Ok(chart::svg(results)))?;
    let failures = results.rows.iter().filter(|row| row.cells[0].failure().is_some()).count();
    ensure!(failures == 0, "{} failed in {failures} cases", results.drivers[0].name);
    Ok(())
}

/// Does what the process's arguments ask.
pub fn run() -> Result<()> {
    match Command::parse() {
        Command::List => {
            println!("A case is a workload with any modifiers, such as game+srgb+robust.\n\nWorkloads:");
            WORKLOADS.iter().for_each(|workload| println!("  {:10} {}", workload.name, workload.description));
            println!("\nShapes, which are shaders with many:");
            SHAPE_WORKLOADS.iter().for_each(|shape| println!("  {:13} {}", shape.name, shape.description));
            println!("\nModifiers:");
            MODIFIERS.iter().for_each(|(name, description, _)| println!("  {name:10} {description}"));
            Ok(())
        }
        Command::Run(arguments) => measure::run(&arguments),
        Command::Compare { arguments, json, files } => {
            let results = compare::run(&arguments)?;
            save(json.as_ref(), || Ok(serde_json::to_string(&results)?))?;
            publish(&results, &files)
        }
        Command::Schedule { manifest } => schedule::run(&manifest),
        Command::Report { json, files } => {
            let text = fs::read(&json).with_context(|| format!("cannot read {}", json.display()))?;
            publish(&serde_json::from_slice(&text)?, &files)
        }
    }
}
