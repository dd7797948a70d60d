//! Works out the facts about one entry point that both the stage and the translation need.

pub mod edits;
pub mod flow;
mod footprint;
pub mod interface;
mod modes;
mod paths;
mod quiet_loads;
pub mod races;
mod sums;
mod usage;

use rspirv::spirv::{ExecutionModel, StorageClass};
use rustc_hash::FxHashMap;
use swrast_settings::Optimization;
use swrast_state::shader::{Shader, Stage, SubgroupSize};

use flow::Flow;
use interface::InterfaceVariable;
pub use modes::FloatRules;
use races::RaceFacts;
use sums::Sums;
pub use usage::{Usage, is_atomic, is_ray_query, is_subgroup_operation};

use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limit;
use crate::module::debug::DebugInfo;
use crate::module::layout::Placed;
use crate::module::types::{TypeId, TypeKind};
use crate::module::{Global, Id, Instruction, Meaning, Module};
use crate::policy::Storage;
use crate::reflection::{BuiltIn, Reflection};

/// Workgroup variables start on a whole vector of lanes.
const WORKGROUP_ALIGNMENT: u32 = 32;

pub struct Analysis {
    pub reflection: Reflection,
    /// The index of the entry function.
    pub function: usize,
    /// The control flow of each function that the entry point reaches.
    pub flows: Vec<Option<Flow>>,
    pub float_rules: FloatRules,
    pub usage: Usage,
    pub sums: Sums,
    /// The inputs and outputs in use.
    pub interface: Vec<InterfaceVariable>,
    /// The bytes of workgroup memory that each Workgroup variable takes.
    pub workgroup_ranges: FxHashMap<Id, std::ops::Range<u32>>,
    /// The row of the storage policy for Workgroup variables, which are either all blocks or none.
    pub workgroup_storage: Storage,
    /// The bytes that the Workgroup variables take together.
    pub workgroup_variables_size: u32,
    /// The offset in workgroup memory of the stage for cooperative matrices.
    pub matrix_stage: u32,
    /// Present if the shader makes any check.
    pub debug_info: Option<DebugInfo>,
    /// Present if the shader is checked for races.
    pub races: Option<RaceFacts>,
}

impl Analysis {
    pub fn new(module: &Module, shader: &Shader) -> Result<Self> {
        let (entry_point, interface_start) = find_entry_point(module, shader)?;
        let blame = |error: Error| error.at(entry_point.place());
        let function = module.function_index(entry_point.id(1)?).map_err(blame)?;
        let mut flows: Vec<_> = module.functions.iter().map(|_| None).collect();
        let mut usage = Usage::default();
        let reachable = reachable_functions(module, function).map_err(blame)?;
        for &index in &reachable {
            flows[index] = Some(Flow::new(module, &module.functions[index])?);
            usage.scan(module, &module.functions[index])?;
        }
        usage.uses.communication |= module.decorations.any_writable_by_others();
        let (modes, float_rules) = modes::read(module, entry_point.id(1)?, shader.stage).map_err(blame)?;
        let sums = match shader.stage {
            // The driver would follow the descriptors of the sums without asking whether they are valid. The race
            // detector has to see each addition where the shader makes it.
            Stage::Compute
                if usage.adds
                    && !shader.checks.bounds
                    && !shader.checks.races
                    && Optimization::Summing.is_enabled() =>
            {
                Sums::find(module, shader, &usage, &reachable)?
            }
            _ => Sums::default(),
        };
        // The detector follows one workgroup at a time, and so cannot follow shaders that call each other.
        let is_watched = shader.checks.races && !shader.stage.is_of_ray_pipeline();
        let races = if is_watched { RaceFacts::find(module, shader, &usage, function, &reachable)? } else { None };
        let mut analysis = Self {
            reflection: Reflection {
                modes,
                uses: usage.uses,
                writes_memory: usage.uses.side_effects,
                is_checked_for_races: races.is_some(),
                payload_size: usage.payload_size,
                summed_buffers: sums.buffers.clone(),
                memory_paths: sums.paths.clone(),
                ..Reflection::default()
            },
            function,
            flows,
            float_rules,
            usage,
            sums,
            races,
            interface: Vec::new(),
            workgroup_ranges: FxHashMap::default(),
            workgroup_storage: Storage::Workgroup,
            workgroup_variables_size: 0,
            matrix_stage: 0,
            debug_info: shader.checks.any().then(|| DebugInfo::read(module)).transpose()?,
        };
        analysis.read_interface(module, shader, entry_point.ids(interface_start)).map_err(blame)?;
        analysis.place_workgroup_variables(module).map_err(blame)?;
        analysis.measure_task_payload(module, shader.stage).map_err(blame)?;
        if shader.reproducible {
            // Each reading advances a clock that counts work.
            analysis.reflection.uses.side_effects |= analysis.usage.uses.clock;
            // Which invocation a report names depends on the order, and checked descriptors may be invalid.
            if shader.stage == Stage::Compute && !shader.checks.any() {
                analysis.reflection.footprint = footprint::find(module, shader, &analysis, &reachable)?;
            }
        }
        if shader.checks.any() {
            // A report is a side effect, so the stage runs the real invocations and no others.
            analysis.reflection.uses.side_effects = true;
            let words = interface::invocation_words(shader.stage).into_iter().flat_map(|(_, words)| words);
            analysis.reflection.inputs.extend(words);
        }
        if shader.checks.undefined {
            analysis.make_room_for_shadows(shader.stage);
        }
        analysis.plan_subgroups(module, shader);
        Ok(analysis)
    }

