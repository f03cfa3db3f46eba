/* The temporary files that groups are written to when they outgrow memory. */
#ifndef BITKIT_SCAN_GROUP_SPILL_H
#define BITKIT_SCAN_GROUP_SPILL_H

#include "storage/buffile.h"

typedef struct BkSpill BkSpill;

/* Its files are allocated in the current memory context, with about `buffer_bytes` of buffers. */
extern BkSpill *bk_spill_create(Size buffer_bytes);

/* Closes all files, and starts over. */
extern void bk_spill_reset(BkSpill *spill);

/* Whether the input that is being read, the table or a file, has sent groups to files. */
extern bool bk_spill_has_begun(const BkSpill *spill);

/* False once the hash has no bits left to divide the input's groups by. */
extern bool bk_spill_can_divide(const BkSpill *spill);

/* Starts the record of a group, and returns the file to write it to. */
extern BufFile *bk_spill_add_record(BkSpill *spill, uint64 hash);

/* Ends the input, and makes an unread file the next one. Returns NULL if there is none. */
extern BufFile *bk_spill_next_file(BkSpill *spill, int64 *record_count);

/* For EXPLAIN, over all scans. */
extern int64 bk_spill_files_read(const BkSpill *spill);

extern void bk_spill_read(BufFile *file, void *into, Size size);

/* An expanded value is flattened. Both allocate in the current memory context. */
extern void bk_spill_write_value(BufFile *file, NullableDatum value, bool by_value, int length);
extern NullableDatum bk_spill_read_value(BufFile *file, bool by_value);

#endif
