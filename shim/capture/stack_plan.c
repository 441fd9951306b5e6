#include "capture/stack_plan.h"

#include "core/stretches.h"

enum {
    BLOCKED_NS = 100000,              /* a launch that takes this long has blocked */
    WAITED_NS = 20000,                /* a call that waits or allocates has blocked after this long */
    FIRST_LAUNCH_NS = 2 * BLOCKED_NS, /* a process's first launch is always about this slow */
    GAP_NS = 1000000,                 /* the shortest that the analyzer explains */
    LONG_NS = 10 * GAP_NS,            /* a gap or a call this long is worth a row however many there are */
    CALLS_PER_NOTABLE = 4,            /* a row takes about 3 bytes, so only one call in this many gets one, */
    FREE_NOTABLES = 1024,             /* after this many on a thread */
    BRIEF_NS = 200000,                /* a call that blocked for less is made a quarter longer by its stack, */
    FREE_BRIEFS = 32,                 /* so after this many on a thread, one that comes where one came before */
    BRIEFS_PER_STACK = 17,            /* gets it once in this many: a prime, so as not to keep step with a loop */
    IDLE_SYNC_COST_NS = 200000,       /* charged for each, which allows 8 at once and then 5 a second */
    BURST_CALLS = 2048,               /* a few steps of most models */
    BURST_COST_NS = 1500000,          /* a burst ends sooner if it has cost this much */
    BURST_RATIO = 200,                /* bursts take one part in this many of the time, */
    MAX_BURST_SPACING = 16,           /* and in the end one in this many of the calls */
    SEEN_LINE_BITS = 9,               /* 512 cache lines: 1% of 3,000 contexts collide, and wait for a burst */
    BITS_IN_LINE = 8 * CACHE_LINE,
};

/* Stacks may take one part in `ratio` of the run, and `ahead_ns` more. */
static const struct {
    uint64_t ratio, ahead_ns;
} budgets[STACK_BURST] = {
    [STACK_WAITED] = {1000, 2000000}, [STACK_SLOW] = {1000, 3000000},
    [STACK_NEW] = {500, 20000000}, /* spent in the first step, which is slow anyway */
    [STACK_NOTABLE] = {500, 500000},  [STACK_IDLE_SYNC] = {1000, 8 * (uint64_t)IDLE_SYNC_COST_NS},
};

/* Threads race for these, which at worst takes a stack too many or too few. */
static _Atomic uint64_t paid_until[STACK_BURST];
static _Alignas(CACHE_LINE) _Atomic uint64_t seen[(BITS_IN_LINE << SEEN_LINE_BITS) / 64];

/* One burst covers all threads, so that it has a step's backward pass with its forward one. */
static struct {
    _Atomic uint64_t not_before, began, cost;
    _Atomic uint32_t first_correlation, skipped_correlations; /* they count every thread's calls for free */
    _Atomic uint32_t calls, spacing;
    _Atomic int captures;
} __attribute__((aligned(CACHE_LINE))) shared;

void stack_plan_prepare(void)
{
    for (size_t i = 0; i < COUNT_OF(seen); i++) /* also so that no launch waits for a page fault */
        atomic_store_explicit(&seen[i], 0, memory_order_relaxed);
    for (size_t i = 0; i < COUNT_OF(paid_until); i++)
        paid_until[i] = 0;
    shared.not_before = shared.cost = 0;
    shared.calls = shared.skipped_correlations = 0;
    shared.captures = 0;
    shared.spacing = 1;
}

void stack_plan_note_capture(bool begins)
{
    if (begins || shared.captures > 0)
        shared.captures += begins ? 1 : -1;
}

static bool can_afford(StackReason reason, const FinishedCall *call)
{
    return paid_until[reason] <= call->start + call->duration + budgets[reason].ahead_ns * budgets[reason].ratio;
}

static uint32_t hash_of(uint64_t key)
{
    return (uint32_t)(key * 0x9e3779b97f4a7c15U >> (64 - SEEN_LINE_BITS));
}

/* What came before alone picks the cache line, so that it can be fetched while the driver works. */
static uint32_t bit_of(uint64_t before, uint64_t name)
{
    return hash_of(before) * BITS_IN_LINE + hash_of(before + name) % BITS_IN_LINE;
}

static uint64_t work_before(const StackHistory *history)
{
    return history->names[0] * 0x10001 + history->names[1] * 0x100000007;
}

void stack_plan_expect_work(const ThreadLog *log)
{
    __builtin_prefetch((const void *)&seen[hash_of(work_before(&log->stacks)) * BITS_IN_LINE / 64]);
}

static bool was_seen(uint32_t bit)
{
    return atomic_load_explicit(&seen[bit / 64], memory_order_relaxed) >> bit % 64 & 1;
}

/* False if it was already. */
static bool mark_seen(uint32_t bit)
{
    uint64_t mask = 1ULL << bit % 64;
    return !was_seen(bit) && !(atomic_fetch_or(&seen[bit / 64], mask) & mask);
}

/* Nothing is spent or marked as seen outside the window, where it would be thrown away. */
static bool is_in_window(uint64_t time)
{
    uint64_t count = stretches_count();
    const Stretch *latest = count ? stretches_at(count - 1) : NULL;
    return latest && latest->opened <= time && time <= latest->closed;
}

