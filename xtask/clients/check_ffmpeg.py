"""FFmpeg's Vulkan filters, libplacebo and the Vulkan FFV1 encoder, against NumPy."""

import sys

from checking import assert_close, find, np, report_device, run

y, x = np.mgrid[:96, :128]
picture = np.stack([2 * x, 2 * y, x + y, 0 * x + 255], axis=2).astype(np.uint8)
picture.tofile("input.rgba")


RAW = ["-f", "rawvideo", "-pix_fmt", "rgba"]


def ffmpeg(*arguments):
    device = ["-init_hw_device", "vulkan=vk:0", "-filter_hw_device", "vk"]
    printed = run(f"{sys.argv[1]}/bin/ffmpeg", "-y", "-v", "verbose", *device, *arguments)
    report_device(find(r"Device \d+ selected: (.*) \(software\)", printed))


def filtered(filters, height, width):
    chain = f"hwupload,{filters},hwdownload,format=rgba"
    ffmpeg(*RAW, "-s", "128x96", "-i", "input.rgba", "-vf", chain, *RAW, "output.rgba")
    return np.fromfile("output.rgba", np.uint8).reshape(height, width, 4)


assert_close(filtered("null", 96, 128), picture, 0)
# Away from the border, a symmetric filter leaves a linear ramp as it is.
inside = np.s_[8:-8, 8:-8]
assert_close(filtered("gblur_vulkan=sigma=1.5", 96, 128)[inside], picture[inside], 1)
halved = picture.reshape(48, 2, 64, 2, 4).mean(axis=(1, 3))
assert_close(filtered("scale_vulkan=64:48", 48, 64)[inside], halved[inside], 1)
assert_close(filtered("libplacebo=w=64:h=48:format=rgba", 48, 64)[inside], halved[inside], 2)

# FFV1 is lossless. Its encoder runs in compute shaders here, and its decoder on the CPU.
planes = picture[..., :3].transpose(2, 0, 1).ravel()
planes.tofile("input.yuv")
source = ["-pix_fmt", "yuv444p", "-s", "128x96", "-i", "input.yuv"]
ffmpeg(*source, "-vf", "hwupload", "-c:v", "ffv1_vulkan", "-level", "3", "ffv1.mkv")
ffmpeg("-i", "ffv1.mkv", "output.yuv")
assert_close(np.fromfile("output.yuv", np.uint8), planes, 0)
