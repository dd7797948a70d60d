//! Fences, semaphores and events, and a queue that runs apart from its caller.

use crate::harness::*;

const MILLISECOND: u64 = 1_000_000;

fn whole(buffer: &Buffer) -> [vk::BufferCopy; 1] {
    [vk::BufferCopy::default().size(buffer.size() as u64)]
}

#[test]
fn a_fence_times_out_unless_it_is_signalled() -> Result<()> {
    let gpu = gpu()?;
    assert!(gpu.fence(true)?.wait(0)?);
    assert!(!gpu.fence(false)?.wait(0)?);
    assert!(!gpu.fence(false)?.wait(MILLISECOND)?);
    Ok(())
}

#[test]
fn a_submission_waits_for_a_timeline_value_that_the_host_signals_later() -> Result<()> {
    let gpu = gpu()?;
    let (from, to, timeline) = (gpu.buffer(&[1u32])?, gpu.buffer(&[0u32])?, gpu.timeline(1)?);
    let mut commands = gpu.record(|cmd| cmd.copy_buffer(&from, &to, &whole(&from)))?;
    let pending = commands.submit(&[(&timeline, 5)], &[(&timeline, 8)])?;
    timeline.signal(4)?;
    let ran_early = pending.fence().wait(20 * MILLISECOND)?;
    from.write(0, &[2u32]);
    timeline.signal(5)?;
    assert!(!ran_early);
    assert!(timeline.wait(8, u64::MAX)?);
    pending.wait()?;
    assert_eq!((to.read::<u32>()[0], timeline.value()?), (2, 8));
    Ok(())
}

#[test]
fn work_finishes_while_the_host_only_polls() -> Result<()> {
    let gpu = gpu()?;
    let (buffer, event) = (gpu.buffer(&[0u32])?, gpu.event()?);
    let mut commands = gpu.record(|cmd| cmd.fill(&buffer, 0..4, 6).barrier().set_event(&event))?;
    let pending = commands.submit(&[], &[])?;
    while !event.is_set()? {
        std::thread::yield_now();
    }
    assert_eq!(buffer.read::<u32>(), [6]);
    pending.wait()
}

#[test]
fn a_binary_semaphore_chains_submissions_and_can_be_used_again() -> Result<()> {
    let gpu = gpu()?;
    let (between, last, semaphore) = (gpu.buffer(&[0u32; 999])?, gpu.buffer(&[0u32; 999])?, gpu.semaphore()?);
    for value in 1..4 {
        let mut first = gpu.record(|cmd| cmd.fill(&between, 0..4 * 999, value))?;
        let mut second = gpu.record(|cmd| cmd.copy_buffer(&between, &last, &whole(&last)))?;
        let signalling = first.submit(&[], &[(&semaphore, 0)])?;
        second.submit(&[(&semaphore, 0)], &[])?.wait()?;
        signalling.wait()?;
        assert_each(&last.read::<u32>(), |_| value);
    }
    Ok(())
}

#[test]
fn events_order_commands_and_are_seen_by_the_host() -> Result<()> {
    let gpu = gpu()?;
    let (from, to) = (gpu.buffer(&[0u32])?, gpu.buffer(&[0u32])?);
    let (by_host, by_device) = (gpu.event()?, gpu.event()?);
    by_host.set(true)?;
    assert!(!by_device.is_set()?);
    gpu.run(|cmd| {
        cmd.wait_event(&by_host, vk::PipelineStageFlags::HOST).fill(&from, 0..4, 3).set_event(&by_device);
        cmd.wait_event(&by_device, vk::PipelineStageFlags::ALL_COMMANDS).copy_buffer(&from, &to, &whole(&to))
    })?;
    by_host.set(false)?;
    assert_eq!((to.read::<u32>()[0], by_device.is_set()?, by_host.is_set()?), (3, true, false));
    Ok(())
}

#[test]
fn threads_share_a_device() -> Result<()> {
    let source = "
        layout(constant_id = 0) const uint n = 0;
        layout(binding = 0) buffer B { uint b[]; };
        void main() {
            b[gl_WorkGroupID.x] += n;
        }";
    let (gpu, shader) = (gpu()?, glsl(Stage::Compute, source)?);
    let work = |number: u32| -> Result<()> {
        let buffer = gpu.buffer(&[0u32; 100])?;
        let set = gpu.descriptors(&[buffer.storage()])?;
        let pipeline = gpu.compute(&shader.clone().constant(0, number), &[&set])?;
        (0..20).try_for_each(|_| gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([100, 1, 1])))?;
        assert_each(&buffer.read::<u32>(), |_| 20 * number);
        Ok(())
    };
    std::thread::scope(|scope| {
        [1, 2, 3, 4]
            .map(|number| scope.spawn(move || work(number)))
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })
}
