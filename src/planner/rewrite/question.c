/*
 * Conditions and joins are taken from the planner's relations and not from the query's text. There
 * the views are flattened, IN and EXISTS are joins, and the row security policies are conditions.
 */
#include "prelude.h"

#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"

#include "compat/rewrite.h"
#include "planner/rewrite/question.h"
#include "scan/group/catalog.h"
#include "server/own.h"

#define UNSUITED_JOIN "each other table must be joined straight to this one, by one equality"

/* The two lists of varnos are in step. */
typedef struct Renumbering
{
	List *from;
	List *to;
} Renumbering;

/* A new Var also forgets which outer joins could make it NULL. */
static Node *
renumber(Node *node, void *context)
{
	const Renumbering *renumbering = context;
	const Var *column = (Var *) node;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, renumber, context);
	for (int i = 0; i < list_length(renumbering->from); i++)
		if ((int) column->varno == list_nth_int(renumbering->from, i))
			return (Node *) makeVar(list_nth_int(renumbering->to, i), column->varattno,
									column->vartype, column->vartypmod, column->varcollid, 0);
	return node;
}

Node *
bk_with_varno(const void *expression, Index from, Index to)
{
	return renumber((Node *) expression,
					&(Renumbering){list_make1_int((int) from), list_make1_int((int) to)});
}

static bool
finds_own(Node *node, void *varno)
{
	if (node != NULL && IsA(node, Var))
		return (Index) ((Var *) node)->varno == *(Index *) varno;
	return expression_tree_walker(node, finds_own, varno);
}

static bool
finds_other(Node *node, void *varno)
{
	if (node != NULL && IsA(node, Var))
		return (Index) ((Var *) node)->varno != *(Index *) varno;
	return expression_tree_walker(node, finds_other, varno);
}

bool
bk_reads_relation(const void *expression, Index varno)
{
	return finds_own((Node *) expression, &varno);
}

bool
bk_reads_only(const void *expression, Index varno)
{
	return !finds_other((Node *) expression, &varno);
}

/* Within a level of security, what cannot fail goes first, as it would if an index served it. */
static int
compare_conditions(const ListCell *a, const ListCell *b)
{
	const BkCondition *left = lfirst(a), *right = lfirst(b);
	bool left_leaks = contain_leaked_vars((Node *) left->test);

	if (left->original->security_level != right->original->security_level)
		return left->original->security_level < right->original->security_level ? -1 : 1;
	if (left_leaks != contain_leaked_vars((Node *) right->test))
		return left_leaks ? 1 : -1;
	return (left->original->eval_cost.per_tuple > right->original->eval_cost.per_tuple) -
		   (left->original->eval_cost.per_tuple < right->original->eval_cost.per_tuple);
}

/* NULL unless the relation is all of a table. */
static BkTableUse *
use_of(PlannerInfo *root, RelOptInfo *rel)
{
	const RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);
	BkTableUse *use = palloc(sizeof(BkTableUse));
	ListCell *item;

	if (entry->rtekind != RTE_RELATION || entry->tablesample != NULL || IS_DUMMY_REL(rel) ||
		rel->cheapest_total_path == NULL)
		return NULL;
	*use = (BkTableUse){root, rel, entry->relid, .reads_children = entry->inh};
	foreach (item, rel->baserestrictinfo)
	{
		BkCondition condition = {(Expr *) bk_with_varno(lfirst_node(RestrictInfo, item)->clause,
														rel->relid, BK_MAIN_TABLE),
								 lfirst(item)};
		int place = list_length(use->conditions);

		/* The order of equals is kept, since users rely on it to guard one test by another. */
		while (place > 0 && compare_conditions(&(ListCell){&condition},
											   list_nth_cell(use->conditions, place - 1)) < 0)
			place--;
		use->conditions =
			list_insert_nth(use->conditions, place,
							memcpy(palloc(sizeof(condition)), &condition, sizeof(condition)));
	}
	return use;
}

static List *
base_relations(PlannerInfo *root, Relids relids)
{
	List *rels = NIL;

	for (int i = -1; (i = bms_next_member(relids, i)) >= 0;)
		if (root->simple_rel_array[i] != NULL &&
			root->simple_rel_array[i]->reloptkind == RELOPT_BASEREL)
			rels = lappend(rels, root->simple_rel_array[i]);
	return rels;
}

