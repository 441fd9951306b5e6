#include "read/libraries.h"

#include "read/names.h"

#include <fnmatch.h>

static const char *const modules[] = {"*/libccshim*",
                                      "*/libcuda.so*",
                                      "*/libcudart*",
                                      "*/libcupti*",
                                      "*/libsanitizer-public*",
                                      "*/libcublas*",
                                      "*/libcudnn*",
                                      "*/libcufft*",
                                      "*/libcurand*",
                                      "*/libcusolver*",
                                      "*/libcusparse*",
                                      "*/libcutensor*",
                                      "*/libnccl*",
                                      "*/libnv*",
                                      "*/libnpp*",
                                      "*/libtorch*",
                                      "*/libc10*",
                                      "*/libc.so*",
                                      "*/libc-*",
                                      "*/libstdc++*",
                                      "*/libpthread*",
                                      "*/libgomp*",
                                      "*/libffi*",
                                      "*/ld-linux*",
                                      "*/python[23]*",
                                      "*/libpython*",
                                      "*-packages/*",
                                      "*/libm.so*",
                                      "*/libgcc_s*",
                                      "*/libgfortran*",
                                      "*/libacc*",
                                      "*/libcudafor*",
                                      "/usr/lib/*",
                                      "/usr/lib64/*",
                                      "/lib/*",
                                      "/lib64/*",
                                      "*vdso*",
                                      "*/python",
                                      "*/.triton/*",
                                      "*/torchinductor_*",
                                      "",
                                      NULL};
static const char *const sources[] = {"*/thrust/*",      "*/cub/*",     "*/include/cuda*",
                                      "*/include/crt/*", "*/cccl/*",    "/usr/include/*",
                                      "*/include/c++/*", "*.cudafe1.*", NULL};
static const char *const functions[] = {
    "cuda[A-Z]*", "__cuda*",        "libcudart_static_*",      "cudart::*", "thrust::*", "cub::*", "cuda::*",
    "std::*",     "__device_stub*", "__wrapper__device_stub*", "_start",    NULL};

/* By the path inside site-packages. */
static const char *const frameworks[] = {"torch/*",
                                         "torchvision/*",
                                         "torchaudio/*",
                                         "functorch/*",
                                         "triton/*",
                                         "jax/*",
                                         "jaxlib/*",
                                         "flax/*",
                                         "tensorflow/*",
                                         "keras/*",
                                         "cupy/*",
                                         "cupyx/*",
                                         "numba/*",
                                         "numba_cuda/*",
                                         "numpy/*",
                                         "scipy/*",
                                         "cuda/*",
                                         "nvidia/*",
                                         "pycuda/*",
                                         "warp/*",
                                         "tqdm/*",
                                         "PIL/*",
                                         "typing_extensions.py",
                                         NULL};
/* The parts of the standard library that lie around or under GPU work, for paths that do not say where they are. */
static const char *const standard_scripts[] = {"threading.py",
                                               "queue.py",
                                               "selectors.py",
                                               "socket.py",
                                               "subprocess.py",
                                               "contextlib.py",
                                               "runpy.py",
                                               "functools.py",
                                               "typing.py",
                                               "copy.py",
                                               "enum.py",
                                               "inspect.py",
                                               "warnings.py",
                                               "random.py",
                                               "logging/*",
                                               "importlib/*",
                                               "json/*",
                                               "asyncio/*",
                                               "multiprocessing/*",
                                               "concurrent/*",
                                               "collections/*",
                                               "os.py",
                                               "dataclasses.py",
                                               "weakref.py",
                                               "copyreg.py",
                                               "_collections_abc.py",
                                               "pickle.py",
                                               "re/*",
                                               NULL};

/* Without a name: plumbing, which says nothing of what was asked for. */
static const struct {
    const char *pattern, *name;
} activities[] = {
    {"torch/utils/data/*", "DataLoader"},
    {"logging/*", "logging"},
    {"<frozen importlib*", "import"},
    {"importlib/*", "import"},
    {"torch/serialization.py", "torch.serialization"},
    {"torch/_dynamo/convert_frame.py", "torch.compile"},
    {"triton/compiler/*", "triton.compile"},
    {"torch/*", NULL},
    {"contextlib.py", NULL},
    {"functools.py", NULL},
    {"runpy.py", NULL},
    {"<*", NULL},
};

static bool matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

bool libraries_hold_module(const char *path)
{
    return matches_any(modules, path);
}

bool libraries_hold_source(const char *path)
{
    return matches_any(sources, path);
}

bool libraries_hold_function(const char *name)
{
    return matches_any(functions, name);
}

