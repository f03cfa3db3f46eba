/* The ids that a group's parts have between them. measure.h has bk_unite_ids(). */
#ifndef BITKIT_ROLLUP_MEASURE_ID_UNION_H
#define BITKIT_ROLLUP_MEASURE_ID_UNION_H

#include "rollup/measure/measure.h"

extern BkSet bk_all_ids(const BkMeasure *measure, const BkPart *parts, int count);
extern int64 bk_count_ids(const BkMeasure *measure, const BkPart *parts, int count);

#endif
