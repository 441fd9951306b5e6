/* Where ranks stand, and where they hang, as JSON. */
#ifndef RENDER_JSON_HANGS_H
#define RENDER_JSON_HANGS_H

#include "render/json/values.h"
#include "trace/hang.h"

/* Adds the member "standing" to each object of `ranks` whose process has made collectives. */
void render_standings_json(cJSON *ranks, const Standings *standings);

/* Adds the member "hangs". */
void render_hangs_json(cJSON *tree, const Standings *standings, const Hangs *hangs);

#endif
