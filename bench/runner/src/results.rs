//! Measurements, as they are saved, and the figures that follow from them.

use serde::{Deserialize, Serialize};
use swrast_workloads::Case;

/// What runs of one case on one driver gave.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Measurement {
    /// The device's name.
    pub device: String,
    /// The elapsed time of each step.
    pub wall_ms: Vec<f64>,
    /// The CPU time of each step, over all threads.
    pub cpu_ms: Vec<f64>,
    /// The process's peak resident memory.
    pub peak_mib: f64,
    /// A hash of the output.
    pub digest: String,
    /// The rays or the arithmetic operations of a step, if the job counts them.
    #[serde(default)]
    pub operations: Option<u64>,
}

impl Measurement {
    /// The median elapsed time.
    pub fn wall(&self) -> f64 {
        median(&self.wall_ms)
    }

    /// The median CPU time.
    pub fn cpu(&self) -> f64 {
        median(&self.cpu_ms)
    }

    /// The median over the turns of this elapsed time over that of `other`, which took turns with it.
    pub fn wall_over(&self, other: &Self) -> f64 {
        median(&self.wall_ms.iter().zip(&other.wall_ms).map(|(own, other)| own / other).collect::<Vec<_>>())
    }

    /// How many CPUs were at work, on average, in the median step. A change in the CPUs' speed does not affect it.
    pub fn busy_cpus(&self) -> f64 {
        median(&self.cpu_ms.iter().zip(&self.wall_ms).map(|(cpu, wall)| cpu / wall).collect::<Vec<_>>())
    }
}

/// The state of one case on one driver.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cell {
    /// It was not asked for.
    NotRun,
    /// The device lacks something.
    Unsupported(String),
    /// It crashed, hung or gave the wrong output.
    Failed(String),
    /// It ran, and its output passed.
    Measured(Measurement),
}

impl Cell {
    /// The measurement, if there is one.
    pub fn measurement(&self) -> Option<&Measurement> {
        if let Self::Measured(measurement) = self { Some(measurement) } else { None }
    }

    /// What went wrong, if anything did.
    pub fn failure(&self) -> Option<&str> {
        if let Self::Failed(reason) = self { Some(reason) } else { None }
    }

    /// Adds a further run.
    pub fn add(&mut self, run: Self) {
        match (self, run) {
            (Self::Measured(all), Self::Measured(run)) => {
                all.wall_ms.extend(run.wall_ms);
                all.cpu_ms.extend(run.cpu_ms);
                all.peak_mib = all.peak_mib.max(run.peak_mib);
            }
            (cell, run) => *cell = run,
        }
    }
}

/// A question that the benchmark answers, with a table of its own.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    /// Every workload as it is.
    Main,
    /// Other formats, address modes, blend functions, workgroup sizes and shader compilers.
    Neighbours,
    /// What robustBufferAccess costs the first driver.
    Robust,
    /// The first driver on one thread.
    Threads,
    /// The same in a process for each CPU at once, which shows what the machine itself gains from all of them.
    #[value(hide = true)]
    Copies,
    /// All threads again, in turns with those two.
    #[value(hide = true)]
    Pooled,
    /// Ten times the triangles, the draws, and a shader of each shape.
    Growth,
    /// A huge shader, and pipelines with a warm disk cache.
    Compiler,
    /// Tuned native code in place of a driver.
    Native,
}

impl Section {
    /// Whether it is one of the three measurements behind the table of threads.
    pub fn is_about_threads(self) -> bool {
        matches!(self, Self::Threads | Self::Copies | Self::Pooled)
    }
}

/// One case on every driver.
#[derive(Serialize, Deserialize)]
pub struct Row {
    /// The table that it belongs to.
    pub section: Section,
    /// The case's name.
    pub case: String,
    /// Whether the drivers' disk caches were on and warm.
    pub warm_cache: bool,
    /// One for each driver.
    pub cells: Vec<Cell>,
    /// Whether the first driver's output is a picture that no other driver was there to confirm.
    pub unchecked: bool,
}

impl Row {
    /// The case, unless the results come from a benchmark that had other workloads.
    pub fn parsed(&self) -> Option<Case> {
        self.case.parse().ok()
    }

    /// The first driver's measurement.
    pub fn subject(&self) -> Option<&Measurement> {
        self.cells[0].measurement()
    }

    /// The least `figure` among the other drivers.
    pub fn best_peer(&self, figure: fn(&Measurement) -> f64) -> Option<f64> {
        self.cells[1..].iter().filter_map(Cell::measurement).map(figure).min_by(f64::total_cmp)
    }

    /// How many times as fast as the fastest peer the first driver is, by the `time` given.
    pub fn ratio(&self, time: fn(&Measurement) -> f64) -> Option<f64> {
        Some(self.best_peer(time)? / time(self.subject()?))
    }
}

/// A driver that took part.
#[derive(Serialize, Deserialize)]
pub struct DriverInfo {
    /// The name that the tables use.
    pub name: String,
    /// The device's own name.
    pub device: String,
}

/// A whole comparison.
#[derive(Serialize, Deserialize)]
pub struct Results {
    /// The CPU's model.
    pub processor: String,
    /// How many CPUs the drivers could use.
    pub cpus: usize,
    /// The driver under test, then its peers.
    pub drivers: Vec<DriverInfo>,
    /// The cases.
    pub rows: Vec<Row>,
}

impl Results {
    /// The rows of one table.
    pub fn section(&self, section: Section) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(move |row| row.section == section)
    }

    /// The first driver's measurement of `row`'s workload with no modifier, caches off and all threads.
    pub fn baseline(&self, row: &Row) -> Option<&Measurement> {
        let workload = row.case.split('+').next()?;
        let plain = |other: &&Row| other.case == workload && !other.section.is_about_threads() && !other.warm_cache;
        self.rows.iter().find(plain)?.subject()
    }
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    if sorted.is_empty() { f64::NAN } else { sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]) }
}

/// The geometric mean, if there are values.
#[allow(clippy::disallowed_methods, reason = "the figure is only shown")]
pub fn geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<_> = values.map(f64::ln).collect();
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measured(wall_ms: &[f64]) -> Cell {
        Cell::Measured(Measurement { wall_ms: wall_ms.to_vec(), ..Measurement::default() })
    }

    #[test]
    fn the_ratio_is_against_the_fastest_peer_that_ran() {
        let cells =
            vec![measured(&[9.0, 2.0, 1.0]), measured(&[8.0]), Cell::Failed(String::new()), measured(&[4.0, 6.0])];
        let row = Row { section: Section::Main, case: "mesh".into(), warm_cache: false, cells, unchecked: false };
        assert_eq!(row.ratio(Measurement::wall), Some(2.5));
    }

    #[test]
    fn a_change_of_speed_between_turns_leaves_the_speed_up_alone() {
        let (one, two) = (measured(&[10.0, 20.0, 40.0]), measured(&[5.0, 30.0, 20.0]));
        assert_eq!(one.measurement().unwrap().wall_over(two.measurement().unwrap()), 2.0);
    }

    #[test]
    fn a_failed_run_spoils_the_cell() {
        let mut cell = measured(&[1.0]);
        cell.add(Cell::Failed("crashed".into()));
        assert_eq!(cell.failure(), Some("crashed"));
    }

    #[test]
    fn the_mean_is_geometric() {
        assert!((geometric_mean([0.5, 8.0].into_iter()).unwrap() - 2.0).abs() < 1e-12);
        assert_eq!(geometric_mean([].into_iter()), None);
    }
}
