//! Finds the phis of large objects whose values are all one earlier object with a few parts replaced.
//!
//! Optimisers turn a large array with constant indices into such values: an insertion for each store, and a phi of the
//! whole array after each branch. Only the replaced parts need to travel along the edges, or else the code would grow
//! with the product of the array and the branches.

use std::collections::BTreeSet;

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use crate::module::{Id, Instruction, Meaning, Module};

/// An object of up to this many scalars is carried whole.
const SMALL_OBJECT: usize = 32;

/// How a phi differs from an earlier object.
pub struct Edit {
    /// An object that each of the phi's values is made from, and that therefore dominates it.
    pub original: Id,
    /// The positions of the scalars that some value has replaced, in order.
    pub changed: Vec<usize>,
}

#[derive(Default)]
pub struct Edits(FxHashMap<Id, Edit>);

impl Edits {
    pub fn of(&self, phi: Id) -> Option<&Edit> {
        self.0.get(&phi)
    }

    /// Looks at a phi. Those before it in the function have been looked at.
    pub(super) fn note(&mut self, module: &Module, phi: &Instruction) {
        if let Some(edit) = self.trace(module, phi) {
            self.0.insert(phi.result, edit);
        }
    }

    /// Follows the values back, always the one that is defined last, until they have met.
    fn trace(&self, module: &Module, phi: &Instruction) -> Option<Edit> {
        let ty = module.type_of(phi.result).ok()?;
        let scalars = module.scalar_count(ty).ok().filter(|&scalars| scalars > SMALL_OBJECT)?;
        let with_position =
            |id: Id| (if let Meaning::Result(position) = module.meaning(id) { position } else { 0 }, id.0);
        let mut fronts: BTreeSet<(u32, u32)> = phi.ids(0).step_by(2).map(with_position).collect();
        let mut changed = BTreeSet::new();
        // Past this many steps, carrying everything is no more work than going on.
        for _ in 0..scalars {
            let (position, id) = fronts.pop_last()?;
            // A value that comes after the phi goes round a loop.
            if position >= phi.position || module.type_of(Id(id)).ok()? != ty {
                return None;
            }
            if fronts.is_empty() {
                return Some(Edit { original: Id(id), changed: changed.into_iter().collect() });
            }
            let earlier = match self.of(Id(id)) {
                Some(edit) => {
                    module.spend(edit.changed.len()).ok()?;
                    changed.extend(&edit.changed);
                    edit.original
                }
                None => {
                    let insertion = (position > 0).then(|| Instruction::decode(module.words, position))?.ok();
                    let insertion = insertion.filter(|it| it.op == Op::CompositeInsert)?;
                    let part = module.composite_part(ty, insertion.rest(2)).ok()?;
                    module.spend(1 + part.len()).ok()?;
                    changed.extend(part);
                    insertion.id(1).ok()?
                }
            };
            fronts.insert(with_position(earlier));
        }
        None
    }
}
