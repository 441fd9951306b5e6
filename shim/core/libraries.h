/* Finds CUPTI and the driver at run time. The shim links against neither, so that the application keeps its own. */
#ifndef SHIM_CORE_LIBRARIES_H
#define SHIM_CORE_LIBRARIES_H

#include "core/cupti_layout.h"

#include <cupti.h>
#include <stdbool.h>

#define CUPTI_NEEDED_FUNCTIONS(X)     \
    X(cuptiGetVersion)                \
    X(cuptiGetCallbackName)           \
    X(cuptiSubscribe)                 \
    X(cuptiEnableCallback)            \
    X(cuptiActivityRegisterCallbacks) \
    X(cuptiActivityEnable)            \
    X(cuptiActivityFlushAll)          \
    X(cuptiActivityGetNextRecord)

/* Where CUPTI lacks one of these, calling it returns CUPTI_ERROR_NOT_SUPPORTED. */
#define CUPTI_OPTIONAL_FUNCTIONS(X)           \
    X(cuptiGetTimestamp)                      \
    X(cuptiGetResultString)                   \
    X(cuptiGetStreamIdEx)                     \
    X(cuptiGetContextId)                      \
    X(cuptiGetGraphNodeId)                    \
    X(cuptiSetThreadIdType)                   \
    X(cuptiGetDeviceId)                       \
    X(cuptiGetLastError)                      \
    X(cuptiActivityRegisterTimestampCallback) \
    X(cuptiUnsubscribe)                       \
    X(cuptiActivityDisable)                   \
    X(cuptiActivityEnableAndDump)             \
    X(cuptiActivitySetAttribute)              \
    X(cuptiActivityGetNumDroppedRecords)

#define CUPTI_FUNCTION_POINTER(name) __typeof__(name) *(name);
typedef struct {
    CUPTI_NEEDED_FUNCTIONS(CUPTI_FUNCTION_POINTER)
    CUPTI_OPTIONAL_FUNCTIONS(CUPTI_FUNCTION_POINTER)
    uint32_t version;
    void *library; /* for dlsym */
} Cupti;

extern Cupti cupti;

/* Fills `cupti`, or says why it cannot. The library is never unloaded: some versions crash at exit if it is. */
bool libraries_load_cupti(void);

/* The pip package whose CUPTI suits this program's runtime and the driver. */
const char *libraries_cupti_package(void);

/* A function of the driver, or NULL if the process has not loaded it. */
void *libraries_driver_function(const char *name);

/* Such as 13000; 0 if not known. */
int libraries_driver_version(void);

/* Whether the path of a loaded library contains `part`. Copies the path to `path`, of PATH_MAX bytes, if given. */
bool libraries_find_loaded(const char *part, char *path);

#endif
