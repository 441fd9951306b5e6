/* What the test program asks of the stand-in for CUPTI and the driver. */
#ifndef TESTS_STAND_IN_H
#define TESTS_STAND_IN_H

enum {
    DISK_WORKS,
    DISK_STALLED,
    DISK_FULL
};
enum {
    STAND_IN_GRAPH_NODES = 20
};
extern _Atomic int stand_in_disk, stand_in_withholds_kernels;

void stand_in_initialise(void);
void stand_in_launch(void);
void stand_in_free(unsigned microseconds);
void stand_in_poll(int queries);
void stand_in_synchronize(unsigned microseconds);
void stand_in_synchronize_device(void);
void stand_in_profile(int on);
void stand_in_create_context(int device);
void stand_in_create_event(int flags);
void stand_in_record_event(void);
void stand_in_run_long_kernel(int milliseconds);
void stand_in_freeze(void);
void stand_in_retain(void);
void stand_in_release(void);
void stand_in_replace_module(int number);
void stand_in_capture(int begins);
void stand_in_capture_kernel(int graph); /* as its first node */
void stand_in_build_graph(int graph);
void stand_in_launch_graph(int graph);
void stand_in_create_green_context(int sms);
void stand_in_describe_device(void);
void stand_in_synchronize_elsewhere(void);

#endif
