//! Input assembly, the pre-rasterisation stages and transform feedback.
