/* Memory for one comparison or hash. */
#include "prelude.h"

#include "storage/scratch.h"

static MemoryContext scratch;

MemoryContext
bk_scratch_enter(void)
{
	if (scratch == NULL)
		scratch = AllocSetContextCreate(TopMemoryContext, "bitkit scratch", ALLOCSET_DEFAULT_SIZES);
	Assert(CurrentMemoryContext != scratch);
	return MemoryContextSwitchTo(scratch);
}

void
bk_scratch_reset(void)
{
	if (scratch != NULL)
		MemoryContextReset(scratch);
}
