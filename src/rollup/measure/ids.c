/*
 * How parts keep sets of ids, and the count or the sum for each id.
 *
 * To take a deleted row out of a set, a part must say how many rows have each id. Deleted rows
 * count as negative. A few ids are kept in a loose list, and more in the other columns.
 */
#include "prelude.h"

#include "catalog/pg_type.h"

#include "bsi/core/accumulator.h"
#include "bsi/sql/datum.h"
#include "roaring/format/format.h"
#include "roaring/sql/datum.h"
#include "roaring/sql/result.h"
#include "rollup/measure/loose.h"
#include "rollup/measure/measure.h"

#define MOST_LOOSE_IDS 256

enum
{
	LOOSE,
	NULLS,   /* how many rows have no id */
	MEMBERS, /* the ids whose count is positive */
	REMOVED, /* the ids whose count is negative */
	COUNTS,  /* all counts other than 0; left out when each is 1 or -1 */
	SUMS
};

static bool
is_counted(const BkMeasure *measure)
{
	return measure->follows_deletes || measure->ids != BK_IDS_SET;
}

static bool
has_column(const BkMeasure *measure, BkPart part, int column)
{
	return column < measure->column_count && !bk_column(measure, part, column).isnull;
}

static void
describe(BkMeasure *measure)
{
	Oid bitmap = bk_own_type(bk_width_type_name(measure->width));

	bk_add_measure_column(measure, "loose", BYTEAOID);
	bk_add_measure_column(measure, "nulls", INT8OID);
	bk_add_measure_column(measure, "members", bitmap);
	if (!is_counted(measure))
		return;
	bk_add_measure_column(measure, "removed", bitmap);
	bk_add_measure_column(measure, "counts", bk_own_type(bk_bsi_type_name(measure->width)));
	if (measure->ids == BK_IDS_SUMMED)
		bk_add_measure_column(measure, "sums", bk_own_type("bsi_partial"));
}

static const BkSet *
set_in(const BkMeasure *measure, BkPart part, int column)
{
	return bk_roaring_set(bk_column(measure, part, column).value, measure->width);
}

static BkBsi
bsi_in(const BkMeasure *measure, BkPart part, int column)
{
	BkBsi bsi = bk_bsi_read(bk_column(measure, part, column).value);

	return bsi.width == measure->width ? bsi : bk_bsi_cast(&bsi, measure->width);
}

static void
write_set(const BkMeasure *measure, BkPart into, int column, BkSet set)
{
	bk_set_column(measure, into, column,
				  (NullableDatum){set.length == 0 ? 0
												  : PointerGetDatum(bk_set_flatten(
														&set, measure->width, BK_FORMS_SMALLEST)),
								  set.length == 0});
}

static uint64
member_of(const BkMeasure *measure, uint64 id)
{
	return bk_number_to_member((int64) id, measure->width);
}

static BkLooseIds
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

static bool
any_has(const BkMeasure *measure, const BkPart *parts, int count, int column)
{
	for (int i = 0; i < count; i++)
		if (has_column(measure, parts[i], column))
			return true;
	return false;
}

/* The counts and sums of some parts, while they are added up. */
typedef struct Ledger
{
	const BkMeasure *measure;
	const BkSet *only; /* the ids that matter, or NULL for all */
	BkBsiAccumulator counts;
	BkBsiAccumulator sums;
	bool has_sums;
} Ledger;

static Ledger *
open_ledger(const BkMeasure *measure, const BkSet *only)
{
	Ledger *ledger = palloc(sizeof(Ledger));

	*ledger = (Ledger){measure, only, .has_sums = measure->ids == BK_IDS_SUMMED && only == NULL};
	bk_bsi_accumulator_init(&ledger->counts, BK_BSI_PLUS, measure->width, CurrentMemoryContext);
	bk_bsi_accumulator_init(&ledger->sums, BK_BSI_PLUS, measure->width, CurrentMemoryContext);
	return ledger;
}

static inline void
enter_id(Ledger *ledger, BkLooseId item)
{
	uint64 member = member_of(ledger->measure, item.id);

	if (ledger->only != NULL && !bk_set_contains(ledger->only, member))
		return;
	bk_bsi_accumulator_add_row(&ledger->counts, member, item.count);
	if (ledger->has_sums)
		bk_bsi_accumulator_add_row(&ledger->sums, member, item.sum);
}

