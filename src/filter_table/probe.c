/*
 * Choosing the rows that a probe reads.
 *
 * READ COMMITTED can show a statement a row that is newer than its snapshot, so it probes the
 * latest rows. Those have every key that older ones had, unless a rebuild came between. The other
 * levels probe their snapshot, which has the key of every row that they see, unless a partition
 * came between.
 */
#include "prelude.h"

#include "access/xact.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "bloom/filter.h"
#include "common/value.h"
#include "filter_table/deferred.h"
#include "filter_table/header.h"
#include "filter_table/probe.h"
#include "follow/records.h"
#include "server/invalidation.h"

typedef struct Access
{
	BkFilterTable table;
	BkFilter *filter;
	SnapshotData own;  /* the caller's, and all that this transaction has written since */
	Snapshot latest;   /* taken when it is first needed */
	bool is_behind;    /* the caller's snapshot does not see all of the filter's records */
	const char *doubt; /* about the filter as it is now */
} Access;

/* A catalog snapshot is the one kind that can be taken anew during a parallel query. */
static Snapshot
latest_snapshot(Access *access)
{
	if (access->latest == NULL)
		access->latest = RegisterSnapshot(GetCatalogSnapshot(access->filter->follower.relation));
	return access->latest;
}

/* Every change to the records is announced. One that sets the filter aside is also read by each
 * probe. */
static void
check_filter(Access *access)
{
	BkFilter *filter = access->filter;
	uint64 changes_before = bk_catalog_changes;
	const BkVerdict *verdict = bk_prove(&filter->follower, latest_snapshot(access), BK_MAY_VERIFY);
	MemoryContext caller = MemoryContextSwitchTo(filter->follower.memory);
	ListCell *item;

	filter->doubt = verdict->problem.text;
	list_free(filter->recent_authors);
	filter->recent_authors = NIL;
	foreach (item, verdict->records)
		if (((BkRecord *) lfirst(item))->kind != BK_RECORD_OWN_KEYS &&
			TransactionIdFollowsOrEquals(((BkRecord *) lfirst(item))->author, TransactionXmin))
			filter->recent_authors =
				list_append_unique_oid(filter->recent_authors, ((BkRecord *) lfirst(item))->author);
	MemoryContextSwitchTo(caller);
	filter->checked_at = filter->doubt == NULL ? changes_before + 1 : 0;
}

static void
begin_access(Access *access, Oid id)
{
	ListCell *item;

	*access = (Access){.own = *GetActiveSnapshot()};
	access->own.curcid = GetCurrentCommandId(false);
	bk_filter_table_open(&access->table, id, AccessShareLock, ACL_SELECT);
	/* Taking a lock does this too, but the transaction may have held its locks for long. */
	AcceptInvalidationMessages();
	access->filter = bk_filter(id);
	if (access->filter->checked_at != bk_catalog_changes + 1)
		check_filter(access);
	access->doubt = access->filter->doubt;
	foreach (item, access->filter->recent_authors)
		access->is_behind |= bk_is_hidden_from(&access->own, lfirst_oid(item));
}

static void
end_access(Access *access)
{
	UnregisterSnapshot(access->latest);
	bk_filter_table_close(&access->table);
}

static bool
reads_latest(const Access *access)
{
	return !IsolationUsesXactSnapshot() || access->is_behind ||
		   bk_has_written(access->filter->follower.relation);
}

/* The latest rows answer for a leaf that is new, as long as they have lost nothing. */
static const char *
doubt_of_old_snapshot(Access *access, bool was_rebuilt)
{
	BkFollower *follower = &access->filter->follower;
	const List *records = follower->kind->read_records(follower, &access->own);
	List *unproved;
	const char *doubt = bk_examine(follower, records, bk_followed_leaves(follower), &unproved).text;
	ListCell *item;

	foreach (item, unproved)
		if (doubt == NULL &&
			(was_rebuilt || bk_find_record(records, BK_RECORD_LEAF, lfirst_oid(item)) != NULL))
			doubt = "The snapshot is older than a change to a table that it follows.";
	return doubt;
}

typedef struct Keys
{
	BkKeyType type;
	const uint64 *hashes;
	Size count;
	bool *found;
} Keys;

