//! Several queues, which run side by side.

use crate::harness::*;

const UNIVERSAL: u32 = 0;
const COMPUTE: u32 = 1;
const TRANSFER: u32 = 2;
const PATIENCE: u64 = 60_000_000_000;

/// Spins until word 0 is set, and says in word 1 that it has begun.
const SPIN: &str = "layout(binding = 0) coherent volatile buffer B { uint go, begun; };
                    void main() { begun = 1; while (go == 0) {} }";

#[test]
fn there_is_a_universal_a_compute_and_a_transfer_family() -> Result<()> {
    use vk::QueueFlags as Flags;
    let gpu = options().all_queues().open()?;
    // SAFETY: the physical device belongs to the instance.
    let families = unsafe { gpu.instance().get_physical_device_queue_family_properties(gpu.physical_device()) };
    let kinds: Vec<_> = families.iter().map(|family| family.queue_flags & !Flags::SPARSE_BINDING).collect();
    let compute = Flags::COMPUTE | Flags::TRANSFER;
    assert_eq!(kinds, [Flags::GRAPHICS | compute, compute, Flags::TRANSFER]);
    let mut handles: Vec<_> = (0..12).map(|queue| *gpu.on_queue(queue / 4, queue % 4).queue()).collect();
    handles.sort();
    handles.dedup();
    assert_eq!(handles.len(), 12);
    Ok(())
}

#[test]
fn queues_wait_for_signals_that_others_submit_later() -> Result<()> {
    let gpu = options().all_queues().open()?;
    let (words, timeline) = (gpu.buffer(&[7u32, 0, 0, 0, 0])?, gpu.timeline(0)?);
    let queues = [(UNIVERSAL, 0), (TRANSFER, 3), (COMPUTE, 1), (UNIVERSAL, 2)];
    let mut steps = Vec::new();
    for (step, (family, index)) in (0..).zip(queues) {
        let region = [vk::BufferCopy { src_offset: 4 * step, dst_offset: 4 * step + 4, size: 4 }];
        steps.push((step, gpu.on_queue(family, index).record(|cmd| cmd.copy_buffer(&words, &words, &region))?));
    }
    let last_first =
        steps.iter_mut().rev().map(|(step, it)| it.submit(&[(&timeline, *step)], &[(&timeline, *step + 1)]));
    last_first.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(Pending::wait)?;
    assert_eq!(words.read::<u32>(), [7; 5]);
    Ok(())
}

#[test]
fn a_queue_ends_a_shader_that_is_running_on_another() -> Result<()> {
    let gpu = options().all_queues().open()?;
    let flags = gpu.buffer(&[0u32; 2])?;
    let set = gpu.descriptors(&[flags.storage()])?;
    let pipeline = gpu.compute(&glsl(Stage::Compute, SPIN)?, &[&set])?;
    let mut spin = gpu.on_queue(COMPUTE, 0).record(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))?;
    let spinning = spin.submit(&[], &[])?;
    while flags.read::<u32>()[1] == 0 {
        std::thread::yield_now();
    }
    gpu.on_queue(TRANSFER, 0).run(|cmd| cmd.fill(&flags, 0..4, 1))?;
    let ended = spinning.fence().wait(PATIENCE)?;
    flags.write(0, &[1u32]);
    assert!(ended);
    spinning.wait()
}

/// One signal lets eight queues go on, each of which appends its number twice. Prints the list.
fn append_from_eight_queues() -> Result<()> {
    let gpu = options().all_queues().open()?;
    let (list, start) = (gpu.buffer(&[0u32; 17])?, gpu.timeline(0)?);
    let set = gpu.descriptors(&[list.storage()])?;
    let source = "layout(constant_id = 0) const uint n = 0;
                  layout(binding = 0) buffer B { uint count, items[]; };
                  void main() { items[count++] = n; }";
    let (shader, mut batches) = (glsl(Stage::Compute, source)?, Vec::new());
    for number in (0..8u32).chain(0..8) {
        let pipeline = gpu.compute(&shader.clone().constant(0, number), &[&set])?;
        let queue = gpu.on_queue(number / 4, number % 4);
        batches.push(queue.record(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))?);
    }
    let pending = batches.iter_mut().map(|it| it.submit(&[(&start, 1)], &[])).collect::<Result<Vec<_>>>()?;
    start.signal(1)?;
    pending.into_iter().try_for_each(Pending::wait)?;
    print!("{:?}", list.read::<u32>());
    Ok(())
}

