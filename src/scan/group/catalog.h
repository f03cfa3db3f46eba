/* Which aggregates the batch scan knows. The planner and executor both ask. */
#ifndef BITKIT_SCAN_CATALOG_H
#define BITKIT_SCAN_CATALOG_H

#include "nodes/parsenodes.h"

#include "common/builder.h"
#include "scan/group/reducer.h"
#include "scan/keys/equality.h"
#include "server/own.h"

extern BkTotalKind bk_scan_total_kind(const Aggref *aggregate);

/* BK_EQUALITY_OTHER unless it is a count(DISTINCT) that the scan can do. */
extern BkEquality bk_distinct_equality(const Aggref *aggregate);

/* NULL unless the aggregate is a builder whose partial states can be written out and combined. */
extern const BkBuilder *bk_scan_builder(const Aggref *aggregate);

/* For any of those, after checking the right to execute it. See bk_distinct_reducer() for `twin`.
 */
extern BkReducer *bk_reducer_of(const Aggref *aggregate, const BkGroupMemory *memory,
								BkReducer *twin);

extern Oid bk_aggregate_state_type(Oid aggregate);

/* Checks the right to execute a function, as the executor does for each one that it will call. */
extern void bk_scan_check_execute(Oid function, Oid role, ObjectType kind);

#endif
