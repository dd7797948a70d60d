//! Occlusion, pipeline statistics and timestamp queries.

use vk::{QueryControlFlags as Control, QueryPipelineStatisticFlags as Statistic, QueryResultFlags, QueryType};

use crate::harness::*;

#[test]
fn occlusion_queries_count_the_samples_that_pass_in_their_own_span() -> Result<()> {
    let gpu = gpu()?;
    let depth = gpu.image(ImageInfo::new(Format::D16_UNORM, SIZE, SIZE))?;
    let canvas = Canvas::with(&gpu, |pass| pass.depth(&depth, Load::depth_stencil(1.0, 0)))?;
    let pipeline = canvas.plain()?.depth(vk::CompareOp::LESS).build()?;
    let pool = gpu.queries(QueryType::OCCLUSION, 4, Statistic::empty())?;
    // The last rectangle hides the others in the end, which must not change their counts.
    let vertices =
        [(5, 0.5), (9, 0.75), (3, 0.9), (16, 0.1)].map(|(width, depth)| rectangle(0..width, 0..7, depth, [1.0; 4]));
    canvas.render(&vertices.concat(), |cmd| {
        let queried = |cmd: &mut Recorder, query| {
            _ = cmd.begin_query(&pool, query, Control::PRECISE).draw(6 * query..6 * query + 6).end_query(&pool, query)
        };
        cmd.bind(&pipeline);
        (0..3).for_each(|query| queried(cmd, query));
        cmd.draw(18..24)
    })?;
    assert_eq!(
        [pool.result(0)?, pool.result(1)?, pool.result(2)?, pool.result(3)?],
        [Some([35]), Some([28]), Some([0]), None]
    );

    let copy = gpu.buffer(&[99u32; 8])?;
    gpu.run(|cmd| cmd.copy_queries(&pool, 0..4, &copy, 8, QueryResultFlags::WITH_AVAILABILITY))?;
    assert_eq!(copy.read::<[u32; 2]>(), [[35, 1], [28, 1], [0, 1], [99, 0]]);
    Ok(())
}

#[test]
fn pipeline_statistics_count_vertices_primitives_and_invocations() -> Result<()> {
    let canvas = Canvas::new()?;
    let gpu = &canvas.gpu;
    let counted = Statistic::INPUT_ASSEMBLY_VERTICES
        | Statistic::INPUT_ASSEMBLY_PRIMITIVES
        | Statistic::COMPUTE_SHADER_INVOCATIONS;
    let pool = gpu.queries(QueryType::PIPELINE_STATISTICS, 1, counted)?;
    let strips = canvas.plain()?.topology(vk::PrimitiveTopology::TRIANGLE_STRIP).build()?;
    let kernel = gpu.compute(&glsl(Stage::Compute, "layout(local_size_x = 7) in; void main() {}")?, &[])?;
    let vertices = gpu.buffer(&rectangle(0..4, 0..4, 0.0, [1.0; 4]))?;
    gpu.run(|cmd| {
        cmd.bind(&kernel).dispatch([9; 3]).begin_query(&pool, 0, Control::empty()).dispatch([2, 3, 1]);
        cmd.begin(&canvas.pass)
            .bind(&strips)
            .vertex_buffers(&[&vertices])
            .draw_instanced(0..5, 0..3)
            .end()
            .end_query(&pool, 0)
    })?;
    assert_eq!(pool.result(0)?, Some([15, 9, 42]));
    Ok(())
}

#[test]
fn timestamps_advance_across_work() -> Result<()> {
    let gpu = gpu()?;
    let (pool, buffer) = (gpu.queries(QueryType::TIMESTAMP, 2, Statistic::empty())?, gpu.zeroed_buffer(1 << 20)?);
    gpu.run(|cmd| cmd.timestamp(&pool, 0).barrier().fill(&buffer, 0..1 << 20, 1).barrier().timestamp(&pool, 1))?;
    let (before, after) = (pool.result::<1>(0)?, pool.result::<1>(1)?);
    assert!(before.is_some() && before < after, "{before:?} then {after:?}");
    Ok(())
}
