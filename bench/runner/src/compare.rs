//! Runs trials on several drivers, interleaved, and checks the outputs against each other.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::time::Instant;

use anyhow::{Result, ensure};
use swrast_client::Picture;
use swrast_workloads::{Case, Timing};

use crate::agreement::Difference;
use crate::plan::{self, Trial};
use crate::results::{Cell, DriverInfo, Results, Row, Section};
use crate::scaling::{self, Turns};
use crate::usage::{self, Who};

/// A driver on the command line.
#[derive(Clone)]
struct Contender {
    name: String,
    manifest: PathBuf,
}

impl FromStr for Contender {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, manifest) = text.split_once('=').map_or((None, text), |(name, manifest)| (Some(name), manifest));
        let manifest = PathBuf::from(manifest);
        ensure!(manifest.is_file(), "no manifest at {}", manifest.display());
        let stem = manifest.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Self { name: name.unwrap_or(&stem).to_owned(), manifest })
    }
}

/// What to compare.
#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The driver under test, then its peers.
    #[arg(required = true, value_name = "[NAME=]MANIFEST")]
    drivers: Vec<Contender>,
    /// Runs only these workloads, or cases such as game+srgb.
    #[arg(long, value_delimiter = ',', value_name = "CASES")]
    only: Vec<Case>,
    /// The tables to make.
    #[arg(long, value_delimiter = ',', default_value = "main,neighbours,robust,compiler,native")]
    sections: Vec<Section>,
    /// Makes every table.
    #[arg(long, conflicts_with_all = ["sections", "quick"])]
    all: bool,
    /// Makes the main table alone, from one round.
    #[arg(long, conflicts_with_all = ["sections", "rounds"])]
    quick: bool,
    /// How often to go through the cases. Neighbours and growth run in every third round.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// How long each process repeats a steady workload for.
    #[arg(long, default_value_t = 0.25)]
    seconds: f64,
    /// How many seconds a process may take.
    #[arg(long, default_value_t = 120)]
    timeout: u32,
    /// Keeps every driver's pictures in this folder.
    #[arg(long, value_name = "FOLDER")]
    pictures: Option<PathBuf>,
}

struct Comparison<'a> {
    arguments: &'a Arguments,
    scratch: tempfile::TempDir,
}

/// Runs the comparison, with its progress on standard error.
pub fn run(arguments: &Arguments) -> Result<Results> {
    let (sections, rounds) = match (arguments.all, arguments.quick) {
        (true, _) => (<Section as clap::ValueEnum>::value_variants(), arguments.rounds),
        (_, true) => (&[Section::Main][..], 1),
        _ => (&arguments.sections[..], arguments.rounds),
    };
    if let Some(folder) = &arguments.pictures {
        std::fs::create_dir_all(folder)?;
    }
    let comparison = Comparison { arguments, scratch: tempfile::tempdir()? };
    let trials = plan::trials(sections, &arguments.only)?;
    let row = |trial: &Trial| Row {
        section: trial.section,
        case: trial.case.name.clone(),
        warm_cache: trial.warm_cache,
        cells: vec![Cell::NotRun; arguments.drivers.len()],
        unchecked: false,
    };
    let mut rows: Vec<_> = trials.iter().map(row).collect();
    for round in 0..rounds {
        eprint!("round {} of {rounds}:", round + 1);
        for (index, trial) in trials.iter().enumerate().filter(|(_, trial)| trial.processes(round) > 0) {
            eprint!(" {}", trial.case.name);
            match trial.section {
                Section::Threads => comparison.run_in_turns(trial, &mut rows),
                _ => comparison.run_trial(trial, round, &mut rows[index])?,
            }
        }
        eprintln!();
    }

    let device = |index: usize| rows.iter().find_map(|row| Some(row.cells[index].measurement()?.device.clone()));
    let drivers = arguments.drivers.iter().enumerate();
    let drivers = drivers
        .map(|(index, driver)| DriverInfo { name: driver.name.clone(), device: device(index).unwrap_or_default() });
    let cpus = std::thread::available_parallelism()?.get();
    let mut results = Results { processor: usage::processor(), cpus, drivers: drivers.collect(), rows };
    check_against_baselines(&mut results);
    Ok(results)
}

/// Threads and robustness must not change a bit of the output.
fn check_against_baselines(results: &mut Results) {
    for index in 0..results.rows.len() {
        let row = &results.rows[index];
        let (Section::Robust | Section::Threads | Section::Copies | Section::Pooled, Some(own), Some(baseline)) =
            (row.section, row.subject(), results.baseline(row))
        else {
            continue;
        };
        let same = own.digest == baseline.digest;
        let row = &mut results.rows[index];
        row.unchecked = false;
        if !same {
            row.cells[0] = Cell::Failed("the output differs from that of the plain run".to_owned());
        }
    }
}

