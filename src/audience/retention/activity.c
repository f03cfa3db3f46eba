/* Reads a tag's rows, and unites those of each period. */
#include "prelude.h"

#include "utils/hsearch.h"

#include "audience/retention/activity.h"
#include "audience/segment/absence.h"
#include "audience/segment/rows.h"

#define EXPECTED_PERIODS 64

typedef struct Reading
{
	BkPeriodUnit unit;
	BkUnion nobody;
	HTAB *by_period;
	List *periods;
} Reading;

BkTag *
bk_retention_tag(BkSegmentSource *source, const char *name)
{
	BkTag *tag = palloc(sizeof(BkTag));
	Size length = strlen(name);

	*tag = (BkTag){.name = name};
	if (length > 1 && name[length - 1] == '?' &&
		!*bk_tags_with_rows(source, list_make1(tag), false))
		*tag = (BkTag){pnstrdup(name, length - 1), .may_be_missing = true};
	return tag;
}

static void
take_row(void *argument, const BkTagRow *row)
{
	Reading *reading = argument;
	int32 period = bk_period_of(reading->unit, row->day);
	bool is_known;
	BkActivity *activity = hash_search(reading->by_period, &period, HASH_ENTER, &is_known);

	if (!is_known)
	{
		MemoryContext caller = MemoryContextSwitchTo(reading->nobody.memory);

		activity->members = reading->nobody;
		reading->periods = lappend(reading->periods, activity);
		MemoryContextSwitchTo(caller);
	}
	if (!row->value.isnull)
		bk_union_add(&activity->members, row->value.value);
}

static int
compare_periods(const ListCell *a, const ListCell *b)
{
	return ((BkActivity *) lfirst(a))->period - ((BkActivity *) lfirst(b))->period;
}

static void
check_absent_tag(BkSegmentSource *source, BkTag *tag)
{
	BkAbsence reason = *bk_explain_absence(list_make1(source), list_make1(tag), true);

	if (reason == BK_TAG_HAS_NO_DAYS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("tag \"%s\" has no days in \"%s\"", tag->name, source->name),
				errdetail("The day of each of its rows is null."));
	if (reason == BK_TAG_IS_UNKNOWN && !tag->may_be_missing)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("unknown tag \"%s\"", tag->name),
				errdetail("It has no row in \"%s\".", source->name), errhint(BK_UNKNOWN_TAG_HINT));
}

List *
bk_read_activity(BkSegmentSource *source, BkTag *tag, BkPeriodUnit unit, DateADT last_day)
{
	HASHCTL layout = {
		.keysize = sizeof(int32), .entrysize = sizeof(BkActivity), .hcxt = CurrentMemoryContext};
	Reading reading = {unit,
					   {CurrentMemoryContext, .width = source->bitmap.width},
					   .by_period = hash_create("bitkit retention periods", EXPECTED_PERIODS,
												&layout, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT)};

	bk_visit_tag_rows(source, list_make1(tag), source->bitmap,
					  &(BkDaySpan){DATEVAL_NOBEGIN, last_day}, take_row, &reading);
	if (reading.periods == NIL)
		check_absent_tag(source, tag);
	list_sort(reading.periods, compare_periods);
	return reading.periods;
}
