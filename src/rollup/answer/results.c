/*
 * Each group of the main table is combined with each group of the partner that has keys. A pair
 * is a row if it has an id, or else a row for each of its ids if those are listed.
 */
#include "prelude.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "compat/citus.h"
#include "roaring/sql/result.h"
#include "rollup/answer/numbering.h"
#include "rollup/answer/results.h"

/* A group of a partner. */
typedef struct Operand
{
	BkSetOp op;
	BkIds ids;
	Datum *values;
	bool *nulls;
} Operand;

struct BkResults
{
	const BkAnswerPlan *plan;
	BkReading *main;
	List *operands; /* one for each partner without keys */
	List *pairings; /* the groups of the partner with keys; or else one NULL */
	int partner_keys;
	BkKeyFinder *finder;

	MemoryContext group_memory;
	uint32 group;  /* the next one */
	Datum *values; /* its keys, and then what the reducers gave */
	bool *nulls;
	BkIds *ids; /* for each answer */

	MemoryContext pair_memory;
	int pairing; /* the next one */
	BkIds listed;
	BkMemberCursor members;
};

static Operand *
next_operand(BkReading *partner, uint32 group)
{
	int count = list_length(partner->plan->equalities);
	Operand *operand = palloc(sizeof(Operand));

	*operand = (Operand){partner->plan->op, .values = palloc(count * sizeof(Datum)), palloc(count)};
	if (!bk_groups_next(partner->shop.groups, operand->values, operand->nulls))
		return NULL;
	for (int k = 0; k < count; k++)
	{
		Oid type = exprType(list_nth(partner->plan->rows.keys, k));

		if (!operand->nulls[k])
			operand->values[k] =
				datumCopy(operand->values[k], get_typbyval(type), get_typlen(type));
	}
	operand->ids = bk_states_ids(partner->shop.states, group, 0);
	operand->ids.has_null &= partner->plan->matches_null;
	return operand;
}

/* Under a left join, one group also has each id that no group has. */
static void
include_unmatched(const List *pairings, Operand *unmatched)
{
	BkAccumulator *all = palloc(sizeof(BkAccumulator));
	ListCell *item;

	bk_accumulator_init(all, BK_OR);
	foreach (item, pairings)
		bk_accumulator_add(all, &((Operand *) lfirst(item))->ids.set);

	BkSet matched = bk_accumulator_view(all);

	unmatched->ids.set = bk_set_combine(BK_ANDNOT, &matched, &unmatched->ids.set);
	unmatched->op = BK_ANDNOT;
}

static void
add_partner(BkResults *results, BkReading *partner)
{
	List *groups = NIL;

	for (Operand *next; (next = next_operand(partner, list_length(groups))) != NULL;)
		groups = lappend(groups, next);
	if (partner->plan->equalities == NIL)
	{
		results->operands = list_concat(results->operands, groups);
		return;
	}
	if (partner->plan->keeps_unmatched)
		include_unmatched(groups, list_nth(groups, (int) partner->unmatched_group));
	results->pairings = groups;
	results->partner_keys = list_length(partner->plan->equalities);
}

BkResults *
bk_results_create(const BkAnswerPlan *plan, BkReading *main, const List *partners)
{
	int answers = list_length(plan->main->answers);
	int width = list_length(plan->main->equalities) + answers;
	Oid dictionary =
		plan->listed ? bk_answer_of(plan->main, plan->witness)->dictionary : InvalidOid;
	BkResults *results = palloc(sizeof(BkResults));
	ListCell *item;

	*results = (BkResults){
		plan,
		main,
		.pairings = list_make1(NULL),
		.group_memory =
			AllocSetContextCreate(CurrentMemoryContext, "bitkit result", ALLOCSET_DEFAULT_SIZES),
		.values = palloc(width * sizeof(Datum)),
		palloc(width),
		palloc(answers * sizeof(BkIds)),
		AllocSetContextCreate(CurrentMemoryContext, "bitkit result", ALLOCSET_DEFAULT_SIZES)};
	foreach (item, partners)
		add_partner(results, lfirst(item));
	results->pairing = list_length(results->pairings);
	results->members.set = &results->listed.set;
	if (OidIsValid(dictionary))
		results->finder =
			bk_key_finder_create(dictionary, main->evaluator->parent->state->es_snapshot);
	return OidIsValid(dictionary) && results->finder == NULL ? NULL : results;
}

void
bk_results_end(BkResults *results)
{
	if (results->finder != NULL)
		bk_key_finder_end(results->finder);
}

TupleDesc
bk_result_columns(const BkAnswerPlan *plan)
{
	List *columns = list_copy(plan->main->rows.keys);
	ListCell *item;

	foreach (item, plan->partners)
		columns = list_concat(columns, ((BkReadingPlan *) lfirst(item))->rows.keys);
	if (plan->listed != NULL)
		columns = lappend(columns, plan->listed);
	foreach (item, plan->main->answers)
		columns = lappend(columns, ((BkAnswer *) lfirst(item))->call != NULL
									   ? (Node *) ((BkAnswer *) lfirst(item))->call
									   : makeBoolConst(false, true));
	return ExecTypeFromExprList(columns);
}

static bool
has_null_with(BkIds ids, const Operand *operand)
{
	return operand->op == BK_AND  ? ids.has_null && operand->ids.has_null
		   : operand->op == BK_OR ? ids.has_null || operand->ids.has_null
								  : ids.has_null && !operand->ids.has_null;
}

