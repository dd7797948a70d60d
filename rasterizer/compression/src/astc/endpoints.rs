//! Turns ASTC colour values into the two ends of a partition's colour line.

type Rgba = [i32; 4];

/// How many colour values an endpoint mode takes.
pub(super) fn value_count(mode: u32) -> usize {
    (mode as usize / 4 + 1) * 2
}

/// The endpoints, or `None` for a high dynamic range mode.
pub(super) fn decode(mode: u32, values: &[u8]) -> Option<[Rgba; 2]> {
    let v = |index: usize| i32::from(values[index]);
    let grey = |luminance, alpha| [luminance, luminance, luminance, alpha];
    let scaled = |alpha| [(v(0) * v(3)) >> 8, (v(1) * v(3)) >> 8, (v(2) * v(3)) >> 8, alpha];
    // A base takes its top bit from the value after it, whose other bits hold a signed offset.
    let base = |index: usize| v(index) >> 1 | v(index + 1) & 0x80;
    let moved = |index: usize| base(index) + (v(index + 1) << 25 >> 26);
    let endpoints = match mode {
        0 => [grey(v(0), 255), grey(v(1), 255)],
        1 => {
            let low = v(0) >> 2 | v(1) & 0xc0;
            [grey(low, 255), grey(low + (v(1) & 0x3f), 255)]
        }
        4 => [grey(v(0), v(2)), grey(v(1), v(3))],
        5 => [grey(base(0), base(2)), grey(moved(0), moved(2))],
        6 => [scaled(255), [v(0), v(1), v(2), 255]],
        8 => ordered([v(0), v(2), v(4), 255], [v(1), v(3), v(5), 255]),
        9 => ordered([base(0), base(2), base(4), 255], [moved(0), moved(2), moved(4), 255]),
        10 => [scaled(v(4)), [v(0), v(1), v(2), v(5)]],
        12 => ordered([0, 2, 4, 6].map(v), [1, 3, 5, 7].map(v)),
        13 => ordered([0, 2, 4, 6].map(base), [0, 2, 4, 6].map(moved)),
        _ => return None,
    };
    Some(endpoints.map(|endpoint| endpoint.map(|channel| channel.clamp(0, 255))))
}

/// Endpoints that come with the brighter one first are swapped and blue-contracted.
fn ordered(first: Rgba, second: Rgba) -> [Rgba; 2] {
    let brightness = |colour: Rgba| colour[0] + colour[1] + colour[2];
    if brightness(second) >= brightness(first) {
        return [first, second];
    }
    [second, first].map(|[red, green, blue, alpha]| [(red + blue) >> 1, (green + blue) >> 1, blue, alpha])
}
