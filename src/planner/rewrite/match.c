/* Whether a rollup can answer a question, and how. */
#include "prelude.h"

#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "planner/rewrite/match.h"
#include "rollup/read/groups.h"
#include "scan/group/catalog.h"

static bool
refuse(BkMatch *match, const char *obstacle)
{
	match->obstacle = obstacle;
	return false;
}

static bool
refuse_column(BkMatch *match, const char *use)
{
	const BkCuts *cuts = &match->main.cuts;
	const char *name = cuts->blamed != NULL && cuts->blamed->varattno != 0
						   ? get_attname(match->main.use->table, cuts->blamed->varattno, false)
						   : NULL;

	if (name == NULL)
		return refuse(match, psprintf("the query %s whole rows", use));
	return refuse(match, psprintf(list_member_int(cuts->times, cuts->blamed->varattno)
									  ? "the query %s \"%s\" in a way that its buckets cannot give"
									  : "the query %s \"%s\", which is not one of its keys",
								  use, name));
}

static BkMatch *
start_match(const BkTableUse *use, const BkOffer *offer)
{
	BkMatch *match = palloc(sizeof(BkMatch));
	List *times = NIL;
	ListCell *item;

	foreach (item, offer->query->times)
		times = lappend_int(times, ((BkTimeColumn *) lfirst(item))->number);
	*match = (BkMatch){
		.main = {palloc0(sizeof(BkReadingPlan)), offer, use, .cuts = {offer->keys, .times = times}},
		.witness = -1};
	match->main.plan->reads_children = use->reads_children;
	return match;
}

/* The planner forgets that a query is not of ONLY a table if the table has no children. */
static bool
has_same_rows(BkMatch *match, const List *tests)
{
	const BkDraft *draft = &match->main;

	if (draft->use->reads_children != bk_reads_children(draft->offer->query) &&
		has_subclass(draft->use->table))
		return refuse(match, "only one of it and the query says ONLY");
	if (contain_volatile_functions((Node *) tests))
		return refuse(match, "a condition of the query is volatile");
	return predicate_implied_by(draft->offer->conditions, (List *) tests, false) ||
		   refuse(match, "the query's conditions do not imply its WHERE");
}

static bool
excludes_null(const Expr *condition, Expr *id)
{
	const NullTest *test = (const NullTest *) condition;

	return id != NULL && IsA(test, NullTest) && test->nulltesttype == IS_NOT_NULL &&
		   equal(bk_without_widening(test->arg), bk_without_widening(id));
}

/* `id` is the one that every answer is made of, or NULL. */
static bool
match_conditions(BkMatch *match, Expr *id)
{
	BkDraft *draft = &match->main;
	BkReadingPlan *plan = draft->plan;
	List *searchable = NIL;
	ListCell *item;

	foreach (item, draft->use->conditions)
		plan->rows.conditions =
			lappend(plan->rows.conditions, ((BkCondition *) lfirst(item))->test);
	if (!has_same_rows(match, plan->rows.conditions))
		return false;
	foreach (item, draft->use->conditions)
	{
		const BkCondition *condition = lfirst(item);
		bool is_policy =
			condition->original->security_level < draft->use->root->qual_security_level;

		if (!bk_add_cuts(&draft->cuts, condition->test))
		{
			if (!is_policy && excludes_null(condition->test, id))
				plan->skips_null = true;
			else if (!predicate_implied_by(list_make1(condition->test), draft->offer->conditions,
										   false))
				return refuse_column(match,
									 is_policy ? "is under a policy that reads" : "filters by");
			continue;
		}
		plan->groups.conditions = lappend(plan->groups.conditions, condition->test);
		if (restriction_is_securely_promotable(condition->original, draft->use->rel))
			searchable = lappend(searchable, condition->test);
	}
	bk_find_key_conditions(draft->offer->query, draft->offer->keys, searchable, &plan->key_shapes,
						   &plan->key_values);
	return true;
}

static bool
match_key(BkMatch *match, Expr *key, int equality)
{
	BkReadingPlan *plan = match->main.plan;

	if (!bk_add_cuts(&match->main.cuts, key))
		return refuse_column(match, "groups by");
	plan->groups.keys = lappend(plan->groups.keys, key);
	plan->rows.keys = lappend(plan->rows.keys, key);
	plan->equalities = lappend_int(plan->equalities, equality);
	return true;
}

static Expr *
id_of_want(const BkWant *want)
{
	List *branches = bk_branches_of(want);
	Expr *id = branches == NIL ? bk_bare_id(linitial(want->arguments)) : NULL;
	ListCell *item;

	check_stack_depth();
	foreach (item, branches)
	{
		if (id != NULL && !equal(id, id_of_want(lfirst(item))))
			return NULL;
		if ((id = id_of_want(lfirst(item))) == NULL)
			return NULL;
	}
	return id;
}

