//! Ray-tracing pipelines.

use crate::harness::*;

const HEADER: &str = "#version 460
    #extension GL_EXT_ray_tracing : require
    #extension GL_KHR_shader_subgroup_ballot : require
    layout(binding = 0) uniform accelerationStructureEXT scene;
    layout(binding = 1) buffer Results { vec4 results[]; };
    #define X gl_LaunchIDEXT.x
    #define shoot(flags, group, miss) \
        traceRayEXT(scene, flags, 0xff, group, 0, miss, vec3(X + 0.25, 0.5, 0), 0, vec3(0, 0, 1), 1000, 0)
";
const OWN: &str = "layout(location = 0) rayPayloadEXT vec4 payload;";
const INCOMING: &str = "layout(location = 0) rayPayloadInEXT vec4 payload;";
/// More than one batch, and no whole number of subgroups.
const WIDTH: u32 = 150;
/// The launch's columns from here on miss.
const COVERED: u32 = 140;

fn shader(stage: Stage, declarations: &str, body: &str) -> Result<Shader> {
    glsl_for("vulkan1.2", stage, &format!("{HEADER}{declarations} void main() {{ {body} }}"))
}

fn generation(flags: &str, group: &str) -> Result<Shader> {
    let body = format!("payload = vec4(0); shoot({flags}, {group}, 0); results[X] = payload;");
    shader(Stage::RayGeneration, OWN, &body)
}

struct Rig {
    gpu: Gpu,
    results: Buffer,
    set: DescriptorSet,
    _bottom: Structure,
}

impl Rig {
    /// Three layers of translucent triangles. In layer `n`, that over column `x` lies at a depth of `1 + x + 200 * n`.
    fn with_triangles() -> Result<Self> {
        Self::with_triangles_under(options())
    }

    fn with_triangles_under(options: Options) -> Result<Self> {
        let gpu = options.ray_pipelines().open()?;
        let step = |x: f32| [[x, 0.0, 1.0 + x], [x + 1.0, 0.0, 1.0 + x], [x, 1.0, 1.0 + x]];
        let vertices = gpu.build_input(&(0..COVERED).map(|x| step(x as f32)).collect::<Vec<_>>())?;
        let layer =
            gpu.structure(&[Geometry::triangles(&vertices, Format::R32G32B32_SFLOAT, 12, None).translucent()])?;
        Self::new(&gpu, &[400.0, 0.0, 200.0].map(|z| layer.instance([0.0, 0.0, z])), layer)
    }

    fn with_box() -> Result<Self> {
        let gpu = options().ray_pipelines().open()?;
        let corners = gpu.build_input(&[[0.0, 0.0, 1.0, COVERED as f32, 1.0, 900.0]])?;
        let bottom = gpu.structure(&[Geometry::boxes(&corners).translucent()])?;
        Self::new(&gpu, &[bottom.instance([0.0; 3])], bottom)
    }

    fn new(gpu: &Gpu, instances: &[Instance], bottom: Structure) -> Result<Self> {
        let (top, results) = (gpu.top_level(instances)?, gpu.buffer(&[[0f32; 4]; WIDTH as usize])?);
        let set = gpu.descriptors(&[top.descriptor(), results.storage()])?;
        Ok(Self { gpu: gpu.clone(), results, set, _bottom: bottom })
    }

    fn pipeline(&self, groups: &[&[&Shader]], recursion: u32) -> Result<RayPipeline> {
        self.gpu.ray_pipeline(groups, recursion, &[&self.set])
    }

    fn launch(&self, rays: &RayPipeline) -> Result<Vec<[f32; 4]>> {
        self.gpu.run(|cmd| cmd.bind(&rays.pipeline).sets(&[&self.set]).trace_rays(rays, [WIDTH, 1, 1]))?;
        Ok(self.results.read())
    }

    fn run(&self, groups: &[&[&Shader]], recursion: u32) -> Result<Vec<[f32; 4]>> {
        self.launch(&self.pipeline(groups, recursion)?)
    }
}

