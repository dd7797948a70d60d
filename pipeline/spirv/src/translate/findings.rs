//! What all checks need for a report: the variable, the invocation and the place.

use swrast_ir::{Type, Value};
use swrast_settings::finding::Location;

use super::Translator;
use crate::analysis::innermost_element;
use crate::analysis::interface::invocation_words;
use crate::error::Result;
use crate::module::{Id, Instruction, Meaning};
use crate::policy::Storage;
use crate::report::Report;

impl Translator<'_> {
    /// The variable that an image was loaded from, as far as the instructions before it say.
    pub(super) fn image_variable(&self, mut id: Id) -> Result<Id> {
        use rspirv::spirv::Op::*;
        while let Meaning::Result(position) = self.module.meaning(id) {
            let definition = Instruction::decode(self.module.words, position)?;
            if !matches!(definition.op, Load | Image | SampledImage | CopyObject) {
                break;
            }
            id = definition.id(0)?;
        }
        Ok(self.pointer(id).map_or(Id::NONE, |pointer| pointer.variable))
    }

    /// The storage class, name and binding of a variable, as far as they are known.
    pub(super) fn describe(&self, variable: Id, storage: Storage) -> String {
        let declared = self.module.declared(variable).ok();
        let mut text = match (storage, declared) {
            (Storage::Image, _) => "Image".to_owned(),
            (_, Some((class, _))) => format!("{class:?}"),
            (_, None) => format!("{storage:?}"),
        };
        // A block without an instance name goes by the name of its type.
        let ids = [Some(variable), declared.map(|(_, ty)| self.module.ty(innermost_element(self.module, ty)).id)];
        if let Some(name) = ids.into_iter().find_map(|id| self.debug_info?.text(id?)) {
            text += &format!(" {name:?}");
        }
        let decorations = self.module.decorations.of(variable);
        if let Some((set, binding)) = decorations.set.zip(decorations.binding) {
            text += &format!(" (set {set}, binding {binding})");
        }
        text
    }

    /// Where the instruction at a word of the module comes from, if the module says.
    pub(super) fn location(&self, word: u32) -> Option<Location> {
        self.debug_info?.location(word)
    }

    /// The `I32` numbers by which a report identifies the invocation, with their labels.
    pub(super) fn invocation(&mut self) -> Vec<(&'static str, Vec<Value>)> {
        let b = self.b;
        let integer = |value| if b.ty(value) == Type::F32 { b.float_to_signed(value, Type::I32) } else { value };
        invocation_words(self.shader.stage)
            .into_iter()
            .map(|(label, words)| {
                (label, words.iter().map(|word| integer(self.io.load_input(b, word, None))).collect())
            })
            .collect()
    }

    /// Completes a report with the invocation and the instruction being translated, and makes it in the lanes where
    /// `condition` holds. Helper invocations are left out.
    pub(super) fn report(&mut self, report: Report, condition: Value) {
        self.report_on_line_of(self.place.word, report, condition);
    }

    /// The same, on the source line of the instruction at another word.
    pub(super) fn report_on_line_of(&mut self, word: u32, report: Report, condition: Value) {
        let b = self.b;
        if b.as_const(condition) == Some(0) {
            return;
        }
        let mut report = report.stage(self.shader);
        for (label, values) in self.invocation() {
            report = report.text(", ").numbers(label, &values);
        }
        let report = report.at(self.location(word)).text(format_args!("; {}", self.place));
        let condition = b.and(condition, b.not(self.is_helper()));
        report.emit(b, self.shader, self.environment.resources, condition);
    }
}
