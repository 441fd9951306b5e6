/* Receives NVTX ranges directly. Going through CUPTI would mean loading it in processes that never start CUDA. */
#include "capture/nccl.h"
#include "core/base.h"
#include "core/clock.h"
#include "core/losses.h"
#include "core/phase.h"
#include "core/thread_log.h"

#define NVTX_NO_IMPL
#include <limits.h>
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAME = 256,         /* bytes; more than a report shows */
    REGISTERED_LISTS = 4096 /* a million texts make lists of 250 */
};

#define ONE_PAYLOAD ((int32_t)0xDFBD0009) /* an event's payloadType: its value points to a CctNvtxPayload */

/* Domains and registered strings live as long as the process: the writer reads them at any later time. */
typedef struct Domain {
    struct Domain *next;
    unsigned index;
    bool is_nccl;
    char name[];
} Domain;

typedef struct Registered {
    struct Registered *next;
    char text[];
} Registered;

static _Atomic(Domain *) domains;
static _Atomic(Registered *) registered[REGISTERED_LISTS];
static _Atomic uint64_t last_range_id;

static const char *narrow(const wchar_t *wide, char text[MAX_NAME])
{
    size_t length = 0;
    for (; wide && wide[length] && length < MAX_NAME - 1; length++)
        text[length] = (char)(wide[length] > 0 && wide[length] < 0x80 ? wide[length] : '?');
    text[length] = '\0';
    return text;
}

static const char *message_of(const nvtxEventAttributes_t *event, char scratch[MAX_NAME])
{
    switch (event ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return event->message.ascii;
    case NVTX_MESSAGE_TYPE_UNICODE:
        return narrow(event->message.unicode, scratch);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (const char *)event->message.registered;
    default:
        return NULL;
    }
}

static ThreadLog *active_log(void)
{
    return phase_now() == PHASE_STOPPED ? NULL : thread_log_mine();
}

static bool log_range(ThreadLog *log, LogCursor *cursor, CctRangeAction action, const Domain *domain, uint64_t key,
                      const char *name)
{
    size_t length = name ? strnlen(name, MAX_NAME - 1) : 0;
    uint64_t *row = thread_log_reserve_at(log, cursor, CCT_RANGE, CCT_RANGE_WIDTH, length + 1);
    if (!row)
        return false;
    char *text = (char *)(row + CCT_RANGE_WIDTH);
    memcpy(text, name ? name : "", length);
    text[length] = '\0';
    row[CCT_RANGE_TIME] = clock_now();
    row[CCT_RANGE_THREAD] = log->thread;
    row[CCT_RANGE_ACTION] = action;
    row[CCT_RANGE_DOMAIN] = row_text(domain ? domain->name : NULL);
    row[CCT_RANGE_KEY] = key;
    row[CCT_RANGE_NAME] = row_text(text);
    thread_log_commit_at(cursor);
    return true;
}

static void count_lost_end(void)
{
    if (phase_now() == PHASE_RECORDING)
        losses_count(CCT_LOSS_RANGES, 1);
}

static bool log_opening(ThreadLog *log, CctRangeAction action, const Domain *domain, uint64_t key, const char *name)
{
    bool is_logged = log_range(log, &log->range_cursor, action, domain, key, name);
    if (!is_logged)
        count_lost_end();
    return is_logged;
}

/* A range is lost whole or not at all: without its end it would seem to last for ever. So that may go among the calls.
 */
static void log_closing(ThreadLog *log, CctRangeAction action, const Domain *domain, uint64_t key)
{
    if (!log_range(log, &log->range_cursor, action, domain, key, NULL))
        log_range(log, &log->cursor, action, domain, key, NULL);
}

static RangeStack *stack_of(ThreadLog *log, const Domain *domain)
{
    return &log->ranges[domain ? 1 + domain->index % (LOG_RANGE_DOMAINS - 1) : 0];
}

/* 0 for a depth that has no bit. Its pop is always logged, and a reader ignores one that lacks its push. */
static uint64_t bit_of(int depth)
{
    return depth < (int)sizeof(uint64_t) * CHAR_BIT ? 1ULL << depth : 0;
}

static int push(const Domain *domain, const char *name)
{
    ThreadLog *log = active_log();
    if (!log)
        return NVTX_NO_PUSH_POP_TRACKING;
    RangeStack *stack = stack_of(log, domain);
    int depth = stack->depth++;
    *(log_opening(log, CCT_RANGE_PUSH, domain, (uint64_t)depth, name) ? &stack->logged : &stack->lost) |= bit_of(depth);
    return depth;
}

