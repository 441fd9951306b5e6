#include "findings/cures.h"

#include "findings/circumstance.h"

#include <ccshim/calls.h>

#define PART(...) {.is_used = true, .kind = __VA_ARGS__}
#define HIGH_PRIORITY (-5)             /* the highest that GPUs since Volta have */
#define MOST_CONNECTIONS 32            /* the driver's limit */
#define LEAST_STREAMS 2                /* for a schedule, which is then tried with more */
#define CHUNKS 4                       /* hides three quarters of the copying; more win little more */
#define SHORT_WORK (100 * MICROSECOND) /* on the host: less is not worth a thread */
#define STREAMS_ARE_INDEPENDENT "work on different streams is independent"
#define MOVES(phrase)                                                                                            \
    {PART(CHANGE_DROP_GAP)}, phrase, BASIS_DECLARED, "this work can be left out or spread over several threads", \
        .has_sure_part = true
#define NOT_CLOSING (ROLE_CLOSES_STEP | ROLE_REFILLS_POOL)
#define DEVICE_CALLS (CALL_ALLOCATES_DEVICE | CALL_FREES_DEVICE)
#define PINNED_CALLS (CALL_ALLOCATES_PINNED | CALL_REGISTERS_PINNED | CALL_FREES_PINNED)

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
const CureInfo cure_kinds[CURE_COUNT] = {
#define CURE(name, ...) {__VA_ARGS__},
#include "findings/cure_list.h"
};

static void add_name(const char *names[MAX_CURE_NAMES], size_t *count, const char *name)
{
    for (size_t i = 0; name && i < *count; i++)
        if (strcmp(names[i], name) == 0)
            return;
    if (name)
        names[(*count)++] = name;
}

size_t cure_names(const Cure *cure, const char *names[MAX_CURE_NAMES])
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(cure->kinds); i++)
        for (size_t name = 0; name < COUNT_OF(cure_kinds->names); name++)
            add_name(names, &count, cure_kinds[cure->kinds[i]].names[name]);
    add_name(names, &count, cure->pins ? cure_kinds[CURE_PIN].names[0] : NULL);
    return count;
}

static bool change_is_same(const Change *a, const Change *b)
{
    return a->kind == b->kind && a->value == b->value && a->least_gap == b->least_gap && a->stall == b->stall &&
           memcmp(&a->scope, &b->scope, sizeof(Scope)) == 0;
}

bool cure_is_same(const Cure *a, const Cure *b)
{
    bool is_same = a->count && a->basis == b->basis && a->count == b->count;
    for (size_t i = 0; is_same && i < a->count; i++)
        is_same = change_is_same(&a->changes[i], &b->changes[i]);
    return is_same;
}

bool cure_includes(const Cure *whole, const Cure *part)
{
    size_t found = 0;
    for (size_t i = 0; i < part->count; i++)
        for (size_t j = 0; j < whole->count && found == i; j++)
            found += change_is_same(&whole->changes[j], &part->changes[i]);
    return part->count && found == part->count && whole->count > part->count;
}

const char *basis_name(Basis basis)
{
    static const char *const names[] = {"sure", "proved", "declared", "guessed"};
    return names[basis];
}
