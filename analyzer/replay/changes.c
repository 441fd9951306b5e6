#include "replay/changes.h"

#define SAME_WORK "A kernel of another shape does the same work in all; it may be bound by latency or by throughput."
#define INDEPENDENT \
    "The work that no longer waits is independent of what it waited for. If it shares data, that is a race."

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
const ChangeInfo change_kinds[CHANGE_COUNT] = {
    [CHANGE_STREAMS] = {"streams", "N", 1, MAX_SPREAD, "kernel", INDEPENDENT, true},
    [CHANGE_COPY_STREAMS] = {"copy-streams", .subject = "upload or download",
                             .assumption = "Each upload is independent of the kernels before it, and each download of "
                                           "those after it. If they share a buffer, that is a race."},
    [CHANGE_DROP_SYNC] = {"drop-sync", .subject = "call that waits",
                          .assumption = "The host needs nothing from the work that it no longer waits for, and what it "
                                        "launches next is independent of that or ordered by its stream."},
    [CHANGE_DROP_WAIT] = {"drop-wait", .subject = "event wait", .assumption = INDEPENDENT, .drops_order = true},
    [CHANGE_NON_BLOCKING] = {"non-blocking", .subject = "work on a blocking or default stream",
                             .assumption = INDEPENDENT, .drops_order = true},
    [CHANGE_FREE_ASYNC] =
        {"free-async", .subject = "cudaFree or cudaMalloc",
         .assumption =
             "The memory pool is warm, and work on other streams is independent of what the free waited for."},
    [CHANGE_PIN] = {"pin", .subject = "pageable copy",
                    .assumption = "Pinned copies run at the rate that this trace shows for them, or else at that of "
                                  "the PCIe link usual for this GPU."},
    [CHANGE_GRAPH] = {"graph", .subject = "launch",
                      .assumption = "All launches between two waits or long gaps form one graph that is already "
                                    "instantiated, and the host's work between them goes away."},
    [CHANGE_CONNECTIONS] = {"connections", "N", 1, 32, "kernel", "Streams get hardware queues in turn."},
    [CHANGE_PRIORITY] = {"priority", "P", -100, 100, "kernel",
                         "A higher priority takes effect as running blocks retire."},
    [CHANGE_REGISTERS] = {"registers", "N", 1, 255, "kernel of known shape",
                          SAME_WORK " Fewer registers cause no spills."},
    [CHANGE_SHARED] = {"shared", "BYTES", 0, 1 << 20, "kernel of known shape", SAME_WORK},
    [CHANGE_BLOCK] = {"block", "THREADS", 1, 1024, "kernel of known shape", SAME_WORK},
    [CHANGE_GRID] = {"grid", "BLOCKS", 1, INT32_MAX, "kernel of known shape", SAME_WORK},
    [CHANGE_FASTER] = {"faster", "FACTOR", 0.001, 1e6, "kernel", "The faster kernel keeps its shape."},
    [CHANGE_DROP_CALL] = {"drop-call", .subject = "slow call or host function",
                          .assumption = "The call is made elsewhere, at no cost to this run."},
    [CHANGE_DROP_GAP] = {"drop-gap", .subject = "gap of over 1 ms on the host",
                         .assumption =
                             "The host's work in the gaps moves to another thread, and no launch needs its result."},
    [CHANGE_PRELOAD] = {"preload", .subject = "launch that loaded code",
                        .assumption = "Code is loaded before the run."},
    [CHANGE_STREAM_WAIT] = {"stream-wait", .subject = "call that waits",
                            .assumption = "Only the stream that is used next needs what the host waited for."},
    [CHANGE_ASYNC_COPY] = {"async-copy", .subject = "blocking copy",
                           .assumption = "An upload is for the next kernel, and a download from the last. The host "
                                         "touches neither before its next wait."},
    [CHANGE_REUSE_MEMORY] = {"reuse-memory", .subject = "allocation or free",
                             .assumption = "Buffers are allocated before the run, and work on other streams is "
                                           "independent of what a free waited for."},
    [CHANGE_KEEP_POOL] = {"keep-pool", .subject = "pool that refills",
                          .assumption = "The memory pool keeps what is freed."},
    [CHANGE_PREFETCH] =
        {"prefetch", .subject = "kernel that faults on managed memory",
         .assumption =
             "The kernel's first time goes to page faults, and prefetching moves those pages five times as fast."},
    [CHANGE_BATCH_COPIES] = {"batch-copies", .subject = "run of small copies",
                             .assumption = "Each run of small copies can be laid out as one, at no cost."},
    [CHANGE_KEEP_ON_GPU] =
        {"keep-on-gpu", .subject = "round trip",
         .assumption = "The host leaves the data unchanged, or the GPU does that work in no time to speak of."},
    [CHANGE_THREAD_STREAMS] = {"thread-streams", .subject = "stream that threads share",
                               .assumption = "The threads' work is independent. If they share data, that is a race.",
                               .drops_order = true},
    [CHANGE_CHUNKS] = {"chunks", "N", 2, 1024, "upload or download",
                       "The data can be split into parts that the kernels work on one by one."},
    [CHANGE_LAUNCH_FIRST] = {"launch-first", .subject = "work that waits for room or a copy engine",
                             .assumption = "It is issued before the work that it waited behind."},
    [CHANGE_UNTIMED_EVENTS] = {"untimed-events", .subject = "timed event",
                               .assumption = "The events' times are not needed."},
    [CHANGE_SMS] = {"sms", "N", 1, MAX_SMS, "kernel in a green context",
                    "The other partitions need no more than the SMs that are left."},
    [CHANGE_ASIDE] = {"aside", .subject = "kernel outside a graph", .assumption = INDEPENDENT, .drops_order = true},
    [CHANGE_UPLOAD_ONCE] = {"upload-once", .subject = "upload that a data run shows to be repeated",
                            .assumption = "The bytes stay on the GPU, and the host does not change them."},
};

const char *change_assumption(const Change *change)
{
    return change->flow && change->kind != CHANGE_UPLOAD_ONCE
               ? "Every step touches memory as those of the data run did. Events keep the order of each conflict, and "
                 "of each unknown operation."
               : change_kinds[change->kind].assumption;
}
