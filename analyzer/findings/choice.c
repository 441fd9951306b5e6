#include "findings/choice.h"

#include "findings/circumstances.h"
#include "findings/stall_advice.h"

enum {
    LANES = 4,   /* streams for like kernels, which are probably one loop over several inputs */
    BRANCHES = 2 /* for unlike ones, of which fewer are independent */
};

#define ANY_CAUSE CAUSE_COUNT
#define ANY_CALL (CAUSE_COUNT + 1) /* the causes that blame one call */
#define ANY_ROOM (CAUSE_COUNT + 2)

/* Of the rules that fit, the first with a title gives the title, and the first with a cure the cure. After these rules
 * come the cases in the rows of cures, and last the row of the cause. */
typedef struct {
    unsigned cause;
    uint64_t circumstances;
    const char *title;
    CureKind cure;
    Detail detail;
} Rule;

// clang-format off
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
static const Rule rules[] = {
    {ANY_CAUSE, 0, "Exposed communication: {waiter} waits for {blocker}", CURE_COMMUNICATION, DETAIL_EXPOSED_COMMUNICATION},
    {CAUSE_UNEXPLAINED, 0, "A wait outlasts all recorded work, so some is missing", CURE_WORK_MISSING, DETAIL_WORK_MISSING},

    /* The host. What a call is decides its cure, whichever way it held the host. */
    {ANY_CAUSE, HELD, "{call} on another thread holds this one's calls"},
    {ANY_CAUSE, ROLE(REFILLS_POOL), "Each wait empties the memory pool, and cudaMallocAsync refills it", CURE_POOL_THRESHOLD},
    {CAUSE_IMPLICIT_SYNC, 0, "CUDA_LAUNCH_BLOCKING makes every launch wait", CURE_UNBLOCK_LAUNCHES, DETAIL_LAUNCH_BLOCKING},
    {CAUSE_IMPLICIT_SYNC, 0, "Launching {waiter} grows local memory, which waits for {blocker}", CURE_STACK_AT_START,
     DETAIL_LOCAL_MEMORY},
    {CAUSE_SLOW_CALL, ROLE(BUILDS_GRAPH), "Building a graph ({call}) delays its launch", CURE_BUILD_GRAPH_ONCE},
    {ANY_CAUSE, DEVICE_MEMORY, NULL, CURE_REUSE_DEVICE_MEMORY},
    {ANY_CAUSE, PINNED_MEMORY, NULL, CURE_REUSE_PINNED_MEMORY},
    {CAUSE_LAUNCH_LATENCY, DEVICE_MEMORY, "{call} between launches keeps the host behind the GPU"},
    {CAUSE_LAUNCH_LATENCY, PINNED_MEMORY, "{call} between launches keeps the host behind the GPU"},
    {CAUSE_LAUNCH_LATENCY, LONG_PAUSES, "The host's own work between launches leaves the GPU idle"},
    {CAUSE_LAUNCH_LATENCY, FEW_LAUNCHES, "The GPU waits for the host's launches", CURE_FEW_LAUNCHES},
    {CAUSE_LAUNCH_LATENCY, LONG_WAITER, "The GPU waits for the host's launches"},
    {ANY_CALL, RELOADS_CODE, "Code is loaded and unloaded again and again ({call})", CURE_KEEP_CODE},
    {CAUSE_SLOW_CALL, LOADS_CODE, "Loading code on first use delays {waiter}", CURE_PRELOAD},
    {ANY_CALL, ROLE(READ_BACK), "A read-back ({call}) holds the host until the GPU catches up"},
    {ANY_CALL, ROLE(UPLOAD), "An upload ({call}) holds the host"},
    {ANY_CALL, ROLE(CLOSES_STEP) | PAGEABLE, NULL, CURE_PIN},
    {ANY_CALL, ROLE(CLOSES_STEP), "{call} empties the GPU at the end of each step", CURE_OVERLAP_STEPS},
    {ANY_CALL, ROLE(READ_BACK) | ROLE(BULK) | PAGEABLE | FRAMEWORK, NULL, CURE_PIN},
    {ANY_CALL, ROLE(READ_BACK) | FRAMEWORK, NULL, CURE_READ_LESS},
    {ANY_CALL, ROLE(UPLOAD) | FRAMEWORK, NULL, CURE_PIN_UPLOADS},
    {ANY_CALL, ROLE(READ_BACK) | BLOCKING_COPY, NULL, CURE_READ_LATER},
    {ANY_CALL, BLOCKING_COPY, NULL, CURE_ASYNC_COPY},
    {CAUSE_HOST_SYNC, ROLE(READ_BACK), NULL, CURE_READ_LESS},
    {CAUSE_HOST_SYNC, ROLE(UPLOAD), NULL, CURE_PIN_UPLOADS},
    {ANY_CALL, ISSUES_WORK | PAGEABLE, NULL, CURE_PIN},
    {CAUSE_HOST_SYNC, NO_BLOCKER, "{call} holds the host before it launches {waiter}"},

    /* Order. */
    {CAUSE_SAME_STREAM, 0, "Many small copies cost more to start than to move", CURE_BATCH_COPIES, DETAIL_SMALL_COPIES},
    {CAUSE_SAME_STREAM, UNCLEAR_DATA, "A download is followed by an upload of the same size", CURE_MAY_KEEP_ON_GPU,
     DETAIL_ROUND_TRIP},
    {CAUSE_SAME_STREAM, 0, "Data goes to the host and straight back", CURE_KEEP_ON_GPU, DETAIL_ROUND_TRIP},
    {CAUSE_SAME_STREAM, 0, "Bytes that are already on the GPU are uploaded again", CURE_UPLOAD_ONCE, DETAIL_REPEATED_UPLOAD},
    {CAUSE_SAME_STREAM, 0, "The GPU pauses between short kernels that are already queued", CURE_GRAPH, DETAIL_GAPS},
    {CAUSE_SAME_STREAM, 0, "{value} threads share {stream}, so their work takes turns", CURE_THREAD_STREAMS, DETAIL_THREADS},
    {CAUSE_SAME_STREAM, NO_BLOCKER, "{waiter} follows {call} on {stream}", CURE_CALL_EARLIER},
    {CAUSE_SAME_STREAM, BUS_COPY | BUS_FULL, "Copies fill the bus, and queue on {stream}", CURE_BUS_FULL},
    {CAUSE_SAME_STREAM, BUS_COPY | COPY_WAITS, "Copies queue on {stream}", CURE_BUS_FULL},
    {CAUSE_SAME_STREAM, BUS_COPY, "Copies and kernels take turns on {stream}", CURE_COPY_STREAM},
    {CAUSE_SAME_STREAM, PROGRAMMATIC, NULL, CURE_ALREADY_EARLY},
    {CAUSE_GRAPH_EDGE, PROGRAMMATIC, NULL, CURE_ALREADY_EARLY},
    {CAUSE_SAME_STREAM, FULL | PARTITION, "Kernels that fill their partition run back to back on {stream}",
     CURE_PARTITION_FULL},
    {CAUSE_GRAPH_EDGE, FULL | PARTITION, "Kernels that fill their partition run back to back in a graph",
     CURE_PARTITION_FULL},
    {CAUSE_SAME_STREAM, FULL, "Kernels that fill the GPU run back to back on {stream}"},
    {CAUSE_GRAPH_EDGE, FULL, "Kernels that fill the GPU run back to back in a graph"},
    {CAUSE_SAME_STREAM, MIXED | NO_LIMITS, "Kernels run one after another on {stream}"},
    {CAUSE_GRAPH_EDGE, MIXED | NO_LIMITS, "Kernels run one after another in a graph"},
    {CAUSE_SAME_STREAM, MIXED, "Kernels that leave room run one after another on {stream}"},
    {CAUSE_GRAPH_EDGE, MIXED, "Kernels that leave room run one after another in a graph"},
    {CAUSE_EVENT_WAIT, 0, "A wait on memory holds the stream of {waiter}", CURE_DROP_MEMORY_WAIT, DETAIL_MEMORY_WAIT},
    {CAUSE_EVENT_WAIT, 0, "{waiter} gets memory from the pool that is freed only after {blocker}", CURE_ROOMIER_POOL,
     DETAIL_POOL_REUSE},
    {CAUSE_EVENT_WAIT, NO_BLOCKER, "An event makes {waiter} wait for work that leaves no record"},
    {CAUSE_EVENT_WAIT, COMMUNICATES, NULL, CURE_SENDS_THE_RESULT},
    {CAUSE_EVENT_WAIT, BUS_COPY, NULL, CURE_NEEDS_THE_COPY},

    /* Queues and room. */
    {CAUSE_HARDWARE_QUEUE, 0, "A timed event after {blocker} holds the hardware queue of {waiter}", CURE_UNTIMED_EVENT,
     DETAIL_TIMED_EVENT},
    {ANY_ROOM, SMALL_WORK | COPY_WAITS, "A {waiter} needs SMs, and waits behind {blocker}", CURE_LAUNCH_FIRST},
    {CAUSE_RESOURCES, 0, "{waiter} needs a larger shared memory carveout than {blocker} has", CURE_CARVEOUT, DETAIL_CARVEOUT},
    {CAUSE_RESOURCES, 0, "The GPU already runs as many kernels as it can", CURE_FEWER_KERNELS, DETAIL_GRID_LIMIT},
    {CAUSE_RESOURCES, 0, "{waiter} is cooperative, and needs room for all its blocks", CURE_SMALLER_COOPERATIVE,
     DETAIL_COOPERATIVE},
    {CAUSE_RESOURCES, 0, "{blocker} leaves no group of SMs for a cluster of {waiter}", CURE_LAUNCH_FIRST, DETAIL_CLUSTER},
    {CAUSE_RESOURCES, SMALL_WORK, NULL, CURE_PRIORITY},
    {CAUSE_RESOURCES, PARTITION, NULL, CURE_PARTITION_FULL},
    {CAUSE_RESOURCES, LIBRARY, NULL, CURE_GPU_FULL},

    /* Findings that explain no late start. */
    {CAUSE_CONTENTION, LIBRARY, NULL, CURE_EXPECT_LITTLE},
    {CAUSE_CONTENTION, HAS_GRID, "{blocker} takes some SMs, so {waiter} needs an extra wave", CURE_FIT_GRID},
    {CAUSE_UNDERFILLED, 0, "The partition of {waiter} is full, while other SMs stay empty", CURE_REPARTITION, DETAIL_PARTITION},
    {CAUSE_UNDERFILLED, LIBRARY, NULL, CURE_LARGER_BATCH},
    {CAUSE_TAIL, LIBRARY, NULL, CURE_LARGER_BATCH},
};
// clang-format on

