/* Final functions whose result may be very large. */
#ifndef BITKIT_COMMON_LARGE_RESULT_H
#define BITKIT_COMMON_LARGE_RESULT_H

/*
 * What a final function returns for a varlena that it has just made. Under a window PostgreSQL
 * copies each result, and a cancel cannot interrupt that. So a very large one is returned as an
 * expanded datum, which PostgreSQL asks bitkit to copy. bk_frame_final() does this by itself.
 */
extern Datum bk_final_result(FunctionCallInfo fcinfo, Datum value);

#endif