/// `hit` for the columns that are covered, and `miss` for the rest.
#[track_caller]
fn assert_columns(results: &[[f32; 4]], hit: impl Fn(f32) -> [f32; 4], miss: [f32; 4]) {
    assert_each(results, |x| if x < COVERED { hit(x as f32) } else { miss });
}

#[test]
fn the_closest_hit_or_the_miss_shader_gets_the_ray() -> Result<()> {
    let record = "layout(shaderRecordEXT) buffer Record { float tag; }; hitAttributeEXT vec2 weights;";
    let body = "payload = vec4(gl_HitTEXT + tag, gl_PrimitiveID + weights.x, gl_InstanceID + gl_ObjectToWorldEXT[3].z,
        gl_HitKindEXT + weights.y);";
    let hit = shader(Stage::ClosestHit, &format!("{INCOMING}{record}"), body)?;
    let miss = shader(
        Stage::Miss,
        INCOMING,
        "payload = vec4(gl_RayTmaxEXT, gl_WorldRayDirectionEXT.z, gl_LaunchSizeEXT.xy);",
    )?;
    let rig = Rig::with_triangles()?;
    let rays = rig.pipeline(&[&[&generation("0", "X % 2")?], &[&miss], &[&hit], &[&hit]], 1)?;
    rays.write_record(2, 32, &[1000f32]);
    rays.write_record(3, 32, &[2000f32]);
    let hit = |x: f32| [1001.0 + x + 1000.0 * (x % 2.0), x + 0.25, 1.0, 255.5];
    assert_columns(&rig.launch(&rays)?, hit, [1000.0, 1.0, WIDTH as f32, 1.0]);
    Ok(())
}

#[test]
fn a_group_may_name_the_shaders_of_a_library() -> Result<()> {
    let (miss, hit) = (
        shader(Stage::Miss, INCOMING, "payload = vec4(7);")?,
        shader(Stage::ClosestHit, INCOMING, "payload = vec4(gl_HitTEXT);")?,
    );
    let rig = Rig::with_triangles_under(options().extension(ash::khr::pipeline_library::NAME))?;
    let rays = rig.gpu.linked_ray_pipeline(&[&[&generation("0", "0")?], &[&miss], &[&hit]], 1, &[&rig.set], 2)?;
    assert_columns(&rig.launch(&rays)?, |x| [1.0 + x; 4], [7.0; 4]);
    Ok(())
}

#[test]
fn rays_that_reach_one_shader_run_it_together() -> Result<()> {
    let body = |id| format!("payload = vec4({id}, subgroupBallotBitCount(subgroupBallot(true)), 0, 0);");
    let hits = [0, 1, 2, 3].map(|id| shader(Stage::ClosestHit, INCOMING, &body(id)).unwrap());
    let groups: [&[&Shader]; 5] = [&[&generation("0", "X % 4")?], &[&hits[0]], &[&hits[1]], &[&hits[2]], &[&hits[3]]];
    assert_each(&Rig::with_triangles()?.run(&groups, 1)?[..128], |x| [(x % 4) as f32, 8.0, 0.0, 0.0]);
    Ok(())
}

#[test]
fn any_hit_shaders_ignore_hits_and_end_rays() -> Result<()> {
    let any = "payload.y++; if (gl_HitTEXT < 200 * (X % 3)) ignoreIntersectionEXT; if (X % 2 == 0) terminateRayEXT;";
    let (any, hit) =
        (shader(Stage::AnyHit, INCOMING, any)?, shader(Stage::ClosestHit, INCOMING, "payload.x = gl_HitTEXT;")?);
    let rig = Rig::with_triangles()?;
    let expected = |x: f32| [1.0 + x + 200.0 * (x % 3.0), 1.0 + x % 3.0, 0.0, 0.0];
    assert_columns(&rig.run(&[&[&generation("0", "0")?], &[&any, &hit]], 1)?, expected, [0.0; 4]);
    let opaque = generation("gl_RayFlagsOpaqueEXT", "0")?;
    assert_columns(&rig.run(&[&[&opaque], &[&any, &hit]], 1)?, |x| [1.0 + x, 0.0, 0.0, 0.0], [0.0; 4]);
    let skipping = generation("gl_RayFlagsSkipClosestHitShaderEXT", "0")?;
    assert_columns(&rig.run(&[&[&skipping], &[&any, &hit]], 1)?, |x| [0.0, 1.0 + x % 3.0, 0.0, 0.0], [0.0; 4]);
    Ok(())
}

