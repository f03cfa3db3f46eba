/* bitkit_rollup_create(). */
#include "prelude.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "compat/citus.h"
#include "follow/build.h"
#include "follow/leaves.h"
#include "follow/records.h"
#include "rollup/commands/create.h"
#include "rollup/commands/refresh.h"
#include "rollup/commands/relations.h"
#include "rollup/define/refusals.h"
#include "rollup/shards/coordinator.h"
#include "server/catalog.h"
#include "server/version.h"

Oid
bk_place_for_rollup(const text *qualified_name, const char **name)
{
	RangeVar *place = makeRangeVarFromNameList(textToQualifiedNameList((text *) qualified_name));
	Oid schema = RangeVarGetAndCheckCreationNamespace(place, NoLock, NULL);

	*name = place->relname;
	if (isAnyTempNamespace(schema))
		bk_refuse_query("a temporary schema", "Name a schema that other sessions can see.");
	if (OidIsValid(get_relname_relid(*name, schema)))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation \"%s\" already exists", *name));
	return schema;
}

void
bk_require_rights(const BkRollup *rollup)
{
	if (rollup->barred != NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("a rollup cannot follow \"%s\" for role \"%s\"",
					   get_rel_name(rollup->source),
					   GetUserNameFromId(rollup->follower.owner, false)),
				errdetail("%s", rollup->barred));
}

/* This comes before the relations are made, since a view of a temporary table would be temporary.
 */
static void
require_followable(const BkRollupQuery *query)
{
	BkFollower follower = {&bk_rollup_kind, .sources = list_make1_oid(query->source),
						   .reads_children = bk_reads_children(query),
						   .allows_unlogged = query->mode == BK_KEEPS_DELETED};

	bk_require_followable(&follower, follower.reads_children ? bk_table_tree(query->source)
															 : follower.sources);
}

Oid
bk_create_rollup(const BkDesign *design, Oid schema, const char *name, bool fills)
{
	bk_require_ownership(design->query->source);
	if (bk_is_citus_table(design->query->source))
		bk_require_shardable(design->query);
	else
		require_followable(design->query);
	if (fills)
		LockRelationOid(design->query->source, ShareRowExclusiveLock);

	BkRollup *storage = bk_create_storage(design, schema, name, GetUserId(), NULL);

	bk_create_view(storage, design, schema, name);
	bk_require_rights(bk_rollup(storage->view));
	bk_add_record(&bk_rollup(storage->view)->follower, (BkRecord){.kind = BK_RECORD_UNFILLED});
	bk_start_rollup(storage->view, fills);
	return storage->view;
}

BK_FUNCTION(bk_bitkit_rollup_create)
{
	const char *name;

	bk_require_update();
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2) || PG_ARGISNULL(4))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a rollup's name, query, on_delete and fill must not be null"));
	PreventCommandIfReadOnly("bitkit_rollup_create()");

	BkRollupMode mode =
		bk_mode_named(text_to_cstring(PG_GETARG_TEXT_PP(2)),
					  PG_ARGISNULL(3) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(3)));
	Oid schema = bk_place_for_rollup(PG_GETARG_TEXT_PP(0), &name);
	BkDesign design = bk_design(text_to_cstring(PG_GETARG_TEXT_PP(1)), mode, GetUserId());

	PG_RETURN_OID(bk_create_rollup(&design, schema, name, PG_GETARG_BOOL(4)));
}
