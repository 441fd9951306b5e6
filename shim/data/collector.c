#include "data/collector.h"

#include "core/bell.h"
#include "core/clock.h"
#include "core/own_thread.h"
#include "core/say.h"
#include "data/tensor_maps.h"

#include <pthread.h>

enum {
    MAX_AHEAD = 128,       /* kernels: enough to keep a GPU busy, and few enough for their pages to fit */
    PACE_LIMIT_MS = 200,   /* with no kernel ending for this long, one may be waiting for the program */
    FLUSH_LIMIT_MS = 3000, /* the same, where there is no later chance */
    POLL_US = 50,
    MIN_REST_US = 100, /* between looks; it doubles while nothing ends */
    MAX_REST_US = 10000,
    IDLE_MS = 1000,
    WARP = 32
};

/* The kernels of one call. A graph's are judged together: if one has another's threads, none can be trusted. */
typedef struct {
    Kernels kernels;
    Context *context;
    uint64_t time;
    uint32_t stream;
    bool has_ended, is_due;
} Flight;

typedef LIST(Flight) Flights;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of `flights` and slots; never held across a call */
static pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER; /* held for a round, which alone removes flights */
static Flights flights;
static Bell launched;
static _Atomic uint64_t in_flight, retired;
static _Atomic bool is_stopped;

static uint32_t counted_on(uint32_t slot, uint64_t steps)
{
    return slot / BANK_SLOTS * BANK_SLOTS + (uint32_t)((slot + steps) % BANK_SLOTS);
}

/* Plain launches keep one origin as long as they can, so it matters little which of them a running kernel is given. */
uint32_t collector_take_slot(Context *context, Origin *origin, uint64_t grid_id, bool is_node)
{
    pthread_mutex_lock(&lock);
    if (!origin->is_chosen) {
        *origin =
            (Origin){is_node ? counted_on(BANK_SLOTS, context->next_graph_slot - grid_id) : context->origin, true};
        for (uint32_t tried = 0; tried < BANK_SLOTS && context->is_taken[counted_on(origin->slot, grid_id)]; tried++)
            origin->slot = counted_on(origin->slot, 1);
        context->origin = is_node ? context->origin : origin->slot;
    }
    uint32_t slot = counted_on(origin->slot, grid_id);
    bool was_taken = context->is_taken[slot];
    context->is_taken[slot] = true;
    context->next_graph_slot = is_node ? slot + 1 : context->next_graph_slot;
    pthread_mutex_unlock(&lock);
    return was_taken ? NO_SLOT : slot;
}

void collector_return_slot(Context *context, uint32_t slot)
{
    pthread_mutex_lock(&lock);
    context->is_taken[slot] = false;
    pthread_mutex_unlock(&lock);
}

static void finish(Kernels *kernels, uint32_t hidden)
{
    LIST_EACH (kernel, *kernels) {
        kernel->footprint.hidden |= hidden;
        footprint_write(&kernel->footprint);
        free(kernel->arguments.words.items);
    }
    free(kernels->items);
}

void collector_follow(Kernels kernels, uint32_t stream)
{
    pthread_mutex_lock(&lock);
    bool is_kept = kernels.count &&
                   LIST_ADD(flights, (Flight){kernels, kernels.items->context, clock_now(), stream, false, false});
    bool is_first = is_kept && atomic_fetch_add(&in_flight, kernels.count) == 0;
    pthread_mutex_unlock(&lock);
    if (is_first)
        bell_ring(&launched);
    if (!is_kept)
        finish(&kernels, CCT_HIDDEN_OVERFLOW);
}

void collector_note_wait(const Context *context, uint32_t stream, uint64_t time)
{
    pthread_mutex_lock(&lock);
    LIST_EACH (flight, flights)
        flight->has_ended |= flight->time < time && (stream ? flight->stream == stream : flight->context == context);
    pthread_mutex_unlock(&lock);
}

