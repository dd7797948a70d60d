//! Secondary command buffers, indirect commands, and the state that commands carry.

use crate::harness::*;

/// Appends a digit, from push constants, to a number.
const APPEND: &str = "
    layout(push_constant) uniform P { uint digit; };
    layout(binding = 0) buffer B { uint number; };
    void main() { number = number * 10 + digit; }";

fn columns() -> Vec<Vertex> {
    (0..4).flat_map(|column| rectangle(4 * column..4 * column + 4, 0..16, 0.0, [column as f32 + 1.0; 4])).collect()
}

#[test]
fn secondaries_run_in_place_and_can_run_again() -> Result<()> {
    let gpu = gpu()?;
    let number = gpu.buffer(&[0u32])?;
    let set = gpu.descriptors(&[number.storage()])?;
    let pipeline = gpu.compute(&glsl(Stage::Compute, APPEND)?, &[&set])?;
    let append =
        |cmd: &mut Recorder, digit: u32| _ = cmd.bind(&pipeline).sets(&[&set]).push(&digit).dispatch([1; 3]).barrier();
    let secondary = gpu.record_secondary(None, |cmd| {
        append(cmd, 7);
        cmd
    })?;
    let mut primary = gpu.record(|cmd| {
        append(cmd.execute(&secondary), 1);
        cmd.execute(&secondary)
    })?;
    primary.run()?;
    primary.run()?;
    assert_eq!(number.read::<u32>(), [717_717]);
    Ok(())
}

#[test]
fn secondaries_continue_a_render_pass() -> Result<()> {
    let canvas = Canvas::new()?;
    let (gpu, pipeline) = (&canvas.gpu, canvas.plain()?.build()?);
    let vertices = gpu.buffer(&columns())?;
    let secondary = |range| {
        gpu.record_secondary(Some((&canvas.pass, 0)), |cmd| {
            cmd.bind(&pipeline).vertex_buffers(&[&vertices]).draw(range)
        })
    };
    let (left, right) = (secondary(0..6)?, secondary(12..24)?);
    gpu.run(|cmd| {
        cmd.begin_with(&canvas.pass, vk::SubpassContents::SECONDARY_COMMAND_BUFFERS)
            .execute(&left)
            .execute(&right)
            .end()
    })?;
    assert_pixels(&canvas.color.read()?, 1e-6, |x, _| [[1.0, 0.0, 3.0, 4.0][x as usize / 4]; 4]);
    Ok(())
}

#[test]
fn indirect_draws_read_their_parameters_when_they_run() -> Result<()> {
    let canvas = Canvas::new()?;
    let (gpu, pipeline) = (&canvas.gpu, canvas.plain()?.build()?);
    let (vertices, indices) = (gpu.buffer(&columns())?, gpu.buffer(&[9u16, 9, 0, 1, 2, 3, 4, 5])?);
    let (draws, indexed_draws) = (gpu.zeroed_buffer(32)?, gpu.zeroed_buffer(20)?);
    let mut commands = gpu.record(|cmd| {
        cmd.update(&indexed_draws, 0, &[6, 1, 2, 18, 0]).barrier();
        cmd.begin(&canvas.pass)
            .bind(&pipeline)
            .vertex_buffers(&[&vertices])
            .index_buffer(&indices, vk::IndexType::UINT16);
        cmd.draw_indirect(&draws, 2).draw_indexed_indirect(&indexed_draws, 1).end()
    })?;
    draws.write(0, &[[6, 0, 0, 0], [6, 1, 6, 0]]);
    commands.run()?;
    assert_pixels(&canvas.color.read()?, 1e-6, |x, _| [[0.0, 2.0, 0.0, 4.0][x as usize / 4]; 4]);
    Ok(())
}

#[test]
fn one_dispatch_sizes_the_next() -> Result<()> {
    let source = "
        layout(binding = 0) buffer B { uint workgroups; uint size[3]; };
        void main() { if (atomicAdd(workgroups, 1) == 0) size = uint[](3, 5, 2); }";
    let gpu = gpu()?;
    let buffer = gpu.buffer(&[0u32; 4])?;
    let set = gpu.descriptors(&[buffer.storage()])?;
    let pipeline = gpu.compute(&glsl(Stage::Compute, source)?, &[&set])?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]).barrier().dispatch_indirect(&buffer, 4))?;
    assert_eq!(buffer.read::<u32>(), [31, 3, 5, 2]);
    Ok(())
}

#[test]
fn dynamic_offsets_move_a_binding_of_one_set() -> Result<()> {
    let source = "
        layout(set = 0, binding = 0) buffer Sum { uint sum; };
        layout(set = 1, binding = 0) uniform Term { uint term; };
        void main() { sum += term; }";
    let gpu = gpu()?;
    let (sum, terms) = (gpu.buffer(&[0u32])?, gpu.buffer(&(0..256u32).collect::<Vec<_>>())?);
    let fixed = gpu.descriptors(&[sum.storage()])?;
    let moving = gpu.descriptors(&[Descriptor::buffer(vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC, &terms, 256, 16)])?;
    let pipeline = gpu.compute(&glsl(Stage::Compute, source)?, &[&fixed, &moving])?;
    gpu.run(|cmd| {
        cmd.bind(&pipeline)
            .sets(&[&fixed])
            .each([0, 512], |cmd, offset| cmd.set(1, &moving, &[offset]).dispatch([1; 3]).barrier())
    })?;
    assert_eq!(sum.read::<u32>(), [64 + 192]);
    Ok(())
}
