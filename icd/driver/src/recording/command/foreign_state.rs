//! Commands that come with shader objects, but set the state of extensions that the device lacks.
//!
//! Applications can always look them up. Some call all of them to set defaults, so calls are accepted and ignored.

use crate::abi::*;
use crate::recording::recorder::Recorder;

pub(crate) fn vk_cmd_set_coverage_modulation_mode_nv(_: &mut Recorder, _: vk::CoverageModulationModeNV) {}

pub(crate) fn vk_cmd_set_coverage_modulation_table_enable_nv(_: &mut Recorder, _: bool) {}

pub(crate) fn vk_cmd_set_coverage_modulation_table_nv(_: &mut Recorder, _: &[f32]) {}

pub(crate) fn vk_cmd_set_coverage_reduction_mode_nv(_: &mut Recorder, _: vk::CoverageReductionModeNV) {}

pub(crate) fn vk_cmd_set_coverage_to_color_enable_nv(_: &mut Recorder, _: bool) {}

pub(crate) fn vk_cmd_set_coverage_to_color_location_nv(_: &mut Recorder, _: u32) {}

pub(crate) fn vk_cmd_set_representative_fragment_test_enable_nv(_: &mut Recorder, _: bool) {}

pub(crate) fn vk_cmd_set_shading_rate_image_enable_nv(_: &mut Recorder, _: bool) {}

pub(crate) fn vk_cmd_set_viewport_swizzle_nv(_: &mut Recorder, _: u32, _: &[vk::ViewportSwizzleNV]) {}

pub(crate) fn vk_cmd_set_viewport_w_scaling_enable_nv(_: &mut Recorder, _: bool) {}
