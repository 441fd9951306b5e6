/* What driver calls change that later work depends on: streams, textures, tensor maps, mappings and graphs. These count
 * outside the window too. */
#ifndef SHIM_DATA_SIDE_EFFECTS_H
#define SHIM_DATA_SIDE_EFFECTS_H

#include "data/contexts.h"

/* To run as a call returns that has succeeded. `context` may be NULL. */
typedef void Effect(const Context *context, const void *parameters);

/* NULL for most calls. */
Effect *side_effects_find(const char *call_name);

#endif
