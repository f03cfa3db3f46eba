/* Filling and verifying leaves. */
#include "prelude.h"

#include "access/relation.h"
#include "access/xact.h"
#include "commands/progress.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat/timescale.h"
#include "dictionary/functions.h"
#include "follow/proof.h"
#include "follow/records.h"
#include "follow/rows.h"
#include "rollup/store/compact.h"
#include "rollup/store/fill.h"
#include "rollup/store/sweep.h"
#include "scan/read/heap.h"

/* Summing facts up takes about as much memory again as they do. */
#define SHARE_OF_MEMORY 3

/* A smaller table gets no notices. */
#define PAGES_WORTH_NOTICES 10000

typedef struct Reading
{
	BkParts *parts;
	BkFacts *facts;
	BkProgram *program;
	MemoryContext scratch;
	BkSummary summary;
	bool writes;

	const AttrNumber *renumbering;
	int64 label;
	uint64 checksum;
	int flushes;

	int64 pages; /* 0 if it reports no progress */
	int64 pages_before;
	int tenths;
} Reading;

/* Keys are hashed only here, so their bytes may change in a dump. */
static uint64
weighted_checksum(const BkRollupQuery *query, BkPart part)
{
	uint64 weight = 0;

	for (int i = 0; i < query->key_count; i++)
	{
		Form_pg_attribute column = TupleDescAttr(query->part_layout, i);
		Datum word = part.nulls[i]      ? 0
					 : column->attbyval ? bk_sign_extend(part.values[i], column->attlen)
										: bk_hash_image(part.values[i], column->attlen);

		weight = bk_hash_image(PointerGetDatum(((uint64[]){weight, word, part.nulls[i]})),
							   3 * sizeof(uint64));
	}
	return (weight | 1) * (uint64) bk_part_number(query, part, BK_PART_CHECKSUM);
}

static void
take_part(BkPart part, void *argument)
{
	Reading *reading = argument;

	bk_set_part_number(reading->parts->query, part, BK_PART_LEAF, reading->label);
	if (reading->writes)
		bk_parts_insert(reading->parts, part);
	else
		reading->checksum += weighted_checksum(reading->parts->query, part);
}

static void
flush(Reading *reading)
{
	bk_facts_number(reading->facts, reading->writes ? BK_NUMBERS_ASSIGNED : BK_NUMBERS_AS_SEEN);
	bk_facts_summarize(reading->facts, reading->summary, take_part, reading);
	bk_facts_reset(reading->facts);
	reading->flushes++;
}

static void
report_progress(Reading *reading, int64 done)
{
	const BkRollup *rollup = reading->parts->rollup;
	int tenths = (int) Min(10 * done / reading->pages, 10);

	pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, done);
	if (tenths > reading->tenths && reading->pages > PAGES_WORTH_NOTICES)
		ereport(NOTICE, errmsg("rollup \"%s\": read %d%% of \"%s\"", get_rel_name(rollup->view),
							   10 * tenths, get_rel_name(rollup->source)));
	reading->tenths = tenths;
}

static bool
take_page(const BkBatch *page_rows, BlockNumber page,
		  pg_attribute_unused() const OffsetNumber *places, void *argument)
{
	Reading *reading = argument;
	MemoryContext caller = MemoryContextSwitchTo(reading->scratch);
	BkBatch rows = *page_rows;

	rows.renumbering = reading->renumbering;
	if (!bk_facts_add(reading->facts, reading->program, &rows, 1))
		bk_refuse_bad_id(reading->facts);
	if (bk_facts_memory(reading->facts) > (Size) maintenance_work_mem * 1024 / SHARE_OF_MEMORY)
		flush(reading);
	if (reading->pages > 0)
		report_progress(reading, reading->pages_before + page + 1);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(reading->scratch);
	return true;
}

static bool
count_page(const BkBatch *rows, BlockNumber page, const OffsetNumber *places, void *argument)
{
	for (int i = 0; i < rows->count; i++)
		*(uint64 *) argument +=
			bk_hash_image(PointerGetDatum(((uint32[]){page, places[i]})), sizeof(uint64));
	return true;
}

