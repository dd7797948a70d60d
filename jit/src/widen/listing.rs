//! x86-64 code as text.

use std::fmt::Write;

use iced_x86::{Decoder, DecoderOptions, FastFormatter, Instruction};

pub(super) fn format(instruction: &Instruction) -> String {
    let mut text = String::new();
    // iced fills its tables on first use, under a lock.
    swrast_platform::without_fork(|| FastFormatter::new().format(instruction, &mut text));
    text
}

/// The code from `entry` on, one instruction to a line.
pub(crate) fn disassemble(bytes: &[u8], entry: usize) -> String {
    let decoder =
        swrast_platform::without_fork(|| Decoder::with_ip(64, &bytes[entry..], entry as u64, DecoderOptions::NONE));
    decoder.into_iter().fold(String::new(), |mut text, instruction| {
        let _ = writeln!(text, "{:6X}  {}", instruction.ip(), format(&instruction));
        text
    })
}
