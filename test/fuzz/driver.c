/* Runs libFuzzer inside a single-user backend, where it hands each input to a SQL function. */
#include "prelude.h"

#include <signal.h>

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

extern int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*test)(const uint8 *, size_t));

static FmgrInfo target;
static MemoryContext input_memory;

/* A copy with nothing readable after it. */
static bytea *
exact_bytea(const void *data, Size size)
{
	bytea *copy = palloc(VARHDRSZ + size);

	SET_VARSIZE(copy, VARHDRSZ + size);
	memcpy(VARDATA(copy), data, size);
	return copy;
}

/* The first byte picks one of the target's parsers. The target catches the errors it expects. */
static int
test_input(const uint8 *data, size_t size)
{
	if (size == 0)
		return 0;
	MemoryContextSwitchTo(input_memory);
	PG_TRY();
	{
		FunctionCall2(&target, Int32GetDatum(data[0]),
					  PointerGetDatum(exact_bytea(data + 1, size - 1)));
	}
	PG_CATCH();
	{
		EmitErrorReport();
		abort();
	}
	PG_END_TRY();
	MemoryContextReset(input_memory);
	return 0;
}

/* Takes the target and libFuzzer's flags, separated by spaces. libFuzzer ends the process. */
BK_FUNCTION(bk_fuzz)
{
	char *flags = TextDatumGetCString(PG_GETARG_DATUM(1));
	char **argv = palloc0((strlen(flags) + 2) * sizeof(char *));
	int argc = 0;

	argv[argc++] = "postgres";
	for (char *flag = strtok(flags, " "); flag != NULL; flag = strtok(NULL, " "))
		argv[argc++] = flag;
	fmgr_info(PG_GETARG_OID(0), &target);
	input_memory = AllocSetContextCreate(CurrentMemoryContext, "input", ALLOCSET_DEFAULT_SIZES);

	/* libFuzzer finds hangs by the alarm, and leaves a signal that has a handler alone. */
	signal(SIGALRM, SIG_DFL);
	PG_RETURN_INT32(LLVMFuzzerRunDriver(&argc, &argv, test_input));
}

/* Both refuse, as the server does, bytes that are not text. */
BK_FUNCTION(bk_fuzz_text)
{
	bytea *bytes = PG_GETARG_BYTEA_PP(0);

	pg_verifymbstr(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes), false);
	PG_RETURN_BYTEA_P(exact_bytea(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes)));
}

BK_FUNCTION(bk_fuzz_cstring)
{
	bytea *bytes = DatumGetByteaP(bk_fuzz_text(fcinfo));
	char *string = palloc0(VARSIZE(bytes) - VARHDRSZ + 1);

	PG_RETURN_CSTRING(memcpy(string, VARDATA(bytes), VARSIZE(bytes) - VARHDRSZ));
}

/* Calls the receive function of the second argument's type. */
BK_FUNCTION(bk_fuzz_receive)
{
	bytea *bytes = PG_GETARG_BYTEA_PP(0);
	int size = VARSIZE_ANY_EXHDR(bytes);
	StringInfoData message = {.data = palloc0(size + 1), .len = size, .maxlen = size + 1};
	Oid receive, parameter;

	memcpy(message.data, VARDATA_ANY(bytes), size);
	getTypeBinaryInputInfo(get_fn_expr_argtype(fcinfo->flinfo, 1), &receive, &parameter);
	return OidReceiveFunctionCall(receive, &message, parameter, -1);
}
