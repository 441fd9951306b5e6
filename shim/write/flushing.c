#include "write/flushing.h"

#include "core/base.h"
#include "core/unseen.h"

#include <stdatomic.h>
#include <stdlib.h>

static bool always, never, does_without_peer_copies;
static _Atomic bool has_two_devices, traces_peer_copies;
static _Atomic uint32_t first_device;

static const uint32_t NO_DEVICE = UINT32_MAX, SOME_DEVICE = UINT32_MAX - 1;

void flushing_configure(bool must_flush)
{
    const char *setting = getenv("CCSHIM_FLUSH");
    always = variable_is_on("CCSHIM_FLUSH");
    never = setting && *setting && !always && !must_flush;
    does_without_peer_copies = must_flush && !always;
    has_two_devices = false;
    first_device = NO_DEVICE;
}

void flushing_note_device(uint32_t device)
{
    uint32_t first = NO_DEVICE;
    if (atomic_compare_exchange_strong(&first_device, &first, device) || (device == first && device != SOME_DEVICE) ||
        atomic_exchange(&has_two_devices, true))
        return;
    traces_peer_copies = !does_without_peer_copies;
    if (!traces_peer_copies || cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2) != CUPTI_SUCCESS)
        unseen_note(CCT_UNSEEN_PEER_COPIES, NULL);
}

void flushing_note_context(CUcontext context)
{
    uint32_t device = 0;
    flushing_note_device(cupti.cuptiGetDeviceId(context, &device) == CUPTI_SUCCESS ? device : SOME_DEVICE);
}

bool flushing_is_safe(void)
{
    return always || (!never && !traces_peer_copies);
}

void flushing_end(void)
{
    if (atomic_exchange(&traces_peer_copies, false))
        cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_MEMCPY2);
}

void flushing_fetch(void)
{
    if (flushing_is_safe())
        cupti.cuptiActivityFlushAll(0);
}
