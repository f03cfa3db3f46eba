/* One id's value, from as little of a stored index as will tell. */
#ifndef BITKIT_BSI_CORE_LOOKUP_H
#define BITKIT_BSI_CORE_LOOKUP_H

#include "bsi/core/index.h"
#include "storage/reader.h"

/* Every field is set but `data`. */
extern BkBsi bk_bsi_stored_header(BkReader *reader);

/* False if the id is absent. */
extern bool bk_bsi_stored_value(BkReader *reader, uint64 member, int64 *value);

#endif
