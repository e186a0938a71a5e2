// A stand-in for the kernel driver and a GPU, linked ahead of HIP and ROCr. It runs no GPU code. It retires packets,
// does the runtime's own copies, asks for scratch as the command processor does, and notes the last launch.
#define _GNU_SOURCE
#include "stand_in.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define MEMORY_BYTES (20ul << 30)
#define DESCRIPTORS 1024
#define RENDER_NODE "/dev/dri/renderD128"

struct launch last_launch;

// The GPU's memory is one file, which the runtime maps through the descriptors of the devices.
static int memory = -1;
static uint64_t memory_end = 1 << 20;
static char is_device[DESCRIPTORS];

static struct block {
    uint64_t address, size;
    char *view;
} blocks[1 << 16];
static int block_count;

static struct queue {
    uint64_t ring, read_index;
    pthread_t thread;
    volatile int stop;
} queues[256];

// Where this process can reach a GPU address.
static void *view(uint64_t address) {
    for (int i = block_count; i--;) {
        if (address - blocks[i].address < blocks[i].size) return blocks[i].view + (address - blocks[i].address);
    }
    return (void *)address;
}

static uint32_t wave_scratch_bytes(amd_queue_t *state) {
    return (*(volatile uint32_t *)&state->compute_tmpring_size >> 12) * 256;
}

static void ask_for_scratch(struct queue *queue, amd_queue_t *state, uint32_t lane_bytes, int is_wave32) {
    if (wave_scratch_bytes(state) >= lane_bytes * (is_wave32 ? 32 : 64)) return;
    amd_signal_t *signal = view(state->queue_inactive_signal.handle);
    signal->value = is_wave32 ? 0x400 : 1;
    while (signal->value && !queue->stop) usleep(1000);
}

static void dispatch(struct queue *queue, amd_queue_t *state, hsa_kernel_dispatch_packet_t *packet) {
    uint32_t *descriptor = view(packet->kernel_object);
    uint64_t *arguments = view((uint64_t)packet->kernarg_address);
    uint32_t argument_bytes = descriptor[2];
    // Only ROCr's own kernel for copies declares no arguments.
    if (argument_bytes == 0) {
        uint64_t bytes = arguments[8] - arguments[0];
        if (bytes == arguments[9] - arguments[1]) memmove(view(arguments[1]), view(arguments[0]), bytes);
        return;
    }
    ask_for_scratch(queue, state, packet->private_segment_size, descriptor[14] >> 10 & 1);
    last_launch = (struct launch){
        .grid = {packet->grid_size_x, packet->grid_size_y, packet->grid_size_z},
        .workgroup = {packet->workgroup_size_x, packet->workgroup_size_y, packet->workgroup_size_z},
        .lds_bytes = packet->group_segment_size,
        .scratch_bytes = packet->private_segment_size,
        .wave_scratch_bytes = wave_scratch_bytes(state),
        .argument_bytes = argument_bytes < sizeof last_launch.arguments ? argument_bytes : sizeof last_launch.arguments,
        .code = view(packet->kernel_object + *(int64_t *)(descriptor + 4)),
    };
    memcpy(last_launch.arguments, arguments, last_launch.argument_bytes);
}

static void *serve(void *data) {
    struct queue *queue = data;
    volatile uint64_t *read_index = view(queue->read_index);
    amd_queue_t *state = view(queue->read_index - offsetof(amd_queue_t, read_dispatch_id));
    hsa_kernel_dispatch_packet_t *ring = view(queue->ring);
    while (!queue->stop) {
        hsa_kernel_dispatch_packet_t *packet = ring + *read_index % state->hsa_queue.size;
        int type = __atomic_load_n(&packet->header, __ATOMIC_ACQUIRE) & 0xff;
        if (*read_index >= state->write_dispatch_id || type == HSA_PACKET_TYPE_INVALID) {
            usleep(500);
            continue;
        }
        if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) dispatch(queue, state, packet);
        uint64_t done = packet->completion_signal.handle;
        __atomic_store_n(&packet->header, HSA_PACKET_TYPE_INVALID, __ATOMIC_RELEASE);
        ++*read_index;
        if (done) __atomic_sub_fetch(&((amd_signal_t *)view(done))->value, 1, __ATOMIC_SEQ_CST);
    }
    return NULL;
}

static int allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *request) {
    if (request->size > MEMORY_BYTES) {
        errno = ENOMEM;
        return -1;
    }
    char *mapped = (char *)request->mmap_offset;
    if (!(request->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR)) {
        request->mmap_offset = memory_end;
        memory_end += (request->size + 4095) & ~4095ul;
        if (ftruncate(memory, memory_end)) return -1;
        mapped = mmap(NULL, request->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, memory,
                      request->mmap_offset);
    }
    blocks[block_count] = (struct block){request->va_addr, request->size, mapped};
    request->handle = ++block_count;
    return 0;
}

