/* From a match to the plan of a reading, and what that costs. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "planner/rewrite/readings.h"
#include "planner/rewrite/straddle.h"
#include "scan/node/columns.h"

/* In tuples: what it costs to begin, to plan the query for the edges, and to visit a part. */
#define SETUP_TUPLES 100
#define EDGE_SETUP_TUPLES 5000
#define PART_TUPLES 6

/* In operators: what it costs to unite the id of one row with others. */
#define ID_OPERATORS 0.05

#define PARTS_PER_PAGE 20

/* A rollup is of no use if the table must give more of the rows than this. */
#define MOST_EDGE_SHARE 0.7

/* Fewer rows are read sooner than a query for the edges is planned. */
#define FEW_ROWS 200

static void
find_bounds(const BkDraft *draft, List **lower, List **upper)
{
	ListCell *item;

	foreach (item, draft->plan->groups.conditions)
		bk_add_bounds(lfirst(item), draft->cuts.time, lower, upper);
}

static double
estimate_edge_share(const BkDraft *draft)
{
	List *lower = NIL, *upper = NIL;

	if (draft->cuts.time == NULL)
		return 0;
	find_bounds(draft, &lower, &upper);

	double share =
		bk_straddled_share(draft->use->root, draft->offer->keys, draft->cuts.time,
						   draft->cuts.cuts) +
		bk_ragged_share(draft->use->root, draft->offer->keys, draft->cuts.time, lower, upper);

	return Min(1, share);
}

const char *
bk_why_unfit(BkMatch *match)
{
	if (match->obstacle == NULL &&
		(match->main.edge_share = estimate_edge_share(&match->main)) > MOST_EDGE_SHARE)
		match->obstacle = "its buckets of time are too coarse for the query's buckets or range";
	return match->obstacle;
}

bool
bk_has_index_on(const BkTableUse *use, const Var *column)
{
	Relation table = table_open(use->table, NoLock);
	List *indexes = RelationGetIndexList(table);
	ListCell *item;

	table_close(table, NoLock);
	foreach (item, indexes)
	{
		HeapTuple row = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(item)));
		Form_pg_index index = row != NULL ? (Form_pg_index) GETSTRUCT(row) : NULL;

		for (int i = 0; index != NULL && index->indisvalid && i < index->indnkeyatts; i++)
			if (index->indkey.values[i] == column->varattno)
				return true;
	}
	return false;
}

static double
count_parts(const BkRollup *rollup, double *pages)
{
	Relation parts = table_open(rollup->parts, NoLock);
	const FormData_pg_class *known = parts->rd_rel;
	double density = known->reltuples > 0 && known->relpages > 0
						 ? (double) known->reltuples / known->relpages
						 : PARTS_PER_PAGE;

	*pages = RelationGetNumberOfBlocks(parts);
	table_close(parts, NoLock);
	return density * *pages;
}

/* Without an index, any edge costs a scan of all that the query selects. */
Cost
bk_edges_cost(const BkDraft *draft)
{
	const BkTableUse *use = draft->use;
	double share = draft->edge_share;
	Cost scan = use->rel->cheapest_total_path->total_cost;

	if (share == 0)
		return 0;
	if (use->rel->rows < FEW_ROWS)
		return disable_cost;

	bool is_indexed = use->reads_children || bk_has_index_on(use, draft->cuts.time);

	return (is_indexed ? share : 1) * scan +
		   (EDGE_SETUP_TUPLES + share * use->rel->rows) * cpu_tuple_cost;
}

Cost
bk_groups_cost(const BkDraft *draft, const BkRollup *rollup)
{
	const BkTableUse *use = draft->use;
	double pages, parts = count_parts(rollup, &pages);
	List *searched = NIL;
	int sets = 0;
	ListCell *item;

	foreach (item, use->conditions)
	{
		const BkCondition *condition = lfirst(item);

		if (list_member_ptr(draft->plan->groups.conditions, condition->test) &&
			(IsA(condition->test, OpExpr) || IsA(condition->test, ScalarArrayOpExpr)))
			searched = lappend(searched, condition->original);
	}
	foreach (item, draft->plan->answers)
		sets += ((BkAnswer *) lfirst(item))->kind == BK_ANSWER_SLICES ||
				bk_answers_from_ids(((BkAnswer *) lfirst(item))->kind);

	double share = clauselist_selectivity(use->root, searched, 0, JOIN_INNER, NULL);
	int passes = draft->cuts.time != NULL ? 2 : 1;

	return SETUP_TUPLES * cpu_tuple_cost + share * pages * seq_page_cost +
		   passes * parts * (cpu_operator_cost / 4 + share * PART_TUPLES * cpu_tuple_cost) +
		   sets * use->rel->rows * ID_OPERATORS * cpu_operator_cost;
}

