//! The properties of how primitives are made, and how they become fragments.

use swrast_state::raster;

use super::RasterizationProperties;
use crate::abi::*;
use crate::physical_device::limits::SAMPLE_COUNTS;

pub(super) fn properties() -> RasterizationProperties {
    RasterizationProperties {
        sample_location_sample_counts: SAMPLE_COUNTS & !vk::SampleCountFlags::TYPE_1,
        max_sample_location_grid_size: vk::Extent2D { width: 1, height: 1 },
        sample_location_coordinate_range: [0.0, 1.0 - 1.0 / (1 << raster::SAMPLE_LOCATION_BITS) as f32],
        sample_location_sub_pixel_bits: raster::SAMPLE_LOCATION_BITS,
        variable_sample_locations: true,
    }
}