/* `operand` may be NULL. */
static BkIds
combined(BkIds ids, const Operand *operand)
{
	return operand == NULL ? ids
						   : (BkIds){bk_set_combine(operand->op, &ids.set, &operand->ids.set),
									 has_null_with(ids, operand)};
}

static bool
start_group(BkResults *results)
{
	BkWorkshop *shop = &results->main->shop;
	MemoryContext caller = MemoryContextSwitchTo(results->group_memory);
	ListCell *answer, *item;

	MemoryContextReset(results->group_memory);

	bool exists = bk_groups_next(shop->groups, results->values, results->nulls);

	foreach (answer, exists ? shop->plan->answers : NIL)
	{
		int place = foreach_current_index(answer);

		if (!bk_answers_from_ids(((BkAnswer *) lfirst(answer))->kind))
			continue;
		results->ids[place] = bk_states_ids(shop->states, results->group, place);
		foreach (item, results->operands)
			results->ids[place] = combined(results->ids[place], lfirst(item));
	}
	MemoryContextSwitchTo(caller);
	results->group++;
	results->pairing = 0;
	return exists;
}

/* Returns false after the last. */
static bool
start_pair(BkResults *results)
{
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		while (results->pairing == list_length(results->pairings))
			if (results->pairings == NIL || !start_group(results))
				return false;

		const Operand *operand = list_nth(results->pairings, results->pairing++);

		if (results->plan->witness < 0)
			return true;

		MemoryContext caller = MemoryContextSwitchTo(results->pair_memory);

		MemoryContextReset(results->pair_memory);
		results->listed = combined(results->ids[results->plan->witness], operand);
		results->members = (BkMemberCursor){.set = &results->listed.set};
		MemoryContextSwitchTo(caller);
		if (results->listed.set.length > 0 || results->listed.has_null)
			return true;
	}
}

static bool
next_listed(BkResults *results, NullableDatum *id)
{
	MemoryContext caller = MemoryContextSwitchTo(results->pair_memory);
	uint64 member = 0;
	bool has_member = bk_next_member(&results->members, &member);
	int64 number = bk_member_to_number(
		member, bk_answer_of(results->plan->main, results->plan->witness)->width);

	MemoryContextSwitchTo(caller);
	*id = (NullableDatum){has_member && results->finder != NULL
							  ? bk_key_of_number(results->finder, (int32) number)
							  : Int64GetDatum(number),
						  !has_member};
	if (has_member || !results->listed.has_null)
		return has_member;
	results->listed.has_null = false;
	return true;
}

static NullableDatum
result_of_ids(const BkAnswer *answer, BkIds ids)
{
	if (answer->kind != BK_ANSWER_BITMAP)
		return (NullableDatum){Int64GetDatum(bk_set_count(&ids.set) +
											 (answer->kind == BK_ANSWER_SET_SIZE && ids.has_null)),
							   false};
	if (ids.set.length == 0 && !OidIsValid(bk_partial_output_function((Aggref *) answer->call)))
		return bk_measure_of_nothing(bk_measure_of((Aggref *) answer->call, true));

	BkResult *result = bk_result_begin(answer->width);

	return (NullableDatum){bk_result_end(result, bk_set_copy(&ids.set)), ids.set.length == 0};
}

/* A worker of Citus sends a builder's state, for which the value itself will do. */
static NullableDatum
as_sent(const BkAnswer *answer, NullableDatum value)
{
	Oid sender = answer->kind == BK_ANSWER_BITMAP || answer->kind == BK_ANSWER_SLICES
					 ? bk_partial_output_function((Aggref *) answer->call)
					 : InvalidOid;

	if (OidIsValid(sender) && !value.isnull)
		value.value = OidFunctionCall1(sender, value.value);
	return value;
}

static void
store_answers(BkResults *results, const Operand *operand, Datum *values, bool *nulls)
{
	const BkReadingPlan *plan = results->plan->main;
	int reduced = list_length(plan->equalities);

	for (int i = 0; i < list_length(plan->answers); i++)
	{
		const BkAnswer *answer = bk_answer_of(plan, i);
		NullableDatum result = {.isnull = true};

		if (answer->kind == BK_ANSWER_OF_KEYS)
		{
			result = (NullableDatum){results->values[reduced], results->nulls[reduced]};
			reduced++;
		}
		else if (!bk_answers_from_ids(answer->kind))
			result = bk_states_total(results->main->shop.states, results->group - 1, i);
		else if (answer->call != NULL)
			result = result_of_ids(answer, i == results->plan->witness
											   ? results->listed
											   : combined(results->ids[i], operand));
		result = as_sent(answer, result);
		values[i] = result.value;
		nulls[i] = result.isnull;
	}
}

bool
bk_next_result(BkResults *results, Datum *values, bool *nulls)
{
	bool lists = results->plan->listed != NULL;
	int at = list_length(results->plan->main->equalities);
	NullableDatum id = {0};

	while (!lists || !next_listed(results, &id))
		if (!start_pair(results))
			return false;
		else if (!lists)
			break;

	const Operand *operand = list_nth(results->pairings, results->pairing - 1);

	memcpy(values, results->values, at * sizeof(Datum));
	memcpy(nulls, results->nulls, at);
	for (int k = 0; k < results->partner_keys; k++, at++)
	{
		values[at] = operand->values[k];
		nulls[at] = operand->nulls[k];
	}
	if (lists)
	{
		values[at] = id.value;
		nulls[at++] = id.isnull;
	}
	store_answers(results, operand, values + at, nulls + at);
	return true;
}
