//! Surfaces without a window.

use std::sync::Arc;

use crate::{Backend, Error, Extent, Frame, Pacing, Sequencing, Surface, Target};

struct Headless;

impl Surface {
    /// A surface that shows nothing. Its frames can still be captured.
    pub fn headless() -> Self {
        Self(Arc::new(Headless))
    }
}

impl Target for Headless {
    fn extent(&self) -> Result<Option<Extent>, Error> {
        Ok(None)
    }

    fn has_alpha(&self) -> Result<bool, Error> {
        Ok(true)
    }

    fn sequencing(&self) -> Sequencing {
        let settings = swrast_settings::get();
        if settings.capture.is_none() && settings.frames.is_none() { Sequencing::Free } else { Sequencing::Visible }
    }

    fn presenter(self: Arc<Self>, _: Extent) -> Result<Box<dyn Backend>, Error> {
        Ok(Box::new(Headless))
    }
}

impl Backend for Headless {
    fn present(&mut self, _: &Frame, _: Pacing) -> Result<(), Error> {
        Ok(())
    }
}