static bool may_wait(CctCallKind kind)
{
    return (kind >= CCT_CALL_DEVICE_SYNC && kind <= CCT_CALL_EVENT_QUERY) || kind == CCT_CALL_FREE ||
           kind == CCT_CALL_COPY || kind == CCT_CALL_COPY_BLOCKING;
}

static bool has_blocked(const FinishedCall *call)
{
    static atomic_flag has_launched = ATOMIC_FLAG_INIT;
    if (call->duration < (may_wait(call->kind) || call->kind == CCT_CALL_ALLOC ? WAITED_NS : BLOCKED_NS))
        return false;
    return call->kind != CCT_CALL_LAUNCH || atomic_flag_test_and_set(&has_launched) ||
           call->duration >= FIRST_LAUNCH_NS;
}

static bool is_brief_repeat(StackHistory *history, const FinishedCall *call, uint64_t before)
{
    if (call->duration >= BRIEF_NS || !is_in_window(call->start))
        return false;
    bool is_first = mark_seen(bit_of(before, ~call->name));
    return ++history->briefs > FREE_BRIEFS && !is_first && history->briefs % BRIEFS_PER_STACK;
}

static bool is_in_burst(const FinishedCall *call)
{
    return call->start >= shared.not_before &&
           (shared.calls || call->correlation - shared.first_correlation >= shared.skipped_correlations);
}

static bool is_worth_a_row(StackHistory *history, uint64_t length)
{
    if (length >= LONG_NS)
        return true;
    if (history->notables >= FREE_NOTABLES + history->calls / CALLS_PER_NOTABLE)
        return false;
    history->notables++;
    return true;
}

StackReason stack_plan_decide(ThreadLog *log, const FinishedCall *call)
{
    StackHistory *history = &log->stacks;
    uint64_t last_end = atomic_load_explicit(&log->last_call_end, memory_order_relaxed);
    atomic_store_explicit(&log->last_call_end, call->start + call->duration, memory_order_relaxed);
    uint64_t gap = call->start > last_end ? call->start - last_end : 0, before = work_before(history);
    uint32_t context = bit_of(before, call->name);
    bool is_work = call->kind >= CCT_CALL_LAUNCH && call->kind <= CCT_CALL_SET;
    if (is_work) {
        history->names[1] = history->names[0];
        history->names[0] = call->name;
    }
    history->calls++;

    bool blocked = has_blocked(call) && !is_brief_repeat(history, call, before);
    bool is_new = is_work && (shared.captures > 0 || !was_seen(context));
    bool in_burst = (is_work || may_wait(call->kind)) && is_in_burst(call);
    if ((blocked || is_new || in_burst || gap >= GAP_NS) && is_in_window(call->start)) {
        StackReason slow = may_wait(call->kind) ? STACK_WAITED : STACK_SLOW;
        is_new = is_new && can_afford(STACK_NEW, call);
        if (is_new)
            mark_seen(context);
        if (blocked && can_afford(slow, call))
            return slow;
        if (is_new)
            return STACK_NEW;
        if (in_burst)
            return STACK_BURST;
        if ((blocked || gap >= GAP_NS) && can_afford(STACK_NOTABLE, call) &&
            is_worth_a_row(history, gap + call->duration))
            return STACK_NOTABLE;
    }
    return call->kind == CCT_CALL_DEVICE_SYNC && can_afford(STACK_IDLE_SYNC, call) ? STACK_IDLE_SYNC : STACK_NONE;
}

/* The library that launches a kernel seldom differs from call to call. */
bool stack_plan_wants_native(StackReason reason, const FinishedCall *call)
{
    bool is_first = reason <= STACK_NEW && mark_seen(bit_of(~call->name, 0));
    return is_first || reason == STACK_WAITED || reason == STACK_SLOW;
}

static void charge_burst(const FinishedCall *call, uint64_t cost)
{
    if (!is_in_burst(call)) /* another thread has just ended it */
        return;
    uint32_t calls = ++shared.calls;
    if (calls == 1) {
        shared.began = call->start;
        shared.first_correlation = call->correlation;
    }
    uint64_t spent = atomic_fetch_add(&shared.cost, cost) + cost;
    if (calls < BURST_CALLS && spent < BURST_COST_NS)
        return;
    /* The first bursts come sooner, since a program may have spent one on setting up. */
    uint32_t spacing = shared.spacing;
    shared.spacing = spacing = spacing < MAX_BURST_SPACING ? 2 * spacing : spacing;
    int32_t span = (int32_t)(call->correlation - shared.first_correlation);
    shared.skipped_correlations = (span > 0 && span < INT32_MAX / MAX_BURST_SPACING ? (uint32_t)span : 0) * spacing;
    shared.not_before = shared.began + spent * BURST_RATIO;
    shared.cost = 0;
    shared.calls = 0;
}

void stack_plan_charge(StackReason reason, const FinishedCall *call, uint64_t cost)
{
    if (reason == STACK_BURST) {
        charge_burst(call, cost);
        return;
    }
    uint64_t end = call->start + call->duration, paid = paid_until[reason];
    paid_until[reason] =
        (paid > end ? paid : end) + (reason == STACK_IDLE_SYNC ? IDLE_SYNC_COST_NS : cost) * budgets[reason].ratio;
}
