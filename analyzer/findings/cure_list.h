/* Every cure. A new one is a row here: CURE(its id, then the members of its CureInfo). `.serves` says which findings
 * get it. The file that includes this defines CURE first. */

// clang-format off
/* No cure, or one that cannot be replayed. */
CURE(NOTHING, .advice = {""})
CURE(GPU_FULL, .advice = {
    "none: the GPU is full, and more streams will not help. {inside}."})
CURE(PARTITION_FULL, .advice = {
    "none within it: the green context's partition is full, and more streams will not help."})
CURE(BUS_FULL, .advice = {
    "none but copying less: the bus is full, and more streams or priorities do nothing for copies."})
CURE(BLOCKER_FILLS, .advice = {"none: {blocker} leaves no room, so {waiter} would wait anyway."})
CURE(RIVALS, .advice = {
    "none: by the counters, these kernels would compete for {rivalry}, and win nothing side by side."})
CURE(ALREADY_EARLY, .advice = {
    "none: these kernels declare a chain, and each already starts before the last has ended."})
CURE(TRACER, .advice = {"nothing: this time is not there when the program runs untraced."})
CURE(UNEXPLAINED, .advice = {
    "none that the trace supports. If another process uses this GPU, record it too and report both traces "
    "together."},
    .serves = {CAUSE_IMPLICIT_SYNC, ISSUES_WORK})
CURE(OPTIX, .advice = {
    "none that the trace supports. OptiX documents that launches from one pipeline may not overlap, so a pipeline "
    "for each stream is worth a try."},
    .serves = {CAUSE_UNEXPLAINED, OPTIX})
CURE(RECORD_WITH_US, .advice = {"none that the trace supports. ccshim run records more."},
    .serves = {CAUSE_UNEXPLAINED, 0, DETAIL_SOURCE_LACKS})
CURE(RECORD_AGAIN, .advice = {"record again, and let the program finish."},
    .serves = {CAUSE_UNEXPLAINED, 0, DETAIL_RECORDS_LOST})
CURE(WORK_MISSING, .advice = {
    "none that the trace supports. Kernels and graphs that are launched from the device leave no record."})
CURE(COMMUNICATION, .advice = {
    "keep the wait: the data is needed. Start the communication earlier, or put other work between its start and "
    "the wait. A long one may be waiting for a slower peer: report all ranks' traces together."})
CURE(CALL_EARLIER, {"launch_order"}, {"issue that call earlier, on another stream."})
CURE(ONE_PROCESS, {"share_gpu"}, {
    "use streams of one process, or run the processes under MPS or on MIG instances."})
CURE(FEWER_KERNELS, {"more_blocks"}, {
    "merge small launches into fewer kernels of more blocks. More streams will not help."})
CURE(LARGER_BLOCKS, .advice = {
    "more streams will not help. Larger blocks in {blocker} would use the warps that stay free."},
    .serves = {CAUSE_RESOURCES, OUT_OF_SLOTS})
CURE(SMALLER_FOOTPRINT, .advice = {
    "more streams will not help. They share an SM only if {blocker} takes less ({detail}), which may slow it; "
    "`ccshim plan` tries other shapes."},
    .serves = {CAUSE_RESOURCES, OUT_OF_STORAGE})
CURE(EXPECT_LITTLE, .advice = {
    "expect little from this overlap: they compete{contest}."})
CURE(LARGER_BATCH, .advice = {
    "none at this size, since a library chooses the grid. A larger batch would cost it little more time."})
CURE(BATCH_LAUNCHES, {"more_blocks"}, {
    "if streams cannot be used, split its work into more blocks, or batch several inputs into one launch."})
CURE(SLOW_LAUNCH, .advice = {
    "none that the trace supports. Look for a busy CPU, or for a call on another thread that holds the driver."},
    .serves = {CAUSE_SLOW_CALL, ISSUES_WORK})
