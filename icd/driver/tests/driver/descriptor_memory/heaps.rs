//! `VK_EXT_descriptor_heap`.

use std::ffi::{CStr, c_void};
use std::ptr;

use vk::DescriptorType as Type;

use super::*;

const HEAP_USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(1 << 28);
const HEAP_PIPELINE: vk::PipelineCreateFlags2KHR = vk::PipelineCreateFlags2KHR::from_raw(1 << 36);
const HEAP_SHADER: vk::ShaderCreateFlagsEXT = vk::ShaderCreateFlagsEXT::from_raw(1 << 10);
/// The tag of the extension's first structure.
const TAGS: i32 = 1_000_135_000;

/// `VkDescriptorMappingSourceEXT`.
#[derive(Clone, Copy)]
#[repr(i32)]
enum Source {
    ConstantOffset,
    PushIndex,
    IndirectIndex,
    IndirectIndexArray,
    HeapData,
    PushData,
    PushAddress,
    IndirectAddress,
    RecordIndex,
    RecordData,
    RecordAddress,
}

/// The members of `VkDescriptorSetAndBindingMappingEXT`.
#[repr(C)]
struct Mapping {
    set: u32,
    bindings: [u32; 2],
    resource_mask: u32,
    source: Source,
    data: [u64; 7],
}

/// Maps two bindings of a set, of any type. `members` are the words of the source's structure, with its padding.
fn mapping(set: u32, source: Source, members: &[u32]) -> Tagged<Mapping> {
    let mut data = [0; 7];
    bytemuck::cast_slice_mut(&mut data)[..members.len()].copy_from_slice(members);
    Tagged::new(TAGS + 5, Mapping { set, bindings: [4, 2], resource_mask: 0x7fff_ffff, source, data })
}

#[repr(C)]
struct Pair<A, B>(A, B);

type Write = unsafe extern "system" fn(vk::Device, u32, *const c_void, *const Pair<*mut u8, usize>) -> vk::Result;
type Command = unsafe extern "system" fn(vk::CommandBuffer, *const c_void);

/// A device with two heaps of 16 descriptors. The results are in the first resource.
struct Rig {
    gpu: Gpu,
    resources: Buffer,
    samplers: Buffer,
    results: Buffer,
}

impl Rig {
    fn new() -> Result<Self> {
        let extensions = [c"VK_EXT_descriptor_heap", c"VK_KHR_shader_untyped_pointers", vk::EXT_SHADER_OBJECT_NAME];
        let options = newer_options(&extensions).features::<NewerFeatures<{ TAGS + 9 }>>();
        let options = options.features::<NewerFeatures<1_000_387_000>>();
        let gpu = options.features::<vk::PhysicalDeviceShaderObjectFeaturesEXT>().ray_pipelines().open()?;
        let (resources, samplers) = (gpu.buffer_with(16 * SIZE, HEAP_USAGE)?, gpu.buffer_with(16 * SIZE, HEAP_USAGE)?);
        let rig = Self { results: gpu.buffer(&[0u32; 10])?, gpu, resources, samplers };
        rig.write_buffer(0, Type::STORAGE_BUFFER, &rig.results);
        Ok(rig)
    }

    fn describe(&self, command: &CStr, info: *const c_void) -> [u8; SIZE] {
        let mut bytes = [0; SIZE];
        // SAFETY: both commands have this type, and the callers give the info that goes with each.
        let result = unsafe {
            device_function::<Write>(&self.gpu, command)(
                self.gpu.device().handle(),
                1,
                info,
                &Pair(bytes.as_mut_ptr(), SIZE),
            )
        };
        assert_eq!(result, vk::Result::SUCCESS);
        bytes
    }

    fn write_resource(&self, index: usize, kind: Type, data: *const c_void) -> [u8; SIZE] {
        let bytes = self.describe(c"vkWriteResourceDescriptorsEXT", Tagged::new(TAGS + 2, Pair(kind, data)).address());
        self.resources.write(index * SIZE, &bytes);
        bytes
    }

    fn write_buffer(&self, index: usize, kind: Type, buffer: &Buffer) {
        self.write_resource(index, kind, [buffer.address(), buffer.size() as u64].as_ptr().cast());
    }

