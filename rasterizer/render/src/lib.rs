//! Clipping, setup, binning and tiles.
