#include "core/rivals.h"

#include "core/libraries.h"
#include "core/phase.h"
#include "core/python_places.h"
#include "core/say.h"
#include "core/stack_entry.h"
#include "core/thread_log.h"

#include <ccshim/format.h>
#include <stdatomic.h>
#include <string.h>

enum {
    UNANSWERED_LAUNCHES = 200000 /* more than all of CUPTI's buffers hold */
};

static uint64_t unanswered;

static void say_turned_away(void)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&said))
        say("another profiler, such as torch.profiler, has started, and gets no GPU events while ccshim records. "
            "%s",
            phase_state.attached_at ? "Start it outside ccshim's windows." : "Set CCSHIM_DISABLE=1 to use it instead.");
}

void rivals_check_thread(void)
{
    if (cupti.cuptiGetLastError() == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        say_turned_away();
}

static bool is_in_torch_profiler(StackView stack)
{
    for (uint32_t i = 0; i < stack.python_depth; i++)
        if (strstr(python_places_at(stack.python[i])->file, "torch/profiler/profiler.py"))
            return true;
    return false;
}

void rivals_forget(void)
{
    unanswered = 0;
}

void rivals_note_row(unsigned table, const uint64_t *row)
{
    static uint64_t last_device_sync;
    static bool said;
    if (table == CCT_CALL && row[CCT_CALL_KIND] == CCT_CALL_DEVICE_SYNC)
        last_device_sync = row[CCT_CALL_START];
    if (table == CCT_KERNEL || table == CCT_LOSS)
        unanswered = 0;
    else if (table == LOG_CALLER && row[CCT_CALLER_CALL_START] == last_device_sync &&
             is_in_torch_profiler(stack_entry_view(row + LOG_CALLER_STACK)))
        say_turned_away();
    else if (table == CCT_CALL && row[CCT_CALL_KIND] == CCT_CALL_CAPTURE_END)
        unanswered = 0;
    else if (table == CCT_CALL && row[CCT_CALL_KIND] == CCT_CALL_LAUNCH && ++unanswered == UNANSWERED_LAUNCHES &&
             !said) {
        said = true;
        say("CUPTI has stopped sending kernels, so the trace will lack them. Another profiler in the program may "
            "have taken it over; run without that one.");
    }
}
