"""FFmpeg's Vulkan filters and libplacebo, against NumPy."""

import sys

from checking import assert_close, find, np, report_device, run

y, x = np.mgrid[:96, :128]
picture = np.stack([2 * x, 2 * y, x + y, 0 * x + 255], axis=2).astype(np.uint8)
picture.tofile("input.rgba")


def filtered(filters, height, width):
    raw = ["-f", "rawvideo", "-pix_fmt", "rgba"]
    printed = run(
        f"{sys.argv[1]}/bin/ffmpeg", "-y", "-v", "verbose", "-init_hw_device", "vulkan=vk:0", "-filter_hw_device", "vk",
        *raw, "-s", "128x96", "-i", "input.rgba", "-vf", f"hwupload,{filters},hwdownload,format=rgba", *raw, "output.rgba",
    )
    report_device(find(r"Device \d+ selected: (.*) \(software\)", printed))
    return np.fromfile("output.rgba", np.uint8).reshape(height, width, 4)


assert_close(filtered("null", 96, 128), picture, 0)
# Away from the border, a symmetric filter leaves a linear ramp as it is.
inside = np.s_[8:-8, 8:-8]
assert_close(filtered("gblur_vulkan=sigma=1.5", 96, 128)[inside], picture[inside], 1)
halved = picture.reshape(48, 2, 64, 2, 4).mean(axis=(1, 3))
assert_close(filtered("scale_vulkan=64:48", 48, 64)[inside], halved[inside], 1)
assert_close(filtered("libplacebo=w=64:h=48:format=rgba", 48, 64)[inside], halved[inside], 2)
