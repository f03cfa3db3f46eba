/* Reads the rows of some tags from a segment's source, with the caller's rights. */
#ifndef BITKIT_AUDIENCE_SEGMENT_ROWS_H
#define BITKIT_AUDIENCE_SEGMENT_ROWS_H

#include "audience/segment/source.h"

typedef struct BkTagRow
{
	const BkTagEntry *matches; /* the tags that were asked for and equal the row's */
	int match_count;
	NullableDatum value; /* as the source gave it: perhaps a TOAST pointer, or expanded */
	DateADT day;         /* set only if days were asked for */
} BkTagRow;

/* Runs in a memory context that is reset after each row. */
typedef void (*BkTagRowVisitor)(void *argument, const BkTagRow *row);

/*
 * Visits the rows that have one of `tags`, a list of BkTags, and that the source's keys allow.
 * Unless `days` is a null pointer, their day must be among those.
 */
extern void bk_visit_tag_rows(BkSegmentSource *source, const List *tags, BkSourceColumn column,
							  const BkDaySpan *days, BkTagRowVisitor visit, void *argument);

/* Whether each tag has a row, or with `needs_day` one that has a day, whatever the keys say. */
extern bool *bk_tags_with_rows(BkSegmentSource *source, const List *tags, bool needs_day);

/* Whether a column has 0, 1 or more values in the rows of these tags. Gives one of them. */
extern int bk_distinct_values(BkSegmentSource *source, const List *tags, const char *column,
							  NullableDatum *value);

#endif
