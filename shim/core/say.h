/* The shim's messages. */
#ifndef SHIM_CORE_SAY_H
#define SHIM_CORE_SAY_H

#include <limits.h>

enum {
    SAY_SIZE = 2 * PATH_MAX + 256 /* bytes: two paths and a sentence */
};

/* One line on standard error, in one write, without stdio's locks and without raising a signal. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* From now on this thread's latest message goes to `text`, of SAY_SIZE bytes, and not there. NULL ends that. */
void say_into(char *text);

#endif