static void
enter_set(Ledger *ledger, BkPart part, int column)
{
	if (!has_column(ledger->measure, part, column))
		return;

	const BkSet *whole = set_in(ledger->measure, part, column);
	BkSet set = ledger->only != NULL ? bk_set_combine(BK_AND, whole, ledger->only) : *whole;
	BkBsi ones = bk_bsi_from_set(&set, ledger->measure->width);
	BkBsi counts = column == REMOVED ? bk_bsi_negate(&ones) : ones;

	bk_bsi_accumulator_add(&ledger->counts, &counts);
}

static void
enter_part(Ledger *ledger, BkPart part)
{
	const BkMeasure *measure = ledger->measure;

	if (has_column(measure, part, COUNTS))
	{
		BkBsi whole = bsi_in(measure, part, COUNTS);
		BkBsi counts = ledger->only != NULL ? bk_bsi_restrict(BK_AND, &whole, ledger->only) : whole;

		bk_bsi_accumulator_add(&ledger->counts, &counts);
	}
	else
	{
		enter_set(ledger, part, MEMBERS);
		enter_set(ledger, part, REMOVED);
	}
	if (ledger->has_sums && has_column(measure, part, SUMS))
	{
		BkBsi sums = bsi_in(measure, part, SUMS);

		bk_bsi_accumulator_add(&ledger->sums, &sums);
	}
}

/* Each part has a memory context to itself, so that one is in memory at a time. */
static MemoryContext
enter_scratch(void)
{
	return MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "bitkit rollup part", ALLOCSET_DEFAULT_SIZES));
}

static Ledger *
ledger_of(const BkMeasure *measure, const BkPart *parts, int count, const BkLooseIds *loose,
		  const BkSet *only)
{
	Ledger *ledger = open_ledger(measure, only);
	MemoryContext caller = enter_scratch();

	for (uint32 i = 0; i < loose->count; i++)
		enter_id(ledger, loose->items[i]);
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		enter_part(ledger, parts[i]);
		MemoryContextReset(CurrentMemoryContext);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return ledger;
}

static BkBsi
nonzero_counts(Ledger *ledger)
{
	BkBsi counts = bk_bsi_accumulator_view(&ledger->counts);
	BkSet zeros = bk_bsi_between(&counts, 0, 0, true);

	return zeros.length > 0 ? bk_bsi_restrict(BK_ANDNOT, &counts, &zeros) : counts;
}

/* The sums keep every id that has a count, and any other whose sum is not 0. */
static void
write_ledger(Ledger *ledger, BkPart into)
{
	const BkMeasure *measure = ledger->measure;
	BkBsi counts = nonzero_counts(ledger);
	BkSet removed = bk_bsi_between(&counts, PG_INT64_MIN, -1, true);

	write_set(measure, into, REMOVED, removed);
	write_set(measure, into, MEMBERS,
			  removed.length == 0 ? bk_bsi_ids(&counts)
								  : bk_bsi_between(&counts, 1, PG_INT64_MAX, true));

	/* Two bits hold the numbers from -2 to 1. */
	if (counts.depth > 2 ||
		(removed.length > 0 && bk_bsi_between(&counts, -2, -2, true).length > 0))
		bk_set_column(measure, into, COUNTS, (NullableDatum){bk_bsi_result(&counts), false});
	if (!ledger->has_sums)
		return;

	BkBsi sums = bk_bsi_accumulator_view(&ledger->sums);

	if (sums.count > counts.count)
	{
		BkSet counted = bk_bsi_ids(&counts);
		BkSet nonzero = bk_bsi_nonzero(&sums);
		BkSet needed = bk_set_combine(BK_OR, &counted, &nonzero);

		sums = bk_bsi_restrict(BK_AND, &sums, &needed);
	}
	if (sums.count > 0)
		bk_set_column(measure, into, SUMS, (NullableDatum){bk_bsi_partial_result(&sums), false});
}

