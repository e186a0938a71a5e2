// launch OBJECT CODE_BYTES: launches a kernel as docs/amd.md does, and again with a list of arguments. Each time, writes
// the buffers' addresses and then what reached the GPU: the sizes, the arguments and the code.
#include "stand_in.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The runtime's package has no headers for HIP.
#define HIP_LAUNCH_PARAM_BUFFER_POINTER ((void *)1)
#define HIP_LAUNCH_PARAM_BUFFER_SIZE ((void *)2)
#define HIP_LAUNCH_PARAM_END ((void *)3)
int hipMalloc(void **buffer, size_t bytes);
int hipModuleLoad(void **module, const char *path);
int hipModuleGetFunction(void **function, void *module, const char *name);
int hipModuleLaunchKernel(void *function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                          unsigned depth, unsigned shared_bytes, void *stream, void **list, void **extra);
int hipDeviceSynchronize(void);
const char *hipGetErrorName(int error);

static void check(int error, const char *step) {
    if (!error) return;
    fprintf(stderr, "%s: %s\n", step, hipGetErrorName(error));
    _exit(1);
}

int main(int count, char **words) {
    // The stand-in waits for the runtime without a limit of its own.
    alarm(120);
    void *module, *function, *x, *y;
    check(hipMalloc(&x, 1000), "allocating");
    check(hipMalloc(&y, 2000), "allocating");
    check(hipModuleLoad(&module, words[1]), "loading");
    check(hipModuleGetFunction(&function, module, "kernel"), "finding the kernel");

    struct { void *buffers[2]; uint32_t lengths[2]; } arguments = {{x, y}, {1000, 2000}};
    size_t size = sizeof arguments;
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &arguments, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     HIP_LAUNCH_PARAM_END};
    void *list[] = {&x, &y, &arguments.lengths[0], &arguments.lengths[1]};
    for (int as_list = 0; as_list < 2; as_list++) {
        memset(&last_launch, 0, sizeof last_launch);
        check(hipModuleLaunchKernel(function, 7, 3, 2, 64, 1, 1, 0, NULL, as_list ? list : NULL, as_list ? NULL : extra),
              "launching");
        check(hipDeviceSynchronize(), "waiting");
        fwrite(arguments.buffers, sizeof arguments.buffers, 1, stdout);
        fwrite(&last_launch, offsetof(struct launch, arguments) + last_launch.argument_bytes, 1, stdout);
        fwrite(last_launch.code, atoi(words[2]), 1, stdout);
    }
    fflush(stdout);
    // Shutting the runtime down is no part of the test.
    _exit(0);
}
