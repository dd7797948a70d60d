//! Viewport, rasterisation and multisample state.

/// `maxViewports`.
pub const MAX_VIEWPORTS: usize = 16;
/// The largest sample count.
pub const MAX_SAMPLES: usize = 8;
/// `subPixelPrecisionBits`.
pub const SUBPIXEL_BITS: u32 = 8;
/// `sampleLocationSubPixelBits`.
pub const SAMPLE_LOCATION_BITS: u32 = 4;
/// `maxFramebufferWidth`, `maxFramebufferHeight` and `maxViewportDimensions`.
pub const MAX_FRAMEBUFFER_SIZE: u32 = 16384;
/// The upper end of `pointSizeRange`. The lower end is 1.
pub const MAX_POINT_SIZE: f32 = 256.0;
/// The upper end of `lineWidthRange`. The lower end is 1.
pub const MAX_LINE_WIDTH: f32 = 255.0;
/// `maxClipDistances`, `maxCullDistances` and their combined limit.
pub const MAX_DISTANCES: usize = 8;

/// `maxExtraPrimitiveOverestimationSize`.
pub const MAX_EXTRA_OVERESTIMATION: f32 = 0.75;

/// `VkViewport`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "the fields are the specification's")]
pub struct Viewport {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
    pub min_depth: f32,
    pub max_depth: f32,
}

/// `VkRect2D`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are the specification's")]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

/// `VkCullModeFlags`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the specification's")]
pub enum CullMode {
    #[default]
    None,
    Front,
    Back,
    FrontAndBack,
}

/// `VkFrontFace`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the specification's")]
pub enum FrontFace {
    #[default]
    CounterClockwise,
    Clockwise,
}

/// `VkPolygonMode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the specification's")]
pub enum PolygonMode {
    #[default]
    Fill,
    Line,
    Point,
}

/// `VkLineRasterizationMode`. Lines are strict, so the default mode is rectangular.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the specification's")]
pub enum LineMode {
    #[default]
    Rectangular,
    Bresenham,
    RectangularSmooth,
}

/// `VkConservativeRasterizationModeEXT`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the specification's")]
pub enum ConservativeMode {
    #[default]
    Disabled,
    Overestimate,
    Underestimate,
}

/// The size of a fragment, in the encoding of `ShadingRateKHR`. Each side is one pixel or two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShadingRate(u8);

impl ShadingRate {
    /// The bit of the encoding that doubles the width, and the one that doubles the height.
    pub const BITS: [u32; 2] = [2, 0];

    /// The largest rate that is within an encoded one.
    #[inline]
    pub fn clamped(encoded: u32) -> Self {
        Self(Self::BITS.into_iter().fold(0, |bits, at| bits | u8::from(encoded >> at & 3 != 0) << at))
    }

    /// The largest rate that is within a width and a height.
    pub fn within(size: [u32; 2]) -> Self {
        Self(u8::from(size[0] > 1) << Self::BITS[0] | u8::from(size[1] > 1) << Self::BITS[1])
    }

    /// Its encoding.
    #[inline]
    pub fn encoded(self) -> u8 {
        self.0
    }

    /// The binary logarithms of its width and height.
    #[inline]
    pub fn shifts(self) -> [u32; 2] {
        Self::BITS.map(|at| u32::from(self.0) >> at & 1)
    }
}

/// `VkFragmentShadingRateCombinerOpKHR`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the specification's")]
pub enum Combiner {
    #[default]
    Keep,
    Replace,
    Min,
    Max,
    Mul,
}

impl Combiner {
    /// The clamped result. With sides of at most two pixels, a product is the larger factor.
    #[inline]
    pub fn combine(self, first: ShadingRate, second: ShadingRate) -> ShadingRate {
        match self {
            Self::Keep => first,
            Self::Replace => second,
            Self::Min => ShadingRate(first.0 & second.0),
            Self::Max | Self::Mul => ShadingRate(first.0 | second.0),
        }
    }
}

/// The pipeline's shading rate, and how it is combined with the primitive's and then with the attachment's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShadingRateState {
    /// `fragmentSize`.
    pub rate: ShadingRate,
    /// `combinerOps`.
    pub combiners: [Combiner; 2],
}

impl ShadingRateState {
    /// The rate of a fragment.
    #[inline]
    pub fn combine(self, primitive: ShadingRate, attachment: ShadingRate) -> ShadingRate {
        self.combiners[1].combine(self.combiners[0].combine(self.rate, primitive), attachment)
    }

    /// Whether any fragment can have more than one pixel.
    pub fn may_be_coarse(self) -> bool {
        let largest = ShadingRate::within([2; 2]);
        self.combine(largest, largest) != ShadingRate::default()
    }
}

/// The line stipple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineStipple {
    /// How many fragments each bit of the pattern covers.
    pub factor: u32,
    /// The pattern, lowest bit first.
    pub pattern: u16,
}

/// `VkDepthBiasRepresentationEXT`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the specification's")]
pub enum BiasRepresentation {
    #[default]
    LeastRepresentableValueFormat,
    LeastRepresentableValueForceUnorm,
    Float,
}

/// The depth bias.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    /// `depthBiasConstantFactor`.
    pub constant: f32,
    /// `depthBiasClamp`.
    pub clamp: f32,
    /// `depthBiasSlopeFactor`.
    pub slope: f32,
    /// The unit of `constant`.
    pub representation: BiasRepresentation,
    /// `depthBiasExact`.
    pub exact: bool,
}

/// How primitives become fragments. None of it is compiled into a routine.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RasterState {
    /// `rasterizerDiscardEnable`.
    pub discard: bool,
    /// The faces that are dropped.
    pub cull_mode: CullMode,
    /// The winding of a front face.
    pub front_face: FrontFace,
    /// How polygons are drawn.
    pub polygon_mode: PolygonMode,
    /// Which pixels a filled polygon covers, if not those whose samples it does.
    pub conservative: ConservativeMode,
    /// `extraPrimitiveOverestimationSize`.
    pub extra_overestimation: f32,
    /// The shading rate, which counts only if the fragment routine is built for coarse fragments.
    pub shading_rate: ShadingRateState,
    /// `depthClampEnable`.
    pub depth_clamp: bool,
    /// `depthClipEnable` if the application gave it, and otherwise the opposite of `depth_clamp`.
    pub depth_clip: bool,
    /// Whether `VK_EXT_depth_range_unrestricted` is enabled, so that floating-point depth may leave 0..=1.
    pub unrestricted_depth: bool,
    /// Whether clip-space depth runs from -w instead of from 0.
    pub negative_one_to_one: bool,
    /// The depth bias, if it is enabled.
    pub depth_bias: Option<DepthBias>,
    /// `lineWidth`.
    pub line_width: f32,
    /// How lines are drawn.
    pub line_mode: LineMode,
    /// The line stipple, if it is enabled.
    pub line_stipple: Option<LineStipple>,
    /// `rasterizationSamples`.
    pub samples: u32,
    /// The first word of `pSampleMask`.
    pub sample_mask: u32,
    /// `alphaToCoverageEnable`.
    pub alpha_to_coverage: bool,
    /// The custom sample locations of a 1x1 grid, if they are enabled.
    pub sample_locations: Option<[[f32; 2]; MAX_SAMPLES]>,
}

/// The standard sample locations for a sample count, in sixteenths of a pixel.
pub const fn standard_sample_locations(samples: u32) -> &'static [[u8; 2]] {
    match samples {
        2 => &[[12, 12], [4, 4]],
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        8 => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
        _ => &[[8, 8]],
    }
}