    fn write_image(&self, index: usize, kind: Type, image: &Image) -> [u8; SIZE] {
        let view = vk::ImageViewCreateInfo::default().image(image.handle()).view_type(vk::ImageViewType::TYPE_2D);
        let view = view.format(Format::R32_UINT).subresource_range(image.range());
        self.write_resource(index, kind, Tagged::new(TAGS + 1, Pair(&view, vk::ImageLayout::GENERAL)).address())
    }

    fn write_sampler(&self, index: usize, address_mode: vk::SamplerAddressMode) -> [u8; SIZE] {
        let bytes = self.describe(c"vkWriteSamplerDescriptorsEXT", ptr::from_ref(&nearest(address_mode)).cast());
        self.samplers.write(index * SIZE, &bytes);
        bytes
    }

    /// Binds the heaps, pushes data, and runs what `record` adds.
    fn submit(&self, data: &[u32], record: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> Result<Vec<u32>> {
        let heap = |heap: &Buffer| Tagged::new(TAGS + 3, [heap.address(), heap.size() as u64, 0, 0]);
        let data = Tagged::new(TAGS + 4, Pair(0u32, Pair(data.as_ptr(), size_of_val(data))));
        self.gpu.run(|cmd| {
            // SAFETY: the three commands have this type, and each gets its own structure.
            cmd.raw(|device, cmd| unsafe {
                let command = |name| device_function::<Command>(&self.gpu, name);
                command(c"vkCmdBindResourceHeapEXT")(cmd, heap(&self.resources).address());
                command(c"vkCmdBindSamplerHeapEXT")(cmd, heap(&self.samplers).address());
                command(c"vkCmdPushDataEXT")(cmd, data.address());
                record(device, cmd);
            })
        })?;
        Ok(self.results.read())
    }

    fn dispatch(&self, data: &[u32], bind: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> Result<Vec<u32>> {
        self.submit(data, |device, cmd| {
            bind(device, cmd);
            // SAFETY: the command buffer is being recorded, with a compute shader bound.
            unsafe { device.cmd_dispatch(cmd, 1, 1, 1) }
        })
    }

    fn run(&self, source: &str, mappings: &[Tagged<Mapping>], data: &[u32]) -> Result<Vec<u32>> {
        let module = self.gpu.module(&glsl_for("vulkan1.3", Stage::Compute, source)?)?;
        let list = Tagged::new(TAGS + 6, Pair(mappings.len() as u32, mappings.as_ptr()));
        let stage = vk::PipelineShaderStageCreateInfo { p_next: list.address(), ..Default::default() };
        let info = ComputeInfo { stage: stage.module(module.handle()), flags: HEAP_PIPELINE, ..Default::default() };
        // SAFETY: the chain is valid, and the pipeline outlives the run.
        unsafe {
            let pipeline = info.create(&self.gpu)?;
            self.dispatch(data, |device, cmd| device.cmd_bind_pipeline(cmd, COMPUTE, pipeline.handle()))
        }
    }
}

const RESULTS: &str = "layout(set = 0, binding = 4) buffer Out { uint results[]; };";

fn halves(address: u64) -> [u32; 2] {
    bytemuck::cast(address)
}

#[test]
fn each_source_of_a_mapping_finds_its_buffer() -> Result<()> {
    let rig = Rig::new()?;
    // Descriptor `n` is for a buffer that holds 100 + n.
    let buffers = (0..13).map(|index| rig.gpu.buffer(&[100u32 + index])).collect::<Result<Vec<_>>>()?;
    (1..13).for_each(|index| rig.write_buffer(index, Type::UNIFORM_BUFFER, &buffers[index]));
    rig.resources.write(14 * SIZE, &[55u32]);
    let [low, high] = halves(buffers[12].address());
    let table = rig.gpu.buffer(&[0, 3, 8, 6, 10, 0, low, high])?;
    let data = [halves(table.address()), halves(buffers[11].address()), [2, 32], [0, 0], [77, 0]].concat();
    let mappings = [
        mapping(0, Source::ConstantOffset, &[0]),
        // Each array is at the mapping's second binding, so that its element 1 is the mapping's element 2.
        mapping(1, Source::ConstantOffset, &[16, 32]),
        mapping(2, Source::PushIndex, &[16, 16, 32, 16]),
        mapping(3, Source::IndirectIndex, &[16, 0, 4, 16, 32]),
        mapping(4, Source::IndirectIndexArray, &[0, 0, 8, 16]),
        mapping(5, Source::HeapData, &[12 * 16, 20]),
        mapping(6, Source::PushData, &[32]),
        mapping(7, Source::PushAddress, &[8]),
        mapping(40, Source::IndirectAddress, &[0, 24]),
    ];
    let arrays = (1..5).map(|set| format!("layout(set = {set}, binding = 5) uniform A{set} {{ uint v; }} a{set}[2];"));
    let singles =
        [5, 6, 7, 40].map(|set| format!("layout(set = {set}, binding = 4) uniform B{set} {{ uint v; }} b{set};"));
    let source = format!(
        "{RESULTS} {} void main() {{
            uint found[] = {{ a1[1].v, a2[1].v, a3[1].v, a4[1].v, b5.v, b6.v, b7.v, b40.v }};
            for (int i = 0; i < 8; i++) results[i] = found[i];
        }}",
        arrays.chain(singles).collect::<String>()
    );
    assert_eq!(rig.run(&source, &mappings, &data)?[..8], [105, 107, 108, 110, 55, 77, 111, 112]);
    Ok(())
}

