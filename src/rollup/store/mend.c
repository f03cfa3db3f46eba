/*
 * Making a rollup match chunks whose rows have changed unseen.
 *
 * Without history, such a chunk is just counted again. With history, it matters where rows came
 * from: a chunk that merge_chunks() has emptied into another looks like one that was dropped.
 * Checksums add up, and so tell the two apart. If rows have only moved, then what the remaining
 * chunks have gained is the sum of some of the chunks that are gone.
 */
#include "prelude.h"

#include "port/pg_bitutils.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "follow/records.h"
#include "rollup/store/fill.h"
#include "rollup/store/mend.h"
#include "rollup/store/sweep.h"

/* Of more chunks than this, it tries only whether all or none were merged. */
#define MOST_SEARCHED 20

static List *
vanished_leaves(const List *records)
{
	List *vanished = NIL;
	ListCell *item;

	foreach (item, records)
	{
		BkRecord *record = lfirst(item);

		if (record->kind == BK_RECORD_LEAF && get_rel_name(record->table) == NULL)
			vanished = lappend(vanished, record);
	}
	return vanished;
}

static List *
with_counted_rows(const BkComparison *comparison, const List *leaves)
{
	List *counted = NIL;
	ListCell *item;

	foreach (item, leaves)
		if (bk_counted_checksum(comparison, ((BkRecord *) lfirst(item))->label) != 0)
			counted = lappend(counted, lfirst(item));
	return counted;
}

/* Finds those of them whose checksums add up to the gain. */
static bool
find_merged(const BkComparison *comparison, List *vanished, List **merged)
{
	int count = list_length(vanished);
	uint64 *checksums = palloc(count * sizeof(uint64));
	uint64 sum = 0, total = 0;
	uint32 chosen = 0;

	for (int i = 0; i < count; i++)
	{
		checksums[i] = bk_counted_checksum(comparison, ((BkRecord *) list_nth(vanished, i))->label);
		total += checksums[i];
	}
	*merged = total == comparison->gain ? vanished : NIL;
	if (total == comparison->gain || comparison->gain == 0)
		return true;

	/* A Gray code visits every subset, with one change at each step. */
	for (uint32 step = 1; count <= MOST_SEARCHED && step >> count == 0 && sum != comparison->gain;
		 step++)
	{
		int changed = pg_rightmost_one_pos32(step);

		chosen ^= 1U << changed;
		sum += chosen >> changed & 1 ? checksums[changed] : -checksums[changed];
	}
	for (int i = 0; i < count && sum == comparison->gain; i++)
		if (chosen >> i & 1)
			*merged = lappend(*merged, list_nth(vanished, i));
	return sum == comparison->gain;
}

BkProblem
bk_mend_leaves(BkParts *parts, const List *leaves, const List *records)
{
	BkComparison comparison = bk_compare_leaves(parts, leaves, records);
	List *vanished = vanished_leaves(records), *merged;
	List *changed = comparison.mismatched;
	bool has_history = parts->query->mode != BK_FOLLOWS_ALL;
	BkSummary summary = BK_SUMMARY_WHOLE;
	ListCell *item;

	if (changed == NIL)
		return (BkProblem){0};
	if (has_history && find_merged(&comparison, with_counted_rows(&comparison, vanished), &merged))
	{
		foreach (item, merged)
			changed = lappend_oid(changed, ((BkRecord *) lfirst(item))->table);
		if (parts->query->mode == BK_KEEPS_DELETED)
			summary = BK_SUMMARY_CHECKSUM;
	}
	/* A chunk without counted rows matters too: it may have been half of a split. */
	else if (has_history && vanished != NIL)
		return (BkProblem){psprintf("Chunks are gone, and \"%s\" may have some of their rows.",
									get_rel_name(linitial_oid(changed))),
						   .is_loss = true};
	else if (has_history)
		return bk_mismatch_problem(linitial_oid(changed));
	bk_refill(parts, changed, records, summary);
	return (BkProblem){0};
}
