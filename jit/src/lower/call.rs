//! Calls to helpers, repeated where lanes disagree on the arguments that go in registers.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, AbiParam, InstBuilder};
use swrast_ir::{Effect, Flushing, Type, Value};

use super::Lowerer;
use super::lanes::Staging;
use crate::scratch::{CALL, FLUSHING_CALL, HELPER, ROW};
use crate::vector::{Kind, Parts, UNTRAPPED, Words};

impl Lowerer<'_> {
    pub(super) fn call(&mut self, value: Value, uniforms: usize, effect: Effect) {
        let inst = self.function.inst(value);
        let (shared, inputs) = inst.args.split_at(1 + uniforms);
        let wanted: Vec<usize> = (0..inst.op.results()).filter(|&n| self.liveness.is_used(value.result(n))).collect();
        let results = if shared.iter().all(|&arg| self.is_uniform(arg)) {
            if effect == Effect::Pools {
                self.pooled_call(value, shared, inputs, &wanted)
            } else {
                let shared: Parts = shared.iter().map(|&arg| self.scalar(arg)).collect();
                let mask = self.mask();
                let bits = self.bits_or_all(mask);
                self.call_once(&shared, inputs, bits, &wanted)
            }
        } else {
            self.call_for_each_set(shared, inputs, &wanted)
        };
        for (n, result) in wanted.into_iter().zip(results) {
            self.define_vector(value.result(n), result);
        }
    }

    /// That of a helper with so many arguments after its block and its mask.
    pub(super) fn helper_signature(&mut self, uniforms: usize) -> ir::SigRef {
        *self.helper_signatures.entry(uniforms).or_insert_with(|| {
            let mut signature = self.signature.clone();
            signature.params = [I64, I32].into_iter().chain((0..uniforms).map(|_| I64)).map(AbiParam::new).collect();
            self.simd.builder.import_signature(signature)
        })
    }

    fn call_once(&mut self, shared: &[ir::Value], inputs: &[Value], bits: ir::Value, wanted: &[usize]) -> Words {
        let scratch = self.simd.scratch;
        for (n, &input) in inputs.iter().enumerate() {
            let vector = self.vector(input);
            self.simd.store(vector, scratch, CALL + n as i32 * ROW);
        }
        let signature = self.helper_signature(shared.len() - 1);
        let mut args = vec![self.simd.ins().iadd_imm_u(scratch, i64::from(CALL)), bits];
        args.extend_from_slice(&shared[1..]);
        let mut callee = shared[0];
        // Such a routine runs outside the flush mode, which its helpers need.
        if self.function.flushing() == Flushing::ByCode {
            self.simd.ins().store(UNTRAPPED, callee, scratch, HELPER);
            callee = self.simd.ins().load(I64, UNTRAPPED, scratch, FLUSHING_CALL);
        }
        self.simd.ins().call_indirect(signature, callee, &args);
        wanted.iter().map(|&n| self.simd.load(Kind::Int, scratch, CALL + n as i32 * ROW)).collect()
    }

    /// Each round serves the lanes that agree with the lowest one left.
    fn call_for_each_set(&mut self, shared: &[Value], inputs: &[Value], wanted: &[usize]) -> Words {
        let (again, done) = (self.new_block(), self.new_block());
        let mask = self.mask_or_ones();
        // The loop carries the lanes that are left, and then the results so far, which may start as anything.
        let start = self.simd.arguments(&vec![mask; 1 + wanted.len()], Kind::Int);
        self.simd.append_params(again, Kind::Int, 1 + wanted.len());
        self.jump_with(again, &start);
        self.simd.builder.switch_to_block(again);
        let mut state = self.simd.params(again);

        // Take the arguments of the lowest lane, and find the lanes that have the same.
        let bits = self.simd.bits(state[0]);
        let lowest = self.simd.ins().ctz(bits);
        let lane = self.lane(lowest);
        let mut agreeing = state[0];
        let mut scalars = Parts::new();
        for &arg in shared {
            let source = self.stage(&mut Staging::default(), arg);
            scalars.push(self.read_lane(source, lane));
            if !self.is_uniform(arg) {
                let chosen = self.spread(scalars[scalars.len() - 1], Type::I64, 0);
                for (own, chosen) in self.planes(arg).into_iter().zip(chosen) {
                    let same = self.simd.compare(IntCC::Equal, own, chosen);
                    agreeing = self.simd.and(agreeing, same);
                }
            }
        }

        let bits = self.simd.bits(agreeing);
        for (result, kept) in self.call_once(&scalars, inputs, bits, wanted).into_iter().zip(&mut state[1..]) {
            *kept = self.simd.select(agreeing, result, *kept);
        }
        state[0] = self.simd.and_not(state[0], agreeing);
        let (left, next) = (self.simd.any(state[0]), self.simd.arguments(&state, Kind::Int));
        let next: Vec<ir::BlockArg> = next.into_iter().map(Into::into).collect();
        self.simd.ins().brif(left, again, &next, done, &[]);
        self.simd.builder.seal_block(again);
        self.enter(done);
        state[1..].into()
    }
}
