/* Finding a rollup in the catalogs, and what each backend remembers of it. See README.md. */
#ifndef BITKIT_MAINTAIN_ROLLUP_ROLLUP_H
#define BITKIT_MAINTAIN_ROLLUP_ROLLUP_H

#include "maintain/rollup/query.h"

#define BK_ROLLUP_VERSION 1

/* It stays in memory until the transaction ends, even after the catalogs have changed. */
typedef struct BkRollup
{
	Oid view; /* by which the rollup is known */
	Oid query_view;
	Oid parts;
	Oid marks;
	Oid source;
	Oid owner;
	BkOnDelete mode;
	bool has_partitions; /* the source is partitioned */
	bool reads_children; /* the query does not say ONLY */
	MemoryContext memory;
	bool is_current;

	/* These are made when they are first needed. */
	const BkRollupQuery *query;
	struct BkInputPlan *batch_plan;
	struct BkInputPlan *merge_plan;
	List *tables;  /* the source's tree, when it was last looked at */
	bool is_sound; /* all triggers were in order then */

	int64 writes_until_compaction;
} BkRollup;

/* Raises 42809 if the view is not a rollup. */
extern BkRollup *bk_rollup(Oid view);

/* NULL instead. */
extern BkRollup *bk_rollup_if_any(Oid view);

/* The rollup that a table holds the parts of, or NULL. */
extern BkRollup *bk_rollup_of_parts(Oid parts);

/* The same, but only if this backend has met that rollup. */
extern BkRollup *bk_known_rollup_of_parts(Oid parts);

/* The rollups that are made of a relation, or whose query uses it or a function. */
extern List *bk_rollups_using(Oid catalog, Oid object);

extern List *bk_all_rollups(void);

/* Call it as the rollup's owner. */
extern const BkRollupQuery *bk_query_of(BkRollup *rollup);

/* The source and, unless the query says ONLY, all tables under it. Does not lock them. */
extern const List *bk_tables_of(BkRollup *rollup);

/* Counts invalidations, so that a caller can tell whether the catalogs changed while it read. */
extern uint64 bk_catalog_changes;

/* The view, and the three relations behind it. */
static inline List *
bk_rollup_relations(const BkRollup *rollup)
{
	return list_make4_oid(rollup->view, rollup->query_view, rollup->parts, rollup->marks);
}

/* Parts are kept apart by partition only where a partition's rows can be taken away. */
static inline Oid
bk_partition_of(const BkRollup *rollup, Oid table)
{
	return rollup->has_partitions && rollup->mode == BK_SUBTRACT ? table : InvalidOid;
}

static inline const char *
bk_mode_name(BkOnDelete mode)
{
	return mode == BK_KEEP ? "keep" : "subtract";
}

#endif
