/* Choosing among the rollups that can answer, and offering the best to the planner. */
#include "prelude.h"

#include <float.h>

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "compat/planner.h"
#include "planner/accelerated.h"
#include "planner/rewrite/inspect.h"
#include "planner/rewrite/paths.h"
#include "planner/rewrite/readings.h"
#include "planner/scan/estimate.h"
#include "planner/scan/input.h"
#include "planner/scan/plans.h"
#include "rollup/answer/node.h"
#include "scan/node/columns.h"

/* In tuples: what it costs to intersect two sets, and to find a key's number or a number's key. */
#define PAIR_TUPLES 10
#define LOOKUP_TUPLES 2
#define LISTING_TUPLES 8

/* One way to read a table: from a rollup, or for a joined table from a child plan. */
typedef struct Way
{
	Cost cost;
	BkMatch *match;
	BkRollup *rollup;
	Path *child;
	List *columns; /* of the child, with the question's varno */
} Way;

typedef struct Choice
{
	const BkQuestion *question;
	Way main;
	List *dimensions;
	List *partners;
	Cost cost;
} Choice;

static bool
has_rollups(Oid table)
{
	return bk_is_accelerated(table) && bk_rollups_of_table(table) != NIL;
}

static bool
is_any_table(pg_attribute_unused() Oid table)
{
	return true;
}

/* A plan is made again when a rollup changes, even one that it has passed over. */
static const BkOffer *
consider(PlannerInfo *root, BkRollup *rollup)
{
	const char *obstacle =
		bk_try_lock_rollup(rollup) ? bk_why_never_used(rollup) : "another session is changing it";

	root->glob->relationOids = list_concat(
		root->glob->relationOids, list_make3_oid(rollup->view, rollup->parts, rollup->state));
	if (obstacle == NULL)
		return bk_offer_of(rollup);
	bk_note_reason(root, rollup->view, obstacle);
	return NULL;
}

/* The slower tests are spared a rollup that loses even without its edges, unless somebody asks. */
static Way *
way_of_match(BkMatch *match, BkRollup *rollup, Cost to_beat)
{
	PlannerInfo *root = match->main.use->root;
	Cost cost = match->obstacle == NULL ? bk_groups_cost(&match->main, rollup) : 0;

	if (cost >= to_beat && bk_inspection_of(root) == NULL)
		return NULL;

	const char *obstacle = bk_why_unfit(match) != NULL ? match->obstacle : bk_why_not_live(rollup);
	Way *way = palloc(sizeof(Way));

	bk_note_reason(root, rollup->view,
				   obstacle != NULL ? obstacle : "it could answer, but another plan costs less");
	if (obstacle != NULL)
		return NULL;
	*way = (Way){cost + bk_edges_cost(&match->main), match, .rollup = rollup};
	return way;
}

static Way *
way_of_child(PlannerInfo *root, const BkJoin *join, Index varno)
{
	Path *path = join->rel != NULL
					 ? bk_scan_input(root, join->rel, join->rel->reltarget->exprs, false).path
					 : NULL;
	Way *way = palloc(sizeof(Way));

	if (path == NULL)
		return NULL;
	*way = (Way){path->total_cost + path->rows * LOOKUP_TUPLES * cpu_tuple_cost, .child = path,
				 (List *) bk_with_varno(path->pathtarget->exprs, join->rel->relid, varno)};
	return way;
}

static Way *
cheaper(Way *a, Way *b)
{
	return a == NULL || (b != NULL && b->cost < a->cost) ? b : a;
}

static Way *
way_of_partner(PlannerInfo *root, const BkPartner *partner, const BkAnswer *numbering)
{
	const BkTableUse *use = partner->join->use;
	Way *best = way_of_child(root, partner->join, partner->varno);
	ListCell *item;

	foreach (item, use != NULL && partner->join->type != JOIN_LEFT && has_rollups(use->table)
					   ? bk_rollups_of_table(use->table)
					   : NIL)
	{
		const BkOffer *offer = consider(root, lfirst(item));

		if (offer != NULL)
			best = cheaper(best, way_of_match(bk_match_partner(partner, numbering, offer),
											  lfirst(item), best != NULL ? best->cost : DBL_MAX));
	}
	return best;
}

