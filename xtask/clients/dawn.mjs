// Runs webgpu.wgsl on Dawn, from and to files in the current folder. The argument is the folder that has node_modules.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";

const { create, globals } = await import(createRequire(`${process.argv[2]}/`).resolve("webgpu"));
const { GPUBufferUsage: Buffers, GPUTextureUsage: Textures, GPUMapMode } = globals;
// The instance must outlive all that is made from it.
globalThis.gpu = create(["backend=vulkan"]);
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice();
const module = device.createShaderModule({ code: readFileSync(new URL("webgpu.wgsl", import.meta.url), "utf8") });
const encoder = device.createCommandEncoder();

function bind(commands, pipeline, resources) {
  const entries = Object.entries(resources).map(([binding, resource]) => ({ binding: Number(binding), resource }));
  commands.setPipeline(pipeline);
  commands.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
}
const [size, format] = [[64, 64], "rgba8unorm"];
const texture = (usage, sampleCount = 1) => device.createTexture({ size, format, usage, sampleCount });
const readable = (size) => device.createBuffer({ size, usage: Buffers.COPY_DST | Buffers.MAP_READ });

const numbers = readFileSync("numbers");
const usage = Buffers.STORAGE | Buffers.COPY_SRC | Buffers.COPY_DST;
const buffer = device.createBuffer({ size: numbers.length, usage });
device.queue.writeBuffer(buffer, 0, numbers);
let commands = encoder.beginComputePass();
bind(commands, device.createComputePipeline({ layout: "auto", compute: { module } }), { 0: { buffer } });
commands.dispatchWorkgroups(numbers.length / 256);
commands.end();

const picture = texture(Textures.TEXTURE_BINDING | Textures.COPY_DST);
const samples = texture(Textures.RENDER_ATTACHMENT, 4);
const target = texture(Textures.RENDER_ATTACHMENT | Textures.COPY_SRC);
device.queue.writeTexture({ texture: picture }, readFileSync("texels"), { bytesPerRow: 256 }, size);
const stages = { vertex: { module }, fragment: { module, targets: [{ format }] } };
const pipeline = device.createRenderPipeline({ layout: "auto", multisample: { count: 4 }, ...stages });
const views = { view: samples.createView(), resolveTarget: target.createView() };
commands = encoder.beginRenderPass({ colorAttachments: [{ ...views, loadOp: "clear", storeOp: "discard" }] });
const sampler = device.createSampler({ magFilter: "linear", minFilter: "linear" });
bind(commands, pipeline, { 1: picture.createView(), 2: sampler });
commands.draw(3);
commands.end();

const results = { sums: readable(numbers.length), drawn: readable(64 * 256) };
encoder.copyBufferToBuffer(buffer, 0, results.sums, 0, numbers.length);
encoder.copyTextureToBuffer({ texture: target }, { buffer: results.drawn, bytesPerRow: 256 }, size);
device.queue.submit([encoder.finish()]);
for (const [name, result] of Object.entries(results)) {
  await result.mapAsync(GPUMapMode.READ);
  writeFileSync(name, new Uint8Array(result.getMappedRange()));
}
writeFileSync("device", JSON.stringify(adapter.info.device));
device.destroy();
process.exit();
