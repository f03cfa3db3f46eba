/* Running SQL as the caller. */
#include "prelude.h"

#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "maintain/filter_table/statement.h"

void
bk_run_statement(const char *sql, DestReceiver *receiver)
{
	SPI_connect();

	int outcome = SPI_execute_extended(sql, &(SPIExecuteOptions){.dest = receiver});

	if (outcome < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(outcome));
	SPI_finish();
}

const char *
bk_quoted_table(Oid table)
{
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(table)),
									  get_rel_name(table));
}
