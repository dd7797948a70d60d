//! The identifiers of compute invocations, written so that the IR sees them as uniform or affine wherever they are.

use swrast_ir::{Builder, LANES, Value};
use swrast_spirv::{DerivativeGroup, ExecutionModes};

/// The built-ins that tell invocations apart.
pub(crate) struct Ids {
    pub(super) workgroup: [Value; 3],
    pub(super) local: [Value; 3],
    pub(super) global: [Value; 3],
    pub(super) index: Value,
    pub(super) subgroup: Value,
}

/// Splits `first + lane`, where `first` is a uniform multiple of the lane count, into a quotient and a remainder.
fn divide_lanes(b: &Builder, first: Value, divisor: u32) -> [Value; 2] {
    if divisor.is_multiple_of(LANES as u32) {
        return [b.udiv(first, divisor), b.iadd(b.urem(first, divisor), b.lane_index())];
    }
    let index = b.iadd(first, b.lane_index());
    [b.udiv(index, divisor), b.urem(index, divisor)]
}

/// Splits the number of a row of a workgroup into y and z.
fn split_row(b: &Builder, row: Value, [_, height, depth]: [u32; 3]) -> [Value; 2] {
    match (height, depth) {
        (1, 1) => [b.u32(0), b.u32(0)],
        (_, 1) => [row, b.u32(0)],
        _ => [b.urem(row, height), b.udiv(row, height)],
    }
}

fn flatten(b: &Builder, [x, y, z]: [Value; 3], size: [u32; 3]) -> Value {
    b.iadd(b.imul(b.iadd(b.imul(z, size[1]), y), size[0]), x)
}

fn global(b: &Builder, workgroup: [Value; 3], local: [Value; 3], size: [u32; 3]) -> [Value; 3] {
    [0, 1, 2].map(|dimension| b.iadd(b.imul(workgroup[dimension], size[dimension]), local[dimension]))
}

impl Ids {
    /// The invocations of one subgroup of a workgroup.
    pub(crate) fn in_subgroup(b: &Builder, modes: &ExecutionModes, workgroup: [Value; 3], subgroup: Value) -> Self {
        let size @ [width, height, depth] = modes.local_size;
        let first = b.imul(subgroup, LANES);
        let mut index = b.iadd(first, b.lane_index());
        let local = if modes.derivative_group == Some(DerivativeGroup::Quads) {
            let (quad, across) = (b.lshr(index, 2), width.div_ceil(2));
            let row = b.iadd(b.shl(b.udiv(quad, across), 1), b.and(b.lshr(index, 1), 1));
            let [y, z] = split_row(b, row, size);
            let local = [b.iadd(b.shl(b.urem(quad, across), 1), b.and(index, 1)), y, z];
            index = flatten(b, local, size);
            local
        } else if height * depth == 1 {
            [index, b.u32(0), b.u32(0)]
        } else if width == 1 && depth == 1 {
            [b.u32(0), index, b.u32(0)]
        } else {
            let [row, x] = divide_lanes(b, first, width);
            let [y, mut z] = split_row(b, row, size);
            if depth > 1 {
                z = divide_lanes(b, first, width * height)[0];
            }
            [x, y, z]
        };
        Self { workgroup, local, global: global(b, workgroup, local, size), index, subgroup }
    }

    /// Eight neighbours along x, starting `column` invocations into a row of the workgroup `first`.
    pub(super) fn in_row(b: &Builder, size: [u32; 3], first: [Value; 3], row: Value, column: Value) -> Self {
        let [step, x] = divide_lanes(b, column, size[0]);
        let [y, z] = split_row(b, row, size);
        let local = [x, y, z];
        Self {
            workgroup: [b.iadd(first[0], step), first[1], first[2]],
            local,
            global: global(b, first, [b.iadd(column, b.lane_index()), y, z], size),
            index: flatten(b, local, size),
            subgroup: b.u32(0),
        }
    }
}
