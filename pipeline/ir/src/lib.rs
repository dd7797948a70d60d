//! The shader IR: builder, passes, uniformity analysis and reference interpreter.
