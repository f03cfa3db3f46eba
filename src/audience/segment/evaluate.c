/*
 * Evaluates segment expressions.
 *
 * A node such as "not a" is true of everyone outside some set. It is marked is_complement and
 * evaluates to that set, so the set of everyone is never needed. A conjunction is then the
 * intersection of its plain operands, less the union of its complements.
 */
#include "prelude.h"

#include "audience/segment/expression.h"
#include "roaring/core/accumulator.h"

typedef struct Terms
{
	BkTermMembers members;
	void *argument;
} Terms;

static BkSet evaluate(const BkSegmentNode *node, const Terms *terms);

static MemoryContext
create_scratch(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "bitkit segment", ALLOCSET_DEFAULT_SIZES);
}

static BkSet
evaluate_in(MemoryContext context, const BkSegmentNode *node, const Terms *terms)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	BkSet members = evaluate(node, terms);

	MemoryContextSwitchTo(caller);
	return members;
}

static List *
select_operands(const BkSegmentNode *node, bool complements)
{
	List *selected = NIL;
	ListCell *item;

	foreach (item, node->operands)
		if (((BkSegmentNode *) lfirst(item))->is_complement == complements)
			selected = lappend(selected, lfirst(item));
	return selected;
}

static BkSet
unite(List *nodes, const Terms *terms)
{
	if (list_length(nodes) == 1)
		return evaluate(linitial(nodes), terms);

	MemoryContext scratch = create_scratch();
	BkAccumulator united;
	ListCell *item;

	bk_accumulator_init(&united, BK_OR);
	foreach (item, nodes)
	{
		BkSet members = evaluate_in(scratch, lfirst(item), terms);

		bk_accumulator_add(&united, &members);
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);
	return bk_accumulator_view(&united);
}

/* Whether a node has an operand that is not a complement. */
static bool
is_intersection(const BkSegmentNode *node)
{
	ListCell *item;

	foreach (item, node->operands)
		if (!((BkSegmentNode *) lfirst(item))->is_complement)
			return true;
	return false;
}

/* Replaces `common` by its combination with `other`, which it then owns. */
static void
narrow(BkSet *common, bool *is_owned, BkSetOp op, const BkSet *other)
{
	BkSet narrowed = bk_set_combine(op, common, other);

	if (*is_owned)
		bk_set_free(common);
	*common = narrowed;
	*is_owned = true;
}

/* The result owns its chunks. Once it is empty, the remaining operands are not read. */
static BkSet
intersect(const BkSegmentNode *node, const Terms *terms)
{
	List *required = select_operands(node, false);
	List *excluded = select_operands(node, true);
	MemoryContext scratch = create_scratch();
	BkSet common = evaluate_in(scratch, linitial(required), terms);
	bool is_owned = false;

	for (int i = 1; i < list_length(required) && common.length > 0; i++)
	{
		BkSet members = evaluate_in(scratch, list_nth(required, i), terms);

		narrow(&common, &is_owned, BK_AND, &members);
		MemoryContextReset(scratch);
	}
	if (excluded != NIL && common.length > 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		BkSet members = unite(excluded, terms);

		MemoryContextSwitchTo(caller);
		narrow(&common, &is_owned, BK_ANDNOT, &members);
	}
	MemoryContextDelete(scratch);
	Assert(is_owned || common.length == 0);
	return is_owned ? common : (BkSet){0};
}

/* The result may borrow from the terms, and from the current memory context. */
static BkSet
evaluate(const BkSegmentNode *node, const Terms *terms)
{
	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	if (node->operands == NIL)
		return terms->members(terms->argument, node->term_number);
	return is_intersection(node) ? intersect(node, terms) : unite(node->operands, terms);
}

BkSet
bk_segment_evaluate(const BkSegment *segment, BkTermMembers members, void *argument)
{
	Terms terms = {members, argument};

	if (is_intersection(segment->root))
		return intersect(segment->root, &terms);

	MemoryContext scratch = create_scratch();
	BkSet borrowed = evaluate_in(scratch, segment->root, &terms);
	BkSet owned = bk_set_copy(&borrowed);

	MemoryContextDelete(scratch);
	return owned;
}
