/* Tries a real recording in a child process, so that a broken driver cannot take the diagnosis down with it. */
#include "cli/common/counters.h"
#include "cli/common/data_run.h"
#include "cli/common/input.h"

#include <ccshim/cupti_releases.h>
#include <ccshim/settings.h>
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TIME_LIMIT_S = 60 /* a cold driver takes some seconds for each GPU */
};

static int problems;

__attribute__((format(printf, 3, 4))) static void say(bool is_fine, const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%-8s%-11s", is_fine ? "ok" : "PROBLEM", subject);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
    fflush(stdout);
    problems += !is_fine;
}

/* The driver's functions take words and pointers alone, so one type calls them all. */
#define DRIVER(name, ...) call_driver(driver, #name, (uintptr_t[11]){__VA_ARGS__})
#define AT(variable) ((uintptr_t) & (variable))
static int call_driver(void *driver, const char *name, const uintptr_t *word)
{
    enum {
        NOT_SUPPORTED = 801
    };
    int (*function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                    uintptr_t, uintptr_t) = dlsym(driver, name);
    return function ? function(word[0], word[1], word[2], word[3], word[4], word[5], word[6], word[7], word[8], word[9],
                               word[10])
                    : NOT_SUPPORTED;
}

static bool check_gpus(void *driver, int *driver_version)
{
    enum {
        SMS = 16,
        MAJOR = 75,
        MINOR = 76
    };
    int version = 0, count = 0, result = DRIVER(cuInit, 0);
    DRIVER(cuDriverGetVersion, AT(version));
    *driver_version = version;
    if (!version) {
        say(false, "driver",
            "libcuda.so.1 gives no version, like the toolkit's stub. Take any stubs folder out of LD_LIBRARY_PATH.");
        return false;
    }
    say(true, "driver", "for CUDA %d.%d", version / 1000, version % 1000 / 10);
    if (result || DRIVER(cuDeviceGetCount, AT(count)) || !count) {
        say(false, "GPU",
            "none can be used (error %d). Check nvidia-smi and CUDA_VISIBLE_DEVICES; a container needs --gpus.",
            result);
        return false;
    }
    for (uintptr_t device = 0; device < (uintptr_t)count; device++) {
        char name[128] = "";
        int sms = 0, major = 0, minor = 0;
        DRIVER(cuDeviceGetName, AT(name), sizeof name - 1, device);
        DRIVER(cuDeviceGetAttribute, AT(sms), SMS, device);
        DRIVER(cuDeviceGetAttribute, AT(major), MAJOR, device);
        DRIVER(cuDeviceGetAttribute, AT(minor), MINOR, device);
        say(true, "GPU", "%d: %s, compute capability %d.%d, %d SMs", (int)device, name, major, minor, sms);
    }
    return true;
}

static void launch_kernel(void *driver)
{
    static const char code[] = ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry probe() { ret; }\n";
    static const char name[] = "probe";
    uintptr_t context = 0, module = 0, kernel = 0;
    int result;
    if ((result = DRIVER(cuDevicePrimaryCtxRetain, AT(context), 0)) != 0 ||
        (result = DRIVER(cuCtxSetCurrent, context)) != 0 ||
        (result = DRIVER(cuModuleLoadData, AT(module), AT(code))) != 0 ||
        (result = DRIVER(cuModuleGetFunction, AT(kernel), module, AT(name))) != 0 ||
        (result = DRIVER(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1)) != 0 || (result = DRIVER(cuCtxSynchronize, 0)) != 0)
        say(false, "launch", "a test kernel failed on GPU 0 (error %d). Is its memory full, or is it in exclusive use?",
            result);
}

static int find_cupti(struct dl_phdr_info *library, size_t size, void *path)
{
    (void)size;
    if (!strstr(library->dlpi_name, "/libcupti"))
        return 0;
    *(const char **)path = library->dlpi_name;
    return 1;
}

/* That a CUPTI loads says little. It has started if the shim kept its file. */
static void check_cupti(const char *output, int driver_version)
{
    const char *path = NULL, *package = cupti_package_for(driver_version);
    if (!dl_iterate_phdr(find_cupti, &path))
        say(false, "CUPTI", "none was loaded. Install the CUDA toolkit or pip's %s, and set CCSHIM_CUPTI.", package);
    else if (access(output, F_OK) == 0)
        say(true, "CUPTI", "%s, unless the program brings its own", path);
    else if (!driver_version)
        say(false, "CUPTI", "%s cannot be tried without a driver.", path);
    else
        say(false, "CUPTI", "%s did not start. Mend any problem above, or set CCSHIM_CUPTI to that of pip's %s.", path,
            package);
}

/* The shim explains its own refusals, on standard error. */
static _Noreturn void probe(const char *shim, const char *output)
{
    alarm(TIME_LIMIT_S);
    problems = 0;
    setenv("CCSHIM_OUTPUT", output, 1);
    setenv("CCSHIM_QUIET", "1", 1);
    static const char *const irrelevant[] = {"CCSHIM_DELAY",   "CCSHIM_DURATION", "CCSHIM_PROFILER_API",
                                             "CCSHIM_DISABLE", "CCSHIM_STANDBY",  "CCSHIM_KEEP_LAST",
                                             "CCSHIM_ON_STALL"};
    for (size_t i = 0; i < COUNT_OF(irrelevant); i++)
        unsetenv(irrelevant[i]);
    setenv("CUDA_INJECTION64_PATH", shim, 1);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        say(false, "driver", "none: %s. Install NVIDIA's, or record elsewhere and read the trace here.", dlerror());
    int driver_version = 0;
    bool has_gpu = driver && check_gpus(driver, &driver_version);
    void *library = *shim ? dlopen(shim, RTLD_NOW) : NULL;
    int (*start)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    if (start)
        start();
    else if (*shim)
        say(false, "shim", "cannot be loaded: %s. Build ccshim on this system.", dlerror());
    if (start)
        check_cupti(output, driver_version);
    if (has_gpu)
        launch_kernel(driver);
    exit(problems > 0);
}

