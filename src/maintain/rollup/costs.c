/*
 * Steering reads of parts to their index.
 *
 * Between two vacuums a busy table of parts grows from one page to thousands, nearly all dead,
 * while a reader keeps the plan that it made when the table was small. The index has forgotten the
 * dead parts. So the planner is always told that the table has many pages.
 */
#include "prelude.h"

#include "nodes/supportnodes.h"
#include "optimizer/plancat.h"

#include "maintain/rollup/costs.h"

#define FEWEST_PAGES 500

static get_relation_info_hook_type previous_hook;

/* Those of the rollups in the query that is being planned, with room to spare. */
static Oid recent_parts[16];

static void
adjust_size(PlannerInfo *root, Oid table, bool is_parent, RelOptInfo *relation)
{
	if (previous_hook != NULL)
		previous_hook(root, table, is_parent, relation);
	for (Size i = 0; i < lengthof(recent_parts); i++)
		if (recent_parts[i] == table)
		{
			relation->pages = Max(relation->pages, FEWEST_PAGES);
			relation->rel_parallel_workers = 0;
			return;
		}
}

/* The planner calls this for a view's WHERE clause before it looks at the table. */
BK_FUNCTION(bk_bitkit_rollup_support)
{
	static Size next;
	const Node *request = (Node *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestSimplify))
	{
		const Const *parts = lfourth(((SupportRequestSimplify *) request)->fcall->args);

		if (IsA(parts, Const) && !parts->constisnull)
			recent_parts[next++ % lengthof(recent_parts)] = DatumGetObjectId(parts->constvalue);
	}
	PG_RETURN_POINTER(NULL);
}

void
bk_rollup_costs_init(void)
{
	previous_hook = get_relation_info_hook;
	get_relation_info_hook = adjust_size;
}
