//! Pipeline creation: errors, caches, libraries, ignored state and shader objects.

use swrast_client::{Buffer, Gpu, Graphics, ImageInfo, Load, Object, PassInfo, Result, Shader, Stage, ash, glsl, vk};

use crate::harness::{gpu, options};

type Created = Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

const STORE_CONSTANT: &str = "
    layout(constant_id = 3) const uint VALUE = 1;
    layout(binding = 0) buffer Out { uint result; };
    void main() { result = VALUE; }";

fn stage(flag: vk::ShaderStageFlags, module: &Object<vk::ShaderModule>) -> vk::PipelineShaderStageCreateInfo<'static> {
    vk::PipelineShaderStageCreateInfo::default().stage(flag).module(module.handle()).name(c"main")
}

/// Creates and destroys compute pipelines. Returns which of them were made, and the command's result.
fn try_compute(
    gpu: &Gpu,
    shaders: &[&Shader],
    cache: vk::PipelineCache,
    flags: vk::PipelineCreateFlags,
    feedback: &mut vk::PipelineCreationFeedback,
) -> Result<(Vec<bool>, vk::Result)> {
    let layout = gpu.pipeline_layout(&[&gpu.descriptors(&[gpu.zeroed_buffer(4)?.storage()])?])?;
    let modules = shaders.iter().map(|shader| gpu.module(shader)).collect::<Result<Vec<_>>>()?;
    let info = vk::ComputePipelineCreateInfo::default().flags(flags).layout(layout.handle());
    let mut infos: Vec<_> =
        modules.iter().map(|module| info.stage(stage(vk::ShaderStageFlags::COMPUTE, module))).collect();
    let mut feedback = vk::PipelineCreationFeedbackCreateInfo::default().pipeline_creation_feedback(feedback);
    infos[0] = infos[0].push_next(&mut feedback);
    // SAFETY: the create infos are alive, and the pipelines are not used.
    unsafe {
        let created = gpu.device().create_compute_pipelines(cache, &infos, None);
        let (pipelines, code) = created.map_or_else(|failed| failed, |pipelines| (pipelines, vk::Result::SUCCESS));
        pipelines.iter().for_each(|&pipeline| gpu.device().destroy_pipeline(pipeline, None));
        Ok((pipelines.iter().map(|&pipeline| pipeline != vk::Pipeline::null()).collect(), code))
    }
}

#[test]
fn a_truncated_module_fails_its_own_pipeline_and_no_other() -> Result<()> {
    let gpu = options().validation(false).open()?;
    let good = glsl(Stage::Compute, STORE_CONSTANT)?;
    let bad = Shader::new(Stage::Compute, good.words[..good.words.len() - 3].to_vec());
    let create = |flags| try_compute(&gpu, &[&good, &bad, &good], Default::default(), flags, &mut Default::default());
    assert_eq!(create(Default::default())?, (vec![true, false, true], vk::Result::ERROR_UNKNOWN));
    assert_eq!(create(vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE)?.0, [true, false, false]);
    Ok(())
}

#[test]
fn a_bad_vertex_shader_is_refused_even_if_its_compilation_must_wait() -> Result<()> {
    let options = options().validation(false).extension(ash::ext::vertex_input_dynamic_state::NAME);
    let gpu = options.features::<vk::PhysicalDeviceVertexInputDynamicStateFeaturesEXT>().open()?;
    let pass =
        gpu.pass(PassInfo::new().color(&gpu.image(ImageInfo::new(vk::Format::R8_UNORM, 1, 1))?, Load::DontCare))?;
    let mut shader = glsl(Stage::Vertex, "void main() { gl_Position = vec4(0); }")?;
    let build = |shader: &Shader| {
        Graphics::new(&pass, &[shader]).with(|state| state.dynamic.push(vk::DynamicState::VERTEX_INPUT_EXT)).build()
    };
    assert!(build(&shader).is_ok());
    shader.words.pop();
    assert!(build(&shader).is_err());
    Ok(())
}

