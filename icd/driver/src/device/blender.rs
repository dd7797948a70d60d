//! The blend routines of a device.

use rustc_hash::FxHashMap;
use swrast_jit::Compiler;
use swrast_platform::Mutex;
use swrast_render::Blender;
use swrast_state::blend::BlendKey;

use crate::abi::*;

/// Programs use few combinations of format and blend state, and the routines are tiny, so they last as long as the
/// device does.
#[derive(Default)]
pub(crate) struct Blenders(Mutex<FxHashMap<BlendKey, Box<Blender>>>);

impl Blenders {
    pub fn get(&self, compiler: &Compiler, key: BlendKey) -> Result<&Blender> {
        let known = self.0.lock().get(&key).map(|blender| &raw const **blender);
        let blender = match known {
            Some(blender) => blender,
            None => {
                let blender = Box::new(Blender::new(compiler, key)?);
                &raw const **self.0.lock().entry(key).or_insert(blender)
            }
        };
        // SAFETY: a box is neither replaced nor removed while the map lives.
        Ok(unsafe { &*blender })
    }
}