CURE(NEEDS_THE_COPY, .advice = {"none: {waiter} probably needs what it waits for. Start the copy earlier if you can."})
CURE(SENDS_THE_RESULT, .advice = {"none: communication waits for the work whose results it sends."})
CURE(ROOMIER_POOL, {"reuse_memory"}, {
    "give the pool more room or each stream a pool, or turn off cudaMemPoolReuseAllowInternalDependencies."})
CURE(PINNING_SUFFICES, .advice = {"none of its own: once the host memory is pinned, it adds little."})
CURE(FEW_LAUNCHES, .advice = {"none for so few launches. Where many are late, a CUDA graph helps."})
CURE(FAULTING_HOST, .advice = {
    "none of its own: the host is probably writing the managed memory that {waiter} then reads."})
CURE(IN_THE_PAIR, .advice = {"none of its own: it is part of a better finding's change."})
CURE(HIDDEN_BY_WAITING_LATER, .advice = {
    "none of its own: once the host no longer waits for the GPU, this work runs beside the kernels."})
CURE(DATA_ORDERS, .advice = {"none: {conflict}."})
CURE(NO_SCHEDULE_WINS, .advice = {"none: with the order that the data needs, more streams win nothing."})
CURE(OTHER_BYTES, .advice = {"none: by the data run, other bytes go up than came down."})

CURE(WAIT_LATER, {"wait_later"}, {
    "drop this {call}: queue the next work first, and wait only where the host reads a result.",
    "remove the synchronize() from the loop: PyTorch waits by itself where the host needs a result.",
    "drop block_until_ready() from the loop: JAX waits by itself where the host needs a result.",
    "remove the synchronize() from the loop: CuPy waits by itself where the host needs a result.",
    "use thrust::cuda::par_nosync.on(stream), and wait only where the host reads a result."},
    {PART(CHANGE_DROP_SYNC, .reach = REACH_CALL, .other_roles = WAIT_ROLES | NOT_CLOSING)},
    "the host waited later", BASIS_DECLARED, STREAMS_ARE_INDEPENDENT, true)
CURE(READ_LESS, {"wait_later"}, {
    "copy with cudaMemcpyAsync, launch on, and wait only where the host reads the result. Check a running value "
    "every so many turns.",
    "call .item(), .cpu(), print and `if tensor` less often: keep sums and conditions on the GPU, with "
    "torch.where in place of masks that change a shape.",
    "keep results on the device, and call float() or numpy.asarray less often.",
    "call float(), .get() and `if array` less often, for instance every tenth iteration."},
    {PART(CHANGE_DROP_SYNC, .roles = ROLE_READ_BACK, .other_roles = NOT_CLOSING)},
    "results were read back later", BASIS_DECLARED, STREAMS_ARE_INDEPENDENT, true, true)
CURE(OVERLAP_STEPS, {"wait_later"}, {
    "launch the next step before this wait, and wait for an event where the results are read.",
    "drop this wait from the loop, or make it one step later."},
    {PART(CHANGE_DROP_SYNC, .roles = ROLE_CLOSES_STEP)}, "steps overlapped", BASIS_GUESSED,
    "Can a step start before the host has the last one's results? See what the code does after this wait.", true)
CURE(UNBLOCK_LAUNCHES, {"wait_later"}, {"unset CUDA_LAUNCH_BLOCKING."},
    {PART(CHANGE_DROP_SYNC, .other_roles = NOT_CLOSING, .reach = REACH_CALL)},
    "launches did not block", BASIS_DECLARED, STREAMS_ARE_INDEPENDENT, true)
CURE(STACK_AT_START, {"call_once"}, {
    "call cudaDeviceSetLimit(cudaLimitStackSize, ...) at start-up, or shrink the kernel's local arrays."},
    {PART(CHANGE_DROP_SYNC, .reach = REACH_CALL)},
    "local memory were reserved at start-up", BASIS_DECLARED, STREAMS_ARE_INDEPENDENT, true)
CURE(CALL_LATER, {"call_once"}, {"make this call once, at start-up, or after the launch of {waiter}."},
    {PART(CHANGE_DROP_CALL, .reach = REACH_CALL)},
    "{call} were called only at start-up", BASIS_DECLARED, STREAMS_ARE_INDEPENDENT, true)
