//! The format table: what the registry says about each format, what the driver can do with it, and how its texels
//! convert.
#![forbid(unsafe_code)]

mod capabilities;
pub mod codec;
mod facts;

pub use capabilities::Capabilities;
pub use facts::{Aspect, Channel, Compression, FormatInfo, Numeric, Plane};

include!(concat!(env!("OUT_DIR"), "/formats.rs"));

impl serde::Serialize for Format {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i32(self.raw())
    }
}

impl<'de> serde::Deserialize<'de> for Format {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_raw(i32::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("unknown format"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placement(format: Format) -> [Option<(u32, u32)>; 4] {
        format.channels().map(|channel| channel.map(|channel| (channel.offset, channel.bits)))
    }

    #[test]
    fn raw_values_are_vulkans() {
        assert_eq!(Format::from_raw(0), None);
        assert_eq!(Format::from_raw(44), Some(Format::B8G8R8A8_UNORM));
        assert_eq!(Format::from_raw(1_000_156_003), Some(Format::G8_B8R8_2PLANE_420_UNORM));
        assert_eq!(Format::from_raw(1_000_470_001), Some(Format::A8_UNORM));
    }

    #[test]
    fn bytes_count_up_and_packed_words_count_down() {
        assert_eq!(placement(Format::B8G8R8A8_UNORM), [(16, 8), (8, 8), (0, 8), (24, 8)].map(Some));
        assert_eq!(placement(Format::A1R5G5B5_UNORM_PACK16), [(10, 5), (5, 5), (0, 5), (15, 1)].map(Some));
        assert_eq!(placement(Format::R12X4G12X4_UNORM_2PACK16), [Some((4, 12)), Some((20, 12)), None, None]);
        assert_eq!(placement(Format::X8_D24_UNORM_PACK32), [Some((0, 24)), None, None, None]);
    }

    #[test]
    fn scaled_formats_are_read_like_floats_and_a_two_bit_signed_integer_is_stored() {
        let read = Capabilities::SAMPLED | Capabilities::FILTER_LINEAR | Capabilities::UNIFORM_TEXEL_BUFFER;
        assert!(Format::R8G8B8A8_USCALED.capabilities().contains(read | Capabilities::VERTEX_BUFFER));
        assert!(!Format::R16G16B16_SSCALED.capabilities().contains(Capabilities::SAMPLED));
        assert!(Format::A2B10G10R10_SINT_PACK32.capabilities().contains(Capabilities::STORAGE));
    }

    #[test]
    fn depth_and_stencil_are_planes_of_their_own() {
        assert_eq!(Format::D32_SFLOAT_S8_UINT.aspect_format(Aspect::Depth), Format::D32_SFLOAT);
        assert_eq!(Format::D32_SFLOAT_S8_UINT.aspect_format(Aspect::Stencil), Format::S8_UINT);
        assert_eq!(Format::S8_UINT.plane_index(Aspect::Stencil), 0);
    }
}
