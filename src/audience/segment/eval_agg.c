/*
 * rb_eval_agg. Its state has an accumulator for each tag, and a last one whose members are the
 * numbers of the tags that had a row, and MISSING_OK if that argument was true.
 */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"

#include "audience/accumulator_list.h"
#include "audience/segment/tags.h"
#include "common/large_result.h"
#include "roaring/format/format.h"
#include "roaring/sql/datum.h"

#define MISSING_OK PG_UINT32_MAX

typedef struct EvalPlan
{
	const BkSegment *segment;
	BkTagIndex index; /* made at the first row */
} EvalPlan;

static BkTag *
tag_of(const BkTerm *term)
{
	return linitial(term->tags);
}

static void
start_segment(BkAccumulatorList *list)
{
	EvalPlan *plan = list->plan = palloc0(sizeof(EvalPlan));

	plan->segment = bk_segment_parse(list->label, true);
	list->count = plan->segment->term_count + 1;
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

/* A citext column arrives as text. Unless the user wrote that cast, its own equality holds. */
static Oid
type_before_cast(FunctionCallInfo fcinfo)
{
	const List *arguments = AggGetAggref(fcinfo) != NULL ? AggGetAggref(fcinfo)->args : NIL;

	if (list_length(arguments) != PG_NARGS() - 1)
		return TEXTOID;

	const RelabelType *cast = (RelabelType *) lsecond_node(TargetEntry, arguments)->expr;

	return IsA(cast, RelabelType) && cast->relabelformat == COERCE_IMPLICIT_CAST &&
				   TypeCategory(exprType((Node *) cast->arg)) == TYPCATEGORY_STRING &&
				   exprType((Node *) cast) == TEXTOID
			   ? exprType((Node *) cast->arg)
			   : TEXTOID;
}

static const BkTagIndex *
tag_index(FunctionCallInfo fcinfo, BkAccumulatorList *list)
{
	EvalPlan *plan = list->plan;

	if (plan->index.entries != NULL)
		return &plan->index;

	List *tags = NIL;
	BkTagType type;

	(void) bk_tag_type(type_before_cast(fcinfo), PG_GET_COLLATION(), &type);
	for (int i = 0; i < plan->segment->term_count; i++)
		tags = lappend(tags, tag_of(&plan->segment->terms[i]));

	MemoryContext caller = MemoryContextSwitchTo(list->header.eoh_context);

	plan->index = bk_index_tags(type, tags);
	MemoryContextSwitchTo(caller);
	return &plan->index;
}

BK_ROARING_FUNCTION(bk_rb_eval_trans, bk_rb64_eval_trans)
{
	bk_require_label(fcinfo, 1, &segment_kind);

	BkAccumulatorList *list = resume_segment(fcinfo);
	BkAccumulator *known = &list->accumulators[list->count - 1];
	const BkTagEntry *matches = NULL;
	int count =
		PG_ARGISNULL(2) ? 0 : bk_match_tag(tag_index(fcinfo, list), PG_GETARG_DATUM(2), &matches);

	if (PG_NARGS() > 4 && !PG_ARGISNULL(4) && PG_GETARG_BOOL(4))
		bk_accumulator_add_member(known, MISSING_OK);
	for (int i = 0; i < count; i++)
	{
		bk_accumulator_add_member(known, matches[i].position);
		if (!PG_ARGISNULL(3))
			merge_tag(list, matches[i].position, BK_GETARG_SET(3));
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

static BkSet
evaluate(BkAccumulatorList *list)
{
	const BkSegment *segment = ((EvalPlan *) list->plan)->segment;
	BkSet known = tag_members(list, list->count - 1);
	ListCell *item;

	foreach (item, bk_set_contains(&known, MISSING_OK) ? NIL : segment->mentions)
	{
		int number = ((BkSegmentNode *) lfirst(item))->term_number;
		const BkTag *tag = tag_of(&segment->terms[number]);

		if (!tag->may_be_missing && !bk_set_contains(&known, number))
			bk_segment_error(segment->text, tag->where,
							 (BkSegmentFault){ERRCODE_UNDEFINED_OBJECT,
											  psprintf("unknown tag \"%s\"", tag->name),
											  "No row of the group has it. A fourth argument true "
											  "allows that for all tags.",
											  BK_UNKNOWN_TAG_HINT});
	}
	return bk_segment_evaluate(segment, tag_members, list);
}

BK_ROARING_FUNCTION(bk_rb_eval_final, bk_rb64_eval_final)
{
	BkAccumulatorList *list = bk_accumulator_list_final(fcinfo, &segment_kind);
	BkSet members = list != NULL ? evaluate(list) : (BkSet){0};

	return bk_final_result(fcinfo,
						   PointerGetDatum(bk_set_flatten(&members, width, BK_FORMS_SMALLEST)));
}

BK_FUNCTION(bk_rb_eval_tags)
{
	BkSegment *segment = bk_segment_parse(TextDatumGetCString(PG_GETARG_DATUM(0)), true);
	bool *listed = palloc0(segment->term_count * sizeof(bool));
	Datum *names = palloc(segment->term_count * sizeof(Datum));
	int count = 0;
	ListCell *item;

	foreach (item, segment->mentions)
	{
		const BkSegmentNode *mention = lfirst(item);

		if (!listed[mention->term_number])
			names[count++] = CStringGetTextDatum(tag_of(&mention->term)->name);
		listed[mention->term_number] = true;
	}
	PG_RETURN_ARRAYTYPE_P(construct_array(names, count, TEXTOID, -1, false, TYPALIGN_INT));
}
