/* How a source's column `day` is defined, and which date each of its values is. */
#ifndef BITKIT_AUDIENCE_SEGMENT_DAYS_H
#define BITKIT_AUDIENCE_SEGMENT_DAYS_H

#include "nodes/primnodes.h"

#include "audience/segment/source.h"

typedef struct BkDayDefinition
{
	Oid view;         /* that computes the column, or InvalidOid if it is stored */
	Expr *expression; /* or NULL */
	text *zone;       /* that the expression or a generated column names, or NULL */
} BkDayDefinition;

/* It looks through views that only pass the column on. */
extern const BkDayDefinition *bk_day_definition(BkSegmentSource *source);

/* The date of an instant in the source's time zone, or else in the session's. */
extern DateADT bk_date_of_instant(BkSegmentSource *source, TimestampTz instant);

/* The date of a value of the column. */
extern DateADT bk_date_of_day(BkSegmentSource *source, Datum day);

#endif
