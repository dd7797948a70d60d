//! What is resolved while recording, and what has to wait until the commands run.

use swrast_client::{
    Gpu, Graphics, Image, ImageInfo, Load, Pass, PassInfo, Recorder, Result, Shader, Stage, Subpass, ash, blend, glsl,
    vk,
};

use crate::harness::{gpu, options};

const WIDTH: u32 = 4;
const PRECISE: vk::QueryControlFlags = vk::QueryControlFlags::PRECISE;

fn row() -> ImageInfo {
    ImageInfo::new(vk::Format::R32_SFLOAT, WIDTH, 1)
}

/// A row of pixels, and a pass that clears it to 0.
fn target(gpu: &Gpu) -> Result<(Image, Pass)> {
    let image = gpu.image(row())?;
    let pass = gpu.pass(PassInfo::new().color(&image, Load::color([0.0; 4])))?;
    Ok((image, pass))
}

/// Writes the first push constant.
fn constant() -> Result<Shader> {
    let source = "layout(push_constant) uniform P { float value; }; layout(location = 0) out vec4 c;
                  void main() { c = vec4(value); }";
    glsl(Stage::Fragment, source)
}

fn columns(x: i32, width: u32) -> [vk::Rect2D; 1] {
    [vk::Rect2D { offset: vk::Offset2D { x, y: 0 }, extent: vk::Extent2D { width, height: 1 } }]
}

fn draw_at(cmd: &mut Recorder, x: i32, value: f32) -> &mut Recorder {
    cmd.scissors(&columns(x, 1)).push(&value).draw(0..3)
}

#[test]
fn a_pipeline_overwrites_only_its_static_state() -> Result<()> {
    let gpu = gpu()?;
    let (image, pass) = target(&gpu)?;
    let base = Graphics::full_screen(&pass, &constant()?)?;
    let culling = base.clone().cull(vk::CullModeFlags::FRONT_AND_BACK).build()?;
    let dynamic = base.with(|state| state.dynamic.push(vk::DynamicState::CULL_MODE)).build()?;
    // SAFETY: the command buffer is being recorded.
    let cull = |mode| move |device: &ash::Device, cmd| unsafe { device.cmd_set_cull_mode(cmd, mode) };
    gpu.run(|cmd| {
        draw_at(cmd.begin(&pass).raw(cull(vk::CullModeFlags::NONE)).bind(&dynamic), 0, 1.0);
        draw_at(cmd.bind(&culling), 1, 2.0);
        draw_at(cmd.bind(&dynamic).raw(cull(vk::CullModeFlags::NONE)), 2, 3.0);
        draw_at(cmd.raw(cull(vk::CullModeFlags::FRONT_AND_BACK)), 3, 4.0).end()
    })?;
    assert_eq!(image.read::<f32>()?, [1.0, 0.0, 3.0, 0.0]);
    Ok(())
}

#[test]
fn a_repeated_switch_between_pipelines_undoes_dynamic_state_set_meanwhile() -> Result<()> {
    let gpu = gpu()?;
    let (image, pass) = target(&gpu)?;
    let base = Graphics::full_screen(&pass, &constant()?)?;
    let (first, second) = (base.clone().build()?, base.clone().build()?);
    let culling = base.cull(vk::CullModeFlags::FRONT_AND_BACK).build()?;
    // SAFETY: the command buffer is being recorded.
    let cull = |device: &ash::Device, cmd| unsafe { device.cmd_set_cull_mode(cmd, vk::CullModeFlags::FRONT_AND_BACK) };
    gpu.run(|cmd| {
        draw_at(cmd.begin(&pass).bind(&first).bind(&second), 0, 1.0);
        draw_at(cmd.bind(&first).raw(cull).bind(&second), 1, 2.0);
        draw_at(cmd.bind(&culling), 2, 3.0);
        draw_at(cmd.bind(&second).bind(&culling).bind(&second).raw(cull).bind(&second), 3, 4.0).end()
    })?;
    assert_eq!(image.read::<f32>()?, [1.0, 2.0, 0.0, 4.0]);
    Ok(())
}

