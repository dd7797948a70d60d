//! Random accesses to memory that never race.
//!
//! Between two barriers each cell has one use: all invocations read it, or one owns it, or all change it with one
//! atomic operation whose order does not matter. The way to a cell is chosen anew for each access.

use rspirv::dr::Operand;
use rspirv::spirv::{self, Decoration, MemoryAccess, Op, Scope, StorageClass, Word};

use super::resources::{Path, Poisoned, arena, pushed};
use super::statements::Author;

/// What may be done to a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Right {
    Read,
    Owned,
    Atomic(Op),
}

/// Who has a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    Dispatch,
    /// A workgroup, in the arena.
    Group,
    /// A workgroup, in its own memory.
    Shared,
    /// An invocation or a pixel.
    Own,
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub holder: Holder,
    pub number: u32,
    pub right: Right,
}

/// What each variable of the module is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Variable {
    Path(Path),
    Poisoned(Poisoned),
    Workgroup,
}

const ALIGNED: (Option<MemoryAccess>, [Operand; 1]) = (Some(MemoryAccess::ALIGNED), [Operand::LiteralBit32(4)]);

impl Author {
    /// Chooses the uses of some holders' cells, from here to the next barrier.
    pub fn deal_rights(&mut self, holders: &[Holder]) {
        self.cells.retain(|cell| !holders.contains(&cell.holder));
        for (&holder, number) in holders.iter().flat_map(|holder| (0..arena::CELLS).map(move |n| (holder, n))) {
            let operation = self.pick(&[Op::AtomicIAdd, Op::AtomicIAdd, Op::AtomicIAdd, Op::AtomicUMax, Op::AtomicXor]);
            let right = match self.rng.u8(0..6) {
                0 => Right::Read,
                1..4 if self.style.atomics && holder != Holder::Own => Right::Atomic(operation),
                _ => Right::Owned,
            };
            self.cells.push(Cell { holder, number, right });
        }
    }

    /// A cell with a right that passes the test. An owned one counts only where its owner alone is running.
    fn choose_cell(&mut self, test: impl Fn(Right) -> bool) -> Option<Cell> {
        let is_mine = |cell: &Cell| cell.holder == Holder::Own || self.alone_in.contains(&cell.holder);
        let usable = self.cells.iter().filter(|cell| test(cell.right) && (cell.right != Right::Owned || is_mine(cell)));
        let mut usable: Vec<Cell> = usable.copied().collect();
        // Cells that all invocations have the address of are the rarer chance.
        if !self.alone_in.is_empty() && self.rng.u8(0..4) > 0 {
            usable.retain(|cell| self.alone_in.contains(&cell.holder));
        }
        self.rng.choice(usable)
    }

    /// The index of a cell, in the arena or in workgroup memory.
    fn index(&mut self, cell: Cell) -> Word {
        let (start, owner, stride) = match cell.holder {
            Holder::Dispatch => return self.w.number(arena::GLOBAL + cell.number),
            Holder::Shared => return self.w.number(cell.number),
            Holder::Group => (arena::GROUP, self.ids.group, arena::CELLS),
            // While nobody writes these cells, another invocation's may be read.
            Holder::Own if cell.right == Right::Read => (arena::OWN, self.ids.neighbour, arena::CELLS + 1),
            Holder::Own => (arena::OWN, self.ids.global, arena::CELLS + 1),
        };
        let first = self.w.number(start + cell.number);
        self.w.flatten(owner, stride, first)
    }

    /// One of the program's paths that is among these. [`Path::Writable`] is always there.
    fn choose_path(&mut self, suitable: &[Path]) -> Path {
        let paths: Vec<Path> = self.style.paths.iter().copied().filter(|path| suitable.contains(path)).collect();
        self.rng.choice(paths).unwrap_or(Path::Writable)
    }

    pub fn read_something(&mut self) -> Word {
        let Some(cell) = self.choose_cell(|right| !matches!(right, Right::Atomic(_))).filter(|_| self.rng.u8(0..6) > 0)
        else {
            let any = self.expression(1);
            let offset = self.w.with(Op::UMod, any, arena::INPUT_WORDS);
            let index = self.w.with(Op::IAdd, offset, arena::INPUT);
            return self.read_arena(index);
        };
        let index = self.index(cell);
        if cell.holder != Holder::Shared {
            return self.read_arena(index);
        }
        let pointer = self.workgroup_pointer(index);
        self.w.load(self.w.uint, pointer)
    }

    pub fn read_arena(&mut self, index: Word) -> Word {
        use Path::*;
        let (uint, path) =
            (self.w.uint, self.choose_path(&[Writable, AlsoWritable, ReadOnly, Uniform, Texels, Address]));
        if path == Texels {
            let (image, texel) = (self.texels(), self.w.b.type_vector(uint, 4));
            let texel = self.w.op(Op::ImageRead, texel, &[image, index]);
            return self.w.component(uint, texel, 0);
        }
        let pointer = self.arena_pointer(path, index);
        self.w.b.load(uint, None, pointer, ALIGNED.0, ALIGNED.1).unwrap()
    }

