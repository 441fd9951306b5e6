#include "job/together.h"
#include "unit.h"

enum {
    STEPS = 10,
    RANKS = 3,
    MOVING = 100000 /* ns */
};

/* Each step computes, and then joins one all-reduce that the slowest rank ends. */
static Sketch sketch_of(Job *job, Index rank, Time own, Time slowest, Time skew)
{
    Sketch made = {.identity = 1,
                   .has_steps = true,
                   .all_steps = STEPS,
                   .steady_steps = STEPS - 1,
                   .median_step = slowest + MOVING,
                   .mean_step = slowest + MOVING};
    made.lags.first = memory_new(STEPS + 1, sizeof(Index));
    ARRAY_ADD(made.channels, {.communicator = UINT64_MAX, .total = STEPS, .from = NONE, .to = NONE, .size = RANKS});
    for (Index step = 0; step < STEPS; step++) {
        Time begin = skew + step * made.median_step;
        ARRAY_ADD(made.nodes, {begin + own, begin + made.median_step, step, 0, false});
        ARRAY_ADD(made.calls, {step, 1 << 20, step, 0, CCT_COLLECTIVE_ALL_REDUCE});
        ARRAY_ADD(made.steps,
                  {step + 1, step, step, step ? STEP_TYPICAL : STEP_ANCHOR, {own}, 1, 1, {{NONE, 0}, {NONE, 0}}});
        if (step)
            ARRAY_ADD(made.lags.all, {own, step - 1, {{(float)own}}});
        made.lags.first[step + 1] = (Index)made.lags.all.count;
    }
    ARRAY_ADD(made.cures, {1, 0});
    sketch_pack(&made, &made.lags);
    Sketch read = {.packed = memory_printf("%s", made.packed)};
    ARRAY_ADD(read.texts, strings_take(&job->strings, memory_printf("process %u", rank)));
    sketch_free(&made);
    return read;
}

/* Rank 1 takes `slowest`, and rank 2 has another clock. */
static Job job_of(Time slowest)
{
    Job job = {0};
    for (Index rank = 0; rank < RANKS; rank++) {
        Sketch sketch = sketch_of(&job, rank, rank == 1 ? slowest : MILLISECOND, slowest, rank == 2 ? SECOND : 0);
        assert_true(sketch_unpack(&sketch));
        ARRAY_ADD(job.sketches, sketch);
        ARRAY_ADD(job.ranks, {.rank = rank, .identity = sketch.identity});
    }
    return job;
}

static void a_sketch_is_read_as_it_was_packed(void **state)
{
    Job job = job_of(2 * MILLISECOND);
    const Sketch *sketch = &job.sketches.items[2];
    assert_string_equal(job_text(&job, sketch->identity), "process 2");
    assert_true(sketch->channels.items[0].communicator == UINT64_MAX && sketch->channels.items[0].from == NONE);
    assert_int_equal(sketch->nodes.items[1].start, SECOND + 3 * MILLISECOND + MOVING);
    SketchLags cured = sketch_cured_lags(sketch, sketch_find_cure(sketch, sketch->identity));
    assert_int_equal(cured.all.count, STEPS - 1);
    assert_true(cured.all.items[3].from == 3 && cured.all.items[3].own[0][OWN_KERNELS] == MILLISECOND);
    sketch_lags_free(&cured);
    job_free(&job);
}

static void the_path_runs_through_the_late_rank(void **state)
{
    Job job = job_of(2 * MILLISECOND);
    Together together = together_new(&job);
    const Across *across = &job.across;
    assert_true(across->late.count == 1 && across->late.items[0].rank == 1);
    assert_int_equal(across->ranks[2].clock_offset, -SECOND);
    assert_int_equal(across->cells[0].waiting, MILLISECOND);
    assert_int_equal(across->cells[across->steps.count].late_by, MILLISECOND);
    Time covered = 0;
    FOR_EACH (leg, across->path) {
        assert_true(leg->meeting != NONE || leg->rank == 1);
        covered += leg->time.end - leg->time.start;
    }
    assert_int_equal(covered, (STEPS - 1) * (2 * MILLISECOND + MOVING));
    assert_float_equal(together_gain(&together, (Trial){.relief = together.balance, .network = 2}), 0.5, 0.001);
    together_free(&together);
    job_free(&job);
}

static void a_rank_is_late_from_four_percent_of_a_step(void **state)
{
    for (size_t is_late = 0; is_late < 2; is_late++) {
        Job job = job_of(MILLISECOND + (is_late ? 48 : 44) * MICROSECOND);
        Together together = together_new(&job);
        assert_int_equal(job.across.late.count, is_late);
        together_free(&together);
        job_free(&job);
    }
}

/* What can still be read must be safe to replay, which the sanitizers judge. */
static void a_changed_character_is_refused_or_harmless(void **state)
{
    size_t refused = 0, taken = 0;
    for (size_t place = 0, length = 1; place < length; place++) {
        for (const char *digit = "012O^}!"; *digit; digit++) {
            Job job = job_of(2 * MILLISECOND);
            sketch_free(&job.sketches.items[1]);
            Sketch *sketch = &job.sketches.items[1];
            *sketch = sketch_of(&job, 1, 2 * MILLISECOND, 2 * MILLISECOND, 0);
            length = strlen(sketch->packed);
            sketch->packed[place] = *digit;
            bool is_read = sketch_unpack(sketch);
            assert_false(is_read && *digit == '!');
            *(is_read ? &taken : &refused) += 1;
            Together together = is_read ? together_new(&job) : (Together){0};
            together_free(&together);
            job_free(&job);
        }
    }
    assert_true(refused > taken && taken > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sketch_is_read_as_it_was_packed),
        cmocka_unit_test(the_path_runs_through_the_late_rank),
        cmocka_unit_test(a_rank_is_late_from_four_percent_of_a_step),
        cmocka_unit_test(a_changed_character_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
