//! Loads and stores cooperative matrices.
//!
//! One test says whether a whole tile is within its buffer, and its accesses then need no checks. A tile that is not goes
//! by way of the matrix stage, to or from which a small loop copies each element as the storage policy says.

use rspirv::spirv::{CooperativeMatrixLayout, Op};
use swrast_ir::{LANES, Memory, Type, Value, Values};

use super::{Origin, Pointer, width};
use crate::error::{Error, Result};
use crate::module::Instruction;
use crate::module::layout::Placed;
use crate::module::types::{CooperativeMatrix, TypeId};
use crate::policy::Storage;
use crate::translate::Translator;
use crate::translate::values::{Class, type_mismatch};

/// The elements of a column that one access moves in each lane.
const COLUMN_RUN: usize = 4;

/// A matrix in memory. It consists of lines, which are its rows or its columns.
struct Tile {
    matrix: CooperativeMatrix,
    /// Points to the first element.
    start: Pointer,
    /// The bytes from one line to the next, as a uniform `I64`.
    pitch: Value,
    by_columns: bool,
}

impl Tile {
    /// The number of lines, and of elements in each.
    fn extent(&self) -> [u32; 2] {
        self.line_and_position(self.matrix.rows, self.matrix.columns)
    }

    fn line_and_position<T>(&self, row: T, column: T) -> [T; 2] {
        if self.by_columns { [column, row] } else { [row, column] }
    }
}

/// Where the accesses without checks go: to the tile, or to the matrix stage.
struct Window {
    is_direct: Value,
    base: Value,
    pitch: Value,
}