    pub fn write_something(&mut self) {
        let Some(cell) = self.choose_cell(|right| right == Right::Owned) else { return };
        let (index, value) = (self.index(cell), self.expression(2));
        if cell.holder != Holder::Shared {
            return self.write_arena(index, value);
        }
        let pointer = self.workgroup_pointer(index);
        self.w.store(pointer, value);
    }

    /// Leaves the invocation's result after its cells.
    pub fn store_result(&mut self) {
        let (result, first) = (self.result(), self.w.number(arena::OWN + arena::CELLS));
        let index = self.w.flatten(self.ids.global, arena::CELLS + 1, first);
        self.write_arena(index, result);
    }

    fn write_arena(&mut self, index: Word, value: Word) {
        let path = self.choose_path(&[Path::Writable, Path::AlsoWritable, Path::Texels, Path::Address]);
        if path == Path::Texels {
            let (image, texel) = (self.texels(), self.w.vector(self.w.uint, &[value; 4]));
            return self.w.b.image_write(image, index, texel, None, []).unwrap();
        }
        let pointer = self.arena_pointer(path, index);
        self.w.b.store(pointer, value, ALIGNED.0, ALIGNED.1).unwrap();
    }

    /// Gives the old value where that does not depend on the order of invocations.
    pub fn change_something(&mut self) -> Option<Word> {
        let cell = self.choose_cell(|right| right != Right::Read)?;
        let operation = match cell.right {
            Right::Atomic(operation) => operation,
            _ => self.pick(&[Op::AtomicIAdd, Op::AtomicIAdd, Op::AtomicExchange, Op::AtomicUMin]),
        };
        let (index, value) = (self.index(cell), self.expression(1));
        let can_be_summed = operation == Op::AtomicIAdd && matches!(cell.holder, Holder::Dispatch | Holder::Group);
        let path = self.choose_path(&[Path::Writable, Path::AlsoWritable, Path::Address]);
        let path = if can_be_summed && self.rng.u8(0..4) > 0 { Path::Sums } else { path };
        let pointer = match cell.holder {
            Holder::Shared => self.workgroup_pointer(index),
            _ => self.arena_pointer(path, index),
        };
        let old = self.atomic(operation, pointer, value);
        (cell.right == Right::Owned && path != Path::Sums).then_some(old)
    }

    pub fn atomic(&mut self, operation: Op, pointer: Word, value: Word) -> Word {
        let (scope, relaxed) = (self.w.number(Scope::Device as u32), self.w.number(0));
        self.w.op(operation, self.w.uint, &[pointer, scope, relaxed, value])
    }

    /// The first invocation sets every cell in workgroup memory, which starts undefined.
    pub fn clear_workgroup_memory(&mut self) {
        let is_first = self.w.test(Op::IEqual, self.ids.local, 0);
        let arms = self.w.begin_if(is_first);
        for number in 0..arena::CELLS {
            let (index, zero) = (self.w.number(number), self.w.number(0));
            let pointer = self.workgroup_pointer(index);
            self.w.store(pointer, zero);
        }
        self.w.end_if(arms);
    }

    fn workgroup_pointer(&mut self, index: Word) -> Word {
        let variable = self.declared(Variable::Workgroup);
        self.w.element(StorageClass::Workgroup, variable, &[index])
    }

    pub fn arena_pointer(&mut self, path: Path, index: Word) -> Word {
        let indices = [self.w.number(0), self.w.with(Op::ISub, index, path.start())];
        match path {
            Path::Address => self.addressed(pushed::ADDRESS, indices[1]),
            _ => {
                let class = if path == Path::Uniform { StorageClass::Uniform } else { StorageClass::StorageBuffer };
                let variable = self.declared(Variable::Path(path));
                self.w.element(class, variable, &indices)
            }
        }
    }

    /// A pointer to a word from the device address that is among the push constants at `first`.
    fn addressed(&mut self, first: u32, index: Word) -> Word {
        let halves = [first, first + 1].map(|word| self.w.pushed(word));
        self.pointer_from(halves, index)
    }

    pub fn pointer_from(&mut self, halves: [Word; 2], index: Word) -> Word {
        let (address, block) = (self.w.vector(self.w.uint, &halves), self.w.block(arena::WORDS));
        let ty = self.w.b.type_pointer(None, StorageClass::PhysicalStorageBuffer, block);
        let (base, member) = (self.w.op(Op::Bitcast, ty, &[address]), self.w.number(0));
        self.w.element(StorageClass::PhysicalStorageBuffer, base, &[member, index])
    }

    pub fn load_by_address(&mut self, pointer: Word) -> Word {
        self.w.b.load(self.w.uint, None, pointer, ALIGNED.0, ALIGNED.1).unwrap()
    }

    fn texels(&mut self) -> Word {
        let (ty, variable) = (self.texels_type(), self.declared(Variable::Path(Path::Texels)));
        self.w.load(ty, variable)
    }

    fn texels_type(&mut self) -> Word {
        self.w.b.type_image(self.w.uint, spirv::Dim::DimBuffer, 0, 0, 0, 2, spirv::ImageFormat::R32ui, None)
    }