CURE(STREAM_WAIT, {"stream_wait"}, {
    "let the next stream wait, and not the host: cudaEventRecord after {blocker}, then cudaStreamWaitEvent before "
    "{waiter}.",
    "let the next stream wait, and not the host: next_stream.wait_stream(this_stream).",
    [DIALECT_CUPY] = "let the next stream wait, and not the host: next_stream.wait_event(this_stream.record())."},
    {PART(CHANGE_STREAM_WAIT, .roles = ROLE_HANDS_OVER)}, "streams waited in place of the host", BASIS_DECLARED,
    "no other stream relies on these waits", true, .or_else = CURE_WAIT_LATER,
    .serves = {CAUSE_HOST_SYNC, ROLE(HANDS_OVER)})
CURE(PIN, {"pin_memory"}, {
    "take the host buffer from cudaMallocHost, once, and wait for the stream before the host touches it.",
    "copy to and from tensors made once with pin_memory=True, with non_blocking=True.",
    [DIALECT_CUPY] = "make the host arrays once, with cupyx.empty_pinned."},
    {PART(CHANGE_PIN)}, "host memory were pinned", BASIS_DECLARED, STREAMS_ARE_INDEPENDENT, true)
CURE(PIN_UPLOADS, {"async_copy", "wait_later"}, {
    "drop the wait after the upload: its stream keeps the order. Wait only before the host rewrites the buffer.",
    "upload with non_blocking=True, and leave the source unchanged until the copy has ended. Make a constant "
    "once, outside the loop."},
    {PART(CHANGE_DROP_SYNC, .roles = ROLE_UPLOAD, .other_roles = NOT_CLOSING)},
    "uploads did not hold the host", BASIS_DECLARED, STREAMS_ARE_INDEPENDENT, true, true)
CURE(ASYNC_COPY, {"async_copy"}, {
    "use cudaMemcpyAsync in the stream of the kernel that needs the data, and wait for that stream before the host "
    "touches the buffer."},
    {PART(CHANGE_ASYNC_COPY)}, "copies were asynchronous", BASIS_DECLARED, STREAMS_ARE_INDEPENDENT, true, true)
CURE(READ_LATER, {"async_copy", "wait_later"}, {
    "use cudaMemcpyAsync in the stream of the kernel that makes the data, launch on, and wait only where the host "
    "reads the results. A wait straight after the copy wins nothing."},
    {PART(CHANGE_ASYNC_COPY)}, "copies were asynchronous", BASIS_DECLARED, STREAMS_ARE_INDEPENDENT, true, true)
CURE(REUSE_DEVICE_MEMORY, {"reuse_memory"}, {
    "allocate the buffer once and keep it, or use cudaMallocAsync and cudaFreeAsync with a pool that keeps its "
    "memory.",
    "drop torch.cuda.empty_cache() from the loop. If memory is short, or shapes grow, set "
    "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
    [DIALECT_CUPY] = "leave CuPy's memory pool on, and do not call free_all_blocks() in the loop.",
    "use thrust::cuda::par_nosync(allocator).on(stream), with an allocator that pools or calls cudaMallocAsync."},
    {PART(CHANGE_REUSE_MEMORY, .traits = DEVICE_CALLS)},
    "buffers were reused", BASIS_DECLARED, STREAMS_ARE_INDEPENDENT, true)
CURE(REUSE_PINNED_MEMORY, {"reuse_memory"}, {
    "pin one buffer at start-up, and reuse it.",
    "make the pinned tensor once, and copy_() into it."},
    {PART(CHANGE_REUSE_MEMORY, .traits = PINNED_CALLS)},
    "pinned buffers were reused", BASIS_DECLARED, STREAMS_ARE_INDEPENDENT, true)
CURE(POOL_THRESHOLD, {"pool_threshold"}, {
    "at start-up, set cudaMemPoolAttrReleaseThreshold to UINT64_MAX with cudaMemPoolSetAttribute."},
    {PART(CHANGE_KEEP_POOL)}, "the pool kept its memory")
