/* Which day it is for a source. */
#ifndef BITKIT_AUDIENCE_SEGMENT_TODAY_H
#define BITKIT_AUDIENCE_SEGMENT_TODAY_H

#include "audience/segment/source.h"

/* The argument `as_of`: a date, or an instant, whose date depends on the source. */
typedef struct BkAsOf
{
	bool is_instant;
	DateADT date;
	TimestampTz instant;
} BkAsOf;

/* NULL and the date infinity stand for now(). */
extern BkAsOf bk_as_of_argument(FunctionCallInfo fcinfo, int argument);

/* The source's today. Only the rows of `tags`, a list of BkTags, will be read by it. */
extern DateADT bk_source_today(BkSegmentSource *source, BkAsOf as_of, const List *tags);

#endif