static Scope scope_of(const Trace *trace, const Finding *finding, Reach reach)
{
    const Op *waiter = trace_op(trace, finding->waiter), *blocker = trace_op(trace, finding->reason.blocker);
    Scope scope = {.gpu = finding->gpu + 1};
    if (reach == REACH_CALL && finding->culprit != NONE)
        scope.call = trace->calls.items[finding->culprit].name;
    if ((reach == REACH_KERNEL || reach == REACH_CHAIN) && !finding->is_mixed)
        scope.kernels[0] = op_signature(trace, waiter)->name;
    if (reach == REACH_CHAIN && blocker) {
        scope.kernels[1] = finding->is_mixed ? 0 : op_signature(trace, blocker)->name;
        scope.room = finding->is_mixed ? 1 + trace_is_shut_out(trace, finding->reason.blocker, finding->waiter) : 0;
    }
    scope.signature = reach == REACH_SIGNATURE ? waiter->signature + 1 : 0;
    if (reach == REACH_CONTEXT || reach == REACH_BLOCKER_CONTEXT)
        scope.context =
            trace->streams.items[(reach == REACH_CONTEXT || !blocker ? waiter : blocker)->stream].context + 1;
    if (reach == REACH_BLOCKER_CONTEXT && !blocker)
        scope.context = NONE;
    return scope;
}

