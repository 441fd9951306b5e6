#include "findings/stall_advice.h"

#include "measure/host_profile.h"

#define ALL_OF_IT 0.9 /* of a stall's time: the rest is the sampler's blur */

static const StallAdvice by_state[CCT_HOST_STATE_COUNT] = {
    [CCT_HOST_UNKNOWN] = {"The host is busy{in} before it launches {waiter}", CURE_MOVE_HOST_WORK},
    [CCT_HOST_PYTHON] = {"Python code{in} keeps the GPU waiting", CURE_VECTORISE_PYTHON},
    [CCT_HOST_NATIVE] = {"Native code{in} keeps the GPU waiting", CURE_MOVE_NATIVE_WORK},
    [CCT_HOST_COLLECTING] = {"Python's garbage collection keeps the GPU waiting", CURE_COLLECT_LESS},
    [CCT_HOST_GIL] = {"The launching thread waits for the GIL", CURE_FREE_THE_GIL},
    [CCT_HOST_LOCK] = {"The host waits for a lock or queue{in}", CURE_FEED_THE_QUEUE},
    [CCT_HOST_IO] = {"The host waits for a file or socket{in}", CURE_READ_AHEAD},
    [CCT_HOST_SLEEP] = {"The host sleeps{in}", CURE_SLEEP_LESS},
    [CCT_HOST_PAGE_FAULTS] = {"Page faults{in} keep the GPU waiting", CURE_KEEP_PAGES},
    [CCT_HOST_NO_CORE] = {"The launching thread could run, but gets no core", CURE_MORE_CORES},
    [CCT_HOST_BLOCKED] = {"The host is blocked{in}", CURE_FEED_THE_QUEUE},
};

static const StallAdvice by_chore[CHORE_COUNT] = {
    [CHORE_LOADING_DATA] = {"The DataLoader cannot keep up", CURE_MORE_WORKERS},
    [CHORE_LOGGING] = {"Logging keeps the GPU waiting", CURE_LOG_LESS},
    [CHORE_PLANNING] = {"cuDNN makes new plans while the GPU waits", CURE_FEWER_PLANS},
    [CHORE_COMPILING] = {"Compiling keeps the GPU waiting", CURE_COMPILE_ONCE},
    [CHORE_SAVING] = {"Saving a checkpoint keeps the GPU waiting", CURE_SAVE_ASIDE},
    [CHORE_IMPORTING] = {"An import keeps the GPU waiting", CURE_IMPORT_FIRST},
};

StallAdvice stall_advice(const Stall *stall)
{
    return stall->chore ? by_chore[stall->chore] : by_state[stall->state];
}

static void describe_blindness(Words *words, const Trace *trace, const Process *process)
{
    if (process->other_tracer)
        words_sentence(words, "This trace does not show what it did; ccshim run records that.");
    else if (process->is_blind[CCT_BLIND_SAMPLING_OFF])
        words_sentence(words, "Sampling was off, so what it did was not seen.");
    else if (!trace->samples.count)
        words_sentence(words, "This trace has no samples of what it did; record it again.");
}

void stall_describe(Words *words, const Trace *trace, const Finding *finding)
{
    const Stall *stall = finding->stall;
    Figure longest = units_time(finding->example.end - finding->example.start);
    if (!stall || !stall->state) {
        words_sentence(words, "The longest stretch was %s, in no CUDA call that can wait.", longest.text);
        describe_blindness(words, trace, op_process(trace, trace_op(trace, finding->waiter)));
        return;
    }
    words_sentence(words, "The thread was %s", host_state_phrase(stall->state));
    if (stall_state_share(stall) < ALL_OF_IT)
        words_add(words, " for %s of this time", units_percent(stall_state_share(stall)).text);
    if (stall->state == CCT_HOST_GIL && stall->holder != NONE)
        words_add(words, ", which thread %u held", trace->threads.items[stall->holder].id);
    words_add(words, "; the longest stretch was %s.", longest.text);
    const Process *process = op_process(trace, trace_op(trace, finding->waiter));
    if (stall->state == CCT_HOST_NATIVE && !stall->chore && process->is_blind[CCT_BLIND_RUNNING_NATIVE])
        words_sentence(words, "perf_event_open was denied, so native frames were not seen.");
}
