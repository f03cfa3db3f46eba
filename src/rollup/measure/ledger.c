/* A ledger keeps counts and sums as bit slices, so that whole parts are added at once. */
#include "prelude.h"

#include "rollup/measure/id_columns.h"
#include "rollup/measure/ledger.h"

BkLedger *
bk_open_ledger(const BkMeasure *measure, const BkSet *only)
{
	BkLedger *ledger = palloc(sizeof(BkLedger));

	*ledger = (BkLedger){measure, only, .has_sums = measure->ids == BK_IDS_SUMMED && only == NULL};
	bk_bsi_accumulator_init(&ledger->counts, BK_BSI_PLUS, measure->width, CurrentMemoryContext);
	bk_bsi_accumulator_init(&ledger->sums, BK_BSI_PLUS, measure->width, CurrentMemoryContext);
	return ledger;
}

void
bk_ledger_enter(BkLedger *ledger, BkLooseId item)
{
	uint64 member = member_of(ledger->measure, item.id);

	if (ledger->only != NULL && !bk_set_contains(ledger->only, member))
		return;
	bk_bsi_accumulator_add_row(&ledger->counts, member, item.count);
	if (ledger->has_sums)
		bk_bsi_accumulator_add_row(&ledger->sums, member, item.sum);
}

static void
enter_set(BkLedger *ledger, BkPart part, int column)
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
enter_part(BkLedger *ledger, BkPart part)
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

BkLedger *
bk_ledger_of(const BkMeasure *measure, const BkPart *parts, int count, const BkLooseIds *loose,
			 const BkSet *only)
{
	BkLedger *ledger = bk_open_ledger(measure, only);
	MemoryContext caller = enter_scratch();

	for (uint32 i = 0; i < loose->count; i++)
		bk_ledger_enter(ledger, loose->items[i]);
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		enter_part(ledger, parts[i]);
		MemoryContextReset(CurrentMemoryContext);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return ledger;
}

BkBsi
bk_ledger_counts(BkLedger *ledger)
{
	BkBsi counts = bk_bsi_accumulator_view(&ledger->counts);
	BkSet zeros = bk_bsi_between(&counts, 0, 0, true);

	return zeros.length > 0 ? bk_bsi_restrict(BK_ANDNOT, &counts, &zeros) : counts;
}

/* The sums keep every id that has a count, and any other whose sum is not 0. */
void
bk_write_ledger(BkLedger *ledger, BkPart into)
{
	const BkMeasure *measure = ledger->measure;
	BkBsi counts = bk_ledger_counts(ledger);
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