    /// A subgroup need only be as wide as it seems if the shader could tell, and only as wide as its workgroup.
    fn plan_subgroups(&mut self, module: &Module, shader: &Shader) {
        let Reflection { uses, modes, workgroup_memory_size, joined_size, .. } = &mut self.reflection;
        if uses.matrices {
            self.matrix_stage = workgroup_memory_size.next_multiple_of(WORKGROUP_ALIGNMENT);
            *workgroup_memory_size = self.matrix_stage + 3 * module.largest_matrix * size_of::<u32>() as u32;
        }
        if shader.stage.has_workgroups() && (uses.subgroups || uses.subgroup_barriers || *workgroup_memory_size > 0) {
            let invocations = modes.local_size.into_iter().fold(1, u32::saturating_mul);
            let needed = invocations.min(shader.subgroup_size.get()).next_power_of_two();
            *joined_size = SubgroupSize::new(needed).unwrap_or_default();
        }
    }

    /// Asks the stage for what the check for undefined values keeps outside the invocation.
    fn make_room_for_shadows(&mut self, stage: Stage) {
        self.reflection.workgroup_memory_size += 2 * self.workgroup_variables_size;
        if stage.precedes_rasterization() {
            let word = |element| interface::set_words(element, stage == Stage::TessellationControl);
            self.reflection.outputs.extend((0..BuiltIn::SetWords.maximum_words()).map(word));
        }
    }

    /// An entry point has one payload at most, so all that it names start at the same place.
    fn measure_task_payload(&mut self, module: &Module, stage: Stage) -> Result<()> {
        for &id in module.globals.iter().filter(|&&id| self.usage.is_used(id)) {
            if let Meaning::Global(Global { class: StorageClass::TaskPayloadWorkgroupEXT, pointee, .. }) =
                module.meaning(id)
            {
                let size = module.extent(Placed::new(pointee, Storage::TaskPayload.policy(stage).layout))?;
                Limit::WorkgroupBytes.check(size.into())?;
                self.reflection.task_payload_size = self.reflection.task_payload_size.max(size);
            }
        }
        Ok(())
    }

