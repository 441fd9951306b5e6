/* Recording from inside a program. Link with libccshim.so or load it with dlopen, before or after CUDA starts.
 * Any thread may call these. They print nothing. */
#ifndef CCSHIM_RECORD_H
#define CCSHIM_RECORD_H

#ifdef __cplusplus
extern "C" {
#endif

/* Begins a trace of the whole process. `path` is read as CCSHIM_OUTPUT is, which NULL stands for. 0 is success. */
int ccshim_record_start(const char *path);

/* Ends it, and returns once the trace is whole. For that it waits up to 10 s for the work that has been launched,
 * without synchronizing. 0 is success. */
int ccshim_record_stop(void);

/* Why the latest of those calls failed, or "". Valid until the next. */
const char *ccshim_record_error(void);

/* The absolute path of the latest trace, or "": a name that is taken gets a number. Valid until the next start. */
const char *ccshim_record_path(void);

#ifdef __cplusplus
}
#endif

#endif
