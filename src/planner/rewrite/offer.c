/* What a rollup holds. */
#include "prelude.h"

#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "follow/records.h"
#include "planner/rewrite/offer.h"
#include "rollup/define/settings.h"
#include "rollup/read/groups.h"

static Node *
simplified(const void *expression)
{
	return eval_const_expressions(NULL, (Node *) expression);
}

static List *
conjuncts(const void *condition)
{
	return condition != NULL
			   ? make_ands_implicit(canonicalize_qual((Expr *) simplified(condition), false))
			   : NIL;
}

static BkOfferedMeasure *
offer_measure(const BkRollupQuery *query, const BkMeasure *measure)
{
	BkOfferedMeasure *offered = palloc(sizeof(BkOfferedMeasure));
	ListCell *item;

	*offered = (BkOfferedMeasure){measure, .filter = conjuncts(measure->call->aggfilter)};
	foreach (item, get_tlist_exprs(measure->call->args, false))
	{
		Expr *key = measure->ids != BK_IDS_NONE && foreach_current_index(item) == 0
						? bk_numbered_key(lfirst(item), &(Oid){0})
						: NULL;

		offered->arguments =
			lappend(offered->arguments,
					bk_without_widening((Expr *) simplified(key != NULL ? key : lfirst(item))));
	}
	if (measure->ids != BK_IDS_NONE)
	{
		offered->dictionary = bk_input(query, measure->inputs[0])->dictionary;
		offered->is_numbered = bk_input(query, measure->inputs[0])->is_numbered;
	}
	return offered;
}

BkOffer *
bk_offer_of_query(const BkRollupQuery *query)
{
	BkOffer *offer = palloc(sizeof(BkOffer));
	ListCell *item;

	Assert(query->source_index == 1);
	*offer = (BkOffer){query, .conditions = conjuncts(query->tree->jointree->quals)};
	for (int i = 0; i < query->key_count; i++)
		offer->keys = lappend(offer->keys, simplified(bk_key_expression(query, i)));
	foreach (item, query->measures)
		offer->measures = lappend(offer->measures, offer_measure(query, lfirst(item)));
	return offer;
}

const BkOffer *
bk_offer_of(BkRollup *rollup)
{
	if (rollup->offer != NULL)
		return rollup->offer;

	BkRoleSwitch role = bk_enter_rollup(rollup);
	MemoryContext caller = MemoryContextSwitchTo(rollup->follower.memory);

	rollup->offer = bk_offer_of_query(rollup->query);
	MemoryContextSwitchTo(caller);
	bk_leave_role(role);
	return rollup->offer;
}

const char *
bk_why_never_used(BkRollup *rollup)
{
	if (rollup->mode != BK_FOLLOWS_ALL)
		return "it keeps history, so it need not equal its table";
	if (rollup->query->expands)
		return "it unnests rows, so it counts some more than once";
	if (bk_rollup_unrunnable(rollup) != NULL)
		return psprintf("it is not live. %s", bk_rollup_unrunnable(rollup));
	return bk_settings_hold(rollup->settings)
			   ? NULL
			   : "its expressions depend on settings that differ in this session";
}

/* A leaf that is yet to be verified soon will be, so that is left for the executor to see. */
const char *
bk_why_not_live(BkRollup *rollup)
{
	BkFollower *follower = &rollup->follower;
	List *unproved;
	BkProblem problem =
		bk_examine(follower, bk_latest_records(follower), bk_followed_leaves(follower), &unproved);

	return problem.text != NULL
			   ? psprintf("it is not live. %s %s", bk_describe_problem(rollup, problem),
						  bk_way_out(problem))
			   : NULL;
}
