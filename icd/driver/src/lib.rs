//! The Vulkan installable client driver.