CURE(PREFETCH, {"prefetch"}, {
    "call cudaMemPrefetchAsync on the managed memory that the host has touched, before {waiter}; and back to the "
    "host before it touches that again."},
    {PART(CHANGE_PREFETCH)}, "managed memory were prefetched")
CURE(BATCH_COPIES, {"batch_copies"}, {
    "lay the pieces out in one buffer and copy that once, or pass them all to cudaMemcpyBatchAsync.",
    "join the tensors with torch.stack or torch.cat, and move that once.",
    "join the arrays, and move that once.", "join the arrays, and move that once."},
    {PART(CHANGE_BATCH_COPIES)}, "the small copies were one")
CURE(KEEP_ON_GPU, {"keep_on_gpu"}, {
    "leave the data on the GPU: drop both copies, and do in a kernel whatever the host does between them.",
    "leave the tensor on the GPU: drop .cpu() or .numpy() and the .to() after it, and use torch's operators."},
    {PART(CHANGE_KEEP_ON_GPU, .other_roles = ROLE_MAY_BE_NEW_DATA)}, "the data stayed on the GPU", BASIS_DECLARED,
    "the host only passes it on")
CURE(MAY_KEEP_ON_GPU, {"keep_on_gpu"}, {
    "leave the data on the GPU, and drop both copies."},
    {PART(CHANGE_KEEP_ON_GPU)}, "the data stayed on the GPU", BASIS_GUESSED,
    "Does the host upload what it has just downloaded? See where the upload's buffer is filled.")
CURE(DROP_ROUND_TRIP, {"keep_on_gpu"}, {
    "drop the upload, whose bytes are still on the GPU, and the download unless the host reads it."},
    {PART(CHANGE_KEEP_ON_GPU)}, "the data stayed on the GPU", BASIS_DECLARED, "the host does not read it")
CURE(UPLOAD_ONCE, {"keep_on_gpu"}, {
    "upload it once, before the loop, and keep it on the GPU."},
    {PART(CHANGE_UPLOAD_ONCE)}, "what the GPU already has were not uploaded again", BASIS_PROVED)
CURE(GRAPH, {"graph"}, {
    "capture the launches that repeat with cudaStreamBeginCapture, and replay them with cudaGraphLaunch.",
    "replay the step with torch.cuda.graph or torch.compile(mode=\"reduce-overhead\"); both need fixed shapes.",
    "put more under one jax.jit, loops too with jax.lax.scan.",
    "replay the step as a graph with Stream.begin_capture, or merge element-wise steps with cupy.fuse."},
    {PART(CHANGE_GRAPH)}, "its launches were a CUDA graph")
CURE(GRAPHS_BETWEEN_WAITS, {"graph"}, {
    "capture each such stretch once, and replay it with cudaGraphLaunch.",
    "replay each with torch.cuda.graph, or try torch.compile(mode=\"reduce-overhead\")."},
    {PART(CHANGE_GRAPH)}, "its launches were CUDA graphs", BASIS_GUESSED,
    "A graph cannot hold the step's waits. Are the launches between them the same each time? See whether they "
    "depend on what is read back.")
CURE(MORE_STREAMS, {"more_streams"}, {
    "spread them over {value} non-blocking streams.",
    "run independent branches on {value} torch.cuda.Streams, or batch them into one operator.",
    "use jax.vmap over the independent inputs.",
    "spread them over {value} cupy.cuda.Streams."},
    {PART(CHANGE_STREAMS, FROM_FINDING, REACH_CHAIN)}, "they ran on {value} streams", BASIS_GUESSED,
    "Is {waiter} independent of the kernel before it? See whether either writes what the other uses.", true)
CURE(PARTNER, {"more_streams"}, {
    "launch {guest} first, on a non-blocking stream of its own. {partners}",
    "run {guest} first, on a torch.cuda.Stream of its own. {partners}",
    [DIALECT_CUPY] = "run {guest} first, on a cupy.cuda.Stream of its own. {partners}"},
    {PART(CHANGE_ASIDE)}, "{guest} ran beside {host}", BASIS_GUESSED,
    "Is {guest} independent of the kernels around it? See whether either writes what the other uses.", true)