static bool sweep(Context *context, Sweep which, uint32_t blocks)
{
    CUdeviceptr table = context->table;
    void *parameters[] = {&table, &context->tray};
    CUresult result =
        nvidia.cuLaunchKernel(context->sweeps[which], blocks, 1, 1, WARP, 1, 1, 0, context->stream, parameters, NULL);
    if (!result && which != SWEEP_SEND)
        result = nvidia.cuStreamSynchronize(context->stream);
    return !result;
}

/* Puts the slots of the flights, or of those that are due, on the tray. Returns how many. */
static uint32_t ask(Tray *tray, const Flights *round, bool only_due)
{
    uint32_t count = 0;
    LIST_EACH (flight, *round)
        for (size_t i = 0; i < flight->kernels.count && (flight->is_due || !only_due); i++)
            tray->asked[count++] = flight->kernels.items[i].slot;
    return count;
}

static bool has_all_threads(const Flight *flight, const Slot *seen)
{
    LIST_EACH (kernel, flight->kernels)
        if (seen++->exited != kernel->threads)
            return false;
    return true;
}

static bool fetch_pages(Context *context, const Flights *round)
{
    static Kernel *owners[TABLE_SLOTS];
    Tray *tray = context->tray;
    memset(tray->is_retired, 0, sizeof tray->is_retired);
    LIST_EACH (flight, *round)
        LIST_EACH (kernel, flight->kernels) {
            tray->is_retired[kernel->slot] = flight->is_due;
            owners[kernel->slot] = kernel;
        }
    do {
        if (!sweep(context, SWEEP_SEND, TABLE_PAGES / WARP) || !sweep(context, SWEEP_COUNT, 1))
            return false;
        for (uint32_t i = 0; i < tray->staged && i < STAGED_PAGES; i++) {
            uint64_t key = tray->keys[i], slot = (key >> KEY_SLOT_SHIFT) - 1;
            if (slot >= TABLE_SLOTS || !tray->is_retired[slot]) /* a stray write of the program's */
                return false;
            unsigned mode = key >> KEY_MODE_SHIFT & 3;
            owners[slot]->has_plain_write |= mode == CCT_ACCESS_WRITE;
            footprint_add_page(&owners[slot]->footprint, key << SPAN_BITS, tray->is_full[i] ? NULL : tray->pages[i],
                               mode == KEY_BULK_WRITE ? CCT_ACCESS_WRITE : (CctAccessMode)mode);
        }
    } while (tray->staged > STAGED_PAGES);
    return true;
}

/* Marks those that have ended, and completes their footprints. False if the context has failed. */
static bool collect(Context *context, Flights *round)
{
    Tray *tray = context->tray;
    if (nvidia.cuCtxSetCurrent(context->handle) || !sweep(context, SWEEP_LOOK, ask(tray, round, false)))
        return false;
    const Slot *seen = tray->seen;
    LIST_EACH (flight, *round) {
        flight->is_due = flight->has_ended || has_all_threads(flight, seen);
        seen += flight->kernels.count;
    }
    uint32_t due = ask(tray, round, true);
    if (due && (!fetch_pages(context, round) || !sweep(context, SWEEP_CLEAR, due)))
        return false;
    seen = tray->seen;
    LIST_EACH (flight, *round) {
        if (!flight->is_due)
            continue;
        bool is_complete = has_all_threads(flight, seen);
        LIST_EACH (kernel, flight->kernels) {
            if (!is_complete)
                kernel->footprint.hidden |= kernel->footprint.node ? CCT_HIDDEN_GRAPH : CCT_HIDDEN_UNPATCHED;
            if (!is_complete && kernel->footprint.node) /* these may be another node's */
                kernel->footprint.runs.count = 0;
            kernel->footprint.hidden |= seen->flags & SLOT_OVERFLOWED ? CCT_HIDDEN_OVERFLOW : 0;
            tensor_maps_suppose(kernel, seen++);
        }
    }
    return true;
}

