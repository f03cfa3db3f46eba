/*
 * sum, avg, min and max of numeric. A value with up to 16 digits before its point and 8 after it is
 * taken as an integer. The server's functions handle the others.
 */
#include "prelude.h"

#include "executor/executor.h"
#include "libpq/pqformat.h"
#include "utils/datum.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "common/value.h"
#include "compat/numeric.h"
#include "scan/group/reducer.h"

#define FRACTION_DIGITS 2 /* in the numeric's base */
#define WHOLE_DIGITS 4
#define FRACTION_PLACES 8

typedef struct Total
{
	int128 usual; /* the total of the usual values, times 10 ^ FRACTION_PLACES */
	int64 usual_count;
	int scale;
	Datum others; /* 0 while there are none */
	int64 other_count;
} Total;

typedef struct NumericReducer
{
	BkReducer base;
	BkTotalKind kind;
} NumericReducer;

static inline bool
read_usual(Datum value, int128 *usual, int *scale)
{
	BkShortNumeric number;
	int64 whole = 0, fraction = 0;

	if (!bk_read_short_numeric(value, &number) || number.scale > FRACTION_PLACES ||
		number.weight >= WHOLE_DIGITS)
		return false;
	for (int i = 0; i <= number.weight; i++)
		whole = whole * BK_NUMERIC_BASE +
				(i < number.length ? bk_load16(number.digits + sizeof(uint16) * i) : 0);
	for (int i = number.weight + 1; i <= number.weight + FRACTION_DIGITS; i++)
		fraction =
			fraction * BK_NUMERIC_BASE +
			(i >= 0 && i < number.length ? bk_load16(number.digits + sizeof(uint16) * i) : 0);
	*usual = (int128) whole * BK_NUMERIC_BASE * BK_NUMERIC_BASE + fraction;
	*usual = number.is_negative ? -*usual : *usual;
	*scale = number.scale;
	return true;
}

/* Of equal values the server's min and max keep the last. */
static inline void
merge_usual(BkTotalKind kind, Total *total, int128 value, int scale, int64 count)
{
	if (!bk_is_extreme(kind))
	{
		total->usual += value;
		total->scale = Max(total->scale, scale);
	}
	else if (total->usual_count == 0 ||
			 (kind == BK_TOTAL_MIN ? value <= total->usual : value >= total->usual))
	{
		total->usual = value;
		total->scale = scale;
	}
	total->usual_count += count;
}

static Datum
combined(BkTotalKind kind, Datum earlier, Datum later)
{
	if (earlier == 0 || later == 0)
		return earlier | later;
	return DirectFunctionCall2(kind == BK_TOTAL_MIN   ? numeric_smaller
							   : kind == BK_TOTAL_MAX ? numeric_larger
													  : numeric_add,
							   earlier, later);
}

static Datum
numeric_of_usual(const Total *total)
{
	Datum unit = NumericGetDatum(int64_div_fast_to_numeric(1, FRACTION_PLACES));

	return DirectFunctionCall2(numeric_round,
							   DirectFunctionCall2(numeric_mul, bk_numeric_of(total->usual), unit),
							   Int32GetDatum(total->scale));
}

static Datum
value_of(BkTotalKind kind, const Total *total)
{
	return combined(kind, total->others, total->usual_count > 0 ? numeric_of_usual(total) : 0);
}

/* The others of a min or max stay earlier than its usual values, so a tie goes to the last. */
static pg_noinline void
merge_other(const NumericReducer *reducer, Total *total, Datum value, int64 count)
{
	ExprContext *scratch = reducer->base.memory->caller->tmpcontext;
	MemoryContext caller = MemoryContextSwitchTo(scratch->ecxt_per_tuple_memory);
	BkTotalKind kind = reducer->kind;
	Datum earlier = total->others;
	Datum result = combined(kind, bk_is_extreme(kind) ? value_of(kind, total) : earlier, value);

	CHECK_FOR_INTERRUPTS();
	if (bk_is_extreme(kind))
		total->usual_count = 0;
	MemoryContextSwitchTo(bk_state_memory(&reducer->base));
	total->others = PointerGetDatum(PG_DETOAST_DATUM_COPY(result));
	total->other_count += count;
	if (earlier != 0)
		pfree(DatumGetPointer(earlier));
	MemoryContextSwitchTo(caller);
	ResetExprContext(scratch);
}

static void
add(BkReducer *base, void *entries, const uint32 *numbers, const BkVector *arguments, int count)
{
	const NumericReducer *reducer = (NumericReducer *) base;

	for (int i = 0; i < count; i++)
	{
		Total *total = (Total *) entries + (numbers != NULL ? numbers[i] : 0);
		int128 usual;
		int scale;

		if (bk_vector_is_null(arguments[0], i))
			continue;
		if (likely(read_usual(arguments[0].values[i], &usual, &scale)))
			merge_usual(reducer->kind, total, usual, scale, 1);
		else
			merge_other(reducer, total, arguments[0].values[i], 1);
	}
}

static void
save(pg_attribute_unused() BkReducer *reducer, void *entry, StringInfo into)
{
	Datum others = ((Total *) entry)->others;

	appendBinaryStringInfoNT(into, entry, sizeof(Total));
	if (others != 0)
		bk_save_value(into, (NullableDatum){others, false}, false, -1);
}

static void
load(BkReducer *base, void *entry, StringInfo from)
{
	const NumericReducer *reducer = (NumericReducer *) base;
	Total saved;

	pq_copymsgbytes(from, (char *) &saved, sizeof(saved));
	if (saved.others != 0)
		merge_other(reducer, entry, bk_load_value(from, false).value, saved.other_count);
	if (saved.usual_count > 0)
		merge_usual(reducer->kind, entry, saved.usual, saved.scale, saved.usual_count);
}

static NullableDatum
finish(BkReducer *base, void *entry)
{
	BkTotalKind kind = ((NumericReducer *) base)->kind;
	const Total *total = entry;
	Datum result = value_of(kind, total);

	if (kind == BK_TOTAL_AVERAGE && result != 0)
		result = DirectFunctionCall2(numeric_div, result,
									 bk_numeric_of(total->usual_count + total->other_count));
	return (NullableDatum){result, result == 0};
}

BkReducer *
bk_numeric_reducer(BkTotalKind kind)
{
	static const BkReducerMethods methods = {sizeof(Total), add, NULL, save, load, finish};
	NumericReducer *reducer = palloc(sizeof(NumericReducer));

	*reducer = (NumericReducer){{.methods = &methods}, kind};
	return &reducer->base;
}
