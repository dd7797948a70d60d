//! Which cases each section runs, on which drivers and how often.

use anyhow::Result;
use swrast_workloads::{Case, Group, SHAPE_WORKLOADS, Timing, WORKLOADS};

use crate::results::Section;

/// A case with the conditions that it runs under.
pub struct Trial {
    /// The table that it belongs to.
    pub section: Section,
    /// The case.
    pub case: Case,
    /// Whether the drivers' disk caches are on and warm.
    pub warm_cache: bool,
}

impl Trial {
    /// Whether the peers run it too.
    pub fn has_peers(&self) -> bool {
        !matches!(self.section, Section::Robust | Section::Native)
            && !self.section.is_about_threads()
            && !matches!(self.case.workload.group, Group::Compiler | Group::Shape)
    }

    /// How many processes each driver gets in a round, which is counted from 0.
    pub fn processes(&self, round: u32) -> u32 {
        match (self.section, self.case.workload.timing) {
            (Section::Neighbours | Section::Growth, _) => u32::from(round.is_multiple_of(3)),
            // The trial on one thread measures these too.
            (Section::Copies | Section::Pooled, _) => 0,
            (_, Timing::Process) => 5,
            _ => 1,
        }
    }
}

/// The trials of `sections`, for the workloads or cases that are `wanted`, or for all if none is.
pub fn trials(sections: &[Section], wanted: &[Case]) -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for workload in &WORKLOADS {
        let named: Vec<_> = wanted.iter().filter(|case| case.workload.name == workload.name).collect();
        let mut add = |section, modifier: &str, warm_cache| {
            let chosen = wanted.is_empty() || named.iter().any(|case| case.name == workload.name);
            let table = if Section::is_about_threads(section) { Section::Threads } else { section };
            // Native code is compared with the plain run.
            let is_baseline =
                section == Section::Main && workload.native.is_some() && sections.contains(&Section::Native);
            if chosen && (sections.contains(&table) || is_baseline) {
                let case = format!("{}+{modifier}", workload.name).trim_end_matches('+').parse()?;
                trials.push(Trial { section, case, warm_cache });
            }
            anyhow::Ok(())
        };
        add(if workload.group == Group::Compiler { Section::Compiler } else { Section::Main }, "", false)?;
        if workload.native.is_some() {
            add(Section::Native, "native", false)?;
        }
        if matches!(workload.group, Group::Graphics | Group::Compute) {
            add(Section::Threads, "", false)?;
            add(Section::Copies, "", false)?;
            add(Section::Pooled, "", false)?;
            add(Section::Robust, "robust", false)?;
        }
        workload.neighbours.iter().try_for_each(|neighbour| add(Section::Neighbours, neighbour, false))?;
        match workload.name {
            "mesh" | "ui" => add(Section::Growth, "x10", false)?,
            "shader" => add(Section::Growth, "tenth", false)?,
            "pipelines" => add(Section::Compiler, "", true)?,
            _ => {}
        }
        let modified = named.into_iter().filter(|case| case.name != workload.name);
        trials.extend(modified.map(|case| Trial {
            section: Section::Neighbours,
            case: case.clone(),
            warm_cache: false,
        }));
    }
    if sections.contains(&Section::Growth) {
        trials.extend(shape_trials(wanted)?);
    }
    Ok(trials)
}

/// Each form of each shape that is `wanted`, at a hundredth of its size, at a tenth and in full.
fn shape_trials(wanted: &[Case]) -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for shape in &*SHAPE_WORKLOADS {
        let forms = shape.neighbours.iter().map(|modifier| format!("{}+{modifier}", shape.name));
        for form in [shape.name.to_owned()].into_iter().chain(forms) {
            if wanted.is_empty() || wanted.iter().any(|case| case.name == shape.name || case.name == form) {
                for name in [format!("{form}+tenth+tenth"), format!("{form}+tenth"), form] {
                    trials.push(Trial { section: Section::Growth, case: name.parse()?, warm_cache: false });
                }
            }
        }
    }
    Ok(trials)
}