static int pop_payloads(const Domain *domain, const CctNvtxPayload *payloads, size_t count)
{
    ThreadLog *log = active_log();
    if (log && domain && domain->is_nccl)
        nccl_on_pop(log, count ? payloads : NULL);
    RangeStack *stack = log ? stack_of(log, domain) : NULL;
    if (!stack || stack->depth == 0)
        return NVTX_NO_PUSH_POP_TRACKING;
    int depth = --stack->depth;
    uint64_t bit = bit_of(depth);
    if (!bit || stack->logged & bit)
        log_closing(log, CCT_RANGE_POP, domain, (uint64_t)depth);
    else if (stack->lost & bit)
        count_lost_end();
    stack->logged &= ~bit;
    stack->lost &= ~bit;
    return depth;
}

static int domain_pop(const Domain *domain)
{
    return pop_payloads(domain, NULL, 0);
}

/* The ids of ranges that were logged are even, and the others odd. */
static nvtxRangeId_t start(const Domain *domain, const char *name)
{
    ThreadLog *log = active_log();
    nvtxRangeId_t id = atomic_fetch_add(&last_range_id, 2) + 2;
    return log && log_opening(log, CCT_RANGE_START, domain, id, name) ? id : id + 1;
}

static void domain_end(const Domain *domain, nvtxRangeId_t id)
{
    ThreadLog *log = active_log();
    if (id % 2)
        count_lost_end();
    else if (log)
        log_closing(log, CCT_RANGE_END, domain, id);
}

static int domain_push(const Domain *domain, const nvtxEventAttributes_t *event)
{
    char scratch[MAX_NAME];
    const char *name = message_of(event, scratch);
    int depth = push(domain, name);
    if (depth != NVTX_NO_PUSH_POP_TRACKING && domain && domain->is_nccl) {
        bool has_payload = event && event->payloadType == ONE_PAYLOAD;
        nccl_on_push(thread_log_own, name,
                     has_payload ? (const CctNvtxPayload *)(uintptr_t)event->payload.ullValue : NULL);
    }
    return depth;
}

static nvtxRangeId_t domain_start(const Domain *domain, const nvtxEventAttributes_t *event)
{
    char scratch[MAX_NAME];
    return start(domain, message_of(event, scratch));
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return domain_push(NULL, event);
}

static int push_ascii(const char *name)
{
    return push(NULL, name);
}

static int push_wide(const wchar_t *name)
{
    char scratch[MAX_NAME];
    return push(NULL, narrow(name, scratch));
}

static int pop(void)
{
    return domain_pop(NULL);
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event)
{
    return domain_start(NULL, event);
}

static nvtxRangeId_t start_ascii(const char *name)
{
    return start(NULL, name);
}

static nvtxRangeId_t start_wide(const wchar_t *name)
{
    char scratch[MAX_NAME];
    return start(NULL, narrow(name, scratch));
}

static void end(nvtxRangeId_t id)
{
    domain_end(NULL, id);
}

/* One copy for each text, which stays within reach: some programs register a text for each range, and a sanitizer
 * takes any other copy for a leak. */
static char *register_ascii(const Domain *domain, const char *text)
{
    (void)domain;
    if (!text)
        return NULL;
    size_t length = strnlen(text, MAX_NAME - 1);
    _Atomic(Registered *) *list = &registered[text_hash(text, length) % REGISTERED_LISTS];
    for (Registered *known = *list; known; known = known->next)
        if (strncmp(known->text, text, MAX_NAME - 1) == 0)
            return known->text;
    Registered *added = calloc(1, sizeof *added + length + 1);
    if (!added)
        return NULL;
    memcpy(added->text, text, length);
    added->next = *list;
    while (!atomic_compare_exchange_weak(list, &added->next, added))
        continue;
    return added->text;
}

static char *register_wide(const Domain *domain, const wchar_t *text)
{
    char scratch[MAX_NAME];
    return register_ascii(domain, narrow(text, scratch));
}

static Domain *create_domain_ascii(const char *name)
{
    name = name ? name : "";
    for (Domain *domain = domains; domain; domain = domain->next)
        if (strcmp(domain->name, name) == 0)
            return domain;
    size_t size = strlen(name) + 1;
    Domain *domain = malloc(sizeof *domain + size);
    if (!domain)
        return NULL;
    memcpy(domain->name, name, size);
    domain->is_nccl = strcmp(name, "NCCL") == 0;
    domain->next = domains;
    do
        domain->index = domain->next ? domain->next->index + 1 : 0;
    while (!atomic_compare_exchange_weak(&domains, &domain->next, domain));
    return domain;
}