#[test]
fn saved_and_merged_code_needs_no_compilation_on_another_device() -> Result<()> {
    let shader = glsl(Stage::Compute, STORE_CONSTANT)?;
    let create = |gpu: &Gpu, cache: &Object<vk::PipelineCache>, flags| {
        let mut feedback = vk::PipelineCreationFeedback::default();
        let (_, code) = try_compute(gpu, &[&shader], cache.handle(), flags, &mut feedback)?;
        Result::<_>::Ok((
            code,
            feedback.flags.contains(vk::PipelineCreationFeedbackFlags::APPLICATION_PIPELINE_CACHE_HIT),
        ))
    };
    let data = {
        let gpu = gpu()?;
        let cache = gpu.pipeline_cache(&[])?;
        assert_eq!(create(&gpu, &cache, Default::default())?, (vk::Result::SUCCESS, false));
        cache.data()?
    };
    let gpu = gpu()?;
    let merged = gpu.pipeline_cache(&[])?;
    // SAFETY: both caches are alive.
    unsafe { gpu.device().merge_pipeline_caches(merged.handle(), &[gpu.pipeline_cache(&data)?.handle()]) }?;
    let cached_only = vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
    assert_eq!(create(&gpu, &merged, cached_only)?, (vk::Result::SUCCESS, true));
    Ok(())
}

#[test]
fn specialisations_of_one_module_do_not_share_code() -> Result<()> {
    let gpu = gpu()?;
    let (result, cache) = (gpu.buffer(&[0u32])?, gpu.pipeline_cache(&[])?);
    let (set, shader) = (gpu.descriptors(&[result.storage()])?, glsl(Stage::Compute, STORE_CONSTANT)?);
    for (shader, expected) in [(shader.clone().constant(3, 20u32), 20), (shader.clone().constant(4, 20u32), 1)] {
        let pipeline = gpu.compute_cached(&shader, &[&set], Some(&cache))?;
        gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))?;
        assert_eq!(result.read::<u32>(), [expected]);
    }
    Ok(())
}

#[test]
fn pipelines_can_be_shared_or_destroyed_while_they_are_being_compiled() -> Result<()> {
    let gpu = options().validation(false).open()?;
    let result = gpu.buffer(&[0u32])?;
    let (set, shader) = (gpu.descriptors(&[result.storage()])?, glsl(Stage::Compute, STORE_CONSTANT)?);
    let create = |value: u32| gpu.compute(&shader.clone().constant(3, value), &[&set]);
    let mut kept = Vec::new();
    for value in 0..300 {
        // The twin has the same routine, and the third is never used.
        let (_twin, pipeline, _unused) = (create(value)?, create(value)?, create(value + 1000)?);
        kept.push((value, pipeline));
    }
    for (value, pipeline) in kept.iter().rev().step_by(37) {
        gpu.run(|cmd| cmd.bind(pipeline).sets(&[&set]).dispatch([1; 3]))?;
        assert_eq!(result.read::<u32>(), [*value]);
    }
    Ok(())
}

fn own(gpu: &Gpu, created: Created) -> Result<Object<vk::Pipeline>> {
    let pipeline = created.map_err(|(_, code)| code)?[0];
    // SAFETY: the pipeline is new.
    Ok(unsafe { gpu.own(pipeline) })
}

#[test]
fn state_that_discarding_makes_unused_is_not_read() -> Result<()> {
    let gpu = options().validation(false).open()?;
    let counter = gpu.buffer(&[0u32])?;
    let set = gpu.descriptors(&[counter.storage()])?;
    let source = "layout(binding = 0) buffer B { uint n; }; void main() { atomicOr(n, 1u << gl_VertexIndex); }";
    let (module, layout) = (gpu.module(&glsl(Stage::Vertex, source)?)?, gpu.pipeline_layout(&[&set])?);
    let pass =
        gpu.pass(PassInfo::new().color(&gpu.image(ImageInfo::new(vk::Format::R8_UNORM, 1, 1))?, Load::DontCare))?;
    let stages = [stage(vk::ShaderStageFlags::VERTEX, &module)];
    let (input, assembly) = Default::default();
    let raster = vk::PipelineRasterizationStateCreateInfo::default().rasterizer_discard_enable(true).line_width(1.0);
    let info = vk::GraphicsPipelineCreateInfo {
        p_tessellation_state: std::ptr::dangling(),
        p_viewport_state: std::ptr::dangling(),
        p_multisample_state: std::ptr::dangling(),
        p_depth_stencil_state: std::ptr::dangling(),
        p_color_blend_state: std::ptr::dangling(),
        ..Default::default()
    };
    let info =
        info.stages(&stages).vertex_input_state(&input).input_assembly_state(&assembly).rasterization_state(&raster);
    let info = info.layout(layout.handle()).render_pass(pass.handle());
    // SAFETY: the specification says that the dangling pointers are ignored.
    let pipeline = own(&gpu, unsafe { gpu.device().create_graphics_pipelines(Default::default(), &[info], None) })?;
    gpu.run(|cmd| cmd.begin(&pass).raw(bind(&pipeline, &layout, &[set.handle()], &[])).draw(1..4).end())?;
    assert_eq!(counter.read::<u32>(), [0b1110]);
    Ok(())
}