static void
write_loose(const BkMeasure *measure, BkLooseIds *loose, BkPart into)
{
	for (uint32 i = 0; i < loose->count && !is_counted(measure); i++)
		loose->items[i].count = 1;
	bk_set_column(measure, into, LOOSE, bk_loose_write(loose, measure->ids == BK_IDS_SUMMED));
}

static BkAccumulator *
new_union(void)
{
	BkAccumulator *united = palloc(sizeof(BkAccumulator));

	bk_accumulator_init(united, BK_OR);
	return united;
}

static void
summarize(BkMeasure *measure, const BkMeasureRows *rows, BkPart into)
{
	bool is_few = rows->count <= MOST_LOOSE_IDS, has_sums = measure->ids == BK_IDS_SUMMED;
	Ledger *ledger = !is_few && is_counted(measure) ? open_ledger(measure, NULL) : NULL;
	BkAccumulator *united = !is_few && ledger == NULL ? new_union() : NULL;
	BkLooseIds loose = {0};
	int64 nulls = 0;

	for (uint32 i = 0; i < rows->count; i++)
	{
		BkLooseId item = {rows->inputs[0].values[i], rows->signs[i],
						  has_sums ? (int64) rows->inputs[1].values[i] : 0};

		if (rows->inputs[0].nulls[i] || (has_sums && rows->inputs[1].nulls[i]))
		{
			nulls += item.count;
			continue;
		}

		/* The least bigint has no negative, so that takes two entries. */
		bool is_split = item.count < 0 && item.sum == PG_INT64_MIN;

		item.sum = is_split ? PG_INT64_MAX : item.sum * item.count;
		for (int entry = 0; entry <= is_split; entry++, item = (BkLooseId){item.id, 0, 1})
			if (is_few)
				bk_loose_add(&loose, item);
			else if (ledger != NULL)
				enter_id(ledger, item);
			else
				bk_accumulator_add_member(united, member_of(measure, item.id));
	}
	bk_set_column(measure, into, NULLS, bk_nonzero(nulls));
	bk_loose_settle(&loose);
	if (is_few)
		write_loose(measure, &loose, into);
	else if (ledger != NULL)
		write_ledger(ledger, into);
	else
		write_set(measure, into, MEMBERS, bk_accumulator_view(united));
}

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

/* Counts are read only for the ids that some part removes. */
void
bk_unite_ids(BkMeasure *measure, const BkPart *parts, int count, BkAccumulator *into)
{
	BkLooseIds loose = loose_ids_of(measure, parts, count);
	bool has_removals =
		unite_loose(measure, &loose, 1, NULL) || any_has(measure, parts, count, REMOVED);
	BkAccumulator *members = has_removals ? new_union() : into;

	unite_column(measure, parts, count, MEMBERS, members);
	unite_loose(measure, &loose, 1, members);
	if (!has_removals)
		return;

	BkAccumulator *removed = new_union();

	unite_column(measure, parts, count, REMOVED, removed);
	unite_loose(measure, &loose, -1, removed);

	BkSet doubtful = bk_accumulator_view(removed), all = bk_accumulator_view(members);
	BkBsi counts =
		bk_bsi_accumulator_view(&ledger_of(measure, parts, count, &loose, &doubtful)->counts);
	BkSet present = bk_bsi_between(&counts, 1, PG_INT64_MAX, true);
	BkSet gone = bk_set_combine(BK_ANDNOT, &doubtful, &present);
	BkSet left = bk_set_combine(BK_ANDNOT, &all, &gone);

	bk_accumulator_add(into, &left);
}

int64
bk_count_null_ids(const BkMeasure *measure, const BkPart *parts, int count)
{
	return bk_column_total(measure, parts, count, NULLS);
}

static bool
has_only_loose_ids(const BkMeasure *measure, const BkPart *parts, int count)
{
	return !any_has(measure, parts, count, MEMBERS) && !any_has(measure, parts, count, REMOVED) &&
		   !any_has(measure, parts, count, SUMS);
}

