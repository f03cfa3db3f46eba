/*
 * The server's statistics cannot tell how keys go together, and a new table has none. A page holds
 * rows of about one time, so buckets are counted from the span of the times instead.
 */
#include "prelude.h"

#include <math.h>

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "executor/spi.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat/citus.h"
#include "compat/timescale.h"
#include "planner/advice/sample.h"
#include "server/sql.h"

#define SAMPLED_PAGES 1000.0
#define USUAL_ROWS_PER_PAGE 80
#define SAMPLED_ROWS 100000.0

/* Stray times, such as 1970, must not stretch the span. */
#define STRAY_SHARE 0.01

const char *
bk_from_item(const BkTableUse *use)
{
	return psprintf("%s%s", !use->reads_children && has_subclass(use->table) ? "ONLY " : "",
					bk_relation_sql(use->table));
}

/* The query gives one row of float8s. NULL is 0. */
static void
ask(const char *sql, double *numbers)
{
	SPI_connect();
	if (SPI_execute(sql, false, 1) != SPI_OK_SELECT || SPI_processed != 1)
		elog(ERROR, "could not sample a table");
	for (int i = 0; i < SPI_tuptable->tupdesc->natts; i++)
	{
		bool is_null;
		Datum value = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, i + 1, &is_null);

		numbers[i] = is_null ? 0 : DatumGetFloat8(value);
	}
	SPI_finish();
}

static double
count_pages(const BkTableUse *use)
{
	double pages = 0;
	ListCell *item;

	/* Its pages are on the workers. */
	if (bk_is_citus_table(use->table))
	{
		ask(psprintf("SELECT count(*)::float8 * 1000 / %d FROM %s TABLESAMPLE SYSTEM (0.1)",
					 USUAL_ROWS_PER_PAGE, bk_from_item(use)),
			&pages);
		return pages;
	}
	foreach (item, use->reads_children ? find_all_inheritors(use->table, AccessShareLock, NULL)
									   : list_make1_oid(use->table))
	{
		Relation table = table_open(lfirst_oid(item), NoLock);

		pages += RELKIND_HAS_STORAGE(table->rd_rel->relkind) ? RelationGetNumberOfBlocks(table) : 0;
		table_close(table, NoLock);
	}
	return pages;
}

static BkSample
sample_of_pages(const BkTableUse *use)
{
	double pages = count_pages(use);
	BkSample sample = {bk_from_item(use), .scale = Max(pages / SAMPLED_PAGES, 1)};

	if (sample.scale > 1)
		sample.from =
			psprintf("%s TABLESAMPLE SYSTEM (%g) REPEATABLE (0)", sample.from, 100 / sample.scale);
	return sample;
}

static BkSample
sample_of_rows(const BkTableUse *use)
{
	BkSample sample = {.from = bk_from_item(use)};
	double rows = 0;

	ask(psprintf("SELECT count(*)::float8 FROM %s", sample.from), &rows);
	sample.scale = Max(rows / SAMPLED_ROWS, 1);
	if (sample.scale > 1)
		sample.from = psprintf("(SELECT * FROM %s WHERE pg_catalog.random() < %g) %s", sample.from,
							   1 / sample.scale, quote_identifier(get_rel_name(use->table)));
	return sample;
}

/* Those rows are on no page of their table. */
static bool
has_compressed_rows(const BkTableUse *use)
{
	ListCell *item;

	foreach (item, use->reads_children && bk_is_hypertable(use->table)
					   ? find_inheritance_children(use->table, NoLock)
					   : NIL)
		if (OidIsValid(bk_compressed_table(lfirst_oid(item))))
			return true;
	return false;
}

BkSample
bk_sample_for(const BkNeeds *needs)
{
	BkSample sample =
		(has_compressed_rows(needs->use) ? sample_of_rows : sample_of_pages)(needs->use);
	const char *time = needs->time != NULL ? bk_sql_of(needs, needs->time) : "NULL::timestamp";
	double numbers[3] = {0};

	ask(psprintf(
			"SELECT count(*)::float8, percentile_disc(%g) WITHIN GROUP (ORDER BY t), "
			"percentile_disc(%g) WITHIN GROUP (ORDER BY t) FROM (SELECT CASE WHEN isfinite(%s) "
			"THEN date_part('epoch', %s) END FROM %s) s (t)",
			STRAY_SHARE, 1 - STRAY_SHARE, time, time, sample.from),
		numbers);
	sample.rows = numbers[0] * sample.scale;
	sample.seconds = (numbers[2] - numbers[1]) / (1 - 2 * STRAY_SHARE);
	return sample;
}

/*
 * Values of the keys are estimated as ANALYZE does it (Haas and Stokes, "Estimating the number of
 * classes in a finite population"). The rows of each value then fall into the buckets at random.
 */
double
bk_sampled_groups(const BkSample *sample, const List *keys, const BkBucket *bucket)
{
	if (keys == NIL && bucket == NULL)
		return 1;

	bool is_exact = sample->scale == 1;
	double buckets = bucket != NULL && !is_exact ? floor(sample->seconds / bucket->seconds) + 1 : 1;
	const char *groups = bucket != NULL && is_exact ? bucket->key.sql : "1 = 1";
	double numbers[3] = {0};
	ListCell *item;

	foreach (item, keys)
		groups = psprintf("%s, %s", groups, ((BkColumn *) lfirst(item))->sql);
	ask(psprintf("SELECT count(*)::float8, count(*) FILTER (WHERE n = 1)::float8, "
				 "sum(1 - exp(-least(n * %g::float8, 50))) FILTER (WHERE n > 1) "
				 "FROM (SELECT count(*) FROM %s GROUP BY %s) s (n)",
				 sample->scale / buckets, sample->from, groups),
		numbers);

	double seen = numbers[0], singles = numbers[1], sampled = sample->rows / sample->scale;

	if (is_exact || sampled == 0)
		return seen;

	double values = sampled * seen / (sampled - singles + singles / sample->scale);
	double rare_places = (values - seen + singles) * buckets;

	if (buckets == 1)
		return values;
	return numbers[2] * buckets +
		   (singles > 0 ? rare_places * (1 - exp(-singles * sample->scale / rare_places)) : 0);
}
