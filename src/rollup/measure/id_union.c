/* Uniting the ids of a group's parts, less those whose rows have all been deleted. */
#include "prelude.h"

#include "access/detoast.h"

#include "rollup/measure/id_columns.h"
#include "rollup/measure/id_union.h"
#include "rollup/measure/ledger.h"

#define LEAST_BULK_BYTES 2048

static void
unite_column(const BkMeasure *measure, const BkPart *parts, int count, int column,
			 BkAccumulator *into)
{
	if (!any_has(measure, parts, count, column))
		return;

	MemoryContext caller = enter_scratch();

	for (int i = 0; i < count; i++)
		if (has_column(measure, parts[i], column))
		{
			CHECK_FOR_INTERRUPTS();
			bk_accumulator_add(into, set_in(measure, parts[i], column));
			MemoryContextReset(CurrentMemoryContext);
		}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

/* Adds the loose ids whose count has this sign. Returns whether there are any of the other. */
static bool
unite_loose(const BkMeasure *measure, const BkLooseIds *loose, int sign, BkAccumulator *into)
{
	bool has_others = false;

	for (uint32 i = 0; i < loose->count; i++)
	{
		if (into != NULL && loose->items[i].count * sign > 0)
			bk_accumulator_add_member(into, member_of(measure, loose->items[i].id));
		has_others |= loose->items[i].count * sign < 0;
	}
	return has_others;
}

static bool
has_removals(const BkMeasure *measure, const BkPart *parts, int count, const BkLooseIds *loose)
{
	return unite_loose(measure, loose, 1, NULL) || any_has(measure, parts, count, REMOVED);
}

/* Counts are read only for the ids that some part removes. */
static void
unite(const BkMeasure *measure, const BkPart *parts, int count, BkLooseIds loose,
	  BkAccumulator *into)
{
	BkAccumulator *members = has_removals(measure, parts, count, &loose) ? new_union() : into;

	unite_column(measure, parts, count, MEMBERS, members);
	unite_loose(measure, &loose, 1, members);
	if (members == into)
		return;

	BkAccumulator *removed = new_union();

	unite_column(measure, parts, count, REMOVED, removed);
	unite_loose(measure, &loose, -1, removed);

	BkSet doubtful = bk_accumulator_view(removed), all = bk_accumulator_view(members);
	BkBsi counts =
		bk_bsi_accumulator_view(&bk_ledger_of(measure, parts, count, &loose, &doubtful)->counts);
	BkSet present = bk_bsi_between(&counts, 1, PG_INT64_MAX, true);
	BkSet gone = bk_set_combine(BK_ANDNOT, &doubtful, &present);
	BkSet left = bk_set_combine(BK_ANDNOT, &all, &gone);

	bk_accumulator_add(into, &left);
}

void
bk_unite_ids(BkMeasure *measure, const BkPart *parts, int count, BkAccumulator *into)
{
	unite(measure, parts, count, loose_ids_of(measure, parts, count), into);
}

/* The part with the largest set, if that is worth reading where it lies; or -1. */
static int
find_bulk(const BkMeasure *measure, const BkPart *parts, int count)
{
	Size largest = LEAST_BULK_BYTES;
	int bulk = -1;

	for (int i = 0; i < count; i++)
	{
		Size size = has_column(measure, parts[i], MEMBERS)
						? toast_raw_datum_size(bk_column(measure, parts[i], MEMBERS).value)
						: 0;

		bulk = size > largest ? i : bulk;
		largest = Max(largest, size);
	}
	return bulk;
}

/* A group that is being written to is mostly one large part. This unites all but that `bulk`. */
static BkSet
unite_rest(const BkMeasure *measure, const BkPart *parts, int count, int *bulk)
{
	BkLooseIds loose = loose_ids_of(measure, parts, count);
	BkAccumulator *rest = new_union();

	*bulk = has_removals(measure, parts, count, &loose) ? -1 : find_bulk(measure, parts, count);
	if (*bulk < 0)
		unite(measure, parts, count, loose, rest);
	else
	{
		unite_column(measure, parts, *bulk, MEMBERS, rest);
		unite(measure, parts + *bulk + 1, count - *bulk - 1, loose, rest);
	}
	return bk_accumulator_view(rest);
}

int64
bk_count_ids(const BkMeasure *measure, const BkPart *parts, int count)
{
	int bulk;
	BkSet rest = unite_rest(measure, parts, count, &bulk);

	return (int64) (bulk < 0 ? bk_set_count(&rest)
							 : bk_set_combined_count(BK_OR, set_in(measure, parts[bulk], MEMBERS),
													 &rest));
}

BkSet
bk_all_ids(const BkMeasure *measure, const BkPart *parts, int count)
{
	int bulk;
	BkSet rest = unite_rest(measure, parts, count, &bulk);

	if (bulk < 0)
		return rest;

	MemoryContext caller = enter_scratch();
	const BkSet *most = set_in(measure, parts[bulk], MEMBERS);
	MemoryContext scratch = MemoryContextSwitchTo(caller);
	BkSet members = bk_set_combine(BK_OR, most, &rest);

	MemoryContextDelete(scratch);
	return members;
}
