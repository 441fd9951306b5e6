#include "core/plan.h"

#include "core/base.h"

#include <ccshim/settings.h>
#include <stdio.h>

enum {
    DEFAULT_MAX_FILES = 8 /* enough to tell whether stalls are alike */
};

static bool read_setting(const char *variable, bool (*parse)(const char *, uint64_t *), const char *examples,
                         uint64_t *value)
{
    const char *text = getenv(variable);
    if (!text || !*text || parse(text, value))
        return true;
    say("not recording: %s is '%s'. Set it to %s.", variable, text, examples);
    return false;
}

bool plan_read(Plan *plan)
{
    const char *standby = getenv("CCSHIM_STANDBY");
    *plan = (Plan){.duration = NO_LIMIT,
                   .size_cap = NO_LIMIT,
                   .max_files = DEFAULT_MAX_FILES,
                   .follows_profiler = variable_is_on("CCSHIM_PROFILER_API"),
                   .stands_by = variable_is_on("CCSHIM_STANDBY"),
                   .stands_by_attached = standby && strcmp(standby, "attached") == 0,
                   .rests = !standby || strcmp(standby, "0") != 0};
    if (!read_setting("CCSHIM_DELAY", setting_parse_time, SETTING_TIME_EXAMPLES, &plan->delay) ||
        !read_setting("CCSHIM_DURATION", setting_parse_time, SETTING_TIME_EXAMPLES, &plan->duration) ||
        !read_setting("CCSHIM_MAX_SIZE", setting_parse_size, SETTING_SIZE_EXAMPLES, &plan->size_cap) ||
        !read_setting("CCSHIM_KEEP_LAST", setting_parse_span, SETTING_SPAN_EXAMPLES, &plan->keep_last) ||
        !read_setting("CCSHIM_ON_STALL", setting_parse_span, SETTING_SPAN_EXAMPLES, &plan->stall) ||
        !read_setting("CCSHIM_MAX_FILES", setting_parse_files, SETTING_FILES_EXAMPLES, &plan->max_files))
        return false;
    bool has_window = plan->delay || plan->duration != NO_LIMIT || plan->follows_profiler;
    if (has_window && (plan->stands_by || plan->keep_last))
        say("not recording: %s does not go with CCSHIM_DELAY, CCSHIM_DURATION or CCSHIM_PROFILER_API. Unset one.",
            plan->keep_last ? "CCSHIM_KEEP_LAST" : "CCSHIM_STANDBY");
    else if (plan->stall && !plan->keep_last)
        say("not recording: CCSHIM_ON_STALL needs CCSHIM_KEEP_LAST. Set that to a time such as 10s.");
    else
        return true;
    return false;
}

void order_reset(Order *order, const char *output)
{
    snprintf(order->output, sizeof order->output, "%s", output ? output : "");
    order->tag[0] = order->path[0] = order->message[0] = '\0';
    order->size_cap = order->duration = NO_LIMIT;
    order->close_at = NO_LIMIT;
    order->wants_past = order->is_requested = false;
    order->has_path = false;
    order->is_whole = false;
    order->state = ORDER_WAITING;
}

void order_set_state(Order *order, OrderState state)
{
    order->state = state;
    bell_ring(&order->changed);
}
