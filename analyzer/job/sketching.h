/* Sketches each rank of a trace that communicates. */
#ifndef JOB_SKETCHING_H
#define JOB_SKETCHING_H

#include "findings/findings.h"
#include "measure/ranks.h"
#include "trace/sketch.h"

typedef struct {
    char *packed;
    Strings texts;
} PackedSketch;

typedef ARRAY(PackedSketch) PackedSketches;

/* Changes to replay in place of the findings' cures. */
typedef struct {
    const Change *changes;
    size_t count;
} Asked;

/* `asked` may be NULL. */
PackedSketches sketches_draw(const Facts *facts, const Findings *findings, const RankFigures *ranks,
                             const Asked *asked);
void sketches_free(PackedSketches *sketches);

#endif
