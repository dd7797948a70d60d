//! Render passes: clipping, binning, and the tiles that rasterise, test, shade and blend.
//!
//! A [`Pass`] records draws. A flush runs their geometry in parallel jobs, each of which sorts its primitives into
//! tiles, and then replays every tile in submission order.

mod attachment;
mod backlog;
mod binning;
mod blender;
mod bounds;
mod draw;
mod framebuffer;
mod pass;
mod plan;
mod spares;
mod strips;
mod tile;

pub use attachment::{Attachment, Clear, ClearValue, LoadOp, PassInfo, RateAttachment, Slot};
pub use blender::Blender;
pub use draw::{ColorTarget, DrawCall, FragmentRoutine, RenderState, SmallDraw};
pub use pass::{Pass, Renderer};
pub use swrast_image::ResolveMode;
