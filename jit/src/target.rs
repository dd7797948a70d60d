//! The CPU that code is made for, and what identifies code made for it by this build.

use cranelift_codegen::isa::{self, CallConv, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use once_cell::race::OnceBox;
use swrast_platform::InstructionSet;

use crate::Error;

/// Whether the CPU has the least that the driver needs.
pub fn cpu_is_supported() -> bool {
    InstructionSet::detect().is_some()
}

/// The instructions that compiled code may use.
pub(crate) fn instruction_set(narrow: bool) -> InstructionSet {
    // No device is offered on a CPU that has none of the sets.
    let best = InstructionSet::detect().unwrap_or(InstructionSet::Sse42);
    if narrow { best.narrow() } else { best }
}

/// Cranelift's names for the extensions in a set.
fn extensions(instructions: InstructionSet) -> &'static [&'static str] {
    const X86: [&str; 9] =
        ["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_avx", "has_fma", "has_avx2", "has_bmi1", "has_bmi2"];
    match instructions {
        InstructionSet::Sse42 => &X86[..4],
        InstructionSet::Avx => &X86[..5],
        InstructionSet::AvxFma => &X86[..6],
        InstructionSet::Avx2 => &X86,
        InstructionSet::Neon if swrast_platform::has_large_system_extensions() => &["has_lse"],
        InstructionSet::Neon => &[],
    }
}

/// Cranelift's back end for this system.
pub(crate) fn isa(instructions: InstructionSet, verify: bool) -> Result<OwnedTargetIsa, Error> {
    let mut shared = settings::builder();
    // The IR arrives optimised, so Cranelift only selects instructions and allocates registers. Its optimiser would
    // also move loads past the fences that cost no instruction.
    let verify = if verify { "true" } else { "false" };
    for (name, value) in [("opt_level", "none"), ("enable_verifier", verify), ("unwind_info", "false")] {
        shared.set(name, value).map_err(Error::internal)?;
    }
    let mut isa = isa::lookup(target_lexicon::HOST).map_err(Error::internal)?;
    for extension in extensions(instructions) {
        isa.enable(extension).map_err(Error::internal)?;
    }
    isa.finish(settings::Flags::new(shared)).map_err(Error::internal)
}

/// The convention of routines and their helpers, which is the one that [`swrast_platform::call`] describes.
pub(crate) fn call_conv(isa: &dyn TargetIsa) -> CallConv {
    match isa.default_call_conv() {
        CallConv::WindowsFastcall => CallConv::SystemV,
        usual => usual,
    }
}

/// Identifies this build of the driver on this system and kind of CPU. Code stored under another identity is never
/// used.
pub fn build_id() -> [u8; 16] {
    static ID: OnceBox<[u8; 16]> = OnceBox::new();
    *ID.get_or_init(|| {
        let mut hasher = blake3::Hasher::new();
        hasher.update(target_lexicon::HOST.to_string().as_bytes());
        hasher.update(extensions(instruction_set(!swrast_settings::get().avx2)).concat().as_bytes());
        hasher.update(swrast_platform::library_identity());
        Box::new(std::array::from_fn(|n| hasher.finalize().as_bytes()[n]))
    })
}
