//! What the CPU offers, and what identifies code made for it by this build.

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use once_cell::race::OnceBox;

use crate::Error;

/// How eight lanes map onto registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Registers {
    /// Two 128-bit registers.
    Narrow,
    /// One 256-bit register.
    Wide,
}

/// The instruction set extensions that compiled code may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Cpu {
    pub avx: bool,
    pub fma: bool,
    /// AVX2 with the extensions that every CPU with it has: F16C, BMI1 and BMI2.
    pub avx2: bool,
}

/// Whether the CPU has the least that the driver needs: SSE4.2.
pub fn cpu_is_supported() -> bool {
    is_x86_feature_detected!("ssse3") && is_x86_feature_detected!("sse4.1") && is_x86_feature_detected!("sse4.2")
}

impl Cpu {
    pub fn detect(allow_avx2: bool) -> Cpu {
        let avx = is_x86_feature_detected!("avx");
        let fma = avx && is_x86_feature_detected!("fma");
        let avx2 = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2");
        Cpu { avx, fma, avx2: allow_avx2 && fma && avx2 }
    }

    pub fn registers(self) -> Registers {
        if self.avx2 { Registers::Wide } else { Registers::Narrow }
    }

    pub fn isa(self, verify: bool) -> Result<OwnedTargetIsa, Error> {
        let switch = |on: bool| if on { "true" } else { "false" };
        let mut shared = settings::builder();
        // The IR arrives optimised, so Cranelift only selects instructions and allocates registers.
        for (name, value) in [("opt_level", "none"), ("enable_verifier", switch(verify)), ("unwind_info", "false")] {
            shared.set(name, value).map_err(Error::internal)?;
        }
        let mut isa = isa::lookup_by_name("x86_64-unknown-linux-gnu").map_err(Error::internal)?;
        let baseline = ["has_sse3", "has_ssse3", "has_sse41", "has_sse42"].map(|name| (name, true));
        let modern = ["has_avx2", "has_bmi1", "has_bmi2"].map(|name| (name, self.avx2));
        for (name, on) in baseline.into_iter().chain(modern).chain([("has_avx", self.avx), ("has_fma", self.fma)]) {
            isa.set(name, switch(on)).map_err(Error::internal)?;
        }
        isa.finish(settings::Flags::new(shared)).map_err(Error::internal)
    }
}

/// Identifies this build of the driver on this kind of CPU. Code stored under another identity is never used.
pub fn build_id() -> [u8; 16] {
    static ID: OnceBox<[u8; 16]> = OnceBox::new();
    *ID.get_or_init(|| {
        let mut hasher = blake3::Hasher::new();
        let cpu = Cpu::detect(swrast_settings::get().avx2);
        hasher.update(&[cpu.avx.into(), cpu.fma.into(), cpu.avx2.into()]);
        hasher.update(swrast_platform::library_identity());
        Box::new(std::array::from_fn(|n| hasher.finalize().as_bytes()[n]))
    })
}
