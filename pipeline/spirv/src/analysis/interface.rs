//! Assigns each word of the input and output variables to a location or built-in.

use rspirv::spirv::{self, StorageClass};
use rustc_hash::FxHashSet;
use swrast_state::shader::{Shader, Stage};
use swrast_state::vertex::MAX_LOCATIONS;

use super::{Analysis, Usage, innermost_element};
use crate::error::{Error, Result};
use crate::limits::Limit;
use crate::module::decorations::Decorations;
use crate::module::types::{Scalar, ScalarKind, TypeId, TypeKind};
use crate::module::{Id, Meaning, Module};
use crate::reflection::*;

/// No valid variable has more words than all locations and built-ins together.
const MAX_VARIABLE_WORDS: u32 = 256;
/// No valid entry point has more variables, or more words on one side of its interface.
const MAX_INTERFACE_SIZE: usize = 512;
/// Vertex streams and transform feedback buffers are numbered below this.
pub const STREAMS: u32 = 4;

/// Where a word of an interface variable comes from or goes.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    Stage(InterfaceWord),
    /// An element of a built-in that the front end computes.
    Computed(spirv::BuiltIn, u32),
    /// Nowhere: it reads as zero.
    Absent,
}

pub struct InterfaceVariable {
    pub id: Id,
    pub is_output: bool,
    /// Whether the outermost array selects a vertex.
    pub per_vertex: bool,
    /// The variable's type, without that array.
    pub ty: TypeId,
    pub scalars: Vec<Scalar>,
    /// The words of `ty` in the interleaved layout.
    pub words: Vec<Source>,
}

impl Analysis {
    pub(super) fn read_interface(
        &mut self,
        module: &Module,
        shader: &Shader,
        listed: impl Iterator<Item = Id>,
    ) -> Result<()> {
        let listed: FxHashSet<Id> = listed.collect();
        for &id in &module.globals {
            let Meaning::Global(global) = module.meaning(id) else { continue };
            let is_output = global.class == StorageClass::Output;
            if !is_output && global.class != StorageClass::Input {
                continue;
            }
            let decorations = module.decorations.of(id);
            let is_listed = listed.contains(&id);
            let initialized = is_listed && global.initializer.is_some();
            let captures = is_listed && is_output && self.reflection.modes.transform_feedback;
            if is_listed && !is_output && shader.stage == Stage::Fragment {
                self.reflection.uses.sample_shading |= runs_per_sample(decorations);
            }
            // The next stage may read a location that is declared and never written. It must find zero there.
            let fills_records =
                matches!(shader.stage, Stage::Vertex | Stage::TessellationEvaluation | Stage::Geometry | Stage::Mesh);
            let is_passed_on = is_listed && is_output && fills_records && decorations.location.is_some();
            let is_used = self.usage.is_used(id) || initialized || is_passed_on;
            if !is_used && !captures {
                continue;
            }
            let vertex_type = per_vertex_type(module, shader.stage, is_output, decorations, global.pointee);
            let ty = vertex_type.unwrap_or(global.pointee);
            if module.ty(ty).size.words > MAX_VARIABLE_WORDS {
                return Err(Limit::InterfaceLocations.into());
            }
            let mut walk = Walk {
                module,
                shader,
                usage: &self.usage,
                variable: InterfaceVariable {
                    id,
                    is_output,
                    per_vertex: vertex_type.is_some(),
                    ty,
                    scalars: module.scalars(ty)?,
                    words: Vec::new(),
                },
                captures,
                location: decorations.location,
                element: 0,
            };
            walk.object(ty, decorations, is_used)?;
            let variable = walk.variable;
            self.publish(&variable, shader.stage)?;
            self.interface.push(variable);
        }
        Ok(())
    }

    fn publish(&mut self, variable: &InterfaceVariable, stage: Stage) -> Result<()> {
        let Reflection { inputs, outputs, uses, .. } = &mut self.reflection;
        let words = if variable.is_output { outputs } else { inputs };
        for source in &variable.words {
            match *source {
                Source::Stage(word) => {
                    uses.sample_shading |=
                        stage == Stage::Fragment && !variable.is_output && word.sampling == Sampling::Sample;
                    uses.subgroups |= matches!(word.slot, Slot::BuiltIn { built_in: BuiltIn::SubgroupId, .. });
                    words.push(word);
                }
                Source::Computed(built_in, _) => uses.subgroups |= is_subgroup_built_in(built_in),
                Source::Absent => {}
            }
        }
        if words.len().max(self.interface.len()) > MAX_INTERFACE_SIZE {
            return Err(Limit::InterfaceLocations.into());
        }
        Ok(())
    }
}

