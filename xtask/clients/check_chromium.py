"""WebGL 2 in Chromium, through ANGLE: a multisampled drawing with depth and blending."""

import json
import os
from pathlib import Path

from checking import assert_close, find, np, report_device, run

switches = ["--headless", "--use-angle=vulkan", "--ignore-gpu-blocklist", "--user-data-dir=profile", "--no-first-run"]
switches += ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
if os.geteuid() == 0:
    switches.append("--no-sandbox")
page = run("chromium", *switches, "--dump-dom", Path(__file__).with_name("webgl.html").as_uri())
result = json.loads(find(r'<pre id="result">(.+)</pre>', page))

y, x = (np.mgrid[:32, :32] + 0.5) / 32
expected = np.stack([x, y, 0 * x, 0 * x + 1], axis=2)
# The smaller square is blended once; the larger one is behind it, so only its rim shows.
expected[4:28, 4:28] = expected[4:28, 4:28] / 2 + [0, 0, 0.5, 0.5]
assert_close(result["pixels"], 255 * expected.ravel(), 1.5)
report_device(result["renderer"])
