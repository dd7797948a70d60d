//! Descriptor sets, their updates, and push descriptors and constants.

use swrast_client::{Buffer, Descriptor, Gpu, Object, Recorder, Result, Stage, ash, glsl, vk};

use crate::harness::{gpu, options};

const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

fn binding(number: u32, kind: vk::DescriptorType, count: u32) -> vk::DescriptorSetLayoutBinding<'static> {
    let binding = vk::DescriptorSetLayoutBinding::default().binding(number).descriptor_type(kind);
    binding.descriptor_count(count).stage_flags(vk::ShaderStageFlags::COMPUTE)
}

fn whole(buffer: &Buffer) -> vk::DescriptorBufferInfo {
    vk::DescriptorBufferInfo { buffer: buffer.handle(), offset: 0, range: vk::WHOLE_SIZE }
}

fn write(set: vk::DescriptorSet, number: u32, buffers: &[vk::DescriptorBufferInfo]) -> vk::WriteDescriptorSet<'_> {
    vk::WriteDescriptorSet::default().dst_set(set).dst_binding(number).descriptor_type(STORAGE).buffer_info(buffers)
}

/// A compute pipeline with one set of any layout, and a pool for two such sets.
struct Kernel {
    pipeline: Object<vk::Pipeline>,
    layout: Object<vk::PipelineLayout>,
    pool: Object<vk::DescriptorPool>,
    set_layout: Object<vk::DescriptorSetLayout>,
}

impl Kernel {
    fn new(gpu: &Gpu, source: &str, set: vk::DescriptorSetLayoutCreateInfo) -> Result<Self> {
        let module = gpu.module(&glsl(Stage::Compute, source)?)?;
        let sizes = [STORAGE, vk::DescriptorType::INLINE_UNIFORM_BLOCK]
            .map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 256 });
        let mut blocks = vk::DescriptorPoolInlineUniformBlockCreateInfo::default().max_inline_uniform_block_bindings(2);
        let flags =
            vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET | vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND;
        let pool = vk::DescriptorPoolCreateInfo::default().flags(flags).max_sets(2).pool_sizes(&sizes);
        let device = gpu.device();
        // SAFETY: the objects are new, and the create infos are valid.
        unsafe {
            let set_layout = gpu.own(device.create_descriptor_set_layout(&set, None)?);
            let sets = [set_layout.handle()];
            let layout =
                device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&sets), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
            let info = vk::ComputePipelineCreateInfo::default().stage(stage.module(module.handle()).name(c"main"));
            let created = device.create_compute_pipelines(vk::PipelineCache::null(), &[info.layout(layout)], None);
            let pool = gpu.own(device.create_descriptor_pool(&pool.push_next(&mut blocks), None)?);
            Ok(Self {
                pipeline: gpu.own(created.map_err(|(_, code)| code)?[0]),
                layout: gpu.own(layout),
                pool,
                set_layout,
            })
        }
    }

    fn with_bindings(gpu: &Gpu, source: &str, bindings: &[vk::DescriptorSetLayoutBinding]) -> Result<Self> {
        Self::new(gpu, source, vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings))
    }

    fn allocate(&self, variable_count: u32) -> Result<vk::DescriptorSet, vk::Result> {
        let (layouts, counts) = ([self.set_layout.handle()], [variable_count]);
        let mut counts = vk::DescriptorSetVariableDescriptorCountAllocateInfo::default().descriptor_counts(&counts);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.pool.handle()).set_layouts(&layouts);
        // SAFETY: the pool and the layout are alive.
        Ok(unsafe { self.pool.gpu().device().allocate_descriptor_sets(&info.push_next(&mut counts)) }?[0])
    }

    fn dispatch<'a>(&self, cmd: &'a mut Recorder, set: vk::DescriptorSet) -> &'a mut Recorder {
        // SAFETY: the set has the pipeline's layout.
        cmd.raw(|device, cmd| unsafe {
            device.cmd_bind_pipeline(cmd, COMPUTE, self.pipeline.handle());
            device.cmd_bind_descriptor_sets(cmd, COMPUTE, self.layout.handle(), 0, &[set], &[]);
            device.cmd_dispatch(cmd, 1, 1, 1);
        })
    }
}