/* Such a value is computed by the subquery's own plan, or given to it. */
static bool
needs_its_plan(Node *node, void *unused)
{
	return node != NULL &&
		   ((IsA(node, Param) && ((Param *) node)->paramkind != PARAM_EXTERN) ||
			IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) || IsA(node, PlaceHolderVar) ||
			expression_tree_walker(node, needs_its_plan, unused));
}

static bool
keeps_all_values(const Query *query)
{
	return !query->hasAggs && !query->hasWindowFuncs && !query->hasTargetSRFs &&
		   !query->hasDistinctOn && query->groupingSets == NIL && query->limitCount == NULL &&
		   query->limitOffset == NULL && query->rowMarks == NIL;
}

/* Otherwise a group would show only one of the spellings that are equal. */
static bool
groups_by_bytes(const Query *query)
{
	ListCell *item;

	foreach (item, list_concat_copy(query->groupClause, query->distinctClause))
		if (bk_key_equality_of((Expr *) get_sortgroupclause_expr(lfirst(item), query->targetList),
							   lfirst_node(SortGroupClause, item)->eqop) == BK_EQUALITY_OTHER)
			return false;
	return true;
}

/* If a subquery's column has all the values of an expression over one table, gives both. */
static BkTableUse *
use_inside(const RelOptInfo *subquery, AttrNumber column, Expr **value)
{
	PlannerInfo *root = subquery->subroot;

	if (root == NULL || subquery->baserestrictinfo != NIL || !keeps_all_values(root->parse) ||
		root->parse->setOperations != NULL || root->hasHavingQual || column <= 0 ||
		!groups_by_bytes(root->parse))
		return NULL;

	List *rels = base_relations(root, root->all_baserels);
	RelOptInfo *rel = list_length(rels) == 1 ? linitial(rels) : NULL;
	const TargetEntry *output = get_tle_by_resno(root->parse->targetList, column);
	BkTableUse *use = rel != NULL && output != NULL ? use_of(root, rel) : NULL;
	ListCell *item;

	if (use == NULL || needs_its_plan((Node *) output->expr, NULL) ||
		contain_volatile_functions((Node *) root->parse->targetList))
		return NULL;
	foreach (item, use->conditions)
		if (needs_its_plan((Node *) ((BkCondition *) lfirst(item))->test, NULL))
			return NULL;
	*value = (Expr *) bk_with_varno(output->expr, rel->relid, BK_MAIN_TABLE);
	return use;
}

/* Its plan is made twice, once for the plain path. That of a subquery cannot be. */
static bool
may_plan_twice(PlannerInfo *root, const RelOptInfo *rel)
{
	const RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);

	switch (entry->rtekind)
	{
		case RTE_RELATION:
			return entry->relkind != RELKIND_FOREIGN_TABLE;
		case RTE_VALUES:
		case RTE_FUNCTION:
			return !contain_volatile_functions(
				(Node *) list_make2(entry->values_lists, entry->functions));
		default:
			return entry->rtekind == RTE_CTE && !entry->self_reference;
	}
}

/* JOIN_FULL stands for any join that has more than this relation on its inner side. */
static JoinType
join_type_of(PlannerInfo *root, const RelOptInfo *rel)
{
	JoinType type = JOIN_INNER;
	ListCell *item;

	foreach (item, root->join_info_list)
	{
		const SpecialJoinInfo *join = lfirst(item);

		if (join->jointype == JOIN_FULL)
			return JOIN_FULL;
		if (bms_is_member((int) rel->relid, join->syn_righthand))
			type = type == JOIN_INNER && list_length(base_relations(root, join->syn_righthand)) == 1
					   ? join->jointype
					   : JOIN_FULL;
	}
	return type;
}

/* Whether each equality between tables follows from their equalities with the main one. */
static bool
is_star(PlannerInfo *root, const RelOptInfo *main)
{
	ListCell *item, *member;

	foreach (item, root->eq_classes)
	{
		const EquivalenceClass *class = lfirst(item);
		bool has_main = false;
		int members = 0;

		if (class->ec_broken)
			return false;
		if (class->ec_merged != NULL)
			continue;
		foreach (member, class->ec_members)
		{
			const EquivalenceMember *value = lfirst(member);
			List *rels = value->em_is_child ? NIL : base_relations(root, value->em_relids);

			if (list_length(rels) > 1 && class->ec_sources != NIL)
				return false;
			members += rels != NIL;
			has_main |= rels != NIL && linitial(rels) == main;
		}
		if (members > 1 && !has_main && !class->ec_has_const &&
			list_length(base_relations(root, class->ec_relids)) > 1)
			return false;
	}
	return true;
}

