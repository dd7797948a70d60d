//! Compiles WGSL in this process, with naga.

use anyhow::{Result, anyhow};
use naga::back::spv;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use swrast_client::{Shader, Stage};

/// A parsed and validated module.
pub struct Wgsl {
    module: naga::Module,
    info: ModuleInfo,
}

impl Wgsl {
    /// Parses and validates `source`.
    pub fn parse(source: &str) -> Result<Self> {
        let module = naga::front::wgsl::parse_str(source).map_err(|error| anyhow!(error.emit_to_string(source)))?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
        Ok(Self { module, info })
    }

    /// The vertex, fragment or compute entry point `name`, as a module of its own.
    pub fn compile(&self, stage: Stage, name: &str) -> Result<Shader> {
        let mut module = self.module.clone();
        for entry_point in module.entry_points.iter_mut().filter(|entry_point| entry_point.name == name) {
            entry_point.name = "main".to_owned();
        }
        let shader_stage = match stage {
            Stage::Vertex => naga::ShaderStage::Vertex,
            Stage::Compute => naga::ShaderStage::Compute,
            _ => naga::ShaderStage::Fragment,
        };
        let entry_point = spv::PipelineOptions { shader_stage, entry_point: "main".to_owned() };
        // No flags: positions are already in Vulkan's clip space.
        let options =
            spv::Options { flags: spv::WriterFlags::empty(), lang_version: (1, 4), ..spv::Options::default() };
        Ok(Shader::new(stage, spv::write_vec(&module, &self.info, &options, Some(&entry_point))?))
    }
}
