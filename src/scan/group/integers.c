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

typedef struct Extreme
{
	int64 value; /* means nothing while the count is 0 */
	int64 count;
} Extreme;

typedef struct IntegerReducer
{
	BkReducer base;
	BkTotalKind kind;
	bool has_argument;
	Oid result_type;
} IntegerReducer;

static pg_attribute_always_inline void
merge(BkTotalKind kind, void *entries, uint32 number, int128 value, int64 count)
{
	if (kind == BK_TOTAL_COUNT)
		((int64 *) entries)[number] += count;
	else if (kind == BK_TOTAL_SUM)
	{
		((Sum *) entries)[number].value += value;
		((Sum *) entries)[number].count += count;
	}
	else
	{
		Extreme *extreme = (Extreme *) entries + number;
		int64 other = extreme->count == 0 ? (int64) value : extreme->value;

		extreme->value =
			kind == BK_TOTAL_MIN ? Min(other, (int64) value) : Max(other, (int64) value);
		extreme->count += count;
	}
}

static pg_attribute_always_inline void
add_as(BkTotalKind kind, void *restrict entries, const uint32 *numbers, BkVector argument,
	   int count)
{
#define VALUE(i) (kind == BK_TOTAL_COUNT ? 0 : (int64) argument.values[i])
	if (numbers != NULL)
	{
		for (int i = 0; i < count; i++)
			if (!bk_vector_is_null(argument, i))
				merge(kind, entries, numbers[i], VALUE(i), 1);
	}
	else if (kind == BK_TOTAL_COUNT && argument.nulls == NULL)
		merge(kind, entries, 0, 0, count);
	else
		for (int i = 0; i < count; i++)
			if (!bk_vector_is_null(argument, i))
				merge(kind, entries, 0, VALUE(i), 1);
#undef VALUE
}

static void
add(BkReducer *base, void *entries, const uint32 *numbers, const BkVector *arguments, int count)
{
	const IntegerReducer *reducer = (IntegerReducer *) base;

	if (reducer->kind == BK_TOTAL_COUNT)
		add_as(BK_TOTAL_COUNT, entries, numbers,
			   reducer->has_argument ? arguments[0] : (BkVector){0}, count);
	else if (reducer->kind == BK_TOTAL_MIN)
		add_as(BK_TOTAL_MIN, entries, numbers, arguments[0], count);
	else if (reducer->kind == BK_TOTAL_MAX)
		add_as(BK_TOTAL_MAX, entries, numbers, arguments[0], count);
	else
		add_as(BK_TOTAL_SUM, entries, numbers, arguments[0], count);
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
		merge(kind, entry, 0, 0, saved.count);
	else if (kind == BK_TOTAL_SUM || kind == BK_TOTAL_AVERAGE)
		merge(BK_TOTAL_SUM, entry, 0, saved.sum.value, saved.sum.count);
	else if (saved.extreme.count > 0)
		merge(kind, entry, 0, saved.extreme.value, saved.extreme.count);
}

static NullableDatum
finish_count(pg_attribute_unused() BkReducer *reducer, void *entry)
{
	return (NullableDatum){Int64GetDatum(*(int64 *) entry), false};
}

static NullableDatum
finish_extreme(pg_attribute_unused() BkReducer *reducer, void *entry)
{
	return (NullableDatum){Int64GetDatum(((Extreme *) entry)->value),
						   ((Extreme *) entry)->count == 0};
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

	*reducer =
		(IntegerReducer){{.methods = kind == BK_TOTAL_COUNT                         ? &counts
									 : kind == BK_TOTAL_MIN || kind == BK_TOTAL_MAX ? &extremes
																					: &sums},
						 kind,
						 argument_count > 0,
						 result_type};
	return &reducer->base;
}
