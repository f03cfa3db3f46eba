/* Which aggregates, keys and functions the batch scan knows. The planner and executor both ask. */
#ifndef BITKIT_SCAN_CATALOG_H
#define BITKIT_SCAN_CATALOG_H

#include "nodes/parsenodes.h"

#include "common/builder.h"
#include "server/own.h"

/* How values are told apart. Each kind is equal exactly when its bytes are. */
typedef enum BkEquality
{
	BK_EQUALITY_OTHER,
	BK_EQUALITY_WORD, /* passed by value */
	BK_EQUALITY_UUID,
	BK_EQUALITY_VARLENA
} BkEquality;

/* The plain aggregates that may stand beside a builder. */
typedef enum BkTotalKind
{
	BK_TOTAL_NONE,
	BK_TOTAL_COUNT,
	BK_TOTAL_SUM,
	BK_TOTAL_NUMERIC_SUM, /* of bigint */
	BK_TOTAL_MIN,
	BK_TOTAL_MAX
} BkTotalKind;

extern BkEquality bk_scan_equality(Oid operator_id, Oid collation);
extern BkTotalKind bk_scan_total_kind(const Aggref *aggregate);

/* NULL unless the aggregate is a builder whose partial states can be written out and combined. */
extern const BkBuilder *bk_scan_builder(const Aggref *aggregate);

extern Oid bk_aggregate_state_type(Oid aggregate);

/* Checks the right to execute a function, as the executor does for each one that it will call. */
extern void bk_scan_check_execute(Oid function, Oid role, ObjectType kind);

#endif
