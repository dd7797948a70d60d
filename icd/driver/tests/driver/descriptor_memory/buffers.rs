//! `VK_EXT_descriptor_buffer`.

use ash::ext::descriptor_buffer;
use vk::{DescriptorSetLayoutCreateFlags as LayoutFlags, DescriptorType as Type};

use super::*;

struct Rig {
    gpu: Gpu,
    functions: descriptor_buffer::Device,
}

type Bytes = [u8; SIZE];

impl Rig {
    fn new() -> Result<Self> {
        let options = newer_options(&[descriptor_buffer::NAME, vk::KHR_PUSH_DESCRIPTOR_NAME]).ray_queries();
        let gpu = options.features::<vk::PhysicalDeviceDescriptorBufferFeaturesEXT>().open()?;
        Ok(Self { functions: descriptor_buffer::Device::new(gpu.instance(), gpu.device()), gpu })
    }

    /// A layout with these types and counts at bindings 0, 1 and so on.
    fn layout(
        &self,
        flags: LayoutFlags,
        bindings: &[(Type, u32)],
        samplers: &[vk::Sampler],
    ) -> Result<Object<vk::DescriptorSetLayout>> {
        let binding = |(number, &(kind, count)): (u32, &(Type, u32))| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(number).descriptor_type(kind);
            let binding = if samplers.is_empty() { binding } else { binding.immutable_samplers(samplers) };
            binding.descriptor_count(count).stage_flags(vk::ShaderStageFlags::COMPUTE)
        };
        let bindings: Vec<_> = (0..).zip(bindings).map(binding).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().flags(flags | LayoutFlags::DESCRIPTOR_BUFFER_EXT);
        // SAFETY: the info is valid, and the layout is new.
        Ok(unsafe { self.gpu.own(self.gpu.device().create_descriptor_set_layout(&info.bindings(&bindings), None)?) })
    }

    fn descriptor(&self, kind: Type, data: vk::DescriptorDataEXT) -> Bytes {
        let mut bytes = [0; SIZE];
        // SAFETY: the callers give the member that goes with the type.
        unsafe { self.functions.get_descriptor(&vk::DescriptorGetInfoEXT::default().ty(kind).data(data), &mut bytes) };
        bytes
    }

    /// The bytes of a buffer from `offset` on.
    fn range(&self, kind: Type, buffer: &Buffer, offset: u64, format: Format) -> Bytes {
        let range = vk::DescriptorAddressInfoEXT::default().address(buffer.address() + offset).format(format);
        self.descriptor(kind, vk::DescriptorDataEXT { p_storage_buffer: &range.range(buffer.size() as u64 - offset) })
    }

    fn storage(&self, buffer: &Buffer) -> Bytes {
        self.range(Type::STORAGE_BUFFER, buffer, 0, Format::UNDEFINED)
    }

    fn image(&self, kind: Type, image: &Image, sampler: vk::Sampler) -> Bytes {
        let image_view = AsRef::<View>::as_ref(image).handle();
        let info = vk::DescriptorImageInfo { sampler, image_view, image_layout: vk::ImageLayout::GENERAL };
        self.descriptor(kind, vk::DescriptorDataEXT { p_sampled_image: &info })
    }

    /// Runs a shader whose last set has `descriptors`, in a buffer that ends with them. `bind` binds the other sets.
    fn run(
        &self,
        source: &str,
        sets: &[vk::DescriptorSetLayout],
        descriptors: &[Bytes],
        bind: impl FnOnce(vk::CommandBuffer, vk::PipelineLayout),
    ) -> Result<()> {
        const START: usize = 48;
        let usage =
            vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT | vk::BufferUsageFlags::SAMPLER_DESCRIPTOR_BUFFER_EXT;
        let (gpu, memory) = (&self.gpu, self.gpu.buffer_with(START + size_of_val(descriptors), usage)?);
        memory.write(START, descriptors);
        let module = gpu.module(&glsl_for("vulkan1.2", Stage::Compute, source)?)?;
        let stage = vk::PipelineShaderStageCreateInfo::default().module(module.handle());
        let binding = vk::DescriptorBufferBindingInfoEXT::default().address(memory.address() + 16).usage(usage);
        // SAFETY: the infos are valid, and everything outlives the run.
        unsafe {
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(sets);
            let owner = gpu.own(gpu.device().create_pipeline_layout(&info, None)?);
            let (layout, flags) = (owner.handle(), vk::PipelineCreateFlags2KHR::DESCRIPTOR_BUFFER_EXT);
            let pipeline = ComputeInfo { stage, layout, flags, ..Default::default() }.create(gpu)?;
            gpu.run(|cmd| {
                cmd.raw(|device, cmd| {
                    device.cmd_bind_pipeline(cmd, COMPUTE, pipeline.handle());
                    self.functions.cmd_bind_descriptor_buffers(cmd, &[binding]);
                    let (last, offset) = (sets.len() as u32 - 1, START as u64 - 16);
                    self.functions.cmd_set_descriptor_buffer_offsets(cmd, COMPUTE, layout, last, &[0], &[offset]);
                    bind(cmd, layout);
                    device.cmd_dispatch(cmd, 1, 1, 1);
                })
            })
        }
    }
}

