/* Rows that a window needs from before it: those of graphs, streams and events, and the first calls that made a graph
 * or managed memory. Each goes into a trace once that refers to it, since a program may make thousands, and those must
 * not use up a size cap. For the writer thread. */
#ifndef SHIM_WRITE_HELD_H
#define SHIM_WRITE_HELD_H

#include "write/encoder.h"

typedef enum {
    HELD_NOTHING,        /* the trace has the whole run */
    HELD_FOR_ONE_TRACE,  /* once there is no room, new rows are not held */
    HELD_FOR_MANY_TRACES /* once there is no room, those that have long not been needed go */
} HeldFor;

/* Events from before `since` are not trusted: their handles may have been used again unseen. */
void held_begin_recording(HeldFor purpose, uint64_t since);
void held_begin_trace(uint64_t start);

/* Takes every row. True if it is held, and the trace does not need it yet. `is_written`: it goes there all the same. */
bool held_note(unsigned table, const uint64_t *row, bool is_written);

/* Takes each row of the trace, and encodes the held rows that it refers to. */
void held_supply(Encoder *encoder, unsigned table, const uint64_t *row);

/* Forgets the graphs that have had rows since then, which may be only some of theirs. */
void held_forget_graphs_since(uint64_t time);

#endif
