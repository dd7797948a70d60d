//! What a fragment shader sees: interpolated inputs, its position, derivatives and helper invocations.

use crate::harness::*;

const W: [f32; 3] = [1.0, 4.0, 2.5];
const VALUES: [f32; 3] = [3.0, -2.0, 7.0];
const DEPTHS: [f32; 3] = [0.25, 0.75, 0.5];

/// A triangle over the whole canvas, with corners at (0, 0), (32, 0) and (0, 32).
fn in_perspective() -> [Vertex; 3] {
    [(0, 0.0, 0.0), (1, 32.0, 0.0), (2, 0.0, 32.0)].map(|(i, x, y)| {
        let [position, value] = vertex(x, y, DEPTHS[i], [VALUES[i]; 4]);
        [position.map(|coordinate| coordinate * W[i]), value]
    })
}

fn linear(values: [f32; 3], x: f32, y: f32) -> f32 {
    values[0] + (values[1] - values[0]) * x / 32.0 + (values[2] - values[0]) * y / 32.0
}

fn perspective_correct(x: f32, y: f32) -> f32 {
    linear([0, 1, 2].map(|i| VALUES[i] / W[i]), x, y) / linear(W.map(f32::recip), x, y)
}

fn check(fragment: &str, expected: impl Fn(f32, f32) -> [f32; 4]) -> Result<()> {
    let canvas = Canvas::new()?;
    let pixels = canvas.draw(canvas.shaded(fragment)?, &in_perspective())?;
    assert_pixels(&pixels, 1e-4, |x, y| expected(x as f32 + 0.5, y as f32 + 0.5));
    Ok(())
}

#[test]
fn smooth_inputs_are_perspective_correct() -> Result<()> {
    check("layout(location = 0) in vec4 value; void main() { color = value; }", |x, y| [perspective_correct(x, y); 4])
}

#[test]
fn noperspective_inputs_are_linear_on_the_screen() -> Result<()> {
    check("layout(location = 0) noperspective in vec4 value; void main() { color = value; }", |x, y| {
        [linear(VALUES, x, y); 4]
    })
}

#[test]
fn an_input_can_be_interpolated_at_an_offset() -> Result<()> {
    let fragment =
        "layout(location = 0) in vec4 value; void main() { color = interpolateAtOffset(value, vec2(0.25, -0.375)); }";
    check(fragment, |x, y| [perspective_correct(x + 0.25, y - 0.375); 4])
}

#[test]
fn the_fragment_coordinate_has_the_centre_the_depth_and_one_over_w() -> Result<()> {
    check("void main() { color = gl_FragCoord; }", |x, y| [x, y, linear(DEPTHS, x, y), linear(W.map(f32::recip), x, y)])
}

#[test]
fn fine_derivatives_are_differences_within_a_quad() -> Result<()> {
    let fragment = "void main() {
        float f = gl_FragCoord.x * gl_FragCoord.x * gl_FragCoord.y;
        color = vec4(dFdxFine(f), dFdyFine(f), fwidthFine(-f), dFdx(3.0 * gl_FragCoord.x));
    }";
    check(fragment, |x, y| {
        let left = (x / 2.0).floor() * 2.0 + 0.5;
        let (across, down) = ((2.0 * left + 1.0) * y, x * x);
        [across, down, across + down, 3.0]
    })
}

#[test]
fn helper_invocations_give_derivatives_but_write_nothing() -> Result<()> {
    let fragment = "
        layout(binding = 0) buffer Counter { uint invocations; };
        void main() {
            color = vec4(dFdx(gl_FragCoord.x), dFdy(gl_FragCoord.y), gl_HelperInvocation, 1);
            atomicAdd(invocations, 1);
        }";
    let canvas = Canvas::new()?;
    let counter = canvas.gpu.buffer(&[0u32])?;
    let set = canvas.gpu.descriptors(&[counter.storage()])?;
    let pipeline = canvas.shaded(fragment)?.sets(&[&set]).build()?;
    let pixels =
        canvas.render(&rectangle(3..8, 5..6, 0.0, [0.0; 4]), |cmd| cmd.bind(&pipeline).sets(&[&set]).draw(0..6))?;
    assert_pixels(&pixels, 0.0, |x, y| if (3..8).contains(&x) && y == 5 { [1.0, 1.0, 0.0, 1.0] } else { [0.0; 4] });
    assert_eq!(counter.read::<u32>(), [5]);
    Ok(())
}

#[test]
fn discard_inside_a_divergent_loop_drops_only_its_own_fragment() -> Result<()> {
    let fragment = "void main() {
        ivec2 p = ivec2(gl_FragCoord.xy);
        int sum = 0;
        for (int i = 0; i < p.x; i++) { if (i == p.y) discard; sum += i; }
        color = vec4(sum + 1);
    }";
    check(fragment, |x, y| [if y < x { 0.0 } else { (0..x as u32).sum::<u32>() as f32 + 1.0 }; 4])
}
