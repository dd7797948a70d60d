//! Shows frames in a `CAMetalLayer`, as the contents of a sublayer. That takes no Metal device, so it needs no GPU.
//!
//! Unlike a view, a layer may be changed from any thread, and a commit does not wait for the main one.

mod frameworks;

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use frameworks::{Frameworks, Id, Owned, Selector, send};

use crate::frame::PixelLayout;
use crate::{Backend, Error, Extent, Frame, Pacing, Sequencing, Surface, Target};

const LAYOUT: PixelLayout = PixelLayout::ARGB;
/// [`LAYOUT`] to Core Graphics: `kCGImageAlphaPremultipliedFirst | kCGBitmapByteOrder32Little`.
const BITMAP_INFO: u32 = 2 | 2 << 12;
/// `kCALayerWidthSizable | kCALayerHeightSizable`
const FOLLOWS_ITS_PARENT: u32 = 1 << 1 | 1 << 4;

/// A `CGRect`, in points.
#[derive(Clone, Copy)]
#[repr(C)]
struct Rectangle {
    origin: [f64; 2],
    size: [f64; 2],
}

/// The application's layer, and ours inside it.
struct Layers {
    frameworks: &'static Frameworks,
    parent: Owned,
    picture: Owned,
    srgb: Owned,
}

impl Surface {
    /// A Metal layer.
    ///
    /// # Safety
    /// `layer` is null or a `CAMetalLayer`.
    pub unsafe fn metal(layer: *mut c_void) -> Result<Self, Error> {
        if layer.is_null() {
            return Err(Error::lost("the layer is null"));
        }
        let frameworks = Frameworks::get()?;
        // SAFETY: the layer is alive, and the methods are `CALayer`'s. Layers and colour spaces are safe on any thread.
        let layers = frameworks.transaction(|| unsafe {
            let srgb = frameworks.own((frameworks.new_color_space)(*frameworks.srgb_name as Id))?;
            let parent = frameworks.own((frameworks.retain)(layer))?;
            let picture = frameworks.own(send!(frameworks, frameworks.class(c"CALayer"), c"new"; Id))?;
            send!(frameworks, picture.id(), c"setAutoresizingMask:", FOLLOWS_ITS_PARENT => u32);
            // At the bottom, it leaves the application's own sublayers in view.
            send!(frameworks, layer, c"insertSublayer:atIndex:", picture.id() => Id, 0 => u32);
            Ok::<_, Error>(Layers { frameworks, parent, picture, srgb })
        })?;
        Ok(Self(Arc::new(layers)))
    }
}

impl Layers {
    fn bounds(&self) -> Rectangle {
        // SAFETY: the layer is held, and this is its method.
        unsafe { send!(self.frameworks, self.parent.id(), c"bounds"; Rectangle) }
    }

    /// A `CGImage` with a copy of rows of pixels in [`LAYOUT`].
    fn image(&self, pixels: &[u8], extent: Extent) -> Result<Owned, Error> {
        let (width, height, pitch) = (extent.width as usize, extent.height as usize, LAYOUT.row_pitch(extent.width));
        assert_eq!(pixels.len(), pitch * height);
        let frameworks = self.frameworks;
        // SAFETY: the data has the size that the image is told. Each object holds the one before it, and none can change.
        unsafe {
            let data = frameworks.own((frameworks.new_data)(null_mut(), pixels.as_ptr(), pixels.len() as isize))?;
            let provider = frameworks.own((frameworks.new_provider)(data.id()))?;
            let (space, provider) = (self.srgb.id(), provider.id());
            frameworks.own((frameworks.new_image)(
                width,
                height,
                8,
                32,
                pitch,
                space,
                BITMAP_INFO,
                provider,
                null(),
                false,
                0,
            ))
        }
    }

    fn show(&self, image: &Owned) {
        let frameworks = self.frameworks;
        // SAFETY: the objects are held, and the methods are theirs. The layer takes its own reference to the image.
        unsafe {
            frameworks.transaction(|| {
                send!(frameworks, self.picture.id(), c"setFrame:", self.bounds() => Rectangle);
                send!(frameworks, self.picture.id(), c"setContents:", image.id() => Id);
            });
            // The queue's thread has no run loop, which would end an implicit transaction around ours.
            send!(frameworks, frameworks.class(c"CATransaction"), c"flush");
        }
    }
}

