/* bitkit_rollup_create(): the relations of a rollup, and its first fill. */
#include "prelude.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "commands/view.h"
#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "parser/parsetree.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/varlena.h"

#include "common/value.h"
#include "maintain/rollup/bulk.h"
#include "maintain/rollup/manage.h"
#include "maintain/rollup/marks.h"
#include "maintain/rollup/refusals.h"
#include "maintain/rollup/triggers.h"
#include "maintain/sql.h"

typedef struct Creation
{
	char *name;
	Oid schema;
	const char *text;
	RawStmt *statement;
	const BkRollupQuery *query;
	BkRollup rollup; /* filled in as its relations are made */
} Creation;

static BkOnDelete
mode_named(const char *name)
{
	for (BkOnDelete mode = BK_SUBTRACT; mode <= BK_KEEP; mode++)
		if (bk_is_word(name, bk_mode_name(mode)))
			return mode;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("on_delete must be 'subtract' or 'keep', not \"%s\"", name));
}

static void
choose_place(Creation *creation, text *name)
{
	RangeVar *place = makeRangeVarFromNameList(textToQualifiedNameList(name));

	creation->name = place->relname;
	creation->schema = RangeVarGetAndCheckCreationNamespace(place, NoLock, NULL);
	if (isAnyTempNamespace(creation->schema))
		bk_refuse_query("a temporary schema", "Name a schema that other sessions can see.");
	if (OidIsValid(get_relname_relid(creation->name, creation->schema)))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation \"%s\" already exists", creation->name));
}

static void
point_into_query(void *text)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(text);
	}
}

/* This runs under the caller's search path, as CREATE VIEW would. */
static Query *
analyze(Creation *creation)
{
	ErrorContextCallback context = {error_context_stack, point_into_query, (void *) creation->text};
	ParseState *parser = make_parsestate(NULL);

	error_context_stack = &context;

	List *statements = raw_parser(creation->text, RAW_PARSE_DEFAULT);
	const SelectStmt *select = list_length(statements) == 1
								   ? (SelectStmt *) linitial_node(RawStmt, statements)->stmt
								   : NULL;

	if (select == NULL || !IsA(select, SelectStmt) || select->intoClause != NULL)
		bk_refuse_query("anything but a single SELECT",
						"Write SELECT keys, aggregates FROM a table GROUP BY keys.");
	creation->statement = linitial(statements);
	parser->p_sourcetext = creation->text;

	Query *query = transformTopLevelStmt(parser, copyObject(creation->statement));

	error_context_stack = context.previous;
	return query;
}

static void
understand_query(Creation *creation)
{
	Query *analyzed = analyze(creation);

	if (analyzed->commandType != CMD_SELECT)
		bk_refuse_query("SELECT INTO", "Leave out INTO.");

	BkRoleSwitch role = bk_enter_role(GetUserId());
	const BkRollupQuery *query = creation->query = bk_rollup_query(analyzed, creation->rollup.mode);
	const RangeTblEntry *source = rt_fetch(query->source_index, query->tree->rtable);

	bk_check_query_is_immutable(query->tree);
	bk_leave_role(role);
	creation->rollup.source = source->relid;
	creation->rollup.has_partitions = source->relkind == RELKIND_PARTITIONED_TABLE;
	creation->rollup.reads_children = source->inh;
}

static char *
helper_name(const Creation *creation, const char *suffix)
{
	return ChooseRelationName(creation->name, NULL, suffix, creation->schema, false);
}

static Oid
create_query_view(const Creation *creation)
{
	ViewStmt *view = makeNode(ViewStmt);

	view->view =
		makeRangeVar(get_namespace_name(creation->schema), helper_name(creation, "query"), -1);
	view->query = creation->statement->stmt;

	Oid id = DefineView(view, creation->text, creation->statement->stmt_location,
						creation->statement->stmt_len)
				 .objectId;

	CommandCounterIncrement();
	return id;
}

static Oid
create_relation(const Creation *creation, const char *kind, const char *name,
				const char *definition)
{
	bk_run_sql(psprintf("CREATE %s %s %s", kind,
						quote_qualified_identifier(get_namespace_name(creation->schema), name),
						definition));
	return get_relname_relid(name, creation->schema);
}

static const char *
parts_definition(const BkRollupQuery *query)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 0; i < query->part_layout->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(query->part_layout, i);

		appendStringInfo(
			&sql, "%s%s %s", i == 0 ? "(" : ", ", NameStr(column->attname),
			format_type_extended(column->atttypid, column->atttypmod,
								 FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
		if (OidIsValid(column->attcollation))
			appendStringInfo(&sql, " COLLATE %s", generate_collation_name(column->attcollation));
		if (i == bk_partition_column(query) || i == bk_rows_column(query))
			appendStringInfoString(&sql, " NOT NULL");
	}
	appendStringInfoString(&sql, ") USING heap");
	return sql.data;
}

