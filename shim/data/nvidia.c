#include "data/nvidia.h"

#include "core/libraries.h"
#include "core/say.h"

#include <ccshim/data_run.h>
#include <dlfcn.h>
#include <stdlib.h>

#define TEXT_OF(name) #name

Nvidia nvidia;
_Thread_local bool nvidia_is_own_call;

bool nvidia_load(void)
{
    const char *path = getenv(DATA_SANITIZER_VARIABLE), *missing = NULL;
    void *library = dlopen(path && *path ? path : DATA_SANITIZER_FILE, RTLD_NOW | RTLD_NODELETE);
    if (!library) {
        say("not recording: %s. " DATA_SANITIZER_ADVICE, dlerror());
        return false;
    }
#define FIND_IN_SANITIZER(name) missing = (nvidia.name = dlsym(library, #name)) ? missing : #name;
    SANITIZER_FUNCTIONS(FIND_IN_SANITIZER)
    if (missing) {
        say("not recording: this Compute Sanitizer lacks %s. " DATA_SANITIZER_ADVICE, missing);
        return false;
    }
    nvidia.sees_tensor_loads = dlsym(library, "sanitizerIsInsideRecursiveCallback") != NULL; /* both came in 13.3 */
#define FIND_IN_DRIVER(name) missing = (nvidia.name = libraries_driver_function(TEXT_OF(name))) ? missing : #name;
    DRIVER_FUNCTIONS(FIND_IN_DRIVER)
    FIND_IN_DRIVER(cuGraphNodeGetDependencies_v2)
    FIND_IN_DRIVER(cuGraphNodeGetDependentNodes_v2)
    if (missing)
        say("not recording: this driver lacks %s. A data run needs that of CUDA 12.4 or later.", missing);
    return !missing;
}

/* It tells no version, and accepts patches that it never calls. Those of fences came in 13.5, as did this driver call.
 */
void nvidia_learn_version(Sanitizer_SubscriberHandle subscriber)
{
    enum {
        CALL_OF_13_5 = 868,
        NO_CALL = 1 << 16
    };
    nvidia.sees_fences = !nvidia.sanitizerEnableCallback(1, subscriber, SANITIZER_CB_DOMAIN_DRIVER_API, CALL_OF_13_5) &&
                         nvidia.sanitizerEnableCallback(1, subscriber, SANITIZER_CB_DOMAIN_DRIVER_API, NO_CALL);
}
