//! A field of scattered objects on a floor, in no particular order.

use anyhow::Result;
use swrast_client::{Gpu, Recorder};

use crate::Variant;
use crate::scenery::Random;
use crate::scenery::matrix::{Matrix, Vector};
use crate::scenery::shape::{Mesh, Shape};
use crate::scenery::texture::Pattern;

/// Where the camera is.
pub(super) const EYE: Vector = [0.0, 4.0, 17.0];

/// The camera's view and projection.
pub(super) fn camera(variant: &Variant) -> Matrix {
    Matrix::perspective(0.9, variant.frame(), 0.5, 80.0) * Matrix::look_at(EYE, [0.0, 0.0, 4.0])
}

struct Prop {
    mesh: usize,
    pattern: usize,
    model: Matrix,
}

pub(super) struct Props {
    meshes: [Mesh; 4],
    props: Vec<Prop>,
}

impl Props {
    pub(super) fn scatter(gpu: &Gpu, count: u32) -> Result<Self> {
        let [ground, cube, sphere, torus] =
            [Shape::ground(8, 12.0), Shape::cube(), Shape::sphere(10), Shape::torus(12)].map(|shape| shape.upload(gpu));
        let mut random = Random(7);
        let mut props = vec![Prop {
            mesh: 0,
            pattern: Pattern::Tiles as usize,
            model: Matrix::placement([0.0; 3], 30.0, 0.0, 0.0),
        }];
        for _ in 0..count {
            let position = [random.between(-13.0, 13.0), random.between(0.5, 5.5), random.between(-13.0, 10.0)];
            let model = Matrix::placement(
                position,
                random.between(0.5, 1.2),
                random.between(0.0, 3.0),
                random.between(0.0, 3.0),
            );
            props.push(Prop { mesh: 1 + random.below(3) as usize, pattern: random.below(4) as usize, model });
        }
        Ok(Self { meshes: [ground?, cube?, sphere?, torus?], props })
    }

    /// Draws each prop with its model matrix pushed, after `bind` has been given its index into [`Pattern::ALL`].
    pub(super) fn draw<'a>(
        &self,
        cmd: &'a mut Recorder,
        bind: impl Fn(&mut Recorder, usize) -> &mut Recorder,
    ) -> &'a mut Recorder {
        cmd.each(&self.props, |cmd, prop| self.meshes[prop.mesh].draw(bind(cmd, prop.pattern).push(&prop.model)))
    }
}
