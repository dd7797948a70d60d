//! Input assembly, the pre-rasterisation stages and transform feedback.
//!
//! [`GeometryState::chunks`] splits a draw, and [`Workspace::run`] turns one chunk into [`Primitives`]. Chunks run in
//! any order, on any thread.

mod arena;
mod assembly;
mod chunk;
mod feedback;
mod geometry_stage;
mod indices;
mod list;
mod output;
mod primitives;
mod reuse;
mod state;
mod tessellation_stage;
mod tessellator;
mod vertex_stage;
mod workspace;

pub use arena::VertexArena;
pub use chunk::{Chunk, Chunks};
pub use feedback::{FeedbackBuffer, TransformFeedback};
pub use primitives::Primitives;
pub use state::{GeometryState, Shaders, StageRoutine};
pub use workspace::{Job, Workspace};
