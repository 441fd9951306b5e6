/* A program for the shim to record. Its arguments are steps, each a word and a number. It exits with 7. */
#include "stand_in.h"

#include <dirent.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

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

static void take_step(const char *step, int number)
{
    if (!strcmp(step, "start")) {
        stand_in_initialise();
    } else if (!strcmp(step, "launch")) {
        nvtxRangePushA("launches");
        launch(&number);
        nvtxRangePop();
    } else if (!strcmp(step, "threads")) {
        launch_from_threads(number);
    } else if (!strcmp(step, "free")) {
        stand_in_free(1000 * (unsigned)number);
    } else if (!strcmp(step, "poll")) {
        stand_in_poll(number);
    } else if (!strcmp(step, "retain")) {
        stand_in_retain();
    } else if (!strcmp(step, "release")) {
        stand_in_release();
    } else if (!strcmp(step, "sleep")) {
        usleep(1000 * (unsigned)number);
    } else if (!strcmp(step, "count")) {
        print_thread_count();
    } else if (!strcmp(step, "kill")) {
        raise(number);
    } else if (!strcmp(step, "limit")) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)number, (rlim_t)number});
    } else if (!strcmp(step, "fork")) {
        fork_child(number);
    } else if (!strcmp(step, "_exit")) {
        puts("done");
        fflush(stdout);
        _exit(STATUS);
    } else if (!strcmp(step, "synchronize")) {
        stand_in_synchronize(1000 * (unsigned)number);
    } else if (!strcmp(step, "profile")) {
        stand_in_profile(number);
    } else if (!strcmp(step, "context")) {
        stand_in_create_context(number);
    } else if (!strcmp(step, "disk")) {
        stand_in_disk = number;
    } else if (!strcmp(step, "withhold")) {
        stand_in_withholds_kernels = number;
    } else if (!strcmp(step, "steady")) {
        for (int i = 0; i < number; i++, usleep(1000))
            launch(&(int){20});
    } else if (!strcmp(step, "maps")) {
        print_file("/proc/self/maps");
    } else if (!strcmp(step, "status")) {
        print_file("/proc/self/status");
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char *step = strsep(&argv[i], "=");
        take_step(step, argv[i] ? (int)strtol(argv[i], NULL, 10) : 0);
    }
    puts("done");
    return STATUS;
}
