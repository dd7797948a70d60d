//! Blending, logic operations, write masks and the encoding of colour attachments.

use std::array::from_fn;

use vk::{BlendFactor as Factor, BlendOp};

use crate::harness::*;

const SOURCE: [f32; 4] = [0.8, 0.4, 0.2, 0.6];
const SECOND_SOURCE: [f32; 4] = [0.1, 0.9, 0.5, 0.3];
const DESTINATION: [f32; 4] = [0.2, 0.6, 1.0, 0.8];
const CONSTANT: [f32; 4] = [0.7, 0.1, 0.35, 0.45];

/// Draws [`SOURCE`] over [`DESTINATION`] and returns the pixel.
fn blended<T: bytemuck::Pod + PartialEq>(
    gpu: &Gpu,
    format: Format,
    change: impl FnOnce(&mut Graphics<'_>),
) -> Result<T> {
    let fragment = "
        layout(push_constant) uniform P { vec4 sources[2]; };
        layout(location = 0, index = 0) out vec4 first;
        layout(location = 0, index = 1) out vec4 second;
        void main() { first = sources[0]; second = sources[1]; }";
    let target = gpu.image(ImageInfo::new(format, 5, 3))?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::color(DESTINATION)))?;
    let pipeline = Graphics::full_screen(&pass, &glsl(Stage::Fragment, fragment)?)?;
    let pipeline = pipeline.with(|state| state.color_blend.blend_constants = CONSTANT).with(change).build()?;
    gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).push(&[SOURCE, SECOND_SOURCE]).draw(0..3).end())?;
    let pixels = target.read::<T>()?;
    assert!(pixels.iter().all(|pixel| *pixel == pixels[0]), "the pixels differ");
    Ok(pixels[0])
}

fn factor(factor: Factor, channel: usize) -> f32 {
    let pairs = [
        (Factor::ZERO, Factor::ONE, 0.0),
        (Factor::SRC_COLOR, Factor::ONE_MINUS_SRC_COLOR, SOURCE[channel]),
        (Factor::SRC_ALPHA, Factor::ONE_MINUS_SRC_ALPHA, SOURCE[3]),
        (Factor::DST_COLOR, Factor::ONE_MINUS_DST_COLOR, DESTINATION[channel]),
        (Factor::DST_ALPHA, Factor::ONE_MINUS_DST_ALPHA, DESTINATION[3]),
        (Factor::CONSTANT_COLOR, Factor::ONE_MINUS_CONSTANT_COLOR, CONSTANT[channel]),
        (Factor::CONSTANT_ALPHA, Factor::ONE_MINUS_CONSTANT_ALPHA, CONSTANT[3]),
        (Factor::SRC1_COLOR, Factor::ONE_MINUS_SRC1_COLOR, SECOND_SOURCE[channel]),
        (Factor::SRC1_ALPHA, Factor::ONE_MINUS_SRC1_ALPHA, SECOND_SOURCE[3]),
    ];
    let saturated = if channel == 3 { 1.0 } else { SOURCE[3].min(1.0 - DESTINATION[3]) };
    let mut values = pairs.into_iter().flat_map(|(plain, inverse, value)| [(plain, value), (inverse, 1.0 - value)]);
    values.find(|&(each, _)| each == factor).map_or(saturated, |(_, value)| value)
}

#[track_caller]
fn assert_close(got: [f32; 4], expected: [f32; 4], tolerance: f32) {
    assert!(
        got.iter().zip(expected).all(|(got, expected)| (got - expected).abs() <= tolerance),
        "{got:?} is not {expected:?}"
    );
}

fn normalized(bytes: [u8; 4]) -> [f32; 4] {
    bytes.map(|byte| f32::from(byte) / 255.0)
}

