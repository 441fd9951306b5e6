/* Steps of the test program that use NVTX as NCCL 2.28 does. */
#ifndef TESTS_NCCL_H
#define TESTS_NCCL_H

void nccl_use(int communicator); /* 0 is a version before 2.25, which has no ids */
void nccl_set_size(int size);
void nccl_init(int rank);
void nccl_init_all(int gpus);
void nccl_split(int key);
void nccl_all_reduce(int bytes);
void nccl_all_gather(int bytes);
void nccl_broadcast(int root);
void nccl_send(int peer);
void nccl_receive(int peer);
void nccl_group(int begins);
void nccl_capture(int graph);      /* an all-reduce */
void nccl_block(int milliseconds); /* the next call, before its launch */
void nccl_call_library(void);      /* the real one, with no communicator, which needs no GPU */

#endif