/* An equality with a constant leaves only a TRUE behind. */
static List *
without_truisms(List *clauses)
{
	ListCell *item;

	foreach (item, clauses)
	{
		const Const *test = (Const *) lfirst_node(RestrictInfo, item)->clause;

		if (IsA(test, Const) && !test->constisnull && DatumGetBool(test->constvalue))
			clauses = foreach_delete_current(clauses, item);
	}
	return clauses;
}

static BkJoin *
join_of(PlannerInfo *root, RelOptInfo *main, RelOptInfo *rel, Index varno)
{
	List *clauses = without_truisms(list_concat(
		bk_join_equalities(root, bms_union(main->relids, rel->relids), main->relids, rel),
		rel->joininfo));
	const RestrictInfo *clause = list_length(clauses) == 1 ? linitial(clauses) : NULL;
	const OpExpr *test = clause != NULL ? (OpExpr *) clause->clause : NULL;
	JoinType type = join_type_of(root, rel);

	if (test == NULL || !IsA(test, OpExpr) || list_length(test->args) != 2 || type == JOIN_FULL ||
		(IS_OUTER_JOIN(type) && clause->is_pushed_down) || !bms_is_empty(rel->lateral_relids) ||
		contain_volatile_functions((Node *) test) || IS_DUMMY_REL(rel))
		return NULL;

	int side = bk_reads_relation(linitial(test->args), main->relid) ? 0 : 1;
	Node *main_value = list_nth(test->args, side), *value = list_nth(test->args, 1 - side);
	const Var *column = (Var *) bk_without_relabeling(value);
	BkJoin *join = palloc(sizeof(BkJoin));

	*join = (BkJoin){type,
					 (Expr *) bk_with_varno(main_value, main->relid, BK_MAIN_TABLE),
					 (Expr *) bk_with_varno(value, rel->relid, varno),
					 bk_operator_equality(test->opno, test->inputcollid),
					 may_plan_twice(root, rel) ? rel : NULL,
					 use_of(root, rel),
					 (Expr *) bk_with_varno(value, rel->relid, BK_MAIN_TABLE),
					 .op = type == JOIN_ANTI ? BK_ANDNOT : BK_AND};
	if (rel->rtekind == RTE_SUBQUERY && IsA(column, Var))
		join->use = use_inside(rel, column->varattno, &join->use_value);
	return join->equality != BK_EQUALITY_OTHER && bk_reads_only(main_value, main->relid) &&
				   bk_reads_only(value, rel->relid)
			   ? join
			   : NULL;
}

static BkQuestion *
new_question(const BkGrouping *grouping, BkTableUse *main)
{
	BkQuestion *question = palloc(sizeof(BkQuestion));

	*question = (BkQuestion){grouping, .main = main};
	return question;
}

static BkQuestion *
question_about(const BkGrouping *grouping, BkTableUse *main, const List *rels)
{
	PlannerInfo *root = grouping->root;
	BkQuestion *question = new_question(grouping, main);
	Renumbering renumbering = {list_make1_int((int) main->rel->relid),
							   list_make1_int(BK_MAIN_TABLE)};
	ListCell *item;

	if (root->placeholder_list != NIL || !bms_is_empty(main->rel->lateral_relids) ||
		(list_length(rels) > 1 && !is_star(root, main->rel)) ||
		(list_length(rels) == 1 && main->rel->joininfo != NIL))
		question->obstacle = UNSUITED_JOIN;
	foreach (item, question->obstacle == NULL ? rels : NIL)
	{
		RelOptInfo *rel = lfirst(item);
		Index varno = BK_FIRST_JOIN + list_length(question->joins);

		if (rel == main->rel)
			continue;
		question->joins = lappend(question->joins, join_of(root, main->rel, rel, varno));
		if (llast(question->joins) == NULL)
			question->obstacle = UNSUITED_JOIN;
		renumbering.from = lappend_int(renumbering.from, (int) rel->relid);
		renumbering.to = lappend_int(renumbering.to, (int) varno);
	}
	question->keys = (List *) renumber((Node *) grouping->keys, &renumbering);
	question->aggregates = (List *) renumber((Node *) grouping->aggregates, &renumbering);
	question->ungrouped = (List *) renumber((Node *) grouping->ungrouped, &renumbering);
	return question;
}

