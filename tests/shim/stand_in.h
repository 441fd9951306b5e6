/* What the test program asks of the stand-in for CUPTI and the driver. */
#ifndef TESTS_STAND_IN_H
#define TESTS_STAND_IN_H

void stand_in_initialise(void);
void stand_in_launch(void);
void stand_in_free(unsigned microseconds);
void stand_in_poll(int queries);
void stand_in_retain(void);
void stand_in_release(void);

#endif