#[test]
fn the_layout_of_a_set_follows_from_one_size_of_descriptor() -> Result<()> {
    let rig = Rig::new()?;
    let mut properties = vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default();
    let bindings =
        [(Type::SAMPLER, 3), (Type::INLINE_UNIFORM_BLOCK, 20), (Type::SAMPLER, 0), (Type::STORAGE_BUFFER, 2)];
    let layout = rig.layout(LayoutFlags::empty(), &bindings, &[])?;
    // SAFETY: the chain is valid, and the layout has these bindings.
    unsafe {
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
        rig.gpu.instance().get_physical_device_properties2(rig.gpu.physical_device(), &mut all);
        let offsets = [0, 1, 3].map(|it| rig.functions.get_descriptor_set_layout_binding_offset(layout.handle(), it));
        assert_eq!((offsets, rig.functions.get_descriptor_set_layout_size(layout.handle())), ([0, 48, 80], 112));
    }
    assert_eq!([properties.sampler_descriptor_size, properties.robust_storage_texel_buffer_descriptor_size], [SIZE; 2]);
    Ok(())
}

#[test]
fn every_kind_of_descriptor_is_read_beside_pushed_ones_and_embedded_samplers() -> Result<()> {
    let source = "#version 460
        #extension GL_EXT_ray_query : require
        #extension GL_EXT_samplerless_texture_functions : require
        layout(set = 0, binding = 0) uniform utextureBuffer pushed_texels;
        layout(set = 1, binding = 0) uniform sampler clamping;
        layout(set = 2, binding = 0) buffer Out { uint results[]; };
        layout(set = 2, binding = 1) uniform U { uint uniform_word; };
        layout(set = 2, binding = 2) uniform usampler2D repeated;
        layout(set = 2, binding = 3) uniform utexture2D bare;
        layout(set = 2, binding = 4, r32ui) uniform uimage2D picture;
        layout(set = 2, binding = 5) uniform utextureBuffer halves;
        layout(set = 2, binding = 6, r32ui) uniform uimageBuffer words;
        layout(set = 2, binding = 7) writeonly uniform uimageBuffer bytes;
        layout(set = 2, binding = 8) uniform accelerationStructureEXT scene;
        layout(set = 2, binding = 9) uniform Inline { uint inline_word; };
        void main() {
            results[0] = uniform_word + inline_word;
            results[1] = texture(repeated, vec2(1.125, 0)).x + texture(usampler2D(bare, clamping), vec2(1.125, 0)).x;
            results[2] = imageLoad(picture, ivec2(2, 0)).x;
            results[3] = texelFetch(halves, 1).x + texelFetch(halves, 4).x + 1000 * textureSize(halves);
            results[4] = texelFetch(pushed_texels, 1).x + imageAtomicAdd(words, 1, 5);
            imageStore(words, 2, uvec4(99));
            imageStore(bytes, 5, uvec4(3));
            rayQueryEXT query;
            rayQueryInitializeEXT(query, scene, 0, 0xff, vec3(0.25, 0.25, 0), 0, vec3(0, 0, 1), 100);
            rayQueryProceedEXT(query);
            results[5] = uint(rayQueryGetIntersectionTEXT(query, true));
        }";
    let rig = Rig::new()?;
    let gpu = &rig.gpu;
    let (results, image) = (gpu.buffer(&[0u32; 6])?, ramp(gpu)?);
    let (numbers, halves) = (gpu.buffer(&[1u32, 2, 3, 4, 500])?, gpu.buffer(&[0u16, 0, 0, 0, 0, 0, 0, 0, 6, 7, 8, 9])?);
    let (words, bytes, pushed) = (gpu.buffer(&[0u32, 60])?, gpu.buffer(&[0u8; 8])?, numbers.view(Format::R32_UINT)?);
    let repeating = gpu.sampler(nearest(vk::SamplerAddressMode::REPEAT))?;
    let clamping = gpu.sampler(nearest(vk::SamplerAddressMode::CLAMP_TO_EDGE))?;
    let vertices = gpu.build_input(&[[0f32, 0.0, 7.5], [1.0, 0.0, 7.5], [0.0, 1.0, 7.5]])?;
    let triangle = gpu.structure(&[Geometry::triangles(&vertices, Format::R32G32B32_SFLOAT, 12, None)])?;
    let scene = gpu.top_level(&[triangle.instance([0.0; 3])])?;
    let descriptors = [
        (Type::STORAGE_BUFFER, rig.storage(&results)),
        (Type::UNIFORM_BUFFER, rig.range(Type::UNIFORM_BUFFER, &numbers, 16, Format::UNDEFINED)),
        (Type::COMBINED_IMAGE_SAMPLER, rig.image(Type::COMBINED_IMAGE_SAMPLER, &image, repeating.handle())),
        (Type::SAMPLED_IMAGE, rig.image(Type::SAMPLED_IMAGE, &image, vk::Sampler::null())),
        (Type::STORAGE_IMAGE, rig.image(Type::STORAGE_IMAGE, &image, vk::Sampler::null())),
        (Type::UNIFORM_TEXEL_BUFFER, rig.range(Type::UNIFORM_TEXEL_BUFFER, &halves, 16, Format::R16_UINT)),
        (Type::STORAGE_TEXEL_BUFFER, rig.range(Type::STORAGE_TEXEL_BUFFER, &words, 0, Format::R32_UINT)),
        (Type::STORAGE_TEXEL_BUFFER, rig.range(Type::STORAGE_TEXEL_BUFFER, &bytes, 0, Format::R8_UINT)),
        (Type::ACCELERATION_STRUCTURE_KHR, {
            let data = vk::DescriptorDataEXT { acceleration_structure: scene.address() };
            rig.descriptor(Type::ACCELERATION_STRUCTURE_KHR, data)
        }),
        (Type::INLINE_UNIFORM_BLOCK, bytemuck::cast([23u32, 0, 0, 0])),
    ];
    let bindings = descriptors.map(|(kind, _)| (kind, if kind == Type::INLINE_UNIFORM_BLOCK { 4 } else { 1 }));
    let sets = [
        rig.layout(LayoutFlags::PUSH_DESCRIPTOR_KHR, &[(Type::UNIFORM_TEXEL_BUFFER, 1)], &[])?,
        rig.layout(LayoutFlags::EMBEDDED_IMMUTABLE_SAMPLERS_EXT, &[(Type::SAMPLER, 1)], &[clamping.handle()])?,
        rig.layout(LayoutFlags::empty(), &bindings, &[])?,
    ];
    let views = [pushed.handle()];
    let write = vk::WriteDescriptorSet::default().descriptor_type(Type::UNIFORM_TEXEL_BUFFER).texel_buffer_view(&views);
    let push = ash::khr::push_descriptor::Device::new(gpu.instance(), gpu.device());
    // SAFETY: the first set is for pushed descriptors, and the second for embedded samplers.
    rig.run(source, &sets.each_ref().map(Object::handle), &descriptors.map(|it| it.1), |cmd, layout| unsafe {
        push.cmd_push_descriptor_set(cmd, COMPUTE, layout, 0, &[write]);
        rig.functions.cmd_bind_descriptor_buffer_embedded_samplers(cmd, COMPUTE, layout, 1);
    })?;
    assert_eq!(results.read::<u32>(), [523, 50, 30, 4007, 62, 7]);
    assert_eq!((words.read::<u32>(), bytes.read::<u8>()), (vec![0, 65], vec![0, 0, 0, 0, 0, 3, 0, 0]));
    Ok(())
}

