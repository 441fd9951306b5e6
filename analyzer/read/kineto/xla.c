#include "read/kineto/xla.h"

#include "base/sort.h"

#include <ctype.h>
#include <fnmatch.h>

static const Tracer xla_tracer = {
    .native = {1500, 500, 0.15, 900}, /* not measured: both as for PyTorch */
    .in_framework = {2000, 500, 0.3, 20000},
    .starts_in_mid_run = true,
    .lacks_waits = true,
    .marks_only_ranges = true,
    .how_to_get_gpu_work = "JAX or TensorFlow found no GPU or no CUPTI, as the program's log should say",
    .lacks = "This trace lacks the waits between streams and the edges of graphs, so those are inferred or "
             "unexplained. ccshim run records them.",
};

enum {
    EVENTS_KEPT = 1000000 /* by the profiler, which drops the later ones in silence */
};

enum {
    ROW_UNKNOWN,
    ROW_REPEATS_WORK
};

/* Until when a thread is inside these. */
typedef struct {
    Time framework, capture;
} Inside;

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

void xla_name_process(Xla *xla, uint32_t pid, const char *name)
{
    const char *number = after(name, "/device:GPU:");
    if (number && isdigit((unsigned char)*number))
        *map_slot(&xla->gpus, KEY(pid)) = (uint16_t)strtoul(number, NULL, 10);
    if (strcmp(name, "/host:CPU") == 0) {
        xla->host = pid % NONE;
        xla->has_host = true;
    }
}

void xla_name_thread(Xla *xla, uint32_t pid, uint32_t tid, const char *name)
{
    bool repeats = after(name, "XLA ") || after(name, "TensorFlow ") || after(name, "Framework ");
    if (!after(name, "Stream #"))
        *map_slot(&xla->other_rows, KEY(pid, tid)) = repeats ? ROW_REPEATS_WORK : ROW_UNKNOWN;
}

/* What follows the key, which ends in a colon, among the details; or "". */
static const char *detail(const char *details, const char *key)
{
    for (const char *found = details; (found = strstr(found, key)); found++)
        if (found == details || found[-1] == ' ')
            return found + strlen(key);
    return "";
}

static uint64_t number_of(const char *details, const char *key)
{
    return strtoull(detail(details, key), NULL, 10);
}

static void read_triple(const char *text, uint32_t sizes[3])
{
    for (int axis = 0; axis < 3 && isdigit((unsigned char)*text); axis++) {
        char *end;
        sizes[axis] = (uint32_t)strtoul(text, &end, 10);
        text = end + (*end == ',');
    }
}

/* The first releases of TensorFlow 2 write "shm" for the static part, and leave out the rest. */
static Shape shape_of(const char *details)
{
    Shape shape = {.registers = (uint32_t)number_of(details, "regs:"),
                   .static_shared = (uint32_t)(number_of(details, "static_shared:") + number_of(details, "shm:")),
                   .dynamic_shared = (uint32_t)number_of(details, "dynamic_shared:")};
    read_triple(detail(details, "grid:"), shape.grid);
    read_triple(detail(details, "block:"), shape.block);
    return shape;
}

static CctTransferKind direction_of(const char *name)
{
    static const struct {
        const char *part;
        CctTransferKind kind;
    } kinds[] = {{"H2D", CCT_TRANSFER_UPLOAD},
                 {"D2H", CCT_TRANSFER_DOWNLOAD},
                 {"D2D", CCT_TRANSFER_ON_DEVICE},
                 {"P2P", CCT_TRANSFER_PEER}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(name, kinds[i].part))
            return kinds[i].kind;
    return CCT_TRANSFER_OTHER;
}

static bool is_a_set(const Trace *trace, const XlaEvent *event)
{
    return event->set || (!event->kernel && strcmp(trace_text(trace, event->name), "Memset") == 0);
}

static bool is_on_a_stream(const Xla *xla, const XlaEvent *event)
{
    Index row = map_find(&xla->other_rows, KEY(event->pid, event->tid));
    return row == NONE || (row == ROW_UNKNOWN && (event->kernel || event->copy || event->set));
}

/* Some releases of TensorFlow give a kernel no details. Returns whether it is one. */
static bool add_work(Import *import, const XlaEvent *event, uint32_t pid, uint32_t gpu)
{
    const Trace *trace = import->trace;
    Work work = {{event->start, event->end}, {pid, gpu, 0, event->tid}, event->correlation, event->node};
    const char *details = trace_text(trace, event->copy ? event->copy : event->set ? event->set : event->kernel);
    if (event->copy) {
        import_transfer(import, &work, direction_of(trace_text(trace, event->name)),
                        strstr(details, ":pageable") != NULL, number_of(details, "size:"));
    } else if (is_a_set(trace, event)) {
        import_transfer(import, &work, CCT_TRANSFER_SET, false, number_of(details, "num_bytes:"));
    } else if (event->kernel || event->correlation) {
        Shape shape = shape_of(details);
        import_kernel(import, &work, event->name, &shape);
        return true;
    }
    return false;
}

