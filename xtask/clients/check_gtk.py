"""GTK 4's Vulkan renderer draws a tree of render nodes as its Cairo renderer does."""

import sys
from pathlib import Path

from checking import assert_close, find, np, report_device, run
from PIL import Image

Path("scene.node").write_text("""
    color { bounds: 0 0 128 128; color: white; }
    linear-gradient { bounds: 8 8 112 40; start: 8 0; end: 120 0; stops: 0 red, 1 blue; }
    rounded-clip { clip: 8 56 60 60 / 20; child: color { bounds: 0 0 128 128; color: rgb(0, 160, 80); } }
    opacity { opacity: 0.5; child: container {
        color { bounds: 40 30 50 50; color: yellow; }
        color { bounds: 60 50 50 50; color: black; }
    } }
    border { outline: 76 104 44 20; widths: 3; colors: purple; }
""")


def render(renderer):
    tool = f"{sys.argv[1]}/bin/gtk4-rendernode-tool"
    arguments = ["render", f"--renderer={renderer}", "scene.node", f"{renderer}.png"]
    printed = run(tool, *arguments, GDK_DEBUG="vulkan", GTK_A11Y="none")
    return np.asarray(Image.open(f"{renderer}.png").convert("RGBA"), dtype=int), printed


(got, printed), (expected, _) = render("vulkan"), render("cairo")
difference = np.abs(got - expected).max(axis=2)
# The renderers smooth the rounded corners differently.
assert_close(difference[:56], 0, 2)
assert (difference > 2).mean() < 0.015 and difference.max() < 64, "the pictures differ"
report_device(find(r"Vulkan Device 0:\s+(.*) \(CPU\)", printed))
