//! IR for texel encoding and decoding and for image instructions.
