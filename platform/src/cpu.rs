//! What the CPU offers.

/// The instructions that the driver may use, in compiled shaders and in its own vector code alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    /// x86-64 with SSE4.2, the least that the driver runs on.
    Sse42,
    /// The same 128-bit operations in AVX's encoding.
    Avx,
    /// AVX with fused multiply-adds.
    AvxFma,
    /// 256-bit registers, with what every CPU that has AVX2 has too: FMA, F16C, BMI1, BMI2, LZCNT and POPCNT.
    Avx2,
    /// ARM64, where NEON and fused multiply-adds are always present.
    Neon,
}

impl InstructionSet {
    /// The best set that this CPU has, or `None` if it is too old for the driver.
    #[cfg(target_arch = "x86_64")]
    pub fn detect() -> Option<Self> {
        macro_rules! has {
            ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        // Each set includes those before it, so the first gap ends the search.
        let sets = [
            (Self::Sse42, has!("ssse3", "sse4.1", "sse4.2")),
            (Self::Avx, has!("avx")),
            (Self::AvxFma, has!("fma")),
            (Self::Avx2, has!("avx2", "f16c", "bmi1", "bmi2", "lzcnt", "popcnt")),
        ];
        sets.into_iter().take_while(|&(_, is_present)| is_present).last().map(|(set, _)| set)
    }

    /// The best set that this CPU has, or `None` if it is too old for the driver.
    #[cfg(target_arch = "aarch64")]
    pub fn detect() -> Option<Self> {
        Some(Self::Neon)
    }

    /// This set, held to 128-bit registers.
    pub fn narrow(self) -> Self {
        if self == Self::Avx2 { Self::AvxFma } else { self }
    }

    /// Whether a multiply-add can be rounded once.
    pub fn has_fma(self) -> bool {
        !matches!(self, Self::Sse42 | Self::Avx)
    }
}

/// Whether this is an ARM64 CPU that does an atomic addition or exchange in one instruction, and not in a loop.
pub fn has_large_system_extensions() -> bool {
    #[cfg(target_arch = "aarch64")]
    return std::arch::is_aarch64_feature_detected!("lse");
    #[cfg(not(target_arch = "aarch64"))]
    false
}