/// Reads and writes each descriptor of an array as every kind, and goes on far beyond the buffer that holds them.
fn read_as_everything() -> Result<()> {
    let source = "#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 12) in;
        layout(binding = 0) buffer Out { uvec3 results[]; };
        layout(binding = 1) buffer Words { uint first; uint second; } buffers[];
        layout(binding = 1) uniform usampler2D images[];
        layout(binding = 1, r32ui) uniform uimageBuffer texels[];
        void main() {
            uint i = gl_LocalInvocationIndex, n = i < 10 ? i : i * 80000;
            results[i].x = buffers[nonuniformEXT(n)].first;
            results[i].y = textureLod(images[nonuniformEXT(n)], vec2(0.3, 0), 0).x;
            results[i].z = imageLoad(texels[nonuniformEXT(n)], 0).x;
            buffers[nonuniformEXT(n)].second = 1;
            imageStore(texels[nonuniformEXT(n)], 2, uvec4(2));
        }";
    let rig = Rig::new()?;
    let gpu = &rig.gpu;
    let (results, words, image) = (gpu.buffer(&[[9u32; 4]; 12])?, gpu.buffer(&[7u32, 0, 0, 0])?, ramp(gpu)?);
    let (untouched, sampler) = (gpu.buffer(&[8u32; 4])?, gpu.sampler(nearest(vk::SamplerAddressMode::REPEAT))?);
    let combined = |image: &Image| rig.image(Type::COMBINED_IMAGE_SAMPLER, image, sampler.handle());
    let mut damaged = rig.storage(&untouched);
    damaged[8] ^= 0x40;
    let bare_address = bytemuck::cast([untouched.address(), 16]);
    let descriptors = [
        rig.storage(&results),
        rig.storage(&words),
        combined(&image),
        rig.range(Type::STORAGE_TEXEL_BUFFER, &words, 0, Format::R32_UINT),
        combined(&ramp(gpu)?),
        damaged,
        bare_address,
        [0; SIZE],
        [0xff; SIZE],
        bytemuck::cast([1u32, 2, 3, 4]),
        rig.descriptor(Type::STORAGE_BUFFER, vk::DescriptorDataEXT { p_storage_buffer: std::ptr::null() }),
    ];
    let layout =
        rig.layout(LayoutFlags::empty(), &[(Type::STORAGE_BUFFER, 1), (Type::STORAGE_BUFFER, 1_000_000)], &[])?;
    rig.run(source, &[layout.handle()], &descriptors, |_, _| ())?;
    assert_each(&results.read::<[u32; 4]>(), |index| match index {
        0 => [7, 0, 0, 9],
        1 => [0, 20, 0, 9],
        2 => [0, 0, 7, 9],
        _ => [0, 0, 0, 9],
    });
    assert_eq!((words.read::<u32>(), untouched.read::<u32>()), (vec![7, 1, 2, 0], vec![8; 4]));
    Ok(())
}

