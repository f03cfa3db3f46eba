/* Telling a tag that nobody has just now from one that is misspelt, or that cannot be measured. */
#ifndef BITKIT_AUDIENCE_SEGMENT_ABSENCE_H
#define BITKIT_AUDIENCE_SEGMENT_ABSENCE_H

#include "audience/segment/source.h"

/* Why a query found no row of a tag. */
typedef enum BkAbsence
{
	BK_TAG_IS_ELSEWHERE, /* on other days, or under other keys */
	BK_TAG_HAS_NO_DAYS,
	BK_TAG_IS_UNKNOWN
} BkAbsence;

/* One for each of `tags`, a list of BkTags. With `needs_day`, all the sources must have days. */
extern BkAbsence *bk_explain_absence(const List *sources, const List *tags, bool needs_day);

#endif
