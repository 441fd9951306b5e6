#include "read/import_places.h"

#include "read/import_scopes.h"

/* A built-in function that is left again within this waited for nothing: being woken takes longer. */
#define BRIEF_BUILT_IN (50 * MICROSECOND)

typedef struct {
    Time end;
    ScopeMeaning meaning;
    Index frame;
    Index call_site, sample_site; /* NONE until they are asked for */
    Text via;                     /* the first operator that is telling, or else the innermost */
    Text activity, annotation;
    bool is_via_telling, is_in_queue;
} OpenScope;

typedef struct {
    ARRAY(OpenScope) open;
    Time told_until;
    bool makes_calls, has_python, has_operators;
} ThreadScopes;

/* The call of backward() that a process is in. */
typedef struct {
    Time end;
    Index thread, frame; /* the frame is NONE while several threads are in one */
} Backward;

typedef struct {
    Import *import;
    ThreadScopes *threads;
    Backward *backwards; /* for each process */
    Map meaning_ids;
    ARRAY(ScopeMeaning) meanings;
} Placer;

/* emit_nvtx() passes operators on as ranges, such as "aten::mm, seq = 3, op_id = 7". */
static void find_operators_among_ranges(Import *import)
{
    size_t kept = 0;
    FOR_EACH (range, import->ranges) {
        const char *name = trace_text(import->trace, range->name), *suffix = strstr(name, ", op_id = ");
        const char *sequence = strstr(name, ", seq = ");
        suffix = sequence ? sequence : suffix;
        if (!suffix) {
            import->ranges.items[kept++] = *range;
            continue;
        }
        import->model.framework = strings_add(&import->trace->strings, "pytorch");
        Text plain = strings_take(&import->trace->strings, memory_printf("%.*s", (int)(suffix - name), name));
        ARRAY_ADD(import->scopes, {range->start, range->end, range->thread, plain, SCOPE_OPERATOR});
    }
    import->ranges.count = kept;
}

static int compare_ranges(const void *left, const void *right, void *trace)
{
    const Range *a = left, *b = right;
    if (a->start != b->start || a->end != b->end)
        return a->start != b->start ? compare(a->start, b->start) : compare(b->end, a->end);
    return strcmp(trace_text(trace, a->name), trace_text(trace, b->name));
}

static int compare_scopes(const void *left, const void *right, void *trace)
{
    const Scope *a = left, *b = right;
    if (a->start != b->start || a->end != b->end)
        return a->start != b->start ? compare(a->start, b->start) : compare(b->end, a->end);
    return a->kind != b->kind ? compare(a->kind, b->kind)
                              : strcmp(trace_text(trace, a->name), trace_text(trace, b->name));
}

/* Annotations stand in for Python's frames. They do not nest with those, since one begins inside `__enter__`. */
static void choose_scopes(Placer *placer)
{
    Import *import = placer->import;
    FOR_EACH (call, import->calls)
        placer->threads[call->thread].makes_calls = true;
    FOR_EACH (scope, import->scopes) {
        placer->threads[scope->thread].has_python |= scope->kind == SCOPE_PYTHON;
        placer->threads[scope->thread].has_operators |= scope->kind == SCOPE_OPERATOR;
    }
    FOR_EACH (range, import->ranges) {
        const ThreadScopes *thread = &placer->threads[range->thread];
        if (thread->has_operators && !thread->has_python && !import->model.other_tracer->marks_only_ranges)
            ARRAY_ADD(import->scopes, {range->start, range->end, range->thread, range->name, SCOPE_ANNOTATION});
    }
    qsort_r(import->scopes.items, import->scopes.count, sizeof(Scope), compare_scopes, import->trace);
}

static ScopeMeaning meaning_of(Placer *placer, const Scope *scope)
{
    Index *id = map_slot(&placer->meaning_ids, KEY(scope->kind, scope->name));
    if (*id == NONE) {
        *id = (Index)placer->meanings.count;
        ARRAY_ADD(placer->meanings, scope_meaning(&placer->import->trace->strings, scope->kind, scope->name));
    }
    return placer->meanings.items[*id];
}

/* A call goes by its operator. The time between calls goes first by what the library was at, such as a DataLoader. */
static Index site_of(Import *import, OpenScope *scope, bool is_for_call)
{
    Index *known = is_for_call ? &scope->call_site : &scope->sample_site;
    if (*known != NONE)
        return *known;
    *known = stacks_site(&import->stacks, scope->frame);
    Site site = import->trace->sites.items[*known];
    Text via = is_for_call       ? (scope->via ? scope->via : site.via)
               : scope->activity ? scope->activity
               : site.via        ? site.via
               : scope->via      ? scope->via
                                 : scope->annotation;
    if (via != site.via) {
        site.via = via;
        *known = trace_site(import->trace, site);
    }
    return *known;
}

/* Gives the thread's time up to `until` to its innermost scope. */
static void tell_until(Placer *placer, Index index, Time until)
{
    ThreadScopes *thread = &placer->threads[index];
    Interval time = {thread->told_until, until};
    thread->told_until = thread->open.count ? max_of(time.start, until) : until;
    if (!thread->open.count || time.start >= until || !thread->makes_calls ||
        placer->import->model.other_tracer->marks_only_ranges)
        return;
    OpenScope *scope = ARRAY_LAST(thread->open);
    CctHostState state = scope->meaning.state;
    if (state != CCT_HOST_COLLECTING && scope->meaning.is_built_in && time.end - time.start < BRIEF_BUILT_IN)
        state = CCT_HOST_PYTHON;
    if (state == CCT_HOST_IO && scope->is_in_queue)
        state = CCT_HOST_LOCK;
    import_host_time(placer->import, HOST_IN_SCOPE, time, index, site_of(placer->import, scope, false), state);
}

