//! Moves words between vectors and eight valid addresses, with as few accesses as the shape allows.

use std::array::from_fn;

use cranelift_codegen::ir::types::{I8, I8X16, I16, I16X8, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self, InstBuilder};
use smallvec::SmallVec;
use swrast_ir::{Half, LANES, Width};

use super::{Kind, Shift, Simd, UNTRAPPED, Vector, Words};

/// Where each lane's data starts.
#[derive(Clone, Copy)]
pub(crate) enum Addresses {
    Strided { first: ir::Value, displacement: i32, stride: i32 },
    Scattered { each: [ir::Value; LANES], displacement: i32 },
}

impl Addresses {
    pub fn of(self, lane: usize, offset: usize) -> (ir::Value, i32) {
        match self {
            Addresses::Strided { first, displacement, stride } => {
                (first, displacement + stride * lane as i32 + offset as i32)
            }
            Addresses::Scattered { each, displacement } => (each[lane], displacement + offset as i32),
        }
    }

    /// The bytes from each lane up to the next, or zero if they are not evenly spaced in that direction.
    fn forward_stride(self) -> usize {
        match self {
            Addresses::Strided { stride, .. } => stride.max(0) as usize,
            Addresses::Scattered { .. } => 0,
        }
    }

    pub fn is_packed(self, bytes: usize) -> bool {
        matches!(self, Addresses::Strided { stride, .. } if stride as usize == bytes)
    }
}

pub(crate) fn narrow_type(width: Width) -> ir::Type {
    if width == Width::W8 { I8 } else { I16 }
}

/// The next run of words that one access for each lane can move.
fn run_length(remaining: usize) -> usize {
    1 << remaining.min(4).ilog2()
}

