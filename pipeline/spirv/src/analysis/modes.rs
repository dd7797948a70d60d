//! Reads the execution modes of an entry point.

use rspirv::spirv::{ExecutionMode, FPFastMathMode, Op};
use swrast_ir::Denormals;
use swrast_state::shader::Stage;

use crate::error::{Error, Result};
use crate::module::decorations::Decorations;
use crate::module::types::Scalar;
use crate::module::{Id, Instruction, Module};
use crate::reflection::*;

/// The most invocations in a workgroup that the front end lets through.
const MAX_INVOCATIONS: u64 = 1 << 16;

/// What the execution modes say about floating-point arithmetic.
#[derive(Clone, Copy, Debug, Default)]
pub struct FloatRules {
    /// `FPFastMathDefault` for 16, 32 and 64 bits, if it is declared for any of them.
    defaults: Option<[u32; 3]>,
    /// `SignedZeroInfNanPreserve` for 16, 32 and 64 bits.
    preserve: [bool; 3],
    /// `DenormPreserve` for 32 bits. The other widths always keep their denormals.
    keeps_denormals: bool,
}

impl FloatRules {
    /// Vulkan allows either by default. GPUs flush, Direct3D demands it, and some CPUs are slow otherwise.
    pub fn denormals(&self) -> Denormals {
        if self.keeps_denormals { Denormals::Kept } else { Denormals::Flushed }
    }

    /// Whether an instruction may be fused with its neighbours.
    pub fn may_contract(&self, scalar: Scalar, decorations: &Decorations) -> bool {
        let allowed = FPFastMathMode::ALLOW_CONTRACT | FPFastMathMode::FAST;
        decorations.no_contraction.is_none() && self.flags(scalar, decorations).is_none_or(|it| it.intersects(allowed))
    }

    /// Whether an instruction must treat signed zeros, infinities and NaN with care.
    pub fn preserves_special_values(&self, scalar: Scalar, decorations: &Decorations) -> bool {
        let careless = FPFastMathMode::NOT_NAN | FPFastMathMode::NOT_INF | FPFastMathMode::NSZ;
        self.flags(scalar, decorations)
            .map_or(self.preserve[width_index(scalar.bits.into())], |it| !it.contains(careless))
    }

    fn flags(&self, scalar: Scalar, decorations: &Decorations) -> Option<FPFastMathMode> {
        let default = self.defaults.map(|defaults| defaults[width_index(scalar.bits.into())]);
        decorations.fast_math.or(default).map(FPFastMathMode::from_bits_retain)
    }
}

fn width_index(bits: u32) -> usize {
    (bits as usize / 32).min(2)
}

pub fn read(module: &Module, function: Id, stage: Stage) -> Result<(ExecutionModes, FloatRules)> {
    let (mut modes, mut rules) = Default::default();
    for instruction in module.execution_modes.iter().filter(|it| it.operands.first() == Some(&function.0)) {
        read_mode(module, instruction, stage, &mut modes, &mut rules).map_err(|error| error.at(instruction.place()))?;
    }
    if stage.has_workgroups() {
        if let Some(id) = module.workgroup_size {
            let &[x, y, z] = &*module.constant(id)? else { return Err(Error::bad_id(id.0, "a 3-component vector")) };
            modes.local_size = [x as u32, y as u32, z as u32];
        }
        let invocations = modes.local_size.iter().fold(1, |product: u64, &size| product.saturating_mul(size.into()));
        if !(1..=MAX_INVOCATIONS).contains(&invocations) {
            return Err(Error::unsupported(format!("a workgroup size of {:?}", modes.local_size)));
        }
    }
    Ok((modes, rules))
}