Expr *
bk_counted_id(const List *aggregates)
{
	Expr *id = NULL;
	BkWant want;
	ListCell *item;

	foreach (item, aggregates)
	{
		Expr *own = bk_want_of(lfirst(item), &want) && bk_answers_from_ids(want.kind)
						? id_of_want(&want)
						: NULL;

		if (own == NULL || (id != NULL && !equal(id, own)))
			return NULL;
		id = own;
	}
	return id;
}

static Node *
to_main_value(Node *node, void *context)
{
	const BkJoin *join = context;

	if (node != NULL && equal(node, bk_without_widening(join->value)))
		return (Node *) bk_without_widening(join->main_value);
	return expression_tree_mutator(node, to_main_value, context);
}

List *
bk_with_main_values(const BkQuestion *question, const List *expressions)
{
	ListCell *item;

	foreach (item, question->joins)
	{
		BkJoin *join = lfirst(item);

		if (join->type == JOIN_INNER && join->equality != BK_EQUALITY_PADDED &&
			exprType((Node *) bk_without_widening(join->value)) ==
				exprType((Node *) bk_without_widening(join->main_value)))
			expressions = (List *) to_main_value((Node *) expressions, join);
	}
	return (List *) expressions;
}

/* A join by a key is to a dimension. Any other must be by the id that is counted. */
static bool
match_joins(BkMatch *match, const BkQuestion *question, Expr **id)
{
	BkReadingPlan *plan = match->main.plan;
	ListCell *item;

	foreach (item, question->joins)
	{
		const BkJoin *join = lfirst(item);
		BkPartner partner = {join, .varno = BK_FIRST_JOIN + foreach_current_index(item)};

		if (join->rel != NULL && bk_cannot_fail(join->value) &&
			bk_add_cuts(&match->main.cuts, join->main_value))
		{
			match->dimensions = lappend_int(match->dimensions, foreach_current_index(item));
			plan->groups.join_values =
				lappend(plan->groups.join_values, bk_as_key(join->main_value));
			plan->rows.join_values = lappend(plan->rows.join_values, bk_as_key(join->main_value));
			continue;
		}
		if ((*id != NULL ? !equal(bk_bare_id(*id), bk_bare_id(join->main_value))
						 : question->aggregates != NIL) ||
			(join->value != NULL && !bk_cannot_fail(join->value)))
			return refuse(match,
						  "the query joins by what is neither one of its keys nor the one id "
						  "that every aggregate counts");
		*id = join->main_value;
		match->partners =
			lappend(match->partners, memcpy(palloc(sizeof(partner)), &partner, sizeof(partner)));
	}
	return true;
}

static BkPartner *
partner_reading(const BkMatch *match, const void *expression)
{
	ListCell *item;

	foreach (item, match->partners)
		if (bk_reads_relation(expression, ((BkPartner *) lfirst(item))->varno))
			return lfirst(item);
	return NULL;
}

/* Without aggregates, one key may be an id that the rollup holds in sets. */
static bool
match_keys(BkMatch *match, const BkQuestion *question, const List *keys, Expr **id)
{
	BkPartner *keyed = NULL;
	List *of_partner = NIL, *listed = NIL;

	for (int i = 0; i < list_length(keys); i++)
	{
		Expr *key = list_nth(keys, i), *output = list_nth(question->grouping->keys, i);
		int equality = list_nth_int(question->grouping->equalities, i);
		BkPartner *partner = partner_reading(match, key);

		if (partner != NULL)
		{
			if ((keyed != NULL && keyed != partner) || !bk_reads_only(key, partner->varno))
				return refuse(match, "the query groups by more than one of the joined tables");
			keyed = partner;
			partner->keys = lappend(partner->keys, key);
			partner->equalities = lappend_int(partner->equalities, equality);
			of_partner = lappend(of_partner, output);
		}
		else if (match_key(match, key, equality))
			match->outputs = lappend(match->outputs, output);
		else if (question->aggregates != NIL || listed != NIL || bk_as_key(key) != key ||
				 (*id != NULL && !equal(bk_bare_id(*id), bk_bare_id(key))))
			return false;
		else
		{
			match->listed = *id = key;
			listed = list_make1(output);
		}
	}
	match->outputs = list_concat(list_concat(match->outputs, of_partner), listed);
	return true;
}

static bool
refuse_aggregate(BkMatch *match, const Aggref *call)
{
	List *columns = pull_var_clause((Node *) call->args, 0);
	const Var *first = columns != NIL ? linitial(columns) : NULL;

	if (call->aggfilter != NULL && !bk_follows_from_keys(&match->main.cuts, call->aggfilter))
		return refuse_column(match, "has a FILTER on");
	return refuse(match, psprintf("it does not hold %s(%s%s)", get_func_name(call->aggfnoid),
								  call->aggdistinct != NIL ? "DISTINCT " : "",
								  first != NULL && first->varno == BK_MAIN_TABLE &&
										  first->varattno != 0 && list_length(columns) == 1
									  ? get_attname(match->main.use->table, first->varattno, false)
									  : "..."));
}

