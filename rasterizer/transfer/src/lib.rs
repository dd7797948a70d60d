//! Copies, blits, clears, resolves and decoding of compressed images.
