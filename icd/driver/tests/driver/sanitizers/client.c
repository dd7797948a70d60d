// A Vulkan program to build with a sanitizer: `client LIBRARY SCENARIO...`. The correct scenarios check their results.

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "rig.h"

static const VkImageLayout NEW = VK_IMAGE_LAYOUT_PREINITIALIZED, GENERAL = VK_IMAGE_LAYOUT_GENERAL;

static pthread_t start(void *(*body)(void *), void *argument) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static void copy(Batch batch, Buffer source, Buffer target) {
    vkCmdCopyBuffer(batch.commands, source.handle, target.handle, 1, &(VkBufferCopy){0, 0, BYTES});
}

// Correct scenarios.

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;

// Compiles, copies, dispatches and draws with objects of its own, and checks what comes back.
static void render(uint32_t value) {
    VkPipeline adder = make_adder(value), painter = make_painter(value);
    Buffer input = make_buffer(), sums = make_buffer(), copied = make_buffer(), painted = make_buffer();
    Image image = make_image();
    VkImageView view = make_view(image.handle);
    set_words(input.words, 1000);
    copy_from_host(image, input.words);

    Batch batch = begin_batch();
    copy(batch, input, sums);
    barrier(batch, image.handle, NEW, GENERAL);
    add(batch, adder, sums);
    vkCmdCopyImageToBuffer(batch.commands, image.handle, GENERAL, copied.handle, 1, &ALL_TEXELS);
    barrier(batch, NULL, 0, 0);
    paint(batch, painter, view);
    barrier(batch, NULL, 0, 0);
    vkCmdCopyImageToBuffer(batch.commands, image.handle, GENERAL, painted.handle, 1, &ALL_TEXELS);
    pthread_mutex_lock(&queue_lock);
    submit(batch, NOTHING, NOTHING);
    pthread_mutex_unlock(&queue_lock);
    finish(batch);
    require_words(sums.words, 1000 + value);
    require_words(copied.words, 1000);
    require_words(painted.words, value);

    vkDestroyImageView(device, view, NULL);
    destroy_image(image);
    destroy_buffer(input), destroy_buffer(sums), destroy_buffer(copied), destroy_buffer(painted);
    vkDestroyPipeline(device, adder, NULL), vkDestroyPipeline(device, painter, NULL);
}

// The first pipelines are the same on all threads, and the second are the thread's own.
static void *render_twice(void *own_value) {
    render(0x01020304);
    render((uintptr_t)own_value);
    return NULL;
}

static void threads(void) {
    pthread_t started[3];
    for (uintptr_t i = 0; i < 3; i++) started[i] = start(render_twice, (void *)(i + 1));
    for (int i = 0; i < 3; i++) pthread_join(started[i], NULL);
}

