/* Asking about this transaction's own locks. */
#ifndef BITKIT_COMPAT_LOCKS_H
#define BITKIT_COMPAT_LOCKS_H

#include "miscadmin.h"
#include "storage/lock.h"

static inline bool
bk_holds_lock(Oid relation, LOCKMODE mode)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relation);
#if PG_VERSION_NUM >= 170000
	return LockHeldByMe(&tag, mode, false);
#else
	return LockHeldByMe(&tag, mode);
#endif
}

#endif
