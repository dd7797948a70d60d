//! Descriptors that were never written or whose objects are gone, under the bounds check.

use vk::DescriptorType as Type;

use crate::harness::*;

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

/// Each case of the switch is on the line of its number. A valid descriptor gives 7, and one that is not gives 0.
const SOURCE: &str = r#"#version 460
#extension GL_GOOGLE_cpp_style_line_directive : require
layout(binding = 0) buffer Result { uint result; };
layout(binding = 1) buffer Data { uint data[]; };
layout(binding = 2) uniform Settings { uint setting; };
layout(binding = 3) uniform usampler2D combined;
layout(binding = 4, r32ui) uniform uimage2D picture;
layout(binding = 5) uniform usamplerBuffer texels;
layout(binding = 6) uniform sampler separate;
layout(binding = 7) uniform utexture2D textures[2];
layout(binding = 8) buffer Many { uint word; } many[2];
layout(push_constant) uniform Push { uint line; };
void main() {
    switch (line) {
#line 1 "descriptors.comp"
    case 1: data[0] = 7; result = many[1].word * uint(data.length() > 0); break;
    case 2: result = atomicMax(data[0], 7); break;
    case 3: result = data[0]; break;
    case 4: result = setting; break;
    case 5: result = many[line - 4].word; break;
    case 6: result = textureLod(combined, vec2(0), 0).r; break;
    case 7: result = textureLod(combined, vec2(0), 0).r; break;
    case 8: result = imageLoad(picture, ivec2(0)).r; break;
    case 9: imageStore(picture, ivec2(0), uvec4(7)); break;
    case 10: result = imageAtomicAdd(picture, ivec2(0), 0); break;
    case 11: result = texelFetch(texels, 0).r; break;
    case 12: result = texelFetch(texels, 0).r; break;
    case 13: textureLod(usampler2D(textures[1], separate), vec2(0), 0); break;
    case 14: result = 7 * textureSize(usampler2D(textures[line - 13], separate), 0).x; break;
    case 15: result = data[0]; break;
    case 16: result = data[0]; break;
    }
}"#;

/// The type and the count of each binding.
const BINDINGS: [(Type, u32); 9] = [
    (Type::STORAGE_BUFFER, 1),
    (Type::STORAGE_BUFFER, 1),
    (Type::UNIFORM_BUFFER_DYNAMIC, 1),
    (Type::COMBINED_IMAGE_SAMPLER, 1),
    (Type::STORAGE_IMAGE, 1),
    (Type::UNIFORM_TEXEL_BUFFER, 1),
    (Type::SAMPLER, 1),
    (Type::SAMPLED_IMAGE, 2),
    (Type::STORAGE_BUFFER, 2),
];

/// How the descriptors get into their set.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Write,
    Copy,
    Template,
    Push,
    /// As `Write`, into a set whose pool has had a complete one before.
    ReusedPool,
}

#[derive(Clone, Copy, PartialEq)]
enum Bug {
    None,
    /// No bug either: every descriptor but the result's is null.
    Null,
    /// The last element of this binding is left out.
    Unwritten(u32),
    Unbound,
    Buffer,
    BufferView,
    BufferMemory,
    Image,
    ImageView,
    ImageMemory,
    Sampler,
}

