//! What the driver can do with each format.

use crate::{Format, Numeric};

bitflags::bitflags! {
    /// The uses of a format. Each stands for the Vulkan format feature of the same name.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Capabilities: u32 {
        /// Source and destination of copies, on the device and on the host.
        const TRANSFER = 1 << 0;
        /// Sampled image.
        const SAMPLED = 1 << 1;
        /// Linear filtering.
        const FILTER_LINEAR = 1 << 2;
        /// Minimum and maximum reduction.
        const FILTER_MINMAX = 1 << 3;
        /// Sampling with depth comparison.
        const DEPTH_COMPARISON = 1 << 4;
        /// Storage image, read and written with or without a declared format.
        const STORAGE = 1 << 5;
        /// Atomics on storage images and storage texel buffers.
        const ATOMIC = 1 << 6;
        /// Colour attachment.
        const COLOR_ATTACHMENT = 1 << 7;
        /// Blending.
        const BLEND = 1 << 8;
        /// Depth/stencil attachment.
        const DEPTH_STENCIL_ATTACHMENT = 1 << 9;
        /// Source of blits.
        const BLIT_SRC = 1 << 10;
        /// Destination of blits.
        const BLIT_DST = 1 << 11;
        /// Sampler YCbCr conversion with midpoint or cosited chroma, and a linear and separate chroma filter.
        /// Reconstruction is implicit, and cannot be forced.
        const YCBCR_CONVERSION = 1 << 12;
        /// Planes bound to memory one by one.
        const DISJOINT = 1 << 13;
        /// Uniform texel buffer.
        const UNIFORM_TEXEL_BUFFER = 1 << 14;
        /// Storage texel buffer, read and written with or without a declared format.
        const STORAGE_TEXEL_BUFFER = 1 << 15;
        /// Vertex attribute.
        const VERTEX_BUFFER = 1 << 16;
    }
}

impl Format {
    /// What the driver can do with the format.
    pub fn capabilities(self) -> Capabilities {
        use Capabilities as C;
        let mut sampled = C::TRANSFER | C::SAMPLED;
        sampled.set(C::FILTER_LINEAR | C::FILTER_MINMAX, !self.is_integer());
        let storage = C::STORAGE | C::STORAGE_TEXEL_BUFFER;
        let blit = C::BLIT_SRC | C::BLIT_DST;

        if self.requires_ycbcr_conversion() {
            let mut uses = (sampled - C::FILTER_MINMAX) | C::YCBCR_CONVERSION;
            uses.set(C::DISJOINT, self.is_multi_planar());
            return uses;
        }
        if self.is_compressed() {
            return sampled | C::BLIT_SRC;
        }
        if !self.is_color() {
            let mut uses = sampled | blit | C::DEPTH_STENCIL_ATTACHMENT;
            uses.set(C::DEPTH_COMPARISON, self.has_depth());
            return uses;
        }
        if self.is_64_bit() {
            return match self {
                Self::R64_UINT | Self::R64_SINT => sampled | storage | C::ATOMIC | C::UNIFORM_TEXEL_BUFFER,
                Self::R64G64_UINT | Self::R64G64_SINT => sampled | storage | C::UNIFORM_TEXEL_BUFFER,
                _ if self.block_size() > 16 => C::TRANSFER,
                _ => C::empty(),
            };
        }
        if matches!(self.numeric(), Numeric::Uscaled | Numeric::Sscaled) {
            let image = if matches!(self.block_size(), 3 | 6) { C::empty() } else { sampled | blit };
            return image | C::UNIFORM_TEXEL_BUFFER | C::VERTEX_BUFFER;
        }
        if self == Self::E5B9G9R9_UFLOAT_PACK32 {
            return sampled | C::BLIT_SRC | C::UNIFORM_TEXEL_BUFFER;
        }

        let mut uses = C::UNIFORM_TEXEL_BUFFER;
        uses.set(C::VERTEX_BUFFER, !self.is_srgb());
        if matches!(self.block_size(), 3 | 6) {
            return uses;
        }
        uses |= sampled | blit | C::COLOR_ATTACHMENT;
        let narrow = self.channels().iter().flatten().all(|channel| channel.bits < 8);
        uses.set(C::BLEND, !self.is_integer());
        uses.set(storage, !narrow && self.block_size().is_power_of_two());
        uses.set(C::ATOMIC, matches!(self, Self::R32_UINT | Self::R32_SINT | Self::R32_SFLOAT));
        uses
    }
}