/// Buffers that hold one digit each.
fn digits<const N: usize>(gpu: &Gpu, values: [u32; N]) -> Result<Vec<Buffer>> {
    values.iter().map(|&value| gpu.buffer(&[value])).collect()
}

/// Writes the digits in three buffers as one number.
const THREE_DIGITS: &str = "
    layout(binding = 0) buffer Out { uint result; };
    layout(binding = 1) buffer A { uint digit; } a[2];
    layout(binding = 4) buffer B { uint digit; } b;
    void main() { result = 100 * a[0].digit + 10 * a[1].digit + b.digit; }";

fn three_digit_bindings() -> [vk::DescriptorSetLayoutBinding<'static>; 4] {
    [binding(4, STORAGE, 1), binding(0, STORAGE, 1), binding(2, STORAGE, 0), binding(1, STORAGE, 2)]
}

#[test]
fn writes_and_copies_run_on_into_later_bindings() -> Result<()> {
    let gpu = gpu()?;
    let kernel = Kernel::with_bindings(&gpu, THREE_DIGITS, &three_digit_bindings())?;
    let buffers = digits(&gpu, [0, 3, 5, 7])?;
    let infos: Vec<_> = buffers.iter().map(whole).collect();
    let (written, copied) = (kernel.allocate(0)?, kernel.allocate(0)?);
    let copy = vk::CopyDescriptorSet::default().src_set(written).dst_set(copied).descriptor_count(4);
    // SAFETY: the four descriptors are consecutive and alike.
    unsafe { gpu.device().update_descriptor_sets(&[write(written, 0, &infos)], &[copy]) };
    gpu.run(|cmd| kernel.dispatch(cmd, copied))?;
    assert_eq!(buffers[0].read::<u32>(), [357]);
    Ok(())
}

#[test]
fn templates_follow_their_offsets_and_strides() -> Result<()> {
    let gpu = gpu()?;
    let kernel = Kernel::with_bindings(&gpu, THREE_DIGITS, &three_digit_bindings())?;
    let buffers = digits(&gpu, [1, 2, 4, 0])?;
    let data: Vec<_> = buffers.iter().map(whole).collect();
    let size = size_of::<vk::DescriptorBufferInfo>();
    let entry = |dst_binding, descriptor_count, first: usize, step: usize| vk::DescriptorUpdateTemplateEntry {
        dst_binding,
        dst_array_element: 0,
        descriptor_count,
        descriptor_type: STORAGE,
        offset: first * size,
        stride: step * size,
    };
    let entries = [entry(0, 1, 3, 1), entry(1, 2, 0, 2), entry(4, 1, 1, 1)];
    let info = vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_update_entries(&entries);
    let (device, set) = (gpu.device(), kernel.allocate(0)?);
    // SAFETY: the entries stay inside `data`.
    unsafe {
        let info = info.descriptor_set_layout(kernel.set_layout.handle());
        let template = device.create_descriptor_update_template(&info, None)?;
        device.update_descriptor_set_with_template(set, template, data.as_ptr().cast());
        device.destroy_descriptor_update_template(template, None);
    }
    gpu.run(|cmd| kernel.dispatch(cmd, set))?;
    assert_eq!(buffers[3].read::<u32>(), [142]);
    Ok(())
}

#[test]
fn a_push_keeps_the_descriptors_that_it_does_not_write() -> Result<()> {
    let gpu = options().extension(ash::khr::push_descriptor::NAME).open()?;
    let push = ash::khr::push_descriptor::Device::new(gpu.instance(), gpu.device());
    let bindings = three_digit_bindings();
    let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    let kernel = Kernel::new(&gpu, THREE_DIGITS, set.flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR))?;
    let buffers = digits(&gpu, [0, 1, 2, 3, 0, 9])?;
    let infos: Vec<_> = buffers.iter().map(whole).collect();
    let (layout, none) = (kernel.layout.handle(), vk::DescriptorSet::null());
    let first = [write(none, 0, &infos[..1]), write(none, 1, &infos[1..3]), write(none, 4, &infos[3..4])];
    let second = [write(none, 0, &infos[4..5]), write(none, 4, &infos[5..])];
    gpu.run(|cmd| {
        // SAFETY: the writes fit the layout.
        cmd.raw(|device, cmd| unsafe {
            device.cmd_bind_pipeline(cmd, COMPUTE, kernel.pipeline.handle());
            for writes in [&first[..], &second] {
                push.cmd_push_descriptor_set(cmd, COMPUTE, layout, 0, writes);
                device.cmd_dispatch(cmd, 1, 1, 1);
            }
        })
    })?;
    assert_eq!([buffers[0].read::<u32>(), buffers[4].read()], [[123], [129]]);
    Ok(())
}

