/*
 * A builder is an aggregate that makes a value from raw rows, such as rb_agg or hll_agg. This is
 * all that the batch scan and the rollups know of one, so a new aggregate needs no change in them.
 *
 * The scan calls the ordinary transition function until a group has a state, and again for any row
 * that has a NULL argument or other parameters than the rows before it. All other rows reach that
 * same state in batches. So every check of the parameters stays in the transition function, and the
 * ordinary combine and final functions apply. The order of the rows must not change the result.
 *
 * Under GROUP BY the scan collects many rows and sorts them by group, so a call brings anything
 * from one row to some thousands. A state must stay at one address, in the aggregate's memory
 * context or below it, and its flat form must be valid input to the combine function.
 *
 * A state of type `internal` cannot be written to a file, so such a builder gets batches only in a
 * query without GROUP BY. It must have no combine function.
 */
#ifndef BITKIT_COMMON_BUILDER_H
#define BITKIT_COMMON_BUILDER_H

#define BK_BUILDER_MAX_COLUMNS 4

/*
 * columns[c][row] is argument c of the aggregate, and is never NULL. An integer of any width is
 * sign-extended to 64 bits. A varlena may be toasted, and lasts only as long as the call.
 */
typedef struct BkRows
{
	const Datum *columns[BK_BUILDER_MAX_COLUMNS];
	int count;
} BkRows;

/* What a builder does with the ids in its first argument, if it holds them exactly. */
typedef enum BkIdUse
{
	BK_IDS_NONE,
	BK_IDS_SET, /* so it also answers count(DISTINCT id) */
	BK_IDS_COUNTED,
	BK_IDS_SUMMED,
	BK_IDS_MAPPED /* to a value from which a row cannot be subtracted; the state is a bsi_partial */
} BkIdUse;

typedef struct BkBuilder
{
	PGFunction transition; /* by which the aggregate is recognised */

	/* How many arguments vary by row. Those after them are parameters, such as a capacity. */
	int columns;

	/*
	 * Adds rows to a state that `transition` has returned for a row without NULLs. It runs in a
	 * short-lived memory context, as a transition function does.
	 */
	void (*add_rows)(Datum state, const BkRows *rows);

	/* The rest is for rollups, which subtract rows from a set, a count or a sum of ids. */
	BkIdUse ids;
	bool has_wide_ids;
	bool counts_repeats; /* adding a row a second time changes the result */

	/* One row can make a large state, so rollups keep a few rows as they are. */
	bool is_bulky;

	/* Raises the error that adding the rows to a bulky state would. NULL if there is none. */
	void (*check_rows)(const BkRows *rows);
} BkBuilder;

/* Called while the module loads. The builders must be static. */
extern void bk_register_builders(const BkBuilder *builders, int count);

/* NULL if the function is not the transition function of a builder. */
extern const BkBuilder *bk_find_builder(PGFunction transition);

#endif
