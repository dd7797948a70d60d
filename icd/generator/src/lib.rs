//! Generates the driver's tables from vk.xml.
