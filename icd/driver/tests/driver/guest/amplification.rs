//! Draws that make far more geometry than the driver may hold at once.
//!
//! Each layer of primitives is deeper than the last, and adds one to the pixels where it is the deepest so far. So a
//! pixel counts all the layers only if they came once each and in order.

use super::*;

const MOST_MEBIBYTES: u64 = 128;
const KEPT_MEBIBYTES: u64 = 48;

const DEPTH: &str = "float depth(int layer) { return float(layer + 1) / 1048576.0; }";
/// Passes the instance on, which is the first layer of the draw.
const FIRST_LAYER: &str = "layout(location = 0) out int first; void main() { first = gl_InstanceIndex; }";
const COUNT: &str = "layout(location = 0) out vec4 count; void main() { count = vec4(1); }";
/// Reads all of 28 inputs, which add up to one.
const COUNT_WIDE: &str = "layout(location = 0) flat in vec4 wide[28]; layout(location = 0) out vec4 count;
    void main() { count = vec4(0); for (int i = 0; i < 28; i++) count += wide[i]; }";
const WIDE: &str = "layout(location = 0) flat out vec4 wide[28];
    void widen() { for (int i = 0; i < 28; i++) wide[i] = vec4(i == 27); }";

struct Counter {
    gpu: Gpu,
    counts: Image,
    pass: Pass,
}

impl Counter {
    fn new(gpu: Gpu, [width, height]: [u32; 2], views: u32) -> Result<Self> {
        let image = |format| gpu.image(ImageInfo::new(format, width, height).layers(views));
        let (counts, depth) = (image(Format::R32_SFLOAT)?, image(Format::D32_SFLOAT)?);
        let pass = PassInfo::new().color(&counts, Load::color([0.0; 4])).depth(&depth, Load::depth_stencil(0.0, 0));
        let pass = gpu.pass(pass.view_mask(if views > 1 { (1 << views) - 1 } else { 0 }))?;
        Ok(Self { gpu, counts, pass })
    }

    fn pipeline(&self, stages: &[(Stage, &str)]) -> Result<Graphics<'_>> {
        let compile = |&(stage, source): &(Stage, &str)| glsl(stage, &format!("{DEPTH} {source}"));
        let shaders = stages.iter().map(compile).collect::<Result<Vec<_>>>()?;
        let add = blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE);
        Ok(Graphics::new(&self.pass, &shaders.iter().collect::<Vec<_>>()).depth(vk::CompareOp::GREATER).blend(add))
    }

    /// Runs a pass within the bounds on memory, and returns the counts.
    fn count(&self, draw: impl FnOnce(&mut Recorder) -> &mut Recorder) -> Result<Vec<f32>> {
        let mut commands = self.gpu.record(|cmd| draw(cmd.begin(&self.pass)).end())?;
        let before = Resident::read().now;
        commands.run()?;
        let after = Resident::read();
        let [peak, kept] = [after.peak, after.now].map(|kibibytes| kibibytes.saturating_sub(before) >> 10);
        eprintln!("{peak} MiB at the peak, and {kept} MiB afterwards");
        assert!(peak < MOST_MEBIBYTES && kept < KEPT_MEBIBYTES);
        self.counts.read()
    }
}

fn with_many_threads(body: impl FnOnce() -> Result<()>) {
    print!("{}", isolated(&[("SWRAST_THREADS", "32")], || body().unwrap()));
}

/// A control shader whose `level` may depend on `layer`.
fn control(level: &str) -> String {
    format!(
        "layout(vertices = 1) out; layout(location = 0) in int first[]; layout(location = 0) patch out int layer;
        void main() {{
            layer = first[0] + gl_PrimitiveID;
            float level = {level};
            gl_TessLevelOuter = float[](level, level, level, level);
            gl_TessLevelInner = float[](level, level);
        }}"
    )
}

