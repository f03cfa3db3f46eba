/*
 * Hearing of the commands that change a table's rows, or let them change, without firing its row
 * triggers. The extension's event triggers report them in any database that has a rollup or an
 * attached filter table, for every table there.
 */
#ifndef BITKIT_MAINTAIN_DDL_H
#define BITKIT_MAINTAIN_DDL_H

typedef enum BkDdlKind
{
	BK_DDL_PARTITION_ADDED,   /* created in `parent` or attached to it; it may have partitions */
	BK_DDL_PARTITION_REMOVED, /* detached from `parent`; `object` is not known */
	BK_DDL_TABLE_DROPPED,     /* one that had a trigger */
	BK_DDL_TRIGGERS_CHANGED,  /* one of the table's was enabled, disabled or dropped by name */
	BK_DDL_TRIGGERS_CASCADED, /* one of the table's went with an object that it depended on */
	BK_DDL_STORAGE_CHANGED,   /* the table was made unlogged */
	BK_DDL_COLUMN_RECOMPUTED, /* a generated `column` was given another expression */
	BK_DDL_OWNER_CHANGED,     /* of a table or view */
	BK_DDL_VIEW_REPLACED,
	BK_DDL_FUNCTION_REPLACED
} BkDdlKind;

typedef struct BkDdl
{
	BkDdlKind kind;
	Oid object;
	Oid parent;
	AttrNumber column;
	const char *dropped_trigger; /* its name, or NULL if no trigger was dropped */
} BkDdl;

/*
 * A listener runs when the command has ended, in its transaction and with its locks. It runs as a
 * superuser, so it must call bk_enter_role() before anything that users define.
 */
typedef void (*BkDdlListener)(const BkDdl *change);

/* Called while the module loads. */
extern void bk_listen_to_ddl(BkDdlListener listener);

#endif
