//! Runs one case on one driver in this process.

use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use swrast_client::{Driver, Gpu, Options, vk};
use swrast_workloads::{Case, Job, Timing, Unsupported};

use crate::results::{Cell, Measurement};
use crate::usage::{self, Who};

/// What to run, and how.
#[derive(clap::Args)]
pub struct Arguments {
    /// A workload with any modifiers, such as game+srgb.
    case: Case,
    /// The driver's ICD manifest.
    #[arg(default_value = "swrast_icd.json")]
    manifest: PathBuf,
    /// How long to repeat a steady workload for.
    #[arg(long, default_value_t = 1.0)]
    seconds: f64,
    /// Ends the process after this many seconds; 0 for never.
    #[arg(long, default_value_t = 0)]
    timeout: u32,
    /// Lets the driver keep compiled shaders in this folder. Without it, disk caches are off.
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// Saves the picture, if the case draws one.
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,
    /// Runs under the validation layer.
    #[arg(long)]
    validate: bool,
    /// Prints the result as JSON.
    #[arg(long)]
    json: bool,
    /// Makes a step for each line of input, and prints its times.
    #[arg(long, hide = true, requires = "json")]
    paced: bool,
}

/// The times of one step.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Step {
    /// The elapsed time.
    pub wall_ms: f64,
    /// The CPU time of all threads.
    pub cpu_ms: f64,
}

/// A line that a paced run prints.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Printed {
    /// A step is done.
    Step(Step),
    /// The run is over.
    End(Cell),
}

/// Runs the case and prints the result.
pub fn run(arguments: &Arguments) -> Result<()> {
    // SAFETY: the process has only this thread so far.
    unsafe {
        libc::alarm(arguments.timeout);
        std::env::set_var("MESA_SHADER_CACHE_DISABLE", arguments.cache.is_none().to_string());
        std::env::set_var("SWRAST_CACHE", arguments.cache.as_deref().unwrap_or("off".as_ref()));
        if let Some(folder) = &arguments.cache {
            std::env::set_var("MESA_SHADER_CACHE_DIR", folder);
        }
    }
    let measured = measure(arguments);
    if arguments.json {
        let cell = match measured {
            Ok(measurement) => Cell::Measured(measurement),
            Err(error) if error.is::<Unsupported>() => Cell::Unsupported(error.to_string()),
            Err(error) => Cell::Failed(format!("{error:#}")),
        };
        println!("{}", serde_json::to_string(&cell)?);
        return Ok(());
    }
    let measurement = measured?;
    println!(
        "{} on {}: {:.2} ms (least {:.2}), {:.2} ms of CPU, {} steps, {:.0} MiB, output {}",
        arguments.case.name,
        measurement.device,
        measurement.wall(),
        measurement.wall_ms.iter().copied().fold(f64::INFINITY, f64::min),
        measurement.cpu(),
        measurement.wall_ms.len(),
        measurement.peak_mib,
        measurement.digest,
    );
    Ok(())
}

fn open(arguments: &Arguments) -> Result<Gpu> {
    let options = Options::new(Driver::Manifest(arguments.manifest.clone()));
    let options = options.robust(arguments.case.variant.robust).validation(arguments.validate);
    let need = arguments.case.workload.need;
    need.enable(options).open().map_err(|error| match error.downcast_ref() {
        Some(&vk::Result::ERROR_EXTENSION_NOT_PRESENT) => Unsupported(format!("{need:?}")).into(),
        _ => error,
    })
}

/// The job, and the name of what runs it.
fn set_up(arguments: &Arguments) -> Result<(Box<dyn Job>, String)> {
    let case = &arguments.case;
    if case.variant.native {
        let native = case.workload.native.ok_or_else(|| Unsupported("a native version".into()))?;
        return Ok((native(&case.variant)?, "native code".into()));
    }
    let gpu = open(arguments)?;
    Ok((case.set_up(&gpu)?, gpu.name()))
}

fn measure(arguments: &Arguments) -> Result<Measurement> {
    let case = &arguments.case;
    let mut start = (Instant::now(), 0.0);
    let (mut job, device) = set_up(arguments)?;
    let timing = case.workload.timing;
    if timing == Timing::Steady {
        job.step()?;
    }

    let mut measurement = Measurement { device, operations: job.operations(), ..Measurement::default() };
    let began = Instant::now();
    while !arguments.paced || std::io::stdin().read_line(&mut String::new())? > 0 {
        if timing != Timing::Process {
            start = (Instant::now(), usage::cpu_milliseconds(Who::Process));
        }
        job.step()?;
        let wall_ms = start.0.elapsed().as_secs_f64() * 1e3;
        let cpu_ms = usage::cpu_milliseconds(Who::Process) - start.1;
        measurement.wall_ms.push(wall_ms);
        measurement.cpu_ms.push(cpu_ms);
        if arguments.paced {
            println!("{}", serde_json::to_string(&Step { wall_ms, cpu_ms })?);
        } else if timing != Timing::Steady || began.elapsed().as_secs_f64() >= arguments.seconds {
            break;
        }
    }
    measurement.peak_mib = usage::peak_mebibytes();

    let output = job.output()?;
    let mut hasher = DefaultHasher::new();
    hasher.write(&output.bytes);
    measurement.digest = format!("{:016x}", hasher.finish());
    if let (Some(path), Some(picture)) = (&arguments.png, output.picture) {
        picture.save(path)?;
    }
    Ok(measurement)
}
