//! What a shader that checks itself shares with the code that prints the reports.

use bytemuck::{Pod, Zeroable};
use serde::Serialize;

use crate::stage::Stage;

/// The checks that are compiled into a shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Checks {
    /// Whether accesses out of bounds are reported.
    pub bounds: bool,
    /// Whether races and divergent barriers are.
    pub races: bool,
    /// Whether uses of undefined values are.
    pub undefined: bool,
}

impl Checks {
    /// Whether the shader can make a report.
    pub fn any(self) -> bool {
        self != Self::default()
    }
}

/// The driver's side of the checks. All zero when they are off.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct CheckHooks {
    /// The address of a table with the address of each [`CheckHelper`], in their order.
    pub helpers: u64,
    /// The address of the bound pipeline's zero-terminated debug name, or 0.
    pub pipeline_name: u64,
    /// The address of the device's race detector, which starts with a [`Watched`](crate::races::Watched).
    pub races: u64,
    /// The address of the table of [lifelines](crate::lifeline), if bounds are checked.
    pub lifelines: u64,
    /// The outputs that the draw uses.
    pub used_outputs: UsedOutputs,
}

/// A set of outputs whose values decide something in a draw. Only those may not be undefined.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct UsedOutputs(u64);

impl UsedOutputs {
    /// `FragDepth`.
    pub const DEPTH: Self = Self(1 << 36);
    /// `FragStencilRef`.
    pub const STENCIL: Self = Self(1 << 37);

    /// The components of a fragment shader's location that have a bit in `components`.
    pub fn color(location: u32, components: u8) -> Self {
        Self(u32::from(components).unbounded_shl(4 * location).into())
    }

    /// Likewise for the second source of dual-source blending.
    pub fn second_source(components: u8) -> Self {
        Self(u64::from(components) << 32)
    }

    /// The other built-in outputs of a stage.
    pub fn built_ins(stage: Stage) -> Self {
        Self(1 << (38 + stage as u32))
    }

    /// The set as shaders test it.
    pub fn bits(self) -> u64 {
        self.0
    }
}

impl std::ops::BitOrAssign for UsedOutputs {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// A helper function that checked shaders call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckHelper {
    /// Reports for the lowest active lane. Its uniform arguments are the address of the zero-terminated text of a
    /// finding whose message has [`Blank`]s, and the pipeline's name. Its rows are the numbers for the blanks.
    Report,
    /// Says whether a range lies in a buffer. Its uniform argument is the range's size, and its rows are the low and
    /// high words of the address. It sets the first row to 1 or 0.
    FindBuffer,
    /// Says once that a check leaves something out. Its uniform arguments are the check's number, and the address of
    /// the zero-terminated reason.
    StopChecking,
    /// Tells the race detector that a subgroup starts. Its uniform arguments are the detector, the table of a
    /// [`Program`](crate::races::Program), the resources and the subgroup's number. Its two rows identify invocations.
    BeginSubgroup,
    /// Tells it of an access. Its uniform arguments are the detector, the table of an [`Access`](crate::races::Access),
    /// a base address, and the size in the high half of the subgroup's number. Its rows are offsets and coordinates.
    Access,
    /// Tells it that a barrier has been passed. Its uniform arguments are the detector, the table of a
    /// [`Barrier`](crate::races::Barrier), the subgroup's number and, if that is part of a wider one, the active lanes
    /// of the whole.
    PassBarrier,
}

/// A control character that stands for something in the message of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Blank {
    /// One row, in decimal.
    Number = 1,
    /// Two rows, low one first, in hexadecimal.
    Address,
    /// Two rows with the address of zero-terminated text.
    Text,
    /// The pipeline's name.
    Pipeline,
    /// The end of what is printed. The rest tells the message from others with the same text.
    End,
}

impl Blank {
    /// The blank that a character stands for.
    pub fn from_char(character: char) -> Option<Self> {
        [Self::Number, Self::Address, Self::Text, Self::Pipeline, Self::End]
            .into_iter()
            .find(|&blank| blank as u32 == character as u32)
    }
}

impl std::fmt::Display for Blank {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        char::from(*self as u8).fmt(f)
    }
}
