//! Image layout, texel conversion and sampling.
