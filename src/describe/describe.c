/* bitkit_describe: one line about a value, for people to read. */
#include "prelude.h"

#include <math.h>

#include "access/detoast.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "bitset/datum.h"
#include "bloom/filter.h"
#include "bsi/core/figures.h"
#include "bsi/core/lookup.h"
#include "bsi/sql/datum.h"
#include "hll/datum.h"
#include "roaring/sql/datum.h"

#define MEMBERS_SHOWN 5

static const char *
plural(uint64 count)
{
	return count == 1 ? "" : "s";
}

/* As the cast to bytea counts them. */
static Size
stored_bytes(Datum value)
{
	return toast_raw_datum_size(value) - VARHDRSZ;
}

/* What is said of an exact set, of whichever type. */
typedef struct SetSummary
{
	uint64 count;
	int64 first[MEMBERS_SHOWN];
	int64 last;
} SetSummary;

/* "3 members from 1 to 9" */
static void
append_count(StringInfo line, const SetSummary *set, const char *noun)
{
	appendStringInfo(line, UINT64_FORMAT " %s%s", set->count, noun, plural(set->count));
	if (set->count > 1)
		appendStringInfo(line, " from " INT64_FORMAT " to " INT64_FORMAT, set->first[0], set->last);
}

/* ", 22 bytes: {1,5,9}". `values` is NULL, or has one for each member that is shown. */
static void
append_members(StringInfo line, const SetSummary *set, const int64 *values, Size bytes)
{
	appendStringInfo(line, ", %zu byte%s: {", bytes, plural(bytes));
	for (uint64 i = 0; i < Min(set->count, MEMBERS_SHOWN); i++)
	{
		appendStringInfo(line, "%s" INT64_FORMAT, i > 0 ? "," : "", set->first[i]);
		if (values != NULL)
			appendStringInfo(line, ":" INT64_FORMAT, values[i]);
	}
	appendStringInfoString(line, set->count > MEMBERS_SHOWN ? ",...}" : "}");
}

static Datum
describe_set(const char *type_name, const SetSummary *set, Size bytes)
{
	StringInfoData line;

	initStringInfo(&line);
	appendStringInfo(&line, "%s: ", type_name);
	append_count(&line, set, "member");
	append_members(&line, set, NULL, bytes);
	return CStringGetTextDatum(line.data);
}

static SetSummary
summarize_bitmap(const BkSet *set, BkWidth width)
{
	SetSummary summary = {.count = bk_set_count(set)};

	for (uint64 i = 0; i < Min(summary.count, MEMBERS_SHOWN); i++)
		summary.first[i] = bk_member_to_number(bk_set_member_at(set, i), width);
	if (summary.count > 0)
		summary.last = bk_member_to_number(bk_set_member_at(set, summary.count - 1), width);
	return summary;
}

BK_ROARING_FUNCTION(bk_rb_describe, bk_rb64_describe)
{
	SetSummary summary = summarize_bitmap(BK_GETARG_SET(0), width);

	return describe_set(bk_width_type_name(width), &summary, stored_bytes(PG_GETARG_DATUM(0)));
}

BK_FUNCTION(bk_bitset_describe)
{
	BkBits bits = bk_bitset_read_all(PG_GETARG_DATUM(0));
	SetSummary summary = {.count = bk_bits_count(bits), .last = bk_bits_last(bits)};

	bk_bits_list(bits, summary.first, MEMBERS_SHOWN);
	return describe_set("bitset", &summary, stored_bytes(PG_GETARG_DATUM(0)));
}

BK_FUNCTION(bk_bsi_describe)
{
	BkBsi bsi = BK_GETARG_BSI(0);
	BkSet ids = bk_bsi_ids(&bsi);
	SetSummary summary = summarize_bitmap(&ids, bsi.width);
	int64 values[MEMBERS_SHOWN] = {0};
	int64 least, greatest;
	BkReader reader;
	StringInfoData line;

	bk_reader_open(&reader, PG_GETARG_DATUM(0));
	for (uint64 i = 0; i < Min(summary.count, MEMBERS_SHOWN); i++)
		bk_bsi_stored_value(&reader, bk_set_member_at(&ids, i), &values[i]);

	initStringInfo(&line);
	appendStringInfo(&line, "%s: ", bk_bsi_type_name(bsi.width));
	append_count(&line, &summary, "id");
	if (summary.count > 1 && bk_bsi_percentile(&bsi, NULL, 0, &least) &&
		bk_bsi_percentile(&bsi, NULL, 1, &greatest))
		appendStringInfo(&line, ", values from " INT64_FORMAT " to " INT64_FORMAT, least, greatest);
	append_members(&line, &summary, values, bsi.size);
	return CStringGetTextDatum(line.data);
}

/* "about 12 text keys". A value that has held no key has no key type yet. */
static void
append_estimate(StringInfo line, double count, BkKeyType key_type)
{
	appendStringInfo(line, "about %.0f ", count);
	if (key_type != BK_KEY_NONE)
		appendStringInfo(line, "%s ", bk_key_type_name(key_type));
	appendStringInfoString(line, rint(count) == 1 ? "key" : "keys");
}

BK_FUNCTION(bk_bloom_describe)
{
	BkBloomCensus census = {0};
	const BkBloomShape *shape = &census.shape;
	const uint8 *cells = bk_bloom_read(PG_GETARG_DATUM(0), &census.shape);
	StringInfoData line;

	bk_bloom_count(&census, cells, shape->blocks);
	initStringInfo(&line);
	appendStringInfo(&line, "%s: ", bk_bloom_type_name(shape->kind));
	if (bk_bloom_is_saturated(&census))
		appendStringInfoString(&line, "too full to count");
	else
		append_estimate(&line, bk_bloom_keys(&census), shape->key_type);

	/* An imported filter does not record what it was sized for. */
	if (bk_bloom_is_imported(shape))
		appendStringInfo(&line, ", " UINT64_FORMAT " bits from %s", bk_bloom_bits(shape),
						 bk_bloom_maker(shape));
	else
		appendStringInfo(&line, ", capacity " INT64_FORMAT " at error %g", shape->capacity,
						 shape->error);
	appendStringInfo(&line, ", %u hash%s, %.1f%% full, %zu bytes", shape->hashes,
					 shape->hashes == 1 ? "" : "es", 100 * bk_bloom_fill(&census),
					 stored_bytes(PG_GETARG_DATUM(0)));
	return CStringGetTextDatum(line.data);
}

BK_FUNCTION(bk_hll_describe_value)
{
	Datum sketch = PG_GETARG_DATUM(0);
	BkHllShape shape = bk_hll_datum_shape(sketch);
	StringInfoData line;
	double count;

	initStringInfo(&line);
	appendStringInfoString(&line, "hll: ");
	if (bk_hll_count_datum(sketch, &count))
		append_estimate(&line, count, shape.key_type);
	else
		appendStringInfoString(&line, "undefined");
	if (bk_hll_is_native(&shape))
		appendStringInfo(&line, ", log2m %d, %s hash", shape.log2m, bk_hll_hash_name(&shape));
	else
		appendStringInfo(&line, ", version 1 %s", bk_hll_parameters_text(&shape));
	appendStringInfo(&line, ", %zu bytes", stored_bytes(sketch));
	return CStringGetTextDatum(line.data);
}

BK_FUNCTION(bk_hll_hashval_describe)
{
	return CStringGetTextDatum(psprintf("hll_hashval: " INT64_FORMAT, PG_GETARG_INT64(0)));
}
