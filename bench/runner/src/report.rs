//! Turns results into tables.

use std::iter::once;

use swrast_workloads::Group;

use crate::results::{Cell, Measurement, Results, Row, Section, geometric_mean};
use crate::table::Table;

/// Every table that the results have rows for, then whatever went wrong.
pub fn markdown(results: &Results) -> String {
    let mut text = format!("{} CPUs of {}. Times are medians in milliseconds.\n\n", results.cpus, results.processor);
    text.extend(results.drivers.iter().map(|driver| format!("- {}: {}\n", driver.name, driver.device)));
    let tables = [
        times(results, Section::Main, "Workloads"),
        means(results),
        memory(results),
        times(results, Section::Neighbours, "Neighbours"),
        native(results),
        robustness(results),
        threads(results),
        times(results, Section::Growth, "Growth"),
        shapes(results),
        times(results, Section::Compiler, "Compiler"),
    ];
    text.extend(tables.iter().map(Table::to_string));
    let problems: String = results.rows.iter().flat_map(|row| problems(results, row)).collect();
    if problems.is_empty() { text } else { format!("{text}\n### Problems\n\n{problems}") }
}

fn figure(value: Option<f64>) -> String {
    match value {
        Some(value) if value < 10.0 => format!("{value:.2}"),
        Some(value) if value < 100.0 => format!("{value:.1}"),
        Some(value) => format!("{value:.0}"),
        None => "-".to_owned(),
    }
}

fn cell(cell: &Cell, value: fn(&Measurement) -> f64) -> String {
    match cell {
        Cell::Unsupported(_) => "unsupported".to_owned(),
        Cell::Failed(_) => "FAILED".to_owned(),
        Cell::NotRun | Cell::Measured(_) => figure(cell.measurement().map(value)),
    }
}

fn driver_names(results: &Results) -> impl Iterator<Item = &str> {
    results.drivers.iter().map(|driver| driver.name.as_str())
}

/// The first driver's time over its time on the plain workload.
fn relative_time(results: &Results, row: &Row) -> Option<f64> {
    Some(row.subject()?.wall() / results.baseline(row)?.wall())
}

fn times(results: &Results, section: Section, title: &str) -> Table {
    let own_cpu = format!("{} CPU", results.drivers[0].name);
    let relative = (section != Section::Main).then_some("Time over plain");
    let heading = once("Case").chain(driver_names(results)).chain(["Ratio", &own_cpu, "CPU ratio"]).chain(relative);
    let mut table = Table::new(title, heading);
    for row in results.section(section).filter(|row| !is_shape(row)) {
        let name = if row.warm_cache { format!("{}, warm cache", row.case) } else { row.case.clone() };
        let figures = [row.ratio(Measurement::wall), row.subject().map(Measurement::cpu), row.ratio(Measurement::cpu)];
        let figures = figures.into_iter().chain(relative.map(|_| relative_time(results, row))).map(figure);
        table.add(once(name).chain(row.cells.iter().map(|each| cell(each, Measurement::wall))).chain(figures));
    }
    table
}

fn is_shape(row: &Row) -> bool {
    row.parsed().is_some_and(|case| case.workload.group == Group::Shape)
}

/// What each shape costs, and how many times that is the cost of a tenth of it.
fn shapes(results: &Results) -> Table {
    let heading = ["Case", "CPU time", "Over a tenth", "Peak MiB", "Over a tenth"];
    let mut table = Table::new("Growth of compilation", heading);
    for row in results.section(Section::Growth).filter(|row| is_shape(row)) {
        let name = format!("{}+tenth", row.case);
        let Some(tenth) = results.section(Section::Growth).find(|other| other.case == name) else { continue };
        let columns = |cost: fn(&Measurement) -> f64| {
            let growth = row.subject().zip(tenth.subject()).map(|(whole, tenth)| cost(whole) / cost(tenth));
            [cell(&row.cells[0], cost), figure(growth)]
        };
        table.add(once(row.case.clone()).chain(columns(Measurement::cpu)).chain(columns(|run| run.peak_mib)));
    }
    table
}

fn means(results: &Results) -> Table {
    let heading = ["Group", "Geometric mean", "Least", "Mean by CPU time", "Workloads"];
    let mut table = Table::new("Speed over that of the faster peer", heading);
    for group in [Group::Graphics, Group::Compute, Group::Latency, Group::Modern] {
        let in_group = |row: &&Row| row.parsed().is_some_and(|case| case.workload.group == group);
        let rows: Vec<_> = results.section(Section::Main).filter(in_group).collect();
        let ratios = |time| rows.iter().filter_map(move |row| row.ratio(time));
        if let Some(mean) = geometric_mean(ratios(Measurement::wall)) {
            let figures = [
                Some(mean),
                ratios(Measurement::wall).min_by(f64::total_cmp),
                geometric_mean(ratios(Measurement::cpu)),
            ];
            let counted = format!("{} of {}", ratios(Measurement::wall).count(), rows.len());
            table.add(once(format!("{group:?}")).chain(figures.map(figure)).chain([counted]));
        }
    }
    table
}

