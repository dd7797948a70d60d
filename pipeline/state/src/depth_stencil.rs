//! The state of the depth bounds, stencil and depth tests.

use serde::{Deserialize, Serialize};

/// `VkCompareOp`. Bits 0, 1 and 2 of its value say whether less, equal and greater pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u8)]
#[expect(missing_docs, reason = "the variants are the specification's")]
pub enum CompareOp {
    #[default]
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

impl CompareOp {
    /// Every operation, in the order of its Vulkan value.
    pub const ALL: [Self; 8] = {
        use CompareOp::*;
        [Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always]
    };
}

/// `VkStencilOp`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the specification's")]
pub enum StencilOp {
    #[default]
    Keep,
    Zero,
    Replace,
    IncrementAndClamp,
    DecrementAndClamp,
    Invert,
    IncrementAndWrap,
    DecrementAndWrap,
}

impl StencilOp {
    /// Every operation, in the order of its Vulkan value.
    pub const ALL: [Self; 8] = {
        use StencilOp::*;
        [Keep, Zero, Replace, IncrementAndClamp, DecrementAndClamp, Invert, IncrementAndWrap, DecrementAndWrap]
    };
}

/// `VkStencilOpState`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are the specification's")]
pub struct StencilFace {
    pub fail_op: StencilOp,
    pub pass_op: StencilOp,
    pub depth_fail_op: StencilOp,
    pub compare_op: CompareOp,
    pub compare_mask: u8,
    pub write_mask: u8,
    pub reference: u8,
}

/// The per-sample tests. None of it is compiled into a routine. A test whose attachment is absent is skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthStencilState {
    /// `depthTestEnable`.
    pub depth_test: bool,
    /// `depthWriteEnable`.
    pub depth_write: bool,
    /// `depthCompareOp`.
    pub depth_compare: CompareOp,
    /// The lowest and highest stored depth that passes, if the depth bounds test is enabled.
    pub depth_bounds: Option<[f32; 2]>,
    /// The front and the back state, if the stencil test is enabled.
    pub stencil: Option<[StencilFace; 2]>,
}
