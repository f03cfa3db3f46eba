/*
 * How parts keep count() and sum().
 *
 * A sum of numeric is a list of terms, stored as an array of pairs: a value, and how many rows it
 * stands for. NaN and each infinity have a term of their own, so that deleting the last one
 * restores the sum. So has each scale, since the sum shows as many digits as its longest input.
 */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/numeric.h"

#include "common/expanded.h"
#include "maintain/rollup/numbers.h"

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

static int
sign_of(Numeric value)
{
	return DatumGetInt32(DirectFunctionCall2(numeric_cmp, NumericGetDatum(value),
											 NumericGetDatum(int64_to_numeric(0))));
}

void
bk_store_count(const NullableDatum *totals, bool negate, NullableDatum *columns)
{
	int64 count = totals[0].isnull ? 0 : DatumGetInt64(totals[0].value);

	columns[0] = (NullableDatum){Int64GetDatum(negate ? -count : count), count == 0};
}

void
bk_store_integer_sum(const NullableDatum *totals, bool negate, NullableDatum *columns)
{
	bk_store_count(totals, negate, columns);
	if (!totals[1].isnull && sign_of(DatumGetNumeric(totals[1].value)) != 0)
		columns[1] = (NullableDatum){
			negate ? DirectFunctionCall1(numeric_uminus, totals[1].value) : totals[1].value, false};
}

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

static List *
read_terms(Datum array)
{
	Datum *items;
	int count;
	List *terms = NIL;

	deconstruct_array(DatumGetArrayTypeP(array), NUMERICOID, -1, false, TYPALIGN_INT, &items, NULL,
					  &count);
	for (int i = 0; i + 1 < count; i += 2)
	{
		Term *term = palloc(sizeof(Term));

		*term = term_of(items[i], DatumGetInt64(DirectFunctionCall1(numeric_int8, items[i + 1])));
		terms = lappend(terms, term);
	}
	return terms;
}

/* NULL if they add nothing. */
static NullableDatum
write_terms(const List *terms, bool negate)
{
	Datum *items = palloc(sizeof(Datum) * 2 * list_length(terms));
	int count = 0;
	ListCell *item;

	foreach (item, terms)
	{
		const Term *term = lfirst(item);
		Datum value = NumericGetDatum(term->value);
		bool is_finite = term->class >= 0;

		if (term->rows == 0 && (!is_finite || sign_of(term->value) == 0))
			continue;
		items[count++] = negate && is_finite ? DirectFunctionCall1(numeric_uminus, value) : value;
		items[count++] = NumericGetDatum(int64_to_numeric(negate ? -term->rows : term->rows));
	}
	return (NullableDatum){
		PointerGetDatum(construct_array(items, count, NUMERICOID, -1, false, TYPALIGN_INT)),
		count == 0};
}

void
bk_store_terms(const NullableDatum *totals, bool negate, NullableDatum *columns)
{
	if (!totals[0].isnull)
		columns[0] = write_terms(read_terms(totals[0].value), negate);
}

static Numeric
copy_number(Numeric value, MemoryContext memory)
{
	return memcpy(MemoryContextAlloc(memory, VARSIZE(value)), value, VARSIZE(value));
}

/* A sum that would overflow stays as two terms, and so fails only when it is read. */
static List *
add_term(List *terms, Term added, MemoryContext memory)
{
	ListCell *item;

	foreach (item, terms)
	{
		Term *term = lfirst(item);
		bool overflows;

		if (term->class != added.class)
			continue;

		Numeric old = term->value;
		Numeric sum = numeric_add_opt_error(old, added.value, &overflows);

		if (sum == NULL)
			continue;
		term->value = copy_number(sum, memory);
		term->rows += added.rows;
		pfree(old);
		return terms;
	}

	MemoryContext caller = MemoryContextSwitchTo(memory);
	Term *term = palloc(sizeof(Term));

	*term = (Term){added.class, copy_number(added.value, memory), added.rows};
	terms = lappend(terms, term);
	MemoryContextSwitchTo(caller);
	return terms;
}

static List *
terms_so_far(FunctionCallInfo fcinfo)
{
	return PG_ARGISNULL(0) ? NIL : (List *) PG_GETARG_POINTER(0);
}

BK_FUNCTION(bk_bitkit_rollup_number_step)
{
	MemoryContext memory = bk_aggregate_context(fcinfo);

	if (PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);
	PG_RETURN_POINTER(add_term(terms_so_far(fcinfo), term_of(PG_GETARG_DATUM(1), 1), memory));
}

BK_FUNCTION(bk_bitkit_rollup_terms_step)
{
	MemoryContext memory = bk_aggregate_context(fcinfo);
	List *terms = terms_so_far(fcinfo);
	List *added = PG_ARGISNULL(1) ? NIL : read_terms(PG_GETARG_DATUM(1));
	ListCell *item;

	foreach (item, added)
		terms = add_term(terms, *(Term *) lfirst(item), memory);
	fcinfo->isnull = terms == NIL;
	PG_RETURN_POINTER(terms);
}

BK_FUNCTION(bk_bitkit_rollup_terms_final)
{
	NullableDatum array = write_terms(terms_so_far(fcinfo), false);

	fcinfo->isnull = array.isnull;
	return array.value;
}

static int64
rows_in_class(const List *terms, int class)
{
	int64 rows = 0;
	ListCell *item;

	foreach (item, terms)
		if (((Term *) lfirst(item))->class == class)
			rows += ((Term *) lfirst(item))->rows;
	return rows;
}

/* Takes terms in an order that overflows only if their sum does. */
BK_FUNCTION(bk_bitkit_rollup_total)
{
	List *all = read_terms(PG_GETARG_DATUM(0));
	List *left = NIL;
	Numeric total = int64_to_numeric(0);
	ListCell *item;

	foreach (item, all)
		if (rows_in_class(all, ((Term *) lfirst(item))->class) > 0)
			left = lappend(left, ((Term *) lfirst(item))->value);
	if (left == NIL)
		PG_RETURN_NULL();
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
	PG_RETURN_NUMERIC(total);
}
