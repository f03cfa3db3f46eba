/* What a filter table does about the rows and the leaves of its sources, and how it is verified. */
#include "prelude.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/trigger.h"
#include "replication/logicalworker.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "common/sort.h"
#include "filter_table/deferred.h"
#include "filter_table/kind.h"
#include "filter_table/reader.h"
#include "filter_table/records.h"
#include "follow/links.h"
#include "server/catalog.h"
#include "server/own.h"
#include "server/sql.h"
#include "server/version.h"

#define VERIFIED_AT_ONCE 262144

const BkTriggerSet bk_filter_guards = {
	"bloom_table_guard",
	(const BkTriggerSpec[]){{"bitkit_tampering", "BEFORE UPDATE OR DELETE", "FOR EACH ROW", NULL},
							{0}}};

static const char *
read_links(BkFilter *filter)
{
	BkFollower *follower = &filter->follower;
	ListCell *item;

	foreach (item, follower->links)
	{
		const BkLink *link = lfirst(item);
		BkKeySource source = {0};

		if (link->column > 0 && get_attname(link->source, link->column, true) != NULL &&
			get_attgenerated(link->source, link->column) != 'v')
			source = bk_key_source(link->source, link->column);
		if (source.key_type == BK_KEY_NONE)
			return "One of its links names no column that can supply keys.";
		filter->key_sources =
			lappend(filter->key_sources, memcpy(palloc(sizeof(source)), &source, sizeof(source)));
		follower->sources = list_append_unique_oid(follower->sources, link->source);
	}
	foreach (item, bk_triggers_using(RelationRelationId, follower->relation))
		if (bk_trigger_form(lfirst(item))->tgfoid == bk_own_function_named(BK_OLD_LINK_FUNCTION))
			return !bk_is_up_to_date() ? BK_AWAITS_UPDATE
									   : psprintf("Trigger \"%s\" is from an older version. Drop "
												  "it, and attach the filter again.",
												  NameStr(bk_trigger_form(lfirst(item))->tgname));
	return follower->links != NIL
			   ? bk_check_triggers(follower->relation, &bk_filter_guards, &follower->stamp)
			   : NULL;
}

static BkFollower *
load(Oid id)
{
	BkFilter *filter = palloc(sizeof(BkFilter));
	BkFilterTable table;

	if (!bk_filter_table_try_open(&table, id, AccessShareLock))
		return NULL;
	*filter = (BkFilter){.follower = {.kind = &bk_filter_kind,
									  .relation = id,
									  .holder = id,
									  .record_table = table.index != NULL ? id : InvalidOid,
									  .owner = table.relation->rd_rel->relowner,
									  .reads_children = true,
									  .allows_unlogged = true,
									  .links = bk_links_on(id)}};
	bk_filter_table_close(&table);
	filter->follower.fault = read_links(filter);
	return &filter->follower;
}

static Oid
of_holder(Oid holder)
{
	return holder;
}

BkFilter *
bk_filter(Oid id)
{
	BkFilter *filter = (BkFilter *) bk_follower(id, &bk_filter_kind);
	BkFilterTable table;

	if (filter == NULL)
		bk_filter_table_open(&table, id, AccessShareLock, ACL_NO_RIGHTS);
	return filter;
}

typedef struct Intake
{
	Oid filter;
	List *sources;
} Intake;

/* A key does no harm, so it is taken even while the filter is in doubt. */
static void *
open_intake(BkFollower *follower, Relation table)
{
	Intake *intake = palloc(sizeof(Intake));

	*intake = (Intake){follower->relation, bk_sources_in_leaf(((BkFilter *) follower)->key_sources,
															  RelationGetRelid(table))};
	return intake;
}

static void
take(void *state, const BkBatch *old_rows, const BkBatch *new_rows)
{
	const Intake *intake = state;
	uint64 hashes[BK_BATCH_ROWS];
	ListCell *item;

	foreach (item, new_rows != NULL ? intake->sources : NIL)
		bk_deferred_add(intake->filter, ((BkKeySource *) lfirst(item))->key_type, false, hashes,
						bk_hash_rows(lfirst(item), new_rows, old_rows, hashes));
}

static void
close_intake(pg_attribute_unused() void *state)
{
}

static bool
defer_keys(const uint64 *hashes, int count, void *argument)
{
	const BkFilter *filter = argument;

	bk_deferred_add(filter->follower.relation,
					((BkKeySource *) linitial(filter->key_sources))->key_type, false, hashes,
					count);
	return true;
}

static void
leaf_added(BkFollower *follower, Oid leaf)
{
	Snapshot latest = RegisterSnapshot(GetLatestSnapshot());

	bk_scan_keys(((BkFilter *) follower)->key_sources, list_make1_oid(leaf), latest, defer_keys,
				 follower);
	UnregisterSnapshot(latest);
}

static BkProblem
mend(BkFollower *follower, const List *leaves, pg_attribute_unused() const List *records,
	 Snapshot snapshot)
{
	bk_scan_keys(((BkFilter *) follower)->key_sources, leaves, snapshot, defer_keys, follower);
	return (BkProblem){0};
}

typedef struct Verification
{
	BkFilter *filter;
	BkTableReader reader;
	uint64 *hashes;
	bool *found;
	Size count;
} Verification;