impl Comparison<'_> {
    fn run_trial(&self, trial: &Trial, round: u32, row: &mut Row) -> Result<()> {
        let drivers = if trial.has_peers() { self.arguments.drivers.len() } else { 1 };
        for _ in 0..trial.processes(round) {
            // The drivers take turns at going first, so that none always follows the same one.
            for driver in (0..drivers).map(|turn| (turn + round as usize) % drivers) {
                let cell = &mut row.cells[driver];
                let first = matches!(cell, Cell::NotRun);
                // A first process fills the disk cache, and compiles the GLSL that a timed process would wait for.
                if first && (trial.warm_cache || trial.case.workload.timing == Timing::Process) {
                    self.run_process(trial, driver, false)?;
                }
                if first || cell.measurement().is_some() {
                    cell.add(self.run_process(trial, driver, first)?);
                }
            }
        }
        match (round, trial.section) {
            (0, Section::Native) => self.check_native_picture(trial, row),
            (0, _) => self.check_pictures(trial, row, drivers),
            _ => Ok(()),
        }
    }

    /// Native code fails if its picture is unlike the first driver's.
    fn check_native_picture(&self, trial: &Trial, row: &mut Row) -> Result<()> {
        let plain = Trial { section: Section::Main, case: trial.case.workload.name.parse()?, warm_cache: false };
        let [own, drivers] = [trial, &plain].map(|trial| self.picture_path(trial, 0));
        if own.exists() && drivers.exists() {
            let difference = Difference::between(&Picture::load(&own)?, &Picture::load(&drivers)?);
            if !difference.is_small() {
                row.cells[0] = Cell::Failed(format!("the picture differs from the driver's ({difference})"));
            }
        }
        Ok(())
    }

    fn picture_path(&self, trial: &Trial, driver: usize) -> PathBuf {
        let folder = self.arguments.pictures.as_deref().unwrap_or(self.scratch.path());
        folder.join(format!("{}.{driver}.{}.png", trial.case.name, self.arguments.drivers[driver].name))
    }

    fn command(&self, trial: &Trial, driver: usize) -> Result<Command> {
        let Arguments { seconds, timeout, drivers, .. } = self.arguments;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["run", &trial.case.name]).arg(&drivers[driver].manifest).stdin(Stdio::null());
        command.args(["--json", &format!("--seconds={seconds}"), &format!("--timeout={timeout}")]);
        Ok(command)
    }

    /// Adds a round to the rows of a case that are about threads.
    fn run_in_turns(&self, trial: &Trial, rows: &mut [Row]) {
        let Turns { alone, copies, pooled } = scaling::take_turns(|| self.command(trial, 0), self.arguments.seconds);
        for (section, cell) in [(Section::Threads, alone), (Section::Copies, copies), (Section::Pooled, pooled)] {
            let own = |row: &&mut Row| row.section == section && row.case == trial.case.name;
            if let Some(row) = rows.iter_mut().find(own).filter(|row| row.cells[0].failure().is_none()) {
                row.cells[0].add(cell);
            }
        }
    }

    fn run_process(&self, trial: &Trial, driver: usize, save_picture: bool) -> Result<Cell> {
        let mut command = self.command(trial, driver)?;
        if save_picture {
            command.arg("--png").arg(self.picture_path(trial, driver));
        }
        if trial.warm_cache {
            command.arg("--cache").arg(self.scratch.path().join(format!("cache-{driver}")));
        }

        let (start, cpu_before) = (Instant::now(), usage::cpu_milliseconds(Who::Children));
        let output = command.output()?;
        let (wall, cpu) = (start.elapsed().as_secs_f64() * 1e3, usage::cpu_milliseconds(Who::Children) - cpu_before);
        if output.status.signal() == Some(libc::SIGALRM) {
            return Ok(Cell::Failed(format!("not finished after {} s", self.arguments.timeout)));
        }
        let said = String::from_utf8_lossy(&output.stderr).trim().replace('\n', " ");
        let printed = String::from_utf8_lossy(&output.stdout);
        Ok(match printed.lines().last().map(serde_json::from_str) {
            Some(Ok(Cell::Failed(reason))) => Cell::Failed(format!("{reason} {said}")),
            Some(Ok(mut cell)) if output.status.success() => {
                if let (Cell::Measured(measurement), Timing::Process) = (&mut cell, trial.case.workload.timing) {
                    (measurement.wall_ms, measurement.cpu_ms) = (vec![wall], vec![cpu]);
                }
                cell
            }
            _ => Cell::Failed(format!("{} {said}", output.status)),
        })
    }

    /// The first driver fails if its picture is like that of no peer.
    fn check_pictures(&self, trial: &Trial, row: &mut Row, drivers: usize) -> Result<()> {
        let load = |driver: usize| {
            let path = self.picture_path(trial, driver);
            (row.cells[driver].measurement().is_some() && path.exists()).then(|| Picture::load(&path)).transpose()
        };
        let Some(own) = load(0)? else { return Ok(()) };
        let mut differences = Vec::new();
        for driver in 1..drivers {
            differences.extend(load(driver)?.map(|picture| (driver, Difference::between(&own, &picture))));
        }
        row.unchecked = differences.is_empty();
        if !row.unchecked && !differences.iter().any(|(_, difference)| difference.is_small()) {
            let describe =
                |&(driver, difference): &(usize, _)| format!("{} ({difference})", self.arguments.drivers[driver].name);
            let peers: Vec<_> = differences.iter().map(describe).collect();
            row.cells[0] = Cell::Failed(format!("the picture differs from that of {}", peers.join(" and ")));
        }
        Ok(())
    }
}
