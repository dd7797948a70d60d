//! Shader module identifiers, and what tools can ask of a pipeline's routines.

use ash::ext::shader_module_identifier;
use ash::khr::pipeline_executable_properties;
use vk::PipelineCreateFlags2KHR as Flags;

use crate::harness::*;

const SOURCE: &str = "
    layout(binding = 0) buffer B { uint word; };
    const uint primes[8] = { 2, 3, 5, 7, 11, 13, 17, 19 };
    void main() { word = primes[word] * 48271; }";

fn open() -> Result<Gpu> {
    newer_options(&[shader_module_identifier::NAME, pipeline_executable_properties::NAME])
        .features::<vk::PhysicalDeviceShaderModuleIdentifierFeaturesEXT>()
        .features::<vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR>()
        .open()
}

/// The identifier of a module, which that of its create info must equal.
fn identifier(gpu: &Gpu, shader: &Shader) -> Result<Vec<u8>> {
    let functions = shader_module_identifier::Device::new(gpu.instance(), gpu.device());
    let (module, info) = (gpu.module(shader)?, vk::ShaderModuleCreateInfo::default().code(&shader.words));
    let [mut first, mut second] = [vk::ShaderModuleIdentifierEXT::default(); 2];
    // SAFETY: the module is alive, and the info is valid.
    unsafe {
        (functions.fp().get_shader_module_identifier_ext)(functions.device(), module.handle(), &mut first);
        (functions.fp().get_shader_module_create_info_identifier_ext)(functions.device(), &info, &mut second);
    }
    assert_eq!(first.identifier_as_slice(), second.identifier_as_slice());
    Ok(first.identifier_as_slice().to_vec())
}

fn identified(identifier: &[u8]) -> vk::PipelineShaderStageModuleIdentifierCreateInfoEXT<'_> {
    vk::PipelineShaderStageModuleIdentifierCreateInfoEXT::default().identifier(identifier)
}

#[test]
fn an_identifier_and_a_cache_stand_in_for_a_module_on_another_device() -> Result<()> {
    let mut process = own_process(|| {
        let (shader, first, gpu) = (glsl(Stage::Compute, SOURCE)?, open()?, open()?);
        let (filled, name) = (first.pipeline_cache(&[])?, identifier(&first, &shader)?);
        first.compute_cached(&shader, &[&first.descriptors(&[first.buffer(&[0u32])?.storage()])?], Some(&filled))?;

        let word = gpu.buffer(&[4u32])?;
        let set = gpu.descriptors(&[word.storage()])?;
        let layout = gpu.pipeline_layout(&[&set])?;
        let create = |name: &[u8], cache| {
            let mut name = identified(name);
            let stage = vk::PipelineShaderStageCreateInfo::default().push_next(&mut name);
            let flags = Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
            // SAFETY: the chain is valid, and the objects are alive.
            unsafe { ComputeInfo { stage, layout: layout.handle(), flags, cache }.create(&gpu) }
        };
        let missed = Some(vk::Result::PIPELINE_COMPILE_REQUIRED);
        assert_eq!(create(&name, vk::PipelineCache::null()).err(), missed);
        let cache = gpu.pipeline_cache(&filled.data()?)?;
        assert_eq!(create(&name[1..], cache.handle()).err(), missed);
        assert_eq!(create(&identifier(&gpu, &glsl(Stage::Compute, "void main() {}")?)?, cache.handle()).err(), missed);
        let (pipeline, point) = (create(&name, cache.handle())?, vk::PipelineBindPoint::COMPUTE);
        gpu.run(|cmd| {
            // SAFETY: the set has the pipeline's layout.
            cmd.raw(|device, cmd| unsafe {
                device.cmd_bind_pipeline(cmd, point, pipeline.handle());
                device.cmd_bind_descriptor_sets(cmd, point, layout.handle(), 0, &[set.handle()], &[]);
                device.cmd_dispatch(cmd, 1, 1, 1);
            })
        })?;
        assert_eq!(word.read::<u32>(), [11 * 48271]);
        Ok(())
    });
    assert_eq!(process.env("SWRAST_CACHE", "off").run()?.stderr, "");
    Ok(())
}