/* Closes what `next` is not inside. Rounded times can overlap, and then the larger part of it decides. */
static void close_before(Placer *placer, Index index, Interval next)
{
    ThreadScopes *thread = &placer->threads[index];
    for (; thread->open.count; thread->open.count--) {
        Time end = ARRAY_LAST(thread->open)->end;
        if (end > next.start && end - next.start >= next.end - end)
            break;
        tell_until(placer, index, min_of(end, next.start));
    }
    tell_until(placer, index, next.start);
}

static Index add_frame(Import *import, Index parent, const ScopeMeaning *meaning)
{
    if (meaning->file)
        return stacks_add_python(&import->stacks, parent, meaning->file, meaning->function, 0);
    return trace_frame(import->trace, (StackFrame){.parent = parent, .function = meaning->function});
}

/* Autograd's threads have no Python frames of their own, and work for the thread that waits in backward(). */
static Index find_caller(const ThreadScopes *thread, const ScopeMeaning *meaning, Time now, const Backward *backward)
{
    if (thread->open.count)
        return ARRAY_LAST(thread->open)->frame;
    return meaning->runs_backward && now < backward->end ? backward->frame : NONE;
}

static void note_backward(Backward *backward, const Scope *scope, const OpenScope *opened)
{
    bool is_shared = scope->start < backward->end && (backward->thread != scope->thread || backward->frame == NONE);
    *backward = (Backward){max_of(backward->end, opened->end), scope->thread, is_shared ? NONE : opened->frame};
}

static void open_scope(Placer *placer, const Scope *scope)
{
    ThreadScopes *thread = &placer->threads[scope->thread];
    close_before(placer, scope->thread, (Interval){scope->start, scope->end});
    if (thread->open.count >= STACKS_MAX_DEPTH)
        return;
    Backward *backward = &placer->backwards[placer->import->trace->threads.items[scope->thread].process];
    OpenScope opened = thread->open.count ? *ARRAY_LAST(thread->open) : (OpenScope){.end = NEVER};
    bool is_collecting = opened.meaning.state == CCT_HOST_COLLECTING; /* finalizers are part of that */
    opened.end = min_of(opened.end, scope->end);
    opened.meaning = meaning_of(placer, scope);
    opened.frame =
        add_frame(placer->import, find_caller(thread, &opened.meaning, scope->start, backward), &opened.meaning);
    opened.call_site = opened.sample_site = NONE;
    opened.is_in_queue |= opened.meaning.is_queue;
    if (is_collecting)
        opened.meaning.state = CCT_HOST_COLLECTING;
    if (opened.meaning.activity)
        opened.activity = opened.meaning.activity;
    if (scope->kind == SCOPE_ANNOTATION)
        opened.annotation = opened.meaning.function;
    if (scope->kind == SCOPE_OPERATOR && !opened.is_via_telling) {
        opened.via = opened.meaning.function;
        opened.is_via_telling = opened.meaning.is_telling;
    }
    ARRAY_ADD(thread->open, opened);
    /* A checkpoint calls backward() again from autograd's own thread. */
    if (opened.meaning.starts_backward && !thread->open.items[0].meaning.runs_backward)
        note_backward(backward, scope, &opened);
}

/* A call chain that reaches the user's code says more than operators do. */
static void place_call(Placer *placer, Call *call)
{
    const ThreadScopes *thread = &placer->threads[call->thread];
    size_t around = thread->open.count;
    while (around && thread->open.items[around - 1].end < call->end)
        around--;
    if (around && (call->site == NONE || !placer->import->trace->sites.items[call->site].file))
        call->site = site_of(placer->import, &thread->open.items[around - 1], true);
}

void import_name_places(Import *import)
{
    const Trace *trace = import->trace;
    find_operators_among_ranges(import);
    if (import->ranges.count)
        qsort_r(import->ranges.items, import->ranges.count, sizeof(Range), compare_ranges, import->trace);
    if (!import->scopes.count)
        return;
    Placer placer = {.import = import,
                     .threads = memory_new(trace->threads.count, sizeof(ThreadScopes)),
                     .backwards = memory_new(trace->processes.count, sizeof(Backward))};
    for (size_t i = 0; i < trace->processes.count; i++)
        placer.backwards[i].end = LONG_AGO;
    choose_scopes(&placer);
    size_t placed = 0;
    FOR_EACH (scope, import->scopes) {
        for (; placed < import->calls.count && import->calls.items[placed].start < scope->start; placed++)
            place_call(&placer, &import->calls.items[placed]);
        open_scope(&placer, scope);
    }
    for (; placed < import->calls.count; placed++)
        place_call(&placer, &import->calls.items[placed]);
    for (Index i = 0; i < trace->threads.count; i++) {
        close_before(&placer, i, (Interval){NEVER, NEVER});
        free(placer.threads[i].open.items);
    }
    free(placer.threads);
    free(placer.backwards);
    free(placer.meanings.items);
    map_free(&placer.meaning_ids);
}
