"""Taichi: a particle simulation with atomics agrees with NumPy, and gives one result in ten reproducible runs.

Its prefix sum is right in subgroups of 32.
"""

import itertools
import os
import sys
from pathlib import Path

from checking import assert_close, find, np, report_device, run

# Otherwise Taichi asks its server for a newer version.
os.environ["TI_SKIP_VERSION_CHECK"] = "ON"
import taichi_particles as simulation

THREAD_COUNTS = [1, 2, 2, 3, 4, 5, 7, 8, 16, 64]


def expected_state() -> tuple[np.ndarray, np.ndarray]:
    """The positions and the velocities after all steps, in double precision."""
    position, velocity = (values.astype(np.float64) for values in simulation.initial_state())
    for _ in range(simulation.STEPS):
        scaled = position * simulation.CELLS
        corners = [scaled.astype(int) + offset for offset in itertools.product(range(2), repeat=2)]
        shares = [(tuple(corner.T), (1 - abs(scaled - corner)).prod(axis=1, keepdims=True)) for corner in corners]
        mass, momentum = (np.zeros((simulation.CELLS, simulation.CELLS, count)) for count in (1, 2))
        for cells, share in shares:
            np.add.at(mass, cells, share)
            np.add.at(momentum, cells, share * velocity)
        velocity = np.sum([share * momentum[cells] / np.maximum(mass[cells], 1e-9) for cells, share in shares], axis=0)
        velocity[:, 1] -= simulation.GRAVITY * simulation.TIME_STEP
        position = np.maximum(position + simulation.TIME_STEP * velocity, simulation.FLOOR)
    return position, velocity


results = set()
for threads in THREAD_COUNTS:
    # Taichi does not name its device, but the loader does.
    variables = {"SWRAST_REPRODUCIBLE": "on", "SWRAST_THREADS": str(threads), "VK_LOADER_DEBUG": "driver"}
    printed = run(sys.executable, "-B", simulation.__file__, "state.npz", **variables)
    with np.load("state.npz") as file:
        state = dict(file)
    results.add(b"".join(values.tobytes() for values in state.values()))
assert len(results) == 1, f"{len(results)} results in {len(THREAD_COUNTS)} runs"

for name, expected in zip(("position", "velocity"), expected_state(), strict=True):
    assert_close(state[name], expected, 1e-4)
on_floor = np.flatnonzero(state["position"][:, 1] == np.float32(simulation.FLOOR))
assert len(on_floor) > 100 and sorted(state["landed"]) == list(on_floor)
run(sys.executable, "-B", Path(__file__).with_name("taichi_scan.py"), SWRAST_SUBGROUP_SIZE="32")
report_device(find(r'Using "(.*)" with driver', printed))
