//! Pipeline state, and the records that compiled routines share with the rasteriser.
