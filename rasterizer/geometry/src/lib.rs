//! Input assembly, the pre-rasterisation stages and transform feedback.
//!
//! [`GeometryState::chunks`] splits a draw, and [`Workspace::run`] turns one chunk into [`Primitives`]. Chunks run in
//! any order, on any thread. One that would outgrow the room that it is given leaves [`Piece`]s to be run in the same way.

mod arena;
mod assembly;
mod chunk;
mod feedback;
mod geometry_stage;
mod indices;
mod list;
mod mesh_batch;
mod mesh_stage;
mod output;
mod piece;
mod primitives;
mod reuse;
mod state;
mod tessellation_stage;
mod tessellator;
mod vertex_stage;
mod workspace;

pub use arena::{VertexArena, capacity_bytes};
pub use chunk::{Chunk, Chunks};
pub use feedback::{Captured, Claim, FeedbackBuffer, TransformFeedback};
pub use piece::{PIECE_BYTES, Piece, SinkBytes};
pub use primitives::Primitives;
pub use state::{GeometryState, Shaders, StageRoutine};
pub use workspace::{Job, Products, Workspace};
