//! Gathers: one component of each of the four texels that a linear filter would read in the first level.
//!
//! Only the word that holds the component is loaded, so one routine serves every format.

use swrast_format::Channel;
use swrast_simd::{F32x8, Mask8, Simd};
use swrast_state::image_call::Operands;

use super::kernel::{Compare, Dynamic, Kernel, Taps};
use super::level::{Level, Position};
use super::slice::Slice;
use super::{Call, axis, blocks, lod};
use crate::Codec;

/// The corner that each component of the result comes from: anticlockwise from the bottom left ("Texel Gathering").
const ORDER: [usize; 4] = [2, 3, 1, 0];

/// Serves any gather.
///
/// # Safety
/// The view is not a texel buffer.
#[inline(always)]
pub(super) unsafe fn gather<S: Simd>(call: Call, component: usize) {
    let (view, plane) = (call.view(), call.plane());
    if view.levels == 0 || view.min_lod >= lod::ONE {
        return call.finish([F32x8::<S>::ZERO; 4]);
    }
    // The swizzle applies before the component is picked. A constant, or a channel that the format lacks, needs no texel.
    let source = view.components[component % 4] as usize;
    let Some(Some(channel)) = plane.info.channels.get(source) else {
        return call.finish([call.swizzle_sources([F32x8::<S>::ZERO; 4])[source]; 4]);
    };
    let position = Position::<S>::unreduced(call);
    let slice = Slice::new(call, Level::FIRST, position.layer);
    let first = each!(axis in 2 => {
        slice.axis(call, axis).linear(axis::reduce(position.coordinate[axis], call.address_mode(axis), false)).0
    });
    let (mut values, inside) = if let Some(record) = view.blocks {
        let (places, inside) = slice.corner_places(call, first);
        // SAFETY: the places are wrapped into a slice of the plane.
        (unsafe { blocks::values(call, record, &places, channel) }, inside)
    } else {
        let size = plane.texel_size as i32;
        let (taps, inside) = match slice.adjacent(size, first) {
            Some(taps) => (taps, [Mask8::ALL; 4]),
            None => {
                let corners = slice.corners(call, first);
                (Taps::Scattered(corners.offsets), corners.inside)
            }
        };
        // SAFETY: the taps are wrapped into a slice of the plane, which is an image's, and the channel is its own.
        (unsafe { values(call, &taps, size, channel) }, inside)
    };
    if call.has_border() {
        let border = Dynamic::border::<S>(call)[source];
        values = each!(corner in 4 => inside[corner].select(values[corner], border));
    }
    finish(call, values);
}

/// One channel of each corner, or its comparison with the reference.
///
/// # Safety
/// The taps are texels of the call's plane, of this size, with slack after the last. The channel is of its format.
#[inline(always)]
pub(super) unsafe fn values<S: Simd>(call: Call, taps: &Taps<S>, size: i32, channel: &Channel) -> [F32x8<S>; 4] {
    // SAFETY: the caller vouches for the taps, and a channel lies within its texel.
    let words = unsafe { taps.load_word(call, size, channel.offset / 32) };
    if call.has(Operands::DREF) {
        return Compare::results(call, words);
    }
    let values = Codec { format: call.plane().format, info: call.plane().info }.decode_channels(channel, &words);
    each!(corner in 4 => values[corner].bitcast())
}

#[inline(always)]
pub(super) fn finish<S: Simd>(call: Call, corners: [F32x8<S>; 4]) {
    call.finish(each!(index in 4 => corners[ORDER[index]]));
}
