// What the client's scenarios share: a device, and short ways to make and use its objects.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))
#define OK(call) REQUIRE((call) == VK_SUCCESS)
#define INFO(type, tag, ...) (&(type){.sType = VK_STRUCTURE_TYPE_##tag, __VA_ARGS__})

// Debian 12's headers are older than VK_EXT_host_image_copy, so this is the part of it that the client uses.
enum { HOST_COPY_FEATURES = 1000270000, MEMORY_TO_IMAGE = 1000270002, COPY_MEMORY_TO_IMAGE = 1000270005 };
enum { HOST_TRANSFER_USAGE = 0x400000 };
typedef struct {
    uint32_t tag;
    void *next;
    VkBool32 enabled;
} HostCopyFeatures;
typedef struct {
    uint32_t tag;
    const void *next, *texels;
    uint32_t row_length, image_height;
    VkImageSubresourceLayers subresource;
    VkOffset3D offset;
    VkExtent3D extent;
} HostCopyRegion;
typedef struct {
    uint32_t tag;
    const void *next;
    VkFlags flags;
    VkImage image;
    VkImageLayout layout;
    uint32_t region_count;
    const HostCopyRegion *regions;
} HostCopy;
static VkResult (*copy_memory_to_image)(VkDevice, const HostCopy *);

#define COMMANDS(X) \
    X(AcquireNextImageKHR) X(AllocateCommandBuffers) X(AllocateMemory) X(BeginCommandBuffer) X(BindBufferMemory) \
    X(BindImageMemory) X(CmdBeginRendering) X(CmdBindPipeline) X(CmdCopyBuffer) X(CmdCopyBufferToImage) \
    X(CmdCopyImageToBuffer) X(CmdDispatch) X(CmdDraw) X(CmdEndRendering) X(CmdFillBuffer) X(CmdPipelineBarrier) \
    X(CmdPushConstants) X(CmdResetQueryPool) X(CmdSetEvent) X(CmdWriteTimestamp) X(CreateBuffer) \
    X(CreateCommandPool) X(CreateComputePipelines) X(CreateDebugUtilsMessengerEXT) X(CreateDevice) X(CreateEvent) \
    X(CreateFence) X(CreateGraphicsPipelines) X(CreateHeadlessSurfaceEXT) X(CreateImage) X(CreateImageView) \
    X(CreatePipelineCache) X(CreatePipelineLayout) X(CreateQueryPool) X(CreateSemaphore) X(CreateShaderModule) \
    X(CreateSwapchainKHR) X(DestroyBuffer) X(DestroyCommandPool) X(DestroyDebugUtilsMessengerEXT) X(DestroyDevice) \
    X(DestroyEvent) X(DestroyFence) X(DestroyImage) X(DestroyImageView) X(DestroyInstance) X(DestroyPipeline) \
    X(DestroyPipelineCache) X(DestroyPipelineLayout) X(DestroyQueryPool) X(DestroySemaphore) X(DestroyShaderModule) \
    X(DestroySurfaceKHR) X(DestroySwapchainKHR) X(DeviceWaitIdle) X(EndCommandBuffer) X(EnumeratePhysicalDevices) \
    X(FreeMemory) X(GetBufferDeviceAddress) X(GetDeviceQueue) X(GetEventStatus) X(GetFenceFdKHR) X(GetFenceStatus) \
    X(GetImageMemoryRequirements) X(GetQueryPoolResults) X(GetSwapchainImagesKHR) X(MapMemory) X(QueuePresentKHR) \
    X(QueueSubmit) X(QueueWaitIdle) X(SignalSemaphore) X(SubmitDebugUtilsMessageEXT) \
    X(WaitForFences) X(WaitSemaphores)
#define DECLARE(name) static PFN_vk##name vk##name;
COMMANDS(DECLARE)

// Large enough for a draw, a dispatch or a copy to be shared between the driver's threads.
enum { SIDE = 256, WORDS = SIDE * SIDE, BYTES = 4 * WORDS };
static const VkFormat FORMAT = VK_FORMAT_B8G8R8A8_UNORM;
static const VkImageSubresourceRange ALL_LEVELS = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
static const VkBufferImageCopy ALL_TEXELS = {0, 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, {0}, {SIDE, SIDE, 1}};

static void *library;
static VkInstance instance;
static VkDevice device;
static VkQueue queue;
static VkPipelineCache cache;
static VkPipelineLayout layout;

