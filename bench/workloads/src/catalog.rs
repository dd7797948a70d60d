//! The list of workloads, and the names of cases.

use std::str::FromStr;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use swrast_client::{Gpu, Options};

use crate::shapes::{SHAPES, Shape};
use crate::{Job, MODIFIERS, Variant, compute, graphics, latency, rays};

/// The geometric mean that a workload counts towards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// Rendering a frame.
    Graphics,
    /// Running a kernel.
    Compute,
    /// Getting started, and waiting.
    Latency,
    /// Rays, meshlets and cooperative matrices.
    Modern,
    /// Compiling a huge shader. It counts towards no mean.
    Compiler,
    /// Compiling a shader that is huge in one way. Only its growth is reported.
    Shape,
}

/// What a workload needs beyond Vulkan 1.3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// No extension.
    Nothing,
    /// Ray queries.
    RayQueries,
    /// Ray-tracing pipelines.
    RayPipelines,
    /// Task and mesh shaders.
    Meshes,
    /// Cooperative matrices.
    Matrices,
}

impl Need {
    /// Adds it to the options of a device.
    pub fn enable(self, options: Options) -> Options {
        match self {
            Self::Nothing => options,
            Self::RayQueries => options.ray_queries(),
            Self::RayPipelines => options.ray_pipelines(),
            Self::Meshes => options.mesh_shaders(),
            Self::Matrices => options.cooperative_matrices(),
        }
    }
}

/// What is timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// Each of many steps, after one to warm up.
    Steady,
    /// The first step of a new process.
    Cold,
    /// A whole process that makes one step.
    Process,
}

/// A workload.
pub struct Workload {
    /// Its name.
    pub name: &'static str,
    /// What a step does.
    pub description: &'static str,
    /// Its group.
    pub group: Group,
    /// What is timed.
    pub timing: Timing,
    /// Whether memory bandwidth, not the number of cores, limits it.
    pub memory_bound: bool,
    /// The modifiers that make its neighbours, which should be as fast.
    pub neighbours: &'static [&'static str],
    /// What its device has to be opened with.
    pub need: Need,
    /// Sets up tuned native code that gives the same results.
    pub native: Option<NativeSetUp>,
    source: Source,
}

type NativeSetUp = fn(&Variant) -> Result<Box<dyn Job>>;
type SetUp = fn(&Gpu, &Variant) -> Result<Box<dyn Job>>;

enum Source {
    Function(SetUp),
    Shape(&'static Shape),
}

impl Workload {
    const fn new(group: Group, name: &'static str, description: &'static str, set_up: SetUp) -> Self {
        let source = Source::Function(set_up);
        let (timing, need) = (Timing::Steady, Need::Nothing);
        Self { name, description, group, timing, memory_bound: false, neighbours: &[], need, native: None, source }
    }

    fn of_shape(shape: &'static Shape) -> Self {
        Self {
            name: shape.name,
            description: shape.description,
            group: Group::Shape,
            timing: Timing::Cold,
            memory_bound: false,
            neighbours: &["uniform", "fragment", "opt"],
            need: Need::Nothing,
            native: None,
            source: Source::Shape(shape),
        }
    }

    const fn neighbours(self, neighbours: &'static [&'static str]) -> Self {
        Self { neighbours, ..self }
    }