Cure choice_cure(const Facts *facts, const Finding *finding, CureKind kind)
{
    const Trace *trace = facts->trace;
    const CureInfo *info = &cure_kinds[kind];
    Cure cure = {.kinds = {kind}, .basis = info->basis};
    bool is_native = !op_process(trace, trace_op(trace, finding->waiter))->framework;
    for (const CurePart *part = info->parts; part < info->parts + CURE_PARTS && part->is_used; part++) {
        Change change = {.kind = part->kind,
                         .value = part->value,
                         .stream = -1,
                         .scope = scope_of(trace, finding, part->reach),
                         .flow = info->basis == BASIS_PROVED ? facts->flow : NULL,
                         .least_gap = part->least_gap,
                         .is_by_stall = part->kind == CHANGE_DROP_GAP && finding->reason.cause == CAUSE_HOST_GAP &&
                                        facts->roles->stalls,
                         .stall = finding->stall,
                         .is_on_one_thread = part->least_gap || info->has_sure_part};
        change.scope.roles = part->roles;
        change.scope.other_roles = part->other_roles;
        change.scope.traits = part->traits;
        if (part->value == FROM_FINDING)
            change.value = part->kind != CHANGE_STREAMS                                 ? finding->values[cure.count]
                           : finding->is_mixed && (finding->mixes_shapes || !is_native) ? BRANCHES
                                                                                        : LANES;
        cure.changes[cure.count++] = change;
    }
    /* It takes the waits of its own role too, where that role's cure was no use. */
    if (kind == CURE_WAIT_LATER && finding->culprit != NONE)
        cure.changes[0].scope.other_roles &= ~(uint32_t)(facts->roles->of_call[finding->culprit] & WAIT_ROLES);
    /* Pricing takes this out again if nothing is pageable. */
    cure.pins = info->pins && (is_native || kind != CURE_READ_LESS) && facts->roles->has_pageable_copies;
    if (cure.pins)
        cure.changes[cure.count++] = (Change){
            .kind = CHANGE_PIN, .stream = -1, .scope = {.gpu = finding->gpu + 1, .roles = info->parts[0].roles}};
    return cure;
}

