//! Requests for more memory than there is.

use super::*;

pub const NO_HOST_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_HOST_MEMORY;
pub const NO_DEVICE_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
/// The most descriptors in a set, which take 256 MiB.
pub const LARGEST_SET: u32 = 1 << 24;

pub fn allocate(gpu: &Gpu, size: u64) -> Result<Object<vk::DeviceMemory>> {
    gpu.allocate(vk::MemoryRequirements { size, alignment: 1, memory_type_bits: 1 })
}

#[test]
fn untouched_memory_costs_nothing() {
    isolated(&[], || {
        let (gpu, before) = (open(), Resident::read().now);
        let _memory = allocate(&gpu, 512 << 20).unwrap();
        assert!(Resident::read().now < before + (32 << 10));
    });
}

/// Without the loader, which would make allocations of its own.
pub fn open_directly() -> Gpu {
    let options = direct_options().instance_extension(ash::ext::headless_surface::NAME);
    options.instance_extension(ash::khr::surface::NAME).extension(ash::khr::swapchain::NAME).open().unwrap()
}

#[track_caller]
pub fn code<T>(result: Result<T>) -> vk::Result {
    result.err().expect("the command succeeded").downcast().unwrap()
}

/// Asserts that stderr has one line for each of `commands`, and no other.
#[track_caller]
pub fn assert_reported(stderr: &str, commands: &[&str]) {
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
pub fn exhaust_sets(gpu: &Gpu, descriptors: u32, count: usize) -> Result<()> {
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