static const char *
probe_under(Access *access, Snapshot snapshot, const Keys *keys, TransactionId *header_author)
{
	BkTableReader reader;

	bk_reader_begin(&reader, &access->table, snapshot);
	if (reader.has_shape)
		bk_bloom_check_key(access->table.shape.key_type, keys->type, BK_BLOOM_PROBE);
	if (reader.doubt == NULL)
		bk_reader_probe(&reader, keys->hashes, keys->count, keys->found);
	bk_reader_end(&reader);
	*header_author = reader.header_author;
	return reader.doubt;
}

void
bk_refuse_in_doubt(Oid id, const char *action, const char *doubt)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot %s filter table \"%s\", which may lack keys", action, get_rel_name(id)),
			errdetail("%s", doubt), errhint("%s", bk_filter_kind.consequence));
}

static void
warn_once(Oid id, const char *doubt)
{
	static List *warned;
	bool is_new = !list_member_oid(warned, id);
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	warned = doubt != NULL ? list_append_unique_oid(warned, id) : list_delete_oid(warned, id);
	MemoryContextSwitchTo(caller);
	if (doubt != NULL && is_new)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("filter table \"%s\" may lack keys, and answers \"maybe\" for all",
					   get_rel_name(id)),
				errdetail("%s", doubt), errhint("Mend it with bloom_table_rebuild()."));
}

void
bk_filter_probe(Oid id, BkKeyType key_type, const uint64 *hashes, Size count, bool *found,
				bool is_for_add)
{
	Keys keys = {key_type, hashes, count, memset(found, false, count)};
	TransactionId header_author = InvalidTransactionId;
	const char *doubt = NULL, *old_doubt = NULL;
	Access access;

	begin_access(&access, id);
	bk_probe_unwritten(access.filter, hashes, count, found);
	if (reads_latest(&access) || access.doubt != NULL)
		doubt = probe_under(&access, latest_snapshot(&access), &keys, &header_author);
	if (access.doubt != NULL)
		doubt = access.doubt;

	bool was_rebuilt = bk_is_hidden_from(&access.own, header_author);

	if (doubt == NULL && access.is_behind)
		old_doubt = doubt_of_old_snapshot(&access, was_rebuilt);
	if (doubt == NULL && old_doubt == NULL && (IsolationUsesXactSnapshot() || was_rebuilt))
		old_doubt = probe_under(&access, &access.own, &keys, &header_author);
	if (old_doubt != NULL && !reads_latest(&access))
		doubt = probe_under(&access, latest_snapshot(&access), &keys, &header_author);
	end_access(&access);
	if (is_for_add && doubt != NULL)
		bk_refuse_in_doubt(id, "add to", doubt);
	if (is_for_add && old_doubt != NULL && IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("filter table \"%s\" is newer than this transaction's snapshot",
					   get_rel_name(id)),
				errhint("Retry the transaction."));
	if (!is_for_add && (doubt != NULL || old_doubt != NULL))
		memset(found, true, count);
	warn_once(id, doubt);
}

BkSurvey
bk_filter_survey(Oid id, bool wants_value)
{
	BkTableReader reader;
	Access access;
	Size count;

	begin_access(&access, id);
	bk_reader_begin(&reader, &access.table,
					reads_latest(&access) ? latest_snapshot(&access) : &access.own);

	BkSurvey survey = {access.table.shape, .has_shape = reader.has_shape};
	const uint64 *unwritten = bk_list_unwritten(access.filter, &count);

	if (wants_value && access.doubt == NULL && reader.doubt == NULL)
	{
		bk_check_size("bloom", (double) bk_bloom_value_bytes(&survey.shape),
					  "Probe this filter where it is, with bloom_table_contains().", NULL);
		survey.value = bk_bloom_make(&survey.shape, NULL);
	}
	if (reader.has_shape)
		survey.census = bk_reader_census(
			&reader, unwritten, count, survey.value != NULL ? bk_bloom_cells(survey.value) : NULL);
	survey.doubt = access.doubt != NULL && reader.has_shape ? pstrdup(access.doubt) : reader.doubt;
	bk_reader_end(&reader);
	end_access(&access);
	return survey;
}
