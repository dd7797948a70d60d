//! Shaders with the routines that have been compiled from them.
//!
//! A shader has one routine for each value of the little state that is compiled in. Pipelines compile theirs at
//! creation. Dynamic state may call for another while a draw is recorded.

use std::sync::{Arc, OnceLock};

use swrast_format::{Format, Numeric};
use swrast_stages::compute::{self, ComputeInfo};
use swrast_stages::fragment::{self, FragmentInfo, FragmentKey};
use swrast_stages::pre_raster::{self, StageInfo, StageKey};
use swrast_state::shader::{Shader, Stage};
use swrast_state::vertex::VertexAttribute;

use super::creation::Compilation;
use crate::abi::*;
use crate::device::deferred::Deferred;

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
    /// The output locations that the next stage may read.
    used_locations: u32,
    variants: Variants<StageKey, StageInfo>,
}

impl PreRasterProgram {
    pub fn new(shader: Shader, has_consumer: bool) -> Self {
        Self { shader, used_locations: if has_consumer { !0 } else { 0 }, variants: Variants(OnceLock::new()) }
    }

    /// The routine for these vertex attributes, which only a vertex shader looks at.
    pub fn routine(&self, attributes: &[VertexAttribute], compilation: &Compilation) -> Result<&Deferred<StageInfo>> {
        let attributes = if self.shader.stage == Stage::Vertex { attributes } else { &[] };
        if let Some(routine) = self.variants.find(|key| key.attributes == attributes) {
            return Ok(routine);
        }
        let key = StageKey { attributes: attributes.to_vec(), used_locations: self.used_locations };
        let routine = compilation.routine(&self.shader, &key, || pre_raster::build(&self.shader, &key))?;
        Ok(self.variants.push(key, routine))
    }

    /// Does what can be done before the vertex attributes are known: compiles, or at least finds errors.
    pub fn prepare(&self, compilation: &Compilation) -> Result<()> {
        if self.shader.stage != Stage::Vertex {
            return self.routine(&[], compilation).map(drop);
        }
        let key = StageKey { attributes: Vec::new(), used_locations: self.used_locations };
        compilation.check(&self.shader, || pre_raster::build(&self.shader, &key).map(drop))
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

    pub fn routine(&self, sample_shading: bool, compilation: &Compilation) -> Result<&Deferred<FragmentInfo>> {
        let key = FragmentKey { sample_shading, normalized_colors: self.normalized_colors };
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
