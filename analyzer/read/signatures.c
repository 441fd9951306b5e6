#include "read/signatures.h"

#include "read/communication.h"
#include "read/names.h"
#include "trace/calls.h"

Index signatures_add_kernel(Trace *trace, Text symbol, const Shape *shape, bool is_optix)
{
    Signature signature = {.shape = *shape, .is_optix = is_optix};
    signature.name = strings_take(&trace->strings, names_kernel(symbol ? trace_text(trace, symbol) : "unnamed kernel"));
    const char *name = trace_text(trace, signature.name);
    signature.short_name = strings_take(&trace->strings, names_shorten(is_optix ? "OptiX launch" : name));
    signature.is_communication = communication_names_kernel(name);
    ARRAY_ADD(trace->signatures, signature);
    return (Index)trace->signatures.count - 1;
}

Index signatures_add_whole_graph(Trace *trace, Text name)
{
    ARRAY_ADD(trace->signatures, {.name = name, .short_name = name, .is_whole_graph = true});
    return (Index)trace->signatures.count - 1;
}

Index signatures_find_transfer(Trace *trace, Map *known, CctTransferKind kind, bool is_pageable, uint64_t bytes)
{
    static const char *const names[] = {"copy",      "upload",    "download", "device copy",
                                        "host copy", "peer copy", "memset"};
    kind = (size_t)kind < COUNT_OF(names) ? kind : CCT_TRANSFER_OTHER;
    Index *signature = map_slot(known, KEY(kind, is_pageable, bytes));
    if (*signature == NONE) {
        Text name = strings_take(&trace->strings, memory_printf("%s%s", is_pageable ? "pageable " : "", names[kind]));
        *signature = (Index)trace->signatures.count;
        ARRAY_ADD(trace->signatures,
                  {.name = name, .short_name = name, .bytes = bytes, .transfer = kind, .is_pageable = is_pageable});
    }
    return *signature;
}

Index signatures_find_migration(Trace *trace, Map *known, CctTransferKind direction, uint64_t bytes)
{
    Index *signature = map_slot(known, KEY(direction, bytes));
    if (*signature == NONE) {
        Text name = strings_add(&trace->strings, direction == CCT_TRANSFER_UPLOAD     ? "page migration to the GPU"
                                                 : direction == CCT_TRANSFER_DOWNLOAD ? "page migration to the host"
                                                                                      : "page migration between GPUs");
        *signature = (Index)trace->signatures.count;
        ARRAY_ADD(trace->signatures,
                  {.name = name, .short_name = name, .bytes = bytes, .transfer = direction, .is_migration = true});
    }
    return *signature;
}

Call signatures_new_call(Trace *trace, const char *name)
{
    Text driver_name = strings_take(&trace->strings, names_driver_call(name));
    ARRAY_ADD(trace->call_details,
              {.driver_name = driver_name, .traits = calls_traits(trace_text(trace, driver_name))});
    return (Call){.name = strings_take(&trace->strings, calls_runtime_name(trace_text(trace, driver_name))),
                  .detail = (Index)trace->call_details.count - 1,
                  .context = NONE,
                  .stream = NONE,
                  .site = NONE};
}
