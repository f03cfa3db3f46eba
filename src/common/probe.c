/* The lists of the functions that have a batch form. */
#include "prelude.h"

#include "nodes/pg_list.h"

#include "common/probe.h"

static List *probes;
static List *other_functions;

static void
append_forms(List **list, const BkBatchForm *forms, int count)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	for (int i = 0; i < count; i++)
		*list = lappend(*list, (void *) &forms[i]);
	MemoryContextSwitchTo(caller);
}

static const BkBatchForm *
find_form(const List *list, PGFunction function)
{
	ListCell *item;

	foreach (item, list)
		if (((const BkBatchForm *) lfirst(item))->function == function)
			return lfirst(item);
	return NULL;
}

void
bk_register_probes(const BkBatchForm *forms, int count)
{
	append_forms(&probes, forms, count);
}

void
bk_register_batch_functions(const BkBatchForm *forms, int count)
{
	append_forms(&other_functions, forms, count);
}

const BkBatchForm *
bk_find_batch_form(PGFunction function)
{
	const BkBatchForm *probe = find_form(probes, function);

	return probe != NULL ? probe : find_form(other_functions, function);
}

bool
bk_is_probe(PGFunction function)
{
	return find_form(probes, function) != NULL;
}