impl Drop for Layers {
    fn drop(&mut self) {
        // SAFETY: the layer is still held, and this is its method.
        self.frameworks.transaction(|| unsafe { send!(self.frameworks, self.picture.id(), c"removeFromSuperlayer") });
    }
}

impl Target for Layers {
    /// A layer that has not been laid out has no size, and leaves it to the frames.
    fn extent(&self) -> Result<Option<Extent>, Error> {
        let [width, height] = self.frameworks.transaction(|| {
            // SAFETY: the layer is held, and this is its method.
            let pixels_per_point = unsafe { send!(self.frameworks, self.parent.id(), c"contentsScale"; f64) };
            self.bounds().size.map(|points| (points * pixels_per_point).round_ties_even() as u32)
        });
        Ok((width > 0 && height > 0).then_some(Extent { width, height }))
    }

    /// Whether anything shows through depends on the application's own layer and window.
    fn has_alpha(&self) -> Result<bool, Error> {
        Ok(false)
    }

    fn sequencing(&self) -> Sequencing {
        Sequencing::Visible
    }

    fn presenter(self: Arc<Self>, extent: Extent) -> Result<Box<dyn Backend>, Error> {
        let staging = vec![0; LAYOUT.row_pitch(extent.width) * extent.height as usize];
        Ok(Box::new(Presenter { layers: self, staging }))
    }
}

struct Presenter {
    layers: Arc<Layers>,
    staging: Vec<u8>,
}

impl Backend for Presenter {
    fn present(&mut self, frame: &Frame, _: Pacing) -> Result<(), Error> {
        frame.convert(LAYOUT, &mut self.staging);
        self.layers.show(&self.layers.image(&self.staging, frame.extent)?);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Alpha, ChannelOrder};

    #[link(name = "CoreGraphics", kind = "framework")]
    unsafe extern "C" {
        fn CGBitmapContextCreate(data: *mut u8, _: usize, _: usize, bits: usize, pitch: usize, space: Id, _: u32)
        -> Id;
    }

    #[test]
    fn a_layer_gives_its_size_in_pixels_and_shows_the_frame() -> Result<(), Error> {
        /// `kCGImageAlphaPremultipliedLast`, which is red first in memory.
        const RGBA: u32 = 1;
        let frameworks = Frameworks::get()?;
        let (extent, mut shown) = (Extent { width: 4, height: 2 }, [0; 8]);
        let pixels = [200, 100, 50, 0].repeat(8);
        let frame = Frame { pixels: &pixels, row_pitch: 16, extent, order: ChannelOrder::Rgba, alpha: Alpha::Opaque };
        // SAFETY: the methods are the layer's, and the context has the size of its memory, which outlives it.
        unsafe {
            let layer = frameworks.own(send!(frameworks, frameworks.class(c"CAMetalLayer"), c"new"; Id))?;
            let surface = Surface::metal(layer.id())?;
            assert_eq!(surface.extent()?, None);

            let bounds = Rectangle { origin: [0.0; 2], size: [2.0, 1.0] };
            send!(frameworks, layer.id(), c"setBounds:", bounds => Rectangle);
            send!(frameworks, layer.id(), c"setContentsScale:", 2.0 => f64);
            assert_eq!(surface.extent()?, Some(extent));

            surface.presenter(extent)?.present(&frame, Pacing::Fifo)?;
            let picture = send!(frameworks, send!(frameworks, layer.id(), c"sublayers"; Id), c"firstObject"; Id);
            let srgb = frameworks.own((frameworks.new_color_space)(*frameworks.srgb_name as Id))?;
            let context = frameworks.own(CGBitmapContextCreate(shown.as_mut_ptr(), 2, 1, 8, 8, srgb.id(), RGBA))?;
            send!(frameworks, picture, c"renderInContext:", context.id() => Id);
        }
        assert_eq!(shown[..], [200, 100, 50, 255].repeat(2));
        Ok(())
    }
}
