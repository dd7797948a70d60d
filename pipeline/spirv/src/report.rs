//! Emits the call by which a shader reports a fault.

use std::mem::offset_of;

use swrast_ir::{Builder, Effect, Type, Value};
use swrast_settings::finding::{Check, Finding, Kind, Location};
use swrast_state::checks::{Blank, CheckHelper};
use swrast_state::descriptor::Resources;
use swrast_state::shader::Shader;

/// The text of one report, with the values that fill it in when the shader runs.
#[derive(Clone)]
pub struct Report {
    finding: Finding,
    numbers: Vec<Value>,
}

impl Report {
    /// Begins with the name of the kind, and a space.
    pub fn new(kind: Kind) -> Self {
        let finding = Finding { kind, message: format!("{} ", kind.name()), location: None, related: None };
        Self { finding, numbers: Vec::new() }
    }

    /// Appends text, which may come from the application.
    pub fn text(mut self, text: impl std::fmt::Display) -> Self {
        self.finding.message += &text.to_string().replace(char::is_control, " ");
        self
    }

    /// Appends a label and `I32` values: one alone, several in brackets.
    pub fn numbers(self, label: &str, values: &[Value]) -> Self {
        let mut report = self.text(label);
        let list = vec![Blank::Number.to_string(); values.len()].join(", ");
        report.finding.message += &if values.len() == 1 { format!(" {list}") } else { format!(" ({list})") };
        report.numbers.extend(values);
        report
    }

    pub(crate) fn address(self, b: &Builder, label: &str, address: Value) -> Self {
        let mut report = self.text(label);
        report.finding.message += &format!(" {}", Blank::Address);
        report.numbers.extend([b.low(address), b.high(address)]);
        report
    }

    /// Appends the zero-terminated text at an address, which must have no control characters.
    pub(crate) fn text_at(mut self, b: &Builder, address: Value) -> Self {
        self.finding.message += &Blank::Text.to_string();
        self.numbers.extend([b.low(address), b.high(address)]);
        self
    }

    /// Appends the stage and the pipeline.
    pub fn stage(self, shader: &Shader) -> Self {
        let mut report = self.text(format_args!("; {} shader of ", shader.stage.name()));
        report.finding.message += &Blank::Pipeline.to_string();
        report
    }

    /// Gives the finding its place in the source, and appends that.
    pub(crate) fn at(self, location: Option<Location>) -> Self {
        let Some(location) = location else { return self };
        let mut report = self.text(format_args!("; {location}"));
        report.finding.location = Some(location);
        report
    }

    /// Gives the finding a second place. It appends nothing, since the text has to say what happened there.
    pub fn related(mut self, location: Option<Location>) -> Self {
        self.finding.related = location;
        self
    }

    /// Reports in the lanes where `condition` holds. The driver prints each text of each module once.
    pub fn emit(mut self, b: &Builder, shader: &Shader, resources: Value, condition: Value) {
        self.finding.message += &Blank::End.to_string();
        self.finding.message.extend(shader.code.digest[..8].iter().map(|byte| format!("{byte:02x}")));
        b.if_then(condition, || {
            let name = b.field(Type::I64, resources, offset_of!(Resources, checks.pipeline_name));
            let report = check_helper(b, resources, CheckHelper::Report);
            b.call(report, &[text_table(b, &self.finding.to_string()), name], &self.numbers, &[], Effect::Writes);
        });
    }
}

/// Emits the notice that a check leaves something out. The driver prints each reason once.
pub(crate) fn stop_checking(b: &Builder, resources: Value, check: Check, reason: &str) {
    let helper = check_helper(b, resources, CheckHelper::StopChecking);
    b.call(helper, &[b.u32(check as u32), text_table(b, reason)], &[], &[], Effect::Writes);
}

/// The address of some text, with a zero after it, that is kept with the code.
pub(crate) fn text_table(b: &Builder, text: &str) -> Value {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    b.table(&words).base
}

/// The address of a helper function of the checks.
pub fn check_helper(b: &Builder, resources: Value, helper: CheckHelper) -> Value {
    let table = b.field(Type::I64, resources, offset_of!(Resources, checks.helpers));
    b.field(Type::I64, table, helper as usize * size_of::<u64>())
}
