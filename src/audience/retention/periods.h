/* Days, weeks from Monday and months, each numbered so that the next is one more. */
#ifndef BITKIT_AUDIENCE_RETENTION_PERIODS_H
#define BITKIT_AUDIENCE_RETENTION_PERIODS_H

#include "utils/date.h"

typedef enum BkPeriodUnit
{
	BK_PERIOD_DAY,
	BK_PERIOD_WEEK,
	BK_PERIOD_MONTH
} BkPeriodUnit;

/* That of the date -infinity. It is less than every other. */
#define BK_PERIOD_BEFORE_ALL (-1)

/* Raises 22023 for an unknown name. */
extern BkPeriodUnit bk_period_unit(const char *name);

extern int32 bk_period_of(BkPeriodUnit unit, DateADT day);
extern DateADT bk_period_start(BkPeriodUnit unit, int32 period);

#endif
