//! A small floating-point target, and vertices placed on it in pixels.

use super::*;

/// The width and height of a canvas.
pub const SIZE: u32 = 16;

/// A clip-space position, and a value that the fragment shader gets at location 0.
pub type Vertex = [[f32; 4]; 2];

const VERTEX_SHADER: &str = "
    layout(location = 0) in vec4 position;
    layout(location = 1) in vec4 attached;
    layout(location = 0) out vec4 value;
    void main() { gl_Position = position; gl_PointSize = attached.w; value = attached; }";

/// A vertex at framebuffer coordinates.
pub fn vertex(x: f32, y: f32, depth: f32, value: [f32; 4]) -> Vertex {
    let normalized = |coordinate: f32| coordinate / SIZE as f32 * 2.0 - 1.0;
    [[normalized(x), normalized(y), depth, 1.0], value]
}

/// Two front-facing triangles that cover `x` by `y`.
pub fn rectangle(x: std::ops::Range<u32>, y: std::ops::Range<u32>, depth: f32, value: [f32; 4]) -> [Vertex; 6] {
    let corners = [(x.start, y.start), (x.start, y.end), (x.end, y.start), (x.end, y.end)];
    [0, 1, 2, 2, 1, 3].map(|corner| vertex(corners[corner].0 as f32, corners[corner].1 as f32, depth, value))
}

/// An RGBA32F target that is cleared to zero, with a pass over it.
pub struct Canvas {
    pub gpu: Gpu,
    pub color: Image,
    pub pass: Pass,
}

impl Canvas {
    /// A canvas on a new device.
    pub fn new() -> Result<Self> {
        Self::with(&gpu()?, |pass| pass)
    }

    /// A canvas whose pass also has what `extend` adds.
    pub fn with(gpu: &Gpu, extend: impl FnOnce(PassInfo) -> PassInfo) -> Result<Self> {
        let color = gpu.image(ImageInfo::new(Format::R32G32B32A32_SFLOAT, SIZE, SIZE))?;
        let pass = gpu.pass(extend(PassInfo::new().color(&color, Load::color([0.0; 4]))))?;
        Ok(Self { gpu: gpu.clone(), color, pass })
    }

    /// A pipeline for [`Vertex`] buffers that writes each fragment's value. A point's size is the value's `w`.
    pub fn plain(&self) -> Result<Graphics<'_>> {
        self.shaded("layout(location = 0) in vec4 value; void main() { color = value; }")
    }

    /// As [`Canvas::plain`], with a fragment shader that writes `color`.
    pub fn shaded(&self, fragment: &str) -> Result<Graphics<'_>> {
        self.staged(&[glsl(Stage::Vertex, VERTEX_SHADER)?], fragment)
    }

    /// As [`Canvas::shaded`], with other stages before the fragment shader.
    pub fn staged(&self, stages: &[Shader], fragment: &str) -> Result<Graphics<'_>> {
        let fragment = glsl(Stage::Fragment, &format!("layout(location = 0) out vec4 color;\n{fragment}"))?;
        let attributes = [0, 16].map(|offset| (Format::R32G32B32A32_SFLOAT, offset));
        let shaders: Vec<_> = stages.iter().chain([&fragment]).collect();
        Ok(Graphics::new(&self.pass, &shaders).vertices(size_of::<Vertex>() as u32, &attributes))
    }

    /// Runs the pass with `vertices` bound and `record` inside, and returns the pixels.
    pub fn render(
        &self,
        vertices: &[Vertex],
        record: impl FnOnce(&mut Recorder) -> &mut Recorder,
    ) -> Result<Vec<[f32; 4]>> {
        let vertices = self.gpu.buffer(vertices)?;
        self.gpu.run(|cmd| record(cmd.begin(&self.pass).vertex_buffers(&[&vertices])).end())?;
        self.color.read()
    }

    /// Draws all `vertices`, and returns the pixels.
    pub fn draw(&self, pipeline: Graphics<'_>, vertices: &[Vertex]) -> Result<Vec<[f32; 4]>> {
        let pipeline = pipeline.build()?;
        self.render(vertices, |cmd| cmd.bind(&pipeline).draw(0..vertices.len() as u32))
    }
}

/// Asserts that each channel of each pixel of a canvas is within `tolerance` of `expected(x, y)`.
#[track_caller]
pub fn assert_pixels(pixels: &[[f32; 4]], tolerance: f32, expected: impl Fn(u32, u32) -> [f32; 4]) {
    assert_eq!(pixels.len(), (SIZE * SIZE) as usize);
    for (index, got) in (0..).zip(pixels) {
        let (x, y) = (index % SIZE, index / SIZE);
        let expected = expected(x, y);
        let close = got.iter().zip(expected).all(|(got, expected)| (got - expected).abs() <= tolerance);
        assert!(close, "pixel ({x}, {y}) is {got:?}, not {expected:?}");
    }
}