CURE(OWN_PARTNER, {"more_streams"}, {
    "spread them over {value} non-blocking streams. {partners}",
    "spread them over {value} torch.cuda.Streams. {partners}",
    [DIALECT_CUPY] = "spread them over {value} cupy.cuda.Streams. {partners}"},
    {PART(CHANGE_STREAMS, FROM_FINDING)}, "{guest} ran on {value} streams", BASIS_GUESSED,
    "Are the launches of {guest} independent of each other? See whether one writes what the next uses.", true)
CURE(MORE_BRANCHES, {"more_streams"}, {
    "capture them as {value} branches, on streams forked and joined by events.",
    "capture independent branches on {value} torch.cuda.Streams, forked and joined with wait_stream.",
    "use jax.vmap over the independent inputs."},
    {PART(CHANGE_STREAMS, FROM_FINDING, REACH_CHAIN)}, "the graph had {value} branches", BASIS_GUESSED,
    "Is {waiter} independent of the kernel before it? See whether either writes what the other uses.", true)
CURE(SCHEDULE, {"more_streams"}, {
    "run the independent work on {value} streams. `ccshim whatif --streams {value}` with both files prints which "
    "lines go where, and the events between them."},
    {PART(CHANGE_STREAMS, LEAST_STREAMS)}, "independent work ran on {value} streams", BASIS_PROVED)
CURE(THREAD_STREAMS, {"more_streams"}, {
    "give each thread a non-blocking stream of its own, or compile with --default-stream per-thread.",
    "in each thread, work inside `with torch.cuda.stream(torch.cuda.Stream())`.",
    [DIALECT_CUPY] = "in each thread, work inside `with cupy.cuda.Stream(non_blocking=True)`."},
    {PART(CHANGE_THREAD_STREAMS)}, "each thread had its own stream", BASIS_DECLARED,
    "the threads' work is independent", true)
CURE(DROP_EVENT, {"wait_later"}, {
    "record the event straight after the work that {waiter} needs, and wait for it as late as possible.",
    "record an event straight after the work that {waiter} needs, and use wait_event in place of wait_stream."},
    {PART(CHANGE_DROP_WAIT, .reach = REACH_KERNEL)}, "the event came earlier", BASIS_GUESSED,
    "Can {waiter} do without the results of {blocker}? See what it reads.", true)
CURE(MOVE_EVENT, {"wait_later"}, {
    "wait only where the data needs it, for an event recorded straight after the work that it needs; and before the "
    "host reads the other stream's results."},
    {PART(CHANGE_DROP_WAIT, .reach = REACH_KERNEL)}, "{waiter} did not wait for {blocker}", BASIS_PROVED)
CURE(DROP_MEMORY_WAIT, {"wait_later"}, {
    "write the value as soon as the data is ready, or queue the wait later."},
    {PART(CHANGE_DROP_WAIT, .reach = REACH_KERNEL)}, "the value were written earlier", BASIS_GUESSED,
    "Is the data for {waiter} ready sooner? See what it reads.", true)
CURE(CONNECTIONS, {"launch_order"}, {
    "issue to the streams in turn, or set CUDA_DEVICE_MAX_CONNECTIONS=32 before the program starts."},
    {PART(CHANGE_CONNECTIONS, MOST_CONNECTIONS)}, "streams did not share hardware queues")
CURE(ONE_CONNECTION, {"launch_order"}, {
    "launch {waiter} earlier. CUDA_DEVICE_MAX_CONNECTIONS=1 is often set on purpose, to keep launches in order; if "
    "not here, unset it."},
    {PART(CHANGE_CONNECTIONS, MOST_CONNECTIONS)}, "{waiter} were launched earlier",
    .serves = {CAUSE_HARDWARE_QUEUE, ONE_QUEUE})
CURE(UNTIMED_EVENT, {"untimed_event"}, {
    "create the event with cudaEventDisableTiming, or record it after the other streams' launches.",
    "create the event with enable_timing=False, or record it after the other streams' launches."},
    {PART(CHANGE_UNTIMED_EVENTS)}, "the event were not timed")