#[test]
fn stale_damaged_and_mistaken_descriptors_are_null_with_and_without_the_checks() -> Result<()> {
    let mut process = own_process(read_as_everything);
    assert_eq!(process.run()?.stderr, "");
    let printed = process.env("SWRAST_CHECK_BOUNDS", "on").env("SWRAST_CHECK_RACES", "on").run()?.stderr;
    let expected = [
        "load of StorageBuffer \"buffers\" (set 0, binding 1), element 1: the descriptor was never written",
        "sampling of Image \"images\" (set 0, binding 1), element 0: the descriptor was never written",
        "store of Image \"texels\" (set 0, binding 1), element 0: the descriptor was never written",
    ];
    assert!(expected.iter().all(|report| printed.contains(report)), "{printed}");
    assert!(printed.lines().all(|line| line.contains("invalid-descriptor")), "{printed}");
    Ok(())
}

#[test]
fn the_bounds_check_says_what_has_become_of_a_descriptors_object() -> Result<()> {
    let mut process = own_process(|| {
        let source = "
            layout(binding = 0) buffer Out { uint result; };
            layout(binding = 1) buffer Gone { uint word; };
            layout(binding = 2, r32ui) uniform uimage2D picture;
            layout(binding = 3, r32ui) uniform uimageBuffer texels;
            layout(binding = 4) buffer Null { uint nothing; };
            void main() { result = 1 + word + imageLoad(picture, ivec2(0)).x + imageLoad(texels, 0).x + nothing; }";
        let rig = Rig::new()?;
        let result = rig.gpu.buffer(&[0u32])?;
        let descriptors = [
            (Type::STORAGE_BUFFER, rig.storage(&result)),
            (Type::STORAGE_BUFFER, rig.storage(&rig.gpu.buffer(&[5u32])?)),
            (Type::STORAGE_IMAGE, rig.image(Type::STORAGE_IMAGE, &ramp(&rig.gpu)?, vk::Sampler::null())),
            (Type::STORAGE_TEXEL_BUFFER, {
                rig.range(Type::STORAGE_TEXEL_BUFFER, &rig.gpu.buffer(&[5u32])?, 0, Format::R32_UINT)
            }),
            (Type::STORAGE_BUFFER, {
                rig.descriptor(Type::STORAGE_BUFFER, vk::DescriptorDataEXT { p_storage_buffer: std::ptr::null() })
            }),
        ];
        // A new buffer could get the addresses of those that are gone, but not one of another size.
        let bindings = descriptors.iter().map(|&(kind, _)| (kind, 1)).collect::<Vec<_>>();
        let mut bytes = descriptors.map(|it| it.1).to_vec();
        bytes.resize(1 << 16, [0; SIZE]);
        rig.run(source, &[rig.layout(LayoutFlags::empty(), &bindings, &[])?.handle()], &bytes, |_, _| ())?;
        assert_eq!(result.read::<u32>(), [1]);
        Ok(())
    });
    let printed = process.env("SWRAST_CHECK_BOUNDS", "on").run()?.stderr;
    let expected = ["binding 1): its buffer was destroyed", "binding 2): its view was", "binding 3): its buffer was"];
    assert_eq!(printed.lines().count(), expected.len(), "{printed}");
    assert!(printed.lines().zip(expected).all(|(line, report)| line.contains(report)), "{printed}");
    Ok(())
}
