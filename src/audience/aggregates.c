/* rb_eval_agg and rb_atleast_agg. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/primnodes.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"

#include "audience/accumulator_list.h"
#include "audience/counters.h"
#include "audience/segment/expression.h"
#include "common/large_result.h"
#include "roaring/format/format.h"
#include "roaring/sql/datum.h"

static void
require_label(FunctionCallInfo fcinfo, int argument, const BkAccumulatorListKind *kind)
{
	if (PG_ARGISNULL(argument))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", kind->label_name));
}

static void
start_segment(BkAccumulatorList *list)
{
	const BkSegment *segment = list->plan = bk_segment_parse(list->label, NULL);

	list->count = segment->term_count;
	list->accumulators = palloc(list->count * sizeof(BkAccumulator));
	for (int i = 0; i < list->count; i++)
		bk_accumulator_init(&list->accumulators[i], BK_OR);
}

static void
merge_tag(BkAccumulatorList *list, int tag, const BkSet *set)
{
	bk_accumulator_add(&list->accumulators[tag], set);
}

static const BkAccumulatorListKind segment_kind = {"the segment expression", start_segment,
												   merge_tag};

/* Whether the aggregate's first argument is a constant, a parameter or an outer value. */
static bool
has_fixed_expression(FunctionCallInfo fcinfo)
{
	Aggref *call = AggGetAggref(fcinfo);

	/* Citus calls transition functions from an aggregate of its own, which has other arguments. */
	if (call == NULL || list_length(call->args) != PG_NARGS() - 1)
		return false;

	Expr *expression = linitial_node(TargetEntry, call->args)->expr;

	while (IsA(expression, RelabelType))
		expression = ((RelabelType *) expression)->arg;
	return IsA(expression, Const) || IsA(expression, Param);
}

/*
 * The state, after checking that the row has its expression. To compare a long expression in full
 * for each of its many tags would take quadratic time, so a fixed one is not compared at all, and
 * one from a table is compared in its compressed form, or by its TOAST pointer.
 */
static BkAccumulatorList *
resume_segment(FunctionCallInfo fcinfo)
{
	BkAccumulatorList *list = bk_accumulator_list_final(fcinfo, &segment_kind);
	Datum given = PG_GETARG_DATUM(1);
	Pointer bytes = DatumGetPointer(given);

	if (list != NULL && has_fixed_expression(fcinfo))
		return list;
	if (list != NULL && list->toasted_label != (Datum) 0 &&
		datumIsEqual(given, list->toasted_label, false, -1))
		return list;

	text *expression = PG_GETARG_TEXT_PP(1);

	list = bk_accumulator_list_resume(fcinfo, &segment_kind, VARDATA_ANY(expression),
									  VARSIZE_ANY_EXHDR(expression));
	if (list->toasted_label == (Datum) 0 &&
		(VARATT_IS_EXTERNAL_ONDISK(bytes) || VARATT_IS_COMPRESSED(bytes)))
	{
		MemoryContext caller = MemoryContextSwitchTo(list->header.eoh_context);

		list->toasted_label = datumCopy(given, false, -1);
		MemoryContextSwitchTo(caller);
	}
	return list;
}

BK_ROARING_FUNCTION(bk_rb_eval_trans, bk_rb64_eval_trans)
{
	require_label(fcinfo, 1, &segment_kind);

	BkAccumulatorList *list = resume_segment(fcinfo);

	if (!PG_ARGISNULL(2) && !PG_ARGISNULL(3))
	{
		const BkSegment *segment = list->plan;
		int tag = bk_find_tag(segment->terms, segment->term_count,
							  TextDatumGetCString(PG_GETARG_DATUM(2)));

		if (tag >= 0)
			merge_tag(list, tag, BK_GETARG_SET(3));
	}
	return bk_state_datum(list);
}

BK_FUNCTION(bk_rb_eval_combine)
{
	return bk_accumulator_list_combine(fcinfo, &segment_kind);
}

static BkSet
tag_members(void *list, int tag)
{
	return bk_accumulator_view(&((BkAccumulatorList *) list)->accumulators[tag]);
}

BK_ROARING_FUNCTION(bk_rb_eval_final, bk_rb64_eval_final)
{
	BkAccumulatorList *list = bk_accumulator_list_final(fcinfo, &segment_kind);
	BkSet members = list != NULL ? bk_segment_evaluate(list->plan, tag_members, list) : (BkSet){0};

	return bk_final_result(fcinfo,
						   PointerGetDatum(bk_set_flatten(&members, width, BK_FORMS_SMALLEST)));
}

BK_FUNCTION(bk_rb_eval_tags)
{
	BkSegment *segment = bk_segment_parse(TextDatumGetCString(PG_GETARG_DATUM(0)), NULL);
	bool *listed = palloc0(segment->term_count * sizeof(bool));
	Datum *names = palloc(segment->term_count * sizeof(Datum));
	int count = 0;
	ListCell *item;

	foreach (item, segment->mentions)
	{
		const BkSegmentNode *mention = lfirst(item);

		if (!listed[mention->term_number])
			names[count++] = CStringGetTextDatum(mention->term.tag);
		listed[mention->term_number] = true;
	}
	PG_RETURN_ARRAYTYPE_P(construct_array(names, count, TEXTOID, -1, false, TYPALIGN_INT));
}

static int64
threshold_of(const BkAccumulatorList *list)
{
	return strtoll(list->label, NULL, 10);
}

static void
start_counters(BkAccumulatorList *list)
{
	if (threshold_of(list) < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("k must be at least 1, not %s", list->label));
	list->count = bk_counters_create(threshold_of(list), &list->accumulators);
}

static void
merge_bit(BkAccumulatorList *list, int bit, const BkSet *set)
{
	bk_counters_add(list->accumulators, bit, set);
}

static const BkAccumulatorListKind counters_kind = {"k", start_counters, merge_bit};

BK_ROARING_FUNCTION(bk_rb_atleast_trans, bk_rb64_atleast_trans)
{
	char label[MAXINT8LEN + 1];

	if (PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);
	require_label(fcinfo, 2, &counters_kind);

	int length = pg_lltoa(PG_GETARG_INT64(2), label);
	BkAccumulatorList *list = bk_accumulator_list_resume(fcinfo, &counters_kind, label, length);

	merge_bit(list, 0, BK_GETARG_SET(1));
	return bk_state_datum(list);
}

BK_FUNCTION(bk_rb_atleast_combine)
{
	return bk_accumulator_list_combine(fcinfo, &counters_kind);
}

BK_ROARING_FUNCTION(bk_rb_atleast_final, bk_rb64_atleast_final)
{
	BkAccumulatorList *list = bk_accumulator_list_final(fcinfo, &counters_kind);

	if (list == NULL)
		PG_RETURN_NULL();

	BkSet members = bk_counters_at_least(list->accumulators, threshold_of(list));

	return bk_final_result(fcinfo,
						   PointerGetDatum(bk_set_flatten(&members, width, BK_FORMS_SMALLEST)));
}
