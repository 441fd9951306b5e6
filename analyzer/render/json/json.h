/* Every answer as JSON. */
#ifndef RENDER_JSON_JSON_H
#define RENDER_JSON_JSON_H

#include "answer/check.h"
#include "answer/diff.h"
#include "answer/job_whatif.h"
#include "answer/plan.h"
#include "answer/timetable.h"
#include "answer/whatif.h"
#include "answer/why.h"
#include "render/json/values.h"
#include "trace/summary.h"

void render_report_json(JsonWriter *writer, const Report *report, bool with_rows);
void render_job_json(JsonWriter *writer, const Job *job);
void render_job_to_merge(JsonWriter *writer, const Job *job); /* the same, with the sketches */
void render_job_what_if_json(JsonWriter *writer, const JobWhatIf *result);
void render_what_if_json(JsonWriter *writer, const WhatIf *result);
void render_comparison_json(JsonWriter *writer, const Comparison *comparison);
void render_rules_json(JsonWriter *writer, const Trace *trace, const CheckRule *rules, size_t count);
void render_plan_json(JsonWriter *writer, const Plan *plan);

/* Adds the member "corrections". */
void render_corrections(cJSON *tree, const WhatIf *result);

/* A new tree with what every answer of a job begins with; and a merged finding's object. */
cJSON *render_tree_of_job(const Job *job, const char *headline);
cJSON *render_job_finding(const Job *job, const JobFinding *finding);

/* The member "sketches", if there are any. */
void render_sketches(JsonWriter *writer, const PackedSketches *sketches);

/* An operation's shape and verdict, as members of an object that already has one. */
void render_op_members(JsonWriter *writer, const Report *report, Index op);

/* A new tree with the schema, and what is missing from the trace. */
cJSON *render_tree_of(const Trace *trace);

/* Adds the member "site". */
void render_site(cJSON *entry, const Trace *trace, Index site);

/* The same for an operation, with whether it is inferred. */
void render_op_site(JsonWriter *writer, const Trace *trace, const Op *op);

/* Adds the member "by" to a GPU's object. */
void render_lines_json(cJSON *device, const Trace *trace, const LineTable *table);

/* Adds the members "counters_note" and "counters" to a GPU's object. */
void render_counters_json(cJSON *device, const Report *report, Index gpu);

/* The member "use" of a kernel, if the trace has counters. */
void render_op_use(JsonWriter *writer, const Trace *trace, Index op);

/* The member "counter_samples". */
void render_counter_rows(JsonWriter *writer, const Report *report);

void render_data_run_json(JsonWriter *writer, const DataRun *run, bool with_rows);

/* The member "data" of a report, and of an operation. `flow` is NULL for a data run by itself. */
void render_data_member(cJSON *tree, const DataRun *run, const Flow *flow);
void render_op_data(JsonWriter *writer, const DataRun *run, const Flow *flow, Index op);

/* Adds the member "schedule". */
void render_timetable_json(cJSON *tree, const Timetable *table);

/* Appends a finding's object to an array, and returns it. */
cJSON *render_finding(cJSON *findings, const Report *report, const Finding *finding);

#endif