#[test]
fn in_a_reproducible_run_queues_take_turns_in_their_order() -> Result<()> {
    let printed = own_process(append_from_eight_queues).env("SWRAST_REPRODUCIBLE", "on").run()?;
    assert_eq!(printed.stdout, "[16, 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7]");
    Ok(())
}

#[test]
fn under_the_race_check_a_queue_that_waits_for_an_event_lets_the_others_work() -> Result<()> {
    let mut process = own_process(|| {
        abort_after(120);
        let gpu = direct_options().all_queues().open()?;
        let (words, reached, go) = (gpu.buffer(&[0u32; 64])?, gpu.event()?, gpu.event()?);
        let set = gpu.descriptors(&[words.storage()])?;
        let source = "layout(binding = 0) buffer B { uint b[]; }; void main() { b[gl_WorkGroupID.x]++; }";
        let pipeline = gpu.compute(&glsl(Stage::Compute, source)?, &[&set])?;
        let mut waiting = gpu.record(|cmd| {
            cmd.bind(&pipeline).sets(&[&set]).dispatch([64, 1, 1]).set_event(&reached);
            cmd.wait_event(&go, vk::PipelineStageFlags::HOST).dispatch([64, 1, 1])
        })?;
        let pending = waiting.submit(&[], &[])?;
        while !reached.is_set()? {
            std::thread::yield_now();
        }
        gpu.on_queue(COMPUTE, 0).run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([64, 1, 1]))?;
        go.set(true)?;
        pending.wait()?;
        assert_eq!(words.read::<u32>(), [3; 64]);
        Ok(())
    });
    assert_eq!(process.env("SWRAST_CHECK_RACES", "on").run()?.stderr, "");
    Ok(())
}

#[test]
fn a_timeout_on_one_queue_ends_the_work_and_the_waits_of_all() -> Result<()> {
    let mut process = own_process(|| {
        abort_after(120);
        let gpu = direct_options().all_queues().open()?;
        let (flags, start) = (gpu.buffer(&[0u32; 2])?, gpu.timeline(0)?);
        let set = gpu.descriptors(&[flags.storage()])?;
        let pipeline = gpu.compute(&glsl(Stage::Compute, SPIN)?, &[&set])?;
        let spin =
            |index| gpu.on_queue(COMPUTE, index).record(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]));
        let (mut first, mut second, mut stalled) = (spin(0)?, spin(1)?, spin(2)?);
        let pending = [
            stalled.submit(&[(&start, 2)], &[])?,
            first.submit(&[(&start, 1)], &[])?,
            second.submit(&[(&start, 1)], &[])?,
        ];
        start.signal(1)?;
        for pending in pending {
            assert_eq!(pending.wait().unwrap_err().downcast_ref(), Some(&vk::Result::ERROR_DEVICE_LOST));
        }
        Ok(())
    });
    let stderr = process.env("SWRAST_TIMEOUT", "0.3").run()?.stderr;
    assert_eq!(stderr.matches("device lost: a submission ran for more than SWRAST_TIMEOUT").count(), 1, "{stderr}");
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn a_queue_gets_its_thread_with_its_first_submission() -> Result<()> {
    let mut process = own_process(|| {
        let threads = || Ok::<_, std::io::Error>(std::fs::read_dir("/proc/self/task")?.count());
        let before = threads()?;
        let gpu = direct_options().all_queues().open()?;
        assert_eq!(threads()?, before + 1);
        gpu.on_queue(TRANSFER, 1).run(|cmd| cmd)?;
        assert_eq!(threads()?, before + 2);
        Ok(())
    });
    process.run().map(drop)
}
