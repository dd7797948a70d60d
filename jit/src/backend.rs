//! Runs the optimiser, the lowering and Cranelift on one function.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use swrast_ir::{Function, room};
use swrast_settings::Dumps;

use crate::code::Image;
use crate::lower::{self, Settings};
use crate::scratch::MAX_BYTES;
use crate::target::{Cpu, Registers};
use crate::{Error, debug, widen};

/// Nesting that the passes, which recurse, can take on an application's small stack.
const SHALLOW: usize = 24;
const STACK_PER_LEVEL: usize = 8 << 10;
const BASE_STACK: usize = 1 << 20;

// What each step may allocate, in bytes for each unit of its input. They are above the most that any of the benchmark's
// shapes takes.
const OPTIMIZER_BYTES_PER_VALUE: usize = 500;
const CRANELIFT_BYTES_PER_INSTRUCTION: usize = 1500;
const WIDENING_BYTES_PER_BYTE: usize = 100;

pub(crate) struct Backend {
    isa: OwnedTargetIsa,
    settings: Settings,
    dumps: Dumps,
}

impl Backend {
    pub fn new(cpu: Cpu, interruptible: bool, dumps: Dumps) -> Result<Backend, Error> {
        let settings = Settings { registers: cpu.registers(), has_fma: cpu.fma, interruptible };
        Ok(Backend { isa: cpu.isa(dumps.passes || cfg!(test))?, settings, dumps })
    }

    pub fn compile(&self, name: &str, function: Function) -> Result<Image, Error> {
        if function.depth() <= SHALLOW {
            return self.compile_here(name, function);
        }
        let stack_bytes = BASE_STACK + function.depth() * STACK_PER_LEVEL;
        swrast_platform::with_stack("swrast-compile", stack_bytes, || self.compile_here(name, function))?
    }

    fn compile_here(&self, name: &str, function: Function) -> Result<Image, Error> {
        let claim = room::claim(function.value_count(), OPTIMIZER_BYTES_PER_VALUE)?;
        let function = swrast_ir::optimize(function, |pass, function| {
            if self.dumps.passes {
                let verdict = swrast_ir::verify(function).err().map(|rule| format!(", INVALID: {rule}"));
                debug::dump(name, format_args!("IR after {pass:?}{}", verdict.unwrap_or_default()), function);
            }
        });
        drop(claim);
        if self.dumps.ir {
            debug::dump(name, "IR", &function);
        }
        let mut image = self.generate(name, &function, self.settings)?;
        if self.settings.registers == Registers::Wide {
            let _claim = room::claim(image.bytes.len(), WIDENING_BYTES_PER_BYTE)?;
            match widen::widen(&image.bytes) {
                Ok(wide) => {
                    (image.bytes, image.entry, image.stack_bytes) = (wide.bytes, wide.entry, image.stack_bytes * 2)
                }
                Err(refusal) if cfg!(test) => return Err(Error::Internal(refusal.to_string())),
                Err(refusal) => {
                    if self.dumps != Dumps::default() {
                        debug::dump(name, "stays at 128 bits", refusal);
                    }
                    image =
                        self.generate(name, &function, Settings { registers: Registers::Narrow, ..self.settings })?;
                }
            }
        }
        if self.dumps.asm {
            debug::dump(name, "machine code", debug::disassemble(&image.bytes, image.entry));
        }
        Ok(image)
    }

    fn generate(&self, name: &str, function: &Function, settings: Settings) -> Result<Image, Error> {
        let lowered = lower::lower(function, &*self.isa, settings)?;
        if lowered.scratch_bytes > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        if self.dumps.clif {
            debug::dump(name, "Cranelift IR", &lowered.function);
        }
        let _claim = room::claim(lowered.function.dfg.num_insts(), CRANELIFT_BYTES_PER_INSTRUCTION)?;
        let mut context = Context::for_function(lowered.function);
        let compiled =
            context.compile(&*self.isa, &mut ControlPlane::default()).map_err(|error| Error::internal(error.inner))?;
        if let Some(relocation) = compiled.buffer.relocs().first() {
            return Err(Error::internal(relocation));
        }
        Ok(Image {
            bytes: compiled.code_buffer().to_vec(),
            entry: 0,
            table: lowered.table,
            flushes: function.flushing() == swrast_ir::Flushing::ByCpu,
            scratch_bytes: lowered.scratch_bytes as usize,
            stack_bytes: compiled.buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset as usize),
        })
    }
}