/// The inputs by which a report identifies an invocation, with their labels.
pub fn invocation_words(stage: Stage) -> Vec<(&'static str, Vec<InterfaceWord>)> {
    let built_ins: &[_] = match stage {
        Stage::Vertex => &[("vertex", BuiltIn::VertexIndex, 1), ("instance", BuiltIn::InstanceIndex, 1)],
        Stage::TessellationControl | Stage::Geometry => {
            &[("primitive", BuiltIn::PrimitiveId, 1), ("invocation", BuiltIn::InvocationId, 1)]
        }
        Stage::TessellationEvaluation => &[("primitive", BuiltIn::PrimitiveId, 1)],
        Stage::Fragment => &[("pixel", BuiltIn::FragCoord, 2)],
        Stage::Task | Stage::Mesh | Stage::Compute => &[("invocation", BuiltIn::GlobalInvocationId, 3)],
        _ => &[("launch", BuiltIn::GlobalInvocationId, 3)],
    };
    built_ins
        .iter()
        .map(|&(label, built_in, count)| (label, (0..count).map(|element| built_in_word(built_in, element)).collect()))
        .collect()
}

/// One word of [`BuiltIn::SetWords`].
pub fn set_words(element: u32, per_vertex: bool) -> InterfaceWord {
    InterfaceWord { per_vertex, ..built_in_word(BuiltIn::SetWords, element) }
}

/// The bit of [`BuiltIn::SetWords`] that stands for an output, if any does.
pub fn set_word_bit(slot: Slot) -> Option<u32> {
    match slot {
        Slot::Location { location, component } => Some(4 * location + component),
        Slot::BuiltIn { built_in: BuiltIn::Position, element } => Some(4 * MAX_LOCATIONS + element),
        Slot::BuiltIn { .. } => None,
    }
}

pub fn built_in_word(built_in: BuiltIn, element: u32) -> InterfaceWord {
    InterfaceWord {
        slot: Slot::BuiltIn { built_in, element },
        kind: if built_in == BuiltIn::FragCoord { WordKind::Float } else { WordKind::Signed },
        bits: 32,
        per_vertex: false,
        per_primitive: false,
        patch: false,
        interpolation: Interpolation::Flat,
        sampling: Sampling::Center,
        index: 0,
        stream: 0,
        capture: None,
    }
}

fn runs_per_sample(decorations: &Decorations) -> bool {
    decorations.sampling == Some(Sampling::Sample)
        || matches!(decorations.built_in, Some(spirv::BuiltIn::SampleId | spirv::BuiltIn::SamplePosition))
}

/// The element type of a variable whose outermost array selects a vertex.
fn per_vertex_type(
    module: &Module,
    stage: Stage,
    is_output: bool,
    decorations: &Decorations,
    ty: TypeId,
) -> Option<TypeId> {
    use spirv::BuiltIn::*;
    let TypeKind::Array { element, .. } = module.ty(ty).kind else { return None };
    let first_member = module.decorations.of_member(module.ty(innermost_element(module, ty)).id, 0);
    let has_vertices = match stage {
        Stage::Mesh => return is_output.then_some(element),
        Stage::Fragment => !is_output && decorations.per_vertex.or(first_member.per_vertex).is_some(),
        Stage::TessellationControl => true,
        Stage::TessellationEvaluation | Stage::Geometry => !is_output,
        _ => false,
    };
    let belongs_to_vertex =
        matches!(decorations.built_in, None | Some(Position | PointSize | ClipDistance | CullDistance));
    (has_vertices && belongs_to_vertex && decorations.patch.or(first_member.patch).is_none()).then_some(element)
}

/// The state of the walk over one variable.
struct Walk<'a> {
    module: &'a Module<'a>,
    shader: &'a Shader,
    usage: &'a Usage,
    variable: InterfaceVariable,
    captures: bool,
    /// The next free location.
    location: Option<u32>,
    /// The next element of the current built-in.
    element: u32,
}

