"""Direct3D 12 through vkd3d: its demo's triangle has the colours that interpolation gives."""

from checking import assert_close, find, np, report_device, watch


def check(screen):
    window = screen[:480, :640] / 255
    assert_close(window[5, 5], [0.0, 0.2, 0.4], 0.01)
    inside = np.abs(window - window[5, 5]).sum(axis=2) > 0.05
    rows, columns = np.nonzero(inside)
    assert len(rows) > 5000, "there is no triangle"
    # The corners are red at the top, green at the bottom right and blue at the bottom left.
    down = (rows - rows.min() + 1) / (np.ptp(rows) + 2)
    across = (columns - columns.min() + 0.5) / (np.ptp(columns) + 1)
    red = 1 - down
    assert_close(window[inside], np.stack([red, across - red / 2, 1 - across - red / 2], axis=1), 0.02)


report_device(find(r"Device name: (.*)\.", watch(["vkd3d-triangle"], check, VKD3D_DEBUG="trace")))
