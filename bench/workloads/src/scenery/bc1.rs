//! A plain BC1 encoder: the end points are a block's darkest and brightest texels.

/// Encodes 4x4 opaque texels.
pub(super) fn encode(texels: [[u8; 4]; 16]) -> u64 {
    let brightness = |texel: &[u8; 4]| texel[..3].iter().map(|&channel| i32::from(channel)).sum::<i32>();
    let rgb565 = |[r, g, b, _]: [u8; 4]| u64::from(r >> 3) << 11 | u64::from(g >> 2) << 5 | u64::from(b >> 3);
    let mut sorted = texels;
    sorted.sort_by_key(brightness);
    // The four-colour mode needs the greater end point first.
    let (first, second) =
        if rgb565(sorted[0]) > rgb565(sorted[15]) { (sorted[0], sorted[15]) } else { (sorted[15], sorted[0]) };
    let span = brightness(&second) - brightness(&first);
    let index = |texel| {
        if span == 0 || rgb565(first) == rgb565(second) {
            return 0;
        }
        let thirds = (6 * (brightness(texel) - brightness(&first)) + span) / (2 * span);
        [0, 2, 3, 1][thirds as usize]
    };
    let indices = texels.iter().rev().fold(0, |bits, texel| bits << 2 | index(texel));
    rgb565(first) | rgb565(second) << 16 | indices << 32
}
