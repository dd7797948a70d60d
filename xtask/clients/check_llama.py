"""llama.cpp: a tiny model with random weights gives the same logits with cooperative matrices as on the CPU."""

import sys

import gguf
from checking import find, np, report_device, run

WIDTH, HIDDEN, HEADS, LAYERS = 128, 256, 2, 2
TOKENS = ["<unk>", "<s>", "</s>"] + [f"<0x{byte:02X}>" for byte in range(256)]
Types = gguf.GGMLQuantizationType
random = np.random.default_rng(1)

model = gguf.GGUFWriter("tiny.gguf", "llama")
model.add_context_length(128)
model.add_embedding_length(WIDTH)
model.add_feed_forward_length(HIDDEN)
model.add_block_count(LAYERS)
model.add_head_count(HEADS)
model.add_head_count_kv(HEADS)
model.add_layer_norm_rms_eps(1e-5)
model.add_tokenizer_model("llama")
model.add_token_list(TOKENS)
model.add_token_scores([0.0] * len(TOKENS))
model.add_token_types([gguf.TokenType.UNKNOWN] + 2 * [gguf.TokenType.CONTROL] + 256 * [gguf.TokenType.BYTE])


def add_matrix(name, rows, columns, kind):
    weights = random.normal(0, columns**-0.5, (rows, columns)).astype(np.float32)
    model.add_tensor(f"{name}.weight", gguf.quants.quantize(weights, kind), raw_dtype=kind)


def add_norm(name):
    model.add_tensor(f"{name}.weight", random.uniform(0.5, 1.5, WIDTH).astype(np.float32))


add_matrix("token_embd", len(TOKENS), WIDTH, Types.F32)
add_norm("output_norm")
for layer in range(LAYERS):
    add_norm(f"blk.{layer}.attn_norm")
    add_norm(f"blk.{layer}.ffn_norm")
    for name in ["attn_q", "attn_k", "attn_v", "attn_output"]:
        add_matrix(f"blk.{layer}.{name}", WIDTH, WIDTH, Types.F16)
    add_matrix(f"blk.{layer}.ffn_gate", HIDDEN, WIDTH, Types.Q8_0)
    add_matrix(f"blk.{layer}.ffn_up", HIDDEN, WIDTH, Types.Q8_0)
    add_matrix(f"blk.{layer}.ffn_down", WIDTH, HIDDEN, Types.Q4_0)
model.write_header_to_file()
model.write_kv_data_to_file()
model.write_tensors_to_file()
model.close()


def logits(device, prompt):
    printed = run(
        f"{sys.argv[1]}/bin/llama-debug",
        "--model",
        "tiny.gguf",
        "--device",
        device,
        "--gpu-layers",
        "99",
        "--no-warmup",
        "--prompt",
        prompt,
        "--save-logits",
        "--logits-output-dir",
        device,
        "--verbose",
        GGML_VK_VISIBLE_DEVICES="0",
    )
    return np.fromfile(f"{device}/llamacpp-tiny.bin", np.float32), printed


devices = run(f"{sys.argv[1]}/bin/llama-bench", "--list-devices", GGML_VK_VISIBLE_DEVICES="0")
find(r"matrix cores: (KHR_coopmat)", devices)
# A short prompt takes the matrix-vector kernels, and a long one the matrix-matrix kernels.
for prompt in ["a", "Twice as fast, and the same bits"]:
    (got, printed), (expected, _) = logits("Vulkan0", prompt), logits("none", prompt)
    find(rf"offloaded ({LAYERS + 1})/", printed)
    assert "Disabling matrix cores" not in printed
    # The CPU back end rounds activations to 8 bits before it multiplies them by quantised weights.
    error = np.linalg.norm(got - expected) / np.linalg.norm(expected)
    assert error < 0.03, f"the relative error is {error}"
report_device(find(r"using device Vulkan0 \((.*)\) \(", printed))
