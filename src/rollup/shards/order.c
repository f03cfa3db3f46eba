/* Writing an order as a statistics object, and reading it back. */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_statistic_ext.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "rollup/shards/order.h"
#include "server/catalog.h"
#include "server/own.h"
#include "server/sql.h"

#define ORDER_PREFIX "bitkit_order_"
#define ORDER_WORDS 6

static const char *const action_names[BK_SHARD_ACTIONS] = {"create", "mend", "rebuild", "compact",
														   "prune"};

/* It is never run. */
BK_FUNCTION(bk_bitkit_shard_order)
{
	PG_RETURN_BOOL(true);
}

void
bk_send_order(Oid table, const BkOrder *order)
{
	const char *words[ORDER_WORDS] = {
		action_names[order->action], order->rollups,   order->schema, order->owner,
		order->query_head,           order->query_tail};
	const char *name =
		quote_qualified_identifier(order->schema, psprintf(ORDER_PREFIX "%u", table));
	const char *arguments = "";

	for (int i = 0; i < ORDER_WORDS; i++)
		arguments = psprintf("%s%s%s::pg_catalog.text", arguments, i > 0 ? ", " : "",
							 quote_literal_cstr(words[i] != NULL ? words[i] : ""));
	bk_run_sql(psprintf("CREATE STATISTICS %s ON (%s(%s)) FROM %s", name,
						bk_extension_sql("bitkit_shard_order"), arguments, bk_relation_sql(table)));
	bk_run_sql(psprintf("DROP STATISTICS %s", name));
}

/* Only on a shard has Citus added a second number to the name. */
static int64
shard_id_in(const char *name)
{
	const char *suffix = strncmp(name, ORDER_PREFIX, strlen(ORDER_PREFIX)) == 0
							 ? strchr(name + strlen(ORDER_PREFIX), '_')
							 : NULL;

	return suffix != NULL ? strtoll(suffix + 1, NULL, 10) : 0;
}

static bool
read_words(HeapTuple row, const char **words)
{
	const char *stored =
		bk_catalog_text(StatisticExtRelationId, row, Anum_pg_statistic_ext_stxexprs);
	const Node *call = stored != NULL ? linitial((List *) stringToNode(stored)) : NULL;

	if (call == NULL || bk_own_function(bk_called_function(call)) != bk_bitkit_shard_order ||
		list_length(bk_call_arguments(call)) != ORDER_WORDS)
		return false;
	for (int i = 0; i < ORDER_WORDS; i++)
	{
		const Const *word = list_nth(bk_call_arguments(call), i);

		if (!IsA(word, Const) || word->constisnull)
			return false;
		words[i] = TextDatumGetCString(word->constvalue);
	}
	return true;
}

BkOrder *
bk_receive_order(Oid statistics)
{
	HeapTuple row = SearchSysCacheCopy1(STATEXTOID, ObjectIdGetDatum(statistics));
	Form_pg_statistic_ext form = row != NULL ? (Form_pg_statistic_ext) GETSTRUCT(row) : NULL;
	int64 shard_id = form != NULL ? shard_id_in(NameStr(form->stxname)) : 0;
	const char *words[ORDER_WORDS];
	BkShardAction action = 0;

	if (shard_id <= 0 || !read_words(row, words))
		return NULL;
	while (action < BK_SHARD_ACTIONS && strcmp(words[0], action_names[action]) != 0)
		action++;
	if (action == BK_SHARD_ACTIONS)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("unknown order \"%s\" for a shard's rollup", words[0]),
				errhint("Install the same version of bitkit on every node."));

	BkOrder *order = palloc(sizeof(BkOrder));

	*order = (BkOrder){action,   words[1], words[2],       words[3],
					   words[4], words[5], form->stxrelid, shard_id};
	return order;
}
