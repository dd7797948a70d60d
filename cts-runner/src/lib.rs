//! Runs dEQP-VK on a Vulkan driver and compares the results with a baseline.
