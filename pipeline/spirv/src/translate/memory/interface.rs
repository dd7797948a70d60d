//! Passes inputs and outputs to and from the stage, one word at a time.

use rspirv::spirv::{BuiltIn, GlslStd450Op};
use swrast_ir::{Builder, Type, Value, Values};
use swrast_state::shader::Stage;

use super::{InterfaceOrigin, Origin, Pointer};
use crate::analysis::interface::Source;
use crate::error::{Error, Result};
use crate::math::integer;
use crate::module::Instruction;
use crate::module::types::Scalar;
use crate::reflection::{InterfaceWord, Interpolation, Slot, WordKind};
use crate::stage::InterpolateAt;
use crate::translate::Translator;
use crate::translate::conversion::regroup;
use crate::translate::values::{Class, type_mismatch};

const SUBGROUP_ID: Slot = Slot::BuiltIn { built_in: crate::BuiltIn::SubgroupId, element: 0 };

impl Translator<'_> {
    /// Whether the pointer is to a whole per-vertex array.
    pub(super) fn selects_vertex(&self, pointer: &Pointer) -> bool {
        matches!(&pointer.origin, Origin::Interface(it) if it.vertex.is_none() && self.analysis.interface[it.variable].per_vertex)
    }

    /// The pointers to single vertices that make up `pointer`.
    fn vertices(&self, pointer: &Pointer) -> Result<Vec<(Pointer, InterfaceOrigin)>> {
        self.module.scalar_count(pointer.object.ty)?;
        let parts = match self.module.elements(pointer.object.ty).filter(|_| self.selects_vertex(pointer)) {
            Some((_, length)) => {
                self.module.spend(length as usize)?;
                (0..length)
                    .map(|vertex| self.element_pointer(pointer.clone(), self.b.u32(vertex)))
                    .collect::<Result<_>>()?
            }
            None => vec![pointer.clone()],
        };
        let with_origin = |part: Pointer| match part.origin.clone() {
            Origin::Interface(origin) => Ok((part, origin)),
            _ => Err(Error::malformed("the pointer is not to an input")),
        };
        parts.into_iter().map(with_origin).collect()
    }

    fn source(&self, origin: &InterfaceOrigin, word: u32) -> Source {
        self.analysis.interface[origin.variable].words.get(word as usize).copied().unwrap_or(Source::Absent)
    }

    /// Loads an input, or an output that a patch shares. A dynamic index chooses among all that it could select.
    pub(super) fn load_interface(&mut self, pointer: &Pointer, at: Option<InterpolateAt>) -> Result<Values> {
        let b = self.b;
        let mut values = Values::new();
        self.looked_up = None;
        for (part, origin) in self.vertices(pointer)? {
            let mut word = 0;
            for scalar in self.module.scalars(part.object.ty)? {
                let mut value = None;
                for &offset in &origin.offsets {
                    let loaded = self.load_scalar(&origin, offset + word, scalar, at)?;
                    value = Some(
                        value.map_or(loaded, |other| self.select_tracked(b.ieq(part.offset, offset), loaded, other)),
                    );
                }
                values.push(value.unwrap_or_else(|| scalar.constant(b, 0)));
                word += scalar.ir().words();
            }
        }
        Ok(values)
    }

    fn load_scalar(
        &mut self,
        origin: &InterfaceOrigin,
        word: u32,
        scalar: Scalar,
        at: Option<InterpolateAt>,
    ) -> Result<Value> {
        let b = self.b;
        let value = if scalar.bits == 64 {
            let (low, high) = (self.load_word(origin, word, at)?, self.load_word(origin, word + 1, at)?);
            scalar.decode(b, b.join(retype(b, low, Type::I32), retype(b, high, Type::I32)))
        } else {
            scalar.narrow(b, retype(b, self.load_word(origin, word, at)?, scalar.ir()))
        };
        Ok(self.track_input(origin, word, value))
    }

    fn load_word(&mut self, origin: &InterfaceOrigin, word: u32, at: Option<InterpolateAt>) -> Result<Value> {
        let (b, is_output) = (self.b, self.analysis.interface[origin.variable].is_output);
        match (self.source(origin, word), at) {
            (Source::Absent, _) => Ok(b.u32(0)),
            (Source::Computed(built_in, element), _) => self.computed_built_in(built_in, element),
            (Source::Stage(word), _) if is_output => self.io.load_output(b, &word, origin.vertex),
            (Source::Stage(word), Some(at)) if word.interpolation != Interpolation::Flat => {
                self.io.interpolate(b, &word, at)
            }
            (Source::Stage(word), _) if word.slot == SUBGROUP_ID => {
                let own = b.udiv(self.io.load_input(b, &word, None), self.lanes.parts);
                Ok(self.lanes.of_part(own, b.u32(0)))
            }
            (Source::Stage(word), _) => Ok(self.io.load_input(b, &word, origin.vertex)),
        }
    }

    fn computed_built_in(&mut self, built_in: BuiltIn, element: u32) -> Result<Value> {
        let (b, local_size) = (self.b, self.analysis.reflection.modes.local_size);
        if self.shader.stage.is_of_ray_pipeline()
            && let Some(word) = self.ray_built_in(built_in, element)?
        {
            return Ok(word);
        }
        let lanes = self.lanes;
        let mask = |bits| lanes.to_words(bits)[element.min(3) as usize];
        Ok(match built_in {
            BuiltIn::HelperInvocation => self.is_helper(),
            BuiltIn::DeviceIndex => b.u32(0),
            BuiltIn::WorkgroupSize => b.u32(local_size.get(element as usize).copied().unwrap_or(0)),
            BuiltIn::NumSubgroups => {
                b.u32(local_size.iter().fold(1, |it: u32, &size| it.wrapping_mul(size)).div_ceil(lanes.count()))
            }
            BuiltIn::SubgroupSize => b.u32(lanes.size),
            BuiltIn::SubgroupLocalInvocationId => lanes.index(),
            BuiltIn::SubgroupEqMask => mask(lanes.bit(lanes.index())),
            BuiltIn::SubgroupLtMask => mask(lanes.below()),
            BuiltIn::SubgroupLeMask => mask(lanes.up_to()),
            BuiltIn::SubgroupGeMask => mask(b.xor(lanes.below(), lanes.all())),
            BuiltIn::SubgroupGtMask => mask(b.xor(lanes.up_to(), lanes.all())),
            _ => return Err(Error::unsupported(format!("built-in {built_in:?}"))),
        })
    }

    /// Stores an output that a patch or a workgroup shares.
    pub(super) fn store_interface(&mut self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        let (b, mut values) = (self.b, values.iter().copied());
        for (part, origin) in self.vertices(pointer)? {
            let scalars = self.module.scalars(part.object.ty)?;
            let words: Values =
                scalars.into_iter().zip(values.by_ref()).flat_map(|(scalar, it)| split(b, scalar, it)).collect();
            for &offset in &origin.offsets {
                b.if_then(b.ieq(part.offset, offset), || {
                    let stored =
                        (offset..).zip(&words).filter_map(|(index, &value)| match self.source(&origin, index) {
                            Source::Stage(word) => Some((word, widened(b, &word, value))),
                            _ => None,
                        });
                    let stored: Vec<_> = stored.collect();
                    self.io.store_outputs(b, &stored, origin.vertex);
                });
            }
        }
        Ok(())
    }

    /// Gives the stage the outputs of one stream that the invocation keeps in slots.
    pub(in crate::translate) fn hand_over_outputs(&mut self, stream: u32) {
        for variable in &self.analysis.interface {
            let Some(&slot) = self.slots.get(&variable.id) else { continue };
            let mut index = 0;
            for &scalar in &variable.scalars {
                for value in split(self.b, scalar, self.b.load_local(scalar.ir(), slot, index)) {
                    if let Source::Stage(word) = variable.words[index]
                        && (u32::from(word.stream) == stream || self.shader.stage != Stage::Geometry)
                    {
                        self.io.store_output(self.b, &word, None, widened(self.b, &word, value));
                    }
                    index += 1;
                }
            }
        }
    }

    /// Gives the stage the outputs at the end of the shader.
    pub(in crate::translate) fn finish_outputs(&mut self) {
        if self.shader.stage != Stage::Geometry {
            self.hand_over_outputs(0);
        }
    }

    pub(in crate::translate) fn interpolate(&mut self, op: GlslStd450Op, operands: &Instruction) -> Result<()> {
        let at = match op {
            GlslStd450Op::InterpolateAtCentroid => InterpolateAt::Centroid,
            GlslStd450Op::InterpolateAtSample => InterpolateAt::Sample(self.word(operands.id(1)?, Class::Unsigned)?),
            _ => InterpolateAt::Offset(
                self.words(operands.id(1)?, Class::Float)?[..].try_into().map_err(|_| type_mismatch())?,
            ),
        };
        let values = self.load_interface(&*self.pointer(operands.id(0)?)?, Some(at))?;
        self.define(operands, &values)
    }
}

/// An output in the form in which it travels.
fn widened(b: &Builder, word: &InterfaceWord, value: Value) -> Value {
    match word.kind {
        WordKind::Signed => integer::sign_extend(b, Scalar::unsigned(word.bits), value),
        WordKind::Float => Scalar::float(word.bits).narrow(b, value),
        _ => value,
    }
}

/// The interface words of a scalar.
fn split(b: &Builder, scalar: Scalar, value: Value) -> Values {
    if scalar.bits == 64 { regroup(b, &[scalar.encode(b, value)], 64, 32) } else { Values::from_slice(&[value]) }
}

/// A word from the stage as the type that the shader declares.
fn retype(b: &Builder, value: Value, ty: Type) -> Value {
    match (b.ty(value), ty) {
        (from, to) if from == to => value,
        (Type::Bool, _) => retype(b, b.select(value, 1, 0), ty),
        (_, Type::Bool) => b.ine(retype(b, value, Type::I32), 0),
        _ => b.bitcast(value, ty),
    }
}
