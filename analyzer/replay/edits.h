/* The operations and calls of a model that each change reaches. */
#ifndef REPLAY_EDITS_H
#define REPLAY_EDITS_H

#include "replay/changes.h"
#include "replay/model.h"

/* Bit n of a mask stands for change n. */
typedef struct {
    const Change *changes;
    size_t count;
    uint32_t *of_op, *of_call; /* NULL without changes */
    uint32_t of_kind[CHANGE_COUNT], unmatched;
} Edits;

Edits edits_new(const Model *model, const Change *changes, size_t count);
void edits_free(Edits *edits);

/* Whether an operation has the name, stream and scope that a change is limited to. */
bool edits_reach_op(const Trace *trace, const Change *change, const Op *op);

/* The last change of that kind in a mask, or NULL. */
static inline const Change *edits_find(const Edits *edits, const uint32_t *masks, Index index, ChangeKind kind)
{
    uint32_t found = edits->of_kind[kind] && index != NONE ? masks[index] & edits->of_kind[kind] : 0;
    return found ? &edits->changes[31 - __builtin_clz(found)] : NULL;
}
#define OP_CHANGE(edits, op, kind) edits_find(edits, (edits)->of_op, op, kind)
#define CALL_CHANGE(edits, call, kind) edits_find(edits, (edits)->of_call, call, kind)

/* The changes that give an operation another shape, or other SMs. */
static inline uint32_t edits_reshaping(const Edits *edits, Index op)
{
    const uint32_t *of_kind = edits->of_kind;
    uint32_t all = of_kind[CHANGE_REGISTERS] | of_kind[CHANGE_SHARED] | of_kind[CHANGE_BLOCK] | of_kind[CHANGE_GRID] |
                   of_kind[CHANGE_SMS];
    return all ? all & edits->of_op[op] : 0;
}

/* Whether the call is not made at all, and its copy with it. `call` may be NONE. */
static inline bool edits_remove_call(const Model *model, const Edits *edits, Index call)
{
    return CALL_CHANGE(edits, call, CHANGE_KEEP_ON_GPU) || CALL_CHANGE(edits, call, CHANGE_UPLOAD_ONCE) ||
           (CALL_CHANGE(edits, call, CHANGE_BATCH_COPIES) && model_has_role(model, call, ROLE_BATCHED));
}

/* How much of the gap before a call a change takes off the launching thread. */
Time edits_moved_time(const Model *model, const Change *change, Index call);

#endif
