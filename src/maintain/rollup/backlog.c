/* Counting the parts that compaction has yet to merge. */
#include "prelude.h"

#include "executor/spi.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "maintain/role.h"
#include "maintain/rollup/rollup.h"
#include "maintain/sql.h"

/* A group that has lost all its rows needs no part, and any other needs one for each partition. */
static const char *
backlog_query(BkRollup *rollup)
{
	const BkRollupQuery *query = bk_query_of(rollup);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql,
					 "SELECT coalesce(sum(extra), 0)::bigint FROM (SELECT count(*) - "
					 "(sum(rows) > 0)::integer AS extra FROM ONLY %s GROUP BY partition",
					 bk_relation_sql(rollup->parts));
	for (int i = 0; i < query->key_count; i++)
		appendStringInfo(&sql, ", %s", bk_part_column_name(query, i));
	appendStringInfoString(&sql, ") groups");
	return sql.data;
}

BK_FUNCTION(bk_bitkit_rollup_backlog)
{
	BkRollup *rollup = bk_rollup_if_any(PG_GETARG_OID(0));

	if (rollup == NULL || bk_rollup_of_parts(rollup->parts) != rollup ||
		pg_class_aclcheck(rollup->view, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		PG_RETURN_NULL();

	BkRoleSwitch role = bk_enter_role(rollup->owner);

	SPI_connect();
	if (SPI_execute(backlog_query(rollup), true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not count the parts of \"%s\"", get_rel_name(rollup->view));

	int64 backlog = DatumGetInt64(
		SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &(bool){false}));

	SPI_finish();
	bk_leave_role(role);
	PG_RETURN_INT64(backlog);
}
