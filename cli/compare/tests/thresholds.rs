//! The figures and the thresholds, for pictures in memory.

use swrast_compare::{Measures, Picture, PixelLimit, Thresholds, Verdict, compare};

fn picture(colour: impl Fn(u8, u8) -> [u8; 4]) -> Picture {
    let bytes = (0..64).flat_map(|y| (0..64).map(move |x| (x, y))).flat_map(|(x, y)| colour(x, y));
    Picture::new((64, 64), 4, bytes.collect()).unwrap()
}

fn gradient(x: u8, y: u8) -> [u8; 4] {
    [4 * x, 4 * y, 128, 255]
}

/// Every other pixel is two levels brighter.
fn dithered(x: u8, y: u8) -> [u8; 4] {
    let more = (x + y) % 2 * 2;
    [4 * x + more, 4 * y + more, 128 + more, 255]
}

fn with_red_square(x: u8, y: u8) -> [u8; 4] {
    if (20..28).contains(&x) && (30..38).contains(&y) { [255, 0, 0, 255] } else { gradient(x, y) }
}

fn measure(expected: &Picture, actual: &Picture) -> Measures {
    let thresholds = Thresholds { flip: Some(1.0), ..Thresholds::default() };
    let Ok(Verdict::Measured(measures)) = compare(expected, actual, &thresholds) else { panic!("not measured") };
    measures
}

#[test]
fn the_figures_are_those_of_the_reference_tools() {
    // The mean and the peak are from NVIDIA's flip-evaluator, and the PSNR from NumPy.
    for (actual, [mean, peak, psnr]) in [
        (picture(dithered), [0.039686, 0.061517, 45.120504]),
        (picture(with_red_square), [0.023745, 0.957188, 23.151361]),
    ] {
        let measures = measure(&picture(gradient), &actual);
        let flip = measures.flip.unwrap();
        for (found, wanted) in [(flip.mean, mean), (flip.peak, peak), (measures.psnr, psnr)] {
            assert!((found - wanted).abs() < 1e-4, "{found} is not {wanted}");
        }
    }
}

#[test]
fn every_threshold_that_is_set_must_hold() {
    let none = Thresholds::default();
    let pixels = |tolerance, max_pixels| Some(PixelLimit { tolerance, max_pixels });
    for (thresholds, expected) in [
        (none, [false, false]),
        (Thresholds { flip: Some(0.05), ..none }, [true, true]),
        (Thresholds { flip: Some(0.03), ..none }, [false, true]),
        (Thresholds { flip: Some(0.05), flip_peak: Some(0.5), ..none }, [true, false]),
        (Thresholds { psnr: Some(45.0), ..none }, [true, false]),
        (Thresholds { psnr: Some(45.2), ..none }, [false, false]),
        (Thresholds { flip: Some(0.05), pixels: pixels(1, 64), ..none }, [false, true]),
        (Thresholds { flip: Some(0.05), pixels: pixels(2, 63), ..none }, [true, false]),
    ] {
        let passes = |actual| compare(&picture(gradient), &actual, &thresholds).unwrap().passes();
        assert_eq!([picture(dithered), picture(with_red_square)].map(passes), expected, "{thresholds:?}");
        assert!(passes(picture(gradient)));
    }
}

#[test]
fn alpha_counts_as_far_as_it_can_be_seen() {
    let peak = |first, second| measure(&picture(|_, _| first), &picture(|_, _| second)).flip.unwrap().peak;
    assert!(peak([0, 0, 0, 255], [0, 0, 0, 0]) > 0.9 && peak([255; 4], [255, 255, 255, 0]) > 0.9);
    assert_eq!(peak([255, 0, 0, 0], [0, 255, 0, 0]), 0.0);
    assert!(measure(&picture(|_, _| [0, 0, 0, 255]), &picture(|_, _| [0; 4])).psnr < 5.0);
}

#[test]
fn bytes_that_do_not_fit_the_size_are_refused() {
    assert!(Picture::new((2, 2), 3, vec![0; 12]).is_ok());
    for (size, channels, length) in [((2, 2), 3, 11), ((2, 2), 5, 20), ((0, 2), 3, 0), ((u32::MAX, u32::MAX), 4, 4)] {
        assert!(Picture::new(size, channels, vec![0; length]).is_err());
    }
}
