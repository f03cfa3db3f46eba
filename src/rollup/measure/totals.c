/*
 * How parts keep count(), sum(), avg(), min() and max().
 *
 * A sum of numeric is a list of terms, stored as an array of pairs: a value, and how many rows it
 * stands for. NaN and each infinity have a term of their own, so that deleting the last one
 * restores the sum. So has each scale, since the sum shows as many digits as its longest input.
 */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/syscache.h"

#include "common/value.h"
#include "rollup/measure/measure.h"

static void
describe_count(BkMeasure *measure)
{
	bk_add_measure_column(measure, "count", INT8OID);
}

static void
summarize_count(BkMeasure *measure, const BkMeasureRows *rows, BkPart into)
{
	int64 count = 0;

	for (uint32 i = 0; i < rows->count; i++)
		count += rows->signs[i];
	bk_set_column(measure, into, 0, bk_nonzero(count));
}

static void
merge_counts(BkMeasure *measure, const BkPart *parts, int count, pg_attribute_unused() bool is_last,
			 BkPart into)
{
	bk_set_column(measure, into, 0, bk_nonzero(bk_column_total(measure, parts, count, 0)));
}

static NullableDatum
read_count(BkMeasure *measure, const BkPart *parts, int count)
{
	return (NullableDatum){Int64GetDatum(bk_column_total(measure, parts, count, 0)), false};
}

const BkMeasureKind bk_count_kind = {true, describe_count, summarize_count, merge_counts,
									 .read = read_count};

static int
sign_of(Numeric value)
{
	return DatumGetInt32(DirectFunctionCall2(numeric_cmp, NumericGetDatum(value),
											 NumericGetDatum(int64_to_numeric(0))));
}

static void
describe_integer_sum(BkMeasure *measure)
{
	bk_add_measure_column(measure, "count", INT8OID);
	bk_add_measure_column(measure, "sum", NUMERICOID);
}

static void
summarize_integer_sum(BkMeasure *measure, const BkMeasureRows *rows, BkPart into)
{
	int128 sum = 0;
	int64 count = 0;

	for (uint32 i = 0; i < rows->count; i++)
	{
		sum += (int128) (int64) rows->inputs[0].values[i] * rows->signs[i];
		count += rows->inputs[0].nulls[i] ? 0 : rows->signs[i];
	}
	bk_set_column(measure, into, 0, bk_nonzero(count));
	if (sum != 0)
		bk_set_column(measure, into, 1, (NullableDatum){bk_numeric_of(sum), false});
}

static Numeric
add_integer_sums(const BkMeasure *measure, const BkPart *parts, int count)
{
	Numeric sum = int64_to_numeric(0);

	for (int i = 0; i < count; i++)
		if (!bk_column(measure, parts[i], 1).isnull)
			sum = numeric_add_opt_error(sum, DatumGetNumeric(bk_column(measure, parts[i], 1).value),
										NULL);
	return sum;
}

static void
merge_integer_sums(BkMeasure *measure, const BkPart *parts, int count, bool is_last, BkPart into)
{
	Numeric sum = add_integer_sums(measure, parts, count);

	merge_counts(measure, parts, count, is_last, into);
	bk_set_column(measure, into, 1, (NullableDatum){NumericGetDatum(sum), sign_of(sum) == 0});
}

/* The class of a finite term is its scale. */
enum
{
	CLASS_NAN = -1,
	CLASS_INFINITY = -2,
	CLASS_MINUS_INFINITY = -3
};

typedef struct Term
{
	int class;
	Numeric value;
	int64 rows;
} Term;

static Term
term_of(Datum number, int64 rows)
{
	Numeric value = DatumGetNumeric(number);
	int class = CLASS_NAN;

	if (numeric_is_inf(value))
		class = sign_of(value) > 0 ? CLASS_INFINITY : CLASS_MINUS_INFINITY;
	else if (!numeric_is_nan(value))
		class = DatumGetInt32(DirectFunctionCall1(numeric_scale, NumericGetDatum(value)));
	return (Term){class, value, rows};
}

