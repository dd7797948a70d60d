"""The geometric mean of the frame times of glmark2's default scenes, off screen at 800x600."""

import re

from checking import np, run

printed = run("glmark2", "--off-screen", "--benchmark", ":duration=1", LIBGL_ALWAYS_SOFTWARE="1", GALLIUM_DRIVER="zink")
assert "zink" in printed, printed
print("milliseconds:", np.exp(np.log([float(time) for time in re.findall(r"FrameTime: (\S+) ms", printed)]).mean()))
