/* The settings and statistics of the caches, and DISCARD ALL. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/parallel.h"
#include "funcapi.h"
#include "tcop/utility.h"
#include "utils/guc.h"

#include "storage/cache.h"
#include "storage/settings.h"
#include "storage/statement.h"

#define NO_CAP (-1)

/* In kilobytes. The statement's default has room for one value of the largest size. */
static int cache_size = 64 * 1024;
static int statement_cache_size = 512 * 1024;
static int max_cache_size = NO_CAP;
static int shared_cache_size = 256 * 1024;

static ProcessUtility_hook_type previous_utility_hook;

static Size
capped_bytes(int kilobytes, int cap)
{
	return (Size) (cap == NO_CAP ? kilobytes : Min(kilobytes, cap)) * 1024;
}

/* An assign hook runs before its own variable changes, so each passes the new value in. */
static void
apply(int between_statements, int within_statement, int cap)
{
	bk_cache_set_limits(capped_bytes(between_statements, cap), capped_bytes(within_statement, cap));
}

static void
assign_cache_size(int kilobytes, pg_attribute_unused() void *extra)
{
	apply(kilobytes, statement_cache_size, max_cache_size);
}

static void
assign_statement_cache_size(int kilobytes, pg_attribute_unused() void *extra)
{
	apply(cache_size, kilobytes, max_cache_size);
}

static void
assign_max_cache_size(int kilobytes, pg_attribute_unused() void *extra)
{
	apply(cache_size, statement_cache_size, kilobytes);
}

/* Only a SET is refused. A default above the cap is lowered to it, so that sessions still start. */
static bool
check_against_cap(int *kilobytes, pg_attribute_unused() void **extra, GucSource source)
{
	if (source != PGC_S_SESSION || IsParallelWorker() || max_cache_size == NO_CAP ||
		*kilobytes <= max_cache_size)
		return true;
	GUC_check_errdetail("\"bitkit.max_cache_size\" allows at most %d kB.", max_cache_size);
	return false;
}

/* Without a preload the setting has no effect, and should not look as if it had. */
static const char *
show_no_shared_cache(void)
{
	return "0";
}

static void
define_shared_cache_size(void)
{
	bool is_preloaded = process_shared_preload_libraries_in_progress;

	DefineCustomIntVariable(
		"bitkit.shared_cache_size", "Shared memory that keeps stored values for all backends.",
		"It needs bitkit in shared_preload_libraries. 0 turns it off.", &shared_cache_size,
		shared_cache_size, 0, MAX_KILOBYTES, is_preloaded ? PGC_POSTMASTER : PGC_SIGHUP,
		GUC_UNIT_KB, NULL, NULL, is_preloaded ? NULL : show_no_shared_cache);
	if (is_preloaded)
		bk_shared_request((Size) shared_cache_size * 1024);
}

static void
discard_after_utility(PlannedStmt *statement, const char *text, bool read_only_tree,
					  ProcessUtilityContext context, ParamListInfo parameters,
					  QueryEnvironment *environment, DestReceiver *destination,
					  QueryCompletion *completion)
{
	bool discards_all = IsA(statement->utilityStmt, DiscardStmt) &&
						castNode(DiscardStmt, statement->utilityStmt)->target == DISCARD_ALL;

	(previous_utility_hook != NULL ? previous_utility_hook : standard_ProcessUtility)(
		statement, text, read_only_tree, context, parameters, environment, destination, completion);
	if (discards_all)
		bk_cache_discard();
}

void
bk_storage_init(void)
{
	DefineCustomIntVariable(
		"bitkit.max_cache_size",
		"The most that bitkit.cache_size and bitkit.statement_cache_size may each be.",
		"-1 sets no cap.", &max_cache_size, max_cache_size, NO_CAP, MAX_KILOBYTES, PGC_SUSET,
		GUC_UNIT_KB, NULL, assign_max_cache_size, NULL);
	DefineCustomIntVariable(
		"bitkit.cache_size",
		"Memory that each backend uses to keep stored values between statements.",
		"0 keeps nothing. The cache changes speed, never an answer.", &cache_size, cache_size, 0,
		MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB, check_against_cap, assign_cache_size, NULL);
	DefineCustomIntVariable(
		"bitkit.statement_cache_size",
		"Further memory that a statement uses to keep the stored values that it is reusing.",
		"Values that do not fit are fetched again.", &statement_cache_size, statement_cache_size, 0,
		MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB, check_against_cap, assign_statement_cache_size,
		NULL);
	define_shared_cache_size();

	bk_watch_transactions();
	previous_utility_hook = ProcessUtility_hook;
	ProcessUtility_hook = discard_after_utility;
}

/* The function's OUT parameters, which are all of type bigint. */
static Datum
row_of(FunctionCallInfo fcinfo, Datum *values)
{
	TupleDesc columns;

	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(
		heap_form_tuple(columns, values, palloc0(columns->natts * sizeof(bool))));
}

BK_FUNCTION(bk_cache_stats)
{
	BkCacheStats stats = bk_cache_stats_now();

	return row_of(fcinfo, (Datum[]){Int64GetDatum(stats.entries), Int64GetDatum(stats.bytes),
									Int64GetDatum(stats.hits), Int64GetDatum(stats.misses)});
}

BK_FUNCTION(bk_shared_cache_stats)
{
	BkSharedStats stats = bk_shared_stats();

	return row_of(fcinfo, (Datum[]){Int64GetDatum(stats.capacity), Int64GetDatum(stats.entries),
									Int64GetDatum(stats.bytes), Int64GetDatum(stats.pinned),
									Int64GetDatum(stats.stores), Int64GetDatum(stats.evictions)});
}