CURE(COPY_STREAM, {"copy_stream"}, {
    "copy on a stream of its own, into a second buffer, while the kernels work on the first; join the two with "
    "events.",
    "copy the next batch on a second torch.cuda.Stream with non_blocking=True, and wait_stream before its use."},
    {PART(CHANGE_COPY_STREAMS), PART(CHANGE_ASYNC_COPY),
     PART(CHANGE_DROP_SYNC, .roles = ROLE_UPLOAD, .other_roles = NOT_CLOSING)},
    "copies had their own stream and a second buffer", .pins = true, .or_else = CURE_CHUNKS)
CURE(UPLOAD_AHEAD, {"copy_stream"}, {
    "upload the next step's input during this one: on a stream of its own, into a second buffer, with an event "
    "before its use.",
    "start the next batch's upload before this one's work, on a second torch.cuda.Stream with non_blocking=True, "
    "and wait_stream before its use."},
    {PART(CHANGE_COPY_STREAMS, A_STEP_AHEAD), PART(CHANGE_ASYNC_COPY),
     PART(CHANGE_DROP_SYNC, .roles = ROLE_UPLOAD, .other_roles = NOT_CLOSING)},
    "each input were uploaded a step ahead", BASIS_DECLARED, "no input depends on the step before",
    .pins = true)
CURE(CHUNKS, {"copy_stream", "more_streams"}, {
    "split the data into 4 parts, and give each a stream for its upload, kernels and download.",
    "split the batch into 4 parts, and give each a torch.cuda.Stream for its copies and operators."},
    {PART(CHANGE_CHUNKS, CHUNKS), PART(CHANGE_ASYNC_COPY)}, "the data came in parts", BASIS_GUESSED,
    "Can the kernels work on one part of the data at a time? See which elements each block reads.", .pins = true)
CURE(OWN_STREAM, {"own_stream"}, {
    "pass a stream to every launch, copy, set and event, or create the streams with cudaStreamNonBlocking."},
    {PART(CHANGE_NON_BLOCKING)}, "nothing used the default stream", BASIS_DECLARED, STREAMS_ARE_INDEPENDENT, true)
CURE(PRIORITY, {"priority", "launch_order"}, {
    "launch {waiter} first, or give its stream a higher priority with cudaStreamCreateWithPriority.",
    "launch {waiter} first, or on a torch.cuda.Stream(priority=-1)."},
    {PART(CHANGE_PRIORITY, HIGH_PRIORITY, REACH_KERNEL)}, "{waiter} went first", .or_else = CURE_LAUNCH_FIRST)
CURE(COPY_FIRST, {"launch_order"}, {
    "issue the small copy first, or split the large one. More streams or priorities do nothing for copies."},
    {PART(CHANGE_LAUNCH_FIRST, .reach = REACH_SIGNATURE)}, "the small copy went first",
    .serves = {CAUSE_COPY_ENGINE, SMALL_WORK})
CURE(UPLOADS_FIRST, {"launch_order"}, {
    "this GPU has one copy engine, which keeps the order of issue: issue all uploads, then the kernels, then the "
    "downloads. Beyond that, only copying less helps."},
    {PART(CHANGE_LAUNCH_FIRST)}, "uploads were issued before downloads",
    .serves = {CAUSE_COPY_ENGINE, ONE_QUEUE})
CURE(CARVEOUT, {"launch_order"}, {
    "launch {waiter} first, or give both the same cudaFuncAttributePreferredSharedMemoryCarveout."},
    {PART(CHANGE_LAUNCH_FIRST, .reach = REACH_KERNEL)}, "{waiter} went first")
CURE(LAUNCH_FIRST, {"launch_order"}, {"issue {waiter} before {blocker}."},
    {PART(CHANGE_LAUNCH_FIRST, .reach = REACH_KERNEL)}, "{waiter} went first")
CURE(ISSUE_IN_TURN, {"launch_order"}, {
    "issue to the streams in turn instead of one after another, or launch fewer, larger kernels."},
    {PART(CHANGE_LAUNCH_FIRST, .reach = REACH_CALL)}, "the streams were fed in turn")
