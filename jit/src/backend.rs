//! Runs the optimiser, the lowering and Cranelift on one function.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use swrast_ir::{Function, Pass, room};
use swrast_platform::{FloatMode, InstructionSet};
use swrast_settings::Dumps;

use crate::code::Image;
use crate::lower::{self, Settings};
use crate::scratch::MAX_BYTES;
use crate::{Error, debug, target, vector};

/// Nesting that the passes, which recurse, can take on an application's small stack.
const SHALLOW: usize = 24;
const STACK_PER_LEVEL: usize = 8 << 10;
const BASE_STACK: usize = 1 << 20;

// What each step may allocate, in bytes for each unit of its input. They are above the most that any of the benchmark's
// shapes takes.
const OPTIMIZER_BYTES_PER_VALUE: usize = 500;
const CRANELIFT_BYTES_PER_INSTRUCTION: usize = 1500;

/// Whether this build is for tests. It verifies the IR after each pass and Cranelift's too, and makes do with no
/// lesser code where the best is refused.
const IS_STRICT: bool = cfg!(any(test, debug_assertions));

/// A routine as text, at three points on its way through the compiler.
pub struct Listing {
    /// The IR as it was built.
    pub translated: String,
    /// The IR after all passes.
    pub optimized: String,
    /// The machine code, one instruction to a line.
    pub machine_code: String,
}

pub(crate) struct Backend {
    isa: OwnedTargetIsa,
    settings: Settings,
    dumps: Dumps,
}

impl Backend {
    pub fn new(instructions: InstructionSet, interruptible: bool, dumps: Dumps) -> Result<Backend, Error> {
        let isa = target::isa(instructions, IS_STRICT || dumps.passes)?;
        Ok(Backend { isa, settings: Settings { instructions, interruptible }, dumps })
    }

    pub fn compile(&self, name: &str, function: Function) -> Result<Image, Error> {
        with_stack_for(function, |function| {
            let function = self.optimize(name, function)?;
            if self.dumps.ir {
                debug::dump(name, "IR", &function);
            }
            let (image, listing) = self.generate_best(name, &function, self.dumps.asm)?;
            listing.inspect(|listing| debug::dump(name, "machine code", listing));
            Ok(image)
        })
    }

    /// Compiles a function for its text alone.
    pub fn list(&self, name: &str, function: Function) -> Result<Listing, Error> {
        with_stack_for(function, |function| {
            let (translated, function) = (function.to_string(), self.optimize(name, function)?);
            let machine_code = self.generate_best(name, &function, true)?.1.unwrap_or_default();
            Ok(Listing { translated, optimized: function.to_string(), machine_code })
        })
    }

    fn generate_best(&self, name: &str, function: &Function, as_text: bool) -> Result<(Image, Option<String>), Error> {
        match self.generate(name, function, self.settings, as_text) {
            // Narrow code gives the same results, so the program can go on.
            Err(error @ Error::Widening(_)) if !IS_STRICT => {
                swrast_settings::report(format_args!("{name} runs at half speed: {error}"));
                let instructions = self.settings.instructions.narrow();
                self.generate(name, function, Settings { instructions, ..self.settings }, as_text)
            }
            result => result,
        }
    }

    fn optimize(&self, name: &str, function: Function) -> Result<Function, Error> {
        let _claim = room::claim(function.value_count_in_step(), OPTIMIZER_BYTES_PER_VALUE)?;
        let mut first_fault = None;
        let mut observe = |pass: Pass, function: &Function| {
            if self.dumps.passes {
                debug::dump(name, format_args!("IR after {pass:?}"), function);
            }
            if (IS_STRICT || self.dumps.passes) && first_fault.is_none() {
                let verify = if pass == Pass::Split { swrast_ir::verify_split } else { swrast_ir::verify };
                first_fault = verify(function).err().map(|rule| format!("after {pass:?}, {rule}"));
            }
        };
        let mut function = swrast_ir::optimize(function, &mut observe);
        for pass in FloatMode::FLUSHES_BEFORE_ROUNDING.then_some(Pass::Underflow).into_iter().chain([Pass::Split]) {
            pass.run(&mut function);
            observe(pass, &function);
        }
        first_fault.map_or(Ok(function), |fault| Err(Error::Internal(fault)))
    }

    fn generate(
        &self,
        name: &str,
        function: &Function,
        settings: Settings,
        as_text: bool,
    ) -> Result<(Image, Option<String>), Error> {
        let lowered = lower::lower(function, &*self.isa, settings)?;
        if lowered.scratch_bytes > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        if self.dumps.clif {
            debug::dump(name, "Cranelift IR", &lowered.function);
        }

        let claim = room::claim(lowered.function.dfg.num_insts(), CRANELIFT_BYTES_PER_INSTRUCTION)?;
        let mut context = Context::for_function(lowered.function);
        context.set_disasm(as_text);
        context.compile(&*self.isa, &mut ControlPlane::default()).map_err(|error| Error::internal(error.inner))?;
        let compiled = context.take_compiled_code().expect("the function has been compiled");
        drop(claim);
        // Code that holds an address could not be stored in a cache.
        if let Some(relocation) = compiled.buffer.relocs().first() {
            return Err(Error::internal(relocation));
        }

        let code = vector::machine_code(settings.instructions, &context.func, &compiled)?;
        let image = Image {
            bytes: code.bytes,
            entry: code.entry,
            table: lowered.table,
            flushes: function.flushing() == swrast_ir::Flushing::ByCpu,
            scratch_bytes: lowered.scratch_bytes as usize,
            stack_bytes: code.stack_bytes,
        };
        Ok((image, code.listing))
    }
}

/// Runs `work` where the stack is enough for passes that recurse through the function.
fn with_stack_for<T: Send>(
    function: Function,
    work: impl FnOnce(Function) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    if function.depth() <= SHALLOW {
        return work(function);
    }
    let stack_bytes = BASE_STACK + function.depth() * STACK_PER_LEVEL;
    swrast_platform::with_stack("swrast-compile", stack_bytes, || work(function))?
}