/// The line, the way, the bug and its reports.
const CASES: &[(u32, Way, Bug, &[&str])] = &[
    (
        1,
        Way::Write,
        Bug::Unwritten(1),
        &[
            r#"store of StorageBuffer "Data" (set 0, binding 1): the descriptor was never written"#,
            r#"query of StorageBuffer "Data" (set 0, binding 1): the descriptor was never written"#,
        ],
    ),
    (2, Way::Copy, Bug::Buffer, &[r#"atomic of StorageBuffer "Data" (set 0, binding 1): its buffer was destroyed"#]),
    (3, Way::Push, Bug::BufferMemory, &[r#"load of StorageBuffer "Data" (set 0, binding 1): its memory was freed"#]),
    (4, Way::Template, Bug::Buffer, &[r#"load of Uniform "Settings" (set 0, binding 2): its buffer was destroyed"#]),
    (
        5,
        Way::Copy,
        Bug::Unwritten(8),
        &[r#"load of StorageBuffer "many" (set 0, binding 8), element 1: the descriptor was never written"#],
    ),
    (
        6,
        Way::ReusedPool,
        Bug::Unwritten(3),
        &[r#"sampling of Image "combined" (set 0, binding 3): the descriptor was never written"#],
    ),
    (7, Way::Template, Bug::ImageView, &[r#"sampling of Image "combined" (set 0, binding 3): its view was destroyed"#]),
    (
        8,
        Way::Push,
        Bug::Unwritten(4),
        &[r#"load of Image "picture" (set 0, binding 4): the descriptor was never written"#],
    ),
    (9, Way::Write, Bug::ImageMemory, &[r#"store of Image "picture" (set 0, binding 4): its memory was freed"#]),
    (10, Way::Copy, Bug::Image, &[r#"atomic of Image "picture" (set 0, binding 4): its image was destroyed"#]),
    (11, Way::Write, Bug::BufferView, &[r#"load of Image "texels" (set 0, binding 5): its view was destroyed"#]),
    (12, Way::Template, Bug::BufferMemory, &[r#"load of Image "texels" (set 0, binding 5): its memory was freed"#]),
    (
        13,
        Way::Write,
        Bug::Sampler,
        &[r#"sampling with Sampler "separate" (set 0, binding 6): its sampler was destroyed"#],
    ),
    (
        14,
        Way::Template,
        Bug::Unwritten(7),
        &[r#"query of Image "textures" (set 0, binding 7), element 1: the descriptor was never written"#],
    ),
    (
        15,
        Way::Write,
        Bug::Unbound,
        &[
            r#"load of StorageBuffer "Data" (set 0, binding 1): the descriptor was never written"#,
            r#"store of StorageBuffer "Result" (set 0, binding 0): the descriptor was never written"#,
        ],
    ),
];

/// A line whose descriptors are valid whatever happens to the images and to binding 8.
const SPARED_LINE: u32 = 16;

/// A pipeline of [`SOURCE`], with all bindings partially bound.
struct Kernel {
    pipeline: Object<vk::Pipeline>,
    layout: Object<vk::PipelineLayout>,
    set_layout: Object<vk::DescriptorSetLayout>,
    types: [Type; 9],
}

impl Kernel {
    fn new(gpu: &Gpu, shader: &Shader, pushes: bool) -> Result<Self> {
        let types = BINDINGS
            .map(|(ty, _)| if pushes && ty == Type::UNIFORM_BUFFER_DYNAMIC { Type::UNIFORM_BUFFER } else { ty });
        let stage = vk::ShaderStageFlags::COMPUTE;
        let binding = |number: usize| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(number as u32).stage_flags(stage);
            binding.descriptor_type(types[number]).descriptor_count(BINDINGS[number].1)
        };
        let bindings: [_; 9] = std::array::from_fn(binding);
        let flags = [vk::DescriptorBindingFlags::PARTIALLY_BOUND; 9];
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings).push_next(&mut flags);
        if pushes {
            info.flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
        }
        let (device, module) = (gpu.device(), gpu.module(shader)?);
        // SAFETY: the objects are new, and the create infos are valid.
        unsafe {
            let set_layout = gpu.own(device.create_descriptor_set_layout(&info, None)?);
            let (sets, ranges) =
                ([set_layout.handle()], [vk::PushConstantRange { stage_flags: stage, offset: 0, size: 4 }]);
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
            let layout = gpu.own(device.create_pipeline_layout(&info, None)?);
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module.handle()).name(c"main");
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.handle());
            let created = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            Ok(Self { pipeline: gpu.own(created.map_err(|(_, code)| code)?[0]), layout, set_layout, types })
        }
    }
}

/// A buffer and an image that hold 7, whose parts can be destroyed one by one.
struct Objects {
    buffer_view: Option<Object<vk::BufferView>>,
    buffer: Option<Object<vk::Buffer>>,
    buffer_memory: Option<Object<vk::DeviceMemory>>,
    image_view: Option<Object<vk::ImageView>>,
    image: Option<Object<vk::Image>>,
    image_memory: Option<Object<vk::DeviceMemory>>,
    sampler: Option<Object<vk::Sampler>>,
}

/// What a template reads for one descriptor.
#[derive(Clone, Copy)]
#[repr(C)]
struct Infos {
    buffer: vk::DescriptorBufferInfo,
    image: vk::DescriptorImageInfo,
    texels: vk::BufferView,
}

impl Objects {
    fn new(gpu: &Gpu) -> Result<(Self, Infos)> {
        type Usage = vk::BufferUsageFlags;
        let (device, format, general) = (gpu.device(), Format::R32_UINT, vk::ImageLayout::GENERAL);
        let range =
            vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR).level_count(1).layer_count(1);
        // So much memory is given back to the system when it is freed, and an access to it then faults.
        let allocate = |requirements| gpu.allocate(vk::MemoryRequirements { size: 1 << 20, ..requirements });
        // SAFETY: the objects are new, the create infos are valid, and each is bound before it is used.
        unsafe {
            let usage =
                Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::UNIFORM_TEXEL_BUFFER | Usage::TRANSFER_DST;
            let buffer = device.create_buffer(&vk::BufferCreateInfo::default().size(16).usage(usage), None)?;
            let buffer_memory = allocate(device.get_buffer_memory_requirements(buffer))?;
            device.bind_buffer_memory(buffer, buffer_memory.handle(), 0)?;
            let info = vk::BufferViewCreateInfo::default().buffer(buffer).format(format).range(16);
            let texels = device.create_buffer_view(&info, None)?;

            let info = vk::ImageCreateInfo::default()
                .image_type(vk::ImageType::TYPE_2D)
                .format(format)
                .extent(vk::Extent3D { width: 1, height: 1, depth: 1 })
                .mip_levels(1)
                .array_layers(1)
                .samples(vk::SampleCountFlags::TYPE_1)
                .usage(vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::TRANSFER_DST);
            let image = device.create_image(&info, None)?;
            let image_memory = allocate(device.get_image_memory_requirements(image))?;
            device.bind_image_memory(image, image_memory.handle(), 0)?;
            let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
            let image_view = device.create_image_view(&info.format(format).subresource_range(range), None)?;
            let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT))?;

            gpu.run(|cmd| {
                cmd.raw(|device, cmd| {
                    let barrier =
                        vk::ImageMemoryBarrier::default().image(image).new_layout(general).subresource_range(range);
                    let (barrier, all) =
                        (barrier.dst_access_mask(vk::AccessFlags::MEMORY_WRITE), vk::PipelineStageFlags::ALL_COMMANDS);
                    device.cmd_pipeline_barrier(cmd, all, all, Default::default(), &[], &[], &[barrier]);
                    device.cmd_clear_color_image(
                        cmd,
                        image,
                        general,
                        &vk::ClearColorValue { uint32: [7; 4] },
                        &[range],
                    );
                    device.cmd_fill_buffer(cmd, buffer, 0, 16, 7);
                })
            })?;
            let infos = Infos {
                buffer: vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE },
                image: vk::DescriptorImageInfo { sampler: sampler.handle(), image_view, image_layout: general },
                texels,
            };
            let objects = Self {
                buffer_view: Some(gpu.own(texels)),
                buffer: Some(gpu.own(buffer)),
                buffer_memory: Some(buffer_memory),
                image_view: Some(gpu.own(image_view)),
                image: Some(gpu.own(image)),
                image_memory: Some(image_memory),
                sampler: Some(sampler),
            };
            Ok((objects, infos))
        }
    }

    fn destroy(&mut self, bug: Bug) {
        match bug {
            Bug::Buffer => self.buffer = None,
            Bug::BufferView => self.buffer_view = None,
            Bug::BufferMemory => self.buffer_memory = None,
            Bug::Image => self.image = None,
            Bug::ImageView => self.image_view = None,
            Bug::ImageMemory => self.image_memory = None,
            Bug::Sampler => self.sampler = None,
            Bug::None | Bug::Null | Bug::Unwritten(_) | Bug::Unbound => {}
        }
    }
}

/// The descriptors of one run: the result's infos, and those of all others.
struct Contents<'a> {
    kernel: &'a Kernel,
    infos: [Infos; 2],
}

impl Contents<'_> {
    /// The binding, the element and the type of each descriptor that is written.
    fn places(&self, bug: Bug) -> impl Iterator<Item = (u32, u32, Type)> {
        (0..).zip(BINDINGS).zip(self.kernel.types).flat_map(move |((binding, (_, count)), ty)| {
            (0..count - u32::from(bug == Bug::Unwritten(binding))).map(move |element| (binding, element, ty))
        })
    }

    fn writes(&self, set: vk::DescriptorSet, bug: Bug) -> Vec<vk::WriteDescriptorSet<'_>> {
        let write = |(binding, element, ty): (u32, u32, Type)| {
            let Infos { buffer, image, texels } = &self.infos[binding.min(1) as usize];
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).dst_array_element(element);
            let write = write.buffer_info(std::slice::from_ref(buffer)).image_info(std::slice::from_ref(image));
            write.texel_buffer_view(std::slice::from_ref(texels)).descriptor_type(ty)
        };
        self.places(bug).map(write).collect()
    }

    fn template_entries(&self, bug: Bug) -> Vec<vk::DescriptorUpdateTemplateEntry> {
        let entry = |(dst_binding, dst_array_element, descriptor_type): (u32, u32, Type)| {
            let member = match descriptor_type {
                Type::STORAGE_BUFFER | Type::UNIFORM_BUFFER_DYNAMIC => std::mem::offset_of!(Infos, buffer),
                Type::UNIFORM_TEXEL_BUFFER => std::mem::offset_of!(Infos, texels),
                _ => std::mem::offset_of!(Infos, image),
            };
            let offset = dst_binding.min(1) as usize * size_of::<Infos>() + member;
            vk::DescriptorUpdateTemplateEntry {
                dst_binding,
                dst_array_element,
                descriptor_count: 1,
                descriptor_type,
                offset,
                stride: 0,
            }
        };
        self.places(bug).map(entry).collect()
    }

    /// A set from `pool` with these contents.
    fn set(&self, pool: &Object<vk::DescriptorPool>, way: Way, bug: Bug) -> Result<vk::DescriptorSet> {
        let (device, layouts) = (pool.gpu().device(), [self.kernel.set_layout.handle()]);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.handle()).set_layouts(&layouts);
        // SAFETY: the updates fit the layout, their objects are alive, and no set of the pool is in use.
        unsafe {
            if way == Way::ReusedPool {
                self.set(pool, Way::Write, Bug::None)?;
                device.reset_descriptor_pool(pool.handle(), Default::default())?;
            }
            let set = device.allocate_descriptor_sets(&info)?[0];
            match way {
                Way::Copy => {
                    // The target is complete at first, so the copy has to carry over that a descriptor is not written.
                    let copy = vk::CopyDescriptorSet::default().src_set(self.set(pool, Way::Write, bug)?).dst_set(set);
                    let copy =
                        |(binding, (_, count))| copy.src_binding(binding).dst_binding(binding).descriptor_count(count);
                    let copies: Vec<_> = (0..).zip(BINDINGS).map(copy).collect();
                    device.update_descriptor_sets(&self.writes(set, Bug::None), &copies);
                }
                Way::Template => {
                    let entries = self.template_entries(bug);
                    let info = vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_update_entries(&entries);
                    let template =
                        device.create_descriptor_update_template(&info.descriptor_set_layout(layouts[0]), None)?;
                    device.update_descriptor_set_with_template(set, template, self.infos.as_ptr().cast());
                    device.destroy_descriptor_update_template(template, None);
                }
                _ => device.update_descriptor_sets(&self.writes(set, bug), &[]),
            }
            Ok(set)
        }
    }
}

/// Runs one line of the shader, and gives its result. `kernels` are those for ordinary and for pushed sets.
fn run(gpu: &Gpu, kernels: &[Kernel; 2], line: u32, way: Way, bug: Bug) -> Result<u32> {
    let (kernel, result) = (&kernels[usize::from(way == Way::Push)], gpu.buffer(&[0u32])?);
    let (mut objects, mut infos) = Objects::new(gpu)?;
    if bug == Bug::Null {
        (infos.buffer.buffer, infos.image.image_view, infos.texels) = Default::default();
    }
    let buffer = vk::DescriptorBufferInfo { buffer: result.handle(), ..infos.buffer };
    let contents = Contents { kernel, infos: [Infos { buffer, ..infos }, infos] };
    let sizes = BINDINGS.map(|(ty, count)| vk::DescriptorPoolSize { ty, descriptor_count: 2 * count });
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(2).pool_sizes(&sizes);
    // SAFETY: the pool is new.
    let pool = unsafe { gpu.own(gpu.device().create_descriptor_pool(&info, None)?) };
    let set = (way != Way::Push).then(|| contents.set(&pool, way, bug)).transpose()?;
    let (push, layout) = (ash::khr::push_descriptor::Device::new(gpu.instance(), gpu.device()), kernel.layout.handle());
    // A set may hold what is gone when it is bound. Pushed descriptors are read as they are recorded.
    if set.is_some() {
        objects.destroy(bug);
    }
    let mut commands = gpu.record(|cmd| {
        // SAFETY: but for the planted bug, which the check makes harmless, the descriptors fit the pipeline.
        cmd.raw(|device, cmd| unsafe {
            device.cmd_bind_pipeline(cmd, COMPUTE, kernel.pipeline.handle());
            match set {
                _ if bug == Bug::Unbound => {}
                Some(set) => device.cmd_bind_descriptor_sets(cmd, COMPUTE, layout, 0, &[set], &[0]),
                None => {
                    push.cmd_push_descriptor_set(cmd, COMPUTE, layout, 0, &contents.writes(Default::default(), bug))
                }
            }
            device.cmd_push_constants(cmd, layout, vk::ShaderStageFlags::COMPUTE, 0, &line.to_ne_bytes());
            device.cmd_dispatch(cmd, 1, 1, 1);
        })
    })?;
    objects.destroy(bug);
    commands.run()?;
    Ok(result.read::<u32>()[0])
}

/// Runs the twins, which are valid, and then the bugs. A line of dashes comes before each bug's reports.
fn run_cases() -> Result<()> {
    let shader = glsl_with_lines(Stage::Compute, SOURCE)?;
    let options = options().validation(false).robust(true).extension(ash::ext::robustness2::NAME);
    let gpu = options
        .extension(ash::khr::push_descriptor::NAME)
        .features::<vk::PhysicalDeviceRobustness2FeaturesEXT>()
        .open()?;
    let kernels = [Kernel::new(&gpu, &shader, false)?, Kernel::new(&gpu, &shader, true)?];
    for &(line, way, bug, _) in CASES {
        let has_result = ![9, 13].contains(&line);
        assert_eq!(run(&gpu, &kernels, line, way, Bug::None)?, if has_result { 7 } else { 0 }, "line {line}");
        assert_eq!(run(&gpu, &kernels, line, way, Bug::Null)?, 0, "line {line} with null descriptors");
        if ![Bug::Buffer, Bug::BufferMemory, Bug::Unwritten(1), Bug::Unbound].contains(&bug) {
            assert_eq!(run(&gpu, &kernels, SPARED_LINE, way, bug)?, 7, "beside line {line}");
        }
    }
    for &(line, way, bug, _) in CASES {
        eprintln!("--");
        assert_eq!(run(&gpu, &kernels, line, way, bug)?, 0, "line {line} with its bug");
    }
    Ok(())
}

#[test]
fn invalid_descriptors_are_reported_and_harmless_and_valid_or_unused_ones_are_quiet() -> Result<()> {
    let printed = own_process(run_cases).env("SWRAST_CHECK_BOUNDS", "on").run()?.stderr;
    let parts: Vec<&str> = printed.split("--\n").collect();
    assert_eq!((parts[0], parts.len()), ("", 1 + CASES.len()), "{printed}");
    for (&(line, .., expected), reports) in CASES.iter().zip(&parts[1..]) {
        let place = format!("compute shader of an unnamed pipeline, invocation (0, 0, 0); descriptors.comp:{line}");
        let expected: Vec<_> = expected.iter().map(|it| format!("swrast: invalid-descriptor {it}; {place}")).collect();
        let without_instruction = |report| str::rsplit_once(report, "; ").unwrap_or_default().0;
        assert_eq!(reports.lines().map(without_instruction).collect::<Vec<_>>(), expected);
    }
    Ok(())
}
