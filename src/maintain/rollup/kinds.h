/* The aggregates that a rollup can maintain. */
#ifndef BITKIT_MAINTAIN_ROLLUP_KINDS_H
#define BITKIT_MAINTAIN_ROLLUP_KINDS_H

#include "maintain/rollup/measure.h"

/* The first that matches applies. The last has no `aggregates`. */
extern const BkMeasureKind bk_measure_kinds[];

#endif
