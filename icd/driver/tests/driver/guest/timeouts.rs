//! Waits and shaders that would not end.

use super::*;

#[test]
fn fence_timeouts_are_kept_while_the_device_is_busy() {
    isolated(&[], || {
        with_endless_work(&open_with_names(), |pending, flags| {
            assert!(!pending.fence().wait(0).unwrap());
            assert!(!pending.fence().wait(20_000_000).unwrap());
            flags.write(0, &[1u32]);
            assert!(pending.fence().wait(u64::MAX).unwrap());
        });
    });
}

#[test]
fn the_timeout_setting_turns_a_runaway_shader_into_a_lost_device() {
    let stderr = isolated(&[("SWRAST_TIMEOUT", "1")], || {
        with_endless_work(&open_with_names(), |pending, _| {
            let error = pending.fence().wait(u64::MAX).unwrap_err();
            assert_eq!(error.downcast_ref(), Some(&vk::Result::ERROR_DEVICE_LOST));
        });
        Workload::new().check(&open());
    });
    let lines: Vec<_> = stderr.lines().filter(|line| line.starts_with("swrast:")).collect();
    assert!(matches!(lines[..], [line] if line.contains("SWRAST_TIMEOUT") && line.contains("endless")), "{stderr}");
}

/// Runs `cases` under a short timeout. The process is killed if a device cannot be destroyed.
fn with_short_timeout(cases: impl FnOnce() -> Result<()>) -> String {
    isolated(&[("SWRAST_TIMEOUT", "0.1"), ("SWRAST_THREADS", "3")], || {
        abort_after(120);
        cases().unwrap();
    })
}

#[track_caller]
fn assert_lost(result: Result<()>) {
    assert_eq!(result.unwrap_err().downcast_ref(), Some(&vk::Result::ERROR_DEVICE_LOST));
}

#[test]
fn the_timeout_ends_the_largest_dispatches() {
    let stderr = with_short_timeout(|| {
        for body in ["b = gl_WorkGroupID.x;", "s = 0; barrier(); for (uint i = 0; i < b % 2; i++) b = s;"] {
            let gpu = open();
            let source = format!(
                "layout(local_size_x = 64) in; layout(binding = 0) buffer B {{ uint b; }}; shared uint s;
                 void main() {{ {body} }}"
            );
            assert_lost(dispatch(&gpu, &source, &[gpu.zeroed_buffer(4)?.storage()], [65535; 3]));
        }
        Ok(())
    });
    assert_eq!(stderr.matches("(compute shader)").count(), 2, "{stderr}");
}

const FULL_SCREEN: &str =
    "void main() { gl_Position = vec4(gl_VertexIndex % 3 / 2 * 4 - 1, gl_VertexIndex % 3 % 2 * 4 - 1, 0, 1); }";

/// Runs a pass with no fragment shader over a depth attachment, on a new device that it must lose.
fn assert_draws_time_out(
    stages: &[(Stage, &str)],
    size: u32,
    draw: impl for<'r> FnOnce(&Gpu, &'r mut Recorder) -> &'r mut Recorder,
) -> Result<()> {
    let gpu = open();
    let depth = gpu.image(ImageInfo::new(Format::D32_SFLOAT, size, size))?;
    let pass = gpu.pass(PassInfo::new().depth(&depth, Load::depth_stencil(1.0, 0)))?;
    let shaders = stages.iter().map(|&(stage, source)| glsl(stage, source)).collect::<Result<Vec<_>>>()?;
    let mut pipeline = Graphics::new(&pass, &shaders.iter().collect::<Vec<_>>()).depth(vk::CompareOp::ALWAYS);
    if stages.iter().any(|&(stage, _)| stage == Stage::TessellationControl) {
        pipeline = pipeline.patches(3);
    }
    let pipeline = pipeline.build()?;
    assert_lost(gpu.run(|cmd| draw(&gpu, cmd.begin(&pass).bind(&pipeline)).end()));
    Ok(())
}

#[test]
fn the_timeout_ends_the_largest_draws() {
    const MOST: u32 = u32::MAX;
    with_short_timeout(|| {
        let plain = [(Stage::Vertex, FULL_SCREEN)];
        assert_draws_time_out(&plain, 4, |_, cmd| cmd.draw_instanced(0..3, 0..MOST))?;
        assert_draws_time_out(&plain, 4, |_, cmd| cmd.draw_instanced(0..MOST, 0..MOST))?;
        assert_draws_time_out(&plain, 4, |gpu, cmd| {
            cmd.draw_indirect(&gpu.buffer(&vec![[MOST, MOST, 0, 0]; 1 << 16]).unwrap(), 1 << 16)
        })?;
        // Here the time goes into tiles, which call no routine.
        assert_draws_time_out(&plain, 4096, |_, cmd| cmd.draw_instanced(0..3, 0..100_000))
    });
}

#[test]
fn the_timeout_ends_any_stage_and_nothing_reads_what_it_left_unwritten() {
    let stages = [
        (Stage::Vertex, "", "gl_Position = vec4(0);"),
        (
            Stage::TessellationControl,
            "layout(vertices = 3) out;",
            "gl_TessLevelOuter = float[](64, 64, 64, 64); gl_TessLevelInner = float[](64, 64);",
        ),
        (Stage::TessellationEvaluation, "layout(quads) in;", "gl_Position = vec4(gl_TessCoord, 1);"),
        (
            Stage::Geometry,
            "layout(triangles, invocations = 32) in; layout(line_strip, max_vertices = 2) out;",
            "gl_Position = gl_in[0].gl_Position; EmitVertex(); EmitVertex();",
        ),
    ];
    let stderr = with_short_timeout(|| {
        for (endless, ..) in stages {
            let sources = stages.map(|(stage, layout, body)| {
                let wait = if stage == endless { "for (uint i = 1; i != 0; i += 2) {}" } else { "" };
                (stage, format!("{layout} void main() {{ {wait} {body} }}"))
            });
            let sources = sources.each_ref().map(|(stage, source)| (*stage, source.as_str()));
            assert_draws_time_out(&sources, 4, |_, cmd| cmd.draw_instanced(0..3, 0..u32::MAX))?;
        }
        Ok(())
    });
    assert_eq!(stderr.matches("SWRAST_TIMEOUT").count(), stages.len(), "{stderr}");
}

#[test]
fn the_timeout_ends_long_lists_of_transfers_and_waits_for_events() {
    with_short_timeout(|| {
        let gpu = open();
        let buffer = gpu.zeroed_buffer(1 << 25)?;
        assert_lost(gpu.run(|cmd| cmd.each(0..200_000, |cmd, word| cmd.fill(&buffer, 0..1 << 25, word))));
        let gpu = open();
        let event = gpu.event()?;
        assert_lost(gpu.run(|cmd| cmd.wait_event(&event, vk::PipelineStageFlags::HOST)));
        Ok(())
    });
}
