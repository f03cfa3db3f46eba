/* Reading one table of a query. */
#include "prelude.h"

#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/rls.h"

#include "rollup/answer/edges.h"
#include "rollup/answer/reading.h"
#include "rollup/answer/times.h"
#include "rollup/define/settings.h"

/* Planning more ranges than this takes longer than it can save. */
#define MOST_EDGES 2000

#define TOO_LARGE "The result does not fit in memory."

BkReading *
bk_reading_create(const BkReadingPlan *plan, BkEvaluator *evaluator, BkFeed *feed, List *dimensions)
{
	BkReading *reading = palloc(sizeof(BkReading));

	*reading = (BkReading){plan, evaluator, .feed = feed};
	bk_workshop_init(&reading->shop, plan, evaluator, dimensions);
	return reading;
}

static EState *
executor_of(const BkReading *reading)
{
	return reading->evaluator->parent->state;
}

/* Whoever may not call rb_id() gets its error from the plain plan. */
static bool
may_use_dictionaries(const BkReadingPlan *plan)
{
	ListCell *item;

	foreach (item, plan->answers)
	{
		const BkAnswer *answer = lfirst(item);

		if (answer->names_dictionary &&
			(pg_class_aclmask(answer->dictionary, GetUserId(), ACL_SELECT | ACL_INSERT,
							  ACLMASK_ALL) != (ACL_SELECT | ACL_INSERT) ||
			 check_enable_rls(answer->dictionary, InvalidOid, true) == RLS_ENABLED))
			return false;
	}
	return true;
}

static void
prepare(BkReading *reading)
{
	const BkReadingPlan *plan = reading->plan;
	ListCell *item;

	foreach (item, plan->groups.conditions)
		if (!contain_var_clause(lfirst(item)))
			reading->gates =
				lappend(reading->gates, bk_expression_compile(reading->evaluator, lfirst(item)));
	reading->key_values = ExecInitExprList(plan->key_values, reading->evaluator->parent);
	reading->group_work = bk_work_compile(&reading->shop, &plan->groups);
	reading->safe_conditions = bk_compile_all(reading->evaluator, plan->time.safe_conditions);
	if (plan->time.column >= 0)
		reading->times = bk_times_create(&plan->time, bk_scanned_rollup(reading->scan)->query,
										 reading->evaluator);
}

/* A command that changes the rollup makes no reader of the table wait. */
const char *
bk_reading_open(BkReading *reading)
{
	const BkReadingPlan *plan = reading->plan;
	BkProblem problem;

	if (reading->feed != NULL || reading->scan != NULL)
		return NULL;

	BkRollup *rollup = bk_rollup_if_any(plan->rollup);

	if (rollup == NULL || !bk_try_lock_rollup(rollup))
		return "The rollup is being changed.";
	reading->scan = bk_begin_group_scan(plan->rollup, executor_of(reading)->es_snapshot,
										BK_STAMPS_ONLY, &problem);
	if (reading->scan == NULL)
		return bk_describe_problem(rollup, problem);
	rollup = bk_scanned_rollup(reading->scan);

	const char *obstacle =
		(uint32) rollup->follower.stamp != plan->stamp ? "The rollup has changed."
		: !bk_settings_hold(rollup->settings) ? "The session's settings differ from the rollup's."
		: !may_use_dictionaries(plan)         ? "The dictionary is closed to this role."
											  : NULL;

	if (obstacle != NULL)
		bk_reading_end(reading);
	else
		prepare(reading);
	return obstacle;
}

void
bk_reading_end(BkReading *reading)
{
	if (reading->scan != NULL)
		bk_end_group_scan(reading->scan);
	reading->scan = NULL;
}

/* Returns false to stop. `row` has the keys, and room for the time. */
typedef bool (*Visitor)(BkReading *reading, NullableDatum *row, const BkPart *parts, int count);

/* Shows the visitor each spelling of a group that has rows and passes the safe conditions. */
static bool
visit_groups(BkReading *reading, const List *conditions, Visitor visit)
{
	const BkRollupQuery *query = bk_scanned_rollup(reading->scan)->query;
	NullableDatum *row = palloc0((query->key_count + 1) * sizeof(NullableDatum));
	MemoryContext caller = MemoryContextSwitchTo(reading->shop.vectors);
	bool goes_on = true;
	BkPart *parts;

	bk_seek_groups(reading->scan, conditions);
	for (int count; goes_on && (count = bk_next_group(reading->scan, &parts)) > 0;)
		for (int first = 0, same; goes_on && first < count; first += same)
		{
			HeapTupleHeader tuple = (HeapTupleHeader) row;
			BkBatch batch = {&tuple, .count = 1};

			same = bk_gather_spelling(query, parts + first, count - first);
			for (int k = 0; k < query->key_count; k++)
			{
				Form_pg_attribute key = TupleDescAttr(query->part_layout, k);

				row[k].isnull = parts[first].nulls[k];
				row[k].value = row[k].isnull ? 0
											 : bk_sign_extend(parts[first].values[k],
															  key->attbyval ? key->attlen : 0);
			}
			if (bk_count_rows(query, parts + first, same) > 0 &&
				bk_apply_conditions(reading->safe_conditions, &batch))
				goes_on = visit(reading, row, parts + first, same);
			MemoryContextReset(reading->shop.vectors);
		}
	MemoryContextSwitchTo(caller);
	return goes_on;
}