impl Translator<'_> {
    pub(in crate::translate) fn load_matrix(&mut self, instruction: &Instruction) -> Result<()> {
        let (b, tile) = (self.b, self.tile(instruction)?);
        let (matrix, scalar) = (tile.matrix, tile.matrix.scalar);
        let mut values = Values::from_elem(scalar.constant(b, 0), matrix.length as usize);
        if self.shader.checks.any() {
            for (index, value) in (0..).zip(&mut values) {
                *value = self.load(&self.element(&tile, b.u32(index)).0)?[0];
            }
            return self.define(instruction, &values);
        }
        let window = self.window(&tile)?;
        self.copy_elements(&tile, &window, &mut |this, element, staged| {
            b.store_vector(width(scalar), staged, &[scalar.encode(b, this.load(element)?[0])]);
            Ok(())
        })?;
        for indices in self.accesses(&tile) {
            let place = self.place_in_window(&tile, &window, indices[0]);
            let words = b.load_vector(Type::I32, width(scalar), indices.len(), place);
            indices.iter().zip(words).for_each(|(&index, word)| values[index as usize] = scalar.decode(b, word));
        }
        self.define(instruction, &values)
    }

    pub(in crate::translate) fn store_matrix(&mut self, instruction: &Instruction) -> Result<()> {
        let (b, tile, values) = (self.b, self.tile(instruction)?, self.values(instruction.id(1)?)?);
        let scalar = tile.matrix.scalar;
        if self.shader.checks.any() {
            let mut elements = (0..).zip(values);
            return elements.try_for_each(|(index, value)| self.store(&self.element(&tile, b.u32(index)).0, &[value]));
        }
        let window = self.window(&tile)?;
        for indices in self.accesses(&tile) {
            let words: Values = indices.iter().map(|&index| scalar.encode(b, values[index as usize])).collect();
            b.store_vector(width(scalar), self.place_in_window(&tile, &window, indices[0]), &words);
        }
        self.copy_elements(&tile, &window, &mut |this, element, staged| {
            this.store(element, &[scalar.decode(b, b.load_vector(Type::I32, width(scalar), 1, staged)[0])])
        })
    }

    fn tile(&self, instruction: &Instruction) -> Result<Tile> {
        let (b, module, is_store) = (self.b, self.module, instruction.op == Op::CooperativeMatrixStoreKHR);
        let object = if is_store { instruction.id(1)? } else { instruction.result };
        let matrix = module.as_cooperative(module.type_of(object)?).ok_or_else(type_mismatch)?;
        let operands = instruction.skip(1 + usize::from(is_store));
        let by_columns = match CooperativeMatrixLayout::from_u32(module.constant_integer(operands.id(0)?)? as u32) {
            Some(CooperativeMatrixLayout::RowMajorKHR) => false,
            Some(CooperativeMatrixLayout::ColumnMajorKHR) => true,
            _ => return Err(Error::unsupported("this layout of a matrix")),
        };
        // The stride counts objects of the type that is pointed to, which need not be that of the elements, or bytes.
        let mut start = self.take_steps(&*self.typed_pointer(instruction.id(0)?, || Ok(TypeId::BYTE))?);
        let (pointee, components) = module.numeric(start.object.ty)?;
        let stride = b.first_active(self.word(operands.id(1)?, Class::Unsigned)?);
        let pitch = b.imul(b.resize_unsigned(stride, Type::I64), pointee.bytes() * components as u32);

        // All operands must be the same in the whole subgroup, which the optimiser cannot always see.
        let Origin::Memory { base, size } = start.origin else { return Err(type_mismatch()) };
        start.origin = Origin::Memory { base: b.first_active(base), size: b.first_active(size) };
        start.offset = b.first_active(start.offset);
        start.object = Placed::new(matrix.element, start.object.layout);
        Ok(Tile { matrix, start, pitch, by_columns })
    }

    /// The invocation's element `index` in the tile, and its offset in a copy of the tile that has no gaps.
    fn element(&self, tile: &Tile, index: Value) -> (Pointer, Value) {
        let (b, bytes) = (self.b, tile.matrix.scalar.bytes());
        let [row, column] = self.matrix_position(tile.matrix, index);
        let [line, position] = tile.line_and_position(row, b.iadd(column, b.lane_index()));
        let distance = b.address(b.imul(b.resize_unsigned(line, Type::I64), tile.pitch), b.imul(position, bytes));
        let mut element = tile.start.clone();
        match &mut element.origin {
            Origin::Memory { base, .. } if element.storage == Storage::PhysicalStorageBuffer => {
                *base = b.iadd(*base, distance);
            }
            _ => element.offset = b.iadd(element.offset, b.low(distance)),
        }
        (element, b.imul(b.iadd(b.imul(line, tile.extent()[1]), position), bytes))
    }

    fn window(&self, tile: &Tile) -> Result<Window> {
        let (b, [lines, length]) = (self.b, tile.extent());
        let Origin::Memory { base, size } = tile.start.origin else { return Err(type_mismatch()) };
        let line_bytes = length * tile.matrix.scalar.bytes();
        let end = b.address(b.iadd(b.imul(tile.pitch, lines - 1), line_bytes), tile.start.offset);
        let is_direct = b.uge(b.resize_unsigned(size, Type::I64), end);
        Ok(Window {
            is_direct,
            base: b.select(is_direct, b.address(base, tile.start.offset), self.matrix_stage()?),
            pitch: b.select(is_direct, b.low(tile.pitch), line_bytes),
        })
    }

    /// Writes the loop for a tile that is not reached directly. `copy` gets each element and its place on the stage.
    fn copy_elements(
        &mut self,
        tile: &Tile,
        window: &Window,
        copy: &mut dyn FnMut(&mut Self, &Pointer, swrast_ir::Pointer) -> Result<()>,
    ) -> Result<()> {
        let (b, stage) = (self.b, self.matrix_stage()?);
        b.if_then(b.not(window.is_direct), || {
            b.for_range(0, tile.matrix.length, 1, |index| {
                let (element, offset) = self.element(tile, index);
                copy(self, &element, b.pointer(stage, offset, Memory::Shared))
            })
        })
    }

    /// The indices of the invocation's elements, in groups that are adjacent in memory.
    fn accesses(&self, tile: &Tile) -> Vec<Vec<u32>> {
        let (length, across) = (tile.matrix.length, tile.matrix.columns / LANES as u32);
        if !tile.by_columns || self.lanes.parts > 1 {
            return (0..length).map(|index| vec![index]).collect();
        }
        let by_column: Vec<u32> = (0..across).flat_map(|first| (first..length).step_by(across as usize)).collect();
        by_column.chunks(COLUMN_RUN).map(<[u32]>::to_vec).collect()
    }

    fn place_in_window(&self, tile: &Tile, window: &Window, index: u32) -> swrast_ir::Pointer {
        let (b, bytes) = (self.b, tile.matrix.scalar.bytes());
        let [row, column] = self.matrix_position(tile.matrix, b.u32(index));
        let [line, position] = tile.line_and_position(row, column);
        let first = b.address(b.address(window.base, b.imul(line, window.pitch)), b.imul(position, bytes));
        let step = if tile.by_columns { window.pitch } else { b.u32(bytes) };
        b.pointer(first, b.imul(b.lane_index(), step), Memory::Shared)
    }
}
