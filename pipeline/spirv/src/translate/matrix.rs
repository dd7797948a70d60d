//! Cooperative matrices, and their product as a kernel that keeps a block of sums in registers.
//!
//! A matrix is dealt out row by row, so the lanes of a vector hold eight neighbours in a row. A product needs each element
//! of its left factor in all lanes, and a CPU does that fastest while loading. So the factors first go to the *stage*,
//! which is workgroup memory that the shader does not see. No subgroup leaves anything there.

use rspirv::spirv::{CooperativeMatrixOperands as Flags, Op};
use rustc_hash::FxHashMap;
use swrast_ir::{LANES, Memory, Packed, Type, Value, Values, Width};

use super::Translator;
use super::values::{Class, type_mismatch};
use crate::error::{Error, Result};
use crate::math::integer;
use crate::module::Instruction;
use crate::module::types::CooperativeMatrix;

/// The most multiplications that a product has in straight code. A larger one has loops.
const MAX_STRAIGHT_STEPS: u32 = 256;
/// The steps along the shared dimension in one pass of such a loop.
const STEPS_IN_A_PASS: u32 = 4;
/// Eight chains keep two multipliers busy, and leave registers for the factors.
const SUMS_IN_A_BLOCK: usize = 8;

/// The factors of a product on the stage. Each word is a float, or two integers that follow each other along the shared
/// dimension.
struct Staged {
    left: Value,
    right: Value,
    /// The words along that dimension.
    depth: u32,
    /// Room for the result.
    sums: Value,
}

