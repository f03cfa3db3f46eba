/*
 * A measure is one aggregate of a rollup's query. Its kind says, mostly in SQL, how parts keep it;
 * this is all that the rest of the rollup code knows of a type.
 *
 * Rows, or parts that are being merged, are aggregated into `totals`, and those are stored as the
 * measure's columns of a new part. In the SQL of a kind,
 *     @  is the extension's schema and a dot,      #  is "64" for 64-bit ids, or nothing,
 *     %  is the type of the aggregate,             ?  is its name.
 */
#ifndef BITKIT_MAINTAIN_ROLLUP_MEASURE_H
#define BITKIT_MAINTAIN_ROLLUP_MEASURE_H

#include "nodes/primnodes.h"

#include "roaring/core/width.h"

#define BK_MEASURE_TOTALS 2
#define BK_MEASURE_COLUMNS 4

typedef enum BkOnDelete
{
	BK_SUBTRACT = 1,
	BK_KEEP = 2
} BkOnDelete;

/* How a measure's first column holds ids. */
typedef enum BkIdForm
{
	BK_IDS_NONE,
	BK_IDS_BITMAP,
	BK_IDS_BSI
} BkIdForm;

typedef struct BkMeasureKind
{
	const char *aggregates; /* their names, each between spaces */
	int modes;              /* BkOnDelete bits */
	Oid argument;           /* the type of the first argument, where that decides */
	int row_arguments;      /* those after them must be constant; 0 stands for 1 */
	BkIdForm ids;
	bool compresses; /* a small part is a large value of zeros */
	struct
	{
		const char *name;
		const char *type;
	} columns[BK_MEASURE_COLUMNS];
	struct
	{
		const char *of_rows;  /* $1 and on are the arguments, and $0 is the whole call */
		const char *of_parts; /* $1 and on are the columns */
	} totals[BK_MEASURE_TOTALS];
	const char *read; /* over a group's parts; NULL for the first total */

	/*
	 * Makes the columns, which start NULL, of the totals or of their negative. Leaves NULL whatever
	 * adds nothing. Without this function, the one total is the one column.
	 */
	void (*store)(const NullableDatum *totals, bool negate, NullableDatum *columns);
} BkMeasureKind;

typedef struct BkMeasure
{
	const BkMeasureKind *kind;
	Aggref *call;
	AttrNumber output; /* the column of the view */
	BkWidth width;
	int total_count;
	int column_count;
	int first_column; /* of a part, from 0 */
} BkMeasure;

/* Raises 0A000 if the aggregate cannot be maintained in this mode. */
extern BkMeasure *bk_measure_of(Aggref *call, BkOnDelete mode);

/* The SQL of a kind with its signs filled in, and each $n replaced by parameters[n - 1] if given.
 */
extern char *bk_measure_sql(const BkMeasure *measure, const char *template,
							const char *const *parameters);

/* An expression that computes a total over the query's rows. */
extern Expr *bk_measure_total(const BkMeasure *measure, int total);

#endif