    const fn timing(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    const fn modern(name: &'static str, description: &'static str, need: Need, set_up: SetUp) -> Self {
        Self { need, ..Self::new(Group::Modern, name, description, set_up) }
    }

    const fn native(self, native: NativeSetUp) -> Self {
        Self { native: Some(native), ..self }
    }

    const fn memory_bound(self) -> Self {
        Self { memory_bound: true, ..self }
    }
}

/// Every workload but the shapes.
pub static WORKLOADS: [Workload; 37] = {
    use Group::{Compiler, Compute, Graphics, Latency};
    [
        Workload::new(Graphics, "layers", "16 blended full-screen layers", graphics::layers::set_up)
            .neighbours(&["bgra8", "srgb", "rgba16f", "add", "screen"]),
        Workload::new(Graphics, "texture", "three trilinear textures in perspective", graphics::texture::set_up)
            .neighbours(&["bgra8", "srgb", "rgba16f", "bc1", "clamp", "mirror"]),
        Workload::new(Graphics, "mesh", "a lit mesh of 500,000 triangles", graphics::mesh::set_up)
            .neighbours(&["d24s8", "d16"]),
        Workload::new(Graphics, "game", "shadow map, normal maps, unsorted overdraw", graphics::game::set_up)
            .neighbours(&["opt", "srgb", "d24s8"]),
        Workload::new(Graphics, "raymarch", "a ray marcher with soft shadows", graphics::raymarch::set_up)
            .neighbours(&["opt"]),
        Workload::new(Graphics, "ui", "recording and drawing 5,000 widgets", graphics::ui::set_up)
            .neighbours(&["bgra8"]),
        Workload::new(Graphics, "msaa", "textured objects with 4x MSAA", graphics::msaa::set_up).neighbours(&["srgb"]),
        Workload::new(
            Graphics,
            "upload",
            "uploading a 2048x2048 texture and making its mips",
            graphics::upload::set_up,
        )
        .neighbours(&["srgb"])
        .memory_bound(),
        Workload::new(Graphics, "volume", "rays through a 3D image of floats", graphics::volume::set_up),
        Workload::new(Graphics, "cube", "objects that reflect a cube map", graphics::cube::set_up),
        Workload::new(Graphics, "deferred", "a G-buffer, nine shadow taps and bloom", graphics::deferred::set_up),
        Workload::new(Graphics, "particles", "60,000 small quads added into RGBA16F", graphics::particles::set_up),
        Workload::new(Graphics, "crowd", "objects 25 deep, from front to back", graphics::crowd::set_up),
        Workload::new(Graphics, "sprites", "two tile maps and 3,000 sprites", graphics::sprites::set_up),
        Workload::new(Graphics, "ground", "BC1 textures with 8x anisotropy", graphics::ground::set_up),
        Workload::new(Graphics, "terrain", "tessellated hills", graphics::terrain::set_up),
        Workload::new(Graphics, "draws", "5,000 tiny draws that each change state", graphics::draws::set_up),
        Workload::new(Compute, "saxpy", "a x + y over 8M floats", compute::saxpy::set_up)
            .native(compute::saxpy::native)
            .neighbours(&["wg64"])
            .memory_bound(),
        Workload::new(Compute, "matmul", "a tiled 384x384 matrix product", compute::matmul::set_up)
            .native(compute::matmul::native)
            .neighbours(&["wg64", "opt"]),
        Workload::new(Compute, "nbody", "one step of 6,144 bodies", compute::nbody::set_up)
            .native(compute::nbody::native)
            .neighbours(&["wg1024"]),
        Workload::new(Compute, "reduce", "sum and histogram of 4M values", compute::reduce::set_up)
            .native(compute::reduce::native)
            .neighbours(&["wg64"]),
        Workload::new(Compute, "blur", "a separable 9-tap blur of a storage image", compute::blur::set_up)
            .native(compute::blur::native)
            .neighbours(&["rgba16f", "wg64"]),
        Workload::new(Compute, "quantized", "4-bit weights times 8-bit inputs", compute::quantized::set_up)
            .native(compute::quantized::native),
        Workload::new(Compute, "spmv", "a sparse matrix times a vector", compute::sparse::gather)
            .native(compute::sparse::native_gather),
        Workload::new(Compute, "scatter", "its transpose, by scattered atomics", compute::sparse::scatter)
            .native(compute::sparse::native_scatter),
        Workload::new(Compute, "sort", "a radix sort of 1M keys", compute::sort::set_up).native(compute::sort::native),
        Workload::new(Latency, "filter", "creating and first using a 3x3 image filter", latency::filter::set_up)
            .timing(Timing::Cold),
        Workload::new(Latency, "pipelines", "creating and first using 40 pipelines", latency::pipelines::set_up)
            .timing(Timing::Cold),
        Workload::new(Latency, "triangle", "a whole process that draws a triangle", latency::triangle::set_up)
            .timing(Timing::Process),
        Workload::new(Latency, "submit", "1,000 submit-and-wait round trips", latency::submit::set_up),
        Workload::modern("shadows", "rays from the eye and to the sun", Need::RayQueries, rays::queries::shadows)
            .native(rays::native::shadows),
        Workload::modern(
            "bounces",
            "the same, and four rays in random directions",
            Need::RayQueries,
            rays::queries::bounces,
        )
        .native(rays::native::bounces),
        Workload::modern("build", "building a structure of 200,000 triangles", Need::RayQueries, rays::queries::build)
            .native(rays::native::build),
        Workload::modern("paths", "a path tracer with four materials", Need::RayPipelines, rays::paths::set_up),
        Workload::modern(
            "meshlets",
            "2 million triangles in culled meshlets",
            Need::Meshes,
            graphics::meshlets::set_up,
        ),
        Workload::modern("tensor", "a 1024x1024 product of half floats", Need::Matrices, compute::tensor::set_up)
            .native(compute::tensor::native),
        Workload::new(Compiler, "shader", "compiling 20,000 operations and 1,000 branches", latency::shader::set_up)
            .timing(Timing::Cold),
    ]
};

/// A workload for each way in which a shader can grow.
pub static SHAPE_WORKLOADS: LazyLock<Vec<Workload>> = LazyLock::new(|| SHAPES.iter().map(Workload::of_shape).collect());

/// A workload with modifiers.
#[derive(Clone)]
pub struct Case {
    /// The workload's name, then `+` and each modifier.
    pub name: String,
    /// The workload.
    pub workload: &'static Workload,
    /// What the modifiers amount to.
    pub variant: Variant,
}

impl Case {
    /// Sets the case up on a device that was opened with the variant's robustness and the workload's need.
    pub fn set_up(&self, gpu: &Gpu) -> Result<Box<dyn Job>> {
        match self.workload.source {
            Source::Function(set_up) => set_up(gpu, &self.variant),
            Source::Shape(shape) => shape.set_up(gpu, &self.variant),
        }
    }
}

impl FromStr for Case {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut words = name.split('+');
        let first = words.next().unwrap_or_default();
        let workload = WORKLOADS.iter().chain(&*SHAPE_WORKLOADS).find(|workload| workload.name == first);
        let workload = workload.with_context(|| format!("there is no workload `{first}`"))?;
        let mut variant = Variant::default();
        for word in words {
            let modifier = MODIFIERS.iter().find(|(name, ..)| *name == word);
            modifier.with_context(|| format!("there is no modifier `{word}`"))?.2(&mut variant);
        }
        Ok(Self { name: name.to_owned(), workload, variant })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modifiers_combine() {
        let case: Case = "game+robust+small".parse().unwrap();
        assert_eq!((case.workload.name, case.variant.robust, case.variant.small), ("game", true, true));
    }

    #[test]
    fn unknown_names_are_refused() {
        assert!("gam".parse::<Case>().is_err());
        assert!("game+fast".parse::<Case>().is_err());
    }

    #[test]
    fn every_neighbour_is_a_modifier() {
        for workload in WORKLOADS.iter().chain(&*SHAPE_WORKLOADS) {
            for neighbour in workload.neighbours {
                assert!(format!("{}+{neighbour}", workload.name).parse::<Case>().is_ok());
            }
        }
    }
}
