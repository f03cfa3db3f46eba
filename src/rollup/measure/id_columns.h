/* The columns in which a part keeps ids. Only the files that implement bk_ids_kind include this. */
#ifndef BITKIT_ROLLUP_MEASURE_ID_COLUMNS_H
#define BITKIT_ROLLUP_MEASURE_ID_COLUMNS_H

#include "bsi/sql/datum.h"
#include "roaring/format/format.h"
#include "roaring/sql/datum.h"
#include "rollup/measure/loose.h"
#include "rollup/measure/measure.h"

enum
{
	LOOSE,
	NULLS,   /* how many rows have no id */
	MEMBERS, /* the ids whose count is positive */
	REMOVED, /* the ids whose count is negative */
	COUNTS,  /* all counts other than 0; left out when each is 1 or -1 */
	SUMS
};

static inline bool
has_column(const BkMeasure *measure, BkPart part, int column)
{
	return column < measure->column_count && !bk_column(measure, part, column).isnull;
}

static inline const BkSet *
set_in(const BkMeasure *measure, BkPart part, int column)
{
	return bk_roaring_set(bk_column(measure, part, column).value, measure->width);
}

static inline BkBsi
bsi_in(const BkMeasure *measure, BkPart part, int column)
{
	BkBsi bsi = bk_bsi_read(bk_column(measure, part, column).value);

	return bsi.width == measure->width ? bsi : bk_bsi_cast(&bsi, measure->width);
}

static inline void
write_set(const BkMeasure *measure, BkPart into, int column, BkSet set)
{
	bk_set_column(measure, into, column,
				  (NullableDatum){set.length == 0 ? 0
												  : PointerGetDatum(bk_set_flatten(
														&set, measure->width, BK_FORMS_SMALLEST)),
								  set.length == 0});
}

static inline uint64
member_of(const BkMeasure *measure, uint64 id)
{
	return bk_number_to_member((int64) id, measure->width);
}

static inline BkLooseIds
loose_ids_of(const BkMeasure *measure, const BkPart *parts, int count)
{
	BkLooseIds loose = {0};
	int lists = 0;

	for (int i = 0; i < count; i++)
		if (has_column(measure, parts[i], LOOSE))
		{
			bk_loose_read(&loose, bk_column(measure, parts[i], LOOSE).value,
						  measure->ids == BK_IDS_SUMMED);
			lists++;
		}
	if (lists > 1)
		bk_loose_settle(&loose);
	return loose;
}

static inline bool
any_has(const BkMeasure *measure, const BkPart *parts, int count, int column)
{
	for (int i = 0; i < count; i++)
		if (has_column(measure, parts[i], column))
			return true;
	return false;
}

/* Each part has a memory context to itself, so that one is in memory at a time. */
static inline MemoryContext
enter_scratch(void)
{
	return MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "bitkit rollup part", ALLOCSET_DEFAULT_SIZES));
}

static inline BkAccumulator *
new_union(void)
{
	BkAccumulator *united = palloc(sizeof(BkAccumulator));

	bk_accumulator_init(united, BK_OR);
	return united;
}

#endif
