/*
 * Turning a writer's changed rows into parts.
 *
 * Whatever may fail runs in a subtransaction, and sets the rollup aside if it does. A
 * subtransaction that writes takes a transaction ID, and many of those slow the whole server. So
 * the query is computed in one that writes nothing, and the parts are written outside it.
 */
#include "prelude.h"

#include "access/htup_details.h"
#include "replication/logicalworker.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "compat/timescale.h"
#include "follow/chunks.h"
#include "follow/leaves.h"
#include "follow/proof.h"
#include "follow/records.h"
#include "rollup/store/compact.h"
#include "rollup/store/facts.h"
#include "rollup/store/intake.h"

typedef struct Intake
{
	BkRollup *rollup;
	int64 label;
	const AttrNumber *renumbering;
	BkFacts *facts;
	BkSummary summary;
	const char *problem;

	BkBatch rows[2]; /* new and old, while they are taken */
	bool has_bad_id;
	BkParts parts;
	uint32 groups_written;
} Intake;

/* Standbys cannot record a proof, so a primary that is only written to must come to it too. */
static void
ask_for_proof(BkRollup *rollup, Oid leaf)
{
	List *unproved;

	rollup->has_asked_for_proof = true;
	if (bk_examine(&rollup->follower, bk_latest_records(&rollup->follower), list_make1_oid(leaf),
				   &unproved)
				.text == NULL &&
		(unproved != NIL || bk_has_old_chunks(&rollup->follower)))
		bk_request_prover(&rollup->follower);
}

static const char *
changed_functions(BkFollower *follower)
{
	const BkRecord *record = bk_functions_record(follower, bk_latest_records(follower));

	return record != NULL && record->stamp != follower->functions
			   ? "A function that it calls has changed."
			   : NULL;
}

void *
bk_open_rollup_intake(BkFollower *follower, Relation table)
{
	BkRollup *rollup = (BkRollup *) follower;
	Oid leaf = RelationGetRelid(table);
	const char *problem = follower->fault != NULL ? follower->fault : changed_functions(follower);

	if (leaf != rollup->source && !follower->reads_children)
		return NULL;
	if (problem != NULL)
	{
		bk_set_aside(follower, (BkProblem){.text = problem});
		return NULL;
	}
	if (!rollup->has_asked_for_proof)
		ask_for_proof(rollup, leaf);

	Intake *intake = palloc(sizeof(Intake));

	*intake = (Intake){rollup, bk_leaf_label(bk_latest_records(follower), leaf),
					   bk_renumbering_for(rollup, leaf), .facts = bk_facts_create(rollup)};

	/* The table is truncated after its rows have been copied, and they then stay as history. */
	if (rollup->mode == BK_KEEPS_DELETED && leaf != rollup->source &&
		bk_is_migrating(rollup->source))
		intake->summary = BK_SUMMARY_CHECKSUM;
	return intake;
}

static void
compute_facts(void *argument)
{
	Intake *intake = argument;
	BkProgram *program = bk_take_program(intake->rollup);

	for (int i = 0; i < 2; i++)
		if (intake->rows[i].count > 0)
			intake->has_bad_id |=
				!bk_facts_add(intake->facts, program, &intake->rows[i], 1 - 2 * i);
	bk_give_back_program(intake->rollup, program);
}

static void
compute_facts_as_owner(void *argument)
{
	BkRoleSwitch role = bk_enter_rollup(((Intake *) argument)->rollup);

	compute_facts(argument);
	bk_leave_role(role);
}

/* Returns the number of a column that has changed in one of the rows that are left, or 0. */
static AttrNumber
drop_unchanged_rows(Intake *intake)
{
	int count = intake->rows[0].count;
	Datum *has_changed = palloc0(count * sizeof(Datum));
	AttrNumber changed = InvalidAttrNumber;
	ListCell *item;

	foreach (item, intake->rollup->query->columns)
	{
		AttrNumber number = (AttrNumber) lfirst_int(item);
		BkVector new = bk_batch_column(&intake->rows[0], number);
		BkVector old = bk_batch_column(&intake->rows[1], number);
		int16 length;
		bool by_value;

		get_typlenbyval(get_atttype(intake->rollup->source, number), &length, &by_value);
		for (int i = 0; i < count; i++)
			if (bk_vector_is_null(new, i) != bk_vector_is_null(old, i) ||
				(!bk_vector_is_null(new, i) &&
				 !datumIsEqual(new.values[i], old.values[i], by_value, length) &&
				 !datum_image_eq(new.values[i], old.values[i], by_value, length)))
			{
				has_changed[i] = true;
				changed = number;
			}
	}
	for (int i = 0; i < 2; i++)
	{
		HeapTupleHeader *kept = palloc(count * sizeof(HeapTupleHeader));

		intake->rows[i].count = bk_batch_select(&intake->rows[i], has_changed, kept);
		intake->rows[i].tuples = kept;
	}
	return changed;
}