impl Simd<'_> {
    /// `count` components of `width`, as one vector for each word or narrower component.
    pub fn gather(&mut self, addresses: Addresses, width: Width, count: usize) -> Words {
        let (size, total) = (width.bytes() as usize, width.bytes() as usize * count);
        if total % 4 != 0 {
            return (0..count).map(|n| self.gather_narrow(addresses, width, n * size)).collect();
        }
        let mut words = Words::new();
        while words.len() < total / 4 {
            self.gather_run(addresses, run_length(total / 4 - words.len()), &mut words);
        }
        if size >= 4 {
            return words;
        }
        // Narrow components that fill whole words have been read as those, and are now taken apart.
        let component = |n: usize| {
            let shifted = self.shift_by(Shift::Logical, words[n * size / 4], (n * size % 4 * 8) as u32);
            self.and_word(shifted, (1 << (8 * size)) - 1)
        };
        (0..count).map(component).collect()
    }

    fn gather_narrow(&mut self, addresses: Addresses, width: Width, offset: usize) -> Vector {
        let (size, (first, start)) = (width.bytes() as usize, addresses.of(0, offset));
        // The bytes from the first lane's to the end of the last one's. All that lie between two lanes can be read too.
        let stride = addresses.forward_stride();
        let span = (LANES - 1) * stride + size;
        let halves = match (width, span) {
            (Width::W8, 8) => self.ins().uload8x8(UNTRAPPED, first, start),
            (Width::W16, 16) => self.load_quad(first, start),
            (_, 16..=32) => {
                let [low, high] = [0, span - 16].map(|at| Vector::single(self.load_quad(first, start + at as i32)));
                let source = |byte: usize| if byte < 16 { byte } else { byte + 32 - span } as u8;
                let halves = self.pick_bytes(low, high, from_fn(|byte| source(byte / 2 * stride + byte % size)));
                if width == Width::W8 { self.and_word(halves, 0x00ff_00ff) } else { halves }.0[0]
            }
            _ => {
                let (ty, zeros) = (narrow_type(width), self.word(0).0[0]);
                let zeros = self.cast(zeros, if width == Width::W8 { I8X16 } else { I16X8 });
                (0..LANES).fold(zeros, |halves, lane| {
                    let (address, offset) = addresses.of(lane, offset);
                    let scalar = self.ins().load(ty, UNTRAPPED, address, offset);
                    self.ins().insertlane(halves, scalar, (2 * lane / size) as u8)
                })
            }
        };
        self.target.extend_halves(self, halves)
    }

    /// Appends the next 1, 2 or 4 words of each lane. Each lane's run is read in one piece, and then transposed.
    fn gather_run(&mut self, addresses: Addresses, length: usize, words: &mut Words) {
        let start = words.len() * 4;
        let load = |simd: &mut Simd, ty: ir::Type, lane: usize| {
            let (address, offset) = addresses.of(lane, start);
            if ty == I32X4 { simd.load_quad(address, offset) } else { simd.ins().load(ty, UNTRAPPED, address, offset) }
        };
        match length {
            1 if start == 0 && addresses.is_packed(4) => {
                let (address, offset) = addresses.of(0, 0);
                words.push(self.load(Kind::Int, address, offset));
            }
            // Every other word. Each pair of lanes has a quad, and that of the second pair ends with its last word.
            1 if addresses.is_packed(8) => {
                let [first, second] = [0, 12].map(|byte| {
                    let [low, high] = [0, 4].map(|lane| {
                        let (address, offset) = addresses.of(lane, start + byte);
                        self.load_quad(address, offset)
                    });
                    self.target.join(self, low, high)
                });
                words.push(self.pick(first, second, [0, 2, 5, 7]));
            }
            1 => words.push(self.target.load_words(self, &|lane| addresses.of(lane, start))),
            2 => {
                let [first, second] = [0, 2].map(|pair| {
                    if !addresses.is_packed(8) {
                        return self.assemble(2, |simd, n| load(simd, I64, pair + n % 2 + n / 2 * 4));
                    }
                    let [low, high] = [pair, pair + 4].map(|lane| load(self, I32X4, lane));
                    self.target.join(self, low, high)
                });
                words.extend(self.deinterleave(first, second));
            }
            _ => {
                let rows = [0, 1, 2, 3].map(|lane| {
                    let [low, high] = [lane, lane + 4].map(|lane| load(self, I32X4, lane));
                    self.target.join(self, low, high)
                });
                words.extend(self.transpose(rows));
            }
        }
    }

    /// The inverse of [`Simd::gather`]. Lanes are written in order.
    pub fn scatter(&mut self, addresses: Addresses, width: Width, components: &[Vector]) {
        let size = width.bytes() as usize;
        if size < 4 && !(size * components.len()).is_multiple_of(4) {
            return self.scatter_narrow(addresses, width, components);
        }
        let words: Words = components.chunks((4 / size).max(1)).map(|parts| self.pack_word(parts, size)).collect();
        if words.len() == 1 && addresses.is_packed(4) {
            let (address, offset) = addresses.of(0, 0);
            return self.store(words[0], address, offset);
        }
        // Transpose each run of words, so that a lane's share of it lies together.
        let mut runs = SmallVec::<[(usize, Words); 2]>::new();
        let mut done = 0;
        while done < words.len() {
            let run: Words = match words[done..done + run_length(words.len() - done)] {
                [a, b, c, d] => Words::from_slice(&self.transpose([a, b, c, d])),
                [a, b] => Words::from_slice(&self.interleave(a, b)),
                ref single => single.into(),
            };
            let next = done + run.len();
            runs.push((std::mem::replace(&mut done, next), run));
        }
        // Where lanes overlap the highest must win, so each is written whole before the next.
        for (half, first_lane) in [(Half::Low, 0), (Half::High, 4)] {
            let quads: SmallVec<[SmallVec<[ir::Value; 4]>; 2]> = runs
                .iter()
                .map(|(_, run)| run.iter().map(|&vector| self.target.quad(self, vector, half)).collect())
                .collect();
            for lane in 0..4 {
                for ((start, _), quads) in runs.iter().zip(&quads) {
                    self.store_lane(quads, lane, addresses.of(first_lane + lane, start * 4));
                }
            }
        }
    }

    /// Stores one lane's share of a run: a word of one quad, two words of one of two, or one of four whole.
    fn store_lane(&mut self, quads: &[ir::Value], lane: usize, (address, offset): (ir::Value, i32)) {
        let (quad, ty, index) = match quads.len() {
            1 => (quads[0], I32X4, lane),
            2 => (quads[lane / 2], I64X2, lane % 2),
            _ => return self.store_quad(quads[lane], address, offset),
        };
        let quad = self.cast(quad, ty);
        let piece = self.ins().extractlane(quad, index as u8);
        self.ins().store(UNTRAPPED, piece, address, offset);
    }

    /// A word from components of `size` bytes, the lowest first.
    fn pack_word(&mut self, parts: &[Vector], size: usize) -> Vector {
        let mut word = parts[parts.len() - 1];
        for &part in parts.iter().rev().skip(1) {
            let (high, low) =
                (self.shift_by(Shift::Left, word, 8 * size as u32), self.and_word(part, (1 << (8 * size)) - 1));
            word = self.or(high, low);
        }
        word
    }

    /// Writes the low byte or half of each lane, with no gaps.
    fn store_adjacent_narrow(&mut self, vector: Vector, width: Width, (address, offset): (ir::Value, i32)) {
        let size = width.bytes() as usize;
        let [low, high] = [Half::Low, Half::High].map(|half| Vector::single(self.target.quad(self, vector, half)));
        let picked = from_fn(|byte| (byte / size % LANES * 4 + byte % size) as u8);
        let packed = self.pick_bytes(low, high, picked).0[0];
        if width == Width::W16 {
            return self.store_quad(packed, address, offset);
        }
        let packed = self.cast(packed, I64X2);
        let bytes = self.ins().extractlane(packed, 0);
        self.ins().store(UNTRAPPED, bytes, address, offset);
    }

    fn scatter_narrow(&mut self, addresses: Addresses, width: Width, components: &[Vector]) {
        if let (&[vector], true) = (components, addresses.is_packed(width.bytes() as usize)) {
            return self.store_adjacent_narrow(vector, width, addresses.of(0, 0));
        }
        let rows: Vec<_> = components.iter().zip(4..).map(|(&vector, row)| self.lanes(vector, row)).collect();
        for lane in 0..LANES {
            for (n, row) in rows.iter().enumerate() {
                let (address, offset) = addresses.of(lane, n * width.bytes() as usize);
                let narrow = self.ins().ireduce(narrow_type(width), row[lane]);
                self.ins().store(UNTRAPPED, narrow, address, offset);
            }
        }
    }
}
