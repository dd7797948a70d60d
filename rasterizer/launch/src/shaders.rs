//! Finds the shaders that a shader binding table names.
//!
//! The table is the application's memory, so a handle holds names and no addresses. A name that the pipeline does not
//! know, or that is of another stage, counts as no shader. So does a record that lies outside its table.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use swrast_jit::Routine;
use swrast_stages::rays::RayInfo;
use swrast_state::ray_pipeline::{HANDLE_SIZE, Span};
use swrast_state::ray_query::RayFlags;
use swrast_state::shader::Stage;

/// Stands for a shader in every pipeline that has it, and in every run. Zero stands for none.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
pub struct ShaderName(pub u64);

/// The handle of a shader group.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Group {
    /// A ray generation, miss or callable shader.
    pub general: ShaderName,
    /// The closest-hit shader.
    pub closest_hit: ShaderName,
    /// The any-hit shader.
    pub any_hit: ShaderName,
    /// The intersection shader.
    pub intersection: ShaderName,
}

const _: () = assert!(size_of::<Group>() == HANDLE_SIZE as usize);

/// A shader's position in its [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ShaderIndex(u32);

pub(crate) struct Shader {
    pub stage: Stage,
    pub routine: Arc<Routine<RayInfo>>,
}

/// The compiled shaders of a pipeline.
pub struct Program {
    shaders: Vec<Shader>,
    indices: FxHashMap<ShaderName, (ShaderIndex, Stage)>,
    /// What the pipeline adds to the flags of each ray.
    pub(crate) flags: RayFlags,
    pub(crate) max_recursion: u32,
}

impl Program {
    /// A program with no shaders yet.
    pub fn new(flags: RayFlags, max_recursion: u32) -> Self {
        Self { shaders: Vec::new(), indices: FxHashMap::default(), flags, max_recursion }
    }

    /// Adds a shader, unless there is one of that name.
    pub fn add(&mut self, name: ShaderName, stage: Stage, routine: Arc<Routine<RayInfo>>) {
        self.indices.entry(name).or_insert_with(|| {
            self.shaders.push(Shader { stage, routine });
            (ShaderIndex(self.shaders.len() as u32 - 1), stage)
        });
    }

    #[inline]
    pub(crate) fn find(&self, name: ShaderName, stage: Stage) -> Option<ShaderIndex> {
        self.indices.get(&name).filter(|found| found.1 == stage).map(|found| found.0)
    }

    pub(crate) fn shader(&self, index: ShaderIndex) -> &Shader {
        &self.shaders[index.0 as usize]
    }
}

/// The records of one kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Region {
    /// The address of the first, or 0.
    pub address: u64,
    /// The bytes from one to the next.
    pub stride: u64,
    /// The bytes of all.
    pub size: u64,
}

impl Region {
    /// As much as shaders can reach.
    pub(crate) fn span(self) -> Span {
        let size = if self.address == 0 { 0 } else { self.size.try_into().unwrap_or(u32::MAX) };
        Span { address: self.address, size }
    }

    /// The handle of a record, and the offset of its data.
    ///
    /// # Safety
    /// The memory exists.
    #[inline]
    pub(crate) unsafe fn record(self, index: u32) -> (Group, u32) {
        let start = self.stride.saturating_mul(index.into());
        let end = start.saturating_add(HANDLE_SIZE.into());
        if end > self.span().size.into() {
            return Default::default();
        }
        // SAFETY: the handle lies within the region, and any bits are one.
        (unsafe { (self.address.wrapping_add(start) as *const Group).read_unaligned() }, end as u32)
    }
}

/// The shader binding table.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tables {
    /// The record of the ray generation shader.
    pub generation: Region,
    /// Those of miss shaders.
    pub miss: Region,
    /// Those of hit groups.
    pub hit: Region,
    /// Those of callable shaders.
    pub callable: Region,
}

impl Tables {
    pub(crate) fn of(&self, stage: Stage) -> Region {
        match stage {
            Stage::RayGeneration => self.generation,
            Stage::Miss => self.miss,
            Stage::Callable => self.callable,
            _ => self.hit,
        }
    }
}
