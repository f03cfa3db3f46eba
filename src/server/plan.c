/* Running query trees. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "executor/executor.h"
#include "executor/tstoreReceiver.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "utils/queryenvironment.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat/executor.h"
#include "server/plan.h"

#define STAND_IN_NAME "rows"

/* Enough that the planner groups them by hashing. */
#define PLANNED_ROWS 10000

void
bk_read_stand_in(Query *query, Index index, TupleDesc layout)
{
	RangeTblEntry *entry = list_nth(query->rtable, (int) index - 1);

	bk_drop_permission_check(query, entry);
	entry->rtekind = RTE_NAMEDTUPLESTORE;
	entry->relid = InvalidOid;
	entry->relkind = 0;
	entry->inh = false;
	entry->rellockmode = NoLock;
	entry->securityQuals = NIL;
	entry->enrname = STAND_IN_NAME;
	entry->enrtuples = PLANNED_ROWS;
	entry->eref->colnames = NIL;
	for (int i = 0; i < layout->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(layout, i);

		entry->eref->colnames =
			lappend(entry->eref->colnames,
					makeString(column->attisdropped ? "" : pstrdup(NameStr(column->attname))));
		entry->coltypes = lappend_oid(entry->coltypes, column->atttypid);
		entry->coltypmods = lappend_int(entry->coltypmods, column->atttypmod);
		entry->colcollations = lappend_oid(entry->colcollations, column->attcollation);
	}
}

Query *
bk_select_from(Oid table, bool with_children)
{
	ParseState *parser = make_parsestate(NULL);
	Relation relation = table_open(table, AccessShareLock);
	Query *query = makeNode(Query);
	RangeTblRef *reference = makeNode(RangeTblRef);

	reference->rtindex =
		addRangeTableEntryForRelation(parser, relation, AccessShareLock, NULL, with_children, true)
			->p_rtindex;
	table_close(relation, NoLock);
	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->jointree = makeFromExpr(list_make1(reference), NULL);
	bk_take_range_table(query, parser);
	return query;
}

TargetEntry *
bk_add_output(Query *query, Expr *value)
{
	TargetEntry *output =
		makeTargetEntry(value, (AttrNumber) (list_length(query->targetList) + 1), NULL, false);

	query->targetList = lappend(query->targetList, output);
	return output;
}

static QueryEnvironment *
environment_with(const BkStandIn *stand_in)
{
	QueryEnvironment *environment = create_queryEnv();
	EphemeralNamedRelation relation = palloc(sizeof(EphemeralNamedRelationData));

	*relation = (EphemeralNamedRelationData){
		{STAND_IN_NAME, InvalidOid, stand_in->layout, ENR_NAMED_TUPLESTORE, PLANNED_ROWS},
		stand_in->rows};
	register_ENR(environment, relation);
	return environment;
}

QueryDesc *
bk_start_plan(PlannedStmt *plan, Snapshot snapshot, const BkStandIn *stand_in)
{
	PushActiveSnapshot(snapshot);

	QueryDesc *running =
		CreateQueryDesc(plan, "", GetActiveSnapshot(), InvalidSnapshot, None_Receiver, NULL,
						stand_in != NULL ? environment_with(stand_in) : NULL, 0);

	ExecutorStart(running, EXEC_FLAG_SKIP_TRIGGERS);
	PopActiveSnapshot();
	return running;
}

QueryDesc *
bk_start_query(Query *query, Snapshot snapshot, const BkStandIn *stand_in)
{
	return bk_start_plan(planner(query, "", 0, NULL), snapshot, stand_in);
}

void
bk_run_query(QueryDesc *running, uint64 most, DestReceiver *receiver)
{
	running->dest = receiver;
	PushActiveSnapshot(running->snapshot);
	bk_executor_run(running, most);
	PopActiveSnapshot();
}

Tuplestorestate *
bk_query_rows(Query *query, Snapshot snapshot, const BkStandIn *stand_in)
{
	QueryDesc *running = bk_start_query(query, snapshot, stand_in);
	Tuplestorestate *rows = tuplestore_begin_heap(true, false, work_mem);
	DestReceiver *receiver = CreateDestReceiver(DestTuplestore);

	SetTuplestoreDestReceiverParams(receiver, rows, CurrentMemoryContext, false, NULL, NULL);
	bk_run_query(running, 0, receiver);
	bk_end_query(running);
	return rows;
}

struct BkRowReader
{
	DestReceiver base;
	QueryDesc *running;
	MemoryContext memory;
	HeapTupleHeader *rows;
	int count;
	bool has_ended; /* some plans would start again */
};

static bool
keep_row(TupleTableSlot *slot, DestReceiver *self)
{
	BkRowReader *reader = (BkRowReader *) self;
	MemoryContext caller = MemoryContextSwitchTo(reader->memory);

	slot_getallattrs(slot);
	reader->rows[reader->count++] =
		heap_form_tuple(reader->running->tupDesc, slot->tts_values, slot->tts_isnull)->t_data;
	MemoryContextSwitchTo(caller);
	return true;
}

BkRowReader *
bk_row_reader(QueryDesc *running)
{
	BkRowReader *reader = palloc(sizeof(BkRowReader));

	*reader = (BkRowReader){*None_Receiver, running,
							.memory = AllocSetContextCreate(CurrentMemoryContext, "bitkit rows",
															ALLOCSET_DEFAULT_SIZES)};
	reader->base.receiveSlot = keep_row;
	return reader;
}

int
bk_read_rows(BkRowReader *reader, int most, HeapTupleHeader **rows)
{
	MemoryContextReset(reader->memory);
	*rows = reader->rows = MemoryContextAlloc(reader->memory, most * sizeof(HeapTupleHeader));
	reader->count = 0;
	if (!reader->has_ended)
		bk_run_query(reader->running, most, &reader->base);
	reader->has_ended = reader->count < most;
	return reader->count;
}

MemoryContext
bk_row_memory(const BkRowReader *reader)
{
	return reader->memory;
}

void
bk_end_query(QueryDesc *running)
{
	ExecutorFinish(running);
	ExecutorEnd(running);
	FreeQueryDesc(running);
}
