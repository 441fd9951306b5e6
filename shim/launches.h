/* The short way through the callback, for cuLaunchKernel and cuLaunchKernelEx.
 *
 * A framework runs so much between launches that the callback finds nothing in the cache, and costs about as much as
 * the cache lines that it touches. So a launch is logged in few words, and the writer makes a row of them. */
#ifndef SHIM_LAUNCHES_H
#define SHIM_LAUNCHES_H

#include "libraries.h"
#include "thread_log.h"

/* Takes the call's id if it is one of these. */
void launches_consider(CUpti_CallbackId id, const char *name);

/* Passes any other call on to calls_on_callback. */
void launches_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data);

/* Makes a call's row, LOG_CALL_WIDTH wide, of a LOG_LAUNCH entry. */
void launches_expand(const uint64_t *entry, uint64_t *row);

#endif