/* A key named "tag" comes first, since segments look for tags. */
static const char *
index_columns(const BkRollupQuery *query)
{
	const char *columns = "partition";

	for (int pass = 0; pass < 2; pass++)
		for (int i = query->key_count - 1; i >= 0; i--)
		{
			const char *name = list_nth_node(TargetEntry, query->keys, i)->resname;

			if ((name != NULL && strcmp(name, "tag") == 0) == pass)
				columns = psprintf("%s, %s", bk_part_column_name(query, i), columns);
		}
	return columns;
}

static Oid
create_parts(const Creation *creation)
{
	const BkRollupQuery *query = creation->query;
	char *name = helper_name(creation, "parts");
	Oid parts = create_relation(creation, "TABLE", name, parts_definition(query));
	ListCell *item;

	bk_run_sql(psprintf("CREATE INDEX %s ON %s (%s)",
						quote_identifier(helper_name(creation, "parts_index")),
						bk_relation_sql(parts), index_columns(query)));
	foreach (item, query->measures)
	{
		const BkMeasure *measure = lfirst(item);

		if (measure->kind->compresses)
			bk_run_sql(psprintf("ALTER TABLE %s ALTER %s SET STORAGE extended",
								bk_relation_sql(parts),
								bk_part_column_name(query, measure->first_column)));
	}
	return parts;
}

static const char *
output_sql(const BkRollupQuery *query, const TargetEntry *output)
{
	ListCell *item;

	foreach (item, query->measures)
	{
		const BkMeasure *measure = lfirst(item);
		const BkMeasureKind *kind = measure->kind;

		if (measure->output == output->resno)
			return bk_sql_over_parts(query, measure,
									 kind->read != NULL ? kind->read : kind->totals[0].of_parts);
	}
	foreach (item, query->keys)
		if (lfirst(item) == output)
			return bk_part_column_name(query, foreach_current_index(item));
	pg_unreachable();
}

static const char *
view_definition(const BkRollupQuery *query, const BkRollup *rollup)
{
	StringInfoData sql;
	ListCell *item;

	initStringInfo(&sql);
	foreach (item, query->tree->targetList)
	{
		const TargetEntry *output = lfirst(item);

		if (!output->resjunk)
			appendStringInfo(&sql, "%s %s AS %s", sql.len == 0 ? "AS SELECT" : ",",
							 output_sql(query, output), quote_identifier(output->resname));
	}
	if (sql.len == 0)
		bk_refuse_query("a query without columns", "Select the keys and the aggregates.");
	appendStringInfo(&sql, " FROM ONLY %s parts WHERE %s(%d, '%s', %s, %s, %s)",
					 bk_relation_sql(rollup->parts), bk_extension_sql("bitkit_rollup_check"),
					 BK_ROLLUP_VERSION, bk_mode_name(rollup->mode),
					 bk_regclass_sql(rollup->query_view), bk_regclass_sql(rollup->parts),
					 bk_regclass_sql(rollup->marks));
	if (OidIsValid(bk_partition_of(rollup, rollup->source)))
		appendStringInfo(&sql, " AND %s(%s, partition)", bk_extension_sql("bitkit_rollup_includes"),
						 bk_regclass_sql(rollup->parts));
	for (int i = 0; i < query->key_count; i++)
		appendStringInfo(&sql, "%s parts.%s", i == 0 ? " GROUP BY" : ",",
						 bk_part_column_name(query, i));
	if (rollup->mode == BK_SUBTRACT)
		appendStringInfoString(&sql, " HAVING sum(parts.rows) > 0");
	return sql.data;
}

static void
create_relations(Creation *creation)
{
	BkRollup *rollup = &creation->rollup;

	rollup->query_view = create_query_view(creation);

	BkRoleSwitch role = bk_enter_role(GetUserId());

	rollup->parts = create_parts(creation);
	rollup->marks = create_relation(creation, "TABLE", helper_name(creation, "marks"),
									"(" BK_MARKS_COLUMNS ") USING heap");
	rollup->view =
		create_relation(creation, "VIEW", creation->name, view_definition(creation->query, rollup));
	bk_leave_role(role);
}

BK_FUNCTION(bk_bitkit_rollup_create)
{
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a rollup's name, query and on_delete must not be null"));
	PreventCommandIfReadOnly("bitkit_rollup_create()");

	Creation creation = {.text = text_to_cstring(PG_GETARG_TEXT_PP(1)),
						 .rollup = {.owner = GetUserId(),
									.mode = mode_named(text_to_cstring(PG_GETARG_TEXT_PP(2)))}};
	BkParts parts;

	choose_place(&creation, PG_GETARG_TEXT_PP(0));
	understand_query(&creation);
	bk_require_followable(&creation.rollup, list_make1_oid(creation.rollup.source));

	List *tables = bk_lock_source(&creation.rollup);

	create_relations(&creation);
	bk_install_triggers(bk_rollup(creation.rollup.view),
						list_concat(bk_rollup_relations(&creation.rollup), tables));
	bk_parts_open(&parts, creation.rollup.view);
	bk_fill(&parts, tables, true);
	bk_mark(parts.rollup, BK_MARK_CREATED, InvalidOid);
	bk_parts_close(&parts);
	PG_RETURN_OID(creation.rollup.view);
}