// `path` is the loader, or the driver itself.
static void open_device(const char *path) {
    REQUIRE(library = dlopen(path, RTLD_NOW));
    void *symbol = dlsym(library, "vk_icdGetInstanceProcAddr");
    PFN_vkGetInstanceProcAddr find = symbol ? symbol : dlsym(library, "vkGetInstanceProcAddr");
    const char *of_instance[] = {"VK_KHR_surface", "VK_EXT_headless_surface", "VK_EXT_debug_utils"};
    OK(((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(
        INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO,
             .pApplicationInfo = INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3),
             .enabledExtensionCount = 3, .ppEnabledExtensionNames = of_instance),
        NULL, &instance));
#define LOAD(name) REQUIRE(vk##name = (PFN_vk##name)find(instance, "vk" #name));
    COMMANDS(LOAD)

    VkPhysicalDevice physical_device;
    OK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical_device));
    const char *of_device[] = {"VK_KHR_swapchain", "VK_KHR_external_fence_fd", "VK_EXT_host_image_copy"};
    void *features = &(HostCopyFeatures){HOST_COPY_FEATURES, NULL, VK_TRUE};
    features = INFO(VkPhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, features,
                    .timelineSemaphore = VK_TRUE, .bufferDeviceAddress = VK_TRUE);
    features = INFO(VkPhysicalDeviceVulkan13Features, PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, features,
                    .dynamicRendering = VK_TRUE);
    OK(vkCreateDevice(physical_device,
                      INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, features, .queueCreateInfoCount = 1,
                           .pQueueCreateInfos = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
                                                     .queueCount = 1, .pQueuePriorities = &(float){1}),
                           .enabledExtensionCount = 3, .ppEnabledExtensionNames = of_device),
                      NULL, &device));
    PFN_vkGetDeviceProcAddr find_in_device = (PFN_vkGetDeviceProcAddr)find(instance, "vkGetDeviceProcAddr");
    REQUIRE(copy_memory_to_image = (void *)find_in_device(device, "vkCopyMemoryToImageEXT"));
    vkGetDeviceQueue(device, 0, 0, &queue);
    OK(vkCreatePipelineCache(device, INFO(VkPipelineCacheCreateInfo, PIPELINE_CACHE_CREATE_INFO), NULL, &cache));
    OK(vkCreatePipelineLayout(device,
                              INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .pushConstantRangeCount = 1,
                                   .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, 8}),
                              NULL, &layout));
}

// The handles are forgotten, since LeakSanitizer would take all that they lead to for alive.
static void close_device(void) {
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyPipelineCache(device, cache, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
    REQUIRE(dlclose(library) == 0);
    instance = NULL, device = NULL, queue = NULL, cache = NULL, layout = NULL;
}

static VkDeviceMemory allocate(VkDeviceSize size) {
    VkDeviceMemory memory;
    const void *flags =
        INFO(VkMemoryAllocateFlagsInfo, MEMORY_ALLOCATE_FLAGS_INFO, .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT);
    OK(vkAllocateMemory(device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, flags, size), NULL, &memory));
    return memory;
}

typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
    uint32_t *words;
} Buffer;

static Buffer make_buffer(void) {
    Buffer buffer = {.memory = allocate(BYTES)};
    VkFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    OK(vkCreateBuffer(device, INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = BYTES, .usage = usage), NULL,
                      &buffer.handle));
    OK(vkBindBufferMemory(device, buffer.handle, buffer.memory, 0));
    OK(vkMapMemory(device, buffer.memory, 0, BYTES, 0, (void **)&buffer.words));
    return buffer;
}

static void destroy_buffer(Buffer buffer) {
    vkDestroyBuffer(device, buffer.handle, NULL);
    vkFreeMemory(device, buffer.memory, NULL);
}

// These two work on whole ranges. ThreadSanitizer remembers only so many accesses, and drops races with older ones.
static void set_words(uint32_t *words, uint32_t value) {
    words[0] = value;
    for (int done = 1; done < WORDS; done *= 2) memcpy(words + done, words, 4 * done);
}

static void require_words(const uint32_t *words, uint32_t value) {
    REQUIRE(words[0] == value && memcmp(words, words + 1, BYTES - 4) == 0);
}

// A thread's command buffer, with its own pool and fence.
typedef struct {
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
} Batch;

static Batch begin_batch(void) {
    Batch batch;
    OK(vkCreateCommandPool(device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO), NULL, &batch.pool));
    OK(vkAllocateCommandBuffers(device,
                                INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
                                     .commandPool = batch.pool, .commandBufferCount = 1),
                                &batch.commands));
    const void *export = INFO(VkExportFenceCreateInfo, EXPORT_FENCE_CREATE_INFO,
                              .handleTypes = VK_EXTERNAL_FENCE_HANDLE_TYPE_SYNC_FD_BIT);
    OK(vkCreateFence(device, INFO(VkFenceCreateInfo, FENCE_CREATE_INFO, export), NULL, &batch.fence));
    OK(vkBeginCommandBuffer(batch.commands, INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO)));
    return batch;
}