static bool
add_way(Choice *choice, List **ways, Way *way)
{
	*ways = lappend(*ways, way);
	choice->cost += way != NULL ? way->cost : 0;
	return way != NULL;
}

/* Returns false if a joined table cannot be read. */
static bool
add_joins(Choice *choice)
{
	PlannerInfo *root = choice->question->grouping->root;
	const BkMatch *match = choice->main.match;
	bool can_read = true;
	ListCell *item;

	foreach (item, match->dimensions)
		can_read &= add_way(choice, &choice->dimensions,
							way_of_child(root, list_nth(choice->question->joins, lfirst_int(item)),
										 BK_FIRST_JOIN + lfirst_int(item)));
	foreach (item, match->partners)
		can_read &=
			add_way(choice, &choice->partners,
					way_of_partner(root, lfirst(item), linitial(match->main.plan->answers)));
	if (!can_read)
		bk_note_reason(root, choice->main.rollup->view,
					   "no rollup holds the ids of a subquery that the query joins");
	return can_read;
}

static Choice *
best_choice(const List *questions)
{
	Choice *best = NULL;
	ListCell *asked, *item;

	foreach (asked, questions)
	{
		const BkQuestion *question = lfirst(asked);

		foreach (item, bk_rollups_of_table(question->main->table))
		{
			const BkOffer *offer = consider(question->grouping->root, lfirst(item));
			Way *way = offer != NULL ? way_of_match(bk_match(question, offer), lfirst(item),
													best != NULL ? best->cost : DBL_MAX)
									 : NULL;

			if (way == NULL || (best != NULL && way->cost >= best->cost))
				continue;

			Choice *choice = palloc(sizeof(Choice));

			*choice = (Choice){question, *way, .cost = way->cost};
			if (add_joins(choice) && (best == NULL || choice->cost < best->cost))
				best = choice;
		}
	}
	return best;
}

static void
plan_dimensions(const Choice *choice, BkAnswerPlan *plan, List **children, List **columns)
{
	ListCell *place, *item;

	forboth (place, choice->main.match->dimensions, item, choice->dimensions)
	{
		const BkJoin *join = list_nth(choice->question->joins, lfirst_int(place));
		const Way *way = lfirst(item);
		BkDimensionPlan *dimension = palloc(sizeof(BkDimensionPlan));

		*dimension = (BkDimensionPlan){
			join->type, join->equality == BK_EQUALITY_PADDED ? BK_EQUALITY_VARLENA : join->equality,
			(Expr *) bk_to_placeholders((Node *) bk_as_key(join->value), way->columns)};
		plan->dimensions = lappend(plan->dimensions, dimension);
		*children = lappend(*children, way->child);
		*columns = list_concat(*columns, way->columns);
	}
}

/* A left join by the id that adds no key changes no set. */
static void
plan_partners(const Choice *choice, BkAnswerPlan *plan, List **children)
{
	ListCell *joined, *item;

	forboth (joined, choice->main.match->partners, item, choice->partners)
	{
		const BkPartner *partner = lfirst(joined);
		const Way *way = lfirst(item);

		if (partner->join->type == JOIN_LEFT && partner->keys == NIL)
			continue;

		BkReadingPlan *reading =
			way->child != NULL
				? bk_reading_of_child(partner, linitial(plan->main->answers), way->columns)
				: bk_finish_reading(&way->match->main, way->rollup, NIL);

		reading->op = partner->join->op;
		reading->matches_null = partner->join->is_arm;
		reading->keeps_unmatched = partner->join->type == JOIN_LEFT;
		plan->partners = lappend(plan->partners, reading);
		if (way->child != NULL)
			*children = lappend(*children, way->child);
	}
}

/* Appends the paths of the joined tables to `children`. */
static BkAnswerPlan *
plan_of(const Choice *choice, List **children)
{
	const BkGrouping *grouping = choice->question->grouping;
	const BkMatch *match = choice->main.match;
	BkAnswerPlan *plan = palloc(sizeof(BkAnswerPlan));
	List *joined = NIL;

	*plan = (BkAnswerPlan){
		.witness = match->witness,
		match->listed != NULL ? linitial(bk_nulls_like(list_make1(match->listed))) : NULL,
		(List *) bk_to_placeholders((Node *) grouping->having, match->outputs),
		(List *) bk_to_placeholders((Node *) grouping->target->exprs, match->outputs)};
	plan_dimensions(choice, plan, children, &joined);
	plan->main = bk_finish_reading(&match->main, choice->main.rollup, joined);
	plan_partners(choice, plan, children);
	return plan;
}

