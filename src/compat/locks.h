/* Asking about this transaction's own locks. */
#ifndef BITKIT_COMPAT_LOCKS_H
#define BITKIT_COMPAT_LOCKS_H

#include "miscadmin.h"
#include "storage/lock.h"

static inline bool
bk_holds_exclusively(Oid relation)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relation);
#if PG_VERSION_NUM >= 170000
	return LockHeldByMe(&tag, AccessExclusiveLock, false);
#else
	return LockHeldByMe(&tag, AccessExclusiveLock);
#endif
}

#endif
