//! The shadows of what an invocation keeps in slots: its variables, and values on their way to a phi or a caller.

use swrast_ir::{Builder, Operand, Slot, Type, Value};
use swrast_settings::finding::Check;

use super::shadow::Shadow;
use crate::module::Id;
use crate::report::stop_checking;
use crate::translate::Translator;
use crate::translate::memory::Pointer;

/// A larger variable counts as defined. Each invocation has to mark all of a variable, however little of it is used.
const MAX_VARIABLE_WORDS: u32 = 1 << 14;
/// A variable of up to this many words is marked by straight code, so that its shadows can be promoted.
const MAX_UNROLLED_WORDS: u32 = 256;

/// Two slots that are laid out like the one with the values. The optimiser drops `bits` where no rule looks at them.
#[derive(Clone, Copy)]
pub struct SlotShadows {
    origins: Slot,
    bits: Slot,
    words: u32,
}

impl SlotShadows {
    pub fn new(b: &Builder, words: u32) -> Self {
        Self { origins: b.slot(words), bits: b.slot(words), words }
    }

    /// Makes every word undefined.
    pub fn reset(self, b: &Builder, origin: u32) {
        let shadow = Shadow::whole(b, b.u32(origin), Type::I32);
        b.forget(self.origins);
        b.forget(self.bits);
        if self.words <= MAX_UNROLLED_WORDS {
            (0..self.words).for_each(|index| self.store(b, b.u32(index), shadow));
        } else {
            b.for_range(0, self.words, 1, |index| self.store(b, index, shadow));
        }
    }

    /// The origin of a word. Both words of a 64-bit scalar have one.
    pub fn origin(self, b: &Builder, index: impl Operand) -> Value {
        b.load_local(Type::I32, self.origins, index)
    }

    pub fn load(self, b: &Builder, index: Value, ty: Type) -> Shadow {
        let word = |number: u32| b.load_local(Type::I32, self.bits, b.iadd(index, number));
        Shadow { origin: self.origin(b, index), bits: if ty.words() == 2 { b.join(word(0), word(1)) } else { word(0) } }
    }

    /// Stores by single words, as [`Self::reset`] does: a slot whose accesses overlap in part is not promoted.
    pub fn store(self, b: &Builder, index: Value, Shadow { origin, bits }: Shadow) {
        let words = if b.ty(bits) == Type::I64 { vec![b.low(bits), b.high(bits)] } else { vec![bits] };
        for (number, word) in (0u32..).zip(words) {
            b.store_local(self.origins, b.iadd(index, number), origin);
            b.store_local(self.bits, b.iadd(index, number), word);
        }
    }
}

impl Translator<'_> {
    /// Begins the life of a Function or Private variable, or of the stopover of a copy, with nothing set.
    pub(in crate::translate) fn track_variable(&mut self, id: Id, slot: Slot, words: u32) {
        let b = self.b;
        if !self.is_tracking() {
            return;
        }
        if let Some(output) = self.tracking.outputs.get(&id) {
            self.tracking.slots.insert(slot, output.shadows);
        } else if words <= MAX_VARIABLE_WORDS {
            let shadows = self.tracking.slots.entry(slot).or_insert_with(|| SlotShadows::new(b, words));
            shadows.reset(b, self.tracking.origins.of_variable(id));
        } else {
            let reason = format!("a variable of more than {} KiB counts as set", MAX_VARIABLE_WORDS * 4 / 1024);
            stop_checking(b, self.environment.resources, Check::Undefined, &reason);
        }
    }

    /// Sends the shadows of `values`, which fill `slot`, along with them.
    pub(in crate::translate) fn track_carried(&mut self, slot: Slot, values: &[Value]) {
        if self.is_tracking() {
            let (b, words) = (self.b, values.iter().map(|&value| self.b.ty(value).words()).sum());
            let shadows = *self.tracking.slots.entry(slot).or_insert_with(|| SlotShadows::new(b, words));
            self.store_shadows(shadows, b.u32(0), values);
        }
    }

    /// Reads a slot at a word index, with the value's shadow.
    pub(in crate::translate) fn load_tracked(&self, ty: Type, slot: Slot, index: u32) -> Value {
        let value = self.b.load_local(ty, slot, index);
        if let Some(shadows) = self.tracking.slots.get(&slot) {
            self.set_shadow(value, shadows.load(self.b, self.b.u32(index), ty));
        }
        value
    }

    pub(super) fn track_variable_load(&self, pointer: &Pointer, slot: Slot, values: &[Value]) {
        if let Some(shadows) = self.tracking.slots.get(&slot) {
            for (index, value) in self.word_indices(pointer.offset, values) {
                self.set_shadow(value, shadows.load(self.b, index, self.b.ty(value)));
            }
        }
    }

    pub(super) fn track_variable_store(&mut self, pointer: &Pointer, slot: Slot, values: &[Value]) {
        if let Some(&shadows) = self.tracking.slots.get(&slot) {
            self.store_shadows(shadows, pointer.offset, values);
            self.note_output_store(pointer, values);
        }
    }

    pub(super) fn store_shadows(&self, shadows: SlotShadows, start: Value, values: &[Value]) {
        self.word_indices(start, values).for_each(|(index, value)| shadows.store(self.b, index, self.shadow(value)));
    }

    /// The scalars of an interleaved object that begins at word `start`, each with its own index.
    fn word_indices(&self, start: Value, values: &[Value]) -> impl Iterator<Item = (Value, Value)> {
        values.iter().scan(0, move |words, &value| {
            let index = self.b.iadd(start, *words);
            *words += self.b.ty(value).words();
            Some((index, value))
        })
    }
}