/* `round` is a copy of the context's first flights. With `hidden` all of them go, and keep their slots. */
static void retire(Context *context, Flights *round, uint32_t hidden)
{
    uint64_t count = 0;
    LIST_EACH (flight, *round) {
        flight->is_due |= hidden != 0;
        for (size_t i = 0; flight->is_due && !hidden && i < flight->kernels.count; i++)
            collector_return_slot(context, flight->kernels.items[i].slot);
    }
    pthread_mutex_lock(&lock);
    size_t kept = 0, matched = 0;
    LIST_EACH (flight, flights)
        if (flight->context != context || matched == round->count || !round->items[matched++].is_due)
            flights.items[kept++] = *flight;
    flights.count = kept;
    pthread_mutex_unlock(&lock);
    LIST_EACH (flight, *round)
        if (flight->is_due) {
            count += flight->kernels.count;
            finish(&flight->kernels, hidden);
        }
    in_flight -= count;
    retired += count;
}

/* While `busy` is held. */
static void serve(Context *context, bool gives_up)
{
    Flights round = {0};
    pthread_mutex_lock(&lock);
    if (LIST_RESERVE(round, flights.count))
        LIST_EACH (flight, flights)
            if (flight->context == context)
                round.items[round.count++] = *flight;
    pthread_mutex_unlock(&lock);
    if (round.count)
        retire(context, &round, !gives_up && !context->is_gone && collect(context, &round) ? 0 : CCT_HIDDEN_UNFINISHED);
    free(round.items);
}

static void serve_all(bool gives_up)
{
    for (Context *context = contexts_first(); context; context = context->next)
        serve(context, gives_up);
}

static void *run(void *unused)
{
    nvidia_is_own_call = true;
    bool is_relaxed = false;
    for (useconds_t rest = MIN_REST_US; !is_stopped;) {
        if (!in_flight) {
            bell_wait_for(&launched, IDLE_MS);
            rest = MIN_REST_US;
            continue;
        }
        usleep(rest);
        uint64_t before = retired;
        pthread_mutex_lock(&busy);
        if (!is_stopped && !is_relaxed) /* or our waits would break another thread's capture */
            is_relaxed =
                !nvidia.cuThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
        serve_all(is_stopped);
        pthread_mutex_unlock(&busy);
        rest = retired != before ? MIN_REST_US : 2 * rest < MAX_REST_US ? 2 * rest : MAX_REST_US;
    }
    return unused;
}

bool collector_start(void)
{
    int error = own_thread_start(run);
    if (error)
        say("not recording: cannot start a thread: %s. Raise the limit on threads or memory.", strerror(error));
    return !error;
}

static bool wait_until_at_most(uint64_t kernels, uint64_t patience_ms)
{
    for (uint64_t progress = retired, since = clock_read(CLOCK_MONOTONIC); in_flight > kernels; usleep(POLL_US)) {
        uint64_t now = clock_read(CLOCK_MONOTONIC);
        since = progress == retired ? since : now;
        progress = retired;
        if (now - since > patience_ms * MILLISECOND)
            return false;
    }
    return true;
}

void collector_pace(void)
{
    static _Atomic uint64_t stuck; /* kernels that did not end when last waited for */
    uint64_t now = in_flight;
    if (now < stuck)
        stuck = now;
    if (now > 2 * stuck + MAX_AHEAD && !wait_until_at_most(2 * stuck + MAX_AHEAD, PACE_LIMIT_MS))
        stuck = in_flight;
}

bool collector_flush(void)
{
    return wait_until_at_most(0, FLUSH_LIMIT_MS);
}

void collector_abandon(Context *context)
{
    if (context)
        context->is_gone = true;
    else
        is_stopped = true;
    struct timespec limit = {.tv_sec = (time_t)((clock_read(CLOCK_REALTIME) + FLUSH_LIMIT_MS * MILLISECOND) / SECOND)};
    if (pthread_mutex_timedlock(&busy, &limit) != 0)
        return;
    if (context)
        serve(context, true);
    else
        serve_all(true);
    pthread_mutex_unlock(&busy);
}
