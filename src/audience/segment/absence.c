/* Looks for tags beyond a query's window and keys. */
#include "prelude.h"

#include "audience/segment/absence.h"
#include "audience/segment/rows.h"

/* Gives the tags that are still unknown and have a row a better reason. */
static void
look_in(BkSegmentSource *source, const List *tags, bool needs_day, BkAbsence reason,
		BkAbsence *reasons)
{
	List *unknown = NIL;
	ListCell *item;

	foreach (item, tags)
		if (reasons[foreach_current_index(item)] == BK_TAG_IS_UNKNOWN)
			unknown = lappend(unknown, lfirst(item));

	const bool *found = bk_tags_with_rows(source, unknown, needs_day);

	for (int i = 0; i < list_length(tags); i++)
		if (reasons[i] == BK_TAG_IS_UNKNOWN && *found++)
			reasons[i] = reason;
}

BkAbsence *
bk_explain_absence(const List *sources, const List *tags, bool needs_day)
{
	BkAbsence *reasons = palloc(list_length(tags) * sizeof(BkAbsence));
	ListCell *item;

	for (int i = 0; i < list_length(tags); i++)
		reasons[i] = BK_TAG_IS_UNKNOWN;
	foreach (item, sources)
		look_in(lfirst(item), tags, needs_day, BK_TAG_IS_ELSEWHERE, reasons);
	foreach (item, needs_day ? sources : NIL)
		look_in(lfirst(item), tags, false, BK_TAG_HAS_NO_DAYS, reasons);
	return reasons;
}