// Reads what a fill has written, after each way to learn that it has ended.
static void waits(void) {
    enum { FENCE, FENCE_STATUS, SEMAPHORE, EVENT, QUERY, QUEUE_IDLE, DEVICE_IDLE, WAYS };
    Buffer buffer = make_buffer();
    VkSemaphore timeline = make_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
    VkEvent event;
    OK(vkCreateEvent(device, INFO(VkEventCreateInfo, EVENT_CREATE_INFO), NULL, &event));
    VkQueryPool pool;
    OK(vkCreateQueryPool(device, INFO(VkQueryPoolCreateInfo, QUERY_POOL_CREATE_INFO, NULL, 0, VK_QUERY_TYPE_TIMESTAMP, 1),
                         NULL, &pool));
    for (uint32_t way = 0; way < WAYS; way++) {
        Batch batch = begin_batch();
        Point done = {timeline, way + 1};
        vkCmdFillBuffer(batch.commands, buffer.handle, 0, BYTES, way + 1);
        barrier(batch, NULL, 0, 0);
        if (way == FENCE) vkCmdResetQueryPool(batch.commands, pool, 0, 1);
        if (way == EVENT) vkCmdSetEvent(batch.commands, event, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
        if (way == QUERY) vkCmdWriteTimestamp(batch.commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, 0);
        submit(batch, NOTHING, done);

        if (way == FENCE) OK(vkWaitForFences(device, 1, &batch.fence, VK_TRUE, UINT64_MAX));
        while (way == FENCE_STATUS && vkGetFenceStatus(device, batch.fence) == VK_NOT_READY) sched_yield();
        if (way == SEMAPHORE) wait_for_point(done);
        while (way == EVENT && vkGetEventStatus(device, event) == VK_EVENT_RESET) sched_yield();
        if (way == QUERY) OK(vkGetQueryPoolResults(device, pool, 0, 1, 4, &(uint32_t){0}, 4, VK_QUERY_RESULT_WAIT_BIT));
        if (way == QUEUE_IDLE) OK(vkQueueWaitIdle(queue));
        if (way == DEVICE_IDLE) OK(vkDeviceWaitIdle(device));
        require_words(buffer.words, way + 1);
        finish(batch);
    }
    vkDestroyQueryPool(device, pool, NULL);
    vkDestroyEvent(device, event, NULL);
    vkDestroySemaphore(device, timeline, NULL);
    destroy_buffer(buffer);
}

static int messages[2];

static void *receive(void *timeline) {
    for (int i = 0; i < 2; i++) {
        wait_for_point((Point){timeline, i + 1});
        REQUIRE(messages[i] == 7);
    }
    return NULL;
}

// Hands memory to another thread, and to work that is submitted already, with Vulkan's signals alone.
static void signals(void) {
    VkSemaphore timeline = make_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
    pthread_t receiver = start(receive, timeline);
    messages[0] = 7;
    signal_point((Point){timeline, 1});
    messages[1] = 7;
    Batch batch = begin_batch();
    submit(batch, NOTHING, (Point){timeline, 2});
    finish(batch);
    pthread_join(receiver, NULL);

    Buffer source = make_buffer(), target = make_buffer();
    copy(batch = begin_batch(), source, target);
    submit(batch, (Point){timeline, 3}, NOTHING);
    set_words(source.words, 8);
    signal_point((Point){timeline, 3});
    finish(batch);
    require_words(target.words, 8);
    destroy_buffer(source), destroy_buffer(target);
    vkDestroySemaphore(device, timeline, NULL);
}

// Writes between the rows that a copy in flight is writing.
static void gaps(void) {
    Buffer buffer = make_buffer();
    Image image = make_image();
    VkBufferImageCopy left_half = ALL_TEXELS;
    left_half.bufferRowLength = SIDE, left_half.imageExtent.width = SIDE / 2;
    Batch batch = begin_batch();
    barrier(batch, image.handle, NEW, GENERAL);
    vkCmdCopyImageToBuffer(batch.commands, image.handle, GENERAL, buffer.handle, 1, &left_half);
    submit(batch, NOTHING, NOTHING);
    for (int y = 0; y < SIDE; y++) buffer.words[y * SIDE + SIDE / 2] = buffer.words[y * SIDE + SIDE - 1] = 1;
    finish(batch);
    destroy_image(image), destroy_buffer(buffer);
}

static void present(void) {
    enum { IMAGES = 3, FRAMES = 5 };
    VkSurfaceKHR surface;
    OK(vkCreateHeadlessSurfaceEXT(instance, INFO(VkHeadlessSurfaceCreateInfoEXT, HEADLESS_SURFACE_CREATE_INFO_EXT), NULL,
                                  &surface));
    VkSwapchainKHR swapchain;
    OK(vkCreateSwapchainKHR(device,
                            INFO(VkSwapchainCreateInfoKHR, SWAPCHAIN_CREATE_INFO_KHR, NULL, 0, surface, IMAGES, FORMAT,
                                 VK_COLOR_SPACE_SRGB_NONLINEAR_KHR, {SIDE, SIDE}, 1, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                 .preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
                                 .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                 .presentMode = VK_PRESENT_MODE_FIFO_KHR),
                            NULL, &swapchain));
    VkImage images[IMAGES];
    OK(vkGetSwapchainImagesKHR(device, swapchain, &(uint32_t){IMAGES}, images));
    VkPipeline painter = make_painter(0xff336699);
    VkSemaphore acquired = make_semaphore(VK_SEMAPHORE_TYPE_BINARY), painted[IMAGES];
    for (int i = 0; i < IMAGES; i++) painted[i] = make_semaphore(VK_SEMAPHORE_TYPE_BINARY);
    for (int frame = 0; frame < FRAMES; frame++) {
        uint32_t index;
        OK(vkAcquireNextImageKHR(device, swapchain, UINT64_MAX, acquired, NULL, &index));
        VkImageView view = make_view(images[index]);
        Batch batch = begin_batch();
        barrier(batch, images[index], VK_IMAGE_LAYOUT_UNDEFINED, GENERAL);
        paint(batch, painter, view);
        barrier(batch, images[index], GENERAL, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
        submit(batch, (Point){acquired, 0}, (Point){painted[index], 0});
        OK(vkQueuePresentKHR(queue, INFO(VkPresentInfoKHR, PRESENT_INFO_KHR, NULL, 1, &painted[index], 1, &swapchain, &index)));
        finish(batch);
        vkDestroyImageView(device, view, NULL);
    }
    OK(vkDeviceWaitIdle(device));
    for (int i = 0; i < IMAGES; i++) vkDestroySemaphore(device, painted[i], NULL);
    vkDestroySemaphore(device, acquired, NULL);
    vkDestroyPipeline(device, painter, NULL);
    vkDestroySwapchainKHR(device, swapchain, NULL);
    vkDestroySurfaceKHR(instance, surface, NULL);
}

// Learns of the end of a fill from a descriptor, and not from a Vulkan command.
static void sync_file(void) {
    Buffer buffer = make_buffer();
    Point go = {make_semaphore(VK_SEMAPHORE_TYPE_TIMELINE), 1};
    Batch batch = begin_batch();
    vkCmdFillBuffer(batch.commands, buffer.handle, 0, BYTES, 9);
    submit(batch, go, NOTHING);
    int file;
    OK(vkGetFenceFdKHR(device,
                       INFO(VkFenceGetFdInfoKHR, FENCE_GET_FD_INFO_KHR, NULL, batch.fence,
                            VK_EXTERNAL_FENCE_HANDLE_TYPE_SYNC_FD_BIT),
                       &file));
    signal_point(go);
    REQUIRE(poll(&(struct pollfd){file, POLLIN, 0}, 1, -1) == 1 && close(file) == 0);
    require_words(buffer.words, 9);
    OK(vkQueueWaitIdle(queue));
    destroy_batch(batch), destroy_buffer(buffer);
    vkDestroySemaphore(device, go.semaphore, NULL);
}

// Ends the program with its device alive, and with time for any compiling in the background to end.
static void abandon(void) {
    render(9);
    usleep(100000);
    exit(0);
}

// Planted faults.

static volatile int contested;

// Relaxed, with fences that ThreadSanitizer does not follow: it puts two threads in sequence, unseen.
static atomic_bool first_is_done;

static void *after_the_first(void *body) {
    while (!atomic_load_explicit(&first_is_done, memory_order_relaxed)) usleep(1000);
    atomic_thread_fence(memory_order_acquire);
    ((void (*)(void))body)();
    return NULL;
}

static void in_unseen_sequence(void (*first)(void), void (*second)(void)) {
    pthread_t thread = start(after_the_first, second);
    first();
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&first_is_done, 1, memory_order_relaxed);
    pthread_join(thread, NULL);
}

static void write_then_render(void) {
    contested = 1;
    render(5);
}

// It shares the driver's locks, caches, files and threads with the first thread, but has no promise of order from Vulkan.
static void prepare_then_write(void) {
    static uint32_t texels[WORDS];
    VkPipeline same = make_adder(5), other = make_adder(6);
    Buffer buffer = make_buffer();
    Image image = make_image();
    copy_from_host(image, texels);
    Batch batch = begin_batch();
    add(batch, same, buffer), add(batch, other, buffer);
    destroy_batch(batch), destroy_image(image), destroy_buffer(buffer);
    vkDestroyPipeline(device, same, NULL), vkDestroyPipeline(device, other, NULL);
    contested = 2;
}

static void race_between_threads(void) {
    in_unseen_sequence(write_then_render, prepare_then_write);
}

static VkBool32 count_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity, VkFlags types,
                              const VkDebugUtilsMessengerCallbackDataEXT *message, void *data) {
    contested++;
    return VK_FALSE;
}

