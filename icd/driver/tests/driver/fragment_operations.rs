//! Depth, stencil, discards and blending, and the order in which they meet.

use swrast_client::{Image, ImageInfo, Load, PassInfo, Result, blend, vk};

use crate::harness::{gpu, options};
use crate::scene::*;

const DISCARD_ODD_COLUMNS: &str = "void main() { if (int(gl_FragCoord.x) % 2 == 1) discard; c = color; }";
const WHOLE_IMAGE: Triangle = [[0, 0], [512 * PIXEL, 0], [0, 512 * PIXEL]];

/// A depth for each triangle that has nothing to do with its order, and that 16 bits tell apart.
fn depth_of(index: usize) -> f32 {
    (index * 389 % 1000 + 1) as f32 / 1024.0
}

/// Triangles whose red is their number, from 1.
fn numbered(triangles: &[Triangle]) -> Vec<Vertex> {
    let corners = |(index, triangle): (usize, &Triangle)| {
        triangle.map(|corner| vertex(corner, depth_of(index), [index as f32 + 1.0; 4]))
    };
    triangles.iter().enumerate().flat_map(corners).collect()
}

fn covering(triangles: &[Triangle], pixel: [i32; 2]) -> impl Iterator<Item = usize> {
    (0..triangles.len()).filter(move |&index| covers(&triangles[index], pixel, PIXEL_CENTER[0]))
}

#[test]
fn opaque_blended_and_discarding_draws_take_effect_in_order() -> Result<()> {
    let gpu = gpu()?;
    let triangles = random_triangles(180);
    let buffer = gpu.buffer(&numbered(&triangles))?;
    for format in [vk::Format::D16_UNORM, vk::Format::D24_UNORM_S8_UINT, vk::Format::D32_SFLOAT] {
        let (color, pass) = target(&gpu, vk::Format::R32_SFLOAT, 1)?;
        let pass = gpu.pass(pass.depth(&image(&gpu, format, 1)?, Load::depth_stencil(1.0, 0)))?;
        let tested = |fragment| Ok::<_, anyhow::Error>(pipeline(&pass, fragment)?.depth(vk::CompareOp::LESS));
        let pipelines = [
            tested(WRITE_COLOR)?.build()?,
            tested(WRITE_COLOR)?.blend(blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE)).build()?,
            tested(DISCARD_ODD_COLUMNS)?.build()?,
        ];
        // Each draw has six triangles.
        gpu.run(|cmd| {
            cmd.begin(&pass).viewports(&VIEWPORT).vertex_buffers(&[&buffer]);
            cmd.each(0..30, |cmd, draw| cmd.bind(&pipelines[draw as usize % 3]).draw(18 * draw..18 * draw + 18)).end()
        })?;
        assert_pixels(&color.read::<f32>()?, |pixel| {
            let (mut nearest, mut value) = (1.0, 0.0);
            for index in covering(&triangles, pixel) {
                let kind = index / 6 % 3;
                if depth_of(index) < nearest && !(kind == 2 && pixel[0] % 2 == 1) {
                    nearest = depth_of(index);
                    value = index as f32 + 1.0 + if kind == 1 { value } else { 0.0 };
                }
            }
            value
        });
    }
    Ok(())
}

#[test]
fn stencil_and_occlusion_count_the_fragments_that_are_not_discarded() -> Result<()> {
    let gpu = gpu()?;
    let triangles = random_triangles(100);
    let buffer = gpu.buffer(&numbered(&triangles))?;
    let stencil = image(&gpu, vk::Format::D32_SFLOAT_S8_UINT, 1)?;
    let pass = gpu.pass(target(&gpu, vk::Format::R32_SFLOAT, 1)?.1.depth(&stencil, Load::depth_stencil(1.0, 250)))?;
    let state = vk::StencilOpState::default().compare_op(vk::CompareOp::ALWAYS).write_mask(0xff);
    let counting =
        pipeline(&pass, DISCARD_ODD_COLUMNS)?.stencil(state.pass_op(vk::StencilOp::INCREMENT_AND_WRAP)).build()?;
    let queries = gpu.queries(vk::QueryType::OCCLUSION, 1, Default::default())?;
    gpu.run(|cmd| {
        cmd.begin(&pass).viewports(&VIEWPORT).vertex_buffers(&[&buffer]).bind(&counting);
        cmd.begin_query(&queries, 0, vk::QueryControlFlags::PRECISE).draw(0..300).end_query(&queries, 0).end()
    })?;
    let kept = |pixel: [i32; 2]| if pixel[0] % 2 == 0 { covering(&triangles, pixel).count() } else { 0 };
    assert_pixels(&stencil.read_stencil()?, |pixel| (250 + kept(pixel)) as u8);
    assert_eq!(queries.result(0)?, Some([pixels().map(kept).sum::<usize>() as u64]));
    Ok(())
}