fn memory(results: &Results) -> Table {
    let peak = |measurement: &Measurement| measurement.peak_mib;
    let mut table =
        Table::new("Peak memory in MiB", once("Case").chain(driver_names(results)).chain(["Over the leaner peer"]));
    for row in results.section(Section::Main) {
        let relative = row.subject().zip(row.best_peer(peak)).map(|(own, leanest)| own.peak_mib / leanest);
        table
            .add(once(row.case.clone()).chain(row.cells.iter().map(|each| cell(each, peak))).chain([figure(relative)]));
    }
    table
}

fn native(results: &Results) -> Table {
    let own = &results.drivers[0].name;
    let heading = ["Case", own, "Native", "Times slower", "Millions a second", "Native millions"];
    let (mut table, mut kernels) = (Table::new("Beside native code", heading), Vec::new());
    for row in results.section(Section::Native) {
        let (driver, slowdown) = (results.baseline(row), relative_time(results, row).map(f64::recip));
        let rate = |run: Option<&Measurement>| Some(row.subject()?.operations? as f64 / run?.wall() / 1e3);
        let times = [figure(driver.map(Measurement::wall)), cell(&row.cells[0], Measurement::wall)];
        let name = row.case.trim_end_matches("+native").to_owned();
        table.add(once(name).chain(times).chain([slowdown, rate(driver), rate(row.subject())].map(figure)));
        kernels.extend(slowdown.filter(|_| row.parsed().is_some_and(|case| case.workload.group == Group::Compute)));
    }
    if let Some(mean) = geometric_mean(kernels.into_iter()) {
        table.add(["Geometric mean of Compute", "", "", &figure(Some(mean)), "", ""].map(str::to_owned));
    }
    table
}

fn robustness(results: &Results) -> Table {
    let mut table = Table::new("robustBufferAccess", ["Case", "Time", "Time over plain"]);
    for row in results.section(Section::Robust) {
        table.add([row.case.clone(), cell(&row.cells[0], Measurement::wall), figure(relative_time(results, row))]);
    }
    if let Some(mean) = geometric_mean(results.section(Section::Robust).filter_map(|row| relative_time(results, row))) {
        table.add(["Geometric mean".to_owned(), String::new(), figure(Some(mean))]);
    }
    table
}

/// The share of the work that is serial, by Amdahl's law, if `busy` of the CPUs are at work on average.
fn serial_share(busy: f64, cpus: f64) -> f64 {
    ((cpus / busy - 1.0) / (cpus - 1.0)).max(0.0)
}

fn threads(results: &Results) -> Table {
    let (all, cpus) = (format!("{} threads", results.cpus), results.cpus as f64);
    let mut table = Table::new("Threads", ["Case", "1 thread", &all, "Speed-up", "The machine's", "Serial share, %"]);
    for row in results.section(Section::Threads) {
        let bound = row.parsed().is_some_and(|case| case.workload.memory_bound);
        let name = if bound { format!("{} (memory-bound)", row.case) } else { row.case.clone() };
        let beside = |section| results.section(section).find(|other| other.case == row.case).and_then(Row::subject);
        let pooled = beside(Section::Pooled);
        // Saved results may lack that measurement. Their times are then not in turns, and do not pair up.
        let speed_up = |other: Option<&Measurement>| {
            let (alone, other) = row.subject().zip(other)?;
            Some(if pooled.is_some() { alone.wall_over(other) } else { alone.wall() / other.wall() })
        };
        let (parallel, machine) = (pooled.or(results.baseline(row)), speed_up(beside(Section::Copies)));
        let serial = parallel.filter(|_| results.cpus > 1).map(|run| 100.0 * serial_share(run.busy_cpus(), cpus));
        let figures =
            [parallel.map(Measurement::wall), speed_up(parallel), machine.map(|each| cpus * each), serial].map(figure);
        table.add([name, cell(&row.cells[0], Measurement::wall)].into_iter().chain(figures));
    }
    table
}

fn problems<'a>(results: &'a Results, row: &'a Row) -> impl Iterator<Item = String> + 'a {
    let failures = (driver_names(results).zip(&row.cells))
        .filter_map(|(driver, cell)| Some(format!("- {} on {driver}: {}\n", row.case, cell.failure()?.trim())));
    failures.chain(row.unchecked.then(|| format!("- {}: no peer drew the picture, so it is unchecked\n", row.case)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_serial_share_follows_amdahls_law() {
        let speedup = 1.0 / (0.2 + 0.8 / 8.0);
        assert!((serial_share(speedup, 8.0) - 0.2).abs() < 1e-12);
    }
}
