/* Reads where a rank stands from its summary. */
#ifndef READ_STANDINGS_H
#define READ_STANDINGS_H

#include "trace/standings.h"

#include <cjson/cJSON.h>

/* Adds the member "standing" of a rank's object, if it has one. What is malformed is left out. */
void standings_read(Standings *standings, const cJSON *rank);

#endif
