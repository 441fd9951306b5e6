#include "write/stack_tree.h"

#include "core/base.h"
#include "core/python_places.h"
#include "write/frames.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum {
    MAX_NODES = 1 << 18 /* 24 MiB; a large model's step has some tens of thousands */
};

typedef struct {
    uint64_t place; /* a Python place's number, or an address */
    uint32_t parent, language;
} Key;

typedef struct {
    UT_hash_handle hh;
    Key key;
    uint32_t id, trace; /* the latest that it was written to */
} Node;

static Node *nodes, *by_id[MAX_NODES + 1];
static uint32_t node_count, trace;

static bool describe(const Key *key, uint64_t row[CCT_STACK_WIDTH])
{
    if (key->language == CCT_LANGUAGE_NATIVE)
        return frames_describe(key->place, row);
    const PythonPlace *place = python_places_at((uint32_t)key->place);
    row[CCT_STACK_FILE] = row_text(place->file);
    row[CCT_STACK_FUNCTION] = row_text(place->function);
    row[CCT_STACK_PLACE] = place->line;
    return true;
}

/* Moves `*id` from a frame to the one that it calls. False if there is no room. */
static bool descend(uint32_t *id, CctLanguage language, uint64_t place)
{
    Key key = {place, *id, language};
    unsigned hash = (unsigned)((place ^ (uint64_t)*id << 40) * 0x9e3779b97f4a7c15U >> 32) + *id;
    Node *node;
    HASH_FIND_BYHASHVALUE(hh, nodes, &key, sizeof key, hash, node);
    if (node) {
        *id = node->id;
        return true;
    }
    uint64_t row[CCT_STACK_WIDTH];
    if (node_count == MAX_NODES)
        return false;
    if (!describe(&key, row)) /* code that lies in no file is left out */
        return true;
    if (!(node = calloc(1, sizeof *node)))
        return false;
    node->key = key;
    HASH_ADD_BYHASHVALUE(hh, nodes, key, sizeof key, hash, node);
    if (!node->hh.tbl) {
        free(node);
        return false;
    }
    *id = node->id = ++node_count;
    by_id[node->id] = node;
    return true;
}

uint32_t stack_tree_intern(StackView stack)
{
    uint32_t id = 0;
    for (uint32_t i = stack.python_depth; i-- > 0;)
        if (!descend(&id, CCT_LANGUAGE_PYTHON, stack.python[i]))
            return 0;
    for (uint32_t i = stack.native_depth; i-- > 0;)
        if (!descend(&id, CCT_LANGUAGE_NATIVE, stack.native[i]))
            return 0;
    return id;
}

void stack_tree_begin_trace(void)
{
    trace++;
}

void stack_tree_encode(Encoder *encoder, uint64_t id)
{
    for (Node *node = by_id[id]; node && node->trace != trace; node = by_id[node->key.parent]) {
        uint64_t row[CCT_STACK_WIDTH] = {[CCT_STACK_ID] = node->id,
                                         [CCT_STACK_PARENT] = node->key.parent,
                                         [CCT_STACK_LANGUAGE] = node->key.language};
        node->trace = trace;
        describe(&node->key, row);
        encoder_add(encoder, CCT_STACK, row);
    }
}

void stack_tree_forget(void)
{
    HASH_CLEAR(hh, nodes);
    for (; node_count; node_count--)
        free(by_id[node_count]);
}