/* A sum that would overflow stays as two terms, and so fails only when it is read. */
static List *
add_term(List *terms, Term added)
{
	ListCell *item;

	CHECK_FOR_INTERRUPTS();
	foreach (item, terms)
	{
		Term *term = lfirst(item);
		Numeric sum = term->class == added.class ? numeric_add_opt_error(term->value, added.value,
																		 &(bool){false})
												 : NULL;

		if (sum != NULL)
		{
			*term = (Term){added.class, sum, term->rows + added.rows};
			return terms;
		}
	}
	return lappend(terms, memcpy(palloc(sizeof(Term)), &added, sizeof(Term)));
}

static List *
terms_of_parts(const BkMeasure *measure, const BkPart *parts, int count)
{
	List *terms = NIL;

	for (int p = 0; p < count; p++)
	{
		NullableDatum array = bk_column(measure, parts[p], 0);
		Datum *items;
		int length = 0;

		if (!array.isnull)
			deconstruct_array(DatumGetArrayTypeP(array.value), NUMERICOID, -1, false, TYPALIGN_INT,
							  &items, NULL, &length);
		for (int i = 0; i + 1 < length; i += 2)
			terms = add_term(
				terms,
				term_of(items[i], DatumGetInt64(DirectFunctionCall1(numeric_int8, items[i + 1]))));
	}
	return terms;
}

static void
write_terms(const BkMeasure *measure, const List *terms, BkPart into)
{
	Datum *items = palloc(sizeof(Datum) * 2 * list_length(terms));
	int count = 0;
	ListCell *item;

	foreach (item, terms)
	{
		const Term *term = lfirst(item);

		if (term->rows == 0 && (term->class < 0 || sign_of(term->value) == 0))
			continue;
		items[count++] = NumericGetDatum(term->value);
		items[count++] = NumericGetDatum(int64_to_numeric(term->rows));
	}
	bk_set_column(measure, into, 0,
				  (NullableDatum){PointerGetDatum(construct_array(items, count, NUMERICOID, -1,
																  false, TYPALIGN_INT)),
								  count == 0});
}

static void
describe_terms(BkMeasure *measure)
{
	bk_add_measure_column(measure, "terms", NUMERICARRAYOID);
}

static void
summarize_terms(BkMeasure *measure, const BkMeasureRows *rows, BkPart into)
{
	List *terms = NIL;

	for (uint32 i = 0; i < rows->count; i++)
	{
		if (rows->inputs[0].nulls[i])
			continue;

		Term term = term_of(rows->inputs[0].values[i], rows->signs[i]);

		if (term.rows < 0 && term.class >= 0)
			term.value =
				DatumGetNumeric(DirectFunctionCall1(numeric_uminus, NumericGetDatum(term.value)));
		terms = add_term(terms, term);
	}
	write_terms(measure, terms, into);
}

static void
merge_terms(BkMeasure *measure, const BkPart *parts, int count, pg_attribute_unused() bool is_last,
			BkPart into)
{
	write_terms(measure, terms_of_parts(measure, parts, count), into);
}

/* `class` is NULL for all. */
static int64
rows_of_terms(const List *terms, const int *class)
{
	int64 rows = 0;
	ListCell *item;

	foreach (item, terms)
	{
		const Term *term = lfirst(item);

		rows += class == NULL || term->class == *class ? term->rows : 0;
	}
	return rows;
}

/* Takes terms in an order that overflows only if their sum does. */
static Numeric
add_up_terms(const List *all)
{
	List *left = NIL;
	Numeric total = int64_to_numeric(0);
	ListCell *item;

	foreach (item, all)
		if (rows_of_terms(all, &((Term *) lfirst(item))->class) > 0)
			left = lappend(left, ((Term *) lfirst(item))->value);
	while (left != NIL)
	{
		int count_before = list_length(left);

		foreach (item, left)
		{
			Numeric sum = numeric_add_opt_error(total, lfirst(item), &(bool){false});

			CHECK_FOR_INTERRUPTS();
			if (sum != NULL)
			{
				total = sum;
				left = foreach_delete_current(left, item);
			}
		}
		if (list_length(left) == count_before)
			ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
					errmsg("value overflows numeric format"));
	}
	return total;
}

