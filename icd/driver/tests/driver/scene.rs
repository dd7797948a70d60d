//! Draws coloured vertices, and works out exactly which samples a triangle covers.

use swrast_client::{Buffer, Gpu, Graphics, Image, ImageInfo, Load, Pass, PassInfo, Result, Stage, glsl, vk};

/// Not a whole number of tiles or quads.
pub(crate) const SIZE: [u32; 2] = [83, 71];
/// Subpixels in a pixel.
pub(crate) const PIXEL: i32 = 256;
pub(crate) const PIXEL_CENTER: [[i32; 2]; 1] = [[128, 128]];
pub(crate) const FOUR_SAMPLES: [[i32; 2]; 4] = [[96, 32], [224, 96], [32, 160], [160, 224]];
pub(crate) const WRITE_COLOR: &str = "void main() { c = color; }";

/// A clip-space position and a colour.
pub(crate) type Vertex = [[f32; 4]; 2];
/// Corners in subpixels.
pub(crate) type Triangle = [[i32; 2]; 3];

/// A power of two, so that subpixel positions survive the viewport transform exactly.
pub(crate) const VIEWPORT: [vk::Viewport; 1] =
    [vk::Viewport { x: 0.0, y: 0.0, width: 256.0, height: 256.0, min_depth: 0.0, max_depth: 1.0 }];

pub(crate) fn vertex([x, y]: [i32; 2], depth: f32, color: [f32; 4]) -> Vertex {
    let normalized = |subpixels: i32| subpixels as f32 / (128 * PIXEL) as f32 - 1.0;
    [[normalized(x), normalized(y), depth, 1.0], color]
}

pub(crate) fn image(gpu: &Gpu, format: vk::Format, samples: u32) -> Result<Image> {
    gpu.image(ImageInfo::new(format, SIZE[0], SIZE[1]).samples(samples))
}

/// An image, and a pass that clears it to zero and draws to it directly or through a resolve.
pub(crate) fn target(gpu: &Gpu, format: vk::Format, samples: u32) -> Result<(Image, PassInfo)> {
    let result = image(gpu, format, 1)?;
    let pass = match samples {
        1 => PassInfo::new().color(&result, Load::color([0.0; 4])),
        _ => PassInfo::new().color(&image(gpu, format, samples)?, Load::color([0.0; 4])).resolve(&result),
    };
    Ok((result, pass))
}

/// A pipeline for [`Vertex`] whose fragment shader has the input `color` and the output `c`.
pub(crate) fn pipeline<'a>(pass: &'a Pass, fragment: &str) -> Result<Graphics<'a>> {
    let vertex = "layout(location = 0) in vec4 position; layout(location = 1) in vec4 given;
                  layout(location = 0) out vec4 color;
                  void main() { gl_Position = position; gl_PointSize = given.w; color = given; }";
    let fragment = format!("layout(location = 0) in vec4 color; layout(location = 0) out vec4 c; {fragment}");
    let shaders = [&glsl(Stage::Vertex, vertex)?, &glsl(Stage::Fragment, &fragment)?];
    let attributes = [(vk::Format::R32G32B32A32_SFLOAT, 0), (vk::Format::R32G32B32A32_SFLOAT, 16)];
    Ok(Graphics::new(pass, &shaders).vertices(size_of::<Vertex>() as u32, &attributes))
}

/// Runs a pass with one draw.
pub(crate) fn draw(gpu: &Gpu, pass: &Pass, graphics: &Graphics, vertices: &[Vertex]) -> Result<()> {
    let (pipeline, buffer): (_, Buffer) = (graphics.build()?, gpu.buffer(vertices)?);
    let count = vertices.len() as u32;
    gpu.run(|cmd| cmd.begin(pass).viewports(&VIEWPORT).bind(&pipeline).vertex_buffers(&[&buffer]).draw(0..count).end())
}

/// Every pixel, row by row.
pub(crate) fn pixels() -> impl Iterator<Item = [i32; 2]> {
    (0..SIZE[1] as i32).flat_map(|y| (0..SIZE[0] as i32).map(move |x| [x, y]))
}

/// Whether a sample is inside a triangle once it has been nudged right, and by far less down.
pub(crate) fn covers(triangle: &Triangle, pixel: [i32; 2], sample: [i32; 2]) -> bool {
    let (x, y) = (i64::from(pixel[0] * PIXEL + sample[0]), i64::from(pixel[1] * PIXEL + sample[1]));
    let side = |from: [i32; 2], to: [i32; 2]| {
        let (dx, dy) = (i64::from(to[0] - from[0]), i64::from(to[1] - from[1]));
        (dx * (y - i64::from(from[1])) - dy * (x - i64::from(from[0])), -dy, dx).cmp(&(0, 0, 0))
    };
    let [a, b, c] = *triangle;
    let first = side(a, b);
    first.is_ne() && first == side(b, c) && first == side(c, a)
}

/// Triangles of every size from specks to far beyond the image, many with corners on sample positions.
pub(crate) fn random_triangles(count: usize) -> Vec<Triangle> {
    let mut state = 7u64;
    let mut below = |limit: i32| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as i32 % limit
    };
    let triangle = |index: usize| {
        let (reach, grid) = ([2, 5, 20, 90, 3000][index % 5] * PIXEL, [1, 32, 128][index % 3]);
        let center = SIZE.map(|size| below(size as i32 * PIXEL));
        [(); 3].map(|()| center.map(|middle| (middle + below(2 * reach) - reach) / grid * grid))
    };
    (0..count).map(triangle).collect()
}

/// Fails at the first pixel that differs from `expected`.
#[track_caller]
pub(crate) fn assert_pixels<T: PartialEq + std::fmt::Debug>(actual: &[T], mut expected: impl FnMut([i32; 2]) -> T) {
    assert_eq!(actual.len(), pixels().count());
    for (pixel, actual) in pixels().zip(actual) {
        assert_eq!(*actual, expected(pixel), "at {pixel:?}");
    }
}
