"""ncnn: a small convolutional network gives what NumPy works out, in single and in half precision."""

from pathlib import Path

import ncnn
from checking import assert_close, np, report_device

CHANNELS = [3, 16, 32, 32]
random = np.random.default_rng(1)
image = random.uniform(-1, 1, (3, 32, 32)).astype(np.float32)

layers, weights, expected = ["Input input 0 1 blob0"], b"", image.astype(np.float64)
for index, (inputs, outputs) in enumerate(zip(CHANNELS, CHANNELS[1:])):
    kernel = random.normal(0, (4.5 * inputs) ** -0.5, (outputs, inputs, 3, 3)).astype(np.float32)
    bias = random.normal(0, 0.1, outputs).astype(np.float32)
    parameters = f"0={outputs} 1=3 5=1 6={kernel.size} 9=1"
    layers.append(f"Convolution convolution{index} 1 1 blob{index} blob{index + 1} {parameters}")
    # Four zero bytes say that the weights are plain floats.
    weights += bytes(4) + kernel.tobytes() + bias.tobytes()
    windows = np.lib.stride_tricks.sliding_window_view(expected, (3, 3), axis=(1, 2))
    expected = np.maximum(np.einsum("cyxij,ocij->oyx", windows, kernel) + bias[:, None, None], 0)
layers.append(f"Pooling pooling 1 1 blob{len(CHANNELS) - 1} output 0=0 1=2 2=2")
expected = expected.reshape(CHANNELS[-1], 13, 2, 13, 2).max(axis=(2, 4))
Path("net.param").write_text("\n".join(["7767517", f"{len(layers)} {len(layers)}", *layers, ""]))
Path("net.bin").write_bytes(weights)

assert ncnn.get_gpu_count() == 1, "ncnn found no device"
for half, tolerance in [(False, 1e-4), (True, 5e-2)]:
    with ncnn.Net() as net:
        net.opt.use_vulkan_compute = True
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = half
        net.set_vulkan_device(0)
        assert net.load_param("net.param") == 0 and net.load_model("net.bin") == 0
        with net.create_extractor() as extractor:
            extractor.input("blob0", ncnn.Mat(image).clone())
            status, output = extractor.extract("output")
        assert status == 0 and net.opt.use_vulkan_compute
        assert_close(np.array(output), expected, tolerance)
report_device(ncnn.get_gpu_info(0).device_name())