fn read_mode(
    module: &Module,
    instruction: &Instruction,
    stage: Stage,
    modes: &mut ExecutionModes,
    rules: &mut FloatRules,
) -> Result<()> {
    use ExecutionMode as Mode;
    let number = |index: usize| match instruction.op {
        Op::ExecutionModeId => module.constant_integer(instruction.id(index + 2)?).map(|value| value as u32),
        _ => instruction.word(index + 2),
    };
    match instruction.enumerant(1, Mode::from_u32)? {
        Mode::LocalSize | Mode::LocalSizeId => modes.local_size = [number(0)?, number(1)?, number(2)?],
        Mode::DerivativeGroupQuadsKHR => modes.derivative_group = Some(DerivativeGroup::Quads),
        Mode::DerivativeGroupLinearKHR => modes.derivative_group = Some(DerivativeGroup::Linear),
        Mode::OutputVertices => modes.output_vertices = Some(number(0)?),
        Mode::Invocations => modes.invocations = Some(number(0)?),
        Mode::InputPoints => modes.input_primitive = Some(InputPrimitive::Points),
        Mode::InputLines => modes.input_primitive = Some(InputPrimitive::Lines),
        Mode::InputLinesAdjacency => modes.input_primitive = Some(InputPrimitive::LinesAdjacency),
        Mode::Triangles if stage == Stage::Geometry => modes.input_primitive = Some(InputPrimitive::Triangles),
        Mode::InputTrianglesAdjacency => modes.input_primitive = Some(InputPrimitive::TrianglesAdjacency),
        Mode::OutputPoints => modes.output_primitive = Some(OutputPrimitive::Points),
        Mode::OutputLineStrip => modes.output_primitive = Some(OutputPrimitive::LineStrip),
        Mode::OutputTriangleStrip => modes.output_primitive = Some(OutputPrimitive::TriangleStrip),
        Mode::OutputLinesEXT => modes.output_primitive = Some(OutputPrimitive::Lines),
        Mode::OutputTrianglesEXT => modes.output_primitive = Some(OutputPrimitive::Triangles),
        Mode::OutputPrimitivesEXT => modes.output_primitives = Some(number(0)?),
        Mode::Triangles => modes.domain = Some(Domain::Triangles),
        Mode::Quads => modes.domain = Some(Domain::Quads),
        Mode::Isolines => modes.domain = Some(Domain::Isolines),
        Mode::SpacingEqual => modes.spacing = Some(Spacing::Equal),
        Mode::SpacingFractionalEven => modes.spacing = Some(Spacing::FractionalEven),
        Mode::SpacingFractionalOdd => modes.spacing = Some(Spacing::FractionalOdd),
        Mode::VertexOrderCw => modes.vertex_order = Some(VertexOrder::Clockwise),
        Mode::VertexOrderCcw => modes.vertex_order = Some(VertexOrder::CounterClockwise),
        Mode::PointMode => modes.point_mode = true,
        Mode::Xfb => modes.transform_feedback = true,
        Mode::EarlyFragmentTests => modes.early_fragment_tests = true,
        Mode::PostDepthCoverage => modes.post_depth_coverage = true,
        Mode::DepthGreater => modes.depth_promise = Some(DepthPromise::Greater),
        Mode::DepthLess => modes.depth_promise = Some(DepthPromise::Less),
        Mode::DepthUnchanged => modes.depth_promise = Some(DepthPromise::Unchanged),
        Mode::PixelInterlockOrderedEXT
        | Mode::PixelInterlockUnorderedEXT
        | Mode::SampleInterlockOrderedEXT
        | Mode::SampleInterlockUnorderedEXT => modes.interlock = true,
        Mode::RequireFullQuadsKHR => modes.full_quads = true,
        Mode::SignedZeroInfNanPreserve => rules.preserve[width_index(number(0)?)] = true,
        Mode::DenormPreserve => rules.keeps_denormals |= number(0)? == 32,
        Mode::FPFastMathDefault => {
            let (scalar, _) = module.numeric(module.type_id(instruction.id(2)?)?)?;
            rules.defaults.get_or_insert_default()[width_index(scalar.bits.into())] = number(1)?;
        }
        // The other modes ask for what the driver always does, or for a property that it does not report.
        _ => {}
    }
    Ok(())
}