    /// The types of a texture with and without its sampler.
    fn texture_types(&mut self) -> [Word; 2] {
        let image = self.w.b.type_image(self.w.uint, spirv::Dim::Dim2D, 0, 0, 0, 1, spirv::ImageFormat::Unknown, None);
        [self.w.b.type_sampled_image(image), image]
    }

    /// A variable, which is declared when it is first needed.
    fn declared(&mut self, variable: Variable) -> Word {
        if let Some(&id) = self.variables.get(&variable) {
            return id;
        }
        let id = match variable {
            Variable::Workgroup => {
                let ty = self.w.array(self.w.uint, arena::CELLS);
                self.w.variable(StorageClass::Workgroup, ty)
            }
            Variable::Path(Path::Texels) => {
                let ty = self.texels_type();
                self.w.resource(StorageClass::UniformConstant, ty, 0, Path::Texels as u32)
            }
            Variable::Path(path) => {
                let class = if path == Path::Uniform { StorageClass::Uniform } else { StorageClass::StorageBuffer };
                let block = self.w.block(arena::WORDS - path.start());
                if path == Path::ReadOnly {
                    self.w.b.member_decorate(block, 0, Decoration::NonWritable, []);
                }
                self.w.resource(class, block, 0, path as u32)
            }
            Variable::Poisoned(binding) => {
                let (class, element) = match binding {
                    Poisoned::Textures | Poisoned::Texture => (StorageClass::UniformConstant, self.texture_types()[0]),
                    Poisoned::Uniforms | Poisoned::Uniform => (StorageClass::Uniform, self.w.block(4)),
                };
                let is_array = matches!(binding, Poisoned::Textures | Poisoned::Uniforms);
                let ty = if is_array { self.w.array(element, 2) } else { element };
                self.w.resource(class, ty, 1, binding as u32)
            }
        };
        self.variables.insert(variable, id);
        id
    }

    /// Reads something that would fault, in just the invocations where it does not.
    pub fn read_beside_poison(&mut self) {
        use Poisoned::*;
        let kind = self.pick(&[Some(Textures), Some(Textures), Some(Texture), Some(Uniforms), Some(Uniform), None]);
        // The index is 0 where the read happens and -1 elsewhere. Only an array has anything good at 0.
        let (zero, (wanted, minus_one)) = (self.w.pushed(pushed::ZERO), (self.condition(), self.w.number(u32::MAX)));
        let index = match kind {
            Some(Textures | Uniforms) if self.rng.bool() => {
                self.w.op(Op::Select, self.w.uint, &[wanted, zero, minus_one])
            }
            _ => self.w.op(Op::Not, self.w.uint, &[zero]),
        };
        self.w.decorate(index, Decoration::NonUniform, None);
        // Loading a handle is no use of its descriptor, so some compilers do it early.
        let early = kind.filter(|&kind| kind == Texture && self.rng.bool()).map(|kind| self.texture(kind, index));
        let is_valid = self.w.test(Op::SGreaterThanEqual, index, 0);
        let arms = self.w.begin_if(is_valid);
        let (member, word) = (self.w.number(0), self.w.number(self.rng.u32(0..4)));
        let value = match kind {
            Some(kind @ (Textures | Texture)) => {
                let texture = early.unwrap_or_else(|| self.texture(kind, index));
                self.read_texture(texture)
            }
            Some(kind) => {
                let (variable, indices) = (self.declared(Variable::Poisoned(kind)), [index, member, word]);
                let pointer = self.w.element(StorageClass::Uniform, variable, &indices[usize::from(kind == Uniform)..]);
                self.w.decorate(pointer, Decoration::NonUniform, None);
                self.w.load(self.w.uint, pointer)
            }
            None => {
                let pointer = self.addressed(pushed::ZERO, word);
                self.load_by_address(pointer)
            }
        };
        self.mix_in(value);
        self.w.end_if(arms);
    }

    fn texture(&mut self, kind: Poisoned, index: Word) -> Word {
        let (mut pointer, [ty, _]) = (self.declared(Variable::Poisoned(kind)), self.texture_types());
        if kind == Poisoned::Textures {
            let pointer_type = self.w.b.type_pointer(None, StorageClass::UniformConstant, ty);
            pointer = self.w.op(Op::AccessChain, pointer_type, &[pointer, index]);
        }
        let texture = self.w.load(ty, pointer);
        self.w.decorate(texture, Decoration::NonUniform, None);
        texture
    }

    fn read_texture(&mut self, texture: Word) -> Word {
        let (uint, [_, image]) = (self.w.uint, self.texture_types());
        let (texel, image, any) =
            (self.w.b.type_vector(uint, 4), self.w.op(Op::Image, image, &[texture]), self.expression(0));
        if self.rng.u8(0..4) == 0 {
            return self.w.op(Op::ImageQueryLevels, uint, &[image]);
        }
        let column = self.w.with(Op::BitwiseAnd, any, 3);
        let position = self.w.vector(uint, &[column; 2]);
        let texel = self.w.op(Op::ImageFetch, texel, &[image, position]);
        self.w.component(uint, texel, 0)
    }
}