List *
bk_nulls_like(const List *expressions)
{
	List *nulls = NIL;
	ListCell *item;

	foreach (item, expressions)
		nulls = lappend(nulls, makeNullConst(exprType(lfirst(item)), exprTypmod(lfirst(item)),
											 exprCollation(lfirst(item))));
	return nulls;
}

static List *
over(const void *expressions, const List *columns)
{
	return (List *) bk_to_placeholders((Node *) expressions, columns);
}

static BkRowWork
finished_work(BkRowWork work, const List *own, const List *joined)
{
	List *columns = list_concat_copy(own, joined);

	return (BkRowWork){bk_nulls_like(own), over(work.conditions, columns),
					   over(work.join_values, columns), over(work.keys, columns),
					   over(work.terms, columns)};
}

static BkTimePlan
time_plan(const BkDraft *draft, const List *columns)
{
	const Var *time = draft->cuts.time;
	const List *keys = draft->offer->keys;
	BkTimePlan plan = {.column = -1, .bucket_key = -1};
	ListCell *item;

	if (time == NULL)
		return plan;
	while (list_nth_int(draft->cuts.times, ++plan.column) != time->varattno)
		continue;
	plan.type = getBaseType(time->vartype);

	/* With the keys out of the way, only the time becomes a placeholder. */
	List *time_alone = lappend(bk_nulls_like(keys), (Var *) time);

	plan.cuts = over(draft->cuts.cuts, time_alone);
	if ((plan.bucket_key = bk_bucket_key(keys, time)) >= 0)
		plan.bucket = (Expr *) over(list_nth(keys, plan.bucket_key), time_alone);
	find_bounds(draft, &plan.lower_bounds, &plan.upper_bounds);
	foreach (item, draft->plan->groups.conditions)
		if (bk_columns_read(lfirst(item), keys) == NIL && !contain_subplans(lfirst(item)) &&
			contain_var_clause(lfirst(item)) && !contain_leaked_vars(lfirst(item)))
			plan.safe_conditions = lappend(plan.safe_conditions, over(lfirst(item), columns));
	return plan;
}

/* The node needs only the types and the functions of these. */
static void
hide_columns_of_calls(BkReadingPlan *plan)
{
	ListCell *item;

	foreach (item, plan->answers)
	{
		BkAnswer *answer = lfirst(item);

		answer->call = (Expr *) over(answer->call, bk_columns_read((Node *) answer->call, NIL));
	}
}

BkReadingPlan *
bk_finish_reading(const BkDraft *draft, const BkRollup *rollup, const List *joined)
{
	BkReadingPlan *plan = memcpy(palloc(sizeof(*plan)), draft->plan, sizeof(*plan));
	BkRowWork rows = plan->rows;
	List *of_group = list_copy(draft->offer->keys);
	List *of_row = bk_columns_read(
		(Node *) list_make4(rows.conditions, rows.join_values, rows.keys, rows.terms), joined);
	ListCell *item;

	of_group = lappend(of_group, draft->cuts.time != NULL ? (Node *) draft->cuts.time
														  : makeBoolConst(false, true));
	plan->rollup = rollup->view;
	plan->stamp = (uint32) rollup->follower.stamp;
	plan->time = time_plan(draft, of_group);
	plan->groups = finished_work(plan->groups, of_group, joined);
	plan->rows = finished_work(rows, of_row, joined);
	foreach (item, of_row)
		plan->column_numbers = lappend_int(plan->column_numbers, lfirst_node(Var, item)->varattno);
	hide_columns_of_calls(plan);
	return plan;
}

BkReadingPlan *
bk_reading_of_child(const BkPartner *partner, const BkAnswer *numbering, const List *columns)
{
	BkReadingPlan *plan = palloc(sizeof(BkReadingPlan));
	BkAnswer *answer = palloc(sizeof(BkAnswer));
	BkTerm *term = palloc(sizeof(BkTerm));
	BkRowWork rows = {.keys = partner->keys,
					  list_make1(list_make2(NULL, bk_as_key(partner->join->value)))};

	*answer = (BkAnswer){BK_ANSWER_DISTINCT, .width = numbering->width,
						 .dictionary = numbering->dictionary};
	*term = (BkTerm){.measure = -1};
	*plan = (BkReadingPlan){.equalities = partner->equalities,
							list_make1(answer),
							list_make1(term),
							.rows = finished_work(rows, columns, NIL),
							.time.column = -1};
	return plan;
}