impl Walk<'_> {
    /// Adds the words of an object. `decorations` holds what it inherits, with `offset` moved to its own start.
    fn object(&mut self, ty: TypeId, decorations: &Decorations, used: bool) -> Result<()> {
        let module = self.module;
        module.spend(1)?;
        let moved = |bytes: u32| decorations.offset.map(|offset| offset.saturating_add(bytes));
        match module.ty(ty).kind {
            TypeKind::Scalar(scalar) => self.vector(scalar, 1, decorations, used),
            TypeKind::Vector { scalar, count, .. } => self.vector(scalar, count, decorations, used),
            TypeKind::Matrix { column: element, columns: length, .. }
            | TypeKind::Array { element, length: Some(length), .. } => (0..length).try_for_each(|index| {
                let mut inherited = *decorations;
                if module.decorations.of(module.ty(element).id).block.is_some() {
                    // Each block of an array is captured in a buffer of its own.
                    let buffer =
                        decorations.xfb_buffer.or(module.decorations.of_member(module.ty(element).id, 0).xfb_buffer);
                    inherited.xfb_buffer = buffer.map(|buffer| buffer.saturating_add(index));
                } else {
                    inherited.offset = moved(index * module.ty(element).size.bytes);
                }
                self.object(element, &inherited, used)
            }),
            TypeKind::Struct(ref members) => (0..).zip(members).try_for_each(|(index, member)| {
                let own = module.decorations.of_member(module.ty(ty).id, index);
                let mut inherited = own.or(&Decorations { offset: moved(member.start.bytes), ..*decorations });
                inherited.xfb_buffer = decorations.xfb_buffer.or(own.xfb_buffer);
                self.location = own.location.or(self.location);
                self.element = 0;
                let initialized =
                    matches!(module.meaning(self.variable.id), Meaning::Global(it) if it.initializer.is_some());
                let member_used =
                    own.built_in.is_none() || initialized || self.usage.is_member_used(self.variable.id, index);
                self.object(member.ty, &inherited, used && member_used)
            }),
            _ => Err(Error::bad_id(module.ty(ty).id.0, "a type that a stage interface can hold")),
        }
    }

    fn vector(&mut self, scalar: Scalar, count: u32, decorations: &Decorations, used: bool) -> Result<()> {
        let words = count * scalar.bytes().div_ceil(4);
        let first = decorations.component.unwrap_or(0).min(3);
        for index in 0..words {
            let capture = self.capture(decorations, index * scalar.bytes().min(4))?;
            let element = self.element + index;
            let slot = match decorations.built_in {
                _ if !used && capture.is_none() => Err(Source::Absent),
                Some(spirv::BuiltIn::ViewIndex) if self.shader.view_index_from_device_index => Err(Source::Absent),
                Some(built_in) if self.shader.stage.is_of_ray_pipeline() => Err(Source::Computed(built_in, element)),
                Some(built_in) => match stage_built_in(built_in) {
                    Some(built_in) if element < built_in.maximum_words() => Ok(Slot::BuiltIn { built_in, element }),
                    Some(_) => Err(Source::Absent),
                    None => Err(Source::Computed(built_in, element)),
                },
                None => {
                    let base = self.location.ok_or_else(|| Error::bad_id(self.variable.id.0, "given a Location"))?;
                    let location = base.saturating_add((first + index) / 4);
                    Limit::InterfaceLocations.check(u64::from(location) + 1)?;
                    Ok(Slot::Location { location, component: (first + index) % 4 })
                }
            };
            let source =
                slot.map_or_else(|other| other, |slot| Source::Stage(self.word(slot, scalar, decorations, capture)));
            self.variable.words.push(source);
        }
        self.element += words;
        self.location = self.location.map(|location| location.saturating_add((first + words).div_ceil(4)));
        Ok(())
    }

    fn capture(&self, decorations: &Decorations, bytes: u32) -> Result<Option<Capture>> {
        if decorations.stream.is_some_and(|stream| stream >= STREAMS) {
            return Err(Error::unsupported("this vertex stream"));
        }
        let (true, Some(buffer), Some(offset)) = (self.captures, decorations.xfb_buffer, decorations.offset) else {
            return Ok(None);
        };
        if buffer >= STREAMS {
            return Err(Error::unsupported("this transform feedback buffer"));
        }
        Ok(Some(Capture { buffer, stride: decorations.xfb_stride.unwrap_or(0), offset: offset.saturating_add(bytes) }))
    }

    fn word(&self, slot: Slot, scalar: Scalar, decorations: &Decorations, capture: Option<Capture>) -> InterfaceWord {
        let kind = match scalar.kind {
            _ if scalar.bits == 64 => WordKind::Unsigned,
            ScalarKind::Float => WordKind::Float,
            ScalarKind::Signed => WordKind::Signed,
            ScalarKind::Unsigned => WordKind::Unsigned,
            ScalarKind::Bool => WordKind::Bool,
        };
        let is_level =
            matches!(slot, Slot::BuiltIn { built_in: BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner, .. });
        let per_primitive = match slot {
            Slot::Location { .. } => decorations.per_primitive.is_some(),
            Slot::BuiltIn { built_in, .. } => matches!(
                built_in,
                BuiltIn::PrimitiveIndices
                    | BuiltIn::CullPrimitive
                    | BuiltIn::PrimitiveId
                    | BuiltIn::Layer
                    | BuiltIn::ViewportIndex
                    | BuiltIn::PrimitiveShadingRate
            ),
        };
        let is_interpolated = self.shader.stage != Stage::Fragment || !(per_primitive || self.variable.per_vertex);
        InterfaceWord {
            slot,
            kind,
            bits: scalar.bits,
            per_vertex: self.variable.per_vertex,
            per_primitive,
            patch: decorations.patch.is_some() || is_level,
            interpolation: match kind {
                WordKind::Float if is_interpolated => decorations.interpolation.unwrap_or(Interpolation::Perspective),
                _ => Interpolation::Flat,
            },
            sampling: decorations.sampling.unwrap_or(Sampling::Center),
            index: decorations.index.is_some_and(|index| index != 0).into(),
            stream: decorations.stream.unwrap_or(0) as u8,
            capture,
        }
    }
}