static Domain *create_domain_wide(const wchar_t *name)
{
    char scratch[MAX_NAME];
    return create_domain_ascii(narrow(name, scratch));
}

/* NVTX calls this once for each library that uses it, perhaps before CUDA starts. */
SHIM_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table);
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table)
{
#define HANDLER(module, name, function)                                                       \
    {                                                                                         \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##name, (NvtxFunctionPointer)(function) \
    }
    static const struct {
        NvtxCallbackModule module;
        unsigned slot;
        NvtxFunctionPointer function;
    } handlers[] = {
        HANDLER(CORE, RangePushEx, push_event),
        HANDLER(CORE, RangePushA, push_ascii),
        HANDLER(CORE, RangePushW, push_wide),
        HANDLER(CORE, RangePop, pop),
        HANDLER(CORE, RangeStartEx, start_event),
        HANDLER(CORE, RangeStartA, start_ascii),
        HANDLER(CORE, RangeStartW, start_wide),
        HANDLER(CORE, RangeEnd, end),
        HANDLER(CORE2, DomainRangePushEx, domain_push),
        HANDLER(CORE2, DomainRangePop, domain_pop),
        HANDLER(CORE2, DomainRangeStartEx, domain_start),
        HANDLER(CORE2, DomainRangeEnd, domain_end),
        HANDLER(CORE2, DomainRegisterStringA, register_ascii),
        HANDLER(CORE2, DomainRegisterStringW, register_wide),
        HANDLER(CORE2, DomainCreateA, create_domain_ascii),
        HANDLER(CORE2, DomainCreateW, create_domain_wide),
    };
    const NvtxExportTableCallbacks *tables = get_export_table(NVTX_ETID_CALLBACKS);
    if (!tables || variable_is_on("CCSHIM_DISABLE"))
        return 0;
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (tables->GetModuleFunctionTable(handlers[i].module, &table, &size) && handlers[i].slot < size &&
            table[handlers[i].slot])
            *table[handlers[i].slot] = handlers[i].function;
    }
    return 1;
}

/* The payload extension. A range pushed through it has its name in a payload that we do not read, so it only counts
 * towards the depth. But any range may end through it, as NCCL's do. */
static int push_payload(const Domain *domain)
{
    ThreadLog *log = active_log();
    if (log && domain && domain->is_nccl)
        nccl_on_push(log, NULL, NULL);
    return log ? stack_of(log, domain)->depth++ : NVTX_NO_PUSH_POP_TRACKING;
}

/* NVTX 3.2.0 and 3.2.1 take a domain as off unless a tool says otherwise. */
static uint8_t domain_is_enabled(void)
{
    return 1;
}

/* The start of NVTX's nvtxExtModuleInfo_t, which the oldest headers that we build with lack. */
typedef struct {
    uint16_t nvtx_version, size, module, compatibility;
    size_t segment_count;
    struct {
        size_t id, slot_count;
        intptr_t *slots;
    } *segments;
} Extension;

SHIM_EXPORT int InitializeInjectionNvtxExtension(const Extension *extension);
int InitializeInjectionNvtxExtension(const Extension *extension)
{
    enum {
        MODULE_PAYLOAD = 2,
        SLOT_PUSH = 3,
        SLOT_POP = 4,
        SLOT_END = 6,
        SLOT_IS_ENABLED = 7
    };
    /* These ignore the arguments that follow their own. */
    static const NvtxFunctionPointer handlers[] = {
        [SLOT_PUSH] = (NvtxFunctionPointer)push_payload,
        [SLOT_POP] = (NvtxFunctionPointer)pop_payloads,
        [SLOT_END] = (NvtxFunctionPointer)domain_end,
        [SLOT_IS_ENABLED] = (NvtxFunctionPointer)domain_is_enabled,
    };
    if (variable_is_on("CCSHIM_DISABLE"))
        return 0;
    if (extension->module != MODULE_PAYLOAD || !extension->segment_count)
        return 1;
    for (size_t slot = 0; slot < COUNT_OF(handlers) && slot < extension->segments->slot_count; slot++)
        if (handlers[slot])
            extension->segments->slots[slot] = (intptr_t)handlers[slot];
    return 1;
}
