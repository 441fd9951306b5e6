/* Every answer as text. */
#ifndef RENDER_TEXT_ANSWERS_H
#define RENDER_TEXT_ANSWERS_H

#include "answer/check.h"
#include "answer/diff.h"
#include "answer/job_whatif.h"
#include "answer/plan.h"
#include "answer/timetable.h"
#include "answer/whatif.h"
#include "answer/why.h"
#include "render/text/text.h"
#include "trace/summary.h"

void render_report(const Screen *screen, const Report *report, bool verbose);
/* Both print nothing without counters. */
void render_uses(const Screen *screen, const Report *report, Index gpu, size_t most_rows);
void render_use_table(const Screen *screen, const Report *report, Index gpu);

void render_data_run(const Screen *screen, const DataRun *run, bool verbose);
void render_races(const Screen *screen, const DataRun *run, size_t most, bool with_possible);
void render_data_notes(const Screen *screen, const Flow *flow, bool verbose);

/* `flow` may be NULL, and `other` NONE. */
void render_data_story(const Screen *screen, const DataRun *run, const Flow *flow, Index op, Index other);

void render_tables(const Screen *screen, const Report *report, Index gpu);
void render_lines(const Screen *screen, const Report *report, bool verbose);
void render_story(const Screen *screen, const Report *report, const Story *story, bool whole_stack);
void render_job(const Screen *screen, const Job *job, bool verbose);
void render_job_what_if(const Screen *screen, const JobWhatIf *result);
void render_what_if(const Screen *screen, const WhatIf *result);
void render_timetable(const Screen *screen, const Timetable *table);
void render_comparison(const Screen *screen, const Comparison *comparison);
void render_rules(const Screen *screen, const CheckRule *rules, size_t count);
void render_plan(const Screen *screen, const Plan *plan);

/* A finding's picture, place in the program, evidence and change. */
void render_finding_body(const Screen *screen, const Report *report, const Finding *finding);

/* An operation's line, and the user's frames that led there; or all frames. Nothing if it has no site. */
void render_stack(const Screen *screen, const Trace *trace, const Op *op, bool whole);

/* A few rows that show the finding's costliest occurrence to scale. */
void render_picture(const Screen *screen, const Report *report, const Finding *finding);

#endif
