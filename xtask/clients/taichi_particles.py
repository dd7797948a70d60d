"""A particle-in-cell simulation in Taichi. Writes the particles' state to the file that its argument names.

Each step adds the particles' mass and momentum to a grid with float atomics, so the rounding depends on their order.
It also appends the particles that touch the floor to a list.
"""

import sys

import numpy as np
import taichi as ti

PARTICLES = 16384
CELLS = 16
STEPS = 10
TIME_STEP = 0.01
GRAVITY = 9.8
FLOOR = 0.1


def initial_state() -> tuple[np.ndarray, np.ndarray]:
    """The positions and the velocities."""
    random = np.random.default_rng(1)
    positions, velocities = random.uniform(0.1, 0.8, (PARTICLES, 2)), random.uniform(-1, 1, (PARTICLES, 2))
    return positions.astype(np.float32), velocities.astype(np.float32)


def main(path: str) -> None:
    ti.init(arch=ti.vulkan, enable_fallback=False, offline_cache=False)
    position, velocity = (ti.Vector.field(2, ti.f32, PARTICLES) for _ in range(2))
    mass, momentum = ti.field(ti.f32, (CELLS, CELLS)), ti.Vector.field(2, ti.f32, (CELLS, CELLS))
    landed, landings = ti.field(ti.i32, PARTICLES), ti.field(ti.i32, ())

    # Taichi takes a kernel's return annotation for the type of a result, and refuses `None`.
    @ti.kernel
    def step():  # type: ignore[no-untyped-def]
        landings[None] = 0
        for cell in ti.grouped(mass):
            mass[cell] = 0
            momentum[cell] = [0, 0]
        for particle in position:
            corner = int(position[particle] * CELLS)
            for offset in ti.static(ti.grouped(ti.ndrange(2, 2))):
                shares = 1 - abs(position[particle] * CELLS - corner - offset)
                mass[corner + offset] += shares.x * shares.y
                momentum[corner + offset] += shares.x * shares.y * velocity[particle]
        for particle in position:
            corner = int(position[particle] * CELLS)
            gathered = ti.Vector([0, -GRAVITY * TIME_STEP])
            for offset in ti.static(ti.grouped(ti.ndrange(2, 2))):
                shares = 1 - abs(position[particle] * CELLS - corner - offset)
                gathered += shares.x * shares.y * momentum[corner + offset] / max(mass[corner + offset], 1e-9)
            velocity[particle] = gathered
            position[particle] = max(position[particle] + TIME_STEP * gathered, FLOOR)
            if position[particle].y == FLOOR:
                landed[ti.atomic_add(landings[None], 1)] = particle

    for field, values in zip((position, velocity), initial_state(), strict=True):
        field.from_numpy(values)
    for _ in range(STEPS):
        step()
    np.savez(
        path, position=position.to_numpy(), velocity=velocity.to_numpy(), landed=landed.to_numpy()[: landings[None]]
    )


if __name__ == "__main__":
    main(sys.argv[1])