/* Whether some rows of a group may be left out by their ids. */
static bool
selects_ids(const BkMatch *match)
{
	return match->partners != NIL || match->main.plan->skips_null;
}

static bool
match_aggregate(BkMatch *match, const BkQuestion *question, Aggref *call)
{
	BkDraft *draft = &match->main;
	BkWant want;

	if (question->set_of != NULL)
		return bk_add_answer(draft,
							 bk_want_of_ids(call->aggstar ? BK_ANSWER_SET_SIZE : BK_ANSWER_DISTINCT,
											question->set_of),
							 (Expr *) call) ||
			   refuse(match, "it does not hold the distinct values that the subquery selects");
	if (!bk_want_of(call, &want) || partner_reading(match, call) != NULL)
		return refuse_aggregate(match, call);
	if (!selects_ids(match) && !OidIsValid(want.dictionary) &&
		(want.kind == BK_ANSWER_OF_KEYS || want.kind == BK_ANSWER_DISTINCT) &&
		bk_add_answer_of_keys(draft, (Expr *) call))
		return true;
	return bk_add_answer(draft, want, (Expr *) call) || refuse_aggregate(match, call);
}

/* An answer of one term without a filter has all the ids of its group. */
static int
find_witness(const BkReadingPlan *plan)
{
	for (int i = 0; i < list_length(plan->terms); i++)
		if (linitial((List *) list_nth(plan->rows.terms, i)) == NULL)
			return ((BkTerm *) list_nth(plan->terms, i))->answer;
	return -1;
}

static bool
match_witness(BkMatch *match, Expr *id)
{
	BkReadingPlan *plan = match->main.plan;

	if ((match->witness = find_witness(plan)) >= 0)
		return true;
	match->witness = list_length(plan->answers);
	match->outputs = lappend(match->outputs, NULL);
	return bk_add_answer(&match->main, bk_want_of_ids(BK_ANSWER_DISTINCT, id), NULL) ||
		   refuse(match, match->listed != NULL ? match->obstacle
											   : "it does not hold the counted id of every row");
}

static bool
match_outputs(BkMatch *match, const BkQuestion *question, const List *aggregates, Expr *id)
{
	BkDraft *draft = &match->main;
	ListCell *item;

	foreach (item, aggregates)
	{
		if (!match_aggregate(match, question, lfirst(item)))
			return false;
		if (match->partners != NIL)
			draft->numbering = linitial(draft->plan->answers);
	}
	foreach (item, question->ungrouped)
		if (selects_ids(match) || match->listed != NULL ||
			!bk_add_answer_of_keys(draft, lfirst(item)))
			return refuse(match, "the query selects a column that is not one of its keys");
	match->outputs = list_concat(list_concat(match->outputs, question->grouping->aggregates),
								 question->grouping->ungrouped);
	return (match->listed == NULL && (!selects_ids(match) || question->keys == NIL)) ||
		   match_witness(match, id);
}

/* The plain plan computes keys and filters only for the rows whose ids it has kept. */
static bool
is_safe_on_all_groups(BkMatch *match, const List *keys)
{
	return !selects_ids(match) ||
		   bk_cannot_fail(list_make2((List *) keys, match->main.plan->rows.terms)) ||
		   refuse(match, "an expression could fail on a row that the query leaves out");
}

BkMatch *
bk_match(const BkQuestion *question, const BkOffer *offer)
{
	BkMatch *match = start_match(question->main, offer);

	if ((match->obstacle = question->obstacle) != NULL)
		return match;

	List *aggregates = question->set_of != NULL
						   ? question->aggregates
						   : bk_with_main_values(question, question->aggregates);
	List *keys = bk_with_main_values(question, question->keys);
	Expr *id = question->set_of != NULL ? question->set_of : bk_counted_id(aggregates);

	if (match_conditions(match, id) && match_joins(match, question, &id) &&
		match_keys(match, question, keys, &id) && match_outputs(match, question, aggregates, id) &&
		is_safe_on_all_groups(match, keys))
		match->obstacle = NULL;
	return match;
}

BkMatch *
bk_match_partner(const BkPartner *partner, const BkAnswer *numbering, const BkOffer *offer)
{
	BkMatch *match = start_match(partner->join->use, offer);
	ListCell *key, *equality;

	match->main.numbering = numbering;
	if (partner->keys != NIL && partner->join->rel == NULL)
		(void) refuse(match, "the query groups by a column of a subquery");
	if (match->obstacle != NULL || !match_conditions(match, partner->join->use_value))
		return match;
	forboth (key, partner->keys, equality, partner->equalities)
		if (!match_key(match, (Expr *) bk_with_varno(lfirst(key), partner->varno, BK_MAIN_TABLE),
					   lfirst_int(equality)))
			return match;
	if (!bk_add_answer(&match->main, bk_want_of_ids(BK_ANSWER_DISTINCT, partner->join->use_value),
					   NULL))
		(void) refuse(match, "it does not hold the joined ids, numbered as the other table's are");
	return match;
}
