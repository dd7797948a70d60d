//! The depth and stencil tests.

use vk::{CompareOp, StencilOp};

use crate::harness::*;

const ONE: [f32; 4] = [1.0; 4];

/// The low three bits of a `VkCompareOp` say whether it passes when less, equal and greater.
fn passes(op: CompareOp, ordering: std::cmp::Ordering) -> bool {
    op.as_raw() >> (ordering as i32 + 1) & 1 == 1
}

fn canvas_with(gpu: &Gpu, format: Format, depth: f32, stencil: u32) -> Result<(Canvas, Image)> {
    let image = gpu.image(ImageInfo::new(format, SIZE, SIZE))?;
    Ok((Canvas::with(gpu, |pass| pass.depth(&image, Load::depth_stencil(depth, stencil)))?, image))
}

#[test]
fn each_comparison_works_in_each_depth_format() -> Result<()> {
    let gpu = gpu()?;
    let columns = [(0, 0.125), (1, 0.25), (2, 0.875), (3, 0.875)];
    let vertices = columns.map(|(column, depth)| rectangle(4 * column..4 * column + 4, 0..16, depth, ONE)).concat();
    for format in [Format::D16_UNORM, Format::D32_SFLOAT, Format::D24_UNORM_S8_UINT, Format::D32_SFLOAT_S8_UINT] {
        let (canvas, _) = canvas_with(&gpu, format, 0.25, 0)?;
        for op in (0..8).map(CompareOp::from_raw) {
            let pixels = canvas.draw(canvas.plain()?.depth(op), &vertices)?;
            assert_pixels(&pixels, 1e-6, |x, _| [f32::from(passes(op, (x / 4).cmp(&1))); 4]);
        }
    }
    Ok(())
}

#[test]
fn the_nearest_of_many_unsorted_rectangles_wins() -> Result<()> {
    let mut random = swrast_workloads::scenery::Random(2);
    let mut span = || Some(random.below(12)).map(|start| start..start + 1 + random.below(5)).unwrap();
    let rectangles: Vec<_> = (0..200).map(|index| (span(), span(), (index * 77 % 200) as f32 / 256.0)).collect();
    let vertices: Vec<_> =
        rectangles.iter().flat_map(|(x, y, depth)| rectangle(x.clone(), y.clone(), *depth, [*depth; 4])).collect();
    let (canvas, depth) = canvas_with(&gpu()?, Format::D32_SFLOAT, 1.0, 0)?;
    let pixels = canvas.draw(canvas.plain()?.depth(CompareOp::LESS), &vertices)?;
    let nearest = |x, y| {
        rectangles.iter().filter(|(xs, ys, _)| xs.contains(&x) && ys.contains(&y)).map(|each| each.2).reduce(f32::min)
    };
    assert_pixels(&pixels, 1e-6, |x, y| [nearest(x, y).unwrap_or(0.0); 4]);
    assert_each(&depth.read::<f32>()?, |index| nearest(index % SIZE, index / SIZE).unwrap_or(1.0));
    Ok(())
}

#[test]
fn a_shader_replaces_depth_and_discarding_leaves_it_alone() -> Result<()> {
    let fragment = "
        void main() {
            if (gl_FragCoord.y > 8.0) discard;
            gl_FragDepth = floor(gl_FragCoord.x) / 16.0;
            color = vec4(1);
        }";
    let (canvas, depth) = canvas_with(&gpu()?, Format::D32_SFLOAT, 0.5, 0)?;
    let pixels = canvas.draw(canvas.shaded(fragment)?.depth(CompareOp::LESS), &rectangle(0..16, 0..16, 0.9, ONE))?;
    assert_pixels(&pixels, 0.0, |x, y| [f32::from(x < 8 && y < 8); 4]);
    assert_each(
        &depth.read::<f32>()?,
        |index| if index < 8 * SIZE { ((index % SIZE) as f32 / 16.0).min(0.5) } else { 0.5 },
    );
    Ok(())
}

#[test]
fn only_early_tests_keep_hidden_fragments_from_running() -> Result<()> {
    let (canvas, _) = canvas_with(&gpu()?, Format::D32_SFLOAT, 0.5, 0)?;
    let vertices = [rectangle(0..16, 0..4, 0.25, ONE), rectangle(0..16, 4..16, 0.75, ONE)].concat();
    for (mode, invocations) in [("", 256), ("layout(early_fragment_tests) in;", 64)] {
        let counter = canvas.gpu.buffer(&[0u32])?;
        let set = canvas.gpu.descriptors(&[counter.storage()])?;
        let fragment = format!(
            "{mode} layout(binding = 0) buffer B {{ uint n; }}; void main() {{ atomicAdd(n, 1); color = vec4(1); }}"
        );
        let pipeline = canvas.shaded(&fragment)?.sets(&[&set]).depth(CompareOp::LESS).build()?;
        let pixels = canvas.render(&vertices, |cmd| cmd.bind(&pipeline).sets(&[&set]).draw(0..12))?;
        assert_pixels(&pixels, 0.0, |_, y| [f32::from(y < 4); 4]);
        assert_eq!(counter.read::<u32>(), [invocations]);
    }
    Ok(())
}