#[test]
fn each_factor_weighs_the_source_and_the_destination() -> Result<()> {
    let gpu = gpu()?;
    for raw in 0..19 {
        let (source, destination) = (Factor::from_raw(raw), Factor::from_raw((raw + 7) % 19));
        let state = |pipeline: &mut Graphics<'_>| pipeline.blends = vec![blend(source, destination)];
        let expected = from_fn(|c| SOURCE[c] * factor(source, c) + DESTINATION[c] * factor(destination, c));
        assert_close(blended(&gpu, Format::R32G32B32A32_SFLOAT, state)?, expected, 1e-6);
        assert_close(
            normalized(blended(&gpu, Format::R8G8B8A8_UNORM, state)?),
            expected.map(|sum| sum.min(1.0)),
            1.5 / 255.0,
        );
    }
    Ok(())
}

#[test]
fn colour_and_alpha_have_their_own_operations() -> Result<()> {
    let apply = |op, source: f32, destination: f32| match op {
        BlendOp::ADD => source * SOURCE[3] + destination,
        BlendOp::SUBTRACT => source * SOURCE[3] - destination,
        BlendOp::REVERSE_SUBTRACT => destination - source * SOURCE[3],
        BlendOp::MIN => source.min(destination),
        _ => source.max(destination),
    };
    let gpu = gpu()?;
    for raw in 0..5 {
        let (color, alpha) = (BlendOp::from_raw(raw), BlendOp::from_raw((raw + 1) % 5));
        let state = blend(Factor::SRC_ALPHA, Factor::ONE).color_blend_op(color).alpha_blend_op(alpha);
        let got = blended(&gpu, Format::R32G32B32A32_SFLOAT, |pipeline| pipeline.blends = vec![state])?;
        assert_close(got, from_fn(|c| apply(if c < 3 { color } else { alpha }, SOURCE[c], DESTINATION[c])), 1e-6);
    }
    Ok(())
}

#[test]
fn fixed_point_attachments_clamp_sources_constants_and_factors() -> Result<()> {
    let (first, second, constant) = ([-0.5, 3.0, -3.0, -0.25], [-3.0, -0.5, 3.0, -0.75], [3.0, -3.0, -0.5, -0.125]);
    let fragment = "
        layout(push_constant) uniform P { vec4 sources[2]; };
        layout(location = 0, index = 0) out vec4 first;
        layout(location = 0, index = 1) out vec4 second;
        void main() { first = sources[0]; second = sources[1]; }";
    let (gpu, fragment) = (gpu()?, glsl(Stage::Fragment, fragment)?);
    let factors = [
        (Factor::ONE_MINUS_SRC_COLOR, first),
        (Factor::ONE_MINUS_SRC_ALPHA, [first[3]; 4]),
        (Factor::ONE_MINUS_SRC1_COLOR, second),
        (Factor::ONE_MINUS_SRC1_ALPHA, [second[3]; 4]),
        (Factor::ONE_MINUS_CONSTANT_COLOR, constant),
        (Factor::ONE_MINUS_CONSTANT_ALPHA, [constant[3]; 4]),
    ];
    for (format, lowest, steps) in [(Format::R8G8B8A8_SNORM, -1.0, 127.0), (Format::R8G8B8A8_UNORM, 0.0, 255.0)] {
        let clamp = |value: f32| value.clamp(lowest, 1.0);
        let target = gpu.image(ImageInfo::new(format, 1, 1))?;
        let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.4; 4])))?;
        for (index, (factor, operand)) in factors.into_iter().enumerate() {
            let pipeline = Graphics::full_screen(&pass, &fragment)?.blend(blend(Factor::CONSTANT_ALPHA, factor));
            let pipeline = pipeline.with(|state| state.color_blend.blend_constants = constant).build()?;
            gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).push(&[first, second]).draw(0..3).end())?;
            let decode = |byte: u8| if lowest < 0.0 { f32::from(byte as i8) } else { f32::from(byte) } / steps;
            // The conformance suite demands that the first three are not clamped.
            let highest = if index < 3 { 2.0 } else { 1.0 };
            let weight = |c: usize| (1.0 - clamp(operand[c])).min(highest);
            let expected = from_fn(|c| clamp(clamp(first[c]) * clamp(constant[3]) + 0.4 * weight(c)));
            assert_close(target.read::<[u8; 4]>()?[0].map(decode), expected, 1.0 / steps);
        }
    }
    Ok(())
}

