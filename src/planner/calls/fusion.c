/*
 * Fusion turns the count of a set operation, such as rb_cardinality(a & b), into a kernel that
 * builds no set. A type's count function has SUPPORT bitkit_fuse_count.
 */
#include "prelude.h"

#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"

#include "planner/calls/checks.h"
#include "planner/hooks.h"
#include "planner/mistakes/checks.h"
#include "planner/mistakes/hooks.h"

#define EACH_OPERATION(with, type)                                                                 \
	with(type##_and) with(type##_or) with(type##_xor) with(type##_andnot)
#define EACH_FUSION(with)                                                                          \
	EACH_OPERATION(with, rb) EACH_OPERATION(with, rb64) EACH_OPERATION(with, bitset)

#define DECLARE(name)                                                                              \
	extern Datum bk_##name(PG_FUNCTION_ARGS), bk_##name##_cardinality(PG_FUNCTION_ARGS);
#define DESCRIBE(name) {bk_##name, bk_##name##_cardinality, #name "_cardinality"},

BK_EXPORT(EACH_FUSION(DECLARE) extern int no_such_variable);

typedef struct Fusion
{
	PGFunction operation;    /* by which the call is recognised */
	PGFunction kernel;       /* takes the same arguments, and returns the count */
	const char *kernel_name; /* in SQL */
} Fusion;

static const Fusion *
find_fusion(PGFunction operation)
{
	static const Fusion fusions[] = {EACH_FUSION(DESCRIBE)};

	for (Size i = 0; i < lengthof(fusions); i++)
		if (fusions[i].operation == operation)
			return &fusions[i];
	return NULL;
}

static FuncExpr *
fuse(PlannerInfo *root, Oid count, Node *set)
{
	Oid operation = bk_called_function(set);
	const Fusion *fusion = find_fusion(bk_own_function(operation));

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

	Node *set = linitial(request->fcall->args);

	bk_check_before_count(request->root);

	/* `#x` can come to stand before `a - 1`. Sent to another server so, it would be refused there.
	 */
	if (bk_is_member_removal(set))
		PG_RETURN_POINTER(copyObject(request->fcall));
	PG_RETURN_POINTER(bk_enable_count_fusion ? fuse(request->root, request->fcall->funcid, set)
											 : NULL);
}