#[test]
fn a_variable_array_can_be_written_after_it_is_bound() -> Result<()> {
    let gpu = gpu()?;
    let source = "
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) buffer Out { uint index; };
        layout(binding = 1) buffer A { uint digit; } a[];
        void main() { index = a[index].digit; }";
    let bindings = [binding(0, STORAGE, 1), binding(1, STORAGE, 1000)];
    type Flags = vk::DescriptorBindingFlags;
    let flags = [Flags::empty(), Flags::VARIABLE_DESCRIPTOR_COUNT | Flags::PARTIALLY_BOUND | Flags::UPDATE_AFTER_BIND];
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings).push_next(&mut flags);
    let kernel = Kernel::new(&gpu, source, set.flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL))?;
    let (buffers, set) = (digits(&gpu, [41, 8])?, kernel.allocate(42)?);
    // SAFETY: the write fits the layout.
    unsafe { gpu.device().update_descriptor_sets(&[write(set, 0, &[whole(&buffers[0])])], &[]) };
    let mut commands = gpu.record(|cmd| kernel.dispatch(cmd, set))?;
    // SAFETY: the binding may be updated after binding, and has this element.
    unsafe { gpu.device().update_descriptor_sets(&[write(set, 1, &[whole(&buffers[1])]).dst_array_element(41)], &[]) };
    commands.run()?;
    assert_eq!(buffers[0].read::<u32>(), [8]);
    Ok(())
}

#[test]
fn an_inline_uniform_block_is_addressed_in_bytes() -> Result<()> {
    let gpu = gpu()?;
    let source = "
        layout(binding = 0) uniform Block { uvec4 head; uint tail; };
        layout(binding = 1) buffer Out { uvec4 result; };
        void main() { result = uvec4(head.x, head.zw, tail); }";
    let inline = vk::DescriptorType::INLINE_UNIFORM_BLOCK;
    let kernel = Kernel::with_bindings(&gpu, source, &[binding(0, inline, 20), binding(1, STORAGE, 1)])?;
    let (result, set) = (gpu.buffer(&[0u32; 4])?, kernel.allocate(0)?);
    // SAFETY: the writes fit the layout.
    unsafe {
        gpu.device().update_descriptor_sets(&[write(set, 1, &[whole(&result)])], &[]);
        for (offset, words) in [(0, &[1u32, 2, 3, 4, 5][..]), (12, &[40, 50])] {
            let mut data = vk::WriteDescriptorSetInlineUniformBlock::default().data(bytemuck::cast_slice(words));
            let write =
                vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(inline).dst_array_element(offset);
            let write = write.descriptor_count(size_of_val(words) as u32).push_next(&mut data);
            gpu.device().update_descriptor_sets(&[write], &[]);
        }
    }
    gpu.run(|cmd| kernel.dispatch(cmd, set))?;
    assert_eq!(result.read::<u32>(), [1, 3, 40, 50]);
    Ok(())
}

#[test]
fn a_null_buffer_reads_as_zero_and_has_no_length() -> Result<()> {
    let options = options().robust(true).extension(ash::ext::robustness2::NAME);
    let gpu = options.features::<vk::PhysicalDeviceRobustness2FeaturesEXT>().open()?;
    let source = "
        layout(binding = 0) buffer Out { uvec2 result; };
        layout(binding = 1) buffer Null { uint words[]; };
        void main() { words[0] = 5; result = uvec2(words[1], words.length()); }";
    let kernel = Kernel::with_bindings(&gpu, source, &[binding(0, STORAGE, 1), binding(1, STORAGE, 1)])?;
    let (result, set) = (gpu.buffer(&[9u32; 2])?, kernel.allocate(0)?);
    let infos = [whole(&result), vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
    // SAFETY: null descriptors are enabled.
    unsafe { gpu.device().update_descriptor_sets(&[write(set, 0, &infos)], &[]) };
    gpu.run(|cmd| kernel.dispatch(cmd, set))?;
    assert_eq!(result.read::<u32>(), [0, 0]);
    Ok(())
}

#[test]
fn a_full_pool_has_room_again_once_a_set_is_freed() -> Result<()> {
    let gpu = options().validation(false).open()?;
    let kernel = Kernel::with_bindings(&gpu, "void main() {}", &[binding(0, STORAGE, 1)])?;
    let (first, _) = (kernel.allocate(0)?, kernel.allocate(0)?);
    assert_eq!(kernel.allocate(0), Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY));
    // SAFETY: the set is from this pool, and unused.
    unsafe { gpu.device().free_descriptor_sets(kernel.pool.handle(), &[first]) }?;
    assert!(kernel.allocate(0).is_ok());
    Ok(())
}

