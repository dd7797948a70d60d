//! Shaders with the routines that have been compiled from them.
//!
//! A shader has one routine for each value of the little state that is compiled in. Pipelines compile theirs at
//! creation. Dynamic state may call for another while a draw is recorded.

use std::sync::{Arc, OnceLock};

use swrast_format::{Format, Numeric};
use swrast_settings::Optimization;
use swrast_stages::Components;
use swrast_stages::compute::{self, ComputeInfo};
use swrast_stages::fragment::{self, FragmentInfo, FragmentKey};
use swrast_stages::pre_raster::{self, StageInfo, StageKey};
use swrast_state::shader::{Shader, Stage};
use swrast_state::vertex::VertexAttribute;

use super::creation::{Compilation, routine_key};
use super::state::Frequency;
use crate::abi::*;
use crate::device::deferred::{Deferred, Job};

pub(crate) type ComputeRoutine = Deferred<ComputeInfo>;

/// A list that only grows, so that it is read without a lock.
struct Variants<K, I>(OnceLock<Box<Variant<K, I>>>);

struct Variant<K, I> {
    key: K,
    routine: Arc<Deferred<I>>,
    next: Variants<K, I>,
}

impl<K, I> Variants<K, I> {
    fn find(&self, matches: impl Fn(&K) -> bool) -> Option<&Deferred<I>> {
        let mut variants = std::iter::successors(self.0.get(), |variant| variant.next.0.get());
        variants.find(|variant| matches(&variant.key)).map(|variant| &*variant.routine)
    }

    fn push(&self, key: K, routine: Arc<Deferred<I>>) -> &Deferred<I> {
        let mut unplaced = Some(Box::new(Variant { key, routine, next: Self(OnceLock::new()) }));
        let mut link = self;
        loop {
            let variant = link.0.get_or_init(|| unplaced.take().expect("the loop ends when it is placed"));
            if unplaced.is_none() {
                return &variant.routine;
            }
            link = &variant.next;
        }
    }
}

/// A vertex, tessellation or geometry shader.
pub(crate) struct PreRasterProgram {
    pub shader: Shader,
    /// The outputs that the next stage may read. Whoever creates the program settles them, before it has a routine.
    wanted: OnceLock<Components>,
    variants: Variants<Vec<VertexAttribute>, StageInfo>,
}

impl PreRasterProgram {
    pub fn new(shader: Shader) -> Self {
        Self { shader, wanted: OnceLock::new(), variants: Variants(OnceLock::new()) }
    }

    /// Says what the next stage reads. Only the first call counts, so a library's program stays as its library made it.
    pub fn link(&self, wanted: Components) {
        self.wanted.get_or_init(|| if Optimization::Trimming.is_enabled() { wanted } else { Components::ALL });
    }

    /// The routine for these vertex attributes, which only a vertex shader looks at.
    pub fn routine(&self, attributes: &[VertexAttribute], compilation: &Compilation) -> Result<&Deferred<StageInfo>> {
        let attributes = if self.shader.stage == Stage::Vertex { attributes } else { &[] };
        if let Some(routine) = self.variants.find(|found| found == attributes) {
            return Ok(routine);
        }
        let key = |wanted| StageKey { attributes: attributes.to_vec(), wanted };
        let (trimmed, whole) = (key(*self.wanted.get_or_init(|| Components::ALL)), key(Components::ALL));
        let is_admitted = compilation.device.trimmings.admit(trimmed.wanted, || routine_key(&self.shader, &whole))?;
        let (preferred, other) = if is_admitted { (trimmed, whole) } else { (whole, trimmed) };

        let routine = |key| compilation.routine(&self.shader, key, || pre_raster::build(&self.shader, key));
        let routine = match routine(&preferred) {
            // The run that filled the cache may have created its pipelines in another order.
            Err(error) if error.code == vk::Result::PIPELINE_COMPILE_REQUIRED => routine(&other)?,
            outcome => outcome?,
        };
        Ok(self.variants.push(preferred.attributes, routine))
    }

    /// The same, if there is one already.
    pub(super) fn existing_routine(&self, attributes: &[VertexAttribute]) -> Option<&dyn Job> {
        Some(self.variants.find(|found| self.shader.stage != Stage::Vertex || found == attributes)?)
    }

    /// Finds the errors of a vertex shader, which cannot be compiled before its attributes are known.
    pub fn check(&self, compilation: &Compilation) -> Result<()> {
        compilation.check(&self.shader, || pre_raster::build(&self.shader, &StageKey::default()).map(drop))
    }
}

pub(crate) struct FragmentProgram {
    pub shader: Shader,
    normalized_colors: bool,
    variants: Variants<FragmentKey, FragmentInfo>,
}

impl FragmentProgram {
    /// `colors` are the formats of its attachments, if its pipeline knows them.
    pub fn new(shader: Shader, colors: &[Option<Format>]) -> Self {
        let mut numerics = colors.iter().flatten().map(|format| format.numeric()).peekable();
        let normalized_colors = numerics.peek().is_some()
            && numerics.all(|numeric| matches!(numeric, Numeric::Unorm | Numeric::Snorm | Numeric::Srgb));
        Self { shader, normalized_colors, variants: Variants(OnceLock::new()) }
    }

    /// The routine that was compiled when the program was made.
    pub(super) fn first_routine(&self) -> Option<&dyn Job> {
        Some(self.variants.find(|_| true)?)
    }

    pub fn routine(&self, frequency: Frequency, compilation: &Compilation) -> Result<&Deferred<FragmentInfo>> {
        let (sample_shading, coarse) = (frequency == Frequency::Sample, frequency == Frequency::Coarse);
        let key = FragmentKey { sample_shading, coarse, normalized_colors: self.normalized_colors };
        if let Some(routine) = self.variants.find(|found| *found == key) {
            return Ok(routine);
        }
        let routine = compilation.routine(&self.shader, &key, || fragment::build(&self.shader, &key))?;
        Ok(self.variants.push(key, routine))
    }
}

/// The only routine of a compute shader.
pub(crate) fn compute_routine(shader: &Shader, compilation: &Compilation) -> Result<Arc<ComputeRoutine>> {
    compilation.routine(shader, &(), || compute::build(shader))
}
