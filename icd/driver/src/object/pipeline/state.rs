//! All fixed-function graphics state, as one block whose fields can be overwritten separately.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

use swrast_format::Format;
use swrast_state::blend::{Blend, BlendKey, LogicOp, MAX_COLOR_ATTACHMENTS};
use swrast_state::depth_stencil::{CompareOp, DepthStencilState, StencilFace, StencilOp};
use swrast_state::raster::{
    ConservativeMode, CullMode, DepthBias, FrontFace, LineMode, LineStipple, MAX_SAMPLES, PolygonMode, RasterState,
    Rect, ShadingRateState, Viewport,
};
use swrast_state::vertex::{Assembly, DomainOrigin, ProvokingVertex, Topology, VertexAttribute};

/// A set of the fields of [`GraphicsState`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Fields(u64);

impl Fields {
    pub const NONE: Self = Self(0);

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Fields {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Fields {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Fields {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Fields {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// The operations of `VkStencilOpState`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct StencilOps {
    pub fail: StencilOp,
    pub pass: StencilOp,
    pub depth_fail: StencilOp,
    pub compare: CompareOp,
}

/// The attachments that a pipeline was made for. It leaves the others alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct UsedAttachments {
    /// A bit for each colour attachment.
    pub colors: u8,
    pub depth: bool,
    pub stencil: bool,
}

impl UsedAttachments {
    pub const ALL: Self = Self { colors: !0, depth: true, stencil: true };
}

/// What one invocation of a fragment shader stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Frequency {
    Sample,
    Pixel,
    /// A fragment whose size the shading rate decides.
    Coarse,
}

type PerAttachment<T> = [T; MAX_COLOR_ATTACHMENTS];

/// Declares the block. A group is the fields that one of the rasteriser's structures is made from.
macro_rules! graphics_state {
    ($($group:ident { $($(#[$meta:meta])* $field:ident: $type:ty $(= $default:expr)?,)* })*) => {
        #[derive(Clone)]
        pub(crate) struct GraphicsState {
            $($($(#[$meta])* pub $field: $type,)*)*
        }

        /// Names one field of [`GraphicsState`].
        #[expect(non_camel_case_types, reason = "macros use one name for the field and for its bit")]
        #[derive(Clone, Copy)]
        pub(crate) enum Field {
            $($($field,)*)*
        }

        impl Fields {
            $(pub const $group: Self = Self(0 $(| Field::$field.bit().0)*);)*
        }

        impl Default for GraphicsState {
            fn default() -> Self {
                Self { $($($field: graphics_state!(@default $($default)?),)*)* }
            }
        }

        impl GraphicsState {
            /// Copies `fields` from `source`, and returns those whose value changed.
            pub fn overwrite(&mut self, source: &Self, fields: Fields) -> Fields {
                let mut changed = Fields::NONE;
                $(if fields.intersects(Fields::$group) {
                    $(if fields.intersects(Field::$field.bit()) && self.$field != source.$field {
                        self.$field.clone_from(&source.$field);
                        changed |= Field::$field.bit();
                    })*
                })*
                changed
            }

            /// The fields whose values differ.
            pub fn differences(&self, other: &Self) -> Fields {
                Fields(0 $($(| u64::from(self.$field != other.$field) << Field::$field as u32)*)*)
            }
        }
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}

graphics_state! {
    ATTRIBUTES {
        /// In order of location.
        attributes: Vec<VertexAttribute>,
    }
    VERTEX_BINDINGS {
        /// By binding. Its length covers every binding that an attribute reads.
        divisors: Vec<u32>,
        strides: Vec<u32>,
    }
    ASSEMBLY {
        topology: Topology,
        primitive_restart: bool,
        patch_control_points: u32 = 1,
        domain_origin: DomainOrigin,
        provoking_vertex: ProvokingVertex,
        rasterization_stream: u32,
    }
    VIEWPORTS {
        viewport_count: u32 = 1,
        viewports: Vec<Viewport>,
        scissors: Vec<Rect>,
    }
    RASTER {
        discard: bool,
        cull_mode: CullMode,
        front_face: FrontFace,
        polygon_mode: PolygonMode,
        conservative: ConservativeMode,
        extra_overestimation: f32,
        shading_rate: ShadingRateState,
        depth_clamp: bool,
        /// `None` follows `depth_clamp`.
        depth_clip: Option<bool>,
        negative_one_to_one: bool,
        depth_bias_enable: bool,
        depth_bias: DepthBias,
        line_width: f32 = 1.0,
        line_mode: LineMode,
        line_stipple_enable: bool,
        line_stipple: LineStipple = LineStipple { factor: 1, pattern: !0 },
        samples: u32 = 1,
        sample_mask: u32 = !0,
        alpha_to_coverage: bool,
        sample_locations_enable: bool,
        sample_locations: [[f32; 2]; MAX_SAMPLES],
    }
    DEPTH_STENCIL {
        depth_test: bool,
        depth_write: bool,
        depth_compare: CompareOp,
        depth_bounds_test: bool,
        depth_bounds: [f32; 2],
        stencil_test: bool,
        /// Front and back, as in the next three.
        stencil_ops: [StencilOps; 2],
        stencil_compare_mask: [u8; 2],
        stencil_write_mask: [u8; 2],
        stencil_reference: [u8; 2],
    }
    BLEND {
        logic_op_enable: bool,
        logic_op: LogicOp,
        blend_enable: PerAttachment<bool>,
        blend_equations: PerAttachment<Blend>,
        write_masks: PerAttachment<u8> = [0xf; _],
        color_write_enable: PerAttachment<bool> = [true; _],
        alpha_to_one: bool,
    }
    ATTACHMENTS {
        used_attachments: UsedAttachments = UsedAttachments::ALL,
    }
    FRAGMENT {
        /// 0 if sample shading is off.
        min_sample_shading: f32,
        blend_constants: [f32; 4],
        ordered_color_access: bool,
        ordered_depth_stencil_access: bool,
    }
}

impl Field {
    pub const fn bit(self) -> Fields {
        Fields(1 << self as u32)
    }
}

impl GraphicsState {
    pub fn assembly(&self) -> Assembly {
        Assembly {
            topology: self.topology,
            primitive_restart: self.primitive_restart,
            patch_control_points: self.patch_control_points,
            domain_origin: self.domain_origin,
            provoking_vertex: self.provoking_vertex,
            rasterization_stream: self.rasterization_stream,
            line_stipple: self.line_stipple_enable,
        }
    }

    pub fn raster(&self, unrestricted_depth: bool) -> RasterState {
        RasterState {
            unrestricted_depth,
            discard: self.discard,
            cull_mode: self.cull_mode,
            front_face: self.front_face,
            polygon_mode: self.polygon_mode,
            conservative: self.conservative,
            extra_overestimation: self.extra_overestimation,
            shading_rate: self.shading_rate,
            depth_clamp: self.depth_clamp,
            depth_clip: self.depth_clip.unwrap_or(!self.depth_clamp),
            negative_one_to_one: self.negative_one_to_one,
            depth_bias: self.depth_bias_enable.then_some(self.depth_bias),
            line_width: self.line_width,
            line_mode: self.line_mode,
            line_stipple: self.line_stipple_enable.then_some(self.line_stipple),
            samples: self.samples,
            sample_mask: self.sample_mask,
            alpha_to_coverage: self.alpha_to_coverage,
            sample_locations: self.sample_locations_enable.then_some(self.sample_locations),
        }
    }

    pub fn depth_stencil(&self) -> DepthStencilState {
        let UsedAttachments { depth, stencil, .. } = self.used_attachments;
        let face = |face: usize| StencilFace {
            fail_op: self.stencil_ops[face].fail,
            pass_op: self.stencil_ops[face].pass,
            depth_fail_op: self.stencil_ops[face].depth_fail,
            compare_op: self.stencil_ops[face].compare,
            compare_mask: self.stencil_compare_mask[face],
            write_mask: self.stencil_write_mask[face],
            reference: self.stencil_reference[face],
        };
        DepthStencilState {
            depth_test: depth && self.depth_test,
            depth_write: depth && self.depth_test && self.depth_write,
            depth_compare: self.depth_compare,
            depth_bounds: (depth && self.depth_bounds_test).then_some(self.depth_bounds),
            stencil: (stencil && self.stencil_test).then(|| [face(0), face(1)]),
        }
    }

    /// How a colour attachment of this format is written, if it is.
    pub fn blend_key(&self, attachment: usize, format: Format) -> Option<BlendKey> {
        if self.used_attachments.colors >> attachment & 1 == 0 || !self.color_write_enable[attachment] {
            return None;
        }
        let blend = match (self.logic_op_enable, self.blend_enable[attachment]) {
            (true, _) => Blend::Logic(self.logic_op),
            (false, true) => self.blend_equations[attachment],
            (false, false) => Blend::Replace,
        };
        let key = BlendKey { format, blend, write_mask: self.write_masks[attachment], alpha_to_one: self.alpha_to_one };
        Some(key.simplified()).filter(|key| key.write_mask != 0)
    }

    /// How often the fragment shader runs, unless its code asks for more.
    pub fn frequency(&self) -> Frequency {
        if self.min_sample_shading * self.samples as f32 > 1.0 {
            Frequency::Sample
        } else if self.min_sample_shading == 0.0 && self.shading_rate.may_be_coarse() {
            Frequency::Coarse
        } else {
            Frequency::Pixel
        }
    }
}

/// Stores an element, growing the array if need be. Returns whether the array changed.
pub(crate) fn put<T: Copy + Default + PartialEq>(array: &mut Vec<T>, index: usize, value: T) -> bool {
    if array.get(index) == Some(&value) {
        return false;
    }
    array.resize(array.len().max(index + 1), T::default());
    array[index] = value;
    true
}
