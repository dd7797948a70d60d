//! Cells: the masks and values that wait while other lanes run. They are held and released as a stack.
//!
//! A cell is a variable of Cranelift's SSA builder, which costs time and memory for each block that it lives through.
//! Where that would add up, it is a row of memory instead. Each look-up in another block also clears a set of all
//! blocks, so a cell that cannot change is a plain value.

use cranelift_codegen::ir::{self, types::I32X4};
use cranelift_frontend::Variable;
use swrast_ir::Region;

use super::Lowerer;
use crate::simd::{Simd, Vector};

/// The most cells that are variables at one time. The SSA builder has a table of all blocks for each.
const MOST_VARIABLES: usize = 128;

/// A vector that changes along the way, or must survive barriers.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    home: Home,
    ty: ir::Type,
}

#[derive(Clone, Copy)]
enum Home {
    Fixed(Vector),
    Variables([Variable; 2]),
    /// An offset in the running subgroup's memory.
    Row(i32),
}

impl Cell {
    pub fn new(simd: &mut Simd, ty: ir::Type) -> Cell {
        Cell { home: Home::Variables([simd.builder.declare_var(ty), simd.builder.declare_var(ty)]), ty }
    }
}

#[derive(Default)]
pub(super) struct Cells {
    /// The variables that hold something now, and those to use again.
    held: Vec<Cell>,
    spare: Vec<Cell>,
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
    /// The cells that a barrier must save. Rows belong to the subgroup already.
    pub fn in_registers(&self) -> &[Cell] {
        &self.held
    }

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
    pub(super) fn get(&mut self, cell: Cell) -> Vector {
        match cell.home {
            Home::Fixed(vector) => vector,
            Home::Variables(parts) => Vector([0, self.simd.parts() - 1].map(|n| self.simd.builder.use_var(parts[n]))),
            Home::Row(offset) => self.simd.load(cell.ty, self.private_memory(), offset),
        }
    }

    pub(super) fn set(&mut self, cell: Cell, vector: Vector) {
        match cell.home {
            Home::Fixed(_) => unreachable!("only a barrier sets a kept mask, and then it is not fixed"),
            Home::Variables(parts) => {
                for (variable, part) in parts.into_iter().zip(self.flatten(&[vector], cell.ty)) {
                    self.simd.builder.def_var(variable, part);
                }
            }
            Home::Row(offset) => self.simd.store(vector, self.private_memory(), offset),
        }
    }

    /// A cell for a mask that is needed, unchanged, after the region `during`.
    pub(super) fn keep(&mut self, mask: Vector, during: Region) -> Cell {
        if self.pressure.keeps_cells_in_memory(during) || self.liveness.has_barrier(during) {
            return self.hold(I32X4, mask, during);
        }
        let parts = self.flatten(&[mask], I32X4);
        Cell { home: Home::Fixed(self.unflatten(&parts)[0]), ty: I32X4 }
    }

    /// A cell that starts as `vector`, and may change while the region `during` runs.
    pub(super) fn hold(&mut self, ty: ir::Type, vector: Vector, during: Region) -> Cell {
        let cell = if self.pressure.keeps_cells_in_memory(during) || self.cells.held.len() >= MOST_VARIABLES {
            let offset = self.cells.spare_rows.pop().unwrap_or_else(|| self.allocate(1));
            self.cells.held_rows.push(offset);
            Cell { home: Home::Row(offset), ty }
        } else {
            let cell = match self.cells.spare.iter().rposition(|cell| cell.ty == ty) {
                Some(position) => self.cells.spare.swap_remove(position),
                None => Cell::new(&mut self.simd, ty),
            };
            self.cells.held.push(cell);
            cell
        };
        self.set(cell, vector);
        cell
    }
}