/* Takes the arms of INTERSECT, EXCEPT and UNION from left to right. */
static bool
add_arms(BkQuestion *question, PlannerInfo *root, const Node *arm)
{
	check_stack_depth();
	if (IsA(arm, RangeTblRef))
	{
		const RelOptInfo *first = root->simple_rel_array[((RangeTblRef *) arm)->rtindex];

		return first != NULL && (question->main = use_inside(first, 1, &question->set_of)) != NULL;
	}

	const SetOperationStmt *operation = (const SetOperationStmt *) arm;

	if (operation->all || list_length(operation->colTypes) != 1 ||
		!IsA(operation->rarg, RangeTblRef) || !add_arms(question, root, operation->larg))
		return false;

	const RelOptInfo *rel = root->simple_rel_array[((RangeTblRef *) operation->rarg)->rtindex];
	BkJoin *join = palloc(sizeof(BkJoin));

	*join = (BkJoin){JOIN_SEMI, question->set_of,
					 .equality = bk_operator_equality(
						 linitial_node(SortGroupClause, operation->groupClauses)->eqop,
						 linitial_oid(operation->colCollations)),
					 .is_arm = true,
					 operation->op == SETOP_INTERSECT ? BK_AND
					 : operation->op == SETOP_EXCEPT  ? BK_ANDNOT
													  : BK_OR};
	join->use = rel != NULL ? use_inside(rel, 1, &join->use_value) : NULL;
	question->joins = lappend(question->joins, join);
	return join->use != NULL && join->equality != BK_EQUALITY_OTHER &&
		   exprType((Node *) join->use_value) == exprType((Node *) question->set_of);
}

static bool
counts_rows_of_set(const Aggref *aggregate)
{
	const Var *column = aggregate->args != NIL
							? (Var *) bk_without_relabeling(
								  (Node *) linitial_node(TargetEntry, aggregate->args)->expr)
							: NULL;

	return aggregate->aggfilter == NULL &&
		   (aggregate->aggfnoid == F_COUNT_ ||
			(aggregate->aggfnoid == F_COUNT_ANY && IsA(column, Var) && column->varattno == 1 &&
			 (aggregate->aggdistinct == NIL ||
			  bk_distinct_equality(aggregate) != BK_EQUALITY_OTHER)));
}

static bool
has_distinct_first_column(const Query *query)
{
	const List *clauses = query->distinctClause != NIL ? query->distinctClause : query->groupClause;

	return list_length(clauses) == 1 &&
		   linitial_node(SortGroupClause, clauses)->tleSortGroupRef ==
			   linitial_node(TargetEntry, query->targetList)->ressortgroupref;
}

/* SELECT count(*) FROM (SELECT DISTINCT id ...), or the same of a set operation. */
static BkQuestion *
question_about_set(const BkGrouping *grouping, RelOptInfo *rel)
{
	BkQuestion *question = new_question(grouping, NULL);
	const Query *inner = rel->subroot != NULL ? rel->subroot->parse : NULL;
	ListCell *item;

	if (inner == NULL || grouping->keys != NIL || rel->baserestrictinfo != NIL ||
		rel->joininfo != NIL || !keeps_all_values(inner))
		return NULL;
	foreach (item, grouping->aggregates)
		if (!counts_rows_of_set(lfirst(item)))
			return NULL;
	question->aggregates = grouping->aggregates;
	if (inner->setOperations != NULL)
		return !rel->subroot->hasRecursion && add_arms(question, rel->subroot, inner->setOperations)
				   ? question
				   : NULL;
	question->main =
		has_distinct_first_column(inner) ? use_inside(rel, 1, &question->set_of) : NULL;
	return question->main != NULL ? question : NULL;
}

List *
bk_questions_of(const BkGrouping *grouping, bool (*is_wanted)(Oid table))
{
	PlannerInfo *root = grouping->root;
	List *rels = base_relations(root, grouping->input->relids), *questions = NIL;
	ListCell *item;

	foreach (item, rels)
	{
		RelOptInfo *rel = lfirst(item);
		BkQuestion *question = rel->rtekind == RTE_SUBQUERY && list_length(rels) == 1
								   ? question_about_set(grouping, rel)
								   : NULL;
		BkTableUse *use = rel->rtekind == RTE_RELATION && join_type_of(root, rel) == JOIN_INNER &&
								  is_wanted(planner_rt_fetch(rel->relid, root)->relid)
							  ? use_of(root, rel)
							  : NULL;

		if (use != NULL)
			questions = lappend(questions, question_about(grouping, use, rels));
		else if (question != NULL && is_wanted(question->main->table))
			questions = lappend(questions, question);
	}
	return questions;
}
