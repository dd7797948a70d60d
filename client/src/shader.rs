//! Turns GLSL and SPIR-V assembly into SPIR-V with the Khronos tools on `PATH`.
//!
//! Results are kept in `spirv-cache` beside the executable, since the tools are slow to start.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use ash::vk;

use crate::{Gpu, Object};

/// The environment that shaders target unless told otherwise: SPIR-V 1.3.
const DEFAULT_TARGET: &str = "vulkan1.1";

/// A shader stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The vertex stage.
    Vertex,
    /// The tessellation control stage.
    TessellationControl,
    /// The tessellation evaluation stage.
    TessellationEvaluation,
    /// The geometry stage.
    Geometry,
    /// The task stage.
    Task,
    /// The mesh stage.
    Mesh,
    /// The fragment stage.
    Fragment,
    /// The compute stage.
    Compute,
    /// The ray generation stage.
    RayGeneration,
    /// The intersection stage.
    Intersection,
    /// The any-hit stage.
    AnyHit,
    /// The closest-hit stage.
    ClosestHit,
    /// The miss stage.
    Miss,
    /// The callable stage.
    Callable,
}

impl Stage {
    /// The stage's Vulkan flag.
    pub fn flag(self) -> vk::ShaderStageFlags {
        self.names().0
    }

    fn names(self) -> (vk::ShaderStageFlags, &'static str) {
        match self {
            Self::Vertex => (vk::ShaderStageFlags::VERTEX, "vert"),
            Self::TessellationControl => (vk::ShaderStageFlags::TESSELLATION_CONTROL, "tesc"),
            Self::TessellationEvaluation => (vk::ShaderStageFlags::TESSELLATION_EVALUATION, "tese"),
            Self::Geometry => (vk::ShaderStageFlags::GEOMETRY, "geom"),
            Self::Task => (vk::ShaderStageFlags::TASK_EXT, "task"),
            Self::Mesh => (vk::ShaderStageFlags::MESH_EXT, "mesh"),
            Self::Fragment => (vk::ShaderStageFlags::FRAGMENT, "frag"),
            Self::Compute => (vk::ShaderStageFlags::COMPUTE, "comp"),
            Self::RayGeneration => (vk::ShaderStageFlags::RAYGEN_KHR, "rgen"),
            Self::Intersection => (vk::ShaderStageFlags::INTERSECTION_KHR, "rint"),
            Self::AnyHit => (vk::ShaderStageFlags::ANY_HIT_KHR, "rahit"),
            Self::ClosestHit => (vk::ShaderStageFlags::CLOSEST_HIT_KHR, "rchit"),
            Self::Miss => (vk::ShaderStageFlags::MISS_KHR, "rmiss"),
            Self::Callable => (vk::ShaderStageFlags::CALLABLE_KHR, "rcall"),
        }
    }
}

/// A SPIR-V module whose entry point is `main`, with values for its specialisation constants.
#[derive(Clone, Debug)]
pub struct Shader {
    /// The entry point's stage.
    pub stage: Stage,
    /// The module.
    pub words: Vec<u32>,
    /// Constant IDs with their 32-bit values.
    pub constants: Vec<(u32, u32)>,
}

impl Shader {
    /// Wraps a module.
    pub fn new(stage: Stage, words: Vec<u32>) -> Self {
        Self { stage, words, constants: Vec::new() }
    }

    /// Gives the specialisation constant `id` the bits of a 32-bit `value`.
    pub fn constant<T: bytemuck::NoUninit>(mut self, id: u32, value: T) -> Self {
        self.constants.push((id, bytemuck::cast(value)));
        self
    }

    /// The shader after `spirv-opt -O`.
    pub fn optimized(self) -> Result<Self> {
        Ok(Self { words: run_tool("spirv-opt", &["-O"], bytemuck::cast_slice(&self.words))?, ..self })
    }
}

/// Compiles GLSL for Vulkan 1.1. The version is 460 unless the source names one.
pub fn glsl(stage: Stage, source: &str) -> Result<Shader> {
    glsl_for(DEFAULT_TARGET, stage, source)
}

/// Compiles GLSL for a `target` such as `vulkan1.3`.
pub fn glsl_for(target: &str, stage: Stage, source: &str) -> Result<Shader> {
    let source = source.trim_start();
    let source = if source.starts_with("#version") { source.to_owned() } else { format!("#version 460\n{source}") };
    let words = run_tool("glslangValidator", &["-V", "--target-env", target, "-S", stage.names().1], source.as_bytes());
    Ok(Shader::new(stage, words?))
}

/// Compiles GLSL that names its version for Vulkan 1.2, with the line of each instruction.
pub fn glsl_with_lines(stage: Stage, source: &str) -> Result<Shader> {
    let arguments = ["-V", "-g", "--target-env", "vulkan1.2", "-S", stage.names().1];
    Ok(Shader::new(stage, run_tool("glslangValidator", &arguments, source.as_bytes())?))
}

/// Assembles SPIR-V text, for Vulkan 1.1 unless its first line is a comment such as `; target: vulkan1.3`.
pub fn assemble(stage: Stage, text: &str) -> Result<Shader> {
    let target = text.trim_start().lines().next().and_then(|line| line.strip_prefix("; target: "));
    let words = run_tool("spirv-as", &["--target-env", target.unwrap_or(DEFAULT_TARGET)], text.as_bytes())?;
    Ok(Shader::new(stage, words))
}

/// Where `PATH` has the program `name`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&file)).find(|path| path.is_file())
}

fn run_tool(name: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u32>> {
    static RUNS: AtomicU32 = AtomicU32::new(0);
    let tool = find_program(name).with_context(|| format!("{name} is missing (Debian: glslang-tools, spirv-tools)"))?;
    let mut key = DefaultHasher::new();
    (&tool, tool.metadata()?.modified()?, arguments, input).hash(&mut key);
    let folder = env::current_exe()?.with_file_name("spirv-cache");
    let cached = folder.join(format!("{:016x}.spv", key.finish()));
    if !cached.exists() {
        fs::create_dir_all(&folder)?;
        let stem = folder.join(format!("{}-{}", std::process::id(), RUNS.fetch_add(1, Ordering::Relaxed)));
        let (source, module) = (stem.with_extension("in"), stem.with_extension("out"));
        fs::write(&source, input)?;
        let output = Command::new(&tool).args(arguments).arg(&source).arg("-o").arg(&module).output();
        fs::remove_file(&source)?;
        let output = output?;
        let said = [output.stdout, output.stderr].concat();
        ensure!(output.status.success(), "{name} failed:\n{}", String::from_utf8_lossy(&said));
        // Windows refuses to replace a file that is being read. Then somebody else has made the same one meanwhile.
        fs::rename(&module, &cached)
            .or_else(|error| if cached.exists() { fs::remove_file(module) } else { Err(error) })?;
    }
    Ok(bytemuck::pod_collect_to_vec(&fs::read(cached)?))
}

impl Gpu {
    /// A shader module.
    pub fn module(&self, shader: &Shader) -> Result<Object<vk::ShaderModule>> {
        let info = vk::ShaderModuleCreateInfo::default().code(&shader.words);
        // SAFETY: the module is new.
        Ok(unsafe { self.own(self.device().create_shader_module(&info, None).context("vkCreateShaderModule")?) })
    }
}
