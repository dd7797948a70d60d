"""Dawn in Node.js: the same work as for wgpu, with shaders from Tint."""

import json
import sys
from pathlib import Path

from checking import assert_close, np, report_device, run

random = np.random.default_rng(1)
numbers = random.integers(0, 1000, (100, 64), dtype=np.uint32)
texels = random.integers(0, 256, (64, 64, 4), dtype=np.uint8)
numbers.tofile("numbers")
texels.tofile("texels")
run("node", Path(__file__).with_name("dawn.mjs"), sys.argv[1])
assert_close(np.fromfile("sums", np.uint32), numbers.cumsum(axis=1).ravel(), 0)
assert_close(np.fromfile("drawn", np.uint8), texels[::-1].ravel(), 1)
report_device(json.loads(Path("device").read_text()))
