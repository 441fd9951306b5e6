/* The buffers that CUPTI is lent. */
#include "core/activity_buffers.h"
#include "core/base.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    SMALL = 64 << 10,
    LARGE = 512 << 10
};

static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;

typedef struct {
    uint8_t *records;
    size_t size;
} Loan;

static CUptiResult keep_callbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                  CUpti_BuffersCallbackCompleteFunc on_complete)
{
    request = on_request;
    complete = on_complete;
    return CUPTI_SUCCESS;
}

static CUptiResult ignore_attribute(CUpti_ActivityAttribute attribute, size_t *size, void *value)
{
    (void)attribute, (void)size, (void)value;
    return CUPTI_SUCCESS;
}

static int prepare(void **state)
{
    (void)state;
    cupti.cuptiActivityRegisterCallbacks = keep_callbacks;
    cupti.cuptiActivitySetAttribute = ignore_attribute;
    activity_buffers_prepare();
    return (int)activity_buffers_register();
}

static Loan borrow(void)
{
    Loan loan;
    request(&loan.records, &loan.size, &(size_t){0});
    return loan;
}

static void give_back(Loan loan, size_t filled)
{
    complete(NULL, 0, loan.records, loan.size, filled);
}

static void a_backlog_is_refused_where_cupti_survives_that(void **state)
{
    (void)state;
    cupti.version = CUPTI_12_9;
    activity_buffers_limit(2 * (size_t)SMALL);
    Loan first = borrow(), second = borrow();
    assert_non_null(second.records);
    assert_null(borrow().records);
    give_back(first, 0);
    assert_non_null(borrow().records);
    assert_null(borrow().records);
    cupti.version = CUPTI_12_8;
    assert_non_null(borrow().records);
    activity_buffers_limit(SIZE_MAX);
}

static void buffers_are_large_while_they_fill_fast(void **state)
{
    (void)state;
    Loan slow = borrow(), loan = borrow();
    assert_int_equal(loan.size, SMALL);
    for (int tries = 0; tries < 20 && loan.size == SMALL; tries++) { /* this thread may lose its core meanwhile */
        give_back(loan, SMALL);
        loan = borrow();
    }
    assert_int_equal(loan.size, LARGE);
    usleep(150000);
    give_back(loan, 100);
    assert_int_equal(borrow().size, LARGE);
    give_back(slow, SMALL);
    assert_int_equal(borrow().size, SMALL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backlog_is_refused_where_cupti_survives_that),
        cmocka_unit_test(buffers_are_large_while_they_fill_fast),
    };
    return cmocka_run_group_tests(tests, prepare, NULL);
}