#[test]
fn dynamic_vertex_formats_change_between_draws() -> Result<()> {
    let options = options().extension(ash::ext::vertex_input_dynamic_state::NAME);
    let gpu = options.features::<vk::PhysicalDeviceVertexInputDynamicStateFeaturesEXT>().open()?;
    let extension = ash::ext::vertex_input_dynamic_state::Device::new(gpu.instance(), gpu.device());
    let (image, pass) = target(&gpu)?;
    let vertex = "layout(location = 0) in float a; layout(location = 0) flat out float v;
                  void main() { v = a; gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }";
    let fragment = "layout(location = 0) flat in float v; layout(location = 0) out float c; void main() { c = v; }";
    let pipeline = Graphics::new(&pass, &[&glsl(Stage::Vertex, vertex)?, &glsl(Stage::Fragment, fragment)?]);
    let pipeline = pipeline.with(|state| state.dynamic.push(vk::DynamicState::VERTEX_INPUT_EXT)).build()?;
    let data = gpu.buffer(&[2.5f32.to_bits(), 0x4200_00ff])?;
    use vk::Format as F;
    let reads = [(F::R32_SFLOAT, 0), (F::R8_UNORM, 4), (F::R16_SFLOAT, 6), (F::R32_SFLOAT, 0)];
    gpu.run(|cmd| {
        cmd.begin(&pass).bind(&pipeline).vertex_buffers(&[&data]);
        for (x, (format, offset)) in (0..).zip(reads) {
            let binding = vk::VertexInputBindingDescription2EXT::default().divisor(1);
            let attribute = vk::VertexInputAttributeDescription2EXT::default().format(format).offset(offset);
            // SAFETY: the command buffer is being recorded.
            draw_at(cmd.raw(|_, cmd| unsafe { extension.cmd_set_vertex_input(cmd, &[binding], &[attribute]) }), x, 0.0);
        }
        cmd.end()
    })?;
    assert_eq!(image.read::<f32>()?, [2.5, 1.0, 3.0, 2.5]);
    Ok(())
}

#[test]
fn indirect_counts_and_predicates_are_read_at_each_submission() -> Result<()> {
    let options = options().extension(ash::ext::conditional_rendering::NAME);
    let gpu = options.features::<vk::PhysicalDeviceConditionalRenderingFeaturesEXT>().open()?;
    let extension = ash::ext::conditional_rendering::Device::new(gpu.instance(), gpu.device());
    let (image, pass) = target(&gpu)?;
    let add = blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE);
    let pipeline = Graphics::full_screen(&pass, &constant()?)?.blend(add).build()?;
    let draws = gpu.buffer(&[[3u32, 1, 0, 0], [3, 10, 0, 0], [3, 100, 0, 0]])?;
    let control = gpu.buffer_with(8, vk::BufferUsageFlags::CONDITIONAL_RENDERING_EXT)?;
    let condition = vk::ConditionalRenderingBeginInfoEXT::default().buffer(control.handle()).offset(4);
    let mut commands = gpu.record(|cmd| {
        // SAFETY: the buffers hold the predicate, the count and two draws.
        cmd.begin(&pass).bind(&pipeline).push(&1.0f32).raw(|device, cmd| unsafe {
            (extension.fp().cmd_begin_conditional_rendering_ext)(cmd, &condition);
            device.cmd_draw_indirect_count(cmd, draws.handle(), 0, control.handle(), 0, 2, 16);
            (extension.fp().cmd_end_conditional_rendering_ext)(cmd);
        });
        cmd.push(&0.5f32).draw(0..3).end()
    })?;
    for (count, predicate, expected) in [(1u32, 1, 1.5), (3, 7, 11.5), (2, 0, 0.5)] {
        control.write(0, &[count, predicate]);
        commands.run()?;
        assert_eq!(image.read::<f32>()?, [expected; WIDTH as usize]);
    }
    Ok(())
}

#[test]
fn an_attachment_is_cleared_once_and_kept_for_later_subpasses() -> Result<()> {
    let gpu = gpu()?;
    let (first, second) = (gpu.image(row())?, gpu.image(row())?);
    let writes = |attachment| Subpass { colors: vec![attachment], ..Subpass::default() };
    let info = PassInfo::new().color(&first, Load::color([5.0; 4])).discard().color(&second, Load::color([0.0; 4]));
    let pass =
        gpu.pass(info.subpass(writes(0)).subpass(writes(0)).subpass(Subpass { inputs: vec![0], ..writes(1) }))?;
    let input = gpu.descriptors(&[first.input()])?;
    let doubling = "layout(input_attachment_index = 0, binding = 0) uniform subpassInput i;
                    layout(location = 0) out float c; void main() { c = 2.0 * subpassLoad(i).r; }";
    let writer = Graphics::full_screen(&pass, &constant()?)?;
    let writers = [writer.build()?, writer.subpass(1).build()?];
    let reader = Graphics::full_screen(&pass, &glsl(Stage::Fragment, doubling)?)?.subpass(2).sets(&[&input]).build()?;
    gpu.run(|cmd| {
        draw_at(cmd.begin(&pass).bind(&writers[0]), 0, 1.0);
        draw_at(cmd.next_subpass().bind(&writers[1]), 2, 3.0);
        cmd.next_subpass().bind(&reader).sets(&[&input]).scissors(&columns(0, WIDTH)).draw(0..3).end()
    })?;
    assert_eq!(second.read::<f32>()?, [2.0, 10.0, 6.0, 10.0]);
    Ok(())
}

