/* Sorts rows by term and day, so that a day with several rows is counted once. */
#include "prelude.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "utils/tuplesort.h"

#include "audience/counters.h"
#include "audience/segment/day_counts.h"
#include "audience/segment/union.h"

enum
{
	COLUMN_TERM,
	COLUMN_DAY,
	COLUMN_BITMAP,
	COLUMN_COUNT
};

struct BkDayCounts
{
	BkWidth width;
	Tuplesortstate *rows;
	TupleTableSlot *given;
	TupleTableSlot *sorted; /* the next row to count, or empty at the end */
};

BkDayCounts *
bk_day_counts_begin(BkWidth width)
{
	BkDayCounts *counts = palloc(sizeof(BkDayCounts));
	TupleDesc layout = CreateTemplateTupleDesc(COLUMN_COUNT);

	for (int i = 0; i < COLUMN_COUNT; i++)
		TupleDescInitEntry(layout, (AttrNumber) (i + 1), NULL,
						   i == COLUMN_BITMAP ? BYTEAOID : INT4OID, -1, 0);
	*counts = (BkDayCounts){width,
							tuplesort_begin_heap(layout, 2,
												 (AttrNumber[]){COLUMN_TERM + 1, COLUMN_DAY + 1},
												 (Oid[]){Int4LessOperator, Int4LessOperator},
												 (Oid[]){InvalidOid, InvalidOid},
												 (bool[]){false, false}, work_mem, NULL, 0),
							MakeSingleTupleTableSlot(layout, &TTSOpsVirtual),
							MakeSingleTupleTableSlot(layout, &TTSOpsMinimalTuple)};
	return counts;
}

void
bk_day_counts_add(BkDayCounts *counts, int term, DateADT day, Datum bitmap)
{
	TupleTableSlot *row = ExecClearTuple(counts->given);

	row->tts_values[COLUMN_TERM] = Int32GetDatum(term);
	row->tts_values[COLUMN_DAY] = DateADTGetDatum(day);
	row->tts_values[COLUMN_BITMAP] = bitmap;
	memset(row->tts_isnull, 0, COLUMN_COUNT * sizeof(bool));
	tuplesort_puttupleslot(counts->rows, ExecStoreVirtualTuple(row));
}

static void
next_row(BkDayCounts *counts)
{
	if (tuplesort_gettupleslot(counts->rows, true, false, counts->sorted, NULL))
		slot_getallattrs(counts->sorted);
}

static bool
is_at(const BkDayCounts *counts, int column, int32 value)
{
	return !TTS_EMPTY(counts->sorted) && DatumGetInt32(counts->sorted->tts_values[column]) == value;
}

static void
count_days(BkDayCounts *counts, int term, BkAccumulator *counters)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit segment day", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);

	while (is_at(counts, COLUMN_TERM, term))
	{
		DateADT day = DatumGetDateADT(counts->sorted->tts_values[COLUMN_DAY]);
		BkUnion rows = {memory, .width = counts->width};

		for (; is_at(counts, COLUMN_TERM, term) && is_at(counts, COLUMN_DAY, day); next_row(counts))
			bk_union_add(&rows, counts->sorted->tts_values[COLUMN_BITMAP]);

		BkSet members = bk_union_members(&rows);

		bk_counters_add(counters, 0, &members);
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

/* The result is borrowed from the current memory context. */
static BkSet
members_of_term(BkDayCounts *counts, int number, const BkTerm *term)
{
	/* Those on the other side from 0 have at least `from` days, and fewer than `to` unless it is 0.
	 */
	bool admits_zero = bk_term_admits_zero(term);
	int64 greatest = Min(term->greatest, PG_UINT32_MAX);
	uint64 from = admits_zero ? greatest + 1 : Max(term->least, 1);
	uint64 to = admits_zero || greatest == PG_UINT32_MAX ? 0 : Max(greatest, 0) + 1;
	BkAccumulator *counters;
	int slice_count = bk_counters_create(Max(from, to), &counters);

	count_days(counts, number, counters);

	BkSet enough = bk_counters_at_least(counters, slice_count, from);
	BkSet too_many = to > 0 ? bk_counters_at_least(counters, slice_count, to) : (BkSet){0};

	return to > 0 ? bk_set_combine(BK_ANDNOT, &enough, &too_many) : enough;
}

BkSet *
bk_day_counts_end(BkDayCounts *counts, const BkTerm *terms, int term_count)
{
	BkSet *members = palloc(term_count * sizeof(BkSet));
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit segment days", ALLOCSET_DEFAULT_SIZES);

	tuplesort_performsort(counts->rows);
	next_row(counts);
	for (int i = 0; i < term_count; i++)
	{
		MemoryContext caller = MemoryContextSwitchTo(memory);
		BkSet borrowed = members_of_term(counts, i, &terms[i]);

		MemoryContextSwitchTo(caller);
		members[i] = bk_set_copy(&borrowed);
		MemoryContextReset(memory);
	}
	MemoryContextDelete(memory);
	tuplesort_end(counts->rows);
	return members;
}