    fn place_workgroup_variables(&mut self, module: &Module) -> Result<()> {
        let used = module.globals.iter().filter_map(|&id| match module.meaning(id) {
            Meaning::Global(global @ Global { class: StorageClass::Workgroup, .. }) if self.usage.is_used(id) => {
                Some((id, global))
            }
            _ => None,
        });
        let mut variables: Vec<_> = used.collect();
        let is_block = |ty| module.decorations.of(module.ty(innermost_element(module, ty)).id).block.is_some();
        if variables.iter().any(|(_, global)| is_block(global.pointee)) {
            self.workgroup_storage = Storage::WorkgroupBlock;
        }
        let layout = self.workgroup_storage.policy(Stage::Compute).layout;
        // Blocks share their memory. With untyped pointers only those do that say so, and they come first.
        let has_blocks = self.workgroup_storage == Storage::WorkgroupBlock;
        let is_shared =
            |id| has_blocks && (!module.has_untyped_pointers || module.decorations.of(id).aliased.is_some());
        variables.sort_by_key(|&(id, _)| !is_shared(id));
        let total = &mut self.reflection.workgroup_memory_size;
        for (id, global) in variables {
            let start = if is_shared(id) { 0 } else { *total };
            let end = start + module.extent(Placed::new(global.pointee, layout))?;
            *total = end.next_multiple_of(WORKGROUP_ALIGNMENT).max(*total);
            Limit::WorkgroupBytes.check((*total).into())?;
            self.reflection.zero_workgroup_memory |= global.initializer.is_some();
            self.workgroup_ranges.insert(id, start..end);
        }
        self.workgroup_variables_size = *total;
        Ok(())
    }
}

/// What is left of a type when all outer arrays are taken off.
pub fn innermost_element(module: &Module, mut ty: TypeId) -> TypeId {
    while let TypeKind::Array { element, .. } = module.ty(ty).kind {
        ty = element;
    }
    ty
}

/// The `OpEntryPoint` for the shader, and the index of its first interface id.
fn find_entry_point<'a>(module: &Module<'a>, shader: &Shader) -> Result<(Instruction<'a>, usize)> {
    let model = match shader.stage {
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::TessellationControl => ExecutionModel::TessellationControl,
        Stage::TessellationEvaluation => ExecutionModel::TessellationEvaluation,
        Stage::Geometry => ExecutionModel::Geometry,
        Stage::Task => ExecutionModel::TaskEXT,
        Stage::Mesh => ExecutionModel::MeshEXT,
        Stage::Fragment => ExecutionModel::Fragment,
        Stage::Compute => ExecutionModel::GLCompute,
        Stage::RayGeneration => ExecutionModel::RayGenerationKHR,
        Stage::Intersection => ExecutionModel::IntersectionKHR,
        Stage::AnyHit => ExecutionModel::AnyHitKHR,
        Stage::ClosestHit => ExecutionModel::ClosestHitKHR,
        Stage::Miss => ExecutionModel::MissKHR,
        Stage::Callable => ExecutionModel::CallableKHR,
    };
    for entry_point in &module.entry_points {
        let (name, interface_start) = entry_point.string(2).map_err(|error| error.at(entry_point.place()))?;
        if name == shader.entry_point && entry_point.word(0)? == model as u32 {
            return Ok((*entry_point, interface_start));
        }
    }
    Err(ErrorKind::NoEntryPoint(shader.entry_point.clone()).into())
}

/// Walks the call graph, refusing recursion and too much growth before anything is inlined.
fn reachable_functions(module: &Module, entry: usize) -> Result<Vec<usize>> {
    #[derive(Clone, Copy)]
    enum Visit {
        Unseen,
        Open,
        InlinedSize(u64),
    }
    let mut visits = vec![Visit::Unseen; module.functions.len()];
    let mut reached = Vec::new();
    let begin = |function: usize| (function, 0, module.functions[function].size);
    let mut stack = vec![begin(entry)];
    while let Some((function, next_call, size)) = stack.last_mut() {
        visits[*function] = Visit::Open;
        let Some(&position) = module.functions[*function].calls.get(*next_call) else {
            visits[*function] = Visit::InlinedSize(*size);
            reached.push(*function);
            stack.pop();
            continue;
        };
        let call = Instruction::decode(module.words, position)?;
        let blame = |error: Error| error.at(call.place());
        let callee = call.id(0).and_then(|id| module.function_index(id)).map_err(blame)?;
        match visits[callee] {
            Visit::Unseen => stack.push(begin(callee)),
            Visit::Open => return Err(blame(Error::malformed("the call is recursive"))),
            Visit::InlinedSize(callee_size) => {
                (*next_call, *size) = (*next_call + 1, *size + callee_size);
                Limit::InlinedSize.check(*size).map_err(blame)?;
            }
        }
    }
    Ok(reached)
}