const SAMPLING: &str = "
    layout(set = 1, binding = 4) uniform usampler2D packed;
    layout(set = 2, binding = 4) uniform usampler2D apart;
    layout(set = 3, binding = 4) uniform usampler2D embedded;
    void main() {
        results[0] = textureLod(packed, vec2(1.375, 0), 0).x;
        results[1] = textureLod(apart, vec2(1.375, 0), 0).x;
        results[2] = textureLod(embedded, vec2(1.375, 0), 0).x;
    }";
/// The push data for that: one index with both parts, and the two by themselves.
const INDICES: [u32; 3] = [5 << 20 | 3, 3, 2];
/// What repeating, clamping and mirroring give.
const SAMPLED: [u32; 3] = [20, 40, 30];

fn prepare_sampling(rig: &Rig, image: &Image, embedded: &vk::SamplerCreateInfo) -> [Tagged<Mapping>; 4] {
    rig.write_image(3, Type::SAMPLED_IMAGE, image);
    rig.write_sampler(5, vk::SamplerAddressMode::REPEAT);
    rig.write_sampler(2, vk::SamplerAddressMode::CLAMP_TO_EDGE);
    let [low, high] = halves(ptr::from_ref(embedded) as u64);
    [
        mapping(0, Source::ConstantOffset, &[0]),
        mapping(1, Source::PushIndex, &[0, 0, 16, 0, 0, 0, vk::TRUE, 0, 0, 16]),
        mapping(2, Source::PushIndex, &[0, 4, 16, 0, 0, 0, vk::FALSE, 0, 8, 16]),
        mapping(3, Source::ConstantOffset, &[48, 0, low, high]),
    ]
}

#[test]
fn a_combined_sampler_comes_from_its_own_index_a_packed_one_or_the_shader() -> Result<()> {
    let (rig, embedded) = (Rig::new()?, nearest(vk::SamplerAddressMode::MIRRORED_REPEAT));
    let image = ramp(&rig.gpu)?;
    let mappings = prepare_sampling(&rig, &image, &embedded);
    assert_eq!(rig.run(&format!("{RESULTS}{SAMPLING}"), &mappings, &INDICES)?[..3], SAMPLED);

    // What is described alike has the same bytes, and so takes no more memory.
    let sampler = |mode| rig.write_sampler(9, mode);
    assert_eq!(sampler(vk::SamplerAddressMode::REPEAT), sampler(vk::SamplerAddressMode::REPEAT));
    assert_eq!(rig.write_image(9, Type::SAMPLED_IMAGE, &image), rig.write_image(9, Type::SAMPLED_IMAGE, &image));
    Ok(())
}

