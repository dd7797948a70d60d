//! Knows which command, shader and invocation made the access in a record.
//!
//! A workgroup is a run of epochs. Outside compute shaders, the lanes that run together count as one.

use std::fmt::Write as _;
use std::sync::Arc;

use swrast_ir::LANES;
use swrast_state::compute::Dispatch;
use swrast_state::races::Program;
use swrast_state::shader::Stage;

use super::record::{Epoch, Record};
use crate::Row;

/// A shader as one command runs it.
pub(super) struct Launch {
    pub program: Program,
    /// The number of the command.
    pub command: u64,
    /// The grid, in a dispatch.
    pub dispatch: Dispatch,
    /// The pipeline, as reports give it.
    pub pipeline: String,
}

/// Consecutive workgroups of one launch.
struct Stretch {
    launch: Arc<Launch>,
    first_workgroup: usize,
    /// The index in `names` of its first workgroup's first subgroup.
    first_name: usize,
}

#[derive(Default)]
pub(super) struct Roster {
    /// The first epoch of each workgroup.
    starts: Vec<Epoch>,
    stretches: Vec<Stretch>,
    /// The two numbers that identify each invocation, for the subgroups that are not of a compute shader.
    names: Vec<[Row; 2]>,
}

/// Who made an access.
#[derive(Clone, Copy)]
pub(super) struct Agent<'a> {
    pub launch: &'a Launch,
    pub workgroup: usize,
    /// The numbers that identify it in its launch.
    pub name: [u32; 3],
}

/// The subgroups whose names are kept for each workgroup.
fn named_subgroups(stage: Stage) -> usize {
    match stage {
        Stage::Compute => 0,
        Stage::TessellationControl => swrast_state::vertex::MAX_PATCH_SIZE as usize / LANES,
        Stage::Task | Stage::Mesh => swrast_state::mesh::MAX_INVOCATIONS as usize / LANES,
        _ => 1,
    }
}

impl Roster {
    pub fn bytes(&self) -> usize {
        size_of_val(self.starts.as_slice()) + size_of_val(self.names.as_slice())
    }

    /// The number that the next workgroup gets.
    pub fn next(&self) -> usize {
        self.starts.len()
    }

    /// Adds a workgroup.
    #[inline]
    pub fn add(&mut self, launch: &Arc<Launch>, start: Epoch) {
        if !self.stretches.last().is_some_and(|last| Arc::ptr_eq(&last.launch, launch)) {
            let (first_workgroup, first_name) = (self.starts.len(), self.names.len());
            self.stretches.push(Stretch { launch: launch.clone(), first_workgroup, first_name });
        }
        self.starts.push(start);
        self.names.resize(self.names.len() + named_subgroups(launch.program.stage), Default::default());
    }

    /// Takes back the last workgroup, of which no record exists. One of a dispatch stays, since its place names it.
    pub fn drop_last(&mut self) {
        let Some(last) = self.stretches.last().filter(|last| last.launch.program.stage != Stage::Compute) else {
            return;
        };
        self.names.truncate(self.names.len() - named_subgroups(last.launch.program.stage));
        self.starts.pop();
        if last.first_workgroup == self.starts.len() {
            self.stretches.pop();
        }
    }

    /// Names the invocations of a subgroup of the last workgroup, which is not of a compute shader.
    pub fn name(&mut self, stage: Stage, subgroup: usize, numbers: [Row; 2]) {
        let first = self.names.len() - named_subgroups(stage);
        self.names[first + subgroup] = numbers;
    }

    /// Who made an access.
    pub fn agent(&self, record: Record) -> Agent<'_> {
        let workgroup = match self.starts.last() {
            Some(&start) if start <= record.epoch() => self.starts.len() - 1,
            _ => self.starts.partition_point(|&start| start <= record.epoch()) - 1,
        };
        let stretch = &self.stretches[self.stretches.partition_point(|it| it.first_workgroup <= workgroup) - 1];
        let (launch, index, invocation) = (&*stretch.launch, workgroup - stretch.first_workgroup, record.invocation());
        let name = match named_subgroups(launch.program.stage) {
            0 => launch.global_id(index as u64, invocation as u32),
            subgroups => {
                let [first, second] = self.names[stretch.first_name + index * subgroups + invocation / LANES];
                [first[invocation % LANES], second[invocation % LANES], 0]
            }
        };
        Agent { launch, workgroup, name }
    }
}

impl Launch {
    /// The `GlobalInvocationId` of a lane of a workgroup. Checked dispatches run in the order of the identifiers.
    fn global_id(&self, workgroup: u64, lane: u32) -> [u32; 3] {
        let (size @ [width, height, _], [columns, rows, _]) =
            (self.program.workgroup_size, self.dispatch.count.map(u64::from));
        let workgroup = [workgroup % columns, workgroup / columns % rows, workgroup / columns / rows];
        let (x, row) = if self.program.quads {
            let (quad, across) = (lane / 4, width.div_ceil(2));
            (quad % across * 2 + lane % 2, quad / across * 2 + lane / 2 % 2)
        } else {
            (lane % width, lane / width)
        };
        let local = [x, row % height, row / height];
        [0, 1, 2].map(|axis| {
            let workgroup = self.dispatch.base[axis].wrapping_add(workgroup[axis] as u32);
            workgroup.wrapping_mul(size[axis]).wrapping_add(local[axis])
        })
    }
}

impl Agent<'_> {
    /// Whether both are one vertex or primitive of a draw. Vulkan lets a driver shade it any number of times, and a
    /// shader that writes the same things each time has no race with itself.
    pub fn is_repeat_of(&self, other: &Self) -> bool {
        let is_repeatable = !matches!(self.launch.program.stage, Stage::Compute | Stage::Fragment);
        is_repeatable && std::ptr::eq(self.launch, other.launch) && self.name == other.name
    }

    /// The invocation, as reports give it.
    pub fn invocation(&self) -> String {
        let (mut text, mut numbers) = (String::new(), self.name.iter().map(|&number| (number as i32).to_string()));
        for (label, count) in &self.launch.program.labels {
            let list = numbers.by_ref().take((*count).into()).collect::<Vec<_>>().join(", ");
            // Writing to a string cannot fail.
            let _ = if *count == 1 { write!(text, ", {label} {list}") } else { write!(text, ", {label} ({list})") };
        }
        text.split_off(2)
    }

    /// The shader and its pipeline, as reports give them.
    pub fn shader(&self) -> String {
        format!("{} shader of {}", self.launch.program.stage.name(), self.launch.pipeline)
    }
}
