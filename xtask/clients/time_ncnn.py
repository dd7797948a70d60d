"""The median time of an inference of a network shaped like MobileNet, with random weights, in single precision."""

import time
from pathlib import Path

import ncnn
from checking import np

# The output channels and the stride of each depthwise-separable block.
BLOCKS = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *5 * [(512, 1)], (1024, 2), (1024, 1)]
random = np.random.default_rng(1)
layers, weights = ["Input input 0 1 blob1"], []


def add(kind, parameters):
    layers.append(f"{kind} layer{len(layers)} 1 1 blob{len(layers)} blob{len(layers) + 1} {parameters}")


def convolve(inputs, outputs, size, stride, groups=1):
    fan_in = inputs // groups * size * size
    kind = "Convolution" if groups == 1 else "ConvolutionDepthWise"
    add(kind, f"0={outputs} 1={size} 3={stride} 4={size // 2} 5=1 6={outputs * fan_in} 7={groups} 9=1")
    weights.extend([[0], random.normal(0, (2 / fan_in) ** 0.5, outputs * fan_in), random.normal(0, 0.1, outputs)])


channels = 32
convolve(3, channels, 3, 2)
for outputs, stride in BLOCKS:
    convolve(channels, channels, 3, stride, groups=channels)
    convolve(channels, outputs, 1, 1)
    channels = outputs
add("Pooling", "0=1 4=1")
Path("net.param").write_text("\n".join(["7767517", f"{len(layers)} {len(layers)}", *layers, ""]))
np.concatenate(weights).astype(np.float32).tofile("net.bin")

pixels = random.uniform(-1, 1, (3, 224, 224)).astype(np.float32)
times = []
with ncnn.Net() as net:
    net.opt.use_vulkan_compute = True
    # In half precision, lavapipe takes minutes to compile this network.
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.set_vulkan_device(0)
    assert net.load_param("net.param") == 0 and net.load_model("net.bin") == 0 and net.opt.use_vulkan_compute
    for _ in range(4):
        start = time.perf_counter()
        with net.create_extractor() as extractor:
            extractor.input("blob1", ncnn.Mat(pixels).clone())
            assert extractor.extract(f"blob{len(layers)}")[0] == 0
        times.append(time.perf_counter() - start)
print("milliseconds:", 1000 * np.median(times[1:]))
