/* The entry point that the CUDA driver calls as it starts. */
#include "core/base.h"
#include "core/phase.h"
#include "recording.h"
#include "standby.h"

#include <errno.h>

static void begin(void)
{
    Plan plan;
    if (variable_is_on("CCSHIM_DISABLE") || !plan_read(&plan)) {
        if (phase_now() == PHASE_WAITING)
            phase_set(PHASE_STOPPED);
        return;
    }
    recording_start_with_cuda(&plan);
    if (plan.stands_by || plan.keep_last)
        standby_start(&plan);
}

/* Always reports success: the program must run whether or not we can record it. */
SHIM_EXPORT int InitializeInjection(void);
int InitializeInjection(void)
{
    static atomic_flag called = ATOMIC_FLAG_INIT;
    int saved_errno = errno;
    if (!atomic_flag_test_and_set(&called))
        begin();
    errno = saved_errno;
    return 1;
}