#[test]
fn each_dispatch_sees_the_dynamic_offsets_and_constants_of_its_time() -> Result<()> {
    let gpu = gpu()?;
    let source = "
        layout(set = 0, binding = 0) uniform In { uint value; };
        layout(set = 1, binding = 0) buffer Out { uint result; };
        layout(push_constant) uniform Constants { uint factor; };
        void main() { result = value * factor; }";
    let (input, output) = (gpu.buffer(&Vec::from_iter(0..256u32))?, gpu.buffer(&[0u32; 256])?);
    let reads = gpu.descriptors(&[Descriptor::buffer(vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC, &input, 256, 4)])?;
    let writes = gpu.descriptors(&[Descriptor::buffer(vk::DescriptorType::STORAGE_BUFFER_DYNAMIC, &output, 0, 4)])?;
    let pipeline = gpu.compute(&glsl(Stage::Compute, source)?, &[&reads, &writes])?;
    gpu.run(|cmd| {
        cmd.bind(&pipeline).set(0, &reads, &[0]).set(1, &writes, &[0]).push(&2u32).dispatch([1; 3]);
        cmd.set(1, &writes, &[256]).push(&3u32).dispatch([1; 3]);
        cmd.set(0, &reads, &[512]).set(1, &writes, &[512]).dispatch([1; 3])
    })?;
    assert_eq!(Vec::from_iter(output.read::<u32>().into_iter().step_by(64)), [128, 192, 576, 0]);
    Ok(())
}

#[test]
fn all_32_sets_are_bound_and_each_dispatch_keeps_its_own() -> Result<()> {
    let gpu = gpu()?;
    assert_eq!(gpu.properties().limits.max_bound_descriptor_sets, 32);
    // Set `n` holds the words 2^n and 0, and the last one is reached through a dynamic offset.
    let buffers: Vec<_> = (0..32).map(|set| gpu.buffer(&[1u32 << set, 0, 0, 0, 0, 0, 0, 0])).collect::<Result<_>>()?;
    let results = gpu.buffer(&[0u32; 3])?;
    let mut sets = vec![gpu.descriptors(&[results.storage()])?];
    for buffer in &buffers[1..31] {
        sets.push(gpu.descriptors(&[buffer.storage()])?);
    }
    let dynamic = Descriptor::buffer(vk::DescriptorType::STORAGE_BUFFER_DYNAMIC, &buffers[31], 0, 16);
    sets.push(gpu.descriptors(&[dynamic])?);
    let sets: Vec<_> = sets.iter().collect();

    let declare = |set| format!("layout(set = {set}, binding = 0) buffer B{set} {{ uint v{set}; }};");
    let source = format!(
        "layout(binding = 0) buffer Out {{ uint results[]; }}; layout(push_constant) uniform P {{ uint slot; }}; {}
         void main() {{ results[slot] = 0u{}; }}",
        (1..32).map(declare).collect::<String>(),
        (1..32).map(|set| format!(" | v{set}")).collect::<String>(),
    );
    let pipeline = gpu.compute(&glsl(Stage::Compute, &source)?, &sets)?;
    gpu.run(|cmd| {
        cmd.bind(&pipeline).sets(&sets[..31]).set(31, sets[31], &[0]).push(&0u32).dispatch([1; 3]);
        cmd.set(20, sets[3], &[]).push(&1u32).dispatch([1; 3]);
        cmd.set(31, sets[31], &[16]).push(&2u32).dispatch([1; 3])
    })?;
    assert_eq!(results.read::<u32>(), [0xffff_fffe, 0xffef_fffe, 0x7fef_fffe]);
    Ok(())
}
