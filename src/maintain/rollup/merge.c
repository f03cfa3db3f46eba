/*
 * The aggregates that merge the ids, counts and sums of a group's parts.
 *
 * They only collect their inputs, unread, until the end. So a group of one part returns that part's
 * TOAST pointer, and the caller can read it in slices or find it in the cache.
 */
#include "prelude.h"

#include "nodes/pg_list.h"
#include "utils/datum.h"

#include "bsi/sql/datum.h"
#include "maintain/rollup/tally.h"
#include "roaring/core/accumulator.h"
#include "roaring/sql/datum.h"

/* The state is a list of arrays of NullableDatum, one for each part that has any value. */
BK_FUNCTION(bk_bitkit_rollup_step)
{
	MemoryContext memory = bk_aggregate_context(fcinfo);
	int count = PG_NARGS() - 1;
	bool has_value = false;

	for (int i = 1; i <= count; i++)
		has_value |= !PG_ARGISNULL(i);
	if (!has_value)
		return bk_skip_row(fcinfo);

	MemoryContext caller = MemoryContextSwitchTo(memory);
	NullableDatum *part = palloc(count * sizeof(NullableDatum));

	for (int i = 0; i < count; i++)
	{
		part[i] = fcinfo->args[i + 1];
		if (!part[i].isnull)
			part[i].value = datumCopy(part[i].value, false, -1);
	}

	List *parts = lappend(PG_ARGISNULL(0) ? NIL : (List *) PG_GETARG_POINTER(0), part);

	MemoryContextSwitchTo(caller);
	PG_RETURN_POINTER(parts);
}

/* Calls `add` for each part in a context of its own, so that one part is in memory at a time. */
static void
each_part(const List *parts, void (*add)(const NullableDatum *part, void *argument), void *argument)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit rollup part", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	ListCell *item;

	foreach (item, parts)
	{
		CHECK_FOR_INTERRUPTS();
		add(lfirst(item), argument);
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

typedef struct Unions
{
	BkWidth width;
	BkAccumulator of[2]; /* the members and the removed */
} Unions;

static void
add_to_unions(const NullableDatum *tally, void *argument)
{
	Unions *unions = argument;

	for (int column = BK_TALLY_MEMBERS; column <= BK_TALLY_REMOVED; column++)
		if (!tally[column].isnull)
			bk_accumulator_add(&unions->of[column],
							   bk_roaring_set(tally[column].value, unions->width));
}

typedef struct Counts
{
	BkBsiAccumulator sum;
	const BkSet *ids;
} Counts;

static void
add_to_counts(const NullableDatum *tally, void *argument)
{
	Counts *counts = argument;

	bk_tally_add(&counts->sum, tally, counts->ids);
}

static BkBsiAccumulator *
add_up_counts(const List *parts, BkWidth width, const BkSet *ids)
{
	Counts *counts = palloc(sizeof(Counts));

	counts->ids = ids;
	bk_bsi_accumulator_init(&counts->sum, BK_BSI_PLUS, width, CurrentMemoryContext);
	each_part(parts, add_to_counts, counts);
	return &counts->sum;
}

/* Counts are read only for the ids that some part removes. */
BK_ROARING_FUNCTION(bk_bitkit_rollup_ids_final, bk_bitkit_rollup_ids64_final)
{
	const List *parts = (List *) PG_GETARG_POINTER(0);
	const NullableDatum *first = linitial(parts);

	if (list_length(parts) == 1)
	{
		fcinfo->isnull = first[BK_TALLY_MEMBERS].isnull;
		return first[BK_TALLY_MEMBERS].value;
	}

	BkResult *result = bk_result_begin(width);
	Unions *unions = palloc(sizeof(Unions));

	unions->width = width;
	bk_accumulator_init(&unions->of[BK_TALLY_MEMBERS], BK_OR);
	bk_accumulator_init(&unions->of[BK_TALLY_REMOVED], BK_OR);
	each_part(parts, add_to_unions, unions);

	BkSet members = bk_accumulator_view(&unions->of[BK_TALLY_MEMBERS]);
	BkSet doubtful = bk_accumulator_view(&unions->of[BK_TALLY_REMOVED]);

	if (doubtful.length > 0)
	{
		BkSet present = bk_tally_present(add_up_counts(parts, width, &doubtful));
		BkSet gone = bk_set_combine(BK_ANDNOT, &doubtful, &present);

		if (gone.length > 0)
			members = bk_set_combine(BK_ANDNOT, &members, &gone);
		fcinfo->isnull = members.length == 0;
	}
	return bk_result_end(result, members);
}

BK_ROARING_FUNCTION(bk_bitkit_rollup_counts_final, bk_bitkit_rollup_counts64_final)
{
	const List *parts = (List *) PG_GETARG_POINTER(0);
	const NullableDatum *first = linitial(parts);

	if (list_length(parts) == 1 && !first[BK_TALLY_COUNTS].isnull)
		return first[BK_TALLY_COUNTS].value;

	BkBsi counts = bk_bsi_accumulator_view(add_up_counts(parts, width, NULL));
	BkSet zeros = bk_bsi_between(&counts, 0, 0, true);

	if (zeros.length > 0)
		counts = bk_bsi_restrict(BK_ANDNOT, &counts, &zeros);
	if (counts.count == 0)
		PG_RETURN_NULL();
	return bk_bsi_result(&counts);
}

static void
add_to_sums(const NullableDatum *part, void *argument)
{
	BkBsiAccumulator *sum = argument;
	BkBsi sums = bk_read_bsi_of_width(part->value, sum->width);

	bk_bsi_accumulator_add(sum, &sums);
}

BK_FUNCTION(bk_bitkit_rollup_sums_final)
{
	const List *parts = (List *) PG_GETARG_POINTER(0);
	Datum first = ((NullableDatum *) linitial(parts))->value;
	BkBsiAccumulator sum;

	if (list_length(parts) == 1)
		return first;
	bk_bsi_accumulator_init(&sum, BK_BSI_PLUS, bk_bsi_read_header(first).width,
							CurrentMemoryContext);
	each_part(parts, add_to_sums, &sum);

	BkBsi sums = bk_bsi_accumulator_view(&sum);

	return bk_bsi_partial_result(&sums);
}

/* The sums hold every id in the optional second argument, so equal counts mean equal ids. */
BK_ROARING_FUNCTION(bk_bitkit_rollup_bsi, bk_bitkit_rollup_bsi64)
{
	BkBsi header = bk_bsi_read_header(PG_GETARG_DATUM(0));
	bool has_extra_ids =
		PG_NARGS() > 1 && header.count != bk_roaring_count(PG_GETARG_DATUM(1), width);

	if (!has_extra_ids && header.width == width && header.depth <= BK_BSI_BIGINT_DEPTH &&
		!VARATT_IS_EXTERNAL_EXPANDED(PG_GETARG_POINTER(0)))
		return PG_GETARG_DATUM(0);

	BkBsi sums = bk_read_bsi_of_width(PG_GETARG_DATUM(0), width);

	if (has_extra_ids)
		sums = bk_bsi_restrict(BK_AND, &sums, BK_GETARG_SET(1));
	return bk_bsi_result(&sums);
}
