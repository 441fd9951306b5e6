/* The stretches of the run that the trace keeps. */
#ifndef SHIM_WRITE_WINDOW_H
#define SHIM_WRITE_WINDOW_H

#include "write/encoder.h"

/* The windows are those of core/stretches.h. They last `duration` from `opened`, or from the first cudaProfilerStart if
 * that is 0. */
void window_follow_stretches(uint64_t opened, uint64_t duration);

/* There is one, which may have opened in the past. */
void window_open_at(uint64_t opened);

/* The rest is for the writer thread. It takes each call before its work. */
bool window_keeps(unsigned table, const uint64_t *row);

bool window_covers(uint64_t time);

/* When the window around that time opened, or UINT64_MAX if there is none. */
uint64_t window_opening(uint64_t time);

/* Cuts a stretch of time down to the last window that it reaches into. False if there is none. */
bool window_clip(uint64_t *start, uint64_t *end);

bool window_opened_between(uint64_t from, uint64_t until);

/* Each ends the trace, unless it ends sooner: then, or after the last call that was kept. */
void window_close_at(uint64_t time);
void window_close(void);

/* UINT64_MAX while that is not known. */
uint64_t window_end(void);

/* Whether as many kernels have come as were launched, graphs aside. */
bool window_has_its_kernels(void);

/* Adds the pauses between windows that are not yet in the trace. */
void window_encode_pauses(Encoder *encoder);

bool window_has_opened(uint64_t now);

#endif