#[test]
fn the_complement_of_a_signed_destination_exceeds_one_as_the_conformance_suite_expects() -> Result<()> {
    let gpu = gpu()?;
    let target = gpu.image(ImageInfo::new(Format::R8G8B8A8_SNORM, 1, 1))?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::color([-1.0; 4])))?;
    let fragment = glsl(Stage::Fragment, "layout(location = 0) out vec4 c; void main() { c = vec4(20.0 / 127.0); }")?;
    for factor in [Factor::ONE_MINUS_DST_COLOR, Factor::ONE_MINUS_DST_ALPHA] {
        let pipeline = Graphics::full_screen(&pass, &fragment)?.blend(blend(factor, Factor::ZERO)).build()?;
        gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).draw(0..3).end())?;
        assert_eq!(target.read::<[i8; 4]>()?, [[40; 4]]);
    }
    Ok(())
}

#[test]
fn advanced_blending_clamps_its_results_if_asked_to() -> Result<()> {
    let options = options().extension(vk::EXT_BLEND_OPERATION_ADVANCED_NAME);
    let options = options.extension(vk::EXT_EXTENDED_DYNAMIC_STATE3_NAME);
    let canvas =
        Canvas::with(&options.features::<vk::PhysicalDeviceExtendedDynamicState3FeaturesEXT>().open()?, |pass| pass)?;
    let commands = ash::ext::extended_dynamic_state3::Device::new(canvas.gpu.instance(), canvas.gpu.device());
    let state = blend(Factor::ONE, Factor::ONE).color_blend_op(BlendOp::PLUS_EXT).alpha_blend_op(BlendOp::PLUS_EXT);
    let pipeline = canvas.plain()?.blend(state);
    let pipeline = pipeline.with(|state| state.dynamic.push(vk::DynamicState::COLOR_BLEND_ADVANCED_EXT)).build()?;
    let source = [2.0, -1.0, 0.5, 1.5];
    for (clamp, expected) in [(false, source), (true, [1.0, 0.0, 0.5, 1.0])] {
        let advanced = vk::ColorBlendAdvancedEXT::default().advanced_blend_op(BlendOp::PLUS_EXT).clamp_results(clamp);
        let advanced = [advanced.src_premultiplied(true).dst_premultiplied(true)];
        let pixels = canvas.render(&rectangle(0..16, 0..16, 0.0, source), |cmd| {
            // SAFETY: the state is dynamic, and the pass has one attachment.
            cmd.bind(&pipeline).raw(|_, cmd| unsafe { commands.cmd_set_color_blend_advanced(cmd, 0, &advanced) });
            cmd.draw(0..6)
        })?;
        assert_pixels(&pixels, 0.0, |_, _| expected);
    }
    Ok(())
}

#[test]
fn srgb_attachments_blend_in_linear_light() -> Result<()> {
    let over = blend(Factor::SRC_ALPHA, Factor::ONE_MINUS_SRC_ALPHA);
    let [b, g, r, a] = normalized(blended(&gpu()?, Format::B8G8R8A8_SRGB, |pipeline| pipeline.blends = vec![over])?);
    let linear: [f32; 4] = from_fn(|c| SOURCE[c] * SOURCE[3] + DESTINATION[c] * (1.0 - SOURCE[3]));
    let encoded = from_fn(|c| if c < 3 { 1.055 * linear[c].powf(1.0 / 2.4) - 0.055 } else { linear[c] });
    assert_close([r, g, b, a], encoded, 1.0 / 255.0);
    Ok(())
}