impl Translator<'_> {
    pub(super) fn cooperative_matrix(&mut self, instruction: &Instruction) -> Result<()> {
        match instruction.op {
            Op::CooperativeMatrixLoadKHR => self.load_matrix(instruction),
            Op::CooperativeMatrixStoreKHR => self.store_matrix(instruction),
            Op::CooperativeMatrixLengthKHR => {
                let matrix = self.module.as_cooperative(self.module.type_id(instruction.id(0)?)?);
                self.define(instruction, &[self.b.u32(matrix.ok_or_else(type_mismatch)?.length)])
            }
            Op::MatrixTimesScalar => self.scale_matrix(instruction),
            _ => self.multiply_and_add(instruction),
        }
    }

    pub(super) fn has_cooperative_result(&self, instruction: &Instruction) -> bool {
        self.module.type_id(instruction.result_type).is_ok_and(|ty| self.module.as_cooperative(ty).is_some())
    }

    /// The row of an invocation's element, and its column in lane 0.
    pub(super) fn matrix_position(&self, matrix: CooperativeMatrix, index: Value) -> [Value; 2] {
        let (b, across) = (self.b, matrix.columns / LANES as u32);
        let vector = b.iadd(b.imul(index, self.lanes.parts), self.lanes.part);
        [b.udiv(vector, across), b.imul(b.urem(vector, across), LANES)]
    }

    /// The address of room for three matrices of words.
    pub(super) fn matrix_stage(&self) -> Result<Value> {
        let memory = self.environment.workgroup_memory;
        let memory = memory.ok_or_else(|| Error::unsupported("a cooperative matrix in this stage"))?;
        Ok(self.b.address(memory, self.analysis.matrix_stage))
    }

    fn scale_matrix(&mut self, instruction: &Instruction) -> Result<()> {
        let (b, (result, _)) = (self.b, self.result_shape(instruction)?);
        let class = if result.is_float() { Class::Float } else { Class::Unsigned };
        let (scalar, elements) = self.operand(instruction.id(0)?, class)?;
        let (factor_type, factor) = self.operand(instruction.id(1)?, class)?;
        if factor_type.bits != scalar.bits {
            return Err(type_mismatch());
        }
        let scale = |element| if result.is_float() { b.fmul(element, factor[0]) } else { b.imul(element, factor[0]) };
        self.define_narrowed(instruction, &elements.into_iter().map(scale).collect::<Values>())
    }

    fn multiply_and_add(&mut self, instruction: &Instruction) -> Result<()> {
        let (b, module) = (self.b, self.module);
        let matrix = |id| module.as_cooperative(module.type_of(id)?).ok_or_else(type_mismatch);
        let (left, right) = (matrix(instruction.id(0)?)?, matrix(instruction.id(1)?)?);
        let (addend, result) = (matrix(instruction.id(2)?)?, matrix(instruction.result)?);
        let shapes = [(left.rows, right.columns), (addend.rows, addend.columns)];
        if left.columns != right.rows || shapes != [(result.rows, result.columns); 2] {
            return Err(type_mismatch());
        }
        let is_float = [left, right, addend, result].iter().all(|it| it.scalar.is_float());
        let is_integer = |matrix: CooperativeMatrix, bits| matrix.scalar.is_integer() && matrix.scalar.bits == bits;
        let of_bytes = is_integer(left, 8) && is_integer(right, 8) && is_integer(addend, 32) && is_integer(result, 32);
        if !is_float && !of_bytes {
            return Err(Error::unsupported("a product of matrices with these component types"));
        }
        let flags = Flags::from_bits_retain(instruction.operands.get(3).copied().unwrap_or(0));
        let class = |signed| match flags.contains(signed) {
            _ if is_float => Class::Float,
            true => Class::Signed,
            false => Class::Unsigned,
        };

        let base = self.matrix_stage()?;
        let depth = if is_float { left.columns } else { left.columns / 2 };
        let [right_at, sums_at] =
            [left.rows, left.rows + right.columns].map(|lines| b.address(base, 4 * lines * depth));
        let staged = Staged { left: base, right: right_at, depth, sums: sums_at };
        let elements = |index, signed| Ok::<_, Error>(self.operand(instruction.id(index)?, class(signed))?.1);
        self.stage_left(&staged, left, &elements(0, Flags::MATRIX_A_SIGNED_COMPONENTS_KHR)?);
        self.stage_right(&staged, right, &elements(1, Flags::MATRIX_B_SIGNED_COMPONENTS_KHR)?);
        let addends = elements(2, Flags::MATRIX_C_SIGNED_COMPONENTS_KHR)?;

        // The products of bytes cannot overflow a word. Only adding them to the addend can.
        let saturates = of_bytes && flags.contains(Flags::SATURATING_ACCUMULATION_KHR);
        let is_signed = flags.contains(Flags::MATRIX_RESULT_SIGNED_COMPONENTS_KHR);
        let starts: Values = addends.iter().map(|&addend| if saturates { b.u32(0) } else { addend }).collect();
        let mut sums = self.accumulate(&staged, result, &starts);
        if saturates {
            for (sum, &addend) in sums.iter_mut().zip(&addends) {
                *sum = integer::saturating_add(b, result.scalar, is_signed, *sum, addend);
            }
        }
        self.define_narrowed(instruction, &sums)
    }

    /// What goes on the stage for an element. It will only be multiplied, so any NaN does for a NaN.
    fn factor_bits(&self, element: Value) -> Value {
        let element = self.b.reloaded(element);
        if self.b.ty(element).is_float() { self.b.number_bits(element) } else { element }
    }

    /// Stores the left factor by rows.
    fn stage_left(&self, staged: &Staged, matrix: CooperativeMatrix, elements: &[Value]) {
        let (b, width) = (self.b, if matrix.scalar.is_float() { Width::W32 } else { Width::W16 });
        for (index, &element) in (0..).zip(elements) {
            let position = b.iadd(self.lanes.index(), index * self.lanes.count());
            let place = b.pointer(staged.left, b.imul(position, width.bytes()), Memory::Exclusive);
            b.store_vector(width, place, &[self.factor_bits(element)]);
        }
    }

    /// Stores the right factor by rows, or by pairs of rows if it has integers.
    fn stage_right(&self, staged: &Staged, matrix: CooperativeMatrix, elements: &[Value]) {
        let (b, across) = (self.b, matrix.columns as usize / LANES);
        let place = |row: Value, column: Value, byte: Value| {
            let position = b.iadd(b.iadd(b.imul(row, matrix.columns), column), b.lane_index());
            b.pointer(staged.right, b.iadd(b.shl(position, 2), byte), Memory::Exclusive)
        };
        for (index, &element) in elements.iter().enumerate() {
            let [row, column] = self.matrix_position(matrix, b.u32(index as u32));
            if matrix.scalar.is_float() {
                b.store(place(row, column, b.u32(0)), self.factor_bits(element));
            } else if self.lanes.parts > 1 {
                // Another part has the other half of the word.
                b.store_vector(Width::W16, place(b.lshr(row, 1), column, b.shl(b.and(row, 1), 1)), &[element]);
            } else if (index / across).is_multiple_of(2) {
                let pair = b.or(b.and(element, 0xffff), b.shl(elements[index + across], 16));
                b.store(place(b.lshr(row, 1), column, b.u32(0)), pair);
            }
        }
    }

    /// Adds their products to the result's elements, a block at a time.
    fn accumulate(&self, staged: &Staged, result: CooperativeMatrix, starts: &[Value]) -> Values {
        let is_straight = result.length * self.lanes.parts * staged.depth <= MAX_STRAIGHT_STEPS;
        let (b, pass) = (self.b, if is_straight { staged.depth } else { STEPS_IN_A_PASS });
        let place = |index: usize| {
            let position = b.iadd(self.lanes.index(), index as u32 * self.lanes.count());
            b.pointer(staged.sums, b.shl(position, 2), Memory::Exclusive)
        };
        // A sum that waited in a variable for the later blocks would be spilled, and so would be within its own loop.
        let parked = if is_straight { 0 } else { (starts.len() - 1) / SUMS_IN_A_BLOCK * SUMS_IN_A_BLOCK };
        let mut sums = Values::new();
        for starts in starts.chunks(SUMS_IN_A_BLOCK) {
            let first = sums.len();
            sums.extend(self.accumulate_block(staged, result, first as u32, starts, pass));
            (first..sums.len().min(parked)).for_each(|index| b.store(place(index), sums[index]));
        }
        (0..parked).for_each(|index| sums[index] = b.load(result.scalar.ir(), place(index)));
        sums
    }

    /// Serves the elements from `first` on, in the order of the shared dimension, of which a `pass` takes so many steps.
    fn accumulate_block(
        &self,
        staged: &Staged,
        result: CooperativeMatrix,
        first: u32,
        starts: &[Value],
        pass: u32,
    ) -> Values {
        let (b, ty) = (self.b, result.scalar.ir());
        let sums: Vec<_> = starts.iter().map(|&start| b.var_with(b.reloaded(start))).collect();
        let row_bytes = 4 * result.columns;
        b.for_range(0, staged.depth, pass, |start| {
            let left = b.address(staged.left, b.shl(start, 2));
            let right = b.address(staged.right, b.imul(start, row_bytes));
            for step in 0..pass {
                let (mut lefts, mut rights) = (FxHashMap::default(), FxHashMap::default());
                for (index, &sum) in (first..).zip(&sums) {
                    let [row, column] = self.matrix_position(result, b.u32(index));
                    let x = *lefts.entry(row).or_insert_with(|| {
                        b.load(
                            ty,
                            b.pointer(left, b.shl(b.iadd(b.imul(row, staged.depth), step), 2), Memory::Exclusive),
                        )
                    });
                    let y = *rights.entry(column).or_insert_with(|| {
                        let offset = b.iadd(b.shl(b.iadd(column, b.lane_index()), 2), step * row_bytes);
                        b.load(ty, b.pointer(right, offset, Memory::Exclusive))
                    });
                    let old = b.get(sum);
                    b.set(
                        sum,
                        if ty == Type::F32 { b.fma(x, y, old) } else { b.iadd(old, b.packed(Packed::Dot16, x, y)) },
                    );
                }
            }
        });
        sums.into_iter().map(|sum| b.get(sum)).collect()
    }
}
