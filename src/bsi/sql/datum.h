/* Bit-sliced indexes as SQL values. */
#ifndef BITKIT_BSI_SQL_DATUM_H
#define BITKIT_BSI_SQL_DATUM_H

#include "bsi/core/index.h"

/*
 * A bsi, bsi64 or bsi_partial, which may be the running state of an aggregate. It is borrowed on
 * the terms of storage/reader.h.
 */
extern BkBsi bk_bsi_read(Datum datum);

/* Fetches only the header: every field is set but `data`. */
extern BkBsi bk_bsi_read_header(Datum datum);

/* The index as a bsi_partial. A borrowed one is copied. */
extern Datum bk_bsi_partial_result(const BkBsi *bsi);

/* The same as a bsi or bsi64. Raises 22003 if a value does not fit bigint. */
extern Datum bk_bsi_result(const BkBsi *bsi);

extern void bk_bsi_id_out_of_range(int64 id) __attribute__((noreturn));

/* The member that an id stands for; 22003 if the width has none. */
static inline uint64
bk_bsi_checked_member(int64 id, BkWidth width)
{
	if (unlikely(!bk_number_fits(id, width)))
		bk_bsi_id_out_of_range(id);
	return bk_number_to_member(id, width);
}

#endif
