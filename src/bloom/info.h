/* The row that describes a filter. */
#ifndef BITKIT_BLOOM_INFO_H
#define BITKIT_BLOOM_INFO_H

#include "bloom/census.h"

/* The result of bloom_info() or bloom_table_info(), for a filter that takes up `bytes`. */
extern Datum bk_bloom_info_row(FunctionCallInfo fcinfo, const BkBloomCensus *census, int64 bytes);

#endif