#[test]
fn each_logic_operation_has_its_truth_table() -> Result<()> {
    let gpu = gpu()?;
    let [source, destination] =
        [SOURCE, DESTINATION].map(|color| u32::from_le_bytes(color.map(|value| (value * 255.0).round() as u8)));
    for raw in 0..16 {
        let got: u32 = blended(&gpu, Format::R8G8B8A8_UNORM, |pipeline| {
            pipeline.color_blend = pipeline.color_blend.logic_op_enable(true).logic_op(vk::LogicOp::from_raw(raw));
        })?;
        let terms = [source & destination, source & !destination, !source & destination, !source & !destination];
        assert_eq!(
            got,
            (0..4).filter(|bit| raw >> bit & 1 == 1).fold(0, |all, bit| all | terms[bit]),
            "operation {raw}"
        );
    }
    Ok(())
}

#[test]
fn the_write_mask_keeps_channels_of_a_packed_format() -> Result<()> {
    let red_and_blue = vk::ColorComponentFlags::R | vk::ColorComponentFlags::B;
    let got: u32 = blended(&gpu()?, Format::A2B10G10R10_UNORM_PACK32, |pipeline| {
        pipeline.blends[0].color_write_mask = red_and_blue
    })?;
    let [red, green, blue] = [0, 10, 20].map(|shift| (got >> shift & 1023) as f32 / 1023.0);
    assert_close([red, green, blue, (got >> 30) as f32], [SOURCE[0], DESTINATION[1], SOURCE[2], 2.0], 1.0 / 1023.0);
    Ok(())
}

#[test]
fn each_attachment_gets_its_own_output_and_encoding() -> Result<()> {
    let fragment = "
        layout(location = 0) out vec4 halves;
        layout(location = 1) out ivec2 integers;
        layout(location = 2) out vec3 packed;
        void main() {
            halves = vec4(1.5, -2, 0, 65504);
            integers = ivec2(gl_FragCoord.xy) - 3;
            packed = vec3(1, 0, 2);
        }";
    let gpu = gpu()?;
    let formats = [Format::R16G16B16A16_SFLOAT, Format::R16G16_SINT, Format::R5G6B5_UNORM_PACK16];
    let targets = formats.iter().map(|&format| gpu.image(ImageInfo::new(format, 7, 5))).collect::<Result<Vec<_>>>()?;
    let pass = gpu.pass(targets.iter().fold(PassInfo::new(), |pass, target| pass.color(target, Load::DontCare)))?;
    let pipeline = Graphics::full_screen(&pass, &glsl(Stage::Fragment, fragment)?)?.build()?;
    gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).draw(0..3).end())?;
    assert_each(&targets[0].read::<[u16; 4]>()?, |_| [0x3e00, 0xc000, 0, 0x7bff]);
    assert_each(&targets[1].read::<[i16; 2]>()?, |index| {
        [index % 7, index / 7].map(|coordinate| coordinate as i16 - 3)
    });
    assert_each(&targets[2].read::<u16>()?, |_| 0xf81f);
    Ok(())
}

#[test]
fn thousands_of_primitives_blend_in_submission_order() -> Result<()> {
    // Each rectangle subtracts what is there from its own value, so that a swap of neighbours changes the result.
    let values: Vec<_> = (0..5000u32).map(|index| (index * index % 251) as f32).collect();
    let vertices: Vec<_> = values.iter().flat_map(|&value| rectangle(0..16, 0..16, 0.0, [value; 4])).collect();
    let canvas = Canvas::new()?;
    let subtracting =
        blend(Factor::ONE, Factor::ONE).color_blend_op(BlendOp::SUBTRACT).alpha_blend_op(BlendOp::SUBTRACT);
    let pipeline =
        canvas.shaded("layout(location = 0) flat in vec4 value; void main() { color = value; }")?.blend(subtracting);
    let expected = values.iter().fold(0.0, |below, value| value - below);
    assert_pixels(&canvas.draw(pipeline, &vertices)?, 0.0, |_, _| [expected; 4]);
    Ok(())
}