// Orders all earlier commands before all later ones and the host, and gives `image`, if any, a new layout.
static void barrier(Batch batch, VkImage image, VkImageLayout from, VkImageLayout to) {
    VkFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, written = VK_ACCESS_MEMORY_WRITE_BIT;
    VkFlags used = written | VK_ACCESS_MEMORY_READ_BIT;
    vkCmdPipelineBarrier(
        batch.commands, stages, stages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
        INFO(VkMemoryBarrier, MEMORY_BARRIER, NULL, written, used), 0, NULL, image != NULL,
        INFO(VkImageMemoryBarrier, IMAGE_MEMORY_BARRIER, NULL, written, used, from, to, 0, 0, image, ALL_LEVELS));
}

// A value of a semaphore, or nothing.
typedef struct {
    VkSemaphore semaphore;
    uint64_t value;
} Point;
static const Point NOTHING;

static void submit(Batch batch, Point wait, Point signal) {
    barrier(batch, NULL, 0, 0);
    OK(vkEndCommandBuffer(batch.commands));
    uint32_t waits = wait.semaphore != NULL, signals = signal.semaphore != NULL;
    const void *values = INFO(VkTimelineSemaphoreSubmitInfo, TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, waits, &wait.value,
                              signals, &signal.value);
    OK(vkQueueSubmit(queue, 1,
                     INFO(VkSubmitInfo, SUBMIT_INFO, values, waits, &wait.semaphore,
                          &(VkFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT}, 1, &batch.commands, signals, &signal.semaphore),
                     batch.fence));
}

static void destroy_batch(Batch batch) {
    vkDestroyFence(device, batch.fence, NULL);
    vkDestroyCommandPool(device, batch.pool, NULL);
}

static void finish(Batch batch) {
    OK(vkWaitForFences(device, 1, &batch.fence, VK_TRUE, UINT64_MAX));
    destroy_batch(batch);
}

static VkSemaphore make_semaphore(VkSemaphoreType type) {
    VkSemaphore semaphore;
    const void *kind = INFO(VkSemaphoreTypeCreateInfo, SEMAPHORE_TYPE_CREATE_INFO, .semaphoreType = type);
    OK(vkCreateSemaphore(device, INFO(VkSemaphoreCreateInfo, SEMAPHORE_CREATE_INFO, kind), NULL, &semaphore));
    return semaphore;
}

static void signal_point(Point point) {
    OK(vkSignalSemaphore(device, INFO(VkSemaphoreSignalInfo, SEMAPHORE_SIGNAL_INFO, NULL, point.semaphore, point.value)));
}

static void wait_for_point(Point point) {
    OK(vkWaitSemaphores(device, INFO(VkSemaphoreWaitInfo, SEMAPHORE_WAIT_INFO, NULL, 0, 1, &point.semaphore, &point.value),
                        UINT64_MAX));
}

typedef struct {
    VkImage handle;
    VkDeviceMemory memory;
} Image;

// It is preinitialised and linear, so that the host may copy to it with no change of layout.
static Image make_image(void) {
    Image image;
    VkFlags usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                    VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | HOST_TRANSFER_USAGE;
    OK(vkCreateImage(device,
                     INFO(VkImageCreateInfo, IMAGE_CREATE_INFO, NULL, 0, VK_IMAGE_TYPE_2D, FORMAT, {SIDE, SIDE, 1}, 1, 1,
                          VK_SAMPLE_COUNT_1_BIT, VK_IMAGE_TILING_LINEAR, usage,
                          .initialLayout = VK_IMAGE_LAYOUT_PREINITIALIZED),
                     NULL, &image.handle));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, image.handle, &needs);
    OK(vkBindImageMemory(device, image.handle, image.memory = allocate(needs.size), 0));
    return image;
}

static void destroy_image(Image image) {
    vkDestroyImage(device, image.handle, NULL);
    vkFreeMemory(device, image.memory, NULL);
}

static void copy_from_host(Image image, const uint32_t *texels) {
    HostCopyRegion region = {MEMORY_TO_IMAGE, NULL, texels, 0, 0, ALL_TEXELS.imageSubresource, {0}, {SIDE, SIDE, 1}};
    HostCopy copy = {COPY_MEMORY_TO_IMAGE, NULL, 0, image.handle, VK_IMAGE_LAYOUT_PREINITIALIZED, 1, &region};
    OK(copy_memory_to_image(device, &copy));
}

