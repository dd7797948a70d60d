//! Requests for more memory than there is.

use super::*;

const NO_HOST_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_HOST_MEMORY;
const NO_DEVICE_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
/// The most descriptors in a set, which take 256 MiB.
const LARGEST_SET: u32 = 1 << 24;
/// Its array takes 8 MiB in each of eight lanes.
const LARGE_VARIABLES: &str = "layout(binding = 0) buffer B { uint b; }; uint big[1 << 21];
                               void main() { big[b] = 1; b = big[b * 3]; }";

fn allocate(gpu: &Gpu, size: u64) -> Result<Object<vk::DeviceMemory>> {
    gpu.allocate(vk::MemoryRequirements { size, alignment: 1, memory_type_bits: 1 })
}

fn resident_kilobytes() -> u64 {
    field(&read("/proc/self/status"), "VmRSS:").parse().unwrap()
}

#[test]
fn untouched_memory_costs_nothing() {
    isolated(&[], || {
        let (gpu, before) = (open(), resident_kilobytes());
        let _memory = allocate(&gpu, 512 << 20).unwrap();
        assert!(resident_kilobytes() < before + (32 << 10));
    });
}

/// Without the loader, which would make allocations of its own.
fn open_directly() -> Gpu {
    let options = direct_options().instance_extension(ash::ext::headless_surface::NAME);
    options.instance_extension(ash::khr::surface::NAME).extension(ash::khr::swapchain::NAME).open().unwrap()
}

fn leave_address_space(mebibytes: u64) {
    let mapped: u64 = field(&read("/proc/self/status"), "VmSize:").parse().unwrap();
    set_limit(libc::RLIMIT_AS, (mapped << 10) + (mebibytes << 20));
}

#[track_caller]
fn code<T>(result: Result<T>) -> vk::Result {
    result.err().expect("the command succeeded").downcast().unwrap()
}

/// Asserts that stderr has one line for each of `commands`, and no other.
#[track_caller]
fn assert_reported(stderr: &str, commands: &[&str]) {
    let named: Vec<_> = stderr.lines().map(|line| line.split(": ").nth(1).unwrap_or(line)).collect();
    assert_eq!(named, commands, "{stderr}");
}

fn set_layout(gpu: &Gpu, descriptors: u32) -> Result<Object<vk::DescriptorSetLayout>> {
    let bindings = [vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(vk::DescriptorType::SAMPLED_IMAGE)
        .descriptor_count(descriptors)];
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: the layout is new.
    Ok(unsafe { gpu.own(gpu.device().create_descriptor_set_layout(&info, None)?) })
}

/// Allocates `count` sets at a time from a pool without bounds, until that fails.
fn exhaust_sets(gpu: &Gpu, descriptors: u32, count: usize) -> Result<()> {
    let layout = set_layout(gpu, descriptors)?;
    let layouts = vec![layout.handle(); count];
    let sizes = [vk::DescriptorPoolSize { ty: vk::DescriptorType::SAMPLED_IMAGE, descriptor_count: u32::MAX }];
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(u32::MAX).pool_sizes(&sizes);
    // SAFETY: the pool is new, and frees its sets.
    unsafe {
        let pool = gpu.own(gpu.device().create_descriptor_pool(&info, None)?);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.handle()).set_layouts(&layouts);
        loop {
            gpu.device().allocate_descriptor_sets(&info)?;
        }
    }
}

fn command_buffers(gpu: &Gpu, count: u32) -> Result<()> {
    // SAFETY: the pool is new, and frees its command buffers.
    unsafe {
        let pool = gpu.own(gpu.device().create_command_pool(&Default::default(), None)?);
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool.handle()).command_buffer_count(count);
        Ok(gpu.device().allocate_command_buffers(&info).map(drop)?)
    }
}

fn swapchain(gpu: &Gpu, images: u32) -> Result<vk::SwapchainKHR> {
    let surfaces = ash::ext::headless_surface::Instance::new(gpu.entry(), gpu.instance());
    // SAFETY: the create infos are valid. The process ends without destroying what they make.
    unsafe {
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surfaces.create_headless_surface(&Default::default(), None)?)
            .min_image_count(images)
            .image_format(Format::B8G8R8A8_UNORM)
            .image_extent(vk::Extent2D { width: 64, height: 64 })
            .image_array_layers(1);
        Ok(ash::khr::swapchain::Device::new(gpu.instance(), gpu.device()).create_swapchain(&info, None)?)
    }
}

#[test]
fn absurd_requests_give_an_error_code_and_one_line() {
    let stderr = isolated(&[], || {
        let gpu = open_directly();
        assert_eq!(code(allocate(&gpu, u64::MAX)), NO_DEVICE_MEMORY);
        assert_eq!(code(set_layout(&gpu, u32::MAX)), NO_DEVICE_MEMORY);
        // The kernel would grant each of these sets, of 16 TiB in all.
        assert_eq!(code(exhaust_sets(&gpu, LARGEST_SET, 1 << 16)), NO_HOST_MEMORY);
        assert_eq!(code(swapchain(&gpu, u32::MAX)), NO_HOST_MEMORY);
        Workload::new().check(&gpu);
    });
    let commands =
        ["vkAllocateMemory", "vkCreateDescriptorSetLayout", "vkAllocateDescriptorSets", "vkCreateSwapchainKHR"];
    assert_reported(&stderr, &commands);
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
