#include "core/say.h"

#include "core/write_signals.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "ccshim: "

static _Thread_local char *destination __attribute__((tls_model("initial-exec")));

void say_into(char *text)
{
    destination = text;
}

void say(const char *format, ...)
{
    int saved_errno = errno;
    char line[SAY_SIZE] = PREFIX;
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    if (destination) {
        memcpy(destination, line + length, sizeof line - length);
        errno = saved_errno;
        return;
    }
    length = strlen(line);
    line[length++] = '\n';

    WriteSignals held;
    write_signals_hold(&held);
    while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
        continue;
    write_signals_release(&held);
    errno = saved_errno;
}
