"""vulkaninfo completes, and vkcube shows a cube with a teal logo on a grey background."""

from checking import assert_close, find, np, report_device, run, watch


def check(screen):
    rows, columns = np.nonzero(screen.any(axis=2))
    assert len(rows) > 0, "the screen is empty"
    window = screen[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1].astype(int)
    assert window.shape == (500, 500, 3), window.shape
    background = window[0, 0]
    assert background[0] == background[1] == background[2] > 0
    assert_close(window[:20] - background, 0, 0)
    assert 0.15 < (window != background).any(axis=2).mean() < 0.5, "the cube has the wrong size"
    assert (window[..., 2] > window[..., 0] + 20).mean() > 0.02, "the cube has no texture"


run("vulkaninfo")
report_device(find(r"Selected GPU \d+: (.*), type", watch(["vkcube"], check)))