#[test]
fn finely_tessellated_patches_keep_their_place_among_other_commands() {
    let evaluation = format!(
        "layout(quads) in; layout(location = 0) patch in int layer; {WIDE}
        void main() {{ gl_Position = vec4(2.0 * gl_TessCoord.xy - 1.0, depth(layer), 1); widen(); }}"
    );
    let plain = "void main() {
        gl_Position = vec4(gl_VertexIndex / 2 * 4 - 1, gl_VertexIndex % 2 * 4 - 1, depth(gl_InstanceIndex), 1);
    }";
    with_many_threads(|| {
        let counter = Counter::new(open(), [8, 8], 2)?;
        let patches = counter.pipeline(&[
            (Stage::Vertex, FIRST_LAYER),
            (Stage::TessellationControl, &control("layer % 3 == 0 && layer / 64 != 1 ? 64 : 1 + layer % 2")),
            (Stage::TessellationEvaluation, &evaluation),
            (Stage::Fragment, COUNT_WIDE),
        ])?;
        let patches = patches.patches(1).build()?;
        let triangle = counter.pipeline(&[(Stage::Vertex, plain), (Stage::Fragment, COUNT)])?.build()?;
        let clear = vk::ClearAttachment { aspect_mask: vk::ImageAspectFlags::COLOR, ..Default::default() };
        let area = vk::ClearRect { rect: counter.pass.area(), base_array_layer: 0, layer_count: 1 };
        let counts = counter.count(|cmd| {
            cmd.bind(&patches).draw_instanced(0..4, 0..1).clear_attachments(&[clear], &[area]);
            cmd.draw_instanced(0..196, 4..5).each((200..260).step_by(3), |cmd, layer| {
                cmd.bind(&patches).draw_instanced(0..2, layer..layer + 1);
                cmd.bind(&triangle).draw_instanced(0..3, layer + 2..layer + 3)
            })
        })?;
        assert_eq!(counts, [256.0; 2 * 64]);
        Ok(())
    });
}

/// A geometry shader that repeats each triangle in 32 invocations of `copies` layers each.
fn repeat_triangles(copies: u32) -> String {
    format!(
        "layout(triangles, invocations = 32) in; layout(triangle_strip, max_vertices = {}) out;
        layout(location = 0) in int first[]; {WIDE}
        void main() {{
            for (int n = 0; n < 3 * {copies}; n++) {{
                int layer = (first[0] * 32 + gl_InvocationID) * {copies} + n / 3;
                gl_Position = vec4(gl_in[n % 3].gl_Position.xy, depth(layer), 1);
                widen();
                EmitVertex();
                if (n % 3 == 2) EndPrimitive();
            }}
        }}",
        3 * copies
    )
}

#[test]
fn one_patch_may_become_more_than_fits_through_a_geometry_shader() {
    let evaluation = "layout(quads) in; layout(location = 0) patch in int layer; layout(location = 0) out int first;
        void main() { gl_Position = vec4(2.0 * gl_TessCoord.xy - 1.0, 0, 1); first = layer; }";
    with_many_threads(|| {
        let counter = Counter::new(open(), [8, 8], 1)?;
        let pipeline = counter.pipeline(&[
            (Stage::Vertex, FIRST_LAYER),
            (Stage::TessellationControl, &control("layer == 1 ? 64 : 2")),
            (Stage::TessellationEvaluation, evaluation),
            (Stage::Geometry, &repeat_triangles(1)),
            (Stage::Fragment, COUNT_WIDE),
        ])?;
        let pipeline = pipeline.patches(1).build()?;
        assert_eq!(counter.count(|cmd| cmd.bind(&pipeline).draw(0..40))?, [40.0 * 32.0; 64]);
        Ok(())
    });
}