static VkImageView make_view(VkImage image) {
    VkImageView view;
    OK(vkCreateImageView(device,
                         INFO(VkImageViewCreateInfo, IMAGE_VIEW_CREATE_INFO, NULL, 0, image, VK_IMAGE_VIEW_TYPE_2D, FORMAT,
                              .subresourceRange = ALL_LEVELS),
                         NULL, &view));
    return view;
}

// A stage from a SPIR-V file in the working directory.
static VkPipelineShaderStageCreateInfo load_stage(const char *name, VkFlags stage, const VkSpecializationInfo *values) {
    uint32_t code[2048];
    FILE *file = fopen(name, "rb");
    REQUIRE(file);
    size_t size = fread(code, 1, sizeof code, file);
    REQUIRE(feof(file) && fclose(file) == 0);
    VkShaderModule module;
    OK(vkCreateShaderModule(device, INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, NULL, 0, size, code), NULL,
                            &module));
    return *INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, NULL, 0, stage, module, "main", values);
}

#define CONSTANT(value) (&(VkSpecializationInfo){1, &(VkSpecializationMapEntry){0, 0, 4}, 4, &value})

// A pipeline that adds `value` to each word of a buffer.
static VkPipeline make_adder(uint32_t value) {
    VkPipeline pipeline;
    VkPipelineShaderStageCreateInfo stage = load_stage("add.spv", VK_SHADER_STAGE_COMPUTE_BIT, CONSTANT(value));
    OK(vkCreateComputePipelines(device, cache, 1,
                                INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, NULL, 0, stage, layout),
                                NULL, &pipeline));
    vkDestroyShaderModule(device, stage.module, NULL);
    return pipeline;
}

static void add(Batch batch, VkPipeline adder, Buffer buffer) {
    VkDeviceAddress address =
        vkGetBufferDeviceAddress(device, INFO(VkBufferDeviceAddressInfo, BUFFER_DEVICE_ADDRESS_INFO, NULL, buffer.handle));
    vkCmdBindPipeline(batch.commands, VK_PIPELINE_BIND_POINT_COMPUTE, adder);
    vkCmdPushConstants(batch.commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof address, &address);
    vkCmdDispatch(batch.commands, WORDS / 64, 1, 1);
}

// A pipeline that gives each texel of an image the bits of `value`.
static VkPipeline make_painter(uint32_t value) {
    VkPipelineShaderStageCreateInfo stages[] = {
        load_stage("cover.spv", VK_SHADER_STAGE_VERTEX_BIT, NULL),
        load_stage("paint.spv", VK_SHADER_STAGE_FRAGMENT_BIT, CONSTANT(value)),
    };
    const VkGraphicsPipelineCreateInfo *info = INFO(
        VkGraphicsPipelineCreateInfo, GRAPHICS_PIPELINE_CREATE_INFO,
        INFO(VkPipelineRenderingCreateInfo, PIPELINE_RENDERING_CREATE_INFO, NULL, 0, 1, &FORMAT), 0, 2, stages,
        INFO(VkPipelineVertexInputStateCreateInfo, PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
        INFO(VkPipelineInputAssemblyStateCreateInfo, PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
             .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST),
        NULL,
        INFO(VkPipelineViewportStateCreateInfo, PIPELINE_VIEWPORT_STATE_CREATE_INFO, NULL, 0, 1,
             &(VkViewport){0, 0, SIDE, SIDE, 0, 1}, 1, &(VkRect2D){{0, 0}, {SIDE, SIDE}}),
        INFO(VkPipelineRasterizationStateCreateInfo, PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1),
        INFO(VkPipelineMultisampleStateCreateInfo, PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, .rasterizationSamples = 1),
        NULL,
        INFO(VkPipelineColorBlendStateCreateInfo, PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1,
             .pAttachments = &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 0xf}),
        .layout = layout);
    VkPipeline pipeline;
    OK(vkCreateGraphicsPipelines(device, cache, 1, info, NULL, &pipeline));
    for (int i = 0; i < 2; i++) vkDestroyShaderModule(device, stages[i].module, NULL);
    return pipeline;
}

static void paint(Batch batch, VkPipeline painter, VkImageView view) {
    vkCmdBeginRendering(batch.commands,
                        INFO(VkRenderingInfo, RENDERING_INFO, NULL, 0, {{0, 0}, {SIDE, SIDE}}, 1, 0, 1,
                             INFO(VkRenderingAttachmentInfo, RENDERING_ATTACHMENT_INFO, NULL, view,
                                  VK_IMAGE_LAYOUT_GENERAL, .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR)));
    vkCmdBindPipeline(batch.commands, VK_PIPELINE_BIND_POINT_GRAPHICS, painter);
    vkCmdDraw(batch.commands, 3, 2, 0, 0);
    vkCmdEndRendering(batch.commands);
}