#[test]
fn a_shaders_binary_takes_its_mappings_to_another_device() -> Result<()> {
    let code = glsl_for("vulkan1.3", Stage::Compute, &format!("{RESULTS}{SAMPLING}"))?;
    let info = vk::ShaderCreateInfoEXT::default().flags(HEAP_SHADER).stage(vk::ShaderStageFlags::COMPUTE).name(c"main");
    let (mut binary, embedded) = (Vec::new(), nearest(vk::SamplerAddressMode::MIRRORED_REPEAT));
    for round in 0..2 {
        let rig = Rig::new()?;
        // The second device numbers its samplers in another way.
        if round == 1 {
            rig.write_sampler(9, vk::SamplerAddressMode::CLAMP_TO_BORDER);
        }
        let image = ramp(&rig.gpu)?;
        let mappings = prepare_sampling(&rig, &image, &embedded);
        let list = Tagged::new(TAGS + 6, Pair(mappings.len() as u32, mappings.as_ptr()));
        let info = match round {
            0 => vk::ShaderCreateInfoEXT { p_next: list.address(), ..info }
                .code_type(vk::ShaderCodeTypeEXT::SPIRV)
                .code(bytemuck::cast_slice(&code.words)),
            _ => info.code_type(vk::ShaderCodeTypeEXT::BINARY).code(&binary),
        };
        let functions = ash::ext::shader_object::Device::new(rig.gpu.instance(), rig.gpu.device());
        // SAFETY: the info is valid, and the shader outlives the run.
        unsafe {
            let shaders = functions.create_shaders(&[info], None).map_err(|it| it.1)?;
            let bind = |_: &ash::Device, cmd| functions.cmd_bind_shaders(cmd, &[info.stage], &shaders);
            assert_eq!(rig.dispatch(&INDICES, bind)?[..3], SAMPLED);
            let again = functions.get_shader_binary_data(shaders[0])?;
            assert!(round == 0 || again == binary);
            binary = again;
            functions.destroy_shader(shaders[0], None);
        }
    }
    Ok(())
}

/// Reaches the heaps through their built-ins. The index in the push data is either right or far beyond them.
fn index_the_heaps(index: u32) -> Result<Vec<u32>> {
    let source = "#version 460
        #extension GL_EXT_descriptor_heap : require
        #extension GL_EXT_nonuniform_qualifier : require
        layout(descriptor_heap) buffer Out { uint v[]; } buffers[];
        layout(descriptor_heap) uniform U { uint v; } uniforms[];
        layout(descriptor_heap) uniform utexture2D textures[];
        layout(descriptor_heap) uniform utextureBuffer texels[];
        layout(descriptor_heap) uniform sampler samplers[];
        layout(descriptor_heap, r32ui) uniform uimage2D images[];
        layout(push_constant) uniform P { uint n; };
        void main() {
            buffers[0].v[0] = uniforms[n].v;
            buffers[0].v[1] = textureLod(usampler2D(textures[n + 1], samplers[n]), vec2(1.375, 0), 0).x;
            buffers[0].v[2] = imageAtomicAdd(images[n + 2], ivec2(0), 1u) + 1;
            buffers[0].v[3] = texelFetch(texels[n + 3], 1).x;
            buffers[0].v[4] = buffers[n - 1].v.length();
        }";
    let rig = Rig::new()?;
    let (word, sampled, stored) = (rig.gpu.buffer(&[0x0607u32])?, ramp(&rig.gpu)?, ramp(&rig.gpu)?);
    rig.write_buffer(1, Type::UNIFORM_BUFFER, &word);
    rig.write_image(2, Type::SAMPLED_IMAGE, &sampled);
    rig.write_image(3, Type::STORAGE_IMAGE, &stored);
    let texels = Tagged::new(TAGS, Pair(Format::R8_UINT, [word.address(), 4]));
    rig.write_resource(4, Type::UNIFORM_TEXEL_BUFFER, texels.address());
    rig.write_sampler(1, vk::SamplerAddressMode::CLAMP_TO_EDGE);
    Ok(rig.run(source, &[], &[index])?[..5].to_vec())
}

#[test]
fn a_shader_indexes_the_heaps_itself_and_no_check_objects() -> Result<()> {
    let mut process = own_process(|| {
        assert_eq!(index_the_heaps(1)?, [0x0607, 40, 11, 6, 10]);
        Ok(())
    });
    process.run()?;
    for variable in ["SWRAST_CHECK_BOUNDS", "SWRAST_CHECK_RACES", "SWRAST_CHECK_UNDEFINED", "SWRAST_REPRODUCIBLE"] {
        process.env(variable, "on");
    }
    assert_eq!(process.run()?.stderr, "");
    Ok(())
}

#[test]
fn an_index_beyond_a_heap_gives_a_null_descriptor() -> Result<()> {
    for index in [17, 1 << 24, u32::MAX - 9] {
        assert_eq!(index_the_heaps(index)?, [0, 0, 1, 0, 0]);
    }
    Ok(())
}