static bool is_driver_call(const char *name)
{
    const char *verb = after(name, "hip") ? after(name, "hip") : after(name, "cu");
    return verb && isupper((unsigned char)*verb);
}

/* A call that issues work has the name of that work. A graph's launch is "cuGraphLaunch (CudaGraph:5)". */
static Text call_name(Trace *trace, const XlaEvent *event, const Map *kernels)
{
    const char *name = trace_text(trace, event->name);
    if (is_driver_call(name) && map_find(kernels, KEY(event->name)) == NONE)
        return strings_take(&trace->strings, memory_printf("%.*s", (int)strcspn(name, " "), name));
    if (event->copy)
        return strings_add(&trace->strings,
                           number_of(trace_text(trace, event->copy), "async:") ? "cuMemcpyAsync" : "cuMemcpy");
    if (is_a_set(trace, event))
        return strings_add(&trace->strings, "cuMemsetD8Async");
    if (event->correlation && map_find(kernels, KEY(event->name)) != NONE)
        return strings_add(&trace->strings, "cuLaunchKernel");
    return 0;
}

/* The program's annotations look like the framework's own, but lie around them. */
static bool is_frameworks(const char *name)
{
    static const char *const patterns[] = {"*[:(<]*",    "*Execute*",    "*Dispatch*", "shard_args",
                                           "DevicePut*", "GetEventFor*", "Wait for *", "[DH]2[DH] *"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* JAX waits for results on a future of its own, in no CUDA call. */
static bool waits_for_results(const char *name)
{
    return strcmp(name, "np.asarray(jax.Array)") == 0 || strstr(name, "BlockUntilReady") ||
           strstr(name, "BlockHostUntilReady");
}

/* Python's functions begin with "$", and have too little of their path to tell the user's from a library's. */
static void add_scope(Xla *xla, Import *import, const XlaEvent *event, Index thread, Inside *inside)
{
    const char *name = trace_text(import->trace, event->name);
    Interval time = {event->start, event->end};
    xla->is_jax |= after(name, "Pjit") || after(name, "PjRt");
    if (after(name, "command_buffer::") && !after(name, "command_buffer::execute"))
        inside->capture = max_of(inside->capture, event->end);
    if (*name == '$' || event->start < inside->framework)
        return;
    if (waits_for_results(name)) {
        import_call(import, time, thread, 0, event->name, false);
        ARRAY_LAST(import->calls)->kind = CCT_CALL_STREAM_SYNC;
    } else if (after(name, "PjitFunction(")) {
        ARRAY_ADD(import->scopes, {event->start, event->end, thread, event->name, SCOPE_OPERATOR});
    } else if (!is_frameworks(name) && !event->correlation) {
        import_range(import, time, thread, event->name);
        return;
    }
    inside->framework = event->end;
}

static int compare_outer_first(const void *left, const void *right)
{
    const XlaEvent *a = left, *b = right;
    return a->end != b->end ? compare(b->end, a->end) : compare(a->correlation, b->correlation);
}

static void add_host_events(Xla *xla, Import *import, const Map *kernels)
{
    ARRAY(Inside) threads = {0};
    FOR_EACH (event, xla->events) {
        Interval time = {event->start, event->end};
        if (event->pid != xla->host || !import_is_timed(time))
            continue;
        Index thread = import_thread(import, xla->host, event->tid);
        while (threads.count <= thread)
            ARRAY_ADD(threads, {LONG_AGO, LONG_AGO});
        Text call = call_name(import->trace, event, kernels);
        if (!call)
            add_scope(xla, import, event, thread, &threads.items[thread]);
        else if (event->start >= threads.items[thread].capture) /* a launch into a graph runs nothing */
            import_call(import, time, thread, event->correlation, call, false);
    }
    free(threads.items);
}

void xla_import(Xla *xla, Import *import)
{
    Trace *trace = import->trace;
    SORT(xla->events, compare_outer_first);
    Map kernels = {0};
    FOR_EACH (event, xla->events) {
        Index gpu = map_find(&xla->gpus, KEY(event->pid));
        if (gpu != NONE && is_on_a_stream(xla, event) && add_work(import, event, xla->host, gpu))
            *map_slot(&kernels, KEY(event->name)) = 0;
    }
    if (xla->has_host)
        add_host_events(xla, import, &kernels);
    map_free(&kernels);
    import->model.other_tracer = &xla_tracer;
    import->model.framework = strings_add(&trace->strings, xla->is_jax ? "jax" : "tensorflow");
    if (xla->events.count == EVENTS_KEPT) {
        trace_warn(trace,
                   "%s ends early: the profiler kept only its first %s. Raise TF_PROFILER_TRACE_VIEWER_MAX_EVENTS",
                   trace_text(trace, import->model.path), units_counted(EVENTS_KEPT, "event").text);
        trace->incomplete = true;
    }
}

void xla_free(Xla *xla)
{
    free(xla->events.items);
    map_free(&xla->gpus);
    map_free(&xla->other_rows);
}