/* Whether the transaction's snapshot sees other rows of the table than the active one does. */
static bool
is_behind(Relation table)
{
	uint64 seen[2] = {0};

	if (!IsolationUsesXactSnapshot() || GetTransactionSnapshot()->xmin == GetActiveSnapshot()->xmax)
		return false;
	if (OidIsValid(bk_compressed_table(RelationGetRelid(table))))
		return true;
	bk_visit_heap(table, GetTransactionSnapshot(), count_page, &seen[0]);
	bk_visit_heap(table, GetActiveSnapshot(), count_page, &seen[1]);
	return seen[0] != seen[1];
}

static List *
columns_read(const BkRollup *rollup, const AttrNumber *renumbering)
{
	List *columns = list_copy(rollup->query->columns);
	ListCell *item;

	foreach (item, renumbering != NULL ? columns : NIL)
		lfirst_int(item) = renumbering[lfirst_int(item)];
	return columns;
}

static void
read_leaf(Reading *reading, Oid leaf, int64 label)
{
	BkRollup *rollup = reading->parts->rollup;
	Relation table = try_relation_open(leaf, AccessShareLock);

	reading->label = label;
	reading->checksum = 0;
	reading->flushes = 0;
	if (table == NULL)
		return;

	BkRoleSwitch role = bk_enter_rollup(rollup);

	reading->renumbering = bk_renumbering_for(rollup, leaf);
	reading->program = bk_take_program(rollup);
	bk_visit_leaf(table, columns_read(rollup, reading->renumbering), GetActiveSnapshot(), take_page,
				  reading);
	flush(reading);
	bk_give_back_program(rollup, reading->program);
	bk_leave_role(role);
	if (reading->writes && is_behind(table))
		bk_outrun_snapshot(&rollup->follower);
	reading->pages_before += RelationGetNumberOfBlocks(table);
	relation_close(table, NoLock);
}

static Reading
begin_reading(BkParts *parts, BkSummary summary, bool writes)
{
	return (Reading){parts, bk_facts_create(parts->rollup),
					 .scratch = AllocSetContextCreate(CurrentMemoryContext, "bitkit rollup fill",
													  ALLOCSET_DEFAULT_SIZES),
					 .summary = summary, .writes = writes};
}

static int64
count_pages(const List *leaves)
{
	int64 pages = 0;
	ListCell *item;

	foreach (item, leaves)
	{
		Relation table = try_relation_open(lfirst_oid(item), AccessShareLock);

		if (table == NULL)
			continue;
		pages += RelationGetNumberOfBlocks(table);
		relation_close(table, NoLock);
	}
	return pages;
}

void
bk_fill(BkParts *parts, const List *leaves, const List *records, BkSummary summary,
		bool reports_progress)
{
	Reading reading = begin_reading(parts, summary, true);
	bool is_in_pieces = false;
	ListCell *item;

	if (reports_progress)
	{
		reading.pages = count_pages(leaves);
		pgstat_progress_start_command(PROGRESS_COMMAND_CREATE_INDEX, parts->rollup->source);
		pgstat_progress_update_param(PROGRESS_CREATEIDX_INDEX_OID, parts->rollup->view);
		pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, reading.pages);
	}
	foreach (item, leaves)
	{
		read_leaf(&reading, lfirst_oid(item), bk_leaf_label(records, lfirst_oid(item)));
		is_in_pieces |= reading.flushes > 1;
	}
	CommandCounterIncrement();
	if (is_in_pieces)
		bk_compact_fully(parts, list_length(leaves) == 1 ? reading.label : BK_ALL_LABELS);
	if (reports_progress)
		pgstat_progress_end_command();
}

static BkEdit
clear_leaves(const BkRollupQuery *query, BkPart part, pg_attribute_unused() ItemPointer row,
			 void *labels)
{
	if (!bk_has_label(*(BkLabels *) labels, bk_part_number(query, part, BK_PART_LEAF)))
		return BK_LEAVE;
	return query->mode == BK_KEEPS_DELETED ? bk_retire_part(query, part) : BK_DELETE;
}