CURE(FIT_GRID, {"fewer_blocks"}, {
    "launch {waiter} with {value} blocks, which fit beside {blocker}, and let each loop over its share."},
    {PART(CHANGE_GRID, FROM_FINDING, REACH_SIGNATURE), PART(CHANGE_FASTER, FROM_FINDING, REACH_SIGNATURE)},
    "{waiter} had {value} blocks")
CURE(SMALLER_COOPERATIVE, {"fewer_blocks"}, {"give it a smaller grid, so that it fits beside {blocker}."},
    {PART(CHANGE_LAUNCH_FIRST, .reach = REACH_KERNEL)}, "{waiter} had a smaller grid", BASIS_GUESSED,
    "Can {waiter} do its work in fewer blocks? See how a block finds its share.")
CURE(WHOLE_WAVES, {"fewer_blocks"}, {
    "launch it with {value} blocks, a whole number of waves, and a grid-stride loop."},
    {PART(CHANGE_GRID, FROM_FINDING, REACH_SIGNATURE)}, "{waiter} had {value} blocks", BASIS_GUESSED,
    "Can the work of {waiter} be dealt out evenly over fewer blocks? See how a block finds its share.")
CURE(MORE_BLOCKS, {"more_blocks"}, {
    "split its work into {value} blocks or more, or batch several inputs into one launch."},
    {PART(CHANGE_GRID, FROM_FINDING, REACH_SIGNATURE)}, "{waiter} had {value} blocks", BASIS_GUESSED,
    "Can the work of {waiter} be split further? See whether its threads loop over independent items.")
CURE(REPARTITION, {"repartition"}, {
    "ask cuDevSmResourceSplitByCount for {value} SMs for the green context of {waiter}."},
    {PART(CHANGE_SMS, FROM_FINDING, REACH_CONTEXT), PART(CHANGE_SMS, FROM_FINDING, REACH_BLOCKER_CONTEXT)},
    "the partition of {waiter} had {value} SMs")
CURE(PRELOAD, {"preload"}, {
    "load the code at start-up: launch each kernel once there, or set CUDA_MODULE_LOADING=EAGER.",
    "run each shape once at start-up, or pad to a few shapes, so that nothing is loaded or compiled later."},
    {PART(CHANGE_PRELOAD)}, "code were loaded at start-up")
CURE(CALL_ONCE, {"call_once"}, {"make this call once, at start-up, and keep its result."},
    {PART(CHANGE_DROP_CALL, .reach = REACH_CALL)}, "{call} were called only at start-up")
CURE(BUILD_GRAPH_ONCE, {"call_once"}, {
    "capture and instantiate the graph once, and launch it again. Where arguments change, use cudaGraphExecUpdate.",
    "capture the graph once, copy new inputs into its tensors, and replay() it."},
    {PART(CHANGE_DROP_CALL, .roles = ROLE_BUILDS_GRAPH)}, "the graph were built once")
CURE(KEEP_CODE, {"call_once"}, {
    "make the plan, handle or module that owns this code once, at start-up, and keep it."},
    {PART(CHANGE_DROP_CALL, .traits = CALL_LOADS_CODE | CALL_UNLOADS_CODE)}, "code were loaded only once")
CURE(MOVE_HOST_WORK, {"move_host_work"}, {
    "launch first and do the host's work while the GPU runs, or move that work to another thread.",
    "launch first and do the host's work while the GPU runs, or move that work off this thread.",
    "if that is input, prefetch it with jax.device_put; if it is compilation, keep shapes fixed."},
    MOVES("the host's own work were done elsewhere"))
CURE(VECTORISE_PYTHON, {"move_host_work"}, {
    "do that work with array operations, or ahead in another process: a thread would share the GIL."},
    MOVES("the Python code{in} were off this thread"))
CURE(MOVE_NATIVE_WORK, {"move_host_work"}, {
    "do that work ahead on other threads, or on the GPU, or after the launches."},
    MOVES("the host's work{in} were off this thread"))
