//! Lane lowering, Cranelift, code memory and the code cache.