#[test]
fn each_call_of_a_ray_pipeline_finds_the_buffers_of_its_own_record() -> Result<()> {
    let rig = Rig::new()?;
    let (gpu, functions) = (&rig.gpu, rig.gpu.ray_functions());
    let module = |stage, source: String| {
        let source = format!("#version 460\n#extension GL_EXT_ray_tracing : require\n{source}");
        gpu.module(&glsl_for("vulkan1.3", stage, &source)?)
    };
    let generation = "layout(location = 0) callableDataEXT uint sum;
        void main() { executeCallableEXT(gl_LaunchIDEXT.x % 2, 0); results[gl_LaunchIDEXT.x] = sum; }";
    let callable = "layout(location = 0) callableDataInEXT uint sum;
        layout(set = 1, binding = 4) buffer A { uint by_index; };
        layout(set = 2, binding = 4) uniform B { uint in_record; };
        layout(set = 3, binding = 4) buffer C { uint by_address; };
        void main() { sum = by_index + in_record + by_address; }";
    let modules = [
        (vk::ShaderStageFlags::RAYGEN_KHR, module(Stage::RayGeneration, format!("{RESULTS}{generation}"))?),
        (vk::ShaderStageFlags::CALLABLE_KHR, module(Stage::Callable, callable.into())?),
    ];
    let mappings = [
        mapping(0, Source::ConstantOffset, &[0]),
        mapping(1, Source::RecordIndex, &[SIZE as u32, 4, SIZE as u32]),
        mapping(2, Source::RecordData, &[16]),
        mapping(3, Source::RecordAddress, &[8]),
    ];
    let list = Tagged::new(TAGS + 6, Pair(mappings.len() as u32, mappings.as_ptr()));
    let stage = vk::PipelineShaderStageCreateInfo { p_next: list.address(), ..Default::default() }.name(c"main");
    let stages = modules.each_ref().map(|(flag, module)| stage.stage(*flag).module(module.handle()));
    let group = vk::RayTracingShaderGroupCreateInfoKHR::default().intersection_shader(vk::SHADER_UNUSED_KHR);
    let group = group.closest_hit_shader(vk::SHADER_UNUSED_KHR).any_hit_shader(vk::SHADER_UNUSED_KHR);
    let groups = [0, 1].map(|index| group.general_shader(index));
    let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default().flags(HEAP_PIPELINE);
    let info = vk::RayTracingPipelineCreateInfoKHR::default().stages(&stages).groups(&groups).push_next(&mut flags);

    let buffers = [1u32, 2, 300, 400].map(|value| gpu.buffer(&[value]).unwrap());
    rig.write_buffer(2, Type::STORAGE_BUFFER, &buffers[0]);
    rig.write_buffer(5, Type::STORAGE_BUFFER, &buffers[1]);
    let table = gpu.buffer_with(4 * 64, vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR)?;
    let start = table.address().next_multiple_of(64);
    let record = |index: usize| (start - table.address()) as usize + 64 * index;
    table.write(record(1) + 32, &[[0, 1], halves(buffers[2].address()), [10, 0]]);
    table.write(record(2) + 32, &[[0, 4], halves(buffers[3].address()), [20, 0]]);
    let region = |offset, size| vk::StridedDeviceAddressRegionKHR { device_address: start + offset, stride: 64, size };
    // SAFETY: the create info's chains are valid, and the pipeline and its table outlive the run.
    let results = unsafe {
        let created = functions.create_ray_tracing_pipelines(Default::default(), Default::default(), &[info], None);
        let pipeline = created.unwrap()[0];
        let handles = functions.get_ray_tracing_shader_group_handles(pipeline, 0, 2, 64)?;
        (0..3).for_each(|index| table.write(record(index), &handles[32 * index.min(1)..][..32]));
        let results = rig.submit(&[0], |device, cmd| {
            let none = Default::default();
            device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::RAY_TRACING_KHR, pipeline);
            functions.cmd_trace_rays(cmd, &region(0, 64), &none, &none, &region(64, 128), 10, 1, 1);
        });
        gpu.device().destroy_pipeline(pipeline, None);
        results?
    };
    assert_each(&results, |x| if x % 2 == 0 { 311 } else { 422 });
    Ok(())
}
