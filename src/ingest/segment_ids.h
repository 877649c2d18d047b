/* Each segment takes new ids, so a recording that keeps only its end uses them all up within days.
 * They then begin again: the rows that had them first were dropped long before. */
#pragma once

#include <stdint.h>

/* Far more than a segment takes. */
#define SEGMENT_ID_RESERVE (UINT32_C(1) << 28)

static inline uint32_t segment_first_id(uint32_t next_id, uint32_t lowest_id)
{
    return next_id < UINT32_MAX - SEGMENT_ID_RESERVE ? next_id : lowest_id;
}
