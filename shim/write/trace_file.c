#include "write/trace_file.h"

#include "core/say.h"
#include "write/descriptors.h"
#include "write/process.h"

#include <ccshim/counters.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_SUFFIX = 100000 /* names to try: more than any job has ranks */
};

static const char *extension = ".cctrace";
static int file = -1;
static struct stat identity;
static char wanted_path[PATH_MAX], absolute_path[PATH_MAX];
static bool is_users_name, was_renamed;

/* `path` holds PATH_MAX bytes. A result that was cut fills it, and is refused later. */
static void append(char *path, const char *text)
{
    size_t length = strlen(path);
    snprintf(path + length, PATH_MAX - length, "%s", text);
}

static void expand_pattern(const char *pattern, char *path)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    for (const char *next = pattern; *next; next++) {
        int field = *next == '%' && next[1] && strchr("phr%", next[1]) ? *++next : 0;
        if (field == 'p')
            append(path, pid);
        else if (field == 'h')
            append(path, process_host());
        else if (field == 'r')
            append(path, process_rank() ? process_rank() : "0");
        else
            append(path, (char[]){*next, '\0'});
    }
}

/* True if the user named the file, and not just its folder. */
static bool choose_path(const char *pattern, char *path)
{
    *path = '\0';
    expand_pattern(pattern, path);
    struct stat existing;
    if (*path && path[strlen(path) - 1] == '/')
        mkdir(path, 0777);
    else if (*path && stat(path, &existing) == 0 && S_ISDIR(existing.st_mode))
        append(path, "/");
    else if (*path)
        return true;
    append(path, "ccshim.");
    append(path, process_name());
    expand_pattern(".%p", path);
    append(path, extension);
    return false;
}

static size_t stem_of(const char *path)
{
    size_t length = strlen(path), tail = strlen(extension);
    return length >= tail && strcmp(path + length - tail, extension) == 0 ? length - tail : length;
}

static void add_tag(char *path, const char *tag)
{
    size_t stem = stem_of(path);
    bool has_extension = path[stem] != '\0';
    path[stem] = '\0';
    append(path, tag);
    append(path, has_extension ? extension : "");
}

/* O_EXCL also refuses to follow a symbolic link. A name that is taken gets a number before its extension. */
static int create_unique(const char *wanted, char *path, size_t size)
{
    size_t stem = stem_of(wanted);
    if (strlen(wanted) >= PATH_MAX - 1) {
        errno = ENAMETOOLONG;
        return -1;
    }
    snprintf(path, size, "%s", wanted);
    for (int suffix = 1;; suffix++) {
        int created = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (created >= 0 || errno != EEXIST || suffix > MAX_SUFFIX)
            return created;
        snprintf(path, size, "%.*s.%d%s", (int)stem, wanted, suffix, wanted + stem);
    }
}

/* `context` is the path that is wanted. Leaves `file` at -1 if it fails. */
static void create_file(void *context)
{
    char path[PATH_MAX + 16];
    file = create_unique(context, path, sizeof path);
    if (file >= 0 && file <= STDERR_FILENO) {
        /* Whatever is printed to that standard stream would land in the trace. */
        int low = file;
        file = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
    }
    if (file >= 0 && (fstat(file, &identity) != 0 || !realpath(path, absolute_path)))
        file = -1;
    was_renamed = file >= 0 && strcmp(path, context) != 0;
}

/* `context` is the list's path. Leaves errno at 0 if all went well. */
static void add_to_list(void *context)
{
    int list = open(context, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    int error = list < 0 || write(list, absolute_path, strlen(absolute_path) + 1) < 0 ? errno : 0;
    if (list >= 0)
        close(list);
    errno = error;
}

static void announce_in(const char *variable)
{
    char *list_path = getenv(variable);
    if (!list_path)
        return;
    descriptors_run(add_to_list, list_path);
    if (errno && errno != ENOENT) /* it has ended, and this process outlives it */
        say("cannot tell `ccshim run` of %s: %s", absolute_path, strerror(errno));
}

void trace_file_use_extension(const char *other)
{
    extension = other;
}

bool trace_file_create(Order *order)
{
    is_users_name = choose_path(order->output, wanted_path);
    add_tag(wanted_path, order->tag);
    descriptors_run(create_file, wanted_path);
    if (file < 0) {
        say("not recording: cannot create %s: %s. %s", wanted_path, strerror(errno),
            order->is_requested ? "Name a folder that the recorded process can write to."
                                : "Set CCSHIM_OUTPUT to a folder you can write to.");
        return false;
    }
    memcpy(order->path, absolute_path, sizeof order->path);
    order->has_path = true;
    announce_in(COUNTERS_LIST);
    return true;
}

typedef struct {
    const char *next;
    size_t left;
} Unwritten;

/* In a shared table, a program that closes every descriptor may since have opened a file under our number. */
static bool is_still_ours(void)
{
    struct stat now;
    return fstat(file, &now) == 0 && now.st_dev == identity.st_dev && now.st_ino == identity.st_ino;
}

static void write_all(void *context)
{
    if (!is_still_ours()) {
        errno = EBADF;
        return;
    }
    for (Unwritten *bytes = context; bytes->left;) {
        ssize_t written = write(file, bytes->next, bytes->left);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return;
        bytes->next += written;
        bytes->left -= (size_t)written;
    }
}

bool trace_file_write(const void *data, size_t size)
{
    Unwritten bytes = {data, size};
    descriptors_run(write_all, &bytes);
    return !bytes.left;
}

static void close_file(void *unused)
{
    (void)unused;
    if (is_still_ours())
        close(file);
    file = -1;
}

void trace_file_close(void)
{
    descriptors_run(close_file, NULL);
}

void trace_file_announce(void)
{
    announce_in("CCSHIM_TRACE_LIST");
}

const char *trace_file_name_taken(void)
{
    return is_users_name && was_renamed ? wanted_path : NULL;
}

const char *trace_file_path(void)
{
    char folder[PATH_MAX];
    size_t length = getcwd(folder, sizeof folder) ? strlen(folder) : 0;
    bool inside = length > 1 && strncmp(absolute_path, folder, length) == 0 && absolute_path[length] == '/';
    return inside ? absolute_path + length + 1 : absolute_path;
}
