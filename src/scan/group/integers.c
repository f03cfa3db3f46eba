/* count, and sum, avg, min and max of what is passed by value. bool_or is a max. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "utils/fmgrprotos.h"

#include "common/value.h"
#include "scan/group/reducer.h"

/* Each kind's entry is as small as it can be, since a query may have millions of groups. */
typedef struct Sum
{
	int128 value;
	int64 count;
} Sum;

/* The greatest rank wins, and none is below the zeros that an entry starts as. That saves a branch.
 */
typedef struct Extreme
{
	uint64 rank;
	bool has_value;
} Extreme;

/* With more groups than this, the entries do not all stay in the processor's cache. */
#define CACHED_GROUPS 4096
#define PREFETCH_ROWS 32

typedef struct IntegerReducer
{
	BkReducer base;
	BkTotalKind kind;
	bool has_argument;
	Oid result_type;
} IntegerReducer;

/* Turns a value into its rank, and back. */
static inline uint64
rank_of(BkTotalKind kind, uint64 value)
{
	return value ^ (uint64) (kind == BK_TOTAL_MIN ? PG_INT64_MAX : PG_INT64_MIN);
}

static pg_attribute_always_inline void
merge(BkTotalKind kind, void *entry, int128 value, int64 count)
{
	if (kind == BK_TOTAL_COUNT)
		*(int64 *) entry += count;
	else if (kind == BK_TOTAL_SUM)
	{
		((Sum *) entry)->value += value;
		((Sum *) entry)->count += count;
	}
	else
	{
		Extreme *extreme = entry;
		uint64 rank = rank_of(kind, (uint64) value), held = extreme->rank;

		extreme->rank = Max(held, rank);
		extreme->has_value = true;
	}
}

static pg_attribute_always_inline void
add_row(BkTotalKind kind, void *entry, BkVector argument, int row)
{
	if (!bk_vector_is_null(argument, row))
		merge(kind, entry, kind == BK_TOTAL_COUNT ? 0 : (int64) argument.values[row], 1);
}

static pg_attribute_always_inline void
add_as(BkTotalKind kind, char *restrict entries, Size stride, const uint32 *numbers,
	   BkVector argument, int count)
{
	int i = 0;

	if (numbers == NULL && kind == BK_TOTAL_COUNT && argument.nulls == NULL)
		merge(kind, entries, 0, count);
	else if (numbers == NULL)
		for (; i < count; i++)
			add_row(kind, entries, argument, i);
	else
	{
		if (count > PREFETCH_ROWS && Max(numbers[0], numbers[count - 1]) > CACHED_GROUPS)
			for (; i < count - PREFETCH_ROWS; i++)
			{
				__builtin_prefetch(entries + numbers[i + PREFETCH_ROWS] * stride, 1);
				add_row(kind, entries + numbers[i] * stride, argument, i);
			}
		for (; i < count; i++)
			add_row(kind, entries + numbers[i] * stride, argument, i);
	}
}

static void
add(BkReducer *base, void *entries, const uint32 *numbers, const BkVector *arguments, int count)
{
	const IntegerReducer *reducer = (IntegerReducer *) base;

	if (reducer->kind == BK_TOTAL_COUNT)
		add_as(BK_TOTAL_COUNT, entries, base->stride, numbers,
			   reducer->has_argument ? arguments[0] : (BkVector){0}, count);
	else if (reducer->kind == BK_TOTAL_MIN)
		add_as(BK_TOTAL_MIN, entries, base->stride, numbers, arguments[0], count);
	else if (reducer->kind == BK_TOTAL_MAX)
		add_as(BK_TOTAL_MAX, entries, base->stride, numbers, arguments[0], count);
	else
		add_as(BK_TOTAL_SUM, entries, base->stride, numbers, arguments[0], count);
}

static void
save(BkReducer *reducer, void *entry, StringInfo into)
{
	appendBinaryStringInfoNT(into, entry, (int) reducer->methods->entry_size);
}

static void
load(BkReducer *reducer, void *entry, StringInfo from)
{
	BkTotalKind kind = ((IntegerReducer *) reducer)->kind;
	union
	{
		int64 count;
		Sum sum;
		Extreme extreme;
	} saved;

	pq_copymsgbytes(from, (char *) &saved, (int) reducer->methods->entry_size);
	if (kind == BK_TOTAL_COUNT)
		merge(kind, entry, 0, saved.count);
	else if (kind == BK_TOTAL_SUM || kind == BK_TOTAL_AVERAGE)
		merge(BK_TOTAL_SUM, entry, saved.sum.value, saved.sum.count);
	else if (saved.extreme.has_value)
		merge(kind, entry, rank_of(kind, saved.extreme.rank), 1);
}

static NullableDatum
finish_count(pg_attribute_unused() BkReducer *reducer, void *entry)
{
	return (NullableDatum){Int64GetDatum(*(int64 *) entry), false};
}

static NullableDatum
finish_extreme(BkReducer *reducer, void *entry)
{
	const Extreme *extreme = entry;

	if (!extreme->has_value)
		return (NullableDatum){.isnull = true};
	return (NullableDatum){
		UInt64GetDatum(rank_of(((IntegerReducer *) reducer)->kind, extreme->rank)), false};
}

static NullableDatum
finish_sum(BkReducer *base, void *entry)
{
	const IntegerReducer *reducer = (IntegerReducer *) base;
	const Sum *sum = entry;

	if (sum->count == 0 || reducer->result_type == INT8OID)
		return (NullableDatum){Int64GetDatum((int64) sum->value), sum->count == 0};

	Datum result = bk_numeric_of(sum->value);

	if (reducer->kind == BK_TOTAL_AVERAGE)
		result = DirectFunctionCall2(numeric_div, result, bk_numeric_of(sum->count));
	return (NullableDatum){result, false};
}

BkReducer *
bk_integer_reducer(BkTotalKind kind, int argument_count, Oid result_type)
{
	static const BkReducerMethods counts = {sizeof(int64), add, NULL, save, load, finish_count},
								  sums = {sizeof(Sum), add, NULL, save, load, finish_sum},
								  extremes = {sizeof(Extreme), add, NULL, save, load,
											  finish_extreme};
	IntegerReducer *reducer = palloc(sizeof(IntegerReducer));

	*reducer = (IntegerReducer){{.methods = kind == BK_TOTAL_COUNT ? &counts
											: bk_is_extreme(kind)  ? &extremes
																   : &sums,
								 .shares_rows = true},
								kind,
								argument_count > 0,
								result_type};
	return &reducer->base;
}
