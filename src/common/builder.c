/* The list of the aggregates that take rows in batches. */
#include "prelude.h"

#include "nodes/pg_list.h"

#include "common/builder.h"

static List *registered;

void
bk_register_builders(const BkBuilder *builders, int count)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	for (int i = 0; i < count; i++)
		registered = lappend(registered, (void *) &builders[i]);
	MemoryContextSwitchTo(caller);
}

const BkBuilder *
bk_find_builder(PGFunction transition)
{
	ListCell *item;

	foreach (item, registered)
		if (((const BkBuilder *) lfirst(item))->transition == transition)
			return lfirst(item);
	return NULL;
}