static bool
has_all(Verification *work)
{
	Size count = bk_sort_unique_uint64(work->hashes, work->count);

	work->count = 0;
	memset(work->found, false, count);
	bk_probe_unwritten(work->filter, work->hashes, count, work->found);
	bk_reader_probe(&work->reader, work->hashes, count, work->found);
	if (work->reader.doubt == NULL && memchr(work->found, false, count) != NULL)
		work->reader.doubt = "A table that it follows has keys that it lacks.";
	return work->reader.doubt == NULL;
}

static bool
check_keys(const uint64 *hashes, int count, void *argument)
{
	Verification *work = argument;

	memcpy(work->hashes + work->count, hashes, count * sizeof(uint64));
	work->count += count;
	return work->count + MaxHeapTuplesPerPage <= VERIFIED_AT_ONCE || has_all(work);
}

static BkProblem
verify(BkFollower *follower, const List *leaves, pg_attribute_unused() const List *records,
	   Snapshot snapshot)
{
	Verification work = {(BkFilter *) follower, .hashes = palloc(VERIFIED_AT_ONCE * sizeof(uint64)),
						 .found = palloc(VERIFIED_AT_ONCE)};
	BkFilterTable table;

	bk_filter_table_open(&table, follower->relation, AccessShareLock, ACL_NO_RIGHTS);
	bk_reader_begin(&work.reader, &table, snapshot);
	if (work.reader.doubt == NULL)
		bk_scan_keys(work.filter->key_sources, leaves, snapshot, check_keys, &work);
	if (work.reader.doubt == NULL)
		has_all(&work);
	bk_reader_end(&work.reader);
	bk_filter_table_close(&table);
	pfree(work.hashes);
	pfree(work.found);
	return (BkProblem){.text = work.reader.doubt};
}

const char *
bk_source_name(Oid table, AttrNumber column)
{
	return psprintf("%s.%s", bk_relation_sql(table),
					quote_identifier(get_attname(table, column, false)));
}

Oid
bk_table_of_record(const BkRecord *source, const char **column)
{
	List *names;

	if (!SplitIdentifierString(pstrdup(source->detail), '.', &names) || list_length(names) != 3)
		return InvalidOid;
	*column = lthird(names);
	return get_relname_relid(lsecond(names), get_namespace_oid(linitial(names), true));
}

static const char *
source_fault(const BkFollower *follower, const BkRecord *source)
{
	const char *column;
	Oid named = bk_table_of_record(source, &column);
	bool has_link = false;
	ListCell *item;

	foreach (item, follower->links)
		has_link |= ((BkLink *) lfirst(item))->number == source->label;
	if (!has_link)
		return psprintf("It was attached to %s, which has been dropped or has lost its link.",
						source->detail);
	if (OidIsValid(named) && get_rel_relkind(named) != RELKIND_VIEW &&
		!list_member_oid(follower->sources, named))
		return psprintf("It was attached to %s, and another table has that name now.",
						source->detail);
	return NULL;
}

/* A subscriber's copy has the records of its publisher's links. */
static BkProblem
check_records(const BkFollower *follower, const List *records)
{
	const char *fault = NULL;
	ListCell *item;

	foreach (item, records)
		if (fault == NULL && ((BkRecord *) lfirst(item))->kind == BK_RECORD_SOURCE)
			fault = source_fault(follower, lfirst(item));
	return (BkProblem){.text =
						   fault != NULL && !bk_is_subscribed(follower->relation) ? fault : NULL};
}

/* A filter that comes without records cannot say which of its keys are from no source. */
static void
adopt(BkFollower *follower, const List *records)
{
	ListCell *item;

	if (records != NIL)
		return;
	bk_note_own_keys(follower);
	foreach (item, follower->links)
		bk_add_record(follower,
					  (BkRecord){BK_RECORD_SOURCE, .label = ((BkLink *) lfirst(item))->number,
								 .detail = bk_source_name(((BkLink *) lfirst(item))->source,
														  ((BkLink *) lfirst(item))->column)});
}

const BkFollowerKind bk_filter_kind = {
	.name = "filter",
	.noun = "filter table",
	.refusal = ERRCODE_WRONG_OBJECT_TYPE,
	.consequence =
		"Mend it with bloom_table_rebuild(). Until then it answers \"maybe\" for every key.",
	.of_holder = of_holder,
	.load = load,
	.read_records = bk_read_filter_records,
	.add_record = bk_add_filter_record,
	.open_intake = open_intake,
	.take = take,
	.close_intake = close_intake,
	.verify = verify,
	.mend = mend,
	.check_records = check_records,
	.leaf_added = leaf_added,
	.adopt = adopt,
};

/* bitkit's own writes fire no trigger, and a subscription brings those of a publisher. */
BK_FUNCTION(bk_bloom_table_guard)
{
	const TriggerData *event = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(event->tg_event))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("bloom_table_guard() serves only the triggers that bitkit makes"));

	BkFollower *follower = IsLogicalWorker()
							   ? NULL
							   : bk_follower(RelationGetRelid(event->tg_relation), &bk_filter_kind);

	if (follower != NULL)
	{
		if (DatumGetInt32(slot_getattr(event->tg_trigslot, BK_COLUMN_PART, &(bool){false})) ==
			BK_TROUBLE_PART)
			return PointerGetDatum(NULL);
		bk_set_aside(follower,
					 (BkProblem){"Its rows were changed by hand.",
								 .is_loss = bk_find_record(bk_latest_records(follower),
														   BK_RECORD_OWN_KEYS, 0) != NULL ||
											bk_find_record(bk_latest_records(follower),
														   BK_RECORD_LOSS, 0) != NULL});
	}
	return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(event->tg_event) ? event->tg_newtuple
																	: event->tg_trigtuple);
}