// Runs a block for one kind of request, with its arguments as `args`.
#define ON(NAME, type)                                                                                                 \
    for (struct kfd_ioctl_##type##_args *args = data; args && number == _IOC_NR(AMDKFD_IOC_##NAME); args = NULL)

// A request that is not listed succeeds, and does nothing.
static int answer(unsigned number, void *data) {
    static unsigned event_count, queue_count;
    ON(GET_VERSION, get_version) *args = (struct kfd_ioctl_get_version_args){1, 12};
    ON(GET_PROCESS_APERTURES_NEW, get_process_apertures_new) {
        struct kfd_process_device_apertures *apertures = (void *)args->kfd_process_device_apertures_ptr;
        args->num_of_nodes = 1;
        if (apertures) {
            *apertures = (struct kfd_process_device_apertures){
                .lds_base = 1ul << 48,
                .lds_limit = (1ul << 48) + ~0u,
                .scratch_base = 2ul << 48,
                .scratch_limit = (2ul << 48) + ~0u,
                .gpuvm_base = 0x10000,
                .gpuvm_limit = (1ul << 47) - 1,
                .gpu_id = 2,
            };
        }
    }
    ON(SET_XNACK_MODE, set_xnack_mode) args->xnack_enabled = 0;
    ON(GET_CLOCK_COUNTERS, get_clock_counters) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        args->system_clock_freq = 1000000000;
        args->system_clock_counter = now.tv_sec * args->system_clock_freq + now.tv_nsec;
        args->gpu_clock_counter = args->cpu_clock_counter = args->system_clock_counter;
    }
    ON(AVAILABLE_MEMORY, get_available_memory) args->available = MEMORY_BYTES;
    ON(ALLOC_MEMORY_OF_GPU, alloc_memory_of_gpu) return allocate(args);
    ON(FREE_MEMORY_OF_GPU, free_memory_of_gpu) blocks[args->handle - 1].size = 0;
    ON(MAP_MEMORY_TO_GPU, map_memory_to_gpu) args->n_success = args->n_devices;
    ON(UNMAP_MEMORY_FROM_GPU, unmap_memory_from_gpu) args->n_success = args->n_devices;
    ON(CREATE_EVENT, create_event) {
        args->event_id = ++event_count;
        args->event_slot_index = event_count % 4096;
    }
    ON(CREATE_QUEUE, create_queue) {
        args->queue_id = queue_count++;
        args->doorbell_offset = 8192 + 8 * args->queue_id;
        struct queue *queue = &queues[args->queue_id];
        *queue = (struct queue){.ring = args->ring_base_address, .read_index = args->read_pointer_address};
        pthread_create(&queue->thread, NULL, serve, queue);
    }
    ON(DESTROY_QUEUE, destroy_queue) {
        queues[args->queue_id].stop = 1;
        pthread_join(queues[args->queue_id].thread, NULL);
    }
    return 0;
}

int ioctl(int file, unsigned long request, ...) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    va_list list;
    va_start(list, request);
    void *data = va_arg(list, void *);
    va_end(list);
    if (file < 0 || file >= DESCRIPTORS || !is_device[file]) return syscall(SYS_ioctl, file, request, data);
    if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE) {
        errno = ENOTTY;
        return -1;
    }
    unsigned number = _IOC_NR(request);
    // A waiter looks at its signal again after a timeout.
    ON(WAIT_EVENTS, wait_events) {
        usleep(500);
        args->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
        return 0;
    }
    pthread_mutex_lock(&lock);
    int result = answer(number, data);
    pthread_mutex_unlock(&lock);
    return result;
}

// Leads the driver's description of the machine to the folder that the test has written.
static const char *redirected(const char *path) {
    static __thread char buffer[4096];
    const char *topology = "/sys/devices/virtual/kfd/kfd/topology";
    if (strncmp(path, topology, strlen(topology))) return path;
    snprintf(buffer, sizeof buffer, "%s%s", getenv("KFD_TOPOLOGY"), path + strlen(topology));
    return buffer;
}

int open(const char *path, int flags, ...) {
    va_list list;
    va_start(list, flags);
    int mode = va_arg(list, int);
    va_end(list);
    if (strcmp(path, "/dev/kfd") && strcmp(path, RENDER_NODE)) return openat(AT_FDCWD, redirected(path), flags, mode);
    if (memory < 0) {
        memory = memfd_create("gpu", MFD_CLOEXEC);
        if (ftruncate(memory, memory_end)) return -1;
    }
    int file = dup(memory);
    is_device[file] = 1;
    return file;
}

int close(int file) {
    if (file >= 0 && file < DESCRIPTORS) is_device[file] = 0;
    return syscall(SYS_close, file);
}

int __open_2(const char *path, int flags) { return open(path, flags, 0); }
FILE *fopen(const char *path, const char *mode) { return REAL(fopen)(redirected(path), mode); }
DIR *opendir(const char *path) { return REAL(opendir)(redirected(path)); }

// What the runtime asks of libdrm. A device's handle is a descriptor.
int drmOpenRender(int minor) { return open(RENDER_NODE, O_RDWR); }
int drmClose(int file) { return 0; }
int amdgpu_device_get_fd(void *handle) { return (long)handle; }
int amdgpu_device_deinitialize(void *handle) { return 0; }
const char *amdgpu_get_marketing_name(void *handle) { return "stand-in"; }

int amdgpu_device_initialize(int file, uint32_t *major, uint32_t *minor, void **handle) {
    *handle = (void *)(long)dup(file);
    return 0;
}

int amdgpu_query_gpu_info(void *handle, uint32_t *info) {
    enum { FAMILY = 3, COUNTER_FREQUENCY = 13 };
    memset(info, 0, 64);
    info[FAMILY] = 145;
    info[COUNTER_FREQUENCY] = 100000;
    return 0;
}