#[test]
fn a_resumed_pass_does_not_clear_again() -> Result<()> {
    let gpu = gpu()?;
    let image = gpu.image(row())?;
    let pass = gpu.pass(PassInfo::new().color(&image, Load::Keep).dynamic())?;
    let pipeline = Graphics::full_screen(&pass, &constant()?)?.build()?;
    let color = [vk::RenderingAttachmentInfo::default()
        .image_view(image.as_ref().handle())
        .image_layout(vk::ImageLayout::GENERAL)
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .clear_value(vk::ClearValue { color: vk::ClearColorValue { float32: [9.0; 4] } })];
    let info = vk::RenderingInfo::default().render_area(columns(0, WIDTH)[0]).layer_count(1).color_attachments(&color);
    gpu.run(|cmd| {
        cmd.bind(&pipeline).cover(info.render_area);
        cmd.each([(0, vk::RenderingFlags::SUSPENDING), (3, vk::RenderingFlags::RESUMING)], |cmd, (x, flags)| {
            // SAFETY: the two halves match, and nothing comes between them.
            cmd.raw(|device, cmd| unsafe { device.cmd_begin_rendering(cmd, &info.flags(flags)) });
            // SAFETY: the instance has begun.
            draw_at(cmd, x, 1.0).raw(|device, cmd| unsafe { device.cmd_end_rendering(cmd) })
        })
    })?;
    assert_eq!(image.read::<f32>()?, [1.0, 9.0, 9.0, 1.0]);
    Ok(())
}

#[test]
fn overlapping_queries_in_one_pass_count_only_their_own_draws() -> Result<()> {
    let gpu = gpu()?;
    let (_image, pass) = target(&gpu)?;
    let pipeline = Graphics::full_screen(&pass, &constant()?)?.build()?;
    let occlusion = gpu.queries(vk::QueryType::OCCLUSION, 3, Default::default())?;
    type Statistic = vk::QueryPipelineStatisticFlags;
    let asked = Statistic::INPUT_ASSEMBLY_VERTICES | Statistic::INPUT_ASSEMBLY_PRIMITIVES;
    let statistics = gpu.queries(vk::QueryType::PIPELINE_STATISTICS, 1, asked)?;
    gpu.run(|cmd| {
        cmd.begin(&pass).bind(&pipeline).push(&1.0f32).draw(0..3);
        cmd.begin_query(&occlusion, 0, PRECISE).scissors(&columns(1, 3)).draw(0..3).end_query(&occlusion, 0);
        cmd.begin_query(&statistics, 0, Default::default()).draw(0..3);
        cmd.begin_query(&occlusion, 1, PRECISE).scissors(&columns(0, 2)).draw_instanced(0..3, 0..4);
        cmd.end_query(&occlusion, 1).end_query(&statistics, 0).draw(0..3).end()
    })?;
    assert_eq!([occlusion.result(0)?, occlusion.result(1)?, occlusion.result(2)?], [Some([3]), Some([8]), None]);
    assert_eq!(statistics.result(0)?, Some([15, 5]));
    Ok(())
}

#[test]
fn a_multiview_query_takes_an_index_for_each_view() -> Result<()> {
    let gpu = gpu()?;
    let image = gpu.image(row().layers(3))?;
    let pass = gpu.pass(PassInfo::new().color(&image, Load::DontCare).view_mask(0b101))?;
    let pipeline = Graphics::full_screen(&pass, &constant()?)?.build()?;
    let (pool, copied) = (gpu.queries(vk::QueryType::OCCLUSION, 3, Default::default())?, gpu.buffer(&[7u32; 6])?);
    gpu.run(|cmd| {
        cmd.begin(&pass).bind(&pipeline).push(&1.0f32).begin_query(&pool, 0, PRECISE).draw(0..3).end_query(&pool, 0);
        cmd.end().copy_queries(&pool, 0..2, &copied, 8, vk::QueryResultFlags::WITH_AVAILABILITY)
    })?;
    assert_eq!(copied.read::<u32>(), [2 * WIDTH, 1, 0, 1, 7, 7]);
    assert_eq!(pool.result::<1>(2)?, None);
    Ok(())
}
