/*
 * The aggregates that a rollup can maintain; measure.h explains the fields. A kind's columns are
 * stored data, and its `read` is stored in views: add kinds, but never change one.
 */
#include "prelude.h"

#include "catalog/pg_type.h"

#include "maintain/rollup/kinds.h"
#include "maintain/rollup/numbers.h"
#include "maintain/rollup/tally.h"

#define BOTH (BK_SUBTRACT | BK_KEEP)
#define ID_SETS " rb_agg rb_build_agg rb64_agg rb64_build_agg "
#define TALLY_COLUMNS                                                                              \
	{"members", "@roaringbitmap#"}, {"removed", "@roaringbitmap#"},                                \
	{                                                                                              \
		"counts", "@bsi#"                                                                          \
	}
#define MERGED_COUNTS "@bitkit_rollup_counts($1, $2, $3)"
#define MERGED_IDS "@bitkit_rollup_ids($1, $2, $3)"
#define MERGED_SUMS "@bitkit_rollup_sums($1)"

/* A value of the aggregate's own type, which another aggregate unites with others. */
#define UNITED(names, by)                                                                          \
	.aggregates = names, .modes = BK_KEEP, .columns = {{"value", "%"}},                            \
	.totals = {{"$0", by "($1)"}}

const BkMeasureKind bk_measure_kinds[] = {
	{.aggregates = " count ",
	 .modes = BOTH,
	 .columns = {{"count", "bigint"}},
	 .totals = {{"$0", "sum($1)::bigint"}},
	 .read = "coalesce(sum($1), 0)::bigint",
	 .store = bk_store_count},
	{.aggregates = " sum ",
	 .modes = BOTH,
	 .argument = NUMERICOID,
	 .columns = {{"terms", "numeric[]"}},
	 .totals = {{"@bitkit_rollup_terms($1)", "@bitkit_rollup_terms($1)"}},
	 .read = "@bitkit_rollup_total(@bitkit_rollup_terms($1))",
	 .store = bk_store_terms},
	{.aggregates = " sum ",
	 .modes = BOTH,
	 .argument = INT8OID,
	 .columns = {{"count", "bigint"}, {"sum", "numeric"}},
	 .totals = {{"count($1)", "sum($1)::bigint"}, {"$0::numeric", "sum($2)"}},
	 .read = "CASE WHEN sum($1) > 0 THEN coalesce(sum($2), 0)::% END",
	 .store = bk_store_integer_sum},

	{.aggregates = ID_SETS,
	 .modes = BK_SUBTRACT,
	 .ids = BK_IDS_BITMAP,
	 .columns = {TALLY_COLUMNS},
	 .totals = {{"@bsi#_count_agg($1)", MERGED_COUNTS}},
	 .read = MERGED_IDS,
	 .store = bk_store_tally},
	{.aggregates = " bsi_count_agg bsi64_count_agg ",
	 .modes = BK_SUBTRACT,
	 .ids = BK_IDS_BITMAP,
	 .columns = {TALLY_COLUMNS},
	 .totals = {{"$0", MERGED_COUNTS}},
	 .store = bk_store_tally},
	{.aggregates = " bsi_sum_agg bsi64_sum_agg ",
	 .modes = BK_SUBTRACT,
	 .argument = INT8OID,
	 .row_arguments = 2,
	 .ids = BK_IDS_BITMAP,
	 .columns = {TALLY_COLUMNS, {"sums", "@bsi_partial"}},
	 .totals = {{"@bsi#_count_agg($1) FILTER (WHERE $2 IS NOT NULL)", MERGED_COUNTS},
				{"@bitkit_rollup_sums#($1, $2)", "@bitkit_rollup_sums($4)"}},
	 .read = "@bitkit_rollup_bsi#(@bitkit_rollup_sums($4), " MERGED_IDS ")",
	 .store = bk_store_tally_and_sums},

	{.aggregates = ID_SETS,
	 .modes = BK_KEEP,
	 .ids = BK_IDS_BITMAP,
	 .columns = {{"members", "%"}},
	 .totals = {{"$0", "@bitkit_rollup_ids($1, NULL, NULL)"}}},
	{.aggregates = " bsi_count_agg bsi64_count_agg ",
	 .modes = BK_KEEP,
	 .ids = BK_IDS_BSI,
	 .columns = {{"sums", "@bsi_partial"}},
	 .totals = {{"@bitkit_rollup_sums#($1, 1)", MERGED_SUMS}},
	 .read = "@bitkit_rollup_bsi#(" MERGED_SUMS ")"},
	{.aggregates = " bsi_sum_agg bsi64_sum_agg ",
	 .modes = BK_KEEP,
	 .argument = INT8OID,
	 .row_arguments = 2,
	 .ids = BK_IDS_BSI,
	 .columns = {{"sums", "@bsi_partial"}},
	 .totals = {{"@bitkit_rollup_sums#($1, $2)", MERGED_SUMS}},
	 .read = "@bitkit_rollup_bsi#(" MERGED_SUMS ")"},
	{UNITED(" bsi_min_agg bsi_max_agg bsi64_min_agg bsi64_max_agg ", "@?"), .argument = INT8OID,
	 .row_arguments = 2, .ids = BK_IDS_BSI},
	{UNITED(" min max ", "?")},
	{UNITED(" bitset_agg ", "@bitset_or_agg"), .compresses = true},
	{UNITED(" hll_agg hll_redis_agg hll_add_agg ", "@hll_union_agg")},
	{.aggregates = " approx_count_distinct ",
	 .modes = BK_KEEP,
	 .columns = {{"value", "@hll"}},
	 .totals = {{"@hll_agg($1)", "@hll_union_agg($1)"}},
	 .read = "@bitkit_rollup_estimate($1)"},
	{.aggregates = " bloom_agg/1 ",
	 .modes = BK_KEEP,
	 .columns = {{"keys", "@bloom_agg_state"}},
	 .totals = {{"@bitkit_rollup_keys($1)", "@bitkit_rollup_keys($1)"}},
	 .read = "@bitkit_rollup_filter($1)"},
	{UNITED(" bloom_agg ", "@bloom_or_agg"), .compresses = true},
	{UNITED(" counting_bloom_agg ", "@bitkit_rollup_sums"), .compresses = true},
	{0}};