fn bind(
    pipeline: &Object<vk::Pipeline>,
    layout: &Object<vk::PipelineLayout>,
    sets: &[vk::DescriptorSet],
    offsets: &[u32],
) -> impl FnOnce(&ash::Device, vk::CommandBuffer) {
    // SAFETY: the sets have the pipeline's layout.
    move |device, cmd| unsafe {
        device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::GRAPHICS, pipeline.handle());
        device.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::GRAPHICS, layout.handle(), 0, sets, offsets);
    }
}

/// A set with one word of `buffer` as a dynamic uniform buffer that only `stage` sees.
fn dynamic_uniform(
    gpu: &Gpu,
    buffer: &Buffer,
    stage: vk::ShaderStageFlags,
) -> Result<(Object<vk::DescriptorSetLayout>, Object<vk::DescriptorPool>, vk::DescriptorSet)> {
    let (device, ty) = (gpu.device(), vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC);
    let bindings =
        [vk::DescriptorSetLayoutBinding::default().descriptor_type(ty).descriptor_count(1).stage_flags(stage)];
    let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
    let buffers = [vk::DescriptorBufferInfo { buffer: buffer.handle(), offset: 0, range: 4 }];
    // SAFETY: the objects are new, and the write fits the binding.
    unsafe {
        let layouts = [device
            .create_descriptor_set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings), None)?];
        let pool = device
            .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None)?;
        let set = device.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts),
        )?[0];
        device.update_descriptor_sets(
            &[vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(ty).buffer_info(&buffers)],
            &[],
        );
        Ok((gpu.own(layouts[0]), gpu.own(pool), set))
    }
}

#[test]
fn libraries_with_independent_sets_find_their_own_dynamic_buffers() -> Result<()> {
    let options =
        options().extension(ash::khr::pipeline_library::NAME).extension(ash::ext::graphics_pipeline_library::NAME);
    let gpu = options.features::<vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT>().open()?;
    let device = gpu.device();
    let image = gpu.image(ImageInfo::new(vk::Format::R32_UINT, 1, 1))?;
    let pass = gpu.pass(PassInfo::new().color(&image, Load::integers([0; 4])))?;
    let numbers = gpu.buffer(&Vec::from_iter(0..256u32))?;
    let (first_layout, _first_pool, first) = dynamic_uniform(&gpu, &numbers, vk::ShaderStageFlags::VERTEX)?;
    let (second_layout, _second_pool, second) = dynamic_uniform(&gpu, &numbers, vk::ShaderStageFlags::FRAGMENT)?;
    let vertex = "layout(set = 0, binding = 0) uniform U { uint n; }; layout(location = 0) flat out uint v;
                  void main() { v = n; gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1; }";
    let fragment = "layout(set = 1, binding = 0) uniform U { uint n; }; layout(location = 0) flat in uint v;
                    layout(location = 0) out uint c; void main() { c = 1000 * v + n; }";
    let modules = [gpu.module(&glsl(Stage::Vertex, vertex)?)?, gpu.module(&glsl(Stage::Fragment, fragment)?)?];
    let stages = [stage(vk::ShaderStageFlags::VERTEX, &modules[0]), stage(vk::ShaderStageFlags::FRAGMENT, &modules[1])];
    let layout = |sets: [vk::DescriptorSetLayout; 2]| {
        let info = vk::PipelineLayoutCreateInfo::default().flags(vk::PipelineLayoutCreateFlags::INDEPENDENT_SETS_EXT);
        // SAFETY: the layout is new.
        Result::<_>::Ok(unsafe { gpu.own(device.create_pipeline_layout(&info.set_layouts(&sets), None)?) })
    };
    let (both, none) = ([first_layout.handle(), second_layout.handle()], vk::DescriptorSetLayout::null());
    let layouts = [layout([both[0], none])?, layout([none, both[1]])?, layout(both)?];

    let (input, assembly, depth_stencil) = Default::default();
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let multisample =
        vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let writes = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::R)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes);
    let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
    let base = vk::GraphicsPipelineCreateInfo::default()
        .flags(vk::PipelineCreateFlags::LIBRARY_KHR)
        .render_pass(pass.handle());
    type Part = vk::GraphicsPipelineLibraryFlagsEXT;
    let before =
        base.stages(&stages[..1]).layout(layouts[0].handle()).viewport_state(&viewport).dynamic_state(&dynamic);
    let after = base.stages(&stages[1..]).layout(layouts[1].handle()).depth_stencil_state(&depth_stencil);
    let parts = [
        (Part::VERTEX_INPUT_INTERFACE, base.vertex_input_state(&input).input_assembly_state(&assembly)),
        (Part::PRE_RASTERIZATION_SHADERS, before.rasterization_state(&raster)),
        (Part::FRAGMENT_SHADER, after.multisample_state(&multisample)),
        (Part::FRAGMENT_OUTPUT_INTERFACE, base.multisample_state(&multisample).color_blend_state(&blend)),
    ];
    // SAFETY: the create info and all that it names are alive.
    let create = |info: vk::GraphicsPipelineCreateInfo| unsafe {
        own(&gpu, device.create_graphics_pipelines(Default::default(), &[info], None))
    };
    let mut libraries = Vec::new();
    for (part, info) in parts {
        libraries.push(create(info.push_next(&mut vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part)))?);
    }
    let handles: Vec<_> = libraries.iter().map(Object::handle).collect();
    let mut link = vk::PipelineLibraryCreateInfoKHR::default().libraries(&handles);
    let pipeline = create(vk::GraphicsPipelineCreateInfo::default().layout(layouts[2].handle()).push_next(&mut link))?;

    gpu.run(|cmd| cmd.begin(&pass).raw(bind(&pipeline, &layouts[2], &[first, second], &[256, 768])).draw(0..1).end())?;
    assert_eq!(image.read::<u32>()?, [64_192]);
    Ok(())
}