CURE(COLLECT_LESS, {"move_host_work"}, {
    "call gc.freeze() once set-up is done, so that a collection skips what is already there; or gc.disable(), and "
    "collect seldom."},
    {PART(CHANGE_DROP_GAP)}, "Python did not collect garbage")
CURE(FREE_THE_GIL, {"move_host_work"}, {
    "move that thread's Python work to another process, or into a library that releases the GIL."},
    {PART(CHANGE_DROP_GAP)}, "no other thread held the GIL")
CURE(FEED_THE_QUEUE, {"move_host_work"}, {
    "let what it waits for start earlier or go faster: a deeper queue, more producers, or a lock held less long."},
    {PART(CHANGE_DROP_GAP)}, "the host did not have to wait{in}", BASIS_DECLARED, "what it waits for can be ready in time")
CURE(READ_AHEAD, {"move_host_work"}, {"read ahead, or write behind, on another thread."},
    MOVES("the host did not wait for input or output{in}"))
CURE(SLEEP_LESS, {"move_host_work"}, {
    "remove the sleep. If it polls for something, wait on an event or a queue instead."},
    {PART(CHANGE_DROP_GAP)}, "the host did not sleep{in}", BASIS_DECLARED, "the sleep waits for nothing")
CURE(KEEP_PAGES, {"reuse_memory", "move_host_work"}, {
    "make that host buffer once and reuse it. If it maps a file, read the file ahead."},
    {PART(CHANGE_DROP_GAP)}, "the host touched no fresh pages{in}", BASIS_DECLARED, "the faults are all of its time")
CURE(MORE_CORES, {"move_host_work"}, {
    "give the job more cores or a larger CPU quota, or run fewer threads beside it; check its affinity."},
    {PART(CHANGE_DROP_GAP)}, "the launching thread had a core")
CURE(MORE_WORKERS, {"move_host_work"}, {
    "raise the DataLoader's num_workers, with persistent_workers=True; or make each item cheaper to load."},
    {PART(CHANGE_DROP_GAP)}, "the DataLoader kept up")
CURE(LOG_LESS, {"move_host_work"}, {
    "log less or less often, or hand the records to another thread, as logging.handlers.QueueHandler does."},
    MOVES("logging were off this thread"))
CURE(FEWER_PLANS, {"preload", "move_host_work"}, {
    "pad inputs to a few shapes and keep each plan: cuDNN plans anew for every new one.",
    "pad inputs to a few shapes: cuDNN plans anew for every new one. For attention, "
    "torch.backends.cuda.enable_cudnn_sdp(False) avoids that."},
    {PART(CHANGE_DROP_GAP)}, "cuDNN planned only at start-up")
CURE(COMPILE_ONCE, {"preload", "move_host_work"}, {
    "keep shapes and constants fixed, or pad to a few, so that all is compiled at start-up.",
    "keep shapes fixed, or compile with dynamic=True. TORCH_LOGS=recompiles shows what changed."},
    {PART(CHANGE_DROP_GAP)}, "code were compiled only at start-up")
CURE(SAVE_ASIDE, {"move_host_work"}, {
    "save less often, or copy the state to the host and write it on another thread."},
    MOVES("checkpoints were written off this thread"))
CURE(IMPORT_FIRST, {"call_once"}, {"import that module at start-up."},
    {PART(CHANGE_DROP_GAP)}, "modules were imported at start-up")
CURE(MOVE_SHORT_WORK, {"move_host_work"}, {
    "launch first and do the host's work while the GPU runs, or move that work to another thread."},
    {PART(CHANGE_DROP_GAP, .least_gap = SHORT_WORK)}, "the work between launches were done elsewhere")
CURE(MOVE_HOST_FUNCTION, {"move_host_work"}, {
    "let the host function only wake a thread that does its work, or queue it on another stream behind an event."},
    {PART(CHANGE_DROP_CALL, .reach = REACH_CALL)}, "the host function did not hold the stream", BASIS_DECLARED,
    "{waiter} does not need its work")
// clang-format on

#undef CURE
