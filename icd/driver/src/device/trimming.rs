//! Limits how often one shader is compiled for the sake of dropping outputs.
//!
//! A program may pair one vertex shader with hundreds of fragment shaders. If those read different inputs, a routine
//! for each pair would double the time that it spends compiling. So only the first few sets of outputs get routines of
//! their own, and later ones share the routine that keeps everything. The next stage takes the layout as data, and
//! works with either.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use swrast_jit::Key;
use swrast_platform::Mutex;
use swrast_stages::Components;

/// The sets of outputs that one shader is compiled for, besides none and all.
const MAX_SETS: usize = 3;
/// The shaders that are remembered. Forgetting them only allows each some more routines.
const MAX_SHADERS: usize = 4096;

/// For each shader that a device has seen, the sets of outputs that it has routines for.
#[derive(Default)]
pub(crate) struct Trimmings(Mutex<FxHashMap<Key, SmallVec<[Components; MAX_SETS]>>>);

impl Trimmings {
    /// Whether a shader gets a routine for just the `wanted` outputs. `shader` gives the key of its untrimmed routine.
    pub fn admit<E>(&self, wanted: Components, shader: impl FnOnce() -> Result<Key, E>) -> Result<bool, E> {
        // Depth passes gain the most, and share one routine however many there are.
        if wanted == Components::NONE || wanted == Components::ALL {
            return Ok(true);
        }
        let key = shader()?;
        let mut shaders = self.0.lock();
        if shaders.len() >= MAX_SHADERS && !shaders.contains_key(&key) {
            shaders.clear();
        }
        let sets = shaders.entry(key).or_default();
        if sets.len() < MAX_SETS && !sets.contains(&wanted) {
            sets.push(wanted);
        }
        Ok(sets.contains(&wanted))
    }
}
