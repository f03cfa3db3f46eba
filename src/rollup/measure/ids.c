/*
 * How parts keep sets of ids, and the count or the sum for each id.
 *
 * To take a deleted row out of a set, a part must say how many rows have each id. Deleted rows
 * count as negative. A few ids are kept in a loose list, and more in the other columns.
 */
#include "prelude.h"

#include "catalog/pg_type.h"

#include "roaring/sql/result.h"
#include "rollup/measure/id_columns.h"
#include "rollup/measure/id_union.h"
#include "rollup/measure/ledger.h"

#define MOST_LOOSE_IDS 256

static bool
is_counted(const BkMeasure *measure)
{
	return measure->follows_deletes || measure->ids != BK_IDS_SET;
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

static void
write_loose(const BkMeasure *measure, BkLooseIds *loose, BkPart into)
{
	for (uint32 i = 0; i < loose->count && !is_counted(measure); i++)
		loose->items[i].count = 1;
	bk_set_column(measure, into, LOOSE, bk_loose_write(loose, measure->ids == BK_IDS_SUMMED));
}

static void
summarize(BkMeasure *measure, const BkMeasureRows *rows, BkPart into)
{
	bool is_few = rows->count <= MOST_LOOSE_IDS, has_sums = measure->ids == BK_IDS_SUMMED;
	BkLedger *ledger = !is_few && is_counted(measure) ? bk_open_ledger(measure, NULL) : NULL;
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
				bk_ledger_enter(ledger, item);
			else
				bk_accumulator_add_member(united, member_of(measure, item.id));
	}
	bk_set_column(measure, into, NULLS, bk_nonzero(nulls));
	bk_loose_settle(&loose);
	if (is_few)
		write_loose(measure, &loose, into);
	else if (ledger != NULL)
		bk_write_ledger(ledger, into);
	else
		write_set(measure, into, MEMBERS, bk_accumulator_view(united));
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
		bk_write_ledger(bk_ledger_of(measure, parts, count, &loose, NULL), into);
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

	if (is_count)
		return (NullableDatum){Int64GetDatum(bk_count_ids(measure, parts, count)), false};

	BkResult *result = bk_result_begin(measure->width);
	BkSet members = bk_all_ids(measure, parts, count);
	Datum bitmap = bk_result_end(result, members);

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
	BkLedger *ledger = bk_ledger_of(measure, parts, count, &loose, NULL);
	BkBsi values = bk_ledger_counts(ledger);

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
