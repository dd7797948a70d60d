//! Requests beyond the limit of the address space or of the control group.

use std::fs;

use super::memory::*;
use super::*;

/// Its array takes 8 MiB in each of eight lanes.
const LARGE_VARIABLES: &str = "layout(binding = 0) buffer B { uint b; }; uint big[1 << 21];
                               void main() { big[b] = 1; b = big[b * 3]; }";

fn leave_address_space(mebibytes: u64) {
    let mapped: u64 = field(&read("/proc/self/status"), "VmSize:").parse().unwrap();
    set_limit(libc::RLIMIT_AS, (mapped << 10) + (mebibytes << 20));
}

fn command_buffers(gpu: &Gpu, count: u32) -> Result<()> {
    // SAFETY: the pool is new, and frees its command buffers.
    unsafe {
        let pool = gpu.own(gpu.device().create_command_pool(&Default::default(), None)?);
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool.handle()).command_buffer_count(count);
        Ok(gpu.device().allocate_command_buffers(&info).map(drop)?)
    }
}

#[test]
fn requests_beyond_the_address_space_limit_give_an_error_code_and_one_line() {
    let stderr = isolated(&[("SWRAST_THREADS", "1")], || {
        let (gpu, workload) = (open_directly(), Workload::new());
        let buffer = gpu.zeroed_buffer(1 << 16).unwrap();
        let set = gpu.descriptors(&[buffer.storage()]).unwrap();
        let large_variables = glsl(Stage::Compute, LARGE_VARIABLES).unwrap();
        let (large_module, mut large_cache) = (Shader::new(Stage::Compute, vec![0; 1 << 26]), vec![0; 1 << 28]);
        let header = gpu.pipeline_cache(&[]).unwrap().data().unwrap();
        large_cache[..header.len()].copy_from_slice(&header);
        workload.check(&gpu);

        leave_address_space(200);
        assert_eq!(code(allocate(&gpu, 1 << 30)), NO_DEVICE_MEMORY);
        assert_eq!(code(gpu.queries(vk::QueryType::OCCLUSION, u32::MAX, Default::default())), NO_HOST_MEMORY);
        assert_eq!(code(command_buffers(&gpu, 1 << 20)), NO_HOST_MEMORY);
        assert_eq!(code(gpu.module(&large_module)), NO_HOST_MEMORY);
        assert_eq!(code(gpu.pipeline_cache(&large_cache)), NO_HOST_MEMORY);
        assert_eq!(code(gpu.compute(&large_variables, &[&set])), NO_HOST_MEMORY);
        assert_eq!(
            code(gpu.record(|cmd| cmd.each(0..8192, |cmd, _| cmd.update(&buffer, 0, &[0u8; 1 << 16])))),
            NO_HOST_MEMORY
        );
        assert_eq!(code(exhaust_sets(&gpu, LARGEST_SET, 1)), NO_HOST_MEMORY);
        workload.check(&gpu);
        assert_eq!(code(exhaust_sets(&gpu, 16, 1)), NO_HOST_MEMORY);
    });
    let commands = [
        "vkAllocateMemory",
        "vkCreateQueryPool",
        "vkAllocateCommandBuffers",
        "vkCreateShaderModule",
        "vkCreatePipelineCache",
        "vkCreateComputePipelines",
        "vkEndCommandBuffer",
        "vkAllocateDescriptorSets",
        "vkAllocateDescriptorSets",
    ];
    assert_reported(&stderr, &commands);
}

#[test]
fn a_running_shader_that_finds_no_memory_for_its_variables_loses_the_device() {
    let stderr = isolated(&[("SWRAST_THREADS", "1")], || {
        let gpu = open_directly();
        let set = gpu.descriptors(&[gpu.zeroed_buffer(4).unwrap().storage()]).unwrap();
        let pipeline = gpu.compute(&glsl(Stage::Compute, LARGE_VARIABLES).unwrap(), &[&set]).unwrap();
        let mut commands = gpu.record(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3])).unwrap();
        leave_address_space(32);
        assert_eq!(code(commands.run()), vk::Result::ERROR_DEVICE_LOST);
    });
    assert!(stderr.lines().count() == 1 && stderr.contains("device lost: no memory"), "{stderr}");
}