#[test]
fn a_shader_object_comes_back_from_its_binary_unless_that_is_damaged() -> Result<()> {
    // Validation layers that are older than the extension pass its handles on untranslated.
    let options = options().validation(false).extension(ash::ext::shader_object::NAME);
    let gpu = options.features::<vk::PhysicalDeviceShaderObjectFeaturesEXT>().open()?;
    let extension = ash::ext::shader_object::Device::new(gpu.instance(), gpu.device());
    let result = gpu.buffer(&[0u32])?;
    let set = gpu.descriptors(&[result.storage()])?;
    let (layouts, shader) = ([set.layout()], glsl(Stage::Compute, STORE_CONSTANT)?);
    let info =
        vk::ShaderCreateInfoEXT::default().stage(vk::ShaderStageFlags::COMPUTE).name(c"main").set_layouts(&layouts);
    // SAFETY: the create infos are valid, a vector of bytes this large is aligned enough, and the objects outlive use.
    unsafe {
        let create =
            |kind, code: &[u8]| extension.create_shaders(&[info.code_type(kind).code(code)], None).map_err(|e| e.1);
        let original = create(vk::ShaderCodeTypeEXT::SPIRV, bytemuck::cast_slice(&shader.words))?[0];
        let mut binary = extension.get_shader_binary_data(original)?;
        extension.destroy_shader(original, None);
        let restored = create(vk::ShaderCodeTypeEXT::BINARY, &binary)?;
        let layout = gpu.own(
            gpu.device()
                .create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts), None)?,
        );
        gpu.run(|cmd| {
            cmd.raw(|device, cmd| {
                extension.cmd_bind_shaders(cmd, &[vk::ShaderStageFlags::COMPUTE], &restored);
                device.cmd_bind_descriptor_sets(
                    cmd,
                    vk::PipelineBindPoint::COMPUTE,
                    layout.handle(),
                    0,
                    &[set.handle()],
                    &[],
                );
                device.cmd_dispatch(cmd, 1, 1, 1);
            })
        })?;
        extension.destroy_shader(restored[0], None);
        let middle = binary.len() / 2;
        binary[middle] ^= 1;
        assert_eq!(create(vk::ShaderCodeTypeEXT::BINARY, &binary), Err(vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT));
    }
    assert_eq!(result.read::<u32>(), [1]);
    Ok(())
}