#[test]
fn a_depth_that_the_shader_writes_is_the_one_that_is_tested() -> Result<()> {
    let gpu = gpu()?;
    let triangles = random_triangles(60);
    let (color, pass) = target(&gpu, vk::Format::R32_SFLOAT, 1)?;
    let pass = gpu.pass(pass.depth(&image(&gpu, vk::Format::D32_SFLOAT, 1)?, Load::depth_stencil(1.0, 0)))?;
    let reversing = pipeline(&pass, "void main() { c = color; gl_FragDepth = 1 - gl_FragCoord.z; }")?;
    draw(&gpu, &pass, &reversing.depth(vk::CompareOp::LESS), &numbered(&triangles))?;
    assert_pixels(&color.read::<f32>()?, |pixel| {
        let farthest = covering(&triangles, pixel).max_by(|&a, &b| depth_of(a).total_cmp(&depth_of(b)));
        farthest.map_or(0.0, |index| index as f32 + 1.0)
    });
    Ok(())
}

#[test]
fn eight_bit_blending_gives_the_nearest_value() -> Result<()> {
    let gpu = gpu()?;
    let old = |[x, y]: [i32; 2]| [x as u8, y as u8, 255 - x as u8, (x + y) as u8];
    let target = image(&gpu, vk::Format::B8G8R8A8_UNORM, 1)?;
    target.write(0, &pixels().map(old).collect::<Vec<_>>())?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::Keep))?;
    let over =
        pipeline(&pass, WRITE_COLOR)?.blend(blend(vk::BlendFactor::SRC_ALPHA, vk::BlendFactor::ONE_MINUS_SRC_ALPHA));
    draw(&gpu, &pass, &over, &WHOLE_IMAGE.map(|corner| vertex(corner, 0.0, [1.7, 0.31, -0.2, 0.37])))?;
    for (pixel, texel) in pixels().zip(target.read::<[u8; 4]>()?) {
        for (channel, source) in [0.0, 0.31, 1.0, 0.37].into_iter().enumerate() {
            let exact = 255.0 * source * 0.37 + f64::from(old(pixel)[channel]) * 0.63;
            assert!((f64::from(texel[channel]) - exact).abs() <= 0.501, "{texel:?} at {pixel:?} is not {exact}");
        }
    }
    Ok(())
}

/// Draws over part of an image of `N`-byte texels, and expects `written` there and the old texels elsewhere.
fn write_inside_an_odd_render_area<const N: usize>(format: vk::Format, written: [u8; N]) -> Result<()> {
    let gpu = gpu()?;
    let old = |[x, y]: [i32; 2]| std::array::from_fn::<u8, N, _>(|byte| (x + 3 * y + 7 * byte as i32) as u8 & 0x3f);
    let target: Image = image(&gpu, format, 1)?;
    target.write(0, &pixels().map(old).collect::<Vec<_>>())?;
    let area = vk::Rect2D { offset: vk::Offset2D { x: 3, y: 5 }, extent: vk::Extent2D { width: 74, height: 62 } };
    let pass = gpu.pass(PassInfo::new().color(&target, Load::Keep))?.with_area(area);
    let triangle = [[0, 0], [150 * PIXEL, 0], [0, 80 * PIXEL]];
    draw(&gpu, &pass, &pipeline(&pass, WRITE_COLOR)?, &triangle.map(|corner| vertex(corner, 0.0, [1.0; 4])))?;
    assert_pixels(&target.read::<[u8; N]>()?, |pixel @ [x, y]| {
        let inside = (3..77).contains(&x) && (5..67).contains(&y) && covers(&triangle, pixel, PIXEL_CENTER[0]);
        if inside { written } else { old(pixel) }
    });
    Ok(())
}

#[test]
fn texels_of_every_size_survive_beside_the_ones_that_are_drawn() -> Result<()> {
    write_inside_an_odd_render_area(vk::Format::R8_UNORM, [255])?;
    write_inside_an_odd_render_area(vk::Format::R5G6B5_UNORM_PACK16, [255; 2])?;
    write_inside_an_odd_render_area(vk::Format::R8G8B8A8_SRGB, [255; 4])?;
    write_inside_an_odd_render_area::<8>(vk::Format::R16G16B16A16_SFLOAT, bytemuck::cast([0x3c00u16; 4]))?;
    write_inside_an_odd_render_area::<16>(vk::Format::R32G32B32A32_SFLOAT, bytemuck::cast([1f32; 4]))
}