static bool cause_is_meant(unsigned meant, Cause cause)
{
    if (meant == ANY_CALL)
        return cause == CAUSE_HOST_SYNC || cause == CAUSE_IMPLICIT_SYNC || cause == CAUSE_SLOW_CALL;
    return meant == ANY_CAUSE || meant == cause || (meant == ANY_ROOM && causes[cause].gate == GATE_ROOM);
}

static bool fits(const Rule *rule, const Reason *reason, uint64_t circumstances)
{
    return cause_is_meant(rule->cause, (Cause)reason->cause) &&
           (circumstances & rule->circumstances) == rule->circumstances &&
           (rule->detail == DETAIL_NONE || rule->detail == reason->detail);
}

void choice_make(const Facts *facts, Finding *finding)
{
    static const Rule usual[CAUSE_COUNT] = {
#define CAUSE(id, name, meaning, gate, orders, title, cure) {CAUSE_##id, 0, title, cure},
#include "verdict/cause_list.h"
    };
    uint64_t circumstances = circumstances_find(facts, finding);
    CureKind kind = usual[finding->reason.cause].cure;
    finding->title_form = usual[finding->reason.cause].title;
    for (CureKind cure = CURE_COUNT; cure-- > 0;) {
        CureCase served = cure_kinds[cure].serves;
        Rule rule = {served.cause, served.circumstances, NULL, cure, served.detail};
        kind = served.cause && fits(&rule, &finding->reason, circumstances) ? cure : kind;
    }
    for (const Rule *rule = rules + COUNT_OF(rules); rule-- > rules;) {
        if (fits(rule, &finding->reason, circumstances)) {
            finding->title_form = rule->title ? rule->title : finding->title_form;
            kind = rule->cure ? rule->cure : kind;
        }
    }
    if (finding->stall) {
        finding->title_form = stall_advice(finding->stall).title;
        kind = stall_advice(finding->stall).cure;
    }
    if (finding->is_latent)
        finding->title_form = "{call} returns at once now, but would then hold the host";
    finding->cure = choice_cure(facts, finding, finding->is_latent ? CURE_WAIT_LATER : kind);
}

Change choice_limit(const Facts *facts, const Finding *finding, Change change)
{
    for (const Change *own = finding->cure.changes; own < finding->cure.changes + finding->cure.count; own++) {
        if (own->kind == change.kind) {
            change.scope = own->scope;
            change.flow = own->flow;
            change.least_gap = own->least_gap;
            change.is_by_stall = own->is_by_stall;
            change.stall = own->stall;
            change.is_on_one_thread = own->is_on_one_thread;
            return change;
        }
    }
    bool is_by_kernel = change.kind == CHANGE_DROP_WAIT ||
                        (change.kind >= CHANGE_PRIORITY && change.kind <= CHANGE_FASTER) ||
                        change.kind == CHANGE_LAUNCH_FIRST;
    bool is_by_call =
        change.kind == CHANGE_DROP_SYNC || change.kind == CHANGE_DROP_CALL || change.kind == CHANGE_STREAM_WAIT;
    change.scope = scope_of(facts->trace, finding,
                            change.kind == CHANGE_STREAMS ? REACH_CHAIN
                            : is_by_kernel                ? REACH_KERNEL
                            : is_by_call                  ? REACH_CALL
                                                          : REACH_ALL);
    return change;
}

CureKind choice_alternative(const Facts *facts, const Finding *finding)
{
    if (finding->cure.kinds[0] == CURE_COPY_STREAM && facts->roles->has_next_inputs)
        return CURE_UPLOAD_AHEAD;
    if (finding->reason.cause == CAUSE_LAUNCH_LATENCY && finding->cure.count)
        return finding->cure.kinds[0] == CURE_GRAPH ? CURE_MOVE_SHORT_WORK : CURE_GRAPH;
    return cure_kinds[finding->cure.kinds[0]].or_else;
}

Dialect choice_dialect(const Trace *trace, const Finding *finding)
{
    static const char *const frameworks[DIALECT_COUNT] = {"", "pytorch", "jax", "cupy"};
    const char *framework = trace_text(trace, op_process(trace, trace_op(trace, finding->waiter))->framework);
    for (Dialect dialect = DIALECT_PYTORCH; dialect < DIALECT_THRUST; dialect++)
        if (strcmp(framework, frameworks[dialect]) == 0)
            return dialect;
    bool is_thrust =
        finding->site != NONE && strstr(trace_text(trace, trace->sites.items[finding->site].via), "thrust::");
    return is_thrust ? DIALECT_THRUST : DIALECT_CUDA;
}
