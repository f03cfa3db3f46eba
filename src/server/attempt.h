/* Work that may fail, or wait, without taking its caller along. */
#ifndef BITKIT_SERVER_ATTEMPT_H
#define BITKIT_SERVER_ATTEMPT_H

#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

/*
 * Runs `work` in a subtransaction, and returns the error that it raised, or NULL. A cancel is
 * passed on. So is every error where no subtransaction can start: in parallel mode,
 * and in the middle of a distributed COPY.
 */
extern ErrorData *bk_attempt(void (*work)(void *), void *argument);

/*
 * Runs `work`, which waits for locks, in short tries. Others thus queue behind it only for a
 * moment, and if there is a deadlock, this transaction is the one that fails.
 */
extern void bk_wait_politely(void (*work)(void *), void *argument);

/* Locks all the relations, or none, in that way. */
extern void bk_lock_politely(const List *relations, LOCKMODE mode);

/* Waits for the transactions that may be writing to these relations now. It holds nobody up. */
extern void bk_wait_for_writers(const List *relations);

#endif
