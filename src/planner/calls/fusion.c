/* Planner support for the functions that count a set's members. */
#include "prelude.h"

#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"

#include "planner/calls/fusion.h"
#include "planner/hooks.h"
#include "planner/calls/precedence.h"
#include "planner/calls/checks.h"

static List *registered;

void
bk_register_fusions(const BkFusion *fusions, int count)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	for (int i = 0; i < count; i++)
		registered = lappend(registered, (void *) &fusions[i]);
	MemoryContextSwitchTo(caller);
}

static const BkFusion *
find_fusion(PGFunction function, bool by_kernel)
{
	ListCell *item;

	foreach (item, registered)
	{
		const BkFusion *fusion = lfirst(item);

		if (function == (by_kernel ? fusion->kernel : fusion->operation))
			return fusion;
	}
	return NULL;
}

bool
bk_is_count_kernel(PGFunction function)
{
	return find_fusion(function, true) != NULL;
}

static FuncExpr *
fuse(PlannerInfo *root, Oid count, Node *set)
{
	Oid operation = bk_called_function(set);
	const BkFusion *fusion = find_fusion(bk_own_function(operation), false);

	if (fusion == NULL || bk_may_be_grouping_key(root, exprType(set)) ||
		!bk_may_execute(root, count) || !bk_may_execute(root, operation))
		return NULL;

	FuncExpr *call = bk_call_beside(root, count, fusion->kernel_name, bk_call_arguments(set));

	return call != NULL && bk_own_function(call->funcid) == fusion->kernel ? call : NULL;
}

BK_FUNCTION(bk_fuse_count)
{
	SupportRequestSimplify *request = (SupportRequestSimplify *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);
	bk_warn_of_subtracted_count(request->root, request->fcall);
	if (!bk_enable_count_fusion)
		PG_RETURN_POINTER(NULL);
	PG_RETURN_POINTER(fuse(request->root, request->fcall->funcid, linitial(request->fcall->args)));
}