#[test]
fn depth_bias_follows_the_slope() -> Result<()> {
    let (canvas, depth) = canvas_with(&gpu()?, Format::D32_SFLOAT, 1.0, 0)?;
    let sloped = rectangle(0..16, 0..16, 0.0, ONE).map(|[[x, y, ..], value]| [[x, y, 0.25 * (x + 1.0), 1.0], value]);
    let biased = canvas.plain()?.depth(CompareOp::LESS).with(|state| {
        state.rasterization = state.rasterization.depth_bias_enable(true).depth_bias_slope_factor(3.0);
    });
    canvas.draw(biased, &sloped)?;
    let depths: Vec<_> = depth.read::<f32>()?.into_iter().map(|depth| [depth; 4]).collect();
    assert_pixels(&depths, 1e-6, |x, _| [(x as f32 + 0.5 + 3.0) / 32.0; 4]);
    Ok(())
}

#[test]
fn each_stencil_operation_applies_under_the_write_mask() -> Result<()> {
    const REFERENCE: u8 = 0x35;
    let results = |old: u8| {
        [
            old,
            0,
            REFERENCE,
            old.saturating_add(1),
            old.saturating_sub(1),
            !old,
            old.wrapping_add(1),
            old.wrapping_sub(1),
        ]
    };
    let gpu = gpu()?;
    for (old, write_mask) in [(0, 0xff), (0xff, 0xff), (0x6f, 0x3c)] {
        let (canvas, image) = canvas_with(&gpu, Format::D24_UNORM_S8_UINT, 1.0, old.into())?;
        let mut pipelines = Vec::new();
        for op in (0..8).map(StencilOp::from_raw) {
            let state = vk::StencilOpState::default().pass_op(op).compare_op(CompareOp::ALWAYS);
            pipelines.push(
                canvas.plain()?.stencil(state.reference(REFERENCE.into()).write_mask(write_mask.into())).build()?,
            );
        }
        let vertices: Vec<_> = (0..8).flat_map(|band| rectangle(0..16, 2 * band..2 * band + 2, 0.0, ONE)).collect();
        canvas.render(&vertices, |cmd| {
            cmd.each((0..).zip(&pipelines), |cmd, (band, each)| cmd.bind(each).draw(6 * band..6 * band + 6))
        })?;
        assert_each(&image.read_stencil()?, |index| {
            old & !write_mask | results(old)[(index / (2 * SIZE)) as usize] & write_mask
        });
    }
    Ok(())
}

#[test]
fn stencil_failure_depth_failure_and_success_each_have_their_operation() -> Result<()> {
    let (canvas, image) = canvas_with(&gpu()?, Format::D32_SFLOAT_S8_UINT, 0.5, 0x10)?;
    let masks = vk::StencilOpState::default().write_mask(0xff).compare_mask(0x0f);
    let marking =
        canvas.plain()?.stencil(masks.compare_op(CompareOp::ALWAYS).pass_op(StencilOp::REPLACE).reference(0x27));
    let marking = marking.with(|state| state.blends[0].color_write_mask = vk::ColorComponentFlags::empty()).build()?;
    let testing = (masks.compare_op(CompareOp::EQUAL).reference(0x07))
        .fail_op(StencilOp::INVERT)
        .depth_fail_op(StencilOp::DECREMENT_AND_WRAP)
        .pass_op(StencilOp::INCREMENT_AND_WRAP);
    let testing = canvas.plain()?.stencil(testing).depth(CompareOp::LESS).build()?;
    let vertices =
        [rectangle(0..8, 0..16, 0.0, ONE), rectangle(0..16, 0..8, 0.25, ONE), rectangle(0..16, 8..16, 0.75, ONE)];
    let pixels = canvas.render(&vertices.concat(), |cmd| cmd.bind(&marking).draw(0..6).bind(&testing).draw(6..18))?;
    assert_pixels(&pixels, 1e-6, |x, y| [f32::from(x < 8 && y < 8); 4]);
    assert_each(&image.read_stencil()?, |index| match (index % SIZE, index / SIZE) {
        (8.., _) => !0x10,
        (_, 8..) => 0x26,
        _ => 0x28,
    });
    Ok(())
}
