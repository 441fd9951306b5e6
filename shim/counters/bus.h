/* The PCIe counters count every byte on the wire. This leaves those that programs asked to move. */
#ifndef SHIM_COUNTERS_BUS_H
#define SHIM_COUNTERS_BUS_H

#include "counters/reading.h"

void bus_keep_payload(Reading *reading);

#endif