#[test]
fn a_vertex_shader_that_waits_for_its_attributes_needs_its_words_from_the_cache() -> Result<()> {
    let shader = glsl(Stage::Vertex, "layout(location = 0) in vec4 p; void main() { gl_Position = p; }")?;
    let library = |gpu: &Gpu, stage: vk::PipelineShaderStageCreateInfo, flags, cache: &Object<vk::PipelineCache>| {
        let (layout, stages) = (gpu.pipeline_layout(&[])?, [stage.stage(vk::ShaderStageFlags::VERTEX).name(c"main")]);
        let mut parts = vk::GraphicsPipelineLibraryCreateInfoEXT::default()
            .flags(vk::GraphicsPipelineLibraryFlagsEXT::PRE_RASTERIZATION_SHADERS);
        let rasterization =
            vk::PipelineRasterizationStateCreateInfo::default().rasterizer_discard_enable(true).line_width(1.0);
        let info = vk::GraphicsPipelineCreateInfo::default().flags(vk::PipelineCreateFlags::LIBRARY_KHR | flags);
        let info =
            info.stages(&stages).rasterization_state(&rasterization).layout(layout.handle()).push_next(&mut parts);
        // SAFETY: the info is valid, and the pipeline is new.
        anyhow::Ok(unsafe {
            gpu.device()
                .create_graphics_pipelines(cache.handle(), &[info], None)
                .map(|it| drop(gpu.own(it[0])))
                .map_err(|it| it.1)
        })
    };
    let options = || {
        newer_options(&[
            shader_module_identifier::NAME,
            vk::KHR_PIPELINE_LIBRARY_NAME,
            vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME,
        ])
        .features::<vk::PhysicalDeviceShaderModuleIdentifierFeaturesEXT>()
        .features::<vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT>()
    };
    let (first, second, stage) = (options().open()?, options().open()?, vk::PipelineShaderStageCreateInfo::default());
    let (filled, module, name) = (first.pipeline_cache(&[])?, first.module(&shader)?, identifier(&first, &shader)?);
    library(&first, stage.module(module.handle()), vk::PipelineCreateFlags::empty(), &filled)??;

    let (mut data, mut name) = (filled.data()?, identified(&name));
    let (stage, flags) = (stage.push_next(&mut name), vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED);
    assert_eq!(library(&second, stage, flags, &second.pipeline_cache(&data)?)?, Ok(()));
    let middle = data.len() / 2;
    data[middle] ^= 1;
    assert_eq!(
        library(&second, stage, flags, &second.pipeline_cache(&data)?)?,
        Err(vk::Result::PIPELINE_COMPILE_REQUIRED)
    );
    Ok(())
}

#[test]
fn a_pipeline_lists_its_stages() -> Result<()> {
    let canvas = Canvas::with(&open()?, |pass| pass)?;
    let functions = pipeline_executable_properties::Device::new(canvas.gpu.instance(), canvas.gpu.device());
    let pipeline = canvas.plain()?.build()?;
    // SAFETY: the pipeline is alive.
    let found = unsafe {
        functions.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline.handle()))
    }?;
    let found: Vec<_> = found.iter().map(|it| (it.stages, it.name_as_c_str().unwrap(), it.subgroup_size)).collect();
    let stages =
        [(vk::ShaderStageFlags::VERTEX, c"vertex shader", 8), (vk::ShaderStageFlags::FRAGMENT, c"fragment shader", 8)];
    assert_eq!(found, stages);
    Ok(())
}

#[test]
fn a_routine_shows_its_sizes_its_ir_and_its_machine_code_even_if_a_cache_had_it() -> Result<()> {
    let (gpu, shader) = (open()?, glsl(Stage::Compute, SOURCE)?);
    let functions = pipeline_executable_properties::Device::new(gpu.instance(), gpu.device());
    let set = gpu.descriptors(&[gpu.buffer(&[0u32])?.storage()])?;
    let (earlier, module) = (gpu.compute(&shader, &[&set])?, gpu.module(&shader)?);
    gpu.run(|cmd| cmd.bind(&earlier).sets(&[&set]).dispatch([1; 3]))?;
    let stage = vk::PipelineShaderStageCreateInfo::default().module(module.handle());
    let flags = Flags::CAPTURE_STATISTICS | Flags::CAPTURE_INTERNAL_REPRESENTATIONS;
    // SAFETY: the objects are alive, the statistics are integers, and each text has the room that its size says.
    unsafe {
        let pipeline = ComputeInfo { stage, layout: earlier.layout(), flags, ..Default::default() }.create(&gpu)?;
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline.handle());
        let statistics = functions.get_pipeline_executable_statistics(&info)?;
        let statistic = |name| statistics.iter().find(|it| it.name_as_c_str() == Ok(name)).map(|it| it.value.u64);
        assert!(statistic(c"Code size") > Some(32));
        assert!(statistic(c"Table size") >= Some(8 * 4));

        let mut texts = functions.get_pipeline_executable_internal_representations(&info)?;
        let names: Vec<_> = texts.iter().map(|it| it.name_as_c_str().unwrap()).collect();
        assert_eq!(names, [c"IR", c"Optimised IR", c"Machine code"]);
        let mut bytes: Vec<_> = texts.iter().map(|it| vec![b'?'; it.data_size]).collect();
        texts.iter_mut().zip(&mut bytes).for_each(|(text, bytes)| text.p_data = bytes.as_mut_ptr().cast());
        let fill = functions.fp().get_pipeline_executable_internal_representations_khr;
        assert_eq!(fill(functions.device(), &info, &mut 3, texts.as_mut_ptr()), vk::Result::SUCCESS);
        let text = |index: usize| std::ffi::CStr::from_bytes_with_nul(&bytes[index]).unwrap().to_string_lossy();
        assert!(text(0).contains("48271") && text(1).contains("48271"), "{}", text(1));
        let multiplication = if cfg!(target_arch = "aarch64") { "madd" } else { "mul" };
        assert!(text(2).contains("ret") && text(2).contains(multiplication), "{}", text(2));

        texts[0].data_size = 5;
        assert_eq!(fill(functions.device(), &info, &mut 3, texts.as_mut_ptr()), vk::Result::INCOMPLETE);
        assert_eq!((texts[0].data_size, bytes[0][4]), (5, 0));
    }
    Ok(())
}
