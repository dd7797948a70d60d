//! The shape of a row of the format table, and the questions that are answered from it.

use crate::Format;

/// How the bits of a channel are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    /// Unsigned, scaled to 0..=1.
    Unorm,
    /// Signed, scaled to -1..=1.
    Snorm,
    /// Unsigned, converted to float.
    Uscaled,
    /// Signed, converted to float.
    Sscaled,
    /// Unsigned integer.
    Uint,
    /// Signed integer.
    Sint,
    /// Float with five exponent bits and no sign, or a mantissa of [`Format::E5B9G9R9_UFLOAT_PACK32`].
    Ufloat,
    /// IEEE float.
    Sfloat,
    /// Like `Unorm`, with the sRGB transfer function. Alpha is never `Srgb`.
    Srgb,
}

impl Numeric {
    /// Whether shaders see an integer.
    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }

    /// Whether the bits are a two's complement number.
    #[inline]
    pub const fn is_twos_complement(self) -> bool {
        matches!(self, Self::Snorm | Self::Sscaled | Self::Sint)
    }
}

/// Where one channel lies in a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    /// Position of its lowest bit, with the texel read as one little-endian number.
    /// Only 64-bit channels cross a 32-bit boundary.
    pub offset: u32,
    /// Its width. Zero in compressed formats.
    pub bits: u32,
    /// How it is read.
    pub numeric: Numeric,
    /// The plane that holds it.
    pub plane: u8,
}

/// A part of an image that is stored on its own: colour, depth, stencil or a YCbCr plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plane {
    /// The single-plane format of its texels.
    pub format: Format,
    /// How many times narrower and shorter than the image it is.
    pub divisor: [u32; 2],
}

/// A family of block compression schemes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compression {
    /// BC1 to BC7.
    Bc,
    /// ETC2, with or without EAC alpha.
    Etc2,
    /// One or two 11-bit EAC channels.
    Eac,
    /// ASTC, low dynamic range.
    Astc,
}

/// One aspect of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aspect {
    /// Colour.
    Color,
    /// Depth.
    Depth,
    /// Stencil.
    Stencil,
    /// A plane of a multi-planar format.
    Plane(u8),
}

/// A row of the format table.
#[derive(Debug)]
pub struct FormatInfo {
    /// The name without `VK_FORMAT_`.
    pub name: &'static str,
    /// The compatibility class.
    pub class: &'static str,
    /// Bytes in a texel block. With several planes, ask each plane's format instead.
    pub block_size: u32,
    /// Width and height of a texel block.
    pub block_extent: [u32; 2],
    /// Bits in the word that the channels are packed into.
    pub packed: Option<u8>,
    /// Red, green, blue and alpha. Depth counts as red, and so does the stencil of a stencil-only format.
    pub channels: [Option<Channel>; 4],
    /// Whether it has depth.
    pub depth: bool,
    /// Whether it has stencil.
    pub stencil: bool,
    /// Its planes: itself, or depth then stencil, or the YCbCr planes.
    pub planes: &'static [Plane],
    /// Its compression scheme.
    pub compression: Option<Compression>,
    /// For YCbCr formats, how many times narrower and shorter chroma is than luma.
    pub chroma_divisor: Option<[u32; 2]>,
}

impl Format {
    /// The `VkFormat` value.
    #[inline]
    pub const fn raw(self) -> i32 {
        self as i32
    }

    /// Bytes in a texel block. With several planes, ask each plane's format instead.
    #[inline]
    pub const fn block_size(self) -> u32 {
        self.info().block_size
    }

    /// Width and height of a texel block.
    #[inline]
    pub const fn block_extent(self) -> [u32; 2] {
        self.info().block_extent
    }

    /// How many 32-bit words hold a texel block.
    #[inline]
    pub const fn words(self) -> usize {
        self.block_size().div_ceil(4) as usize
    }

