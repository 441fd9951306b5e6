/* What the test program asks of the stand-in for CUPTI and the driver. */
#ifndef TESTS_STAND_IN_H
#define TESTS_STAND_IN_H

enum {
    DISK_WORKS,
    DISK_STALLED,
    DISK_FULL
};
extern _Atomic int stand_in_disk, stand_in_withholds_kernels;

void stand_in_initialise(void);
void stand_in_launch(void);
void stand_in_free(unsigned microseconds);
void stand_in_poll(int queries);
void stand_in_synchronize(unsigned microseconds);
void stand_in_profile(int on);
void stand_in_create_context(int device);
void stand_in_retain(void);
void stand_in_release(void);

#endif
