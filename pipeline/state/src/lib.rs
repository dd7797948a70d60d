//! Pipeline state, and the records that compiled routines share with the rasteriser.
pub mod blend;
pub mod cancellation;
pub mod checks;
pub mod compute;
pub mod depth_stencil;
pub mod descriptor;
pub mod fragment;
pub mod image;
pub mod image_call;
pub mod layout;
pub mod lifeline;
pub mod pre_raster;
pub mod raster;
pub mod sampler;
pub mod shader;
pub mod statistics;
pub mod vertex;