static bool
has_moved_row(const BkBatch *rows)
{
	for (int i = 0; i < rows->count; i++)
		if (HeapTupleHeaderIndicatesMovedPartitions(rows->tuples[i]))
			return true;
	return false;
}

/* `column` is 0 for a row that goes to another partition. */
static void
refuse_update(Intake *intake, AttrNumber column)
{
	const BkRollup *rollup = intake->rollup;

	if (IsLogicalWorker())
		intake->problem = "A replicated UPDATE changed a row that it had counted.";
	else if (column == InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot move a row of rollup \"%s\" to another partition",
					   get_rel_name(rollup->view)),
				errdetail("With on_delete => 'keep', the row would be counted twice."));
	else
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot change column \"%s\", which rollup \"%s\" reads",
				   get_attname(rollup->source, column, false), get_rel_name(rollup->view)),
			errdetail("With on_delete => 'keep', the old value cannot be taken out of the rollup."),
			errhint("Insert a new row instead, or use on_drop => 'keep', which follows updates."));
}

void
bk_take_rollup_rows(void *state, const BkBatch *old_rows, const BkBatch *new_rows)
{
	Intake *intake = state;
	BkRollup *rollup = intake->rollup;
	AttrNumber changed = InvalidAttrNumber;

	intake->rows[0] = new_rows != NULL ? *new_rows : (BkBatch){0};
	intake->rows[1] = old_rows != NULL ? *old_rows : (BkBatch){0};
	intake->rows[0].renumbering = intake->rows[1].renumbering = intake->renumbering;
	if (old_rows != NULL && new_rows != NULL &&
		(changed = drop_unchanged_rows(intake)) == InvalidAttrNumber)
		return;
	if (rollup->mode == BK_KEEPS_DELETED &&
		(changed != InvalidAttrNumber || has_moved_row(&intake->rows[1])))
		refuse_update(intake, changed);
	if (intake->problem != NULL)
		return;
	if (bk_program_may_fail(rollup))
		intake->problem = bk_try_for_writer(rollup, compute_facts_as_owner, intake);
	else
		compute_facts(intake);
	if (intake->problem == NULL && intake->has_bad_id)
		intake->problem = bk_try_for_writer(rollup, bk_refuse_bad_id, intake->facts);
}

static void
write_part(BkPart part, void *argument)
{
	Intake *intake = argument;

	bk_set_part_number(intake->parts.query, part, BK_PART_LEAF, intake->label);
	bk_parts_insert(&intake->parts, part);
	bk_compact_after_write(&intake->parts, part, intake->groups_written++);
}

static void
write_parts(void *argument)
{
	Intake *intake = argument;
	Oid user;
	int context;

	/* No function of the user's runs here, but the owner's right to call the aggregates is checked.
	 */
	GetUserIdAndSecContext(&user, &context);
	SetUserIdAndSecContext(intake->rollup->follower.owner,
						   context | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	bk_parts_open(&intake->parts, intake->rollup, RowExclusiveLock);
	bk_facts_summarize(intake->facts, intake->summary, write_part, intake);
	bk_parts_close(&intake->parts);
	SetUserIdAndSecContext(user, context);
}

static void
name_rollup(void *view)
{
	errcontext("updating rollup \"%s\"", (const char *) view);
}

void
bk_close_rollup_intake(void *state)
{
	Intake *intake = state;
	BkRollup *rollup = intake->rollup;

	if (intake->problem == NULL)
		intake->problem = bk_facts_number(intake->facts, BK_NUMBERS_FOR_WRITER);

	/* A function or an index may have been replaced while the rows were taken. */
	BkRollup *latest = rollup->follower.is_current ? rollup : bk_rollup_if_any(rollup->view);

	if (latest == NULL)
		return;
	if (intake->problem == NULL && latest->follower.functions != rollup->follower.functions)
		intake->problem = "A function that it calls has changed.";
	if (intake->problem == NULL && (intake->problem = latest->follower.fault) == NULL &&
		bk_facts_group_count(intake->facts) > 0)
	{
		rollup->indexes = latest->indexes;
		if (bk_facts_have_long_keys(intake->facts) ||
			(rollup->mode == BK_KEEPS_DELETED && IsLogicalWorker()))
			intake->problem = bk_try_for_writer(rollup, write_parts, intake);
		else if (rollup->mode == BK_KEEPS_DELETED)
		{
			ErrorContextCallback context = {error_context_stack, name_rollup,
											get_rel_name(rollup->view)};

			error_context_stack = &context;
			write_parts(intake);
			error_context_stack = context.previous;
		}
		else
			write_parts(intake);
	}
	if (intake->problem != NULL)
		bk_set_aside(&latest->follower, (BkProblem){.text = intake->problem});
	else
		bk_facts_release_numbers(intake->facts);
}
