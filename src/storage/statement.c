/* When a statement ends, and when a cached value has to be proved current again. */
#include "prelude.h"

#include "access/xact.h"
#include "storage/proc.h"

#include "storage/cache.h"
#include "storage/scratch.h"
#include "storage/statement.h"

static uint64 epoch = 1;
static MemoryContextCallback message_callback; /* its function is set while it is registered */

/*
 * While this backend's xmin stands, vacuum keeps every value that the backend could see. Its own
 * TRUNCATE or table rewrite starts a new command.
 */
uint64
bk_current_epoch(void)
{
	static CommandId command;
	static TransactionId xmin;
	CommandId current_command = GetCurrentCommandId(false);

	if (unlikely(command != current_command || xmin != MyProc->xmin))
	{
		command = current_command;
		xmin = MyProc->xmin;
		epoch++;
	}
	return epoch;
}

static void
end_statement(void)
{
	bk_scratch_reset();
	bk_cache_end_probe();
	bk_cache_end_statement();
	epoch++;
}

static void
on_message_end(pg_attribute_unused() void *argument)
{
	message_callback.func = NULL;
	end_statement();
}

/* A statement ends with its transaction, or when the server is done with the client's message. */
void
bk_watch_statement(void)
{
	if (MessageContext != NULL && message_callback.func == NULL)
	{
		message_callback.func = on_message_end;
		MemoryContextRegisterResetCallback(MessageContext, &message_callback);
	}
}

static void
on_transaction_event(pg_attribute_unused() XactEvent event, pg_attribute_unused() void *argument)
{
	end_statement();
}

static void
on_subtransaction_event(SubXactEvent event, pg_attribute_unused() SubTransactionId own,
						pg_attribute_unused() SubTransactionId parent,
						pg_attribute_unused() void *argument)
{
	/* The rows that it wrote can now be vacuumed, and its locks are gone. */
	if (event == SUBXACT_EVENT_ABORT_SUB)
	{
		bk_scratch_reset();
		bk_cache_end_probe();
		epoch++;
	}
}

void
bk_watch_transactions(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}