fn report_hits() -> Result<()> {
    // The second report is too far, and the third is ignored in odd columns. The last one tells what became of them.
    let attribute = "hitAttributeEXT vec3 told;";
    let reports = "told = vec3(X, 0, 0);
        told.y += float(reportIntersectionEXT(500, 1));
        told.y += 2 * float(reportIntersectionEXT(600, 2));
        told.y += 4 * float(reportIntersectionEXT(400, 3));
        told.z = gl_RayTmaxEXT;
        reportIntersectionEXT(300, 4);
        told = vec3(-1);
        reportIntersectionEXT(200, 5);";
    let any = "if (gl_HitKindEXT == 5 || gl_HitKindEXT == 3 && X % 2 == 1) ignoreIntersectionEXT;";
    let hit = "payload = vec4(told, gl_HitTEXT + gl_HitKindEXT);";
    let group = [
        &shader(Stage::Intersection, attribute, reports)?,
        &shader(Stage::AnyHit, INCOMING, any)?,
        &shader(Stage::ClosestHit, &format!("{INCOMING}{attribute}"), hit)?,
    ];
    let expected = |x: f32| if x % 2.0 == 0.0 { [x, 5.0, 400.0, 304.0] } else { [x, 1.0, 500.0, 304.0] };
    assert_columns(&Rig::with_box()?.run(&[&[&generation("0", "0")?], &group], 1)?, expected, [0.0; 4]);
    Ok(())
}

#[test]
fn an_intersection_shader_learns_what_became_of_its_reports() -> Result<()> {
    report_hits()
}

/// A closest-hit shader that traces the same ray again until it is `depth` deep, and sums the depths on the way back.
fn recursive(depth: &str) -> Result<Shader> {
    let body =
        format!("float own = ++payload.x; if (own < {depth}) shoot(gl_RayFlagsOpaqueEXT, 0, 0); payload.y += own;");
    shader(Stage::ClosestHit, INCOMING, &body)
}

fn recurse() -> Result<()> {
    let results = Rig::with_triangles()?.run(&[&[&generation("0", "0")?], &[&recursive("1 + X % 31")?]], 31)?;
    let depth = |x: f32| 1.0 + x % 31.0;
    assert_columns(&results, |x| [depth(x), depth(x) * (depth(x) + 1.0) / 2.0, 0.0, 0.0], [0.0; 4]);
    Ok(())
}

#[test]
fn each_level_of_a_recursion_keeps_its_own_variables() -> Result<()> {
    recurse()
}

#[test]
fn the_checks_find_nothing_in_sound_pipelines() -> Result<()> {
    let mut process = own_process(|| report_hits().and_then(|()| recurse()));
    for check in ["SWRAST_CHECK_BOUNDS", "SWRAST_CHECK_RACES", "SWRAST_CHECK_UNDEFINED"] {
        process.env(check, "on");
    }
    assert_eq!(process.run()?.stderr, "");
    Ok(())
}

#[test]
fn callable_shaders_are_called_in_loops_and_by_each_other() -> Result<()> {
    let data = "layout(location = 0) callableDataEXT vec4 data;";
    let body =
        "data = vec4(1); for (uint i = 0; i < X % 5; i++) executeCallableEXT((X + i) % 2, 0); results[X] = data;";
    let incoming = "layout(location = 0) callableDataInEXT vec4 data;";
    let double = shader(Stage::Callable, incoming, "data.x *= 2;")?;
    let count = shader(Stage::Callable, incoming, "data.y++; executeCallableEXT(0, 0);")?;
    let results = Rig::with_box()?.run(&[&[&shader(Stage::RayGeneration, data, body)?], &[&double], &[&count]], 0)?;
    assert_each(&results, |x| {
        [(1 << (x % 5)) as f32, 1.0 + (0..x % 5).map(|i| (x + i) % 2).sum::<u32>() as f32, 1.0, 1.0]
    });
    Ok(())
}

