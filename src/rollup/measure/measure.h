/*
 * A measure is one aggregate of a rollup's query. Its kind says how parts keep it, and is all that
 * the rest of the rollup code knows of it. docs/reference/rollup-format.md describes the columns.
 */
#ifndef BITKIT_ROLLUP_MEASURE_MEASURE_H
#define BITKIT_ROLLUP_MEASURE_MEASURE_H

#include "nodes/primnodes.h"

#include "common/builder.h"
#include "roaring/core/accumulator.h"
#include "roaring/core/width.h"
#include "scan/read/batch.h"

#define BK_MEASURE_INPUTS 2
#define BK_MEASURE_COLUMNS 6

/* A row of the table of parts. */
typedef struct BkPart
{
	Datum *values;
	bool *nulls;
} BkPart;

/* The rows of one group that pass a measure's FILTER. An integer is sign-extended. */
typedef struct BkMeasureRows
{
	BkVector inputs[BK_MEASURE_INPUTS]; /* each with its `nulls` */
	const int8 *signs;                  /* -1 for a deleted row */
	uint32 count;
} BkMeasureRows;

typedef struct BkMeasure BkMeasure;

/* `into` starts with the measure's columns NULL, and keeps NULL whatever adds nothing. */
typedef struct BkMeasureKind
{
	bool can_subtract;

	/* Lists its columns with bk_add_measure_column(). */
	void (*describe)(BkMeasure *measure);

	void (*summarize)(BkMeasure *measure, const BkMeasureRows *rows, BkPart into);

	/* `is_last` if no further parts of the group are expected soon. */
	void (*merge)(BkMeasure *measure, const BkPart *parts, int count, bool is_last, BkPart into);

	/* The aggregate's result over all the parts of some groups. There may be none. */
	NullableDatum (*read)(BkMeasure *measure, const BkPart *parts, int count);

	/* Takes ids out of a part, and returns whether it had any. NULL unless it holds ids exactly. */
	bool (*forget)(BkMeasure *measure, BkPart part, const BkSet *ids);
} BkMeasureKind;

struct BkMeasure
{
	const BkMeasureKind *kind;
	Aggref *call;
	AttrNumber output;        /* the column of the view */
	const BkBuilder *builder; /* NULL for the server's aggregates */
	bool follows_deletes;
	bool counts_repeats; /* adding a row a second time changes it */
	BkIdUse ids;
	BkWidth width;

	/* Its arguments and its FILTER, as places among the query's inputs. */
	int input_count;
	int inputs[BK_MEASURE_INPUTS];
	int filter; /* or -1 */

	int first_column; /* of a part, from 0 */
	int column_count;
	const char *column_names[BK_MEASURE_COLUMNS];
	Oid column_types[BK_MEASURE_COLUMNS];

	MemoryContext memory;
	struct BkSupport *support; /* made when it is first needed */
};

extern const BkMeasureKind bk_count_kind, bk_integer_sum_kind, bk_numeric_sum_kind, bk_extreme_kind,
	bk_ids_kind, bk_united_kind;

/* NULL if no rollup can keep the aggregate. The caller sets its inputs, output and columns. */
extern BkMeasure *bk_measure_of(Aggref *call, bool follows_deletes);

extern void bk_add_measure_column(BkMeasure *measure, const char *name, Oid type);

/* One of bitkit's types. */
extern Oid bk_own_type(const char *name);

/* Its aggregate's functions, ready to make states in the current memory context. */
extern struct BkSupport *bk_measure_support(BkMeasure *measure);

/* What the aggregate gives for no rows. */
extern NullableDatum bk_measure_of_nothing(BkMeasure *measure);

/* The first row of a batch of the query's inputs whose id the measure must refuse, or -1. */
extern int bk_first_bad_id(const BkMeasure *measure, const BkVector *inputs, int count);

/* For the kind bk_ids_kind: adds the ids that have rows to an OR, and counts the NULL ids. */
extern void bk_unite_ids(BkMeasure *measure, const BkPart *parts, int count, BkAccumulator *into);
extern int64 bk_count_null_ids(const BkMeasure *measure, const BkPart *parts, int count);

/* For the kinds of sum: what sum() or avg() gives, whichever the measure itself is. */
extern NullableDatum bk_read_sum(const BkMeasure *measure, const BkPart *parts, int count,
								 Oid result_type, bool divides);

/* The same kinds also know how many values were not NULL. */
extern int64 bk_count_summed(const BkMeasure *measure, const BkPart *parts, int count);

static inline NullableDatum
bk_column(const BkMeasure *measure, BkPart part, int column)
{
	return (NullableDatum){part.values[measure->first_column + column],
						   part.nulls[measure->first_column + column]};
}

static inline void
bk_set_column(const BkMeasure *measure, BkPart part, int column, NullableDatum value)
{
	part.values[measure->first_column + column] = value.value;
	part.nulls[measure->first_column + column] = value.isnull;
}

/* A bigint column is NULL for 0. */
static inline NullableDatum
bk_nonzero(int64 number)
{
	return (NullableDatum){Int64GetDatum(number), number == 0};
}

static inline int64
bk_column_total(const BkMeasure *measure, const BkPart *parts, int count, int column)
{
	int64 total = 0;

	for (int i = 0; i < count; i++)
		if (!bk_column(measure, parts[i], column).isnull)
			total += DatumGetInt64(bk_column(measure, parts[i], column).value);
	return total;
}

#endif
