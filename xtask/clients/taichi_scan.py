"""Taichi's prefix sum, which is written for subgroups of 32, against NumPy's."""

import numpy as np
import taichi as ti

COUNT = 10_000

ti.init(arch=ti.vulkan, enable_fallback=False, offline_cache=False)
numbers = np.random.default_rng(1).integers(0, 100, COUNT, dtype=np.int32)
field = ti.field(ti.i32, COUNT)
field.from_numpy(numbers)
ti.algorithms.PrefixSumExecutor(COUNT).run(field)
np.testing.assert_array_equal(field.to_numpy(), numbers.cumsum())