#[test]
fn submissions_that_pile_up_behind_a_wait_give_an_error_code_and_all_the_others_run() {
    let stderr = isolated(&[("SWRAST_THREADS", "1")], || {
        let gpu = open_directly();
        let (gate, progress, fence) = (gpu.timeline(0).unwrap(), gpu.timeline(0).unwrap(), gpu.fence(false).unwrap());
        let submit = |value, fence| {
            let wait = [vk::SemaphoreSubmitInfo::default().semaphore(gate.handle()).value(1)];
            let signal = [vk::SemaphoreSubmitInfo::default().semaphore(progress.handle()).value(value)];
            let info = vk::SubmitInfo2::default().wait_semaphore_infos(&wait).signal_semaphore_infos(&signal);
            // SAFETY: the objects outlive the submissions, and the values grow.
            unsafe { gpu.device().queue_submit2(*gpu.queue(), &[info], fence) }
        };
        // The queue's thread maps its heap when it first allocates.
        gpu.record(|cmd| cmd).unwrap().submit(&[], &[]).unwrap().fence().wait(60_000_000_000).unwrap();
        leave_address_space(200);
        let failure = (1..).find_map(|value| submit(value, vk::Fence::null()).err().map(|code| (value, code)));
        let (refused, code) = failure.unwrap();
        assert!(refused > 10_000 && code == NO_HOST_MEMORY, "{code} for submission {refused}");
        gate.signal(1).unwrap();
        assert!(progress.wait(refused - 1, u64::MAX).unwrap());
        submit(refused, fence.handle()).unwrap();
        assert!(fence.wait(u64::MAX).unwrap());
    });
    assert_reported(&stderr, &["vkQueueSubmit2"]);
}

#[test]
fn large_arrays_and_countless_small_objects_give_an_error_code() {
    let stderr = isolated(&[("SWRAST_THREADS", "1")], || {
        let gpu = open_directly();
        let (device, fence) = (gpu.device(), gpu.fence(true).unwrap());
        let (batches, fences) = (vec![vk::SubmitInfo::default(); 1 << 18], vec![fence.handle(); 1 << 21]);
        let entries = vec![vk::DescriptorUpdateTemplateEntry::default(); 1 << 20];
        let subpasses = vec![vk::SubpassDescription::default(); 1 << 18];
        leave_address_space(150);
        // SAFETY: the infos are valid. The process ends without destroying what they make.
        let results = unsafe {
            let template = vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_update_entries(&entries);
            [
                device.queue_submit(*gpu.queue(), &batches, vk::Fence::null()).err(),
                device.wait_for_fences(&fences, true, 0).err(),
                device.create_descriptor_update_template(&template, None).err(),
                device.create_render_pass(&vk::RenderPassCreateInfo::default().subpasses(&subpasses), None).err(),
                (0..).find_map(|_| device.create_fence(&Default::default(), None).err()),
            ]
        };
        assert_eq!(results, [Some(NO_HOST_MEMORY); 5]);
    });
    let commands =
        ["vkQueueSubmit", "vkWaitForFences", "vkCreateDescriptorUpdateTemplate", "vkCreateRenderPass", "vkCreateFence"];
    assert_reported(&stderr, &commands);
}

/// The emulator shows the process a made-up hierarchy, in which the parent group has used 100 of its 512 MiB.
#[test]
fn the_cgroups_memory_limit_bounds_the_heap_the_budget_and_allocations() -> Result<()> {
    const MIB: u64 = 1 << 20;
    let mut process = own_process(|| {
        let gpu = direct_options().open()?;
        let heap = || {
            let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
            let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
            // SAFETY: the chain is valid.
            unsafe { gpu.instance().get_physical_device_memory_properties2(gpu.physical_device(), &mut properties) };
            [properties.memory_properties.memory_heaps[0].size, budget.heap_budget[0], budget.heap_usage[0]]
        };
        // The driver leaves 32 MiB alone.
        assert_eq!(heap(), [512 * MIB, 380 * MIB, 0]);
        assert_eq!(code(allocate(&gpu, 400 * MIB)), NO_DEVICE_MEMORY);
        assert_eq!(code(gpu.queries(vk::QueryType::OCCLUSION, 50 << 20, Default::default())), NO_HOST_MEMORY);
        // The group is not charged for untouched memory yet, but it will be.
        let untouched = allocate(&gpu, 300 * MIB)?;
        assert_eq!(heap(), [512 * MIB, 380 * MIB, 300 * MIB]);
        assert_eq!(code(allocate(&gpu, 100 * MIB)), NO_DEVICE_MEMORY);
        drop(untouched);
        allocate(&gpu, 350 * MIB).map(drop)
    });
    let versions = [
        ("0::/jobs/one", "sys/fs/cgroup/jobs", ["memory.max", "memory.current"]),
        ("4:memory:/jobs/one", "sys/fs/cgroup/memory/jobs", ["memory.limit_in_bytes", "memory.usage_in_bytes"]),
    ];
    process.emulated(&["-L", scratch_path("memory-limit").to_str().unwrap()]);
    for (membership, parent, [limit, usage]) in versions {
        let root = scratch_folder("memory-limit")?;
        fs::create_dir_all(root.join("proc/self"))?;
        fs::create_dir_all(root.join(parent).join("one"))?;
        fs::write(root.join("proc/self/cgroup"), format!("{membership}\n"))?;
        fs::write(root.join(parent).join(limit), format!("{}\n", 512 * MIB))?;
        fs::write(root.join(parent).join(usage), format!("{}\n", 100 * MIB))?;
        assert_reported(&process.run()?.stderr, &["vkAllocateMemory", "vkCreateQueryPool", "vkAllocateMemory"]);
    }
    Ok(())
}
