//! What a shader that checks its bounds shares with the driver that prints the reports.

use bytemuck::{Pod, Zeroable};

/// The driver's side of bounds checking. All zero when checking is off.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct BoundsHooks {
    /// A helper function that reports for the lowest active lane. Its uniform arguments are the address of a
    /// zero-terminated message with [`Blank`]s, and `pipeline_name`. Its rows are the numbers for the blanks.
    pub report: u64,
    /// A helper function that says whether a range lies in a buffer. Its uniform argument is the range's size, and its
    /// rows are the low and high words of the address. It sets the first row to 1 or 0.
    pub find_buffer: u64,
    /// The address of the bound pipeline's zero-terminated debug name, or 0.
    pub pipeline_name: u64,
}

/// A control character that stands for something in the message of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Blank {
    /// One row, in decimal.
    Number = 1,
    /// Two rows, low one first, in hexadecimal.
    Address,
    /// The pipeline's name.
    Pipeline,
    /// The end of what is printed. The rest tells the message from others with the same text.
    End,
}

impl Blank {
    /// The blank that a character stands for.
    pub fn from_char(character: char) -> Option<Self> {
        [Self::Number, Self::Address, Self::Pipeline, Self::End]
            .into_iter()
            .find(|&blank| blank as u32 == character as u32)
    }
}

impl std::fmt::Display for Blank {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        char::from(*self as u8).fmt(f)
    }
}
