/* Sharing one relation callback. */
#include "prelude.h"

#include "utils/inval.h"

#include "server/invalidation.h"

uint64 bk_catalog_changes;

static BkRelationListener listeners[4];
static int listener_count;

static void
tell_listeners(pg_attribute_unused() Datum argument, Oid relation)
{
	bk_catalog_changes++;
	for (int i = 0; i < listener_count; i++)
		listeners[i](relation);
}

void
bk_on_relation_change(BkRelationListener listener)
{
	Assert(listener_count < (int) lengthof(listeners));
	if (listener_count == 0)
		CacheRegisterRelcacheCallback(tell_listeners, 0);
	listeners[listener_count++] = listener;
}
