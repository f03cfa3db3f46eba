/* Reads the rows of some tags from a segment's source. */
#ifndef BITKIT_AUDIENCE_SEGMENT_ROWS_H
#define BITKIT_AUDIENCE_SEGMENT_ROWS_H

#include "audience/segment/expression.h"
#include "audience/segment/source.h"

typedef struct BkTagRow
{
	int position;         /* among the terms that were asked for */
	NullableDatum bitmap; /* as the source gave it: perhaps a TOAST pointer, or expanded */
	NullableDatum day;    /* set only under a condition that counts days */
} BkTagRow;

/* Runs in a memory context that is reset after each row. */
typedef void (*BkTagRowVisitor)(void *argument, const BkTagRow *row);

/*
 * Visits the rows of sorted terms that have one condition. If that counts days, they come in the
 * order of their days.
 */
extern void bk_visit_tag_rows(const BkSegmentSource *source, const BkTerm *terms, int count,
							  BkTagRowVisitor visit, void *argument);

/* The first tag of these sorted terms that has no row on any day, or NULL. Reads no bitmap. */
extern const char *bk_first_tag_without_rows(const BkSegmentSource *source, const BkTerm *terms,
											 int count);

#endif
