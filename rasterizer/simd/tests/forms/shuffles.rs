//! Operations that move lanes and bytes.

use swrast_platform::FloatMode::FlushDenormals;
use swrast_simd::{I32x8, in_every_form};

use crate::{check, operands};

#[test]
fn fixed_shuffles_take_the_lanes_that_they_name() {
    in_every_form!(S => {
        let (a, b) = (I32x8::<S>::INDEX, I32x8::INDEX + 10);
        assert_eq!(a.interleave_low(b).to_array(), [0, 10, 1, 11, 4, 14, 5, 15]);
        assert_eq!(a.interleave_high(b).to_array(), [2, 12, 3, 13, 6, 16, 7, 17]);
        assert_eq!(a.low_pairs(b).to_array(), [0, 1, 10, 11, 4, 5, 14, 15]);
        assert_eq!(a.high_pairs(b).to_array(), [2, 3, 12, 13, 6, 7, 16, 17]);
        assert_eq!(a.low_halves(b).to_array(), [0, 1, 2, 3, 10, 11, 12, 13]);
        assert_eq!(a.high_halves(b).to_array(), [4, 5, 6, 7, 14, 15, 16, 17]);
        assert_eq!(a.even_lanes(b).to_array(), [0, 2, 10, 12, 4, 6, 14, 16]);
        assert_eq!(a.odd_lanes(b).to_array(), [1, 3, 11, 13, 5, 7, 15, 17]);
        let shuffled = a.bitcast().shuffle::<0b01_10_00_11>(b.bitcast());
        assert_eq!(shuffled.bitcast().to_array(), [3, 0, 12, 11, 7, 4, 16, 15]);
        assert_eq!(a.bitcast().quad_broadcast(2).bitcast().to_array(), [2, 2, 2, 2, 6, 6, 6, 6]);
        assert_eq!(I32x8::transpose4([a, b, a + 20, a + 30])[1].to_array(), [1, 11, 21, 31, 5, 15, 25, 35]);
    });
}

#[test]
fn lookups_ignore_the_high_bits_of_an_index() {
    in_every_form!(S => {
        let inputs = operands(&[0, 7, 8, -1, 0x7f10_0f80, i32::MIN]);
        check::<S>("permute", FlushDenormals, &inputs, |[a, b, _]| a.permute(b), &|[a, b, _], lane, found| {
            found == a[b[lane] as usize % 8]
        });
        check::<S>("shuffle_bytes", FlushDenormals, &inputs, |[a, b, _]| a.shuffle_bytes(b), &|[a, b, _], lane, found| {
            let half = bytemuck::cast::<_, [[u8; 16]; 2]>(a)[lane / 4];
            let pick = |index: u8| if index < 128 { half[usize::from(index % 16)] } else { 0 };
            found.to_le_bytes() == b[lane].to_le_bytes().map(pick)
        });
    });
}