#[test]
fn wild_records_handles_and_payloads_reach_nothing() -> Result<()> {
    // The hit shader's payload is larger than the caller's, and it takes wild indices into that and into its record.
    let declarations = "layout(location = 0) rayPayloadInEXT vec4 payload[3];
        layout(shaderRecordEXT) buffer Record { float data[8]; };";
    let body = "payload[1] = vec4(7); payload[X + 1000].w = 0; payload[0] = vec4(5 + data[X + 100000], 0, 0, 0);";
    let (hit, rig) = (shader(Stage::ClosestHit, declarations, body)?, Rig::with_triangles()?);
    let rays = rig.pipeline(&[&[&generation("0", "X % 16")?], &[&hit], &[&hit]], 1)?;
    rays.write_record(2, 0, &[0xdead_beefu32; 8]);
    assert_columns(&rig.launch(&rays)?, |x| [if x % 16.0 == 0.0 { 5.0 } else { 0.0 }, 0.0, 0.0, 0.0], [0.0; 4]);
    Ok(())
}

#[test]
fn a_wild_index_in_a_hit_shader_is_reported() -> Result<()> {
    let mut process = own_process(|| {
        let hit = shader(Stage::ClosestHit, INCOMING, "if (X == 77) results[1000] = payload;")?;
        Rig::with_triangles()?.run(&[&[&generation("0", "0")?], &[&hit]], 1).map(drop)
    });
    let stderr = process.env("SWRAST_CHECK_BOUNDS", "on").run()?.stderr;
    assert!(
        ["out-of-bounds store", "closest-hit shader", "launch (77, 0, 0)"].iter().all(|it| stderr.contains(it)),
        "{stderr}"
    );
    Ok(())
}

/// What a pipeline prints that loses its device.
fn last_words(variables: &[(&str, &str)], shaders: impl FnOnce() -> Result<[Shader; 2]>) -> Result<String> {
    let mut process = own_process(|| {
        abort_after(120);
        let [generation, other] = shaders()?;
        // The layer takes the commands of a lost device to be still pending.
        let rig = Rig::with_triangles_under(options().validation(false))?;
        let error = rig.run(&[&[&generation], &[&other]], 3).unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&vk::Result::ERROR_DEVICE_LOST));
        Ok(())
    });
    variables.iter().for_each(|&(name, value)| _ = process.env(name, value));
    Ok(process.run()?.stderr)
}

/// It traces until its payload says otherwise, which none does.
fn endless() -> Result<Shader> {
    shader(Stage::RayGeneration, OWN, "payload = vec4(0); while (payload.z == 0) shoot(0, 0, 0);")
}

#[test]
fn recursion_past_the_limit_loses_the_device() -> Result<()> {
    let stderr = last_words(&[], || Ok([endless()?, recursive("1e30")?]))?;
    assert!(stderr.contains("maxPipelineRayRecursionDepth of 3") && stderr.lines().count() == 1, "{stderr}");
    Ok(())
}

#[test]
fn endless_calls_lose_the_device() -> Result<()> {
    let call =
        |stage, kind| shader(stage, &format!("layout(location = 0) {kind} int data;"), "executeCallableEXT(0, 0);");
    let stderr = last_words(&[], || {
        Ok([call(Stage::RayGeneration, "callableDataEXT")?, call(Stage::Callable, "callableDataInEXT")?])
    })?;
    assert!(stderr.contains("more than 255 deep"), "{stderr}");
    Ok(())
}

#[test]
fn the_timeout_ends_an_endless_loop_of_rays() -> Result<()> {
    let stderr = last_words(&[("SWRAST_TIMEOUT", "0.5")], || Ok([endless()?, recursive("0")?]))?;
    assert!(stderr.contains("SWRAST_TIMEOUT"), "{stderr}");
    Ok(())
}
