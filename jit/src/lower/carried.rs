//! The values that jumps and loops carry: in block parameters, or through memory if they are very many.

use cranelift_codegen::ir;
use swrast_ir::Value;

use super::Lowerer;
use super::values::{kind, scalar_type};
use crate::vector::Parts;

impl Lowerer<'_> {
    /// The addresses through which values travel to `params`, if they are too many for registers. They are read at
    /// once after the jump, so all jumps share them.
    fn carriers(&self, params: &[Value]) -> Option<Vec<(ir::Value, i32)>> {
        let mut next_row = 0;
        let place = |&param: &Value| {
            let row = next_row;
            next_row += self.function.ty(param).words();
            self.row_address(row)
        };
        self.pressure.carries_in_memory(params).then(|| params.iter().map(place).collect())
    }

    /// A block that receives `params`.
    pub(super) fn block_for(&mut self, params: &[Value]) -> ir::Block {
        let block = self.new_block();
        if self.pressure.carries_in_memory(params) {
            return block;
        }
        for &param in params {
            let ty = self.function.ty(param);
            if self.is_scalar(param) {
                self.simd.builder.append_block_param(block, scalar_type(ty));
            } else {
                self.simd.append_params(block, kind(ty), ty.words() as usize);
            }
        }
        block
    }

    /// The arguments of a jump to that block: `args` in the forms of `params`.
    pub(super) fn outgoing(&mut self, params: &[Value], args: &[Value]) -> Parts {
        let mut parts = Parts::new();
        if let Some(carriers) = self.carriers(params) {
            for ((&param, &arg), place) in params.iter().zip(args).zip(carriers) {
                self.store_as(param, arg, place);
            }
            return parts;
        }
        for (&param, &arg) in params.iter().zip(args) {
            if self.is_scalar(param) {
                parts.push(self.scalar(arg));
            } else {
                let planes = self.planes(arg);
                parts.extend(self.simd.arguments(&planes, kind(self.function.ty(param))));
            }
        }
        parts
    }

    /// Defines `params` as what that block receives. It must be the current one.
    pub(super) fn incoming(&mut self, params: &[Value], block: ir::Block) {
        if let Some(carriers) = self.carriers(params) {
            return params.iter().zip(carriers).for_each(|(&param, place)| self.define_by_load(param, place));
        }
        let parts = Parts::from_slice(self.simd.builder.block_params(block));
        let mut rest = &parts[..];
        for &param in params {
            if self.is_scalar(param) {
                self.define_scalar(param, *rest.split_off_first().expect("the block has its parameters"));
            } else {
                let planes = self.simd.take_params(&mut rest, self.function.ty(param).words() as usize);
                self.define_planes(param, planes[..].into());
            }
        }
    }
}
