/* Chrome-trace JSON: a process for each GPU and each program, and in them a track for each stream and thread. */
#ifndef RENDER_CHROME_CHROME_H
#define RENDER_CHROME_CHROME_H

#include "answer/links.h"
#include "answer/report.h"
#include "render/json/writer.h"

/* `links` may be NULL. */
void render_chrome_trace(JsonWriter *writer, const Report *report, const RankLinks *links);

#endif