static void send_message(void) {
    vkSubmitDebugUtilsMessageEXT(
        instance, VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT, VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT,
        INFO(VkDebugUtilsMessengerCallbackDataEXT, DEBUG_UTILS_MESSENGER_CALLBACK_DATA_EXT, .pMessage = "counted"));
}

static void race_in_callback(void) {
    VkDebugUtilsMessengerEXT messenger;
    OK(vkCreateDebugUtilsMessengerEXT(instance,
                                      INFO(VkDebugUtilsMessengerCreateInfoEXT, DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT, NULL,
                                           0, VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                           VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT, count_message),
                                      NULL, &messenger));
    in_unseen_sequence(send_message, send_message);
    vkDestroyDebugUtilsMessengerEXT(instance, messenger, NULL);
}

// Touches five buffers between the submission of the transfers that use them and the wait.
static void race_with_transfers(void) {
    Buffer source = make_buffer(), target = make_buffer(), filled = make_buffer();
    Buffer uploaded = make_buffer(), downloaded = make_buffer();
    Image image = make_image();
    Batch batch = begin_batch();
    copy(batch, source, target);
    vkCmdFillBuffer(batch.commands, filled.handle, 0, BYTES, 1);
    barrier(batch, image.handle, NEW, GENERAL);
    vkCmdCopyBufferToImage(batch.commands, uploaded.handle, image.handle, GENERAL, 1, &ALL_TEXELS);
    barrier(batch, NULL, 0, 0);
    vkCmdCopyImageToBuffer(batch.commands, image.handle, GENERAL, downloaded.handle, 1, &ALL_TEXELS);
    submit(batch, NOTHING, NOTHING);
    source.words[WORDS - 1] = 1;
    contested = target.words[WORDS - 1];
    contested = filled.words[WORDS - 1];
    uploaded.words[WORDS - 1] = 1;
    contested = downloaded.words[WORDS - 1];
    finish(batch);
    destroy_image(image), destroy_buffer(source), destroy_buffer(target), destroy_buffer(filled);
    destroy_buffer(uploaded), destroy_buffer(downloaded);
}

static void *lose_memory(void *unused) {
    *(volatile char *)malloc(1234) = 1;
    return NULL;
}

// On a thread of its own, whose stack is not searched for pointers once it has ended.
static void leak(void) {
    pthread_join(start(lose_memory, NULL), NULL);
}

static void short_host_copy(void) {
    copy_from_host(make_image(), calloc(WORDS - 1, 4));
}

#define SCENARIO(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(void);
} SCENARIOS[] = {
    SCENARIO(threads), SCENARIO(waits), SCENARIO(signals), SCENARIO(gaps), SCENARIO(present), SCENARIO(sync_file),
    SCENARIO(abandon), SCENARIO(race_between_threads), SCENARIO(race_in_callback), SCENARIO(race_with_transfers),
    SCENARIO(leak), SCENARIO(short_host_copy),
};

// Each scenario gets the library, an instance and a device anew.
int main(int count, char **arguments) {
    for (int i = 2; i < count; i++) {
        size_t found = 0;
        while (strcmp(SCENARIOS[found].name, arguments[i]) != 0) REQUIRE(++found < sizeof SCENARIOS / sizeof *SCENARIOS);
        open_device(arguments[1]);
        SCENARIOS[found].run();
        close_device();
    }
    return 0;
}