/* What follows the folder whose path holds `marker`, or NULL. */
static const char *inside(const char *path, const char *marker)
{
    const char *found = strstr(path, marker), *end = found ? strchr(found + strlen(marker), '/') : NULL;
    return end ? end + 1 : NULL;
}

static const char *inside_packages(const char *path)
{
    const char *found = strstr(path, "-packages/");
    return found ? found + strlen("-packages/") : NULL;
}

/* torch.compile names its output by a hash, in whichever folder is its cache. */
static bool is_compiled_script(const char *path)
{
    enum {
        HASH_LENGTH = 52
    };
    const char *name = basename(path);
    return *name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_LENGTH &&
           !strcmp(name + HASH_LENGTH, ".py");
}

ScriptOwner libraries_script_owner(const char *path)
{
    const char *installed = inside_packages(path);
    if (installed)
        return matches_any(frameworks, installed) ? OWNER_FRAMEWORK : OWNER_PACKAGE;
    if (matches_any((const char *const[]){"<stdin>", "<ipython-input-*", "<python-input-*", NULL}, path))
        return OWNER_USER;
    if (strcmp(path, "<string>") == 0) /* python -c, but also what libraries generate */
        return OWNER_PACKAGE;
    if (matches_any(
            (const char *const[]){"", "<*", "*lib/python[23]*", "*lib64/python[23]*", "*/torchinductor_*", NULL},
            path) ||
        matches_any(frameworks, path) || matches_any(standard_scripts, path) || is_compiled_script(path))
        return OWNER_FRAMEWORK;
    /* The few lines that pip writes to start an installed tool. */
    const char *name = strrchr(path, '/');
    bool is_launcher = name && name - path >= (ptrdiff_t)strlen("/bin") && !strchr(name, '.') &&
                       strncmp(name - strlen("/bin"), "/bin", strlen("/bin")) == 0;
    return is_launcher ? OWNER_PACKAGE : OWNER_USER;
}

char *libraries_plain_name(const char *name)
{
    char *plain = memory_new(strlen(name) + 1, 1);
    size_t length = 0, depth = 0;
    for (; *name; name++) {
        if (!depth && strncmp(name, "operator", strlen("operator")) == 0) {
            size_t size = strlen("operator") + strspn(name + strlen("operator"), "<>=-");
            length = (size_t)(stpncpy(plain + length, name, size) - plain);
            name += size - 1;
        } else if (*name == '<') {
            depth++;
        } else if (*name == '>' && depth) {
            depth--;
        } else if (!depth) {
            plain[length++] = *name;
        }
    }
    return plain;
}

LibraryEntry libraries_native_entry(Strings *strings, const char *name)
{
    static const char operators[] = "at::_ops::";
    static const char *const planners[] = {"cudnnBackendFinalize", "cudnnFind*", "nvrtcCompileProgram", NULL};
    static const char *const entries[] = {"cublas[A-Z]*",   "cufft[A-Z]*", "cudnn[A-Z]*", "cusolver[A-Z]*",
                                          "cusparse[A-Z]*", "nccl[A-Z]*",  NULL};
    if (strncmp(name, operators, strlen(operators)) == 0) {
        name += strlen(operators);
        return (LibraryEntry){strings_take(strings, memory_printf("aten::%.*s", (int)strcspn(name, ":"), name)),
                              ENTRY_FUNCTION};
    }
    char *plain = names_shorten(name);
    LibraryEntry entry = {0};
    if (strncmp(name, "thrust::", strlen("thrust::")) == 0 && !strstr(name, "::operator"))
        entry = (LibraryEntry){strings_take(strings, memory_printf("thrust::%s", plain)), ENTRY_FUNCTION};
    else if (matches_any(planners, name))
        entry = (LibraryEntry){strings_add(strings, plain), ENTRY_ACTIVITY};
    else if (matches_any(entries, name))
        entry = (LibraryEntry){strings_add(strings, plain), ENTRY_FUNCTION};
    free(plain);
    return entry;
}

LibraryEntry libraries_script_entry(Strings *strings, const char *path)
{
    const char *inner = inside_packages(path);
    inner = inner ? inner : inside(path, "lib/python");
    inner = inner ? inner : inside(path, "lib64/python");
    inner = inner ? inner : path;
    for (size_t i = 0; i < COUNT_OF(activities); i++)
        if (fnmatch(activities[i].pattern, inner, 0) == 0)
            return activities[i].name ? (LibraryEntry){strings_add(strings, activities[i].name), ENTRY_ACTIVITY}
                                      : (LibraryEntry){0};
    int length = (int)strcspn(inner, "/.");
    return (LibraryEntry){strings_take(strings, memory_printf("%.*s", length, inner)),
                          length ? ENTRY_PACKAGE : ENTRY_NONE};
}
