//! Works out which outputs of its shaders a draw uses, for the check for undefined values.

use swrast_state::checks::UsedOutputs;
use swrast_state::shader::Stage;

use super::attachment::ColorAttachment;
use crate::object::pipeline::state::GraphicsState;

/// `last_stage` is the one that feeds the rasteriser.
pub(super) fn used_outputs(
    state: &GraphicsState,
    last_stage: Stage,
    colors: &[Option<ColorAttachment>],
) -> UsedOutputs {
    const ALPHA: u8 = 8;
    let mut used = UsedOutputs::default();
    if state.discard {
        return used;
    }
    // Shaders check the built-ins of the first stream alone.
    if last_stage != Stage::Geometry || state.rasterization_stream == 0 {
        used |= UsedOutputs::built_ins(last_stage);
    }
    used |= UsedOutputs::built_ins(Stage::Fragment);
    let tests = state.depth_stencil();
    if tests.depth_test {
        used |= UsedOutputs::DEPTH;
    }
    if tests.stencil.is_some() {
        used |= UsedOutputs::STENCIL;
    }
    if state.alpha_to_coverage {
        used |= UsedOutputs::color(0, ALPHA);
    }
    for (index, attachment) in colors.iter().enumerate() {
        let Some(ColorAttachment { format, location: Some(location) }) = *attachment else { continue };
        let Some([first, second]) = state.blend_key(index, format).map(|key| key.used_components()) else { continue };
        used |= UsedOutputs::color(location.into(), first);
        used |= UsedOutputs::second_source(second);
    }
    used
}
