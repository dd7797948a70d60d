"""wgpu's Rust crate: ray queries find each of some triangles at its distance, and miss beyond them."""

import json
from pathlib import Path

from checking import assert_close, find, np, report_device, run

TRIANGLES, RAYS = 60, 64

manifest = Path(__file__).with_name("wgpu_rays") / "Cargo.toml"
command = ["cargo", "run", "--locked", "--manifest-path", manifest, "--target-dir", "../wgpu-rays-build"]
printed = run(*command, SWRAST_CONFORMANCE_VERSION="1.4.0.0")
expected = [[11 + x, x] if x < TRIANGLES else [-1, -1] for x in range(RAYS)]
assert_close(json.loads(find(r"hits: (.*)", printed)), np.ravel(expected), 0)
report_device(find(r"adapter: (.*)", printed))
