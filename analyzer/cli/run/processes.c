#include "cli/run/processes.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

static FILE *open_file_of(pid_t pid, const char *name)
{
    char *path = memory_printf("/proc/%d/%s", pid, name);
    FILE *file = fopen(path, "re");
    free(path);
    return file;
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Given a thread, it is that of its process. */
static bool read_status(pid_t pid, ProcessStatus *status)
{
    FILE *file = open_file_of(pid, "status");
    if (!file)
        return false;
    *status = (ProcessStatus){0};
    char *line = NULL, *rest;
    const char *value;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        if ((value = after(line, "Tgid:")))
            status->pid = status->own_pid = (pid_t)strtol(value, NULL, 10);
        else if ((value = after(line, "PPid:")))
            status->parent = (pid_t)strtol(value, NULL, 10);
        else if ((value = after(line, "State:")))
            status->has_ended = value[strspn(value, "\t ")] == 'Z';
        else if ((value = after(line, "Uid:")) && strtol(value, &rest, 10) >= 0)
            status->user = (uid_t)strtoul(rest, NULL, 10);
        else if (after(line, "NStgid:") && (value = strrchr(line, '\t')))
            status->own_pid = (pid_t)strtol(value, NULL, 10);
    }
    free(line);
    fclose(file);
    return status->pid != 0;
}

static Processes list_all(void)
{
    Processes all = {0};
    DIR *folder = opendir("/proc");
    ProcessStatus status;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (read_status((pid_t)strtol(entry->d_name, NULL, 10), &status))
            ARRAY_ADD(all, status);
    if (folder)
        closedir(folder);
    return all;
}

Processes processes_of_family(pid_t pid)
{
    Processes family = {0};
    ProcessStatus head;
    if (!read_status(pid, &head))
        return family;
    ARRAY_ADD(family, head);
    Processes all = list_all();
    for (size_t i = 0; i < family.count; i++) {
        FOR_EACH (process, all) {
            if (process->parent != family.items[i].pid)
                continue;
            ARRAY_ADD(family, *process);
            process->parent = -1; /* once, though pids may be used again while the list is read */
        }
    }
    free(all.items);
    return family;
}

uint64_t processes_namespace(pid_t pid, const char *kind)
{
    char *theirs = memory_printf("/proc/%d/ns/%s", pid, kind), *ours = memory_printf("/proc/self/ns/%s", kind);
    struct stat found;
    bool is_known = stat(theirs, &found) == 0 || stat(ours, &found) == 0;
    free(theirs);
    free(ours);
    return is_known ? found.st_ino : 0;
}

static bool has_entry(pid_t pid, const char *name, char separator, bool (*matches)(const char *, const char *),
                      const char *text)
{
    FILE *file = open_file_of(pid, name);
    if (!file)
        return false;
    char *entry = NULL;
    bool is_found = false;
    for (size_t size = 0; !is_found && getdelim(&entry, &size, separator, file) > 0;)
        is_found = matches(entry, text);
    free(entry);
    fclose(file);
    return is_found;
}

static bool holds(const char *line, const char *text)
{
    return strstr(line, text) != NULL;
}

static bool switches_on(const char *setting, const char *name)
{
    const char *rest = after(setting, name);
    return rest && *rest == '=' && rest[1] && strcmp(rest, "=0") != 0;
}

bool processes_maps(pid_t pid, const char *text)
{
    return has_entry(pid, "maps", '\n', holds, text);
}

bool processes_has_variable(pid_t pid, const char *name)
{
    return has_entry(pid, "environ", '\0', switches_on, name);
}

char *processes_program(pid_t pid)
{
    FILE *words = open_file_of(pid, "cmdline");
    char *program = NULL;
    if (words && getdelim(&program, &(size_t){0}, '\0', words) <= 0) {
        free(program);
        program = NULL;
    }
    if (words)
        fclose(words);
    return program;
}