static void check_recording(char *path)
{
    Input input;
    char *error = input_read(&input, &(Paths){&path, 1, 1}, &SELECT_ALL);
    if (error || !input.trace.ops.count)
        say(false, "recording",
            "a test kernel was not recorded. Unless a message above says why, set CCSHIM_CUPTI to a libcupti.so that "
            "suits this driver and GPU.");
    else
        say(true, "recording", "a test kernel was recorded and read back");
    input_free(&input);
    free(error);
}

static void try_recording(const char *shim)
{
    char *folder = memory_scratch_name();
    if (!mkdtemp(folder)) {
        say(false, "scratch", "cannot create %s: %s. Set TMPDIR to a folder you can write to.", folder,
            strerror(errno));
        free(folder);
        return;
    }
    char *output = memory_printf("%s/probe.cctrace", folder);
    int status = 0;
    signal(SIGCHLD, SIG_DFL); /* where that is ignored, the system discards a child's status */
    pid_t child = fork();
    if (child == 0)
        probe(shim, output);
    if (child < 0 || waitpid(child, &status, 0) < 0 || WIFSIGNALED(status))
        say(false, "recording", "the test crashed, or took over %d s. Check nvidia-smi, then try another CCSHIM_CUPTI.",
            TIME_LIMIT_S);
    else if (status)
        problems++;
    else if (*shim)
        check_recording(output);
    unlink(output);
    rmdir(folder);
    free(output);
    free(folder);
}

static void check_output(void)
{
    const char *pattern = getenv("CCSHIM_OUTPUT");
    char *folder = memory_printf("%s", pattern && *pattern ? pattern : ".");
    size_t length = strlen(folder);
    if (access(folder, X_OK) != 0) { /* a file, or a folder that the shim will make */
        char *slash = memrchr(folder, '/', length - 1);
        memcpy(slash ? slash + 1 : folder, slash ? "" : ".", slash ? 1 : 2);
    }
    if (strchr(folder, '%') || access(folder, W_OK | X_OK) == 0)
        say(true, "output", "traces go to %s", strcmp(folder, ".") == 0 ? "the current folder" : folder);
    else
        say(false, "output", "cannot write to %s: %s. Set CCSHIM_OUTPUT to a folder you can write to.", folder,
            strerror(errno));
    free(folder);
}

static void check_variables(void)
{
    const char *disabled = getenv("CCSHIM_DISABLE"), *injected = getenv("CUDA_INJECTION64_PATH");
    if (disabled && *disabled && strcmp(disabled, "0") != 0)
        say(false, "variables", "CCSHIM_DISABLE is set. Unset it.");
    if (injected && *injected && !strstr(injected, "libccshim"))
        say(false, "variables", "CUDA_INJECTION64_PATH gives CUDA to another tool (%s). Unset it.", injected);
    static const struct {
        const char *name, *examples;
        bool (*parse)(const char *, uint64_t *);
    } settings[] = {{"CCSHIM_DELAY", SETTING_TIME_EXAMPLES, setting_parse_time},
                    {"CCSHIM_DURATION", SETTING_TIME_EXAMPLES, setting_parse_time},
                    {"CCSHIM_KEEP_LAST", SETTING_SPAN_EXAMPLES, setting_parse_span},
                    {"CCSHIM_ON_STALL", SETTING_SPAN_EXAMPLES, setting_parse_span},
                    {"CCSHIM_MAX_FILES", SETTING_FILES_EXAMPLES, setting_parse_files},
                    {"CCSHIM_MAX_SIZE", SETTING_SIZE_EXAMPLES, setting_parse_size}};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *value = getenv(settings[i].name);
        if (value && *value && !settings[i].parse(value, &(uint64_t){0}))
            say(false, "variables", "%s is '%s'. Set it to %s.", settings[i].name, value, settings[i].examples);
    }
}

/* Recording works without them, so their lack is no problem. */
static void tell_of_counters(bool works, const char *line)
{
    printf("%-8s%-11s%s%s\n", works ? "ok" : "note", "counters", works ? "" : "--counters will give none. ", line);
}

static void tell_of_data_runs(void)
{
    DataRunFiles files;
    char *lack = data_run_find(&files);
    printf("%-8s%-11s%s%s\n", lack ? "note" : "ok", "data runs", lack ? "--data will not work: " : "would use ",
           lack ? lack : files.sanitizer);
    free(lack);
}

static int doctor(int argc, char **argv)
{
    if (argc > 1)
        return cli_no_arguments(&doctor_verb, argv[1]);
    char shim[PATH_MAX];
    bool has_shim = cli_find_shim(shim);
    say(has_shim, "shim", "%s", has_shim ? shim : NO_SHIM);
    check_variables();
    check_output();
    try_recording(has_shim ? shim : "");
    if (has_shim) {
        counters_check(tell_of_counters);
        tell_of_data_runs();
    }
    puts(problems ? "\nRecording will not work here until that is mended. Traces can be read all the same."
                  : "\nReady to record.");
    return 0;
}

const Verb doctor_verb = {
    "doctor", "check whether this machine can record", "ccshim doctor",
    "Usage: ccshim doctor\n"
    "Names the driver, the GPUs and the CUPTI that a recording would use, records one test kernel,\n"
    "tries the hardware counters, and gives a remedy for each problem.\n"
    "\nExample: ccshim doctor\n",
    doctor};
