//! The SPIR-V front end: reads a module, reflects one entry point and translates it into the shader IR.
//!
//! Data flows through three folders. `module` reads the words, `analysis` works out the facts about one entry point,
//! and `translate` writes its code, with the formulas of `math`. Every memory access follows the [`policy`] table.

#![forbid(unsafe_code)]

mod analysis;
mod error;
mod limits;
mod math;
mod module;
pub mod policy;
mod reflection;
mod report;
mod stage;
mod translate;

pub use error::{Error, ErrorKind, Place, Result};
pub use limits::Limit;
pub use reflection::*;
pub use report::{Report, check_helper};
pub use stage::{Environment, InterpolateAt, RayInvocation, StageIo};

use swrast_ir::Builder;
use swrast_state::shader::Shader;

use analysis::Analysis;
use module::Module;
use translate::Translator;

/// One entry point of a module, with its specialisation constants set.
pub struct EntryPoint<'a> {
    shader: &'a Shader,
    module: Module<'a>,
    analysis: Analysis,
}

impl<'a> EntryPoint<'a> {
    /// Reads a module and selects an entry point.
    pub fn load(shader: &'a Shader) -> Result<Self> {
        let _claim = swrast_ir::room::claim(shader.code.words.len(), limits::BYTES_PER_WORD)?;
        let module = Module::read(&shader.code.words, &shader.specialization, shader.subgroup_size)?;
        let analysis = Analysis::new(&module, shader)?;
        Ok(Self { shader, module, analysis })
    }

    /// The shader that it was loaded from.
    pub fn shader(&self) -> &'a Shader {
        self.shader
    }

    /// The facts about the entry point.
    pub fn reflection(&self) -> &Reflection {
        &self.analysis.reflection
    }

    /// Emits one invocation at the builder's position. Control falls out at the end, for terminated invocations too.
    ///
    /// After an error the builder's blocks are balanced, but its code is only fit to be dropped.
    pub fn translate(&self, b: &Builder, environment: &Environment, io: &mut dyn StageIo) -> Result<()> {
        self.module.reset_work();
        Translator::new(self, b, *environment, io).run()
    }
}
