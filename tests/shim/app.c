/* A program for the shim to record. Its arguments are steps, each a word and a number. It exits with 7. */
#include "nccl.h"
#include "stand_in.h"

#include <dirent.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

enum {
    STATUS = 7,
    THREADS = 64
};

static void *launch(void *count)
{
    for (int i = 0; i < *(int *)count; i++)
        stand_in_launch();
    return NULL;
}

static void launch_from_threads(int count)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, launch, &count);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void print_thread_count(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (const struct dirent *task; tasks && (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    if (tasks)
        closedir(tasks);
    printf("threads %d\n", count);
}

static void print_file(const char *path)
{
    FILE *file = fopen(path, "r");
    for (int character; file && (character = fgetc(file)) != EOF;)
        fputc(character, stderr);
    if (file)
        fclose(file);
}

static void fork_child(int way_out)
{
    fflush(stdout);
    if (fork() == 0) {
        if (way_out == 2)
            execl("/bin/true", "true", NULL);
        (way_out ? _exit : exit)(0);
    }
    wait(NULL);
}

static void launch_in_a_range(int count)
{
    nvtxRangePushA("launches");
    launch(&count);
    nvtxRangePop();
}

static void *launch_among_the_crowd(void *barrier)
{
    nvtxRangePushA("thread");
    stand_in_launch();
    pthread_barrier_wait(barrier);
    stand_in_launch();
    nvtxRangePop();
    return NULL;
}

/* All are alive at once. */
static void launch_from_a_crowd(int count)
{
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, launch_among_the_crowd, &barrier))
            abort();
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static void launch_steadily(int milliseconds)
{
    for (int i = 0; i < milliseconds; i++, usleep(1000))
        launch(&(int){20});
}

static void flood_with_ranges(int launches)
{
    for (int i = 0; i < launches; i++) {
        nvtxRangeId_t step = nvtxRangeStartA("step");
        for (int range = 0; range < 1000; range++) {
            nvtxRangePushA("flood");
            nvtxRangePop();
        }
        stand_in_launch();
        nvtxRangeEnd(step);
    }
}

static void register_texts(int count)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    for (int i = 0; i < count; i++) {
        nvtxEventAttributes_t event = {
            .version = NVTX_VERSION, .size = sizeof event, .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
        event.message.registered = nvtxDomainRegisterStringA(domain, i % 2 ? "odd" : "even");
        nvtxDomainRangePushEx(domain, &event);
        nvtxDomainRangePop(domain);
    }
}

/* Pushes "outer", and then "inner" and a range with only a payload, which both end through the extension. */
static void use_payloads(void)
{
#ifdef NVTX_EXT_PAYLOAD_MODULEID
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t event = {
        .version = NVTX_VERSION, .size = sizeof event, .messageType = NVTX_MESSAGE_TYPE_ASCII};
    event.message.ascii = "outer";
    if (nvtxDomainIsEnabled(domain))
        nvtxDomainRangePushEx(domain, &event);
    event.message.ascii = "inner";
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePushPayload(domain, NULL, 0);
    nvtxRangePopPayload(domain, NULL, 0);
    stand_in_launch();
    nvtxRangePopPayload(domain, NULL, 0);
    event.message.ascii = "started";
    nvtxRangeId_t started = nvtxDomainRangeStartEx(domain, &event);
    stand_in_launch();
    nvtxRangeEndPayload(domain, started, NULL, 0);
    nvtxDomainRangePop(domain);
#endif
}

static void launch_from_fresh_modules(int count)
{
    for (int i = 0; i < count; i++) {
        stand_in_replace_module(i);
        stand_in_launch();
    }
}

static void build_graphs(int count)
{
    for (int i = 0; i < count; i++) {
        stand_in_build_graph(i);
        if (i % 100 == 99)
            usleep(10000);
    }
}

static void print_free_descriptors(void)
{
    int count = 0;
    while (dup(STDOUT_FILENO) >= 0)
        count++;
    printf("descriptors %d\n", count);
}

static void close_descriptors(int limit)
{
    for (int file = STDERR_FILENO + 1; file < limit; file++)
        close(file);
}

static void take_a_break(int milliseconds)
{
    usleep(1000 * (unsigned)milliseconds);
}

static void free_slowly(int milliseconds)
{
    stand_in_free(1000 * (unsigned)milliseconds);
}

static void synchronize_slowly(int milliseconds)
{
    stand_in_synchronize(1000 * (unsigned)milliseconds);
}

static void send_signal(int number)
{
    raise(number);
}

static void limit_file_size(int bytes)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)bytes, (rlim_t)bytes});
}

static void exit_without_handlers(void)
{
    puts("done");
    fflush(stdout);
    _exit(STATUS);
}

static void set_disk(int state)
{
    stand_in_disk = state;
}

static void withhold_kernels(int withholds)
{
    stand_in_withholds_kernels = withholds;
}

static void print_maps(void)
{
    print_file("/proc/self/maps");
}

static void print_status(void)
{
    print_file("/proc/self/status");
}

/* Loads the shim named by APP_SHIM, unless that is preloaded. */
static void *function_of_shim(const char *name)
{
    return dlsym(dlopen(getenv("APP_SHIM"), RTLD_NOW), name);
}