#[test]
fn a_pass_too_large_for_the_bins_keeps_its_samples_between_flushes() -> Result<()> {
    let gpu = gpu()?;
    let (color, pass) = target(&gpu, vk::Format::R32_SFLOAT, 4)?;
    let pass = gpu.pass(pass)?;
    let speck = [[70 * PIXEL, 9 * PIXEL], [71 * PIXEL, 9 * PIXEL], [70 * PIXEL, 10 * PIXEL]];
    let adding = pipeline(&pass, WRITE_COLOR)?.blend(blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE));
    draw(&gpu, &pass, &adding, &speck.map(|corner| vertex(corner, 0.0, [1.0; 4])).repeat(300_000))?;
    assert_pixels(&color.read::<f32>()?, |pixel| {
        FOUR_SAMPLES.iter().filter(|&&sample| covers(&speck, pixel, sample)).count() as f32 * 75_000.0
    });
    Ok(())
}

#[test]
fn triangles_that_span_many_tiles_keep_their_place_among_small_ones() -> Result<()> {
    let gpu = gpu()?;
    let target = gpu.image(ImageInfo::new(vk::Format::R32_SFLOAT, 384, 256))?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.0; 4])))?;
    // Each fragment appends a decimal digit.
    let append = pipeline(&pass, "void main() { c = vec4(color.r, 0, 0, 10); }")?;
    let append = append.blend(blend(vk::BlendFactor::ONE, vk::BlendFactor::SRC_ALPHA)).build()?;
    let triangle = |(digit, size): (u8, f32)| {
        [[0.0, 0.0], [size, 0.0], [0.0, size]].map(|[x, y]| [[x - 1.0, y - 1.0, 0.5, 1.0], [digit.into(); 4]])
    };
    let buffer = gpu.buffer(&[(1, 0.05), (2, 4.0), (3, 0.05), (4, 0.5), (5, 4.0), (6, 0.05)].map(triangle))?;
    gpu.run(|cmd| cmd.begin(&pass).bind(&append).vertex_buffers(&[&buffer]).draw(0..18).end())?;
    let values = target.read::<f32>()?;
    assert_eq!([values[0], values[70], values[384 * 256 - 1]], [123456.0, 245.0, 25.0]);
    Ok(())
}

#[test]
fn a_depth_bias_of_one_unit_separates_coplanar_triangles() -> Result<()> {
    let gpu = gpu()?;
    let sloped = |value: f32| [0, 1, 2].map(|corner| vertex(WHOLE_IMAGE[corner], [0.3, 0.95, 0.8][corner], [value; 4]));
    let buffer = gpu.buffer(&[sloped(1.0), sloped(2.0)])?;
    for format in [vk::Format::D16_UNORM, vk::Format::D24_UNORM_S8_UINT] {
        let (color, pass) = target(&gpu, vk::Format::R32_SFLOAT, 1)?;
        let pass = gpu.pass(pass.depth(&image(&gpu, format, 1)?, Load::depth_stencil(1.0, 0)))?;
        let biased = |constant: f32| {
            let mut graphics = pipeline(&pass, WRITE_COLOR)?.depth(vk::CompareOp::LESS);
            graphics.rasterization =
                graphics.rasterization.depth_bias_enable(true).depth_bias_constant_factor(constant);
            graphics.build()
        };
        let (plain, nearer) = (biased(0.0)?, biased(-1.0)?);
        gpu.run(|cmd| {
            cmd.begin(&pass).viewports(&VIEWPORT).vertex_buffers(&[&buffer]);
            cmd.bind(&plain).draw(0..3).bind(&nearer).draw(3..6).end()
        })?;
        assert_pixels(&color.read::<f32>()?, |_| 2.0);
    }
    Ok(())
}

#[test]
fn hard_mix_allows_for_the_rounding_of_the_destination() -> Result<()> {
    let advanced = options().extension(vk::EXT_BLEND_OPERATION_ADVANCED_NAME);
    let gpu = advanced.features::<vk::PhysicalDeviceBlendOperationAdvancedFeaturesEXT>().open()?;
    let target = image(&gpu, vk::Format::R8G8B8A8_UNORM, 1)?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.75, 0.75, 0.75, 1.0])))?;
    let op = vk::BlendOp::HARDMIX_EXT;
    let state = blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE).color_blend_op(op).alpha_blend_op(op);
    let vertices = WHOLE_IMAGE.map(|corner| vertex(corner, 0.0, [0.24, 0.25, 0.26, 1.0]));
    draw(&gpu, &pass, &pipeline(&pass, WRITE_COLOR)?.blend(state), &vertices)?;
    assert_pixels(&target.read::<[u8; 4]>()?, |_| [0, 255, 255, 255]);
    Ok(())
}
