/* The process's tree of stacks, in which each frame is written once to a trace. For the writer thread. */
#ifndef SHIM_WRITE_STACK_TREE_H
#define SHIM_WRITE_STACK_TREE_H

#include "core/stack_entry.h"
#include "write/encoder.h"

/* The id of this stack's innermost frame. 0 for an empty stack, and for a new one once the tree is full. */
uint32_t stack_tree_intern(StackView stack);

/* From now on no frame counts as written: a trace begins, or has lost a chunk. */
void stack_tree_begin_trace(void);

/* Adds the STACK rows of that frame and its callers that the trace lacks. */
void stack_tree_encode(Encoder *encoder, uint64_t id);

/* Between recordings. */
void stack_tree_forget(void);

#endif
