#include "write/process.h"

#include "core/base.h"
#include "core/libraries.h"
#include "write/descriptors.h"

#include <ccshim/version.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    MAX_COMMAND = 1024 /* bytes: enough to recognise the run */
};

static struct {
    char command[MAX_COMMAND];
    int driver_version;
    uint32_t cupti_version;
    const char *framework;
} known;

const char *process_name(void)
{
    return *program_invocation_short_name ? program_invocation_short_name : "program";
}

const char *process_host(void)
{
    static struct utsname system;
    return uname(&system) == 0 ? system.nodename : "";
}

const char *process_rank(void)
{
    /* Innermost launcher first: torchrun often runs inside one Slurm task. */
    static const char *const variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && *value >= '0' && *value <= '9')
            return value;
    }
    return NULL;
}

static void read_command(char *command, size_t size)
{
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    ssize_t length = read(file, command, size - 1);
    close(file);
    for (ssize_t i = 0; i < length - 1; i++)
        if (!command[i])
            command[i] = ' ';
    command[length > 0 ? length : 0] = '\0';
}

typedef struct {
    uint32_t thread;
    char *name;
} ThreadName;

static void read_thread_name(void *context)
{
    const ThreadName *asked = context;
    char path[sizeof "/proc/self/task/4294967295/comm"];
    snprintf(path, sizeof path, "/proc/self/task/%u/comm", asked->thread);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    if (read(file, asked->name, PROCESS_THREAD_NAME_SIZE - 1) > 0)
        asked->name[strcspn(asked->name, "\n")] = '\0';
    close(file);
}

bool process_thread_name(uint32_t thread, char name[PROCESS_THREAD_NAME_SIZE])
{
    memset(name, 0, PROCESS_THREAD_NAME_SIZE);
    descriptors_run(read_thread_name, &(ThreadName){thread, name});
    return *name != '\0';
}

static const char *framework(void)
{
    if (libraries_find_loaded("/libtorch_cuda", NULL))
        return "pytorch";
    if (libraries_find_loaded("/jaxlib/", NULL))
        return "jax";
    return libraries_find_loaded("/cupy", NULL) ? "cupy" : NULL;
}

void process_prepare(void)
{
    read_command(known.command, sizeof known.command);
    known.driver_version = libraries_driver_version();
    known.cupti_version = cupti.version;
    known.framework = framework();
}

void process_encode(Encoder *encoder, uint64_t start)
{
    uint64_t row[CCT_PROCESS_WIDTH] = {
        [CCT_PROCESS_PID] = (uint64_t)getpid(),
        [CCT_PROCESS_PARENT_PID] = (uint64_t)getppid(),
        [CCT_PROCESS_START] = start,
        [CCT_PROCESS_HOST] = row_text(process_host()),
        [CCT_PROCESS_NAME] = row_text(process_name()),
        [CCT_PROCESS_COMMAND] = row_text(known.command),
        [CCT_PROCESS_RANK] = row_text(process_rank()),
        [CCT_PROCESS_SHIM_VERSION] = row_text(CCSHIM_VERSION),
        [CCT_PROCESS_CUPTI_VERSION] = known.cupti_version,
        [CCT_PROCESS_DRIVER_VERSION] = (uint64_t)known.driver_version,
        [CCT_PROCESS_FRAMEWORK] = row_text(known.framework),
    };
    encoder_add(encoder, CCT_PROCESS, row);

    /* By name, not by prefix: the rest of the environment may hold secrets. */
    static const char *const variables[] = {
        "CUDA_LAUNCH_BLOCKING",     "CUDA_DEVICE_MAX_CONNECTIONS",   "CUDA_DEVICE_MAX_COPY_CONNECTIONS",
        "CUDA_SCALE_LAUNCH_QUEUES", "CUDA_MODULE_LOADING",           "CUDA_MODULE_DATA_LOADING",
        "CUDA_VISIBLE_DEVICES",     "CUDA_GRAPHS_USE_NODE_PRIORITY", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
        "CUDA_MPS_CLIENT_PRIORITY",
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value)
            encoder_add(encoder, CCT_VARIABLE, (uint64_t[CCT_VARIABLE_WIDTH]){row_text(variables[i]), row_text(value)});
    }
}