static void print_failure(int result)
{
    const char *(*error)(void) = function_of_shim("ccshim_record_error");
    if (result)
        fprintf(stderr, "failed: %s\n", error());
}

static void start_recording(int number)
{
    char path[32];
    snprintf(path, sizeof path, "%d.cctrace", number);
    int (*start)(const char *) = function_of_shim("ccshim_record_start");
    print_failure(start(path));
}

static void stop_recording(void)
{
    int (*stop)(void) = function_of_shim("ccshim_record_stop");
    print_failure(stop());
}

static void *work_for_ever(void *number)
{
    for (int graph = (int)(intptr_t)number;; graph += THREADS, usleep(1000)) {
        launch_in_a_range(3);
        stand_in_build_graph(graph);
        stand_in_launch_graph(graph);
        stand_in_synchronize(100);
    }
    return NULL;
}

static void work_in_the_background(int count)
{
    pthread_t thread;
    for (intptr_t i = 0; i < count; i++)
        if (pthread_create(&thread, NULL, work_for_ever, (void *)i) || pthread_detach(thread))
            abort();
}

static void *wait_and_launch(void *milliseconds)
{
    for (;; launch(&(int){5}))
        stand_in_synchronize(1000 * (unsigned)(intptr_t)milliseconds);
    return NULL;
}

static void wait_in_the_background(int milliseconds)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, wait_and_launch, (void *)(intptr_t)milliseconds) || pthread_detach(thread))
        abort();
}

static void push_range(void)
{
    nvtxRangePushA("outer");
}

static void pop_range(void)
{
    nvtxRangePop();
}

static void take_step(char *step);

/* Takes the steps on standard input, and answers each. */
static void obey(void)
{
    for (char step[64]; scanf("%63s", step) == 1; fflush(stdout)) {
        take_step(step);
        puts("ok");
    }
}

static const struct {
    const char *word;
    void (*with_number)(int);
    void (*plain)(void);
} steps[] = {
    {"start", .plain = stand_in_initialise},
    {"launch", .with_number = launch_in_a_range},
    {"threads", .with_number = launch_from_threads},
    {"crowd", .with_number = launch_from_a_crowd},
    {"steady", .with_number = launch_steadily},
    {"free", .with_number = free_slowly},
    {"poll", .with_number = stand_in_poll},
    {"retain", .plain = stand_in_retain},
    {"release", .plain = stand_in_release},
    {"synchronize", .with_number = synchronize_slowly},
    {"elsewhere", .plain = stand_in_synchronize_elsewhere},
    {"profile", .with_number = stand_in_profile},
    {"context", .with_number = stand_in_create_context},
    {"green", .with_number = stand_in_create_green_context},
    {"device", .plain = stand_in_describe_device},
    {"modules", .with_number = launch_from_fresh_modules},
    {"graphs", .with_number = build_graphs},
    {"replay", .with_number = stand_in_launch_graph},
    {"capture", .with_number = stand_in_capture},
    {"flood", .with_number = flood_with_ranges},
    {"register", .with_number = register_texts},
    {"payloads", .plain = use_payloads},
    {"sleep", .with_number = take_a_break},
    {"kill", .with_number = send_signal},
    {"limit", .with_number = limit_file_size},
    {"fork", .with_number = fork_child},
    {"_exit", .plain = exit_without_handlers},
    {"close", .with_number = close_descriptors},
    {"disk", .with_number = set_disk},
    {"withhold", .with_number = withhold_kernels},
    {"count", .plain = print_thread_count},
    {"descriptors", .plain = print_free_descriptors},
    {"record", .with_number = start_recording},
    {"stop", .plain = stop_recording},
    {"background", .with_number = work_in_the_background},
    {"push", .plain = push_range},
    {"pop", .plain = pop_range},
    {"event", .with_number = stand_in_create_event},
    {"mark", .plain = stand_in_record_event},
    {"running", .with_number = stand_in_run_long_kernel},
    {"freeze", .plain = stand_in_freeze},
    {"waiter", .with_number = wait_in_the_background},
    {"comm", .with_number = nccl_use},
    {"size", .with_number = nccl_set_size},
    {"init", .with_number = nccl_init},
    {"init_all", .with_number = nccl_init_all},
    {"split", .with_number = nccl_split},
    {"all_reduce", .with_number = nccl_all_reduce},
    {"all_gather", .with_number = nccl_all_gather},
    {"broadcast", .with_number = nccl_broadcast},
    {"send", .with_number = nccl_send},
    {"receive", .with_number = nccl_receive},
    {"group", .with_number = nccl_group},
    {"captured", .with_number = nccl_capture},
    {"block", .with_number = nccl_block},
    {"nccl", .plain = nccl_call_library},
    {"obey", .plain = obey},
    {"maps", .plain = print_maps},
    {"status", .plain = print_status},
};

static void take_step(char *step)
{
    const char *word = strsep(&step, "=");
    size_t i = 0;
    while (strcmp(steps[i].word, word) != 0)
        if (++i == sizeof steps / sizeof *steps)
            abort();
    if (steps[i].plain)
        steps[i].plain();
    else
        steps[i].with_number(step ? (int)strtol(step, NULL, 10) : 0);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        take_step(argv[i]);
    puts("done");
    return STATUS;
}
