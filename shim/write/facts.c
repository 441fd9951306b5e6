#include "write/facts.h"

#include "core/base.h"

#include <utlist.h>

enum {
    MAX_FACTS = 4096 /* only a program that makes contexts without end has more; its oldest are forgotten */
};

typedef struct Fact {
    struct Fact *prev, *next;
    CctTable table;
    bool is_written;
    uint64_t row[]; /* owns its texts */
} Fact;

static Fact *facts;
static size_t fact_count;

static const char *text_of(uint64_t value)
{
    return value ? (const char *)(uintptr_t)value : "";
}

static bool is_same(const Fact *fact, CctTable table, const uint64_t *row)
{
    const CctSchema *schema = cct_schema(table);
    bool same = fact->table == table;
    for (unsigned i = 0; same && i < schema->width; i++)
        same = schema->coding[i] == CCT_TEXT ? !strcmp(text_of(fact->row[i]), text_of(row[i])) : fact->row[i] == row[i];
    return same;
}

static bool forget_a_context(void)
{
    Fact *oldest;
    DL_SEARCH_SCALAR(facts, oldest, table, CCT_CONTEXT);
    if (!oldest)
        return false;
    DL_DELETE(facts, oldest);
    free(oldest);
    fact_count--;
    return true;
}

bool facts_take(unsigned table, const uint64_t *row)
{
    if (table != CCT_DEVICE && table != CCT_ATTRIBUTE && table != CCT_CONTEXT && table != CCT_UNSEEN &&
        table != CCT_BLIND)
        return false;
    for (const Fact *known = facts; known; known = known->next)
        if (is_same(known, table, row))
            return true;
    const CctSchema *schema = cct_schema(table);
    Fact *fact =
        fact_count < MAX_FACTS || forget_a_context() ? malloc(sizeof *fact + schema->width * sizeof *row) : NULL;
    if (!fact)
        return false;
    *fact = (Fact){.table = table};
    for (unsigned i = 0; i < schema->width; i++)
        fact->row[i] = schema->coding[i] == CCT_TEXT ? row_text(strdup(text_of(row[i]))) : row[i];
    DL_APPEND(facts, fact);
    fact_count++;
    return true;
}

void facts_begin_trace(void)
{
    for (Fact *fact = facts; fact; fact = fact->next)
        fact->is_written = false;
}

void facts_encode(Encoder *encoder)
{
    for (Fact *fact = facts; fact; fact = fact->next) {
        if (!fact->is_written)
            encoder_add(encoder, fact->table, fact->row);
        fact->is_written = true;
    }
}
