//! Load operations, render areas, subpasses and multiview.

use crate::harness::*;

const PATTERN: &str = "layout(location = 0) out vec4 color; void main() { color = vec4(gl_FragCoord.xy, 2, 3); }";

fn float_image(gpu: &Gpu) -> Result<Image> {
    gpu.image(ImageInfo::new(Format::R32G32B32A32_SFLOAT, SIZE, SIZE))
}

fn rect(x: i32, y: i32, width: u32, height: u32) -> vk::Rect2D {
    vk::Rect2D { offset: vk::Offset2D { x, y }, extent: vk::Extent2D { width, height } }
}

#[test]
fn clears_stay_inside_their_areas_and_loading_keeps_the_rest() -> Result<()> {
    let gpu = gpu()?;
    for style in [|pass| pass, PassInfo::dynamic] {
        let before: Vec<u32> = (0..150 * 100).collect();
        let target = gpu.texture(ImageInfo::new(Format::R32_UINT, 150, 100), &before)?;
        let clearing =
            gpu.pass(style(PassInfo::new().color(&target, Load::integers([7; 4]))))?.with_area(rect(3, 61, 130, 9));
        let loading = gpu.pass(style(PassInfo::new().color(&target, Load::Keep)))?;
        let clear_value = vk::ClearValue { color: vk::ClearColorValue { uint32: [9; 4] } };
        let attachment =
            vk::ClearAttachment { aspect_mask: vk::ImageAspectFlags::COLOR, color_attachment: 0, clear_value };
        let area = vk::ClearRect { rect: rect(63, 1, 3, 98), base_array_layer: 0, layer_count: 1 };
        gpu.run(|cmd| {
            cmd.begin(&clearing).end().barrier().begin(&loading).clear_attachments(&[attachment], &[area]).end()
        })?;
        assert_each(&target.read::<u32>()?, |index| match (index % 150, index / 150) {
            (63..66, 1..99) => 9,
            (3..133, 61..70) => 7,
            _ => index,
        });
    }
    Ok(())
}

#[test]
fn a_later_subpass_reads_colour_and_depth_of_an_earlier_one() -> Result<()> {
    let gpu = gpu()?;
    let (first, second) = (float_image(&gpu)?, float_image(&gpu)?);
    let depth = gpu.image(ImageInfo::new(Format::D32_SFLOAT, SIZE, SIZE))?;
    let pass = (PassInfo::new().color(&first, Load::DontCare).discard().color(&second, Load::DontCare))
        .depth(&depth, Load::depth_stencil(0.75, 0))
        .subpass(Subpass { colors: vec![0], depth: Some(2), ..Subpass::default() })
        .subpass(Subpass { inputs: vec![0, 2], colors: vec![1], ..Subpass::default() });
    let pass = gpu.pass(pass)?;
    let combine = "
        layout(input_attachment_index = 0, binding = 0) uniform subpassInput earlier;
        layout(input_attachment_index = 1, binding = 1) uniform subpassInput depth;
        layout(location = 0) out vec4 color;
        void main() { color = subpassLoad(earlier).yxwz + subpassLoad(depth).r; }";
    let inputs = gpu.descriptors(&[first.input(), depth.input()])?;
    let writing = Graphics::full_screen(&pass, &glsl(Stage::Fragment, PATTERN)?)?.build()?;
    let reading =
        Graphics::full_screen(&pass, &glsl(Stage::Fragment, combine)?)?.subpass(1).sets(&[&inputs]).build()?;
    gpu.run(|cmd| {
        cmd.begin(&pass).bind(&writing).draw(0..3).next_subpass().bind(&reading).sets(&[&inputs]).draw(0..3).end()
    })?;
    assert_pixels(&second.read()?, 0.0, |x, y| [y as f32 + 1.25, x as f32 + 1.25, 3.75, 2.75]);
    Ok(())
}

#[test]
fn multiview_draws_each_view_in_the_mask_to_its_layer() -> Result<()> {
    let vertex = "
        #extension GL_EXT_multiview : require
        void main() {
            gl_Position = vec4((gl_VertexIndex & 1) * (gl_ViewIndex + 1) * 0.5 - 1.0, (gl_VertexIndex & 2) - 1, 0, 1);
        }";
    let fragment = "
        #extension GL_EXT_multiview : require
        layout(location = 0) out int view;
        void main() { view = 10 + gl_ViewIndex; }";
    let gpu = gpu()?;
    for style in [|pass| pass, PassInfo::dynamic] {
        let target = gpu.texture(ImageInfo::new(Format::R32_SINT, 4, 1).layers(4), &[-1; 16])?;
        let pass = gpu.pass(style(PassInfo::new().color(&target, Load::integers([0; 4])).view_mask(0b1101)))?;
        let pipeline = Graphics::new(&pass, &[&glsl(Stage::Vertex, vertex)?, &glsl(Stage::Fragment, fragment)?]);
        let pipeline = pipeline.topology(vk::PrimitiveTopology::TRIANGLE_STRIP).build()?;
        gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).draw(0..4).end())?;
        assert_eq!(target.read::<[i32; 4]>()?, [[10, 0, 0, 0], [-1; 4], [12, 12, 12, 0], [13; 4]]);
    }
    Ok(())
}

#[test]
fn a_pass_draws_into_one_level_of_one_layer() -> Result<()> {
    let gpu = gpu()?;
    let image = gpu.image(ImageInfo::new(Format::R32G32B32A32_SFLOAT, 2 * SIZE, 2 * SIZE).mipmapped().layers(2))?;
    let pass = gpu.pass(PassInfo::new().color(&image.view(vk::ImageViewType::TYPE_2D, 1..2, 1..2)?, Load::Keep))?;
    let pipeline = Graphics::full_screen(&pass, &glsl(Stage::Fragment, PATTERN)?)?.build()?;
    gpu.run(|cmd| cmd.clear_color(&image, Default::default()).barrier().begin(&pass).bind(&pipeline).draw(0..3).end())?;
    let level = image.read_level(1)?;
    let (untouched, drawn) = level.split_at(level.len() / 2);
    assert_pixels(untouched, 0.0, |_, _| [0.0; 4]);
    assert_pixels(drawn, 0.0, |x, y| [x as f32 + 0.5, y as f32 + 0.5, 2.0, 3.0]);
    assert_each(&image.read::<f32>()?, |_| 0.0);
    Ok(())
}
