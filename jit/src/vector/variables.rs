//! Vectors that cross from one Cranelift block to another: as parameters, or in variables.

use cranelift_codegen::ir::{Block, Value};
use cranelift_frontend::Variable;
use smallvec::SmallVec;

use super::{Kind, Simd, Vector, Words};

/// Cranelift values, as block parameters take them.
pub(crate) type Parts = SmallVec<[Value; 4]>;

/// A variable of Cranelift's SSA builder for each part of a vector.
#[derive(Clone, Copy)]
pub(crate) struct VectorVariable {
    parts: [Variable; 2],
    pub kind: Kind,
}

impl Simd<'_> {
    /// Gives a block parameters for so many vectors.
    pub fn append_params(&mut self, block: Block, kind: Kind, count: usize) {
        for _ in 0..count * self.target.parts() {
            self.builder.append_block_param(block, kind.part_type());
        }
    }

    /// The arguments for such parameters.
    pub fn arguments(&mut self, vectors: &[Vector], kind: Kind) -> Parts {
        let count = self.target.parts();
        vectors.iter().flat_map(|vector| &vector.0[..count]).map(|&part| self.cast(part, kind.part_type())).collect()
    }

    /// Takes the parameters of so many vectors from the start of a list.
    pub fn take_params(&self, params: &mut &[Value], count: usize) -> Words {
        let taken;
        (taken, *params) = params.split_at(count * self.target.parts());
        taken.chunks(self.target.parts()).map(|parts| Vector([parts[0], parts[parts.len() - 1]])).collect()
    }

    /// The parameters of a block that takes only vectors.
    pub fn params(&self, block: Block) -> Words {
        let mut params = self.builder.block_params(block);
        let count = params.len() / self.target.parts();
        self.take_params(&mut params, count)
    }

    /// The vector as one of that kind, so that later uses as such need no cast.
    pub fn with_kind(&mut self, vector: Vector, kind: Kind) -> Vector {
        self.map(kind.part_type(), [vector], |_, [part]| part)
    }

    pub fn declare_variable(&mut self, kind: Kind) -> VectorVariable {
        let low = self.builder.declare_var(kind.part_type());
        let high = if self.target.parts() == 1 { low } else { self.builder.declare_var(kind.part_type()) };
        VectorVariable { parts: [low, high], kind }
    }

    pub fn read_variable(&mut self, variable: VectorVariable) -> Vector {
        Vector(variable.parts.map(|part| self.builder.use_var(part)))
    }

    pub fn write_variable(&mut self, variable: VectorVariable, vector: Vector) {
        for (part, value) in variable.parts.into_iter().zip(self.arguments(&[vector], variable.kind)) {
            self.builder.def_var(part, value);
        }
    }
}
