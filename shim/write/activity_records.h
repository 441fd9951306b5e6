/* Translates CUPTI's activity records into rows. */
#ifndef SHIM_WRITE_ACTIVITY_RECORDS_H
#define SHIM_WRITE_ACTIVITY_RECORDS_H

#include "core/libraries.h"
#include "core/phase.h"

/* Fails only if kernels cannot be traced. Any other kind that CUPTI refuses is noted as unseen. */
CUptiResult activity_records_change_level(Level from, Level to);
void activity_records_write(const CUpti_Activity *record);

#endif
