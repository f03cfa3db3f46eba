/* Who had a tag in each period. */
#ifndef BITKIT_AUDIENCE_RETENTION_ACTIVITY_H
#define BITKIT_AUDIENCE_RETENTION_ACTIVITY_H

#include "audience/retention/periods.h"
#include "audience/segment/source.h"
#include "audience/segment/union.h"

typedef struct BkActivity
{
	int32 period;
	BkUnion members;
} BkActivity;

/*
 * The tag that an argument names. A question mark at its end allows it to be missing, unless some
 * row has the name as it stands.
 */
extern BkTag *bk_retention_tag(BkSegmentSource *source, const char *name);

/* The BkActivity of each period that has rows up to the last day, in order. */
extern List *bk_read_activity(BkSegmentSource *source, BkTag *tag, BkPeriodUnit unit,
							  DateADT last_day);

#endif
