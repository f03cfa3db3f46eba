/* The rows in which a filter table keeps its records. */
#ifndef BITKIT_FILTER_TABLE_RECORDS_H
#define BITKIT_FILTER_TABLE_RECORDS_H

#include "executor/tuptable.h"

#include "follow/records.h"

/* A damaged row reads as a problem. */
extern BkRecord *bk_record_in_row(TupleTableSlot *row);

/* These two are functions of the BkFollowerKind. */
extern List *bk_read_filter_records(const BkFollower *follower, Snapshot snapshot);
extern void bk_add_filter_record(const BkFollower *follower, const BkRecord *record);

/* Records that the filter has keys from no source. The transaction is about to write them. */
extern void bk_note_own_keys(BkFollower *follower);

#endif