    /// Red, green, blue and alpha. Depth counts as red, and so does the stencil of a stencil-only format.
    #[inline]
    pub const fn channels(self) -> &'static [Option<Channel>; 4] {
        &self.info().channels
    }

    #[inline]
    fn first_channel(self) -> &'static Channel {
        self.channels().iter().flatten().next().expect("every format has a channel")
    }

    /// The numeric type of the first channel.
    #[inline]
    pub fn numeric(self) -> Numeric {
        self.first_channel().numeric
    }

    /// Whether shaders see integers.
    #[inline]
    pub fn is_integer(self) -> bool {
        self.numeric().is_integer()
    }

    /// Whether the colour channels are sRGB-encoded.
    #[inline]
    pub fn is_srgb(self) -> bool {
        self.numeric() == Numeric::Srgb
    }

    /// Whether the channels have 64 bits.
    #[inline]
    pub fn is_64_bit(self) -> bool {
        self.first_channel().bits == 64
    }

    /// Whether it has depth.
    #[inline]
    pub const fn has_depth(self) -> bool {
        self.info().depth
    }

    /// Whether it has stencil.
    #[inline]
    pub const fn has_stencil(self) -> bool {
        self.info().stencil
    }

    /// Whether it has neither depth nor stencil.
    #[inline]
    pub const fn is_color(self) -> bool {
        !self.has_depth() && !self.has_stencil()
    }

    /// Whether it is block-compressed.
    #[inline]
    pub const fn is_compressed(self) -> bool {
        self.info().compression.is_some()
    }

    /// Whether it is a YCbCr format with two or three planes.
    #[inline]
    pub const fn is_multi_planar(self) -> bool {
        self.is_color() && self.planes().len() > 1
    }

    /// Whether sampling it takes a sampler YCbCr conversion.
    #[inline]
    pub const fn requires_ycbcr_conversion(self) -> bool {
        self.info().chroma_divisor.is_some()
    }

    /// Whether both are in one compatibility class.
    #[inline]
    pub fn is_compatible_with(self, other: Self) -> bool {
        self.info().class == other.info().class
    }

    /// Its planes: itself, or depth then stencil, or the YCbCr planes.
    #[inline]
    pub const fn planes(self) -> &'static [Plane] {
        self.info().planes
    }

    /// The index of the plane that holds an aspect.
    #[inline]
    pub const fn plane_index(self, aspect: Aspect) -> usize {
        match aspect {
            Aspect::Color | Aspect::Depth => 0,
            Aspect::Stencil => self.planes().len() - 1,
            Aspect::Plane(index) => index as usize,
        }
    }

    /// The single-plane format in which an aspect is stored, in images and in buffer copies alike.
    #[inline]
    pub const fn aspect_format(self, aspect: Aspect) -> Self {
        self.planes()[self.plane_index(aspect)].format
    }

    /// The format of the texels that a compressed format's blocks decode to.
    #[inline]
    pub fn decoded(self) -> Option<Self> {
        self.info().compression?;
        Some(match self {
            Self::BC4_UNORM_BLOCK | Self::EAC_R11_UNORM_BLOCK => Self::R16_UNORM,
            Self::BC4_SNORM_BLOCK | Self::EAC_R11_SNORM_BLOCK => Self::R16_SNORM,
            Self::BC5_UNORM_BLOCK | Self::EAC_R11G11_UNORM_BLOCK => Self::R16G16_UNORM,
            Self::BC5_SNORM_BLOCK | Self::EAC_R11G11_SNORM_BLOCK => Self::R16G16_SNORM,
            Self::BC6H_UFLOAT_BLOCK | Self::BC6H_SFLOAT_BLOCK => Self::R16G16B16A16_SFLOAT,
            _ if self.is_srgb() => Self::R8G8B8A8_SRGB,
            // Vulkan's decode mode for linear ASTC is `decode_float16`.
            _ if self.info().compression == Some(Compression::Astc) => Self::R16G16B16A16_SFLOAT,
            _ => Self::R8G8B8A8_UNORM,
        })
    }

    /// Whether both are compressed formats that decode each block to the same bytes.
    pub fn decodes_like(self, other: Self) -> bool {
        let bytes = |format: Format| match format.decoded() {
            Some(Self::R8G8B8A8_SRGB) => Some(Self::R8G8B8A8_UNORM),
            decoded => decoded,
        };
        // The two signs of BC6H share a decoded format, and nothing else.
        let same_bytes = self.is_srgb() != other.is_srgb() && bytes(self) == bytes(other);
        self.is_compressed() && self.is_compatible_with(other) && (self == other || same_bytes)
    }
}
