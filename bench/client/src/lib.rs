//! A small safe Vulkan client for the benchmark, the demo and the tests.