#[test]
fn many_instances_of_an_instanced_geometry_shader_stay_in_order() {
    let vertex = "layout(location = 0) out int first; void main() {
        gl_Position = vec4(gl_VertexIndex / 2 * 4 - 1, gl_VertexIndex % 2 * 4 - 1, 0, 1);
        first = gl_InstanceIndex;
    }";
    with_many_threads(|| {
        let counter = Counter::new(open(), [2, 2], 1)?;
        let stages = [(Stage::Vertex, vertex), (Stage::Geometry, &repeat_triangles(2)), (Stage::Fragment, COUNT_WIDE)];
        let pipeline = counter.pipeline(&stages)?.build()?;
        assert_eq!(counter.count(|cmd| cmd.bind(&pipeline).draw_instanced(0..3, 0..2000))?, [2000.0 * 64.0; 4]);
        Ok(())
    });
}

#[test]
fn triangles_that_clipping_multiplies_stay_in_order_with_whole_ones() {
    // Two in three are cut to an octagon around the target.
    let vertex = "out float gl_ClipDistance[8]; void main() {
        vec2 corner = 8.0 * vec2(gl_VertexIndex / 2 * 4 - 1, gl_VertexIndex % 2 * 4 - 1);
        gl_Position = vec4(corner, depth(gl_InstanceIndex), 1);
        for (int i = 0; i < 8; i++) {
            vec2 normal = vec2(cos(radians(45.0 * i)), sin(radians(45.0 * i)));
            gl_ClipDistance[i] = gl_InstanceIndex % 3 == 0 ? 1.0 : 2.0 - dot(corner, normal);
        }
    }";
    with_many_threads(|| {
        let counter = Counter::new(open(), [4, 4], 1)?;
        let pipeline = counter.pipeline(&[(Stage::Vertex, vertex), (Stage::Fragment, COUNT)])?.build()?;
        assert_eq!(counter.count(|cmd| cmd.bind(&pipeline).draw_instanced(0..3, 0..10_000))?, [10_000.0; 16]);
        Ok(())
    });
}

#[test]
fn the_pattern_runs_along_the_whole_of_a_long_stippled_strip() {
    const PATTERN: u16 = 0b0101_0011_0101_0101;
    const LENGTH: usize = 1001;
    const SEGMENTS: usize = 4500;
    // The strip goes to and fro along one row, between the centres of two pixels.
    let vertex = format!(
        "void main() {{ gl_Position = vec4((gl_VertexIndex % 2 * {LENGTH} + 0.5) / 512.0 - 1.0, 0, 0.5, 1); }}"
    );
    with_many_threads(|| {
        let options = options().validation(false).extension(ash::ext::line_rasterization::NAME);
        let gpu = options.features::<vk::PhysicalDeviceLineRasterizationFeaturesEXT>().open()?;
        let counter = Counter::new(gpu, [1024, 1], 1)?;
        let mut lines = vk::PipelineRasterizationLineStateCreateInfoEXT::default()
            .line_rasterization_mode(vk::LineRasterizationModeEXT::BRESENHAM)
            .stippled_line_enable(true)
            .line_stipple_factor(1)
            .line_stipple_pattern(PATTERN);
        let pipeline = counter.pipeline(&[(Stage::Vertex, &vertex), (Stage::Fragment, COUNT)])?;
        let mut pipeline = pipeline.topology(vk::PrimitiveTopology::LINE_STRIP).depth(vk::CompareOp::ALWAYS);
        pipeline.rasterization = pipeline.rasterization.push_next(&mut lines);
        let pipeline = pipeline.build()?;

        let mut expected = [0.0; 1024];
        for step in (0..SEGMENTS * LENGTH).filter(|step| PATTERN >> (step % 16) & 1 == 1) {
            let (segment, along) = (step / LENGTH, step % LENGTH);
            expected[if segment % 2 == 0 { along } else { LENGTH - along }] += 1.0;
        }
        assert_eq!(counter.count(|cmd| cmd.bind(&pipeline).draw(0..SEGMENTS as u32 + 1))?, expected);
        Ok(())
    });
}
