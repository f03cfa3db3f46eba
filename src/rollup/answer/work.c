/* What the query does with a group or a row. */
#include "prelude.h"

#include "executor/nodeHash.h"
#include "nodes/nodeFuncs.h"

#include "rollup/answer/dimension.h"
#include "rollup/answer/work.h"
#include "scan/group/catalog.h"
#include "scan/node/aggregation.h"

/* With no more groups than this, memory goes to a few large sets. */
#define FEW_GROUPS 64

#define GROUPS_BETWEEN_CHECKS 16

struct BkWork
{
	BkWorkshop *shop;
	int width;
	List *conditions;
	List *join_values;
	List *keys;
	List *terms;

	BkSource source;
	int joined; /* dimensions, so far */
};

void
bk_workshop_init(BkWorkshop *shop, const BkReadingPlan *plan, BkEvaluator *evaluator,
				 List *dimensions)
{
	BkEquality *keys = palloc(list_length(plan->equalities) * sizeof(BkEquality));
	ListCell *item;

	foreach (item, plan->equalities)
		keys[foreach_current_index(item)] = (BkEquality) lfirst_int(item);
	*shop = (BkWorkshop){
		plan, evaluator, dimensions, bk_vector_memory(),
		.groups = bk_groups_create(evaluator->parent->state, keys, list_length(plan->equalities))};
	foreach (item, plan->answers)
	{
		const BkAnswer *answer = lfirst(item);

		if (answer->kind == BK_ANSWER_OF_KEYS)
			bk_groups_add_reducer(
				shop->groups,
				IsA(answer->call, Aggref)
					? bk_reducer_of((Aggref *) answer->call, bk_groups_memory(shop->groups), NULL)
					: bk_first_value_reducer(exprType((Node *) answer->call)));
	}
}

void
bk_workshop_start(BkWorkshop *shop, BkStates *states)
{
	shop->states = states;
	shop->group_count = 0;
	shop->has_overflowed = false;
}

bool
bk_workshop_fits(BkWorkshop *shop)
{
	double sets = (double) bk_states_memory(shop->states) / (double) get_hash_memory_limit();

	shop->has_overflowed |= bk_groups_fullness(shop->groups) > 1 ||
							sets > (shop->group_count <= FEW_GROUPS ? BK_SET_MEMORY_FACTOR : 2);
	return !shop->has_overflowed;
}

List *
bk_compile_all(BkEvaluator *evaluator, const List *expressions)
{
	List *compiled = NIL;
	ListCell *item;

	foreach (item, expressions)
		compiled = lappend(
			compiled, lfirst(item) != NULL ? bk_expression_compile(evaluator, lfirst(item)) : NULL);
	return compiled;
}

BkWork *
bk_work_compile(BkWorkshop *shop, const BkRowWork *plan)
{
	BkWork *work = palloc(sizeof(BkWork));
	ListCell *item;

	*work = (BkWork){shop, list_length(plan->columns),
					 bk_compile_all(shop->evaluator, plan->conditions),
					 bk_compile_all(shop->evaluator, plan->join_values),
					 .keys = bk_compile_all(shop->evaluator, plan->keys)};
	foreach (item, plan->terms)
		work->terms = lappend(work->terms, bk_compile_all(shop->evaluator, lfirst(item)));
	return work;
}

bool
bk_apply_conditions(const List *conditions, BkBatch *rows)
{
	ListCell *item;

	foreach (item, conditions)
		if (rows->count > 0)
			rows->count = bk_batch_select(rows, bk_expression_evaluate(lfirst(item), rows).values,
										  rows->tuples);
	return rows->count > 0;
}

static BkRowGroups
find_groups(BkWork *work, const BkBatch *rows)
{
	BkWorkshop *shop = work->shop;
	BkRowGroups groups =
		bk_groups_find(shop->groups, bk_evaluate_all(work->keys, 0, rows), rows->count);

	for (int i = 0; i < (groups.numbers != NULL ? rows->count : 1); i++)
		shop->group_count =
			Max(shop->group_count, (groups.numbers != NULL ? groups.numbers[i] : groups.only) + 1);
	return groups;
}

uint32
bk_group_of_nulls(BkWork *work)
{
	NullableDatum *cells = palloc(work->width * sizeof(NullableDatum));
	HeapTupleHeader row = (HeapTupleHeader) cells;

	for (int c = 0; c < work->width; c++)
		cells[c] = (NullableDatum){.isnull = true};

	BkRowGroups groups = find_groups(work, &(BkBatch){&row, .count = 1});

	return groups.numbers != NULL ? groups.numbers[0] : groups.only;
}

static void
add_to_groups(BkWork *work, BkBatch all)
{
	BkWorkshop *shop = work->shop;
	BkSource source = work->source;
	BkRowGroups of_all = find_groups(work, &all);
	int reducer = -1;
	ListCell *item, *inputs;

	forboth (item, shop->plan->terms, inputs, work->terms)
	{
		const BkTerm *term = lfirst(item);
		bool is_reduced = bk_answer_of(shop->plan, term->answer)->kind == BK_ANSWER_OF_KEYS;
		BkRowGroups groups = of_all;
		BkBatch rows = all;

		reducer += is_reduced;
		if (linitial((List *) lfirst(inputs)) != NULL)
			bk_apply_filter(linitial((List *) lfirst(inputs)), &rows, &groups);
		if (rows.count == 0)
			continue;

		const BkVector *arguments =
			list_length(lfirst(inputs)) > 1 ? bk_evaluate_all(lfirst(inputs), 1, &rows) : NULL;

		if (is_reduced)
			bk_groups_add(shop->groups, reducer, groups, arguments, rows.count);
		else if (source.parts == NULL || term->measure < 0)
			bk_states_add_rows(shop->states, term, groups, arguments, rows.count, source.weight);
		else
			for (int i = 0; i < rows.count; i++)
				bk_states_add_parts(shop->states, term,
									groups.numbers != NULL ? groups.numbers[i] : groups.only,
									source.parts, source.count);
	}
	if (all.count > 1 || ++shop->calls % GROUPS_BETWEEN_CHECKS == 0)
		(void) bk_workshop_fits(shop);
}

static void
join_and_add(BkBatch rows, int width, void *argument)
{
	BkWork *work = argument;
	int next = work->joined;

	if (work->shop->has_overflowed)
		return;
	if (next == list_length(work->join_values))
	{
		add_to_groups(work, rows);
		return;
	}
	work->joined++;
	bk_dimension_join(list_nth(work->shop->dimensions, next), rows, width,
					  bk_expression_evaluate(list_nth(work->join_values, next), &rows),
					  join_and_add, work);
	work->joined--;
}

bool
bk_work_on(BkWork *work, BkBatch rows, BkSource source)
{
	work->source = source;
	if (bk_apply_conditions(work->conditions, &rows))
		join_and_add(rows, work->width, work);
	return !work->shop->has_overflowed;
}
