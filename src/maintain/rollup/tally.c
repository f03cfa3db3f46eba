/* Writing and adding up the tallies of parts. */
#include "prelude.h"

#include "bsi/sql/datum.h"
#include "maintain/rollup/tally.h"
#include "roaring/format/format.h"
#include "roaring/sql/datum.h"

static NullableDatum
bitmap_column(BkSet set, BkWidth width)
{
	if (set.length == 0)
		return (NullableDatum){.isnull = true};
	return (NullableDatum){PointerGetDatum(bk_set_flatten(&set, width, BK_FORMS_SMALLEST)), false};
}

static BkBsi
read_total(Datum total, bool negate)
{
	BkBsi bsi = bk_bsi_read(total);

	return negate ? bk_bsi_negate(&bsi) : bsi;
}

static void
write_tally(const BkBsi *counts, NullableDatum *columns)
{
	BkSet removed = bk_bsi_between(counts, PG_INT64_MIN, -1, true);
	BkSet members =
		removed.length == 0 ? bk_bsi_ids(counts) : bk_bsi_between(counts, 1, PG_INT64_MAX, true);

	columns[BK_TALLY_MEMBERS] = bitmap_column(members, counts->width);
	columns[BK_TALLY_REMOVED] = bitmap_column(removed, counts->width);

	/* Two bits hold the numbers from -2 to 1. */
	if (counts->depth > 2 ||
		(removed.length > 0 && bk_bsi_between(counts, -2, -2, true).length > 0))
		columns[BK_TALLY_COUNTS] = (NullableDatum){bk_bsi_result(counts), false};
}

void
bk_store_tally(const NullableDatum *totals, bool negate, NullableDatum *columns)
{
	if (totals[0].isnull)
		return;

	BkBsi counts = read_total(totals[0].value, negate);

	write_tally(&counts, columns);
}

/* The sums keep every id that has a count, and any other whose sum is not 0. */
void
bk_store_tally_and_sums(const NullableDatum *totals, bool negate, NullableDatum *columns)
{
	if (totals[1].isnull)
		return;

	BkBsi sums = read_total(totals[1].value, negate);
	BkBsi counts =
		totals[0].isnull ? bk_bsi_empty(sums.width) : read_total(totals[0].value, negate);

	write_tally(&counts, columns);
	if (sums.count > counts.count)
	{
		BkSet counted = bk_bsi_ids(&counts);
		BkSet nonzero = bk_bsi_nonzero(&sums);
		BkSet needed = bk_set_combine(BK_OR, &counted, &nonzero);

		sums = bk_bsi_restrict(BK_AND, &sums, &needed);
	}
	if (sums.count > 0)
		columns[BK_TALLY_COLUMNS] = (NullableDatum){bk_bsi_partial_result(&sums), false};
}

BkBsi
bk_read_bsi_of_width(Datum datum, BkWidth width)
{
	BkBsi bsi = bk_bsi_read(datum);

	if (bsi.width != width)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot combine 32-bit and 64-bit ids"));
	return bsi;
}

static void
add_each(BkBsiAccumulator *sum, NullableDatum bitmap, int count, const BkSet *ids)
{
	if (bitmap.isnull)
		return;

	const BkSet *whole = bk_roaring_set(bitmap.value, sum->width);
	BkSet set = ids != NULL ? bk_set_combine(BK_AND, whole, ids) : *whole;

	/* A few ids are cheaper as rows, which are sliced together with those of other parts. */
	if (bk_set_count(&set) < 64)
	{
		BkMemberCursor cursor = {.set = &set};
		uint64 member;

		while (bk_next_member(&cursor, &member))
			bk_bsi_accumulator_add_row(sum, member, count);
		return;
	}

	BkBsi ones = bk_bsi_from_set(&set, sum->width);
	BkBsi counts = count < 0 ? bk_bsi_negate(&ones) : ones;

	bk_bsi_accumulator_add(sum, &counts);
}

void
bk_tally_add(BkBsiAccumulator *sum, const NullableDatum *tally, const BkSet *ids)
{
	if (tally[BK_TALLY_COUNTS].isnull)
	{
		add_each(sum, tally[BK_TALLY_MEMBERS], 1, ids);
		add_each(sum, tally[BK_TALLY_REMOVED], -1, ids);
		return;
	}

	BkBsi whole = bk_read_bsi_of_width(tally[BK_TALLY_COUNTS].value, sum->width);
	BkBsi counts = ids != NULL ? bk_bsi_restrict(BK_AND, &whole, ids) : whole;

	bk_bsi_accumulator_add(sum, &counts);
}

BkSet
bk_tally_present(BkBsiAccumulator *sum)
{
	BkBsi counts = bk_bsi_accumulator_view(sum);

	return bk_bsi_between(&counts, 1, PG_INT64_MAX, true);
}
