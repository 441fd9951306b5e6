/* Where a job hangs, as text. */
#ifndef RENDER_TEXT_HANGS_H
#define RENDER_TEXT_HANGS_H

#include "render/text/answers.h"
#include "trace/hang.h"

void render_hangs(const Screen *screen, const Hangs *hangs, bool verbose);

#endif
