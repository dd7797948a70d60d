//! Emits the call that reports an access out of bounds.

use std::mem::offset_of;

use swrast_ir::{Builder, Effect, Type, Value};
use swrast_state::bounds::Blank;
use swrast_state::descriptor::Resources;
use swrast_state::shader::Shader;

/// The text of one report, with the values that fill it in when the shader runs.
#[derive(Clone, Default)]
pub struct Report {
    text: String,
    numbers: Vec<Value>,
}

impl Report {
    /// Appends text, which may come from the application.
    pub fn text(mut self, text: impl std::fmt::Display) -> Self {
        self.text += &text.to_string().replace(char::is_control, " ");
        self
    }

    /// Appends a label and `I32` values: one alone, several in brackets.
    pub fn numbers(self, label: &str, values: &[Value]) -> Self {
        let mut report = self.text(label);
        let list = vec![Blank::Number.to_string(); values.len()].join(", ");
        report.text += &if values.len() == 1 { format!(" {list}") } else { format!(" ({list})") };
        report.numbers.extend(values);
        report
    }

    pub(crate) fn address(self, b: &Builder, label: &str, address: Value) -> Self {
        let mut report = self.text(label);
        report.text += &format!(" {}", Blank::Address);
        report.numbers.extend([b.low(address), b.high(address)]);
        report
    }

    /// Appends the stage and the pipeline.
    pub fn stage(self, shader: &Shader) -> Self {
        let mut report = self.text(format_args!("; {} shader of ", shader.stage.name()));
        report.text += &Blank::Pipeline.to_string();
        report
    }

    /// Reports in the lanes where `condition` holds. The driver prints each text of each module once.
    pub fn emit(self, b: &Builder, shader: &Shader, resources: Value, condition: Value) {
        let module: String = shader.code.digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        let mut bytes = format!("out-of-bounds {}{}{module}\0", self.text, Blank::End).into_bytes();
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        b.if_then(condition, || {
            let [report, name] = [offset_of!(Resources, bounds.report), offset_of!(Resources, bounds.pipeline_name)]
                .map(|field| b.field(Type::I64, resources, field));
            b.call(report, &[b.table(&words).base, name], &self.numbers, &[], Effect::Writes);
        });
    }
}
