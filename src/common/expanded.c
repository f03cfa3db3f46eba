/* Expanded results and aggregate states. */
#include "prelude.h"

#include "common/expanded.h"

static const char state_pool_name[] = "bitkit aggregate states";

static void *
create_in(MemoryContext home, MemoryContext context, Size size,
		  const ExpandedObjectMethods *methods)
{
	ExpandedObjectHeader *header = MemoryContextAllocZero(home, size);

	EOH_init_header(header, methods, context);
	return header;
}

void *
bk_expanded_create(Size size, const ExpandedObjectMethods *methods)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit value", ALLOCSET_START_SMALL_SIZES);

	return create_in(context, context, size, methods);
}

MemoryContext
bk_aggregate_context(FunctionCallInfo fcinfo)
{
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("aggregate support function called outside an aggregate"));
	return context;
}

void *
bk_state_create(FunctionCallInfo fcinfo, Size size, const ExpandedObjectMethods *methods)
{
	MemoryContext parent = bk_aggregate_context(fcinfo);
	MemoryContext pool = parent->firstchild;

	while (pool != NULL && pool->name != state_pool_name)
		pool = pool->nextchild;

	/* Blocks stay small beside work_mem, so that hash aggregation spills close to its limit. */
	if (pool == NULL)
		pool = AllocSetContextCreateInternal(parent, state_pool_name, 0, ALLOCSET_DEFAULT_INITSIZE,
											 (Size) 128 * 1024);
	else if (pool != parent->firstchild)
	{
		/* Other aggregates make a context a group; moving to the front keeps the search short. */
		MemoryContextSetParent(pool, NULL);
		MemoryContextSetParent(pool, parent);
	}
	/* Beside the group's key, which hash aggregation has just read, it seldom misses the cache. */
	return create_in(parent, pool, size, methods);
}