fn is_subgroup_built_in(built_in: spirv::BuiltIn) -> bool {
    !matches!(built_in, spirv::BuiltIn::HelperInvocation | spirv::BuiltIn::DeviceIndex | spirv::BuiltIn::WorkgroupSize)
}

fn stage_built_in(built_in: spirv::BuiltIn) -> Option<BuiltIn> {
    macro_rules! same_name {
        ($($name:ident)*) => {
            match built_in {
                $(spirv::BuiltIn::$name => Some(BuiltIn::$name),)*
                spirv::BuiltIn::FragStencilRefEXT => Some(BuiltIn::FragStencilRef),
                spirv::BuiltIn::PrimitivePointIndicesEXT
                | spirv::BuiltIn::PrimitiveLineIndicesEXT
                | spirv::BuiltIn::PrimitiveTriangleIndicesEXT => Some(BuiltIn::PrimitiveIndices),
                spirv::BuiltIn::CullPrimitiveEXT => Some(BuiltIn::CullPrimitive),
                spirv::BuiltIn::BaryCoordKHR => Some(BuiltIn::BaryCoord),
                spirv::BuiltIn::BaryCoordNoPerspKHR => Some(BuiltIn::BaryCoordNoPersp),
                spirv::BuiltIn::FullyCoveredEXT => Some(BuiltIn::FullyCovered),
                spirv::BuiltIn::PrimitiveShadingRateKHR => Some(BuiltIn::PrimitiveShadingRate),
                spirv::BuiltIn::ShadingRateKHR => Some(BuiltIn::ShadingRate),
                _ => None,
            }
        };
    }
    same_name! {
        Position PointSize ClipDistance CullDistance VertexIndex InstanceIndex BaseVertex BaseInstance DrawIndex
        ViewIndex PrimitiveId InvocationId Layer ViewportIndex TessLevelOuter TessLevelInner TessCoord PatchVertices
        FragCoord PointCoord FrontFacing SampleId SamplePosition SampleMask FragDepth NumWorkgroups WorkgroupId
        LocalInvocationId GlobalInvocationId LocalInvocationIndex SubgroupId
    }
}
