//! Runs programs on the swrast Vulkan driver, captures their frames and compares them.
