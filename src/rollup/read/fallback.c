/* Answering a rollup's view from its table. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "compat/citus.h"
#include "follow/chunks.h"
#include "rollup/define/settings.h"
#include "rollup/read/fallback.h"
#include "rollup/store/program.h"
#include "server/plan.h"

static Node *
as_clause(const BkRollupQuery *query, const BkKeyCondition *condition)
{
	Expr *key = copyObject(bk_key_expression(query, condition->key));
	Oid collation = TupleDescAttr(query->part_layout, condition->key)->attcollation;
	Oid left, type;

	op_input_types(condition->operator_id, &left, &type);
	if (IsPolymorphicType(type) || type == RECORDOID)
		type = getBaseType(exprType((Node *) key));
	if (condition->is_array)
		type = get_array_type(type);

	Const *value = makeConst(type, -1, collation, get_typlen(type), condition->value.value,
							 condition->value.isnull, get_typbyval(type));

	if (!condition->is_array)
		return (Node *) make_opclause(condition->operator_id, BOOLOID, false, key, (Expr *) value,
									  InvalidOid, collation);

	ScalarArrayOpExpr *any = makeNode(ScalarArrayOpExpr);

	any->opno = condition->operator_id;
	any->useOr = true;
	any->inputcollid = collation;
	any->args = list_make2(key, value);
	return (Node *) any;
}

/*
 * Citus lets a transaction read a shard that it has written only as the role that wrote. And Citus
 * 14 miscounts a second DISTINCT aggregate if the planner has marked its input as sorted.
 */
static BkRoleSwitch
enter_reading_role(const BkRollup *rollup)
{
	if (!bk_is_citus_table(rollup->source))
		return bk_enter_rollup(rollup);

	BkRoleSwitch role = pg_class_aclcheck(rollup->source, GetUserId(), ACL_SELECT) == ACLCHECK_OK
							? bk_enter_settings(GetUserId(), rollup->settings)
							: bk_enter_rollup(rollup);

	if (GetConfigOption("enable_presorted_aggregate", true, false) != NULL)
		bk_set_for_role("enable_presorted_aggregate", "off");
	return role;
}

/* The query is not rewritten, so that the policies which count are the reader's, not the owner's.
 */
Tuplestorestate *
bk_answer_from_table(BkRollup *rollup, Snapshot snapshot, const List *needed,
					 const List *conditions, const BkPolicies *policies)
{
	const BkRollupQuery *query = rollup->query;
	const char *refusal = bk_rollup_unrunnable(rollup);
	Query *tree = copyObject(query->tree);
	BkStandIn allowed = {0};
	ListCell *item;

	if (refusal != NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot run the query of rollup \"%s\" as its owner",
					   get_rel_name(rollup->view)),
				errdetail("%s", refusal));
	AcquireRewriteLocks(tree, true, false);
	foreach (item, tree->targetList)
	{
		TargetEntry *output = lfirst(item);
		const Node *value = (Node *) output->expr;

		if (IsA(value, Aggref) && !list_member_int(needed, output->resno))
			output->expr =
				(Expr *) makeNullConst(exprType(value), exprTypmod(value), exprCollation(value));
	}
	foreach (item, conditions)
		if (!expression_returns_set(
				(Node *) bk_key_expression(query, ((BkKeyCondition *) lfirst(item))->key)))
			tree->jointree->quals =
				make_and_qual(tree->jointree->quals, as_clause(query, lfirst(item)));
	if (policies != NULL)
	{
		allowed = (BkStandIn){bk_allowed_rows(policies), bk_source_layout(query)};
		bk_read_stand_in(tree, query->source_index, allowed.layout);
	}

	BkRoleSwitch role = enter_reading_role(rollup);
	Tuplestorestate *rows = bk_query_rows(tree, snapshot, policies != NULL ? &allowed : NULL);

	bk_leave_role(role);
	bk_require_chunks_as_seen(&rollup->follower, snapshot);
	if (policies != NULL)
		tuplestore_end(allowed.rows);
	return rows;
}
