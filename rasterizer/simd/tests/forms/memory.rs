//! Loads and stores, at addresses that are not aligned.

use std::array::from_fn;

use half::f16;
use swrast_simd::{Addresses, I32x8, in_every_form};

const OFFSETS: [i32; 8] = [33, 1, 70, 15, 2, 99, 51, 7];
/// How far the base of the high half lies beyond that of the low half.
const SECOND_BASE: usize = 101;

fn bytes() -> [u8; 256] {
    from_fn(|index| (index * 167 + 13) as u8)
}

fn read<T: bytemuck::Pod>(at: usize) -> T {
    bytemuck::pod_read_unaligned(&bytes()[at..][..size_of::<T>()])
}

fn place(lane: usize) -> usize {
    OFFSETS[lane] as usize + lane / 4 * SECOND_BASE
}

#[test]
fn each_lane_loads_from_its_own_address() {
    in_every_form!(S => {
        let bytes = bytes();
        let bases = [bytes.as_ptr(), bytes[SECOND_BASE..].as_ptr()];
        let addresses = Addresses::new(bases[0], I32x8::<S>::from_array(OFFSETS)).with_bases(bases);
        let words = |skip: usize| I32x8::<S>::from_array(from_fn(|lane| read(place(lane) + skip)));
        // SAFETY: every place is more than 16 bytes from the end.
        unsafe {
            assert_eq!(addresses.load::<S, u8>(), words(0) & 0xff);
            assert_eq!(addresses.load::<S, u16>(), words(0) & 0xffff);
            assert_eq!(addresses.load::<S, i32>(), words(0));
            assert_eq!(addresses.load_two(), [words(0), words(4)]);
            let expected = [(words(0) & 0xffff) | words(4) << 16, words(0).shr_logical(16) | (words(4) & !0xffff)];
            assert_eq!(addresses.load_two_shuffled([[0, 1, 4, 5], [2, 3, 6, 7]]), expected);
            for lane in 0..4 {
                let element = |index: usize, size: usize| place(lane + index / 4 * 4) + index % 4 * size;
                assert_eq!(addresses.load_word_quads::<S>(lane).to_array(), from_fn(|i| read::<i32>(element(i, 4))));
                let widened = |at: usize| f16::from_bits(read(at)).to_f32_const().to_bits() as i32;
                let halves = |skip: usize| I32x8::<S>::from_array(from_fn(|i| widened(element(i, 2) + skip)));
                assert_eq!(addresses.load_half_quads(lane).bitcast(), halves(0));
                assert_eq!(addresses.load_two_half_quads(lane).map(|quads| quads.bitcast()), [halves(0), halves(8)]);
            }
        }
    });
}

#[test]
fn a_gather_scales_signed_offsets() {
    in_every_form!(S => {
        let bytes = bytes();
        // SAFETY: the places lie between bytes 3 and 203.
        let found = unsafe { I32x8::gather::<2>(bytes.as_ptr().add(101), I32x8::<S>::from_array(OFFSETS) - 50) };
        assert_eq!(found.to_array(), OFFSETS.map(|offset| read::<i32>(1 + 2 * offset as usize)));
    });
}

#[test]
fn stores_write_their_bytes_and_the_high_half_last() {
    in_every_form!(S => {
        let (source, mut written, mut expected) = (bytes(), [0; 70], [0; 70]);
        let target: *mut u8 = written.as_mut_ptr();
        // SAFETY: all of it lies within the two arrays.
        unsafe {
            let vector = I32x8::<S>::load(source.as_ptr().add(3));
            vector.store(target.add(1));
            vector.store_halves(target.add(41), target.add(50));
        }
        expected[1..33].copy_from_slice(&source[3..35]);
        expected[41..57].copy_from_slice(&source[3..19]);
        expected[50..66].copy_from_slice(&source[19..35]);
        assert_eq!(written, expected);
    });
}
