//! A finished frame, and its conversion to the pixel layouts of window systems.

/// A size in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// Pixels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
}

/// The order of a pixel's four bytes in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelOrder {
    /// Blue first.
    Bgra,
    /// Red first.
    Rgba,
}

/// What a frame's alpha channel means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alpha {
    /// Nothing: the frame covers what is behind it.
    Opaque,
    /// Coverage, by which the colour has already been multiplied.
    PreMultiplied,
}

/// The pixels of a presented image, 8 bits to a channel.
pub struct Frame<'a> {
    /// The rows, top first.
    pub pixels: &'a [u8],
    /// Bytes from one row to the next.
    pub row_pitch: usize,
    /// The size.
    pub extent: Extent,
    /// The order of the channels.
    pub order: ChannelOrder,
    /// The meaning of alpha.
    pub alpha: Alpha,
}

/// Where the channels lie in a window system's little-endian pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PixelLayout {
    /// Bytes in a pixel, at most 4.
    pub bytes: usize,
    /// The bits of red, green, blue and alpha.
    pub masks: [u32; 4],
}

impl PixelLayout {
    pub const XRGB: Self = Self { bytes: 4, masks: [0xff_0000, 0xff00, 0xff, 0] };
    pub const ARGB: Self = Self { bytes: 4, masks: [0xff_0000, 0xff00, 0xff, 0xff00_0000] };

    #[cfg(target_os = "linux")]
    pub fn has_alpha(self) -> bool {
        self.masks[3] != 0
    }

    /// Bytes from one row to the next: all window systems pad rows to 32 bits.
    pub fn row_pitch(self, width: u32) -> usize {
        (width as usize * self.bytes).next_multiple_of(4)
    }

    fn pack(self, rgba: [u8; 4]) -> u32 {
        let fields = self.masks.into_iter().zip(rgba).filter(|&(mask, _)| mask != 0);
        fields.fold(0, |pixel, (mask, value)| {
            let shift = mask.trailing_zeros();
            pixel | (((u32::from(value) * (mask >> shift) + 127) / 255) << shift)
        })
    }
}

impl Frame<'_> {
    pub(crate) fn rows(&self) -> impl Iterator<Item = &[[u8; 4]]> {
        let rows = self.pixels.chunks(self.row_pitch).take(self.extent.height as usize);
        rows.map(|row| &row.as_chunks().0[..self.extent.width as usize])
    }

    /// One of this frame's pixels as red, green, blue and effective alpha.
    pub(crate) fn rgba(&self, [first, green, third, alpha]: [u8; 4]) -> [u8; 4] {
        let alpha = if self.alpha == Alpha::Opaque { u8::MAX } else { alpha };
        match self.order {
            ChannelOrder::Bgra => [third, green, first, alpha],
            ChannelOrder::Rgba => [first, green, third, alpha],
        }
    }

    /// Writes the frame to `target` in another layout.
    pub(crate) fn convert(&self, layout: PixelLayout, target: &mut [u8]) {
        let opaque = if self.alpha == Alpha::Opaque { 0xff00_0000 } else { 0 };
        for (source, target) in self.rows().zip(target.chunks_exact_mut(layout.row_pitch(self.extent.width))) {
            match (layout, self.order) {
                (PixelLayout::XRGB, ChannelOrder::Bgra) => target.copy_from_slice(source.as_flattened()),
                (PixelLayout::ARGB, ChannelOrder::Bgra) => map_row(source, target, |pixel| pixel | opaque),
                (PixelLayout::XRGB | PixelLayout::ARGB, ChannelOrder::Rgba) => map_row(source, target, |pixel| {
                    (pixel & 0xff00_ff00) | (pixel & 0x00ff_00ff).rotate_left(16) | opaque
                }),
                _ => {
                    for (&pixel, target) in source.iter().zip(target.chunks_exact_mut(layout.bytes)) {
                        target.copy_from_slice(&layout.pack(self.rgba(pixel)).to_le_bytes()[..layout.bytes]);
                    }
                }
            }
        }
    }
}

fn map_row(source: &[[u8; 4]], target: &mut [u8], map: impl Fn(u32) -> u32) {
    for (source, target) in source.iter().zip(target.as_chunks_mut().0) {
        *target = map(u32::from_le_bytes(*source)).to_le_bytes();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn converted(order: ChannelOrder, alpha: Alpha, layout: PixelLayout) -> Vec<u8> {
        let pixels = [255, 128, 0, 7, 9, 9, 9, 9, 1, 2, 3, 4];
        let frame = Frame { pixels: &pixels, row_pitch: 8, extent: Extent { width: 1, height: 2 }, order, alpha };
        let mut target = vec![0; 8];
        frame.convert(layout, &mut target);
        target
    }

    #[test]
    fn row_padding_is_dropped() {
        assert_eq!(converted(ChannelOrder::Bgra, Alpha::Opaque, PixelLayout::XRGB), [255, 128, 0, 7, 1, 2, 3, 4]);
    }

    #[test]
    fn red_first_frames_are_swapped() {
        let pixels = converted(ChannelOrder::Rgba, Alpha::PreMultiplied, PixelLayout::ARGB);
        assert_eq!(pixels, [0, 128, 255, 7, 3, 2, 1, 4]);
    }

    #[test]
    fn opaque_frames_hide_their_alpha_from_a_compositor() {
        assert_eq!(converted(ChannelOrder::Bgra, Alpha::Opaque, PixelLayout::ARGB), [255, 128, 0, 255, 1, 2, 3, 255]);
    }

    #[test]
    fn sixteen_bit_visuals_get_rounded_channels() {
        let layout = PixelLayout { bytes: 2, masks: [0xf800, 0x07e0, 0x001f, 0] };
        assert_eq!(converted(ChannelOrder::Rgba, Alpha::Opaque, layout)[..2], (31u16 << 11 | 32 << 5).to_le_bytes());
    }
}
