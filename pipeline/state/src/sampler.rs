//! Sampler state, and the record of it that sampling routines read.

use serde::{Deserialize, Serialize};

use crate::depth_stencil::CompareOp;
use crate::image::Swizzle;

/// `maxSamplerLodBias`.
pub const MAX_LOD_BIAS: f32 = 16.0;
/// `maxSamplerAnisotropy`.
pub const MAX_ANISOTROPY: f32 = 16.0;
/// `subTexelPrecisionBits`.
pub const SUB_TEXEL_PRECISION_BITS: u32 = 8;
/// `mipmapPrecisionBits`.
pub const MIPMAP_PRECISION_BITS: u32 = 8;

/// A filter within a level, between levels or for chroma.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Filter {
    /// The nearest texel or level.
    Nearest,
    /// A weighted average of the two nearest along each axis.
    Linear,
}

/// What a coordinate outside the image means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u8)]
pub enum AddressMode {
    /// The image repeats.
    Repeat,
    /// The image repeats, mirrored every other time.
    MirroredRepeat,
    /// The edge texels go on for ever.
    ClampToEdge,
    /// The border colour.
    ClampToBorder,
    /// Mirrored about zero, then clamped.
    MirrorClampToEdge,
}

/// How the texels under a filter are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Reduction {
    /// By their weights.
    WeightedAverage,
    /// The least of those with a weight.
    Min,
    /// The greatest of those with a weight.
    Max,
}

/// The colour model of a YCbCr conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum YcbcrModel {
    /// Neither range expansion nor conversion.
    RgbIdentity,
    /// Range expansion only.
    YcbcrIdentity,
    /// ITU-R BT.709.
    Ycbcr709,
    /// ITU-R BT.601.
    Ycbcr601,
    /// ITU-R BT.2020.
    Ycbcr2020,
}

/// Where subsampled chroma lies along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChromaLocation {
    /// On the even luma samples.
    CositedEven,
    /// Between two luma samples.
    Midpoint,
}

/// A sampler YCbCr conversion. Reconstruction is always implicit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct YcbcrConversion {
    /// The colour model.
    pub model: YcbcrModel,
    /// Whether values have the ITU narrow range.
    pub narrow_range: bool,
    /// The swizzle that comes before range expansion.
    pub components: [Swizzle; 4],
    /// Where chroma lies along x and y.
    pub chroma_offset: [ChromaLocation; 2],
    /// The filter that reconstructs chroma.
    pub chroma_filter: Filter,
}

/// A sampler as the application describes it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SamplerState {
    /// The filter under magnification.
    pub mag_filter: Filter,
    /// The filter under minification.
    pub min_filter: Filter,
    /// The filter between levels.
    pub mipmap_mode: Filter,
    /// The address modes for u, v and w.
    pub address_modes: [AddressMode; 3],
    /// Added to the level of detail.
    pub mip_lod_bias: f32,
    /// 1 turns anisotropic filtering off.
    pub max_anisotropy: f32,
    /// The depth comparison, if enabled.
    pub compare: Option<CompareOp>,
    /// The least level of detail.
    pub min_lod: f32,
    /// The greatest level of detail.
    pub max_lod: f32,
    /// The border colour: integers or the bits of floats, as its `VkBorderColor` says.
    pub border_color: [u32; 4],
    /// Whether coordinates count texels.
    pub unnormalized_coordinates: bool,
    /// How texels are combined.
    pub reduction: Reduction,
    /// Whether filters cross the edges of cube faces.
    pub seamless_cube_map: bool,
    /// The YCbCr conversion.
    pub ycbcr: Option<YcbcrConversion>,
}

impl SamplerState {
    /// Nearest filters, repeating, over all levels.
    pub const DEFAULT: Self = Self {
        mag_filter: Filter::Nearest,
        min_filter: Filter::Nearest,
        mipmap_mode: Filter::Nearest,
        address_modes: [AddressMode::Repeat; 3],
        mip_lod_bias: 0.0,
        max_anisotropy: 1.0,
        compare: None,
        min_lod: 0.0,
        max_lod: 1000.0,
        border_color: [0; 4],
        unnormalized_coordinates: false,
        reduction: Reduction::WeightedAverage,
        seamless_cube_map: true,
        ycbcr: None,
    };
}

/// What a descriptor's sampler address points to. It must not move while a descriptor refers to it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SamplerRecord {
    /// All ones if specialised routines can serve this sampler, else zero. See [`crate::image::TexelClass::Null`].
    pub class_mask: u32,
    /// The same for the calls that [take any anisotropy](crate::image_call::ImageRoutine::takes_anisotropy).
    pub lenient_class_mask: u32,
    /// The least and greatest level of detail, in units of the mipmap precision.
    pub lod_range: [i32; 2],
    /// For u and v, all ones if the address mode is [`AddressMode::Repeat`].
    pub repeats: [i32; 2],
    /// Whether u or v has [`AddressMode::MirroredRepeat`].
    pub mirrors: bool,
    /// Whether u or v has [`AddressMode::ClampToBorder`].
    pub has_border: bool,
    /// Whether u and v both clamp, to the edge or the border.
    pub clamps: bool,
    /// Whether both filters within a level are linear.
    pub linear: bool,
    /// Whether u and v both have [`AddressMode::ClampToEdge`].
    pub clamps_to_edge: bool,
    /// The state.
    pub state: SamplerState,
}

/// The sampler of a null or unwritten descriptor.
pub static DEFAULT_SAMPLER: SamplerRecord = SamplerRecord::new(&SamplerState::DEFAULT);

/// A level of detail in units of the mipmap precision.
pub const fn fixed_lod(lod: f32) -> i32 {
    (lod * (1 << MIPMAP_PRECISION_BITS) as f32).round_ties_even() as i32
}

impl SamplerRecord {
    /// The record of a sampler.
    pub const fn new(state: &SamplerState) -> Self {
        use AddressMode::*;
        let mut state = *state;
        let averages = matches!(state.reduction, Reduction::WeightedAverage) && state.ycbcr.is_none();
        let nearest = matches!((state.min_filter, state.mag_filter), (Filter::Nearest, Filter::Nearest));
        let anisotropic = averages && !nearest && state.max_anisotropy > 1.0;
        state.max_anisotropy = if anisotropic { state.max_anisotropy.min(MAX_ANISOTROPY) } else { 1.0 };
        let plain = averages && !state.unnormalized_coordinates;
        let lod_range = [fixed_lod(state.min_lod), fixed_lod(state.max_lod)];
        let [u, v, _] = state.address_modes;
        Self {
            class_mask: -((plain && !anisotropic) as i32) as u32,
            lenient_class_mask: -(plain as i32) as u32,
            lod_range,
            repeats: [-(matches!(u, Repeat) as i32), -(matches!(v, Repeat) as i32)],
            linear: matches!((state.min_filter, state.mag_filter), (Filter::Linear, Filter::Linear)),
            clamps_to_edge: matches!((u, v), (ClampToEdge, ClampToEdge)),
            mirrors: matches!((u, v), (MirroredRepeat, _) | (_, MirroredRepeat)),
            has_border: matches!((u, v), (ClampToBorder, _) | (_, ClampToBorder)),
            clamps: matches!((u, v), (ClampToEdge | ClampToBorder, ClampToEdge | ClampToBorder)),
            state,
        }
    }
}