static void
merge(BkMeasure *measure, const BkPart *parts, int count, pg_attribute_unused() bool is_last,
	  BkPart into)
{
	BkLooseIds loose = loose_ids_of(measure, parts, count);

	bk_set_column(measure, into, NULLS, bk_nonzero(bk_count_null_ids(measure, parts, count)));
	if (loose.count <= MOST_LOOSE_IDS && has_only_loose_ids(measure, parts, count))
		write_loose(measure, &loose, into);
	else if (is_counted(measure))
		write_ledger(ledger_of(measure, parts, count, &loose, NULL), into);
	else
	{
		BkAccumulator *united = new_union();

		bk_unite_ids(measure, parts, count, united);
		write_set(measure, into, MEMBERS, bk_accumulator_view(united));
	}
}

/* A group of one part gives that part's TOAST pointer, which can be read in slices or cached. */
static NullableDatum
read_set(BkMeasure *measure, const BkPart *parts, int count)
{
	bool is_count = measure->call->aggdistinct != NIL;

	if (count == 1 && has_column(measure, parts[0], MEMBERS) &&
		!has_column(measure, parts[0], LOOSE))
	{
		NullableDatum members = bk_column(measure, parts[0], MEMBERS);

		if (is_count)
			members.value = Int64GetDatum(bk_roaring_count(members.value, measure->width));
		return members;
	}

	BkResult *result = bk_result_begin(measure->width);
	BkAccumulator *united = new_union();

	bk_unite_ids(measure, parts, count, united);

	BkSet members = bk_accumulator_view(united);
	Datum bitmap = bk_result_end(result, members);

	if (is_count)
		return (NullableDatum){Int64GetDatum(bk_set_count(&members)), false};
	return members.length > 0 ? (NullableDatum){bitmap, false} : bk_measure_of_nothing(measure);
}

static NullableDatum
read_value(BkMeasure *measure, const BkPart *parts, int count)
{
	if (measure->ids == BK_IDS_SET)
		return read_set(measure, parts, count);

	int column = measure->ids == BK_IDS_SUMMED ? SUMS : COUNTS;

	if (count == 1 && has_column(measure, parts[0], column) &&
		!has_column(measure, parts[0], LOOSE))
	{
		BkBsi header = bk_bsi_read_header(bk_column(measure, parts[0], column).value);

		if (header.width == measure->width && header.depth <= BK_BSI_BIGINT_DEPTH)
			return bk_column(measure, parts[0], column);
	}

	BkLooseIds loose = loose_ids_of(measure, parts, count);
	Ledger *ledger = ledger_of(measure, parts, count, &loose, NULL);
	BkBsi values = nonzero_counts(ledger);

	if (ledger->has_sums)
	{
		BkBsi sums = bk_bsi_accumulator_view(&ledger->sums);
		BkSet present = sums.count > values.count ? bk_bsi_ids(&values) : (BkSet){0};

		values = sums.count > values.count ? bk_bsi_restrict(BK_AND, &sums, &present) : sums;
	}
	return (NullableDatum){bk_bsi_result(&values), false};
}

static bool
forget(BkMeasure *measure, BkPart part, const BkSet *ids)
{
	BkLooseIds loose = loose_ids_of(measure, &part, 1);
	uint32 kept = 0;

	for (uint32 i = 0; i < loose.count; i++)
		if (!bk_set_contains(ids, member_of(measure, loose.items[i].id)))
			loose.items[kept++] = loose.items[i];

	bool has_changed = kept < loose.count;

	loose.count = kept;
	write_loose(measure, &loose, part);
	for (int column = MEMBERS; column <= SUMS; column++)
	{
		if (!has_column(measure, part, column))
			continue;
		if (column >= COUNTS)
		{
			BkBsi whole = bsi_in(measure, part, column);
			BkBsi rest = bk_bsi_restrict(BK_ANDNOT, &whole, ids);

			has_changed |= rest.count < whole.count;
			bk_set_column(measure, part, column,
						  (NullableDatum){bk_bsi_partial_result(&rest), rest.count == 0});
		}
		else if (bk_set_intersects(set_in(measure, part, column), ids))
		{
			write_set(measure, part, column,
					  bk_set_combine(BK_ANDNOT, set_in(measure, part, column), ids));
			has_changed = true;
		}
	}
	return has_changed;
}

const BkMeasureKind bk_ids_kind = {true, describe, summarize, merge, read_value, forget};
