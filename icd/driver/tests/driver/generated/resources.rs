//! The memory and the descriptors that programs run on.
//!
//! Set 0 and a device address show one buffer, the arena, in several overlapping ways. Set 1 is poisoned.

use fastrand::Rng;
use vk::DescriptorType;

use super::writer::PUSHED_WORDS;
use crate::harness::*;

/// Where the parts of the arena start, in words. Each binding starts at or before the first.
pub mod arena {
    /// Words that nobody writes.
    pub const INPUT: u32 = 128;
    pub const INPUT_WORDS: u32 = 64;
    /// Cells for the whole dispatch, and then for each workgroup.
    pub const GLOBAL: u32 = INPUT + INPUT_WORDS;
    pub const GROUP: u32 = GLOBAL + CELLS;
    /// A word for each workgroup, which says that it has ended.
    pub const FLAGS: u32 = GLOBAL + 64;
    /// For each invocation, its cells and then its result.
    pub const OWN: u32 = FLAGS + 64;
    /// There are so few cells of each kind that accesses keep meeting.
    pub const CELLS: u32 = 2;
    pub const WORDS: u32 = 8192;
    /// Where the device address points, so that most indices from it are negative.
    pub const ADDRESSED: u32 = OWN + 40;
}

/// What the push constants hold, by word.
pub mod pushed {
    /// The two halves of a device address.
    pub const ADDRESS: u32 = 0;
    /// Two zeros, which the compiler cannot know.
    pub const ZERO: u32 = 2;
    /// A count from 0 to 3.
    pub const FEW: u32 = 4;
    /// Any number.
    pub const ANY: u32 = 5;
}

/// A way into the arena. Each that has a descriptor is at the binding with its number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Path {
    Writable,
    AlsoWritable,
    ReadOnly,
    Uniform,
    Texels,
    /// It covers the global and the workgroups' cells, and is only added to.
    Sums,
    Address,
}

impl Path {
    /// The word of the arena that it starts at.
    pub fn start(self) -> u32 {
        match self {
            Self::Writable | Self::Texels => 0,
            Self::AlsoWritable | Self::Uniform => 64,
            Self::ReadOnly => 128,
            Self::Sums => arena::GLOBAL,
            Self::Address => arena::ADDRESSED,
        }
    }
}

/// The memory of one run.
pub struct Arena {
    pub buffer: Buffer,
    /// Takes the additions of [`Path::Sums`] in programs where that overlaps nothing.
    apart: Buffer,
    pub set: DescriptorSet,
    pub pushed: [u32; PUSHED_WORDS as usize],
}

impl Arena {
    /// Random contents, with room to add to for this many workgroups.
    pub fn new(gpu: &Gpu, rng: &mut Rng, workgroups: u32) -> Result<Self> {
        let mut words: Vec<u32> = (0..arena::WORDS).map(|_| rng.u32(..)).collect();
        words[arena::FLAGS as usize..arena::OWN as usize].fill(0);
        let (buffer, apart) = (gpu.buffer(&words)?, gpu.zeroed_buffer(256)?);
        let from = |kind, path: Path| Descriptor::buffer(kind, &buffer, 4 * u64::from(path.start()), vk::WHOLE_SIZE);
        let (summed, start) = if rng.bool() { (&apart, 0) } else { (&buffer, 4 * Path::Sums.start()) };
        let summed_bytes = 4 * arena::CELLS * (1 + workgroups);
        let set = gpu.descriptors(&[
            from(DescriptorType::STORAGE_BUFFER, Path::Writable),
            from(DescriptorType::STORAGE_BUFFER, Path::AlsoWritable),
            from(DescriptorType::STORAGE_BUFFER, Path::ReadOnly),
            from(DescriptorType::UNIFORM_BUFFER, Path::Uniform),
            Descriptor::texel_buffer(DescriptorType::STORAGE_TEXEL_BUFFER, &buffer.view(Format::R32_UINT)?),
            Descriptor::buffer(DescriptorType::STORAGE_BUFFER, summed, start.into(), summed_bytes.into()),
        ])?;
        let address = buffer.address() + 4 * u64::from(Path::Address.start());
        let pushed = [address as u32, (address >> 32) as u32, 0, 0, rng.u32(0..4), rng.u32(..), 0, 0];
        Ok(Self { buffer, apart, set, pushed })
    }

    pub fn contents(&self) -> Vec<u32> {
        [self.buffer.read(), self.apart.read()].concat()
    }
}

/// The bindings of set 1. In an array, element 0 is good and element 1 is stale.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Poisoned {
    Textures,
    Texture,
    Uniforms,
    Uniform,
}

/// Partially bound descriptors whose objects have been destroyed.
pub struct Poison(pub DescriptorSet);

impl Poison {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let texture = || {
            let texels: Vec<u32> = (1..=16).map(|n| 0x0101_0101 * n).collect();
            let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT))?;
            gpu.texture(ImageInfo::new(Format::R32_UINT, 4, 4), &texels).map(|image| image.sampled(&sampler))
        };
        // The memory leaves so large a hole that later mappings do not reach its start.
        let (good, freed) = (gpu.buffer(&[7u32, 11, 13, 17])?, gpu.zeroed_buffer(64 << 20)?);
        let stale_buffer = || Descriptor::buffer(DescriptorType::UNIFORM_BUFFER, &freed, 0, 16).stale();
        let descriptors = [
            texture()?.and(texture()?.stale()),
            texture()?.stale(),
            good.uniform().and(stale_buffer()),
            stale_buffer(),
        ];
        gpu.descriptors(&descriptors).map(Self)
    }
}
