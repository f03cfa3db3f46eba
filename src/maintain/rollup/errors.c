/* Saying which rollup an error came from. */
#include "prelude.h"

#include "utils/lsyscache.h"

#include "maintain/rollup/errors.h"

void
bk_name_rollup_in_errors(Oid view, void (*work)(void *), void *argument)
{
	MemoryContext caller = CurrentMemoryContext;
	const char *name = get_rel_name(view);

	PG_TRY();
	{
		work(argument);
	}
	PG_CATCH();
	{
		if (name == NULL || geterrcode() == ERRCODE_QUERY_CANCELED)
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);

		ErrorData *error = CopyErrorData();

		FlushErrorState();
		error->message = psprintf("cannot update rollup \"%s\": %s", name, error->message);
		ReThrowError(error);
	}
	PG_END_TRY();
}
