/* Times and sizes as users write them, in options and in CCSHIM_ variables. Not strtod: it follows the locale. */
#ifndef CCSHIM_SETTINGS_H
#define CCSHIM_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

#define SETTING_TIME_EXAMPLES "a time such as 30s, 200ms or 5min"
#define SETTING_SPAN_EXAMPLES "a time of 10ms or more, such as 10s"
#define SETTING_FILES_EXAMPLES "a whole number from 1 to 1000"
#define SETTING_SIZE_EXAMPLES "a size of 64KB or more, such as 100MB"
#define SETTING_GRAPHS_EXAMPLES "kernels or whole"

#define SETTING_ASAN_OPTIONS "verify_asan_link_order=0"
#define SETTING_LIMIT 1e18 /* so that the sum of a few values fits 64 bits */
enum {
    SETTING_MIN_SIZE = 64000,    /* bytes: less would hold little but the process and its devices */
    SETTING_MIN_SPAN = 10000000, /* nanoseconds: the shim looks at its records this often */
    SETTING_MAX_FILES = 1000,
    SETTING_EXPONENT_DIGITS = 2
};

typedef struct {
    const char *name;
    double factor;
} SettingUnit;

/* Steps over an exponent such as "e-3", and applies it. */
static inline const char *setting_parse_exponent(const char *text, double *value, double *scale)
{
    if (*text != 'e' && *text != 'E')
        return text;
    const char *digits = text + 1 + (text[1] == '-' || text[1] == '+'), *end = digits;
    int exponent = 0;
    for (; *end >= '0' && *end <= '9' && end < digits + SETTING_EXPONENT_DIGITS; end++)
        exponent = 10 * exponent + (*end - '0');
    while (exponent--)
        *(text[1] == '-' ? scale : value) *= 10;
    return end == digits ? text : end;
}

/* `units` ends with a NULL name. */
static inline bool setting_parse(const char *text, const SettingUnit *units, uint64_t *amount)
{
    double value = 0, scale = 1;
    bool has_point = false, has_digit = false;
    for (text += *text == '+'; (*text >= '0' && *text <= '9') || (*text == '.' && !has_point); text++) {
        if (*text != '.') {
            value = 10 * value + (*text - '0');
            scale *= has_point ? 10 : 1;
            has_digit = true;
        }
        has_point |= *text == '.';
    }
    text = setting_parse_exponent(text, &value, &scale);
    text += *text == ' ';
    while (units->name && strcasecmp(text, units->name) != 0)
        units++;
    value = value * units->factor / scale;
    bool valid = has_digit && units->name && value < SETTING_LIMIT;
    *amount = valid ? (uint64_t)(value + 0.5) : 0;
    return valid;
}

/* A bare number is seconds. */
static inline bool setting_parse_time(const char *text, uint64_t *nanoseconds)
{
    static const SettingUnit units[] = {{"", 1e9},        {"ns", 1},     {"us", 1e3},
                                        {"\u00b5s", 1e3}, {"ms", 1e6},   {"s", 1e9},
                                        {"min", 6e10},    {"h", 3.6e12}, {0}};
    return setting_parse(text, units, nanoseconds);
}

static inline bool setting_parse_span(const char *text, uint64_t *nanoseconds)
{
    return setting_parse_time(text, nanoseconds) && *nanoseconds >= SETTING_MIN_SPAN;
}

static inline bool setting_parse_files(const char *text, uint64_t *count)
{
    static const SettingUnit units[] = {{"", 1}, {0}};
    return !text[strspn(text, "0123456789")] && setting_parse(text, units, count) && *count >= 1 &&
           *count <= SETTING_MAX_FILES;
}

static inline bool setting_parse_size(const char *text, uint64_t *bytes)
{
    static const SettingUnit units[] = {{"", 1},     {"K", 1e3},      {"KB", 1e3}, {"KiB", 0x1p10}, {"M", 1e6},
                                        {"MB", 1e6}, {"MiB", 0x1p20}, {"G", 1e9},  {"GB", 1e9},     {"GiB", 0x1p30},
                                        {0}};
    return setting_parse(text, units, bytes) && *bytes >= SETTING_MIN_SIZE;
}

static inline bool setting_parse_graphs(const char *text, bool *is_whole)
{
    *is_whole = strcasecmp(text, "whole") == 0;
    return *is_whole || strcasecmp(text, "kernels") == 0;
}

#endif
