//! The instructions by which task and mesh shaders say how much they make.

use rspirv::spirv::Op;
use swrast_ir::Values;
use swrast_state::shader::Stage;

use super::Translator;
use super::values::Class;
use crate::error::{Error, Result};
use crate::module::Instruction;

impl Translator<'_> {
    /// `OpEmitMeshTasksEXT` also acts as a barrier. That needs no code, since mesh shaders start after the whole
    /// workgroup has ended.
    pub(super) fn set_mesh_counts(&mut self, instruction: &Instruction) -> Result<()> {
        let (stage, operands) =
            if instruction.op == Op::EmitMeshTasksEXT { (Stage::Task, 3) } else { (Stage::Mesh, 2) };
        if self.shader.stage != stage {
            return Err(Error::malformed("the instruction is not allowed in this stage"));
        }
        self.place = instruction.place();
        let count = |index| self.word(instruction.id(index)?, Class::Unsigned);
        let counts = (0..operands).map(count).collect::<Result<Values>>()?;
        self.check_mesh_counts(&counts);
        self.io.set_mesh_counts(self.b, &counts)
    }
}