int64
bk_count_summed(const BkMeasure *measure, const BkPart *parts, int count)
{
	return measure->kind == &bk_numeric_sum_kind
			   ? rows_of_terms(terms_of_parts(measure, parts, count), NULL)
			   : bk_column_total(measure, parts, count, 0);
}

NullableDatum
bk_read_sum(const BkMeasure *measure, const BkPart *parts, int count, Oid result_type, bool divides)
{
	int64 values = bk_count_summed(measure, parts, count);

	if (values <= 0)
		return (NullableDatum){.isnull = true};

	Datum sum = NumericGetDatum(measure->kind == &bk_numeric_sum_kind
									? add_up_terms(terms_of_parts(measure, parts, count))
									: add_integer_sums(measure, parts, count));

	if (divides)
		sum = DirectFunctionCall2(numeric_div, sum, NumericGetDatum(int64_to_numeric(values)));
	return (NullableDatum){result_type == INT8OID ? DirectFunctionCall1(numeric_int8, sum) : sum,
						   false};
}

static NullableDatum
read_sum(BkMeasure *measure, const BkPart *parts, int count)
{
	Oid function = measure->call->aggfnoid;

	return bk_read_sum(measure, parts, count, measure->call->aggtype,
					   function == F_AVG_INT2 || function == F_AVG_INT4 || function == F_AVG_INT8 ||
						   function == F_AVG_NUMERIC);
}

const BkMeasureKind bk_integer_sum_kind = {true, describe_integer_sum, summarize_integer_sum,
										   merge_integer_sums, .read = read_sum};
const BkMeasureKind bk_numeric_sum_kind = {true, describe_terms, summarize_terms, merge_terms,
										   .read = read_sum};

static void
describe_extreme(BkMeasure *measure)
{
	bk_add_measure_column(measure, "value", getBaseType(measure->call->aggtype));
}

static NullableDatum
best_of(const BkMeasure *measure, BkVector values, uint32 count)
{
	HeapTuple row = SearchSysCacheCopy1(AGGFNOID, ObjectIdGetDatum(measure->call->aggfnoid));
	NullableDatum best = {.isnull = true};
	FmgrInfo precedes;

	fmgr_info(get_opcode(((Form_pg_aggregate) GETSTRUCT(row))->aggsortop), &precedes);
	for (uint32 i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!values.nulls[i] &&
			(best.isnull || DatumGetBool(FunctionCall2Coll(&precedes, measure->call->inputcollid,
														   values.values[i], best.value))))
			best = (NullableDatum){values.values[i], false};
	}
	return best;
}

static void
summarize_extreme(BkMeasure *measure, const BkMeasureRows *rows, BkPart into)
{
	bk_set_column(measure, into, 0, best_of(measure, rows->inputs[0], rows->count));
}

static NullableDatum
read_extreme(BkMeasure *measure, const BkPart *parts, int count)
{
	BkVector values = {palloc(count * sizeof(Datum)), palloc(count)};

	for (int i = 0; i < count; i++)
	{
		values.values[i] = bk_column(measure, parts[i], 0).value;
		values.nulls[i] = bk_column(measure, parts[i], 0).isnull;
	}
	return best_of(measure, values, count);
}

static void
merge_extremes(BkMeasure *measure, const BkPart *parts, int count,
			   pg_attribute_unused() bool is_last, BkPart into)
{
	bk_set_column(measure, into, 0, read_extreme(measure, parts, count));
}

const BkMeasureKind bk_extreme_kind = {false, describe_extreme, summarize_extreme, merge_extremes,
									   .read = read_extreme};