static bool
survey_group(BkReading *reading, pg_attribute_unused() NullableDatum *row, const BkPart *parts,
			 int count)
{
	return bk_times_survey(reading->times, parts, count);
}

static bool
take_group(BkReading *reading, NullableDatum *row, const BkPart *parts, int count)
{
	const BkRollupQuery *query = bk_scanned_rollup(reading->scan)->query;
	HeapTupleHeader tuple = (HeapTupleHeader) row;

	if (reading->times != NULL &&
		!bk_time_of_group(reading->times, parts, count, &row[query->key_count]))
		return true;
	reading->groups_read++;
	return bk_work_on(reading->group_work, (BkBatch){&tuple, .count = 1},
					  (BkSource){parts, count, bk_count_rows(query, parts, count)});
}

static bool
take_rows(BkBatch rows, void *argument)
{
	BkReading *reading = argument;
	MemoryContext caller = MemoryContextSwitchTo(reading->shop.vectors);

	reading->rows_read += rows.count;

	bool fits = bk_work_on(reading->row_work, rows, (BkSource){.weight = 1});

	MemoryContextSwitchTo(caller);
	MemoryContextReset(reading->shop.vectors);
	return fits;
}

static void
prepare_for_rows(BkReading *reading)
{
	MemoryContext caller = MemoryContextSwitchTo(executor_of(reading)->es_query_cxt);

	if (reading->row_work == NULL)
		reading->row_work = bk_work_compile(&reading->shop, &reading->plan->rows);
	MemoryContextSwitchTo(caller);
}

static const char *
read_child(BkReading *reading)
{
	MemoryContext caller = MemoryContextSwitchTo(executor_of(reading)->es_query_cxt);
	BkBatch rows;

	prepare_for_rows(reading);
	while ((rows = bk_feed_next(reading->feed)).count > 0 && take_rows(rows, reading))
		continue;
	MemoryContextSwitchTo(caller);
	(void) bk_states_finish(reading->shop.states);
	return rows.count > 0 ? TOO_LARGE : NULL;
}

/* Conditions that read no column come first, as they may guard the values of the others. */
static bool
may_have_rows(BkReading *reading)
{
	HeapTupleHeader no_columns = NULL;

	return bk_apply_conditions(reading->gates, &(BkBatch){&no_columns, .count = 1});
}

static const char *
read_rollup(BkReading *reading, Cost budget)
{
	if (!may_have_rows(reading))
		return NULL;

	const BkReadingPlan *plan = reading->plan;
	List *own = bk_evaluate_key_conditions(plan->key_shapes, reading->key_values,
										   reading->evaluator->context);
	List *conditions =
		reading->times != NULL ? list_concat(bk_times_start(reading->times), own) : own;
	PlannedStmt *rest = NULL;
	const BkSpan *edges;

	if (reading->times != NULL && !visit_groups(reading, conditions, survey_group))
		return "A group has both rows with a time and rows without.";

	int count = reading->times != NULL ? bk_times_edges(reading->times, &edges) : 0;

	if (count > 0 && count <= MOST_EDGES)
		rest = bk_plan_edges(plan, bk_scanned_rollup(reading->scan)->query, edges, count, own);
	if (count > 0 && (rest == NULL || rest->planTree->total_cost > budget))
		return "Reading the edges would cost as much.";
	if (!visit_groups(reading, conditions, take_group))
		return TOO_LARGE;
	if (rest != NULL)
	{
		prepare_for_rows(reading);
		bk_read_edges(rest, executor_of(reading)->es_snapshot, take_rows, reading);
	}
	if (!bk_workshop_fits(&reading->shop))
		return TOO_LARGE;
	return bk_states_finish(reading->shop.states) ? NULL : "A key has no number yet.";
}

const char *
bk_reading_run(BkReading *reading, Cost budget)
{
	bk_workshop_start(&reading->shop, bk_states_create(reading->plan, reading->scan,
													   executor_of(reading)->es_snapshot));
	if (reading->plan->keeps_unmatched)
	{
		prepare_for_rows(reading);
		reading->unmatched_group = bk_group_of_nulls(reading->row_work);
	}
	return reading->feed != NULL ? read_child(reading) : read_rollup(reading, budget);
}
