//! Cells: the masks and values that wait while other lanes run. They are held and released as a stack.
//!
//! A cell is a variable of Cranelift's SSA builder, which costs time and memory for each block that it lives through.
//! Where that would add up, or where it must survive a barrier, it is a row of the subgroup's memory instead. Each look-up
//! in another block also clears a set of all blocks, so a cell that cannot change is a plain value.

use swrast_ir::Region;

use super::Lowerer;
use crate::vector::{Kind, Vector, VectorVariable};

/// The most cells that are variables at one time. The SSA builder has a table of all blocks for each.
const MOST_VARIABLES: usize = 128;

/// A vector that changes along the way, or must survive barriers.
#[derive(Clone, Copy)]
pub(super) enum Cell {
    Fixed(Vector),
    Variable(VectorVariable),
    /// An offset in the running subgroup's memory.
    Row(i32, Kind),
}

#[derive(Default)]
pub(super) struct Cells {
    /// The variables that hold something now, and those to use again.
    held: Vec<VectorVariable>,
    spare: Vec<VectorVariable>,
    /// The same for rows.
    held_rows: Vec<i32>,
    spare_rows: Vec<i32>,
}

/// How many cells were held at some point.
pub(super) struct Mark {
    variables: usize,
    rows: usize,
}

impl Cells {
    pub fn mark(&self) -> Mark {
        Mark { variables: self.held.len(), rows: self.held_rows.len() }
    }

    pub fn release_from(&mut self, mark: Mark) {
        self.spare.extend(self.held.drain(mark.variables..));
        self.spare_rows.extend(self.held_rows.drain(mark.rows..));
    }

    /// For where offsets come to count from another address.
    pub fn forget_spare_rows(&mut self) {
        self.spare_rows.clear();
    }
}

impl Lowerer<'_> {
    pub(super) fn read_cell(&mut self, cell: Cell) -> Vector {
        match cell {
            Cell::Fixed(vector) => vector,
            Cell::Variable(variable) => self.simd.read_variable(variable),
            Cell::Row(offset, kind) => {
                let memory = self.private_memory();
                self.simd.load(kind, memory, offset)
            }
        }
    }

    pub(super) fn write_cell(&mut self, cell: Cell, vector: Vector) {
        match cell {
            Cell::Fixed(_) => unreachable!("nothing sets a kept mask"),
            Cell::Variable(variable) => self.simd.write_variable(variable, vector),
            Cell::Row(offset, _) => {
                let memory = self.private_memory();
                self.simd.store(vector, memory, offset);
            }
        }
    }

    fn keeps_cells_in_memory(&self, during: Region) -> bool {
        self.pressure.keeps_cells_in_memory(during) || self.barriers.any_in(during)
    }

    /// A cell for a mask that is needed, unchanged, after the region `during`.
    pub(super) fn unchanging_cell(&mut self, mask: Vector, during: Region) -> Cell {
        if self.keeps_cells_in_memory(during) {
            return self.changing_cell(Kind::Int, mask, during);
        }
        Cell::Fixed(self.simd.with_kind(mask, Kind::Int))
    }

    /// A cell that starts as `vector`, and may change while the region `during` runs.
    pub(super) fn changing_cell(&mut self, kind: Kind, vector: Vector, during: Region) -> Cell {
        let cell = if self.keeps_cells_in_memory(during) || self.cells.held.len() >= MOST_VARIABLES {
            let offset = self.cells.spare_rows.pop().unwrap_or_else(|| self.allocate(1));
            self.cells.held_rows.push(offset);
            Cell::Row(offset, kind)
        } else {
            let variable = match self.cells.spare.iter().rposition(|variable| variable.kind == kind) {
                Some(position) => self.cells.spare.swap_remove(position),
                None => self.simd.declare_variable(kind),
            };
            self.cells.held.push(variable);
            Cell::Variable(variable)
        };
        self.write_cell(cell, vector);
        cell
    }
}
