/* Every cause. A new one is a row here, and a file that detects it.
 *
 * CAUSE(id, name, meaning, gate, whether it orders data, title, cure): one that the gates themselves tell. The title
 *     and the cure are those of its findings where findings/choice.c has nothing more particular.
 * LATE_CAUSE(the same, its Suspicion): is tried on a late start that no gate explains. See verdict/suspicion.h.
 * FOUND_CAUSE(the same, its Detector): explains no late start. See findings/detector.h.
 *
 * The file that includes this defines CAUSE first, and the other two if it needs their last part. */
#ifndef LATE_CAUSE
#define LATE_CAUSE(id, name, meaning, gate, orders, title, cure, own) \
    CAUSE(id, name, meaning, gate, orders, title, cure)
#endif
#ifndef FOUND_CAUSE
#define FOUND_CAUSE(id, name, meaning, gate, orders, title, cure, own) \
    CAUSE(id, name, meaning, gate, orders, title, cure)
#endif

// clang-format off
CAUSE(NONE, "none", "nothing held it", GATE_NONE, false,
    "Nothing held {waiter}", CURE_NOTHING)
CAUSE(LAUNCH_LATENCY, "launch_latency", "the host launches too slowly", GATE_HOST, false,
    "The host cannot launch as fast as kernels end", CURE_GRAPH)
CAUSE(HOST_GAP, "host_gap", "the host is busy elsewhere", GATE_HOST, false,
    "The host is busy elsewhere before it launches {waiter}", CURE_MOVE_HOST_WORK)
CAUSE(HOST_SYNC, "host_sync", "the host waits for the GPU", GATE_HOST, true,
    "{call} holds the host until {blocker} ends", CURE_WAIT_LATER)
CAUSE(IMPLICIT_SYNC, "implicit_sync", "a call waits for the GPU unasked", GATE_HOST, true,
    "{call} holds the host until {blocker} ends", CURE_CALL_LATER)
CAUSE(SLOW_CALL, "slow_call", "a CUDA call is slow", GATE_HOST, false,
    "{call} is slow, and delays {waiter}", CURE_CALL_ONCE)
CAUSE(LAUNCH_QUEUE_FULL, "launch_queue_full", "the launch queue is full", GATE_HOST, false,
    "A full launch queue holds the host before {waiter}", CURE_ISSUE_IN_TURN)
CAUSE(TRACER, "tracer", "recording holds the host", GATE_HOST, false,
    "Recording itself delays {waiter}", CURE_TRACER)
CAUSE(SAME_STREAM, "same_stream", "in line on one stream", GATE_ORDER, true,
    "{waiter} follows {blocker} on {stream}", CURE_MORE_STREAMS)
CAUSE(DEFAULT_STREAM, "default_stream", "held by the default stream", GATE_ORDER, true,
    "The default stream makes {waiter} wait for {blocker}", CURE_OWN_STREAM)
CAUSE(EVENT_WAIT, "event_wait", "waiting for an event", GATE_ORDER, true,
    "An event makes {waiter} wait for {blocker}", CURE_DROP_EVENT)
CAUSE(GRAPH_EDGE, "graph_edge", "in line in a graph", GATE_ORDER, true,
    "A graph edge makes {waiter} wait for {blocker}", CURE_MORE_BRANCHES)
CAUSE(HOST_FUNCTION, "host_function", "held by a host function", GATE_ORDER, true,
    "A host function holds the stream of {waiter}", CURE_MOVE_HOST_FUNCTION)
CAUSE(LAZY_LOADING, "lazy_loading", "code is being loaded", GATE_ORDER, false,
    "Loading code on first use makes {waiter} wait for {blocker}", CURE_PRELOAD)
CAUSE(HARDWARE_QUEUE, "hardware_queue", "in line in a hardware queue", GATE_QUEUE, false,
    "{waiter} shares a hardware queue with {blocker}, which waits", CURE_CONNECTIONS)
CAUSE(COPY_ENGINE, "copy_engine", "in line for a copy engine", GATE_QUEUE, false,
    "One {waiter} queues behind another stream's {blocker}", CURE_BUS_FULL)
LATE_CAUSE(TIME_SLICE, "time_slice", "another context has the GPU", GATE_QUEUE, false,
    "Contexts take turns on the GPU, and only seem to overlap", CURE_ONE_PROCESS, time_slice_suspicion)
CAUSE(RESOURCES, "resources", "no room on the GPU", GATE_ROOM, false,
    "{blocker} leaves no room for {waiter} ({detail})", CURE_GPU_FULL)
CAUSE(HEAD_OF_LINE, "head_of_line", "behind another kernel's blocks", GATE_ROOM, false,
    "{waiter} would fit, but is behind the waiting blocks of {blocker}", CURE_PRIORITY)
CAUSE(UNEXPLAINED, "unexplained", "the trace does not show why", GATE_NONE, false,
    "{waiter} starts late, and the trace does not show why", CURE_UNEXPLAINED)

/* For the ledger only. */
CAUSE(CONCURRENT, "concurrent", "kernels run together", GATE_NONE, false,
    "", CURE_NOTHING)
CAUSE(NO_MORE_WORK, "no_more_work", "nothing is left to start", GATE_NONE, false,
    "", CURE_NOTHING)

/* For findings only. */
FOUND_CAUSE(CONTENTION, "contention", "kernels slow each other", GATE_NONE, false,
    "{waiter} runs slower beside {blocker}", CURE_EXPECT_LITTLE, contention_detector)
FOUND_CAUSE(UNDERFILLED, "underfilled", "too few blocks for the GPU", GATE_NONE, false,
    "{waiter} leaves most SMs empty", CURE_MORE_BLOCKS, empty_sms_detector)
FOUND_CAUSE(TAIL, "tail", "a thin last wave", GATE_NONE, false,
    "The last wave of {waiter} leaves most SMs empty", CURE_WHOLE_WAVES, empty_sms_detector)
FOUND_CAUSE(PAGE_FAULTS, "page_faults", "managed memory is being moved", GATE_NONE, false,
    "{waiter} waits for page migrations of managed memory", CURE_PREFETCH, page_faults_detector)
// clang-format on

#undef CAUSE
#undef LATE_CAUSE
#undef FOUND_CAUSE