void
bk_refill(BkParts *parts, const List *leaves, const List *records, BkSummary summary)
{
	BkLabels labels = bk_labels_of(leaves, records);

	if (leaves == NIL)
		return;
	bk_sweep_under(parts, GetActiveSnapshot(), clear_leaves, &labels);
	bk_fill(parts, leaves, records, summary, true);
}

typedef struct LeafSum
{
	int64 label;
	uint64 checksum;
} LeafSum;

static BkEdit
add_to_sums(const BkRollupQuery *query, BkPart part, pg_attribute_unused() ItemPointer row,
			void *sums)
{
	int64 label = bk_part_number(query, part, BK_PART_LEAF);
	bool is_known;
	LeafSum *sum = hash_search(sums, &label, HASH_ENTER, &is_known);

	sum->checksum = (is_known ? sum->checksum : 0) + weighted_checksum(query, part);
	return BK_LEAVE;
}

typedef struct Comparison
{
	BkParts *parts;
	const List *leaves;
	const List *records;
	BkComparison result;
} Comparison;

uint64
bk_counted_checksum(const BkComparison *comparison, int64 label)
{
	const LeafSum *sum = hash_search(comparison->sums, &label, HASH_FIND, NULL);

	return sum != NULL ? sum->checksum : 0;
}

/* A crash empties an unlogged leaf, which to a rollup that keeps deleted rows is no loss. */
static void
compare(void *argument)
{
	Comparison *work = argument;
	Reading reading = begin_reading(work->parts, BK_SUMMARY_CHECKSUM, false);
	HTAB *sums = hash_create("bitkit leaf checksums", 16,
							 &(HASHCTL){.keysize = sizeof(int64),
										.entrysize = sizeof(LeafSum),
										.hcxt = CurrentMemoryContext},
							 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	ListCell *item;

	bk_sweep_under(work->parts, GetActiveSnapshot(), add_to_sums, sums);
	work->result.sums = sums;
	foreach (item, work->leaves)
	{
		int64 label = bk_leaf_label(work->records, lfirst_oid(item));
		uint64 counted = bk_counted_checksum(&work->result, label);

		read_leaf(&reading, lfirst_oid(item), label);
		if (reading.checksum != counted && get_rel_name(lfirst_oid(item)) != NULL &&
			get_rel_persistence(lfirst_oid(item)) == RELPERSISTENCE_PERMANENT)
		{
			work->result.mismatched = lappend_oid(work->result.mismatched, lfirst_oid(item));
			work->result.gain += reading.checksum - counted;
		}
	}
}

BkComparison
bk_compare_leaves(BkParts *parts, const List *leaves, const List *records)
{
	Comparison work = {parts, leaves, .records = records};

	bk_without_numbering(compare, &work);
	return work.result;
}

List *
bk_mismatched_leaves(BkParts *parts, const List *leaves, const List *records)
{
	return bk_compare_leaves(parts, leaves, records).mismatched;
}

BkProblem
bk_mismatch_problem(Oid leaf)
{
	return (BkProblem){
		.text = psprintf("\"%s\" has other rows than it has counted.", get_rel_name(leaf))};
}

static BkEdit
notice_label(const BkRollupQuery *query, BkPart part, pg_attribute_unused() ItemPointer row,
			 void *sought)
{
	if (bk_part_number(query, part, BK_PART_LEAF) == *(int64 *) sought)
		*(int64 *) sought = BK_ALL_LABELS;
	return BK_LEAVE;
}

bool
bk_has_parts(BkParts *parts, int64 label)
{
	bk_sweep_under(parts, GetActiveSnapshot(), notice_label, &label);
	return label == BK_ALL_LABELS;
}

void
bk_add_anchor(BkParts *parts)
{
	BkPart anchor = bk_empty_part(parts->query);

	bk_set_part_number(parts->query, anchor, BK_PART_LEAF, BK_ANCHOR_LABEL);
	bk_set_part_number(parts->query, anchor, BK_PART_ROWS, 0);
	bk_set_part_number(parts->query, anchor, BK_PART_CHECKSUM, 0);
	bk_parts_insert(parts, anchor);
	CommandCounterIncrement();
}
