/* count, and sum, min and max of integers. */
#include "prelude.h"

#include "scan/catalog.h"
#include "scan/group/spill.h"
#include "scan/group/tally.h"

typedef struct Total
{
	int128 value; /* means nothing while the count is 0 */
	int64 count;
} Total;

typedef struct TotalTally
{
	BkTally base;
	BkTotalKind kind;
	bool has_argument;
} TotalTally;

static pg_attribute_always_inline void
merge(BkTotalKind kind, Total *total, Total other)
{
	if (kind == BK_TOTAL_SUM || kind == BK_TOTAL_NUMERIC_SUM)
		total->value += other.value;
	else if ((kind == BK_TOTAL_MIN && (total->count == 0 || other.value < total->value)) ||
			 (kind == BK_TOTAL_MAX && (total->count == 0 || other.value > total->value)))
		total->value = other.value;
	total->count += other.count;
}

static pg_attribute_always_inline void
add_as(BkTotalKind kind, Total *totals, const uint32 *numbers, BkVector argument, int count)
{
#define ROW(i) ((Total){kind == BK_TOTAL_COUNT ? 0 : (int64) argument.values[i], 1})
	if (numbers != NULL)
	{
		for (int i = 0; i < count; i++)
			if (!bk_vector_is_null(argument, i))
				merge(kind, &totals[numbers[i]], ROW(i));
		return;
	}

	Total total = *totals;

	if (kind == BK_TOTAL_COUNT && argument.nulls == NULL)
		total.count += count;
	else
		for (int i = 0; i < count; i++)
			if (!bk_vector_is_null(argument, i))
				merge(kind, &total, ROW(i));
	*totals = total;
#undef ROW
}

static void
add(BkTally *base, void *entries, const uint32 *numbers, const BkVector *arguments, int count)
{
	TotalTally *tally = (TotalTally *) base;
	BkVector argument = tally->has_argument ? arguments[0] : (BkVector){0};

	if (tally->kind == BK_TOTAL_COUNT)
		add_as(BK_TOTAL_COUNT, entries, numbers, argument, count);
	else if (tally->kind == BK_TOTAL_MIN)
		add_as(BK_TOTAL_MIN, entries, numbers, arguments[0], count);
	else if (tally->kind == BK_TOTAL_MAX)
		add_as(BK_TOTAL_MAX, entries, numbers, arguments[0], count);
	else
		add_as(BK_TOTAL_SUM, entries, numbers, arguments[0], count);
}

static void
save(pg_attribute_unused() BkTally *tally, void *entry, BufFile *file)
{
	BufFileWrite(file, entry, sizeof(Total));
}

static void
load(BkTally *tally, void *entry, BufFile *file)
{
	Total saved;

	bk_spill_read(file, &saved, sizeof(saved));
	if (saved.count > 0)
		merge(((TotalTally *) tally)->kind, entry, saved);
}

/* The state of sum(bigint) is private to the server, so it is given the sum in bigint pieces. */
static NullableDatum
numeric_sum_state(BkSupport *support, int128 sum)
{
	NullableDatum state = {0, true};

	do
	{
		int64 piece = (int64) Min(Max(sum, PG_INT64_MIN), PG_INT64_MAX);

		support->transition->args[1] = (NullableDatum){Int64GetDatum(piece), false};
		bk_support_advance(support, &state);
		sum -= piece;
	} while (sum != 0);
	return state;
}

static NullableDatum
finish(BkTally *tally, void *entry)
{
	BkTotalKind kind = ((TotalTally *) tally)->kind;
	const Total *total = entry;

	if (kind == BK_TOTAL_COUNT)
		return (NullableDatum){Int64GetDatum(total->count), false};
	if (kind == BK_TOTAL_NUMERIC_SUM && total->count > 0)
		return bk_support_output(tally->support, numeric_sum_state(tally->support, total->value));
	return (NullableDatum){Int64GetDatum((int64) total->value), total->count == 0};
}

BkTally *
bk_total_tally(const Aggref *aggregate, BkSupport *support)
{
	static const BkTallyMethods methods = {
		.entry_size = sizeof(Total), .add = add, .save = save, .load = load, .finish = finish};
	TotalTally *tally = palloc(sizeof(TotalTally));

	*tally =
		(TotalTally){{&methods, support}, bk_scan_total_kind(aggregate), aggregate->args != NIL};
	return &tally->base;
}