static Plan *
make_plan(PlannerInfo *root, pg_attribute_unused() RelOptInfo *rel, CustomPath *path,
		  List *target_list, pg_attribute_unused() List *clauses, List *children)
{
	CustomScan *plan = makeNode(CustomScan);
	ListCell *item;

	plan->methods = &bk_answer_methods;
	plan->custom_private = linitial(path->custom_private);
	plan->custom_exprs = copyObject((List *) lsecond(path->custom_private));
	plan->scan.plan.targetlist = target_list;
	plan->scan.plan.lefttree = linitial(children);
	plan->custom_scan_tlist = bk_target_list_of(copyObject((List *) lthird(path->custom_private)));
	foreach (item, list_copy_tail(children, 1))
		plan->custom_plans = lappend(plan->custom_plans, bk_read_in_batches(root, lfirst(item)));
	return &plan->scan.plan;
}

static Cost
output_cost(const Choice *choice, double groups)
{
	const BkMatch *match = choice->main.match;
	Cost cost = match->partners != NIL ? groups * PAIR_TUPLES * cpu_tuple_cost : 0;

	if (match->listed != NULL &&
		OidIsValid(bk_answer_of(match->main.plan, match->witness)->dictionary))
		cost += groups * LISTING_TUPLES * cpu_tuple_cost;
	return cost;
}

static Path *
path_of(const Choice *choice, Path *fallback)
{
	static const CustomPathMethods methods = {.CustomName = "Bitkit Rollup",
											  .PlanCustomPath = make_plan};
	const BkGrouping *grouping = choice->question->grouping;
	double groups = bk_scan_estimate_groups(grouping, grouping->input->rows);
	CustomPath *path = makeNode(CustomPath);
	List *numbers, *expressions;

	path->path.pathtype = T_CustomScan;
	path->path.startup_cost = choice->cost + output_cost(choice, groups);
	bk_finish_grouping_path(grouping, &path->path, groups);
	path->flags = BK_CUSTOM_PATH_PROJECTS;
	path->methods = &methods;
	path->custom_paths = list_make1(fallback);
	bk_pack_answer_plan(plan_of(choice, &path->custom_paths), &numbers, &expressions);
	path->custom_private = list_make3(numbers, expressions, grouping->target->exprs);
	return &path->path;
}

/* Columns that are written alike are taken for one, which volatile ones are not. */
static bool
may_stand_in(const BkGrouping *grouping, const Path *fallback)
{
	return fallback != NULL && !IsA(fallback, MinMaxAggPath) &&
		   equal(fallback->pathtarget->exprs, grouping->target->exprs) &&
		   !contain_volatile_functions(
			   bk_to_placeholders((Node *) grouping->target->exprs, grouping->aggregates));
}

void
bk_rewrite_add_paths(BkGrouping *grouping)
{
	BkInspection *inspection = bk_inspection_of(grouping->root);

	if (inspection != NULL && inspection->takes_any_table)
	{
		inspection->questions =
			list_concat(inspection->questions, bk_questions_of(grouping, is_any_table));
		return;
	}

	Choice *choice =
		grouping->is_accelerated ? best_choice(bk_questions_of(grouping, has_rollups)) : NULL;
	Path *fallback = choice != NULL ? bk_cheapest_path(grouping->output) : NULL;

	if (choice == NULL || !may_stand_in(grouping, fallback))
		return;

	Path *path = bk_in_server_order(grouping, path_of(choice, fallback));

	if (compare_path_costs(path, fallback, TOTAL_COST) >= 0)
		return;

	/* add_path() would free the path that it replaces. */
	grouping->output->pathlist = list_delete_ptr(grouping->output->pathlist, fallback);
	add_path(grouping->output, path);
}

void
bk_rewrite_init(void)
{
	RegisterCustomScanMethods(&bk_answer_methods);
}
